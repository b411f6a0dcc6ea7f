use std::cell::LazyCell;

use crate::formats::packaging::relations::{Alternative, Dependency};

use super::prelude::*;
use crate::facts::{Control, SuiteRead};
use crate::phrases::with_and;
use crate::resolve::Obstacle;

pub const RULE: Rule = Rule {
    id: "dependency-unsatisfiable",
    severity: Severity::Error,
    summary: "the suite lacks a package that is depended on",
    breaks: "cannot be installed or built",
    levels: "error, warning or info",
    checks: "With `--suite`, neither the suite nor the upload meets a dependency or a build dependency. \
        That is an error. A package that cannot be installed itself, or that Breaks or Conflicts rule \
        out, meets nothing.",
    exceptions: "A package for all architectures, and Build-Depends-Indep, need be met on only one.\n\
        In unstable it is a warning if only the first alternative of a build dependency is missing, since \
        the autobuilders try no other.\n\
        It is info for a package that its source no longer builds.\n\
        For contrib and non-free it is unchecked, unless `--component` names both.",
    bug_severity: "serious",
    harm: "The package cannot be installed or built there, and does not migrate to testing.",
    seen: "Inferred from the suite's index.",
    fix: "Ask for what the suite has, or get what is missing there first. If the dependency is \
        generated, rebuild in a clean chroot of the suite.",
    confirm: "dpkg-deb -f {deb} Pre-Depends Depends\napt-cache policy {text}",
    references: "deb-control(5)",
    run: &[Check::Closure(check_package), Check::Source(check_tree)],
    prevents_use: true,
    ..DEFAULTS
};

const CONTROL: &str = "debian/control";

fn architectures<'a>(world: &World<'a>) -> BTreeSet<&'a str> {
    world.stack.suites().iter().flat_map(|suite| &suite.architectures).map(String::as_str).collect()
}

/// A dependency that nothing meets.
#[derive(Clone)]
struct Unmet<'a> {
    alternatives: Vec<&'a Alternative>,
    architectures: BTreeSet<&'a str>,
    /// The packages of those names that there are, in other versions.
    present: Vec<&'a Member<'a>>,
    severity: Option<Severity>,
    /// Its line in debian/control, for a build dependency.
    line: Option<usize>,
}

impl<'a> Unmet<'a> {
    fn new(
        alternatives: Vec<&'a Alternative>,
        architectures: BTreeSet<&'a str>,
        world: &World<'a>,
    ) -> Self {
        let named = |wanted: &&Alternative| {
            Vec::from_iter(architectures.iter().flat_map(|it| world.stack.named(wanted.name(), it)))
        };
        let present = alternatives.iter().flat_map(named).filter(|it| !it.is_dropped).collect();
        Unmet { alternatives, architectures, present, severity: None, line: None }
    }

    fn names(&self) -> String {
        joined(self.alternatives.iter().map(|it| it.name()), " | ")
    }
}

fn check_package<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    if closure.assumption().is_some() {
        return;
    }
    if closure.is_dependent {
        check_dependent(world, closure, output);
    } else if closure.root.is_subject && !world.stack.suites().is_empty() {
        check_subject(world, closure, output);
    }
}

/// What it lacks without the upload too is not new, so this needs no suite.
fn check_dependent<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let (member, own, mut unmet) =
        (closure.root, BTreeSet::from([closure.architecture]), Vec::new());
    for dependency in member.package.dependencies() {
        let alternatives = Vec::from_iter(&dependency.alternatives);
        let is_met = |it: &&Alternative| {
            it.names_an_architecture() || !world.stack.meeting(it, closure.architecture).is_empty()
        };
        match alternatives.iter().any(is_met) {
            true => report_exclusion(world, member, dependency, &own, output),
            false => unmet.push(Unmet::new(alternatives, own.clone(), world)),
        }
    }
    report_unmet(world, Topic::about(member), unmet, output);
    // apt holds the upgrade back, so nothing that is installed stops working.
    if let Some(clash) = closure.clash().filter(|_| output.found.is_empty()) {
        report_obstacle(member, clash, Some(Severity::Warning), output);
    }
}

