use std::collections::{BTreeMap, BTreeSet};

use crate::formats::packaging::relations::{Alternative, Dependency};

use super::prelude::*;
use crate::resolve::Obstacle;

pub const RULE: Rule = Rule {
    id: "dependency-unsatisfiable",
    severity: Severity::Error,
    summary: "the suite lacks a package that is depended on",
    breaks: "cannot be installed or built",
    checks: "`--suite` is given, and neither the suite nor the inputs meet a dependency, or a build dependency on a \
        package of the stack. One that Breaks or Conflicts rule out does not meet it, nor one that cannot be installed \
        itself. A package for all architectures, and Build-Depends-Indep, need be met on only one. \
        In unstable it is a warning if only the first alternative of a build dependency is lacking. It is info for \
        cruft: a package that the newest version of its source no longer builds.",
    bug_severity: "serious",
    harm: "The package cannot be installed or built there, and does not migrate to testing.",
    seen: "Inferred from the suite's index.",
    fix: "Depend on a package that the suite has, in debian/control, or upload the missing one first.",
    confirm: "dpkg-deb -f {deb} Pre-Depends Depends\napt-cache policy {text}",
    references: "deb-control(5)",
    run: &[Check::Closure(check_package), Check::Source(check_tree)],
    prevents_use: true,
    ..DEFAULTS
};

fn architectures<'a>(context: &RuleContext<'a>) -> BTreeSet<&'a str> {
    context
        .stack
        .suites()
        .iter()
        .flat_map(|suite| &suite.architectures)
        .map(String::as_str)
        .collect()
}

fn check_package<'a>(context: &RuleContext<'a>, closure: &Closure<'a>, output: &mut RuleOutput) {
    let (member, suites) = (closure.root, context.stack.suites());
    let package = &member.package;
    if closure.assumption().is_some() || !closure.is_judged_in_full() {
        return;
    } else if closure.is_dependent {
        let own = BTreeSet::from([closure.architecture]);
        for dependency in package.dependencies() {
            let alternatives = Vec::from_iter(&dependency.alternatives);
            match is_unmet(&alternatives, closure.architecture, context) {
                true => output.observe(observation(
                    member.into(),
                    "depends on",
                    &alternatives,
                    &own,
                    context,
                )),
                false => report_exclusion(context, member, dependency, &own, output),
            }
        }
        return;
    }
    let own: BTreeSet<&str> =
        architectures(context).into_iter().filter(|it| member.is_on(it)).collect();
    if suites.is_empty() {
        return;
    } else if own.is_empty() {
        return output.undecided(format!(
            "the suite was not read for {}; add it to --arch",
            package.architecture
        ));
    }
    // contrib and non-free may depend on any component.
    let has_all_components = !package.section.contains('/')
        || suites.iter().all(|suite| {
            ["contrib", "non-free"].iter().all(|name| suite.components.iter().any(|it| it == name))
        });
    let is_cruft = package.listed.as_ref().is_some_and(|listed| listed.is_cruft);
    for dependency in package.dependencies() {
        let alternatives = Vec::from_iter(&dependency.alternatives);
        if !own.iter().all(|architecture| is_unmet(&alternatives, architecture, context)) {
            report_exclusion(context, member, dependency, &own, output);
            continue;
        }
        let is_there = |it: &&Alternative| {
            !context.stack.graph.satisfying(it, closure.architecture).is_empty()
        };
        if package.is_earlier_build && alternatives.iter().any(is_there) {
            continue;
        }
        let is_own_version =
            |version: String| [&package.version, &package.source_version].contains(&&version);
        let may_come_with_it = |it: &&Alternative| {
            let is_sibling = || {
                context
                    .stack
                    .namesake(it.name(), closure.architecture)
                    .is_some_and(|it| it.has_source_of(member))
            };
            it.version().is_some_and(is_own_version)
                && (it.exact_version().is_some() || is_sibling())
                && !context.stack.upload_lacks(member, it.name())
        };
        if package.listed.is_none() && alternatives.iter().any(may_come_with_it) {
            // The other half of a split build comes with the same upload.
            output.undecided(format!("`{dependency}` is of the same upload, and was not given"));
        } else if !has_all_components {
            output.undecided(format!(
                "`{dependency}` may be in another component; pass --component main,contrib,non-free"
            ));
        } else if is_cruft {
            let found =
                observation(member.into(), "is cruft: it depends on", &alternatives, &own, context);
            let fix = format!(
                "A newer {} no longer builds this package. Ask for its removal; --format bts drafts the request.",
                package.source
            );
            output.observe(found.severity(Some(Severity::Info)).fix(Some(fix)).in_package(member));
        } else {
            output.observe(
                observation(member.into(), "depends on", &alternatives, &own, context)
                    .in_package(member),
            );
        }
    }
    tell_of_llvm_once(context, output);
    let is_refused =
        |architecture: &&'a str| context.stack.closure(member, architecture).obstacle().is_some();
    if output.observations.is_empty()
        && output.reasons.is_empty()
        && has_all_components
        && let Some(obstacle) = closure.obstacle().filter(|_| own.iter().all(is_refused))
    {
        output.observe(indirect(member, obstacle).severity(is_cruft.then_some(Severity::Info)));
    }
}

