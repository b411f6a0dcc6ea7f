//! A place for each package, with its findings, gaps, pins and flags in full.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use minijinja::{Value, context};

use super::{findings, gpu_table};
use crate::engine::Unchecked;
use crate::formats::device::Format;
use crate::phrases::{counted, listed};
use crate::report::stack_table;
use crate::report::text_layout::Field;
use crate::report::wording::{self, Cluster};
use crate::summary::{AuditSummary, PackageSummary};

/// One for each name, whatever its architectures and versions.
pub fn places(
    summary: &AuditSummary,
    rules: &[Vec<Cluster>],
    unchecked: &[Unchecked],
) -> Vec<Value> {
    let mut by_name: BTreeMap<&str, Vec<&PackageSummary>> = BTreeMap::new();
    for (_, package) in stack_table::rows(summary) {
        by_name.entry(&package.name).or_default().push(package);
    }
    let mut places = Vec::new();
    for (name, packages) in by_name {
        let (mut links, mut levels) = (Vec::new(), Vec::new());
        for cluster in rules.iter().flatten() {
            let first = cluster.first();
            let is_own = cluster.0.iter().any(|it| it.package == name);
            if is_own || cluster.0.iter().any(|it| it.involves.contains(name)) {
                let level = findings::level(first);
                levels.extend((is_own && !levels.contains(&level)).then(|| level.clone()));
                links.push(context! {
                    id => first.fingerprint,
                    level,
                    rule => first.rule,
                    message => first.message,
                    reported_on => (!is_own).then_some(&first.package),
                });
            }
        }
        let build = |package: &&PackageSummary| {
            context! {
                title => wording::identity(name, &package.version, &package.architecture),
                sections => sections(package, &summary.gpus),
            }
        };
        let verdicts = packages.iter().flat_map(|it| summary.gpus.iter().zip(&it.on_gpus));
        places.push(context! {
            works => listed(verdicts.filter(|it| it.1.works == Some(true)).map(|it| it.0)),
            name,
            sources => BTreeSet::from_iter(packages.iter().map(|it| &it.source)),
            versions => listed(BTreeSet::from_iter(packages.iter().map(|it| &it.version))),
            is_context => summary.packages.iter().all(|it| it.name != name),
            levels,
            findings => links,
            unchecked => findings::reasons(unchecked.iter().filter(|it| it.package == name)),
            builds => Vec::from_iter(packages.iter().map(build)),
        });
    }
    places
}

fn each<T: Display>(items: impl IntoIterator<Item = T>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

fn line<T: Display>(items: impl IntoIterator<Item = T>) -> Vec<String> {
    Vec::from_iter(Some(listed(items)).filter(|text| !text.is_empty()))
}

/// Titled groups of fields. Those with nothing to say are left out.
fn sections(package: &PackageSummary, gpus: &[String]) -> Vec<(String, Vec<Field>)> {
    let mut sections = vec![
        ("Not read in full".to_owned(), vec![("Files", package.unread.clone())]),
        (
            "LLVM".to_owned(),
            vec![
                ("Tied to LLVM by", each(&package.pins)),
                ("Built with", line(&package.built_with)),
            ],
        ),
    ];
    for group in &package.targets {
        let build = &group.build;
        let or_none = |flags: Vec<String>| match build.format {
            Format::LlvmBitcode if flags.is_empty() => each(["none"]),
            _ => flags,
        };
        let fields = vec![
            ("Targets", line(&group.triples)),
            ("CPUs", line(&group.cpus)),
            ("Inferred flags", or_none(line(&build.inferred_flags))),
            ("Recorded flags", or_none(line(&build.recorded_flags))),
            ("Files", each(&group.files)),
        ];
        sections.push((wording::module_title(group), fields));
    }
    let objects = &package.code_objects;
    let fields = vec![
        ("Works on", gpu_table::in_words(package, gpus, Some(true))),
        ("Fails on", gpu_table::in_words(package, gpus, Some(false))),
        ("Not known for", gpu_table::in_words(package, gpus, None)),
        ("Targets", wording::gpu_targets(package)),
        ("Versions", line(BTreeSet::from_iter(objects.iter().filter_map(|it| it.version)))),
        ("Compilers", each(BTreeSet::from_iter(objects.iter().flat_map(|it| &it.producers)))),
        ("Files", each(BTreeSet::from_iter(objects.iter().map(|it| &it.path)))),
    ];
    sections.push(("GPU machine code".to_owned(), fields));
    let host = &package.host;
    sections.push((
        format!("Host code: {}", counted(host.elf_files, "ELF file")),
        vec![("Hardening", line(&host.hardening)), ("Recorded flags", line(&host.recorded_flags))],
    ));
    sections.retain(|(_, fields)| fields.iter().any(|(_, items)| !items.is_empty()));
    sections
}