fn check_subject<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let (member, package) = (closure.root, &closure.root.package);
    let own = BTreeSet::from_iter(architectures(world).into_iter().filter(|it| member.is_on(it)));
    if own.is_empty() {
        return output.undecided(format!(
            "the suite was not read for {}; add it to --arch",
            package.architecture
        ));
    }
    let has_all_components = sees_all_components(&package.section, world);
    let (severity, mut unmet) = (package.is_cruft().then_some(Severity::Info), Vec::new());
    for dependency in package.dependencies() {
        let alternatives = Vec::from_iter(&dependency.alternatives);
        let is_there =
            |it: &&Alternative| !world.stack.graph.satisfying(it, closure.architecture).is_empty();
        if !own.iter().all(|architecture| is_unmet(&alternatives, architecture, world)) {
            report_exclusion(world, member, dependency, &own, output);
        } else if package.is_earlier_build && alternatives.iter().any(is_there) {
            // Another earlier build meets it.
        } else if alternatives.iter().any(|it| may_be_in_other_half(closure, it)) {
            output.undecided(format!("`{dependency}` is of the same upload, and was not given"));
        } else if !has_all_components {
            output.undecided(in_another_component(dependency));
        } else {
            unmet.push(Unmet { severity, ..Unmet::new(alternatives, own.clone(), world) });
        }
    }
    report_unmet(world, Topic::about(member), unmet, output);

    let is_refused =
        |architecture: &&'a str| world.stack.closure(member, architecture).obstacle().is_some();
    if output.found.is_empty()
        && output.reasons.is_empty()
        && has_all_components
        && let Some(obstacle) = closure.obstacle().filter(|_| own.iter().all(is_refused))
    {
        report_obstacle(member, obstacle, severity, output);
    }
}

/// contrib and non-free may depend on any component.
fn sees_all_components(section: &str, world: &World) -> bool {
    let has_both = |suite: &SuiteRead| {
        ["contrib", "non-free"].iter().all(|name| suite.components.iter().any(|it| it == name))
    };
    !section.contains('/') || world.stack.suites().iter().all(has_both)
}

fn in_another_component(dependency: &Dependency) -> String {
    format!("`{dependency}` may be in another component; pass --component main,contrib,non-free")
}

/// The other half of a split build comes with the same upload.
fn may_be_in_other_half(closure: &Closure, wanted: &Alternative) -> bool {
    let (member, package) = (closure.root, &closure.root.package);
    let is_own_version =
        |version: String| [&package.version, &package.source_version].contains(&&version);
    let is_sibling = || {
        closure
            .stack
            .namesake(wanted.name(), closure.architecture)
            .is_some_and(|it| it.has_source_of(member))
    };
    package.listed.is_none()
        && wanted.version().is_some_and(is_own_version)
        && (wanted.exact_version().is_some() || is_sibling())
        && !closure.stack.upload_lacks(member, wanted.name())
}

fn report_obstacle(
    member: &Member,
    obstacle: Obstacle,
    severity: Option<Severity>,
    output: &mut Output,
) {
    let with_version = |it: &Member| format!("{} {}", it.name(), it.package.version);
    let (key, thing, message, evidence) = match obstacle {
        Obstacle::Unmet(chain, dependency) => {
            let (first, steps) = (
                chain[0].name(),
                joined(chain.iter().copied().map(with_version), ", which depends on "),
            );
            (
                stem(first),
                Thing::Dependency(first.to_owned()),
                format!("depends on {first}, which cannot be installed"),
                format!(
                    "it depends on {steps}, which depends on `{dependency}`, and nothing meets that"
                ),
            )
        }
        Obstacle::Clash(one, other) => (
            "clash".to_owned(),
            Thing::Exclusion(format!("{} and {}", one.name(), other.name())),
            "depends on packages that cannot be installed together".to_owned(),
            format!(
                "it needs both {} and {}, and dpkg keeps them apart",
                with_version(one),
                with_version(other)
            ),
        ),
    };
    let wording = Wording::new(message)
        .breaks("cannot be installed")
        .evidence([evidence])
        .fix("Have that dependency fixed or rebuilt, or depend on another package.".to_owned())
        .confirmed_by("apt-get install --simulate ./{deb}");
    output.report_alike(
        Topic::about(member).key(key),
        [Fault::of(thing).severity(severity)],
        wording,
    );
}

