use std::collections::{BTreeMap, BTreeSet};

use super::{Check, Observation, PackageRef, PackagingFile, Reads, Rule, RuleContext, RuleOutput};
use crate::facts::{SourceTree, stem};
use crate::formats::packaging::relations::Alternative;
use crate::severity::Severity;
use crate::stack::Member;
use crate::words::{joined, listed};

pub const RULE: Rule = Rule {
    id: "dependency-unsatisfiable",
    severity: Severity::Error,
    summary: "the suite lacks a stack package that is depended on",
    breaks: "cannot be installed or built",
    checks: "`--suite` is given, and neither the suite nor the inputs meet a dependency or build dependency on a \
        package of the stack. A package for all architectures need be installable on only one of them. \
        In unstable it is a warning if only the first alternative of a build dependency is lacking.",
    harm: "The package cannot be installed or built there, and does not migrate to testing.",
    seen: "Inferred from the suite's index.",
    fix: "Wait until that package is in the suite, or move to an LLVM that the suite has, in debian/control. \
        If the source no longer builds this binary package, ask for its removal.",
    example: "",
    fixed_in: PackagingFile::Control,
    confirm: "dpkg-deb -f {deb} Pre-Depends Depends\napt-cache policy {text}",
    references: "deb-control(5)",
    reads: Reads::NO_CONTENT,
    check: Check::PackagesAndSources(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    let inventory = context.stack.inventory;
    let architectures: BTreeSet<&str> = inventory
        .suites
        .iter()
        .flat_map(|suite| &suite.architectures)
        .map(String::as_str)
        .collect();
    if !architectures.is_empty() {
        context
            .subjects()
            .iter()
            .for_each(|member| check_package(member, &architectures, context, output));
        inventory.sources.iter().for_each(|tree| check_tree(tree, &architectures, context, output));
    }
}

fn check_package(
    member: &Member,
    architectures: &BTreeSet<&str>,
    context: &RuleContext,
    output: &mut RuleOutput,
) {
    let own: BTreeSet<&str> =
        architectures.iter().copied().filter(|name| member.is_on(name)).collect();
    if own.is_empty() {
        let reason =
            format!("the suite was not read for {}; add it to --arch", member.package.architecture);
        return output.undecided(vec![member.into()], reason);
    }
    for dependency in member.package.dependencies() {
        let alternatives = Vec::from_iter(&dependency.alternatives);
        if !own.iter().all(|architecture| is_unmet(&alternatives, architecture, context)) {
            continue;
        }
        // The other half of a split build comes with the same upload.
        let is_own_version = |version: String| {
            [&member.package.version, &member.package.source_version].contains(&&version)
        };
        if member.package.listed.is_none()
            && alternatives.iter().any(|it| it.exact_version().is_some_and(is_own_version))
        {
            output.undecided(
                vec![member.into()],
                format!("`{dependency}` is of the same upload, and was not given"),
            );
        } else {
            output.observe(
                observation(member.into(), "depends on", &alternatives, &own, context)
                    .in_package(member),
            );
        }
    }
}

fn check_tree(
    tree: &SourceTree,
    architectures: &BTreeSet<&str>,
    context: &RuleContext,
    output: &mut RuleOutput,
) {
    if !tree.built_on().any(|name| architectures.contains(name)) {
        let reason = "the suite was not read for an architecture that it is built on; give --arch";
        return output.undecided(vec![tree.into()], reason);
    }
    let suites = &context.stack.inventory.suites;
    let is_for_unstable =
        suites.iter().all(|suite| ["sid", "unstable"].contains(&suite.name.as_str()));
    for (line, dependency) in &tree.build_depends {
        let mut unmet: BTreeMap<(Vec<usize>, bool), BTreeSet<&str>> = BTreeMap::new();
        for architecture in tree.built_on().filter(|name| architectures.contains(name)) {
            let mut applying = Vec::from_iter(0..dependency.alternatives.len());
            applying.retain(|&index| dependency.alternatives[index].applies_to(architecture));
            let first = applying.iter().copied().take(1).filter(|_| is_for_unstable).collect();
            let lacks = |indices: &[usize]| {
                is_unmet(&pick(&dependency.alternatives, indices), architecture, context)
            };
            if let Some(found) =
                [(applying, true), (first, false)].into_iter().find(|(it, _)| lacks(it))
            {
                unmet.entry(found).or_default().insert(architecture);
            }
        }
        for ((applying, is_certain), lacking) in unmet {
            output.observe(
                observation(
                    tree.into(),
                    "build-depends on",
                    &pick(&dependency.alternatives, &applying),
                    &lacking,
                    context,
                )
                .severity((!is_certain).then_some(Severity::Warning))
                .evidence(
                    (!is_certain)
                        .then_some("unstable's autobuilders try only the first alternative"),
                )
                .confirmed_by("sed -n {line}p {file}\napt-cache policy {text}")
                .files(["debian/control"])
                .at("debian/control", *line),
            );
        }
    }
}

fn pick<'a>(alternatives: &'a [Alternative], indices: &[usize]) -> Vec<&'a Alternative> {
    indices.iter().map(|&index| &alternatives[index]).collect()
}

fn is_unmet(alternatives: &[&Alternative], architecture: &str, context: &RuleContext) -> bool {
    alternatives.iter().all(|wanted| context.stack.graph.meeting(wanted, architecture).is_empty())
        && alternatives.iter().any(|wanted| context.catalogue.is_in_stack(wanted.name()))
}

fn observation(
    package: PackageRef,
    verb: &str,
    alternatives: &[&Alternative],
    architectures: &BTreeSet<&str>,
    context: &RuleContext,
) -> Observation {
    let (graph, suites) = (&context.stack.graph, &context.stack.inventory.suites);
    let names = joined(alternatives.iter().map(|wanted| wanted.name()), " | ");
    let present = alternatives
        .iter()
        .flat_map(|wanted| architectures.iter().flat_map(|it| graph.named(wanted.name(), it)));
    let present: BTreeSet<String> = present
        .map(|index| {
            format!("there is {} {}", graph.packages[index].name, graph.packages[index].version)
        })
        .collect();
    let message = format!(
        "{verb} {names}, which {} cannot meet",
        joined(suites.iter().map(|it| &it.name), " with ")
    );
    Observation::new(vec![package], message)
        .key(stem(alternatives[0].name()))
        .breaks(Some(format!("cannot get {names}, which it {verb}")))
        .evidence([format!(
            "nothing meets `{}` on {}",
            joined(alternatives, " | "),
            listed(architectures)
        )])
        .evidence(present)
        .text(alternatives[0].name())
}
