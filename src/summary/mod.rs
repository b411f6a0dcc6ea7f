//! The digest of a whole audit's facts, which reports show.

mod baseline;
mod gpu;
mod layout;
mod on_gpu;
mod package;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

pub use self::baseline::BaselineSummary;
pub use self::gpu::{CodeObjectGroup, in_order};
pub use self::layout::{Layout, RELATION_FIELDS};
pub use self::on_gpu::{Lack, LackKind, Verdict};
pub use self::package::{ModuleGroup, PackageSummary};
use crate::error::Error;
use crate::facts::{IcdFile, Input, Inventory, Log, Shard, SourceTree, SuiteRead};
use crate::formats::packaging::architecture::{ALL, SOURCE};
use crate::formats::packaging::upload::Buildinfo;

use crate::phrases::listed;
use crate::policy::Role;
use crate::stack::source_pins::SourcePins;
use crate::stack::{Member, Stack, flags, llvm_packages};

pub struct AuditSummary {
    pub packages: Vec<PackageSummary>,
    /// The context packages that were read, and the other drivers whose LLVM is known.
    pub context: Vec<PackageSummary>,
    pub others: Vec<OtherInput>,
    pub icds: Vec<IcdFile>,
    pub inputs: Vec<Input>,
    pub suites: Vec<String>,
    /// Whether or not it could be read.
    pub asked_a_suite: bool,
    /// A .changes is among the inputs.
    pub has_upload: bool,
    /// By suite, as its Release file gives it.
    pub release_dates: BTreeMap<String, String>,
    /// Those of the packages and suites. Empty if every package is for all.
    pub architectures: Vec<String>,
    /// The AMD GPUs that the policy knows.
    pub gpus: Vec<String>,
    /// The processor of each card.
    pub cards: BTreeMap<String, String>,
    /// With `--all`, how the packages were chosen.
    pub chosen_by: Vec<String>,
    /// As `I/N`, if only one part of those was read.
    pub shard: Option<String>,
    pub read: Totals,
    pub errors: Vec<Error>,
}

/// A source tree, a .buildinfo or a build log.
#[derive(Serialize)]
pub struct OtherInput {
    pub kind: &'static str,
    pub source: String,
    pub version: String,
    pub architecture: String,
    /// The majors that it asks for, or the LLVM packages that it was built with.
    pub llvm: BTreeSet<String>,
    pub device_flags: BTreeSet<String>,
    /// The same in full, for people.
    pub facts: Vec<String>,
}

#[derive(Serialize)]
pub struct Totals {
    pub packages: usize,
    pub context_packages: usize,
    pub modules: usize,
    pub code_objects: usize,
    pub elf_files: usize,
    pub source_trees: usize,
    pub build_logs: usize,
}

impl AuditSummary {
    /// Only a comparison needs these, and they are large.
    pub fn add_layouts(&mut self, stack: &Stack) {
        for (summary, member) in self.packages.iter_mut().zip(stack.subjects()) {
            summary.layout = Layout::of(stack.package_of(member), stack.catalogue);
        }
    }
    pub fn of<'a>(stack: &'a Stack<'a>, inventory: &'a Inventory) -> Self {
        let is_shown = |member: &&Member| {
            !member.is_subject
                && (member.is_read()
                    || (member.is(Role::Driver)
                        && member.known_major().is_some()
                        && !member.is_superseded))
        };
        let contents = || inventory.subjects.iter().map(|package| package.contents());
        let builds = inventory.buildinfos.iter().map(|build| of_build(build, stack));
        let sources = inventory.sources.iter().map(|tree| of_source(tree, stack));
        let shown = || stack.packages().iter().filter(is_shown);
        let mut context = PackageSummary::of_each(shown(), stack, inventory);
        let pulled_in = stack.pulled_in_by_subjects();
        for (package, member) in context.iter_mut().zip(shown()) {
            let has_something_to_show = package.llvm.is_some() || !package.gpu_targets.is_empty();
            package.bears_on_subjects = pulled_in.contains(&member.index)
                && !member.is(Role::Toolchain)
                && has_something_to_show;
        }
        let packages = PackageSummary::of_each(stack.subjects(), stack, inventory);
        let gpus = stack.catalogue.targets.gpus().into_iter().map(str::to_owned).collect();
        let architectures = stack.architectures().iter().filter(|name| **name != ALL);
        AuditSummary {
            asked_a_suite: inventory.asked_a_suite || !inventory.suites.is_empty(),
            has_upload: !inventory.builds.is_empty(),
            gpus,
            cards: stack.catalogue.targets.cards.clone(),
            release_dates: SuiteRead::dates(&inventory.suites),
            architectures: architectures.map(ToString::to_string).collect(),
            icds: inventory.icds.clone(),
            inputs: inventory.inputs.clone(),
            suites: inventory.suites.iter().map(|suite| suite.name.clone()).collect(),
            chosen_by: inventory.sweep.iter().flat_map(|sweep| sweep.chosen_by.clone()).collect(),
            shard: inventory.sweep.as_ref().and_then(|sweep| match sweep.shards[..] {
                [Shard { number, of: of @ 2.. }] => Some(format!("{number}/{of}")),
                _ => None,
            }),
            packages,
            context,
            others: sources
                .chain(builds)
                .chain(inventory.logs.iter().map(|log| of_log(log, stack)))
                .collect(),
            read: Totals {
                packages: inventory.subjects.len(),
                context_packages: inventory
                    .context
                    .iter()
                    .filter(|package| package.is_read())
                    .count(),
                modules: contents()
                    .flat_map(|it| &it.code)
                    .filter(|it| it.format.is_module())
                    .count(),
                code_objects: contents()
                    .flat_map(|it| &it.code)
                    .filter(|it| !it.format.is_module())
                    .count(),
                elf_files: contents().map(|contents| contents.binaries.len()).sum(),
                source_trees: inventory.sources.len(),
                build_logs: inventory.logs.len(),
            },
            errors: inventory.errors.clone(),
        }
    }
}

fn of_source<'a>(tree: &'a SourceTree, stack: &'a Stack<'a>) -> OtherInput {
    let written = SourcePins::new(tree, stack).written();
    OtherInput {
        kind: "source tree",
        source: tree.name.clone(),
        version: tree.version.clone(),
        architecture: SOURCE.to_owned(),
        llvm: written.iter().flat_map(|pin| &pin.majors).map(ToString::to_string).collect(),
        device_flags: BTreeSet::new(),
        facts: written.iter().map(ToString::to_string).collect(),
    }
}

fn of_build(build: &Buildinfo, stack: &Stack) -> OtherInput {
    let packages = || llvm_packages(build, stack.catalogue).map(ToString::to_string);
    OtherInput {
        kind: "buildinfo",
        source: build.source.clone(),
        version: build.version.clone(),
        architecture: build.architecture.clone(),
        llvm: packages().collect(),
        device_flags: BTreeSet::new(),
        facts: packages().collect(),
    }
}

fn of_log(log: &Log, stack: &Stack) -> OtherInput {
    let mut options: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for compilations in &log.content.targeted {
        if let Some(device) = flags::device_of(&compilations.invocation, stack.catalogue) {
            options
                .entry(device)
                .or_default()
                .extend(compilations.invocation.option_lists().flatten().cloned());
        }
    }
    OtherInput {
        kind: "build log",
        source: log.source.clone(),
        version: log.version.clone(),
        architecture: log.architecture.clone(),
        llvm: BTreeSet::new(),
        facts: options
            .iter()
            .map(|(device, options)| format!("{device}: {}", listed(options)))
            .collect(),
        device_flags: options.into_values().flatten().collect(),
    }
}