/// Reports a dependency that is met only by packages that cannot be installed with `member`.
fn report_exclusion<'a>(
    world: &World<'a>,
    member: &'a Member<'a>,
    dependency: &Dependency,
    architectures: &BTreeSet<&str>,
    output: &mut Output<'a>,
) {
    let offers =
        Vec::from_iter(dependency.alternatives.iter().flat_map(|wanted| {
            architectures.iter().flat_map(|it| world.stack.meeting(wanted, it))
        }));
    let is_excluded = |it: &&Member| it.package.clashes_with(&member.package);
    let Some(first) = offers.first().filter(|_| offers.iter().all(is_excluded)) else { return };
    let name = first.name();
    let commands = "dpkg-deb -f {deb} Depends Breaks Conflicts\ndpkg-deb -f {other_deb} Version Breaks Conflicts";
    output.report_alike(
        Topic::about(member).key(stem(name)),
        [Fault::of(Thing::Exclusion(name.to_owned()))
            .severity(member.package.is_cruft().then_some(Severity::Info))],
        Wording::new(format!("depends on {name}, and Breaks or Conflicts keep the two apart"))
            .text(name)
            .breaks(format!("cannot be installed with {name}, which it depends on"))
            .evidence([format!("`{dependency}` is met only by {name} {}", first.package.version)])
            .fix("Correct the relation, or upload a version that it allows.".to_owned())
            .against(first, None)
            .confirmed_by(commands),
    );
}

/// What is unmet of a build dependency, and whether it is so for every builder. Unstable's
/// autobuilders keep only the alternatives that name the first one's package.
fn unmet_part<'d>(
    dependency: &'d Dependency,
    architecture: &str,
    world: &World,
) -> Option<(Vec<&'d Alternative>, bool)> {
    let applying = dependency.for_build(architecture, false);
    let is_for_unstable =
        world.stack.suites().iter().all(|suite| ["sid", "unstable"].contains(&suite.name.as_str()));
    let tried = dependency.for_build(architecture, is_for_unstable);
    let lacks = |part: &[&Alternative]| !part.is_empty() && is_unmet(part, architecture, world);
    [(applying, true), (tried, false)].into_iter().find(|(part, _)| lacks(part))
}

