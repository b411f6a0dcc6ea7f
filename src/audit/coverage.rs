//! Keeps the account of what was not read, so that no rule has to.

use std::collections::{BTreeSet, HashSet};

use crate::facts::{BinaryStanza, Fact, Inventory, Log, Package, SourceTree};
use crate::formats::packaging::architecture::{self, ALL, SOURCE};
use crate::formats::packaging::relations::without_epoch;
use crate::policy::Role;
use crate::rules::{Check, PackageRef, Rule, RuleContext, RuleOutput};
use crate::stack::Member;
use crate::words::counted;

/// Marks `rule` unchecked wherever something that it reads is missing or has a gap.
pub fn mark(rule: &Rule, context: &RuleContext, output: &mut RuleOutput) {
    if rule.judges_packages() {
        mark_gaps(rule, context, output);
        mark_unbuilt(rule, context, output);
    }
    if rule.judges_sources() {
        for source in &context.stack.inventory.unread_sources {
            output.undecided(vec![PackageRef::of_source(&source.name, "", SOURCE)], &source.cause);
        }
    }
    if matches!(rule.check, Check::Logs(_)) {
        mark_missing_logs(context, output);
    }
}

fn mark_gaps(rule: &Rule, context: &RuleContext, output: &mut RuleOutput) {
    let reads = rule.reads;
    for member in context.subjects().iter().filter(|member| rule.may_judge(member)) {
        first_gap(member, reads.own, "")
            .into_iter()
            .for_each(|gap| output.undecided(vec![member.into()], gap));
    }
    let has_gaps =
        |facts| context.stack.members.iter().any(|it| !it.package.contents().is_complete(facts));
    if reads.closure.is_empty() || !(has_gaps(reads.own) || has_gaps(reads.closure)) {
        return;
    }
    for closure in context.closures.iter().filter(|closure| rule.may_judge(closure.root)) {
        let root = closure.root;
        let mut share = closure.share(closure.runner().map(|(_, major)| major));
        share.retain(|member| member.index != root.index && !member.is(Role::Toolchain));
        for member in share {
            let own = (!root.is_subject).then_some((root, reads.own));
            for (holder, facts) in own.into_iter().chain([(member, reads.closure)]) {
                if let Some(gap) = first_gap(holder, facts, &format!("{}: ", holder.name())) {
                    output.undecided(vec![root.into(), member.into()], gap);
                }
            }
        }
    }
}

fn first_gap(member: &Member, facts: &[Fact], lead: &str) -> Option<String> {
    let mut gaps = member.package.contents().gaps_in(facts);
    let first = gaps.next()?;
    Some(match gaps.count() {
        0 => format!("{lead}{first}"),
        more => format!("{lead}{first} (and {})", counted(more, "more gap")),
    })
}

/// The packages of debian/control that a build of it did not bring.
fn mark_unbuilt(rule: &Rule, context: &RuleContext, output: &mut RuleOutput) {
    for tree in &context.stack.inventory.sources {
        let built: Vec<&Member> =
            context.subjects().iter().filter(|it| it.package.source == tree.name).collect();
        let is_judged =
            |binary: &&BinaryStanza| rule.may_judge_name(&binary.name, context.catalogue);
        for binary in tree.binaries.iter().filter(is_judged).filter(|_| !built.is_empty()) {
            for architecture in lacking_architectures(binary, &built) {
                let part = if architecture == ALL { "all" } else { "any" };
                let reason = format!("not built; `dpkg-buildpackage --build={part}` makes it");
                output.undecided(vec![unbuilt(tree, binary, architecture)], reason);
            }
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
fn mark_missing_logs(context: &RuleContext, output: &mut RuleOutput) {
    let inventory = context.stack.inventory;
    let trees = inventory.sources.iter().map(|tree| &tree.name);
    let builds: HashSet<&String> =
        trees.chain(inventory.builds.iter().map(|build| &build.source)).collect();
    for member in context.subjects().iter().filter(|member| builds.contains(&member.package.source))
    {
        let package = member.package;
        let has_log = inventory.logs.iter().any(|log| is_log_of(log, package, inventory));
        if !has_log && context.stack.has_device_code(member) {
            let reason = "no build log; debuild, sbuild and pdebuild leave one, or give the output of dpkg-buildpackage as a .build file";
            output.undecided(
                vec![PackageRef::of_source(
                    &package.source,
                    &package.source_version,
                    &package.architecture,
                )],
                reason,
            );
        }
    }
}

/// What a log's name does not say may be that of any build.
fn is_log_of(log: &Log, package: &Package, inventory: &Inventory) -> bool {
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
