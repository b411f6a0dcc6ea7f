//! The inputs that an audit should have had and did not.

use std::collections::{BTreeSet, HashSet};

use super::Outcome;
use crate::facts::{BaselineKind, BinaryStanza, Control, Inventory, Log, SourceTree};
use crate::fault::PackageRef;
use crate::formats::packaging::architecture::{self, ALL, SOURCE};
use crate::formats::packaging::relations::without_epoch;
use crate::rules::World;
use crate::stack::{Member, Stack};

/// Marks the rule unchecked for each such input of a kind that it judges.
pub fn mark(world: &World, output: &mut Outcome) {
    let (stack, inventory, rule) = (world.stack, world.stack.inventory, output.rule);
    if rule.judges_changes() && inventory.baseline.kind == BaselineKind::Given {
        for member in
            stack.subjects().iter().filter(|it| !world.has_pair(it) && !it.package.is_earlier_build)
        {
            let source = &member.package.source;
            output.leave_open(
                member.into(),
                format!("the baseline has no older package of {source} for this architecture"),
            );
        }
    }
    if rule.judges_changes()
        && inventory.baseline.origin.is_some()
        && inventory.baseline.kind != BaselineKind::Side
    {
        let is_built =
            |tree: &&SourceTree| inventory.subjects.iter().any(|it| it.source == tree.name);
        for tree in inventory.sources.iter().filter(|it| !is_built(it)) {
            output.leave_open(
                tree.into(),
                "no package of it was given, so nothing was compared; build it first",
            );
        }
    }
    if rule.judges_packages() && rule.declared.is_none() {
        inventory.sources.iter().for_each(|tree| mark_unbuilt(tree, stack, output));
    }
    for source in inventory.unread_sources.iter().filter(|_| rule.judges_sources()) {
        output.leave_open(PackageRef::of_source(&source.name, "", SOURCE), &source.cause);
    }
    if rule.judges_logs() {
        mark_missing_logs(stack, inventory, output);
    }
}

/// The packages of debian/control that a build of it did not bring.
fn mark_unbuilt(tree: &SourceTree, stack: &Stack, output: &mut Outcome) {
    let built = Vec::from_iter(stack.subjects().iter().filter(|it| it.package.source == tree.name));
    for binary in tree
        .binaries
        .iter()
        .filter(|it| !built.is_empty() && !stack.inventory.may_leave_out(&tree.name, &it.name))
    {
        for architecture in lacking_architectures(binary, &built) {
            let part = if architecture == ALL { "all" } else { "any" };
            let reason = format!("not built; `dpkg-buildpackage --build={part}` makes it");
            output.leave_open(unbuilt(tree, binary, architecture), reason);
        }
    }
}

fn lacking_architectures<'a>(binary: &BinaryStanza, built: &[&'a Member]) -> Vec<&'a str> {
    let mut expected: BTreeSet<&str> =
        built.iter().map(|it| it.package.architecture.as_str()).collect();
    expected.remove(ALL);
    if binary.architectures == [ALL] {
        expected = [ALL].into();
    } else if expected.is_empty() {
        return vec!["any"];
    }
    let is_built = |name: &str| {
        built.iter().any(|it| it.name() == binary.name && it.package.architecture == name)
    };
    let is_wanted = |name: &str| architecture::list_matches(&binary.architectures, name);
    expected.into_iter().filter(|name| is_wanted(name) && !is_built(name)).collect()
}

fn unbuilt(tree: &SourceTree, binary: &BinaryStanza, architecture: &str) -> PackageRef {
    PackageRef {
        package: binary.name.clone(),
        ..PackageRef::of_source(&tree.name, &tree.version, architecture)
    }
}

/// A build with device code, given by its source tree or its .changes, should come with its log.
fn mark_missing_logs(stack: &Stack, inventory: &Inventory, output: &mut Outcome) {
    let trees = inventory.sources.iter().map(|tree| &tree.name);
    let builds: HashSet<&String> =
        trees.chain(inventory.builds.iter().map(|build| &build.source)).collect();
    for member in stack.subjects().iter().filter(|member| builds.contains(&member.package.source)) {
        let package = &member.package;
        let has_log = inventory.logs.iter().any(|log| is_log_of(log, package, inventory));
        if !has_log && stack.ledger.unrecorded(|| !member.device_code().is_empty()) {
            let reason = "no build log; debuild, sbuild and pdebuild leave one, or give the \
                          output of dpkg-buildpackage as a .build file";
            let build = PackageRef::of_source(
                &package.source,
                &package.source_version,
                &package.architecture,
            );
            output.leave_open(build, reason);
        }
    }
}

/// What a log's name does not say may be that of any build.
fn is_log_of(log: &Log, package: &Control, inventory: &Inventory) -> bool {
    let is_of_version = |version: &String| without_epoch(version) == without_epoch(&log.version);
    let is_of_upload = !log.version.starts_with(|first: char| first.is_ascii_digit())
        || [&package.version, &package.source_version].into_iter().any(is_of_version);
    // debuild gives the logs of both halves of a split build one name, so one replaces the other.
    let may_be_of_other_half = || {
        let source = &package.source;
        package.architecture == ALL
            && inventory.builds.iter().any(|build| &build.source == source && build.is_independent)
            && inventory
                .subjects
                .iter()
                .any(|it| &it.source == source && it.architecture == log.architecture)
            && inventory.logs.iter().filter(|it| it.architecture == log.architecture).count() == 1
    };
    (log.version.is_empty() || log.source == package.source)
        && is_of_upload
        && (log.architecture == SOURCE || package.is_on(&log.architecture))
        && !may_be_of_other_half()
}