fn check_tree<'a>(world: &World<'a>, tree: &'a SourceTree, output: &mut Output<'a>) {
    let read = architectures(world);
    let built_on = Vec::from_iter(tree.built_on().filter(|name| read.contains(name)));
    if built_on.is_empty() && !read.is_empty() {
        return output.undecided(
            "the suite was not read for an architecture that it is built on; pass --arch",
        );
    }
    let mut all = Vec::new();
    for (line, dependency) in &tree.build_depends {
        let mut unmet = BTreeMap::new();
        for &architecture in &built_on {
            if let Some((part, is_certain)) = unmet_part(dependency, architecture, world) {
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
        if lacking > 0 && !sees_all_components(&tree.section, world) {
            output.undecided(in_another_component(dependency));
            continue;
        }
        for ((_, is_certain), (part, lacking)) in unmet {
            let severity = (!is_certain).then_some(Severity::Warning);
            all.push(Unmet { severity, line: Some(*line), ..Unmet::new(part, lacking, world) });
        }
    }
    report_unmet(world, Topic::new(vec![tree.into()]), all, output);
}

/// A dependency on another architecture's package is beyond the index that was read. A package that
/// the upload drops stays only for others.
fn is_unmet(alternatives: &[&Alternative], architecture: &str, world: &World) -> bool {
    alternatives.iter().all(|wanted| {
        !wanted.names_an_architecture()
            && world.stack.meeting(wanted, architecture).iter().all(|it| it.is_dropped)
    })
}

/// Each dependency is a topic, except that those on an LLVM which the suite lacks share one, as a
/// backport has several.
fn report_unmet<'a>(world: &World<'a>, topic: Topic, all: Vec<Unmet<'a>>, output: &mut Output<'a>) {
    let catalogue = world.catalogue;
    let majors = LazyCell::new(|| {
        let libraries = world
            .stack
            .packages()
            .iter()
            .filter(|it| it.package.listed.is_some() && catalogue.is_libllvm(it.name()));
        BTreeSet::from_iter(libraries.filter_map(|it| catalogue.major_of_package(it.name())))
    });
    let is_cruft = topic.involved[0].is_cruft;
    let mut groups: BTreeMap<_, Vec<Unmet>> = BTreeMap::new();
    for (position, unmet) in all.into_iter().enumerate() {
        let lacking = catalogue
            .major_of_package(unmet.alternatives[0].name())
            .filter(|it| !is_cruft && !majors.is_empty() && !majors.contains(it));
        groups.entry((lacking.ok_or(position), unmet.severity)).or_default().push(unmet);
    }
    for ((lacking, _), group) in groups {
        let (suites, package) = (
            joined(world.stack.suites().iter().map(|it| &it.name), " with "),
            topic.involved[0].clone(),
        );
        let llvm = lacking.ok().map(|major| (major, listed(&*majors)));
        let own = topic.clone().key(stem(group[0].alternatives[0].name()));
        output.report(own, group.into_iter().map(|it| (fault(&it), it)), move |unmet| {
            let wording = word(&package, unmet, &suites);
            let Some((major, others)) = &llvm else { return wording };
            let fix = format!(
                "The suite has LLVM {others}. Build with one of those, or upload LLVM {major} \
                 there first."
            );
            wording.breaks(format!("needs LLVM {major}, which is not available")).fix(fix)
        });
    }
}

fn fault(unmet: &Unmet) -> Fault {
    let fault =
        Fault::of(Thing::Dependency(joined(&unmet.alternatives, " | "))).severity(unmet.severity);
    if unmet.line.is_some() { fault.in_file(CONTROL) } else { fault }
}

fn word(package: &PackageRef, all: &[Unmet], suites: &str) -> Wording {
    let first = &all[0];
    let mut needed = Vec::from_iter(all.iter().map(|it| joined(&it.alternatives, " | ")));
    needed.dedup();
    let claim = match first.line {
        Some(_) => format!("needs {} to build", listed(&needed)),
        None if package.is_cruft => format!("is no longer built, and needs {}", listed(&needed)),
        None => format!("needs {}", listed(&needed)),
    };
    let is_one = needed.len() == 1 && first.alternatives.len() == 1;
    let mut by_holder: BTreeMap<_, BTreeSet<String>> = BTreeMap::new();
    for member in all.iter().flat_map(|it| &it.present) {
        let Control { name, version, listed, .. } = &*member.package;
        let holder =
            listed.as_ref().map_or("the inputs have".to_owned(), |it| format!("{} has", it.suite));
        let is_plain = is_one && name == first.alternatives[0].name();
        by_holder.entry(holder).or_default().insert(if is_plain {
            version.clone()
        } else {
            format!("{name} {version}")
        });
    }
    let offers =
        Vec::from_iter(by_holder.iter().map(|(holder, its)| format!("{holder} {}", with_and(its))));
    let message = match offers.is_empty() {
        true if suites.is_empty() => format!("{claim}, which is not there"),
        true => format!("{claim}, which {suites} does not have"),
        false => format!("{claim}; {}", listed(offers)),
    };
    let places = all.iter().map(|it| {
        format!(
            "nothing meets `{}` on {}",
            joined(&it.alternatives, " | "),
            listed(&it.architectures)
        )
    });
    let wording =
        Wording { former_messages: former_messages(package, all, suites), ..Wording::new(message) }
            .breaks(format!("{claim}, which is not available"))
            .text(first.alternatives[0].name())
            .evidence(places);
    if let Some(line) = first.line {
        let why = first.severity.map(|_| "unstable's autobuilders try only the first alternative");
        return wording
            .evidence(why)
            .confirmed_by("sed -n {line}p {file}\napt-cache policy {text}")
            .at(CONTROL, line);
    }
    let removal = || {
        format!(
            "A newer {} no longer builds this package. Ask for its removal; --format bts drafts the request.",
            package.source
        )
    };
    wording.fix(package.is_cruft.then(removal))
}

fn former_messages(package: &PackageRef, all: &[Unmet], suites: &str) -> Vec<String> {
    let mut names = Vec::from_iter(all.iter().map(Unmet::names));
    names.dedup();
    let verb = if all[0].line.is_some() { "build-depends on" } else { "depends on" };
    let cruft = if package.is_cruft { "is cruft: it " } else { "" };
    let other = if all[0].present.is_empty() { "" } else { "another version of " };
    let end = format!("{}, which {suites} cannot meet", listed(names));
    vec![
        format!("{cruft}{verb} {other}{end}"),
        format!("{verb} {other}{end}"),
        format!("{verb} {end}"),
    ]
}
