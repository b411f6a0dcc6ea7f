//! The digest of a whole audit's facts, which reports show.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::claims::{Claim, Claims};
use super::{Log, Member, Profile, SourceTree, Stack, llvm_packages};
use crate::error::Error;
use crate::formats::architecture::SOURCE;
use crate::formats::upload::Buildinfo;
use crate::policy::Kind;
use crate::words::listed;

pub struct Survey {
    pub packages: Vec<Profile>,
    /// The context packages that were read, and the other drivers whose LLVM is known.
    pub context: Vec<Profile>,
    pub others: Vec<OtherInput>,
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
    pub elf_files: usize,
    pub source_trees: usize,
    pub build_logs: usize,
}

impl Survey {
    pub fn of(stack: &Stack) -> Self {
        let inventory = stack.inventory;
        let is_shown = |member: &&Member| {
            !member.is_subject
                && (member.package.is_read()
                    || (member.is(Kind::Driver) && member.major.is_some() && !member.is_superseded))
        };
        let contents = || inventory.subjects.iter().map(|package| package.contents());
        let builds = inventory.builds.iter().map(|build| of_build(build, stack));
        let sources = inventory.sources.iter().map(|tree| of_source(tree, stack));
        Survey {
            packages: Profile::of_each(stack.subjects(), stack),
            context: Profile::of_each(stack.members.iter().filter(is_shown), stack),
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
                modules: contents().map(|contents| contents.modules.len()).sum(),
                elf_files: contents().map(|contents| contents.binaries.len()).sum(),
                source_trees: inventory.sources.len(),
                build_logs: inventory.logs.len(),
            },
            errors: inventory.errors.clone(),
        }
    }
}

fn of_source(tree: &SourceTree, stack: &Stack) -> OtherInput {
    let claims = Claims::new(tree, stack);
    let written: BTreeSet<Claim> = tree
        .built_on()
        .flat_map(|architecture| claims.on(architecture))
        .filter(|claim| claim.place.is_some())
        .collect();
    OtherInput {
        kind: "source tree",
        source: tree.name.clone(),
        version: tree.version.clone(),
        architecture: SOURCE.to_owned(),
        llvm: written.iter().flat_map(|claim| &claim.majors).map(ToString::to_string).collect(),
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
        if let Some(device) = super::flags::device_of(&compilations.invocation, stack.catalogue) {
            options.entry(device).or_default().extend(compilations.invocation.options.clone());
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