fn indirect(member: &Member, obstacle: Obstacle) -> Observation {
    let (message, key, evidence) = match obstacle {
        Obstacle::Unmet(chain, dependency) => {
            let steps = joined(
                chain.iter().map(|it| format!("{} {}", it.name(), it.package.version)),
                ", which depends on ",
            );
            let evidence = format!(
                "it depends on {steps}, which depends on `{dependency}`, and nothing meets that"
            );
            (
                format!("depends on {}, which cannot be installed", chain[0].name()),
                stem(chain[0].name()),
                evidence,
            )
        }
        Obstacle::Clash(one, other) => {
            let [one, other] =
                [one, other].map(|it| format!("{} {}", it.name(), it.package.version));
            let evidence = format!("it needs both {one} and {other}, and dpkg keeps them apart");
            (
                "depends on packages that cannot be installed together".to_owned(),
                "clash".to_owned(),
                evidence,
            )
        }
    };
    Observation::about(member, message)
        .key(key)
        .breaks(Some("cannot be installed".to_owned()))
        .evidence([evidence])
        .fix(Some(
            "Have that dependency fixed or rebuilt, or depend on another package.".to_owned(),
        ))
        .confirmed_by("apt-get install --simulate ./{deb}")
}

/// Reports a dependency that is met only by packages that cannot be installed with `member`.
fn report_exclusion(
    context: &RuleContext,
    member: &Member,
    dependency: &Dependency,
    architectures: &BTreeSet<&str>,
    output: &mut RuleOutput,
) {
    let offers =
        Vec::from_iter(dependency.alternatives.iter().flat_map(|wanted| {
            architectures.iter().flat_map(|it| context.stack.meeting(wanted, it))
        }));
    let is_excluded = |it: &&Member| it.package.clashes_with(&member.package);
    let Some(first) = offers.first().filter(|_| offers.iter().all(is_excluded)) else { return };
    let is_cruft = member.package.listed.as_ref().is_some_and(|it| it.is_cruft);
    let message =
        format!("depends on {}, and Breaks or Conflicts keep the two apart", first.name());
    output.observe(
        Observation::about(member, message)
            .key(stem(first.name()))
            .text(first.name())
            .severity(is_cruft.then_some(Severity::Info))
            .breaks(Some(format!("cannot be installed with {}, which it depends on", first.name())))
            .evidence([format!("`{dependency}` is met only by {} {}", first.name(), first.package.version)])
            .fix(Some("Correct the relation, or upload a version that it allows.".to_owned()))
            .against(first, None)
            .confirmed_by("dpkg-deb -f {deb} Depends Breaks Conflicts\ndpkg-deb -f {other_deb} Version Breaks Conflicts"),
    );
}

/// What is unmet of a build dependency, and whether it is so for every builder. Unstable's
/// autobuilders keep only the alternatives that name the first one's package.
fn unmet_part<'d>(
    dependency: &'d Dependency,
    architecture: &str,
    context: &RuleContext,
) -> Option<(Vec<&'d Alternative>, bool)> {
    let applying = dependency.for_build(architecture, false);
    let is_for_unstable = context
        .stack
        .suites()
        .iter()
        .all(|suite| ["sid", "unstable"].contains(&suite.name.as_str()));
    let tried = dependency.for_build(architecture, is_for_unstable);
    let lacks = |part: &[&Alternative]| {
        part.iter().any(|it| context.catalogue.is_in_stack(it.name()))
            && is_unmet(part, architecture, context)
    };
    [(applying, true), (tried, false)].into_iter().find(|(part, _)| lacks(part))
}

