//! The wanna-build commands for one rebuild.

use std::collections::{BTreeMap, BTreeSet};

use super::affected::Affected;
use super::order::Prerequisite;
use super::suite::{Suite, is_independent, source_version};
use crate::formats::packaging::index::Entry;
use crate::formats::packaging::wanna_build::{Target, is_package_name, is_version};
use crate::phrases::{joined, listed};

pub struct Commands {
    pub nmu: String,
    pub dep_waits: Vec<String>,
}

/// `None` if the source's version is built on no architecture that is concerned.
pub fn commands(affected: &Affected, awaited: &[&Prerequisite], suite: &Suite) -> Option<Commands> {
    let architectures = architectures(affected, suite);
    if architectures.is_empty() {
        return None;
    }
    let source = &affected.source;
    let target =
        Target { source: source.entry.name, version: source.entry.version(), suite: source.suite };
    // Earlier binNMUs leave a package with different versions on different architectures.
    let mut by_relations: BTreeMap<BTreeSet<String>, Vec<&str>> = BTreeMap::new();
    for &architecture in &architectures {
        let relations = dep_waits(affected, awaited, architecture, suite);
        if !relations.is_empty() {
            by_relations.entry(relations).or_default().push(architecture);
        }
    }
    let reason = match suite.to {
        Some(to) => format!("Rebuild with LLVM {to}"),
        None => format!("Rebuild without LLVM {}", suite.from),
    };
    Some(Commands {
        nmu: target.request("nmu", &architectures, &reason),
        dep_waits: by_relations
            .iter()
            .map(|(it, on)| target.request("dw", on, &listed(it)))
            .collect(),
    })
}

fn architectures<'a>(affected: &Affected, suite: &Suite<'a>) -> Vec<&'a str> {
    let is_current = |package: &&Entry| {
        !is_independent(package) && source_version(package) == affected.source.entry.version()
    };
    let out_of_date = affected.out_of_date();
    let (mut built, mut is_coinstallable) = (Vec::new(), false);
    for architecture in suite.architectures.iter().filter(|it| !out_of_date.contains(it.name)) {
        let packages =
            Vec::from_iter(architecture.packages_of(affected.name()).iter().filter(is_current));
        built.extend((!packages.is_empty()).then_some(architecture.name));
        is_coinstallable |= packages.iter().any(|it| it.get("Multi-Arch") == Some("same"));
    }
    let concerned =
        Vec::from_iter(built.iter().copied().filter(|it| affected.architectures.contains(it)));
    // `Multi-Arch: same` packages can be installed together only in one version.
    if is_coinstallable && !concerned.is_empty() { built } else { concerned }
}

/// The relations that are met once all that the rebuild waits for has moved.
fn dep_waits(
    affected: &Affected,
    awaited: &[&Prerequisite],
    architecture: &str,
    suite: &Suite,
) -> BTreeSet<String> {
    let is_valid = |package: &Entry| is_package_name(package.name) && is_version(package.version());
    let later = |package: &Entry| format!("{} (>> {})", package.name, package.version());
    let mut relations = BTreeSet::new();
    for prerequisite in awaited.iter().filter(|it| it.architecture == architecture) {
        relations.extend(is_valid(&prerequisite.package).then(|| later(&prerequisite.package)));
    }
    // The default packages move together, so one of them will do.
    let used = affected.wrappers.iter().filter(|it| it.architecture.name == architecture);
    let defaults = used.filter(|it| it.wrapper.is_default && !it.is_independent);
    if let Some(wrapper) = defaults.map(|it| &it.wrapper).find(|it| is_valid(&it.package)) {
        let package = wrapper.package;
        let epoch = package.version().split_once(':').map(|(epoch, _)| epoch.to_owned());
        relations.insert(match suite.to.filter(|&to| to > wrapper.major) {
            Some(to) => {
                let version = joined(epoch.into_iter().chain([format!("{to}~")]), ":");
                format!("{} (>= {version})", package.name)
            }
            None => later(&package),
        });
    }
    relations
}