fn check_tree(context: &RuleContext, tree: &SourceTree, output: &mut RuleOutput) {
    let read = architectures(context);
    let built_on = Vec::from_iter(tree.built_on().filter(|name| read.contains(name)));
    if built_on.is_empty() && !read.is_empty() {
        return output.undecided(
            "the suite was not read for an architecture that it is built on; pass --arch",
        );
    }
    for (line, dependency) in &tree.build_depends {
        let mut unmet = BTreeMap::new();
        for &architecture in &built_on {
            if let Some((part, is_certain)) = unmet_part(dependency, architecture, context) {
                unmet
                    .entry((joined(&part, " | "), is_certain))
                    .or_insert((part, BTreeSet::new()))
                    .1
                    .insert(architecture);
            }
        }
        // The packages for all architectures are built on only one.
        let lacking: usize = unmet.values().map(|(_, names)| names.len()).sum();
        if tree.independent_lines.contains(line) && lacking < built_on.len() {
            continue;
        }
        for ((_, is_certain), (part, lacking)) in unmet {
            output.observe(
                observation(tree.into(), "build-depends on", &part, &lacking, context)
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
    tell_of_llvm_once(context, output);
}

/// Joins the findings about the packages of an LLVM that the suite lacks, as a backport has them.
fn tell_of_llvm_once(context: &RuleContext, output: &mut RuleOutput) {
    let catalogue = context.catalogue;
    let libraries = context
        .stack
        .packages()
        .iter()
        .filter(|it| it.package.listed.is_some() && catalogue.is_libllvm(it.name()));
    let present =
        BTreeSet::from_iter(libraries.filter_map(|it| catalogue.major_of_package(it.name())));
    let mut first_of = BTreeMap::new();
    for found in std::mem::take(&mut output.observations) {
        let name = found.sample.text.clone().unwrap_or_default();
        let lacking = catalogue
            .major_of_package(&name)
            .filter(|it| !present.is_empty() && !present.contains(it));
        let Some(major) =
            lacking.filter(|_| found.fix.is_none() && found.message.contains(", which "))
        else {
            output.observations.push(found);
            continue;
        };
        let position =
            *first_of.entry((major, found.severity)).or_insert(output.observations.len());
        if let Some(first) = output.observations.get_mut(position) {
            if !first.message.contains(&format!(" {name},")) {
                first.message = first.message.replacen(", which ", &format!(", {name}, which "), 1);
            }
            first.items.extend(found.items);
            first.evidence.extend(found.evidence);
        } else {
            let fix = format!(
                "The suite has LLVM {}. Build with one of those, or upload LLVM {major} there first.",
                listed(&present)
            );
            let headline = format!("needs LLVM {major}, which is not available");
            output.observations.push(found.fix(Some(fix)).breaks(Some(headline)));
        }
    }
}

/// A dependency on another architecture's package is beyond the index that was read.
fn is_unmet(alternatives: &[&Alternative], architecture: &str, context: &RuleContext) -> bool {
    alternatives.iter().all(|wanted| {
        !wanted.names_an_architecture() && context.stack.meeting(wanted, architecture).is_empty()
    })
}

fn observation(
    package: PackageRef,
    verb: &str,
    alternatives: &[&Alternative],
    architectures: &BTreeSet<&str>,
    context: &RuleContext,
) -> Observation {
    let names = joined(alternatives.iter().map(|wanted| wanted.name()), " | ");
    let present = alternatives.iter().flat_map(|wanted| {
        architectures.iter().flat_map(|it| context.stack.named(wanted.name(), it))
    });
    let present: BTreeSet<String> =
        present.map(|it| format!("there is {} {}", it.name(), it.package.version)).collect();
    let suites = joined(context.stack.suites().iter().map(|it| &it.name), " with ");
    let names = if present.is_empty() { names } else { format!("another version of {names}") };
    let message = format!("{verb} {names}, which {suites} cannot meet");
    Observation::new(vec![package], message)
        .key(stem(alternatives[0].name()))
        .items([joined(alternatives, " | ")])
        .breaks(Some(format!("{verb} {names}, which is not available")))
        .evidence([format!(
            "nothing meets `{}` on {}",
            joined(alternatives, " | "),
            listed(architectures)
        )])
        .evidence(present)
        .text(alternatives[0].name())
}
