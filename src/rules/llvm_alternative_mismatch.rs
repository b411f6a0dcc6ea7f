use super::prelude::*;
use crate::formats::packaging::relations::Alternative;
use crate::scan::probes;
use crate::stack::source_pins::{SourcePins, common};

pub const RULE: Rule = Rule {
    id: "llvm-alternative-mismatch",
    severity: Severity::Warning,
    summary: "the first of several alternatives is for another LLVM",
    breaks: "apt installs an alternative for the wrong LLVM",
    checks: "In Depends or Build-Depends, the first of several alternatives names another major than the rest of \
        the package, and a later one fits. A program that itself names the first one is exempt.",
    harm: "apt installs the first alternative, and Debian's autobuilders see no other. The package then gets a \
        part of another LLVM, though it works wherever the right one is installed already.",
    seen: "Inferred from how apt and sbuild choose.",
    fix: "Put the alternative of the package's own major first in debian/control, or drop the others.",
    example: "Depends: libclc-${llvm:Version}",
    fixed_in: PackagingFile::Control,
    confirm: "dpkg-deb -f {deb} Depends",
    references: "deb-control(5)",
    run: &[Check::Package(check_package), Check::Source(check_tree)],
    ..DEFAULTS
};

fn check_package<'a>(world: &World<'a>, member: &'a Member<'a>, output: &mut Output<'a>) {
    if member.is(Role::Toolchain) || world.stack.is_built_with_llvm_itself(member) {
        return;
    }
    for dependency in member.package.dependencies().filter(|it| it.alternatives.len() > 1) {
        let alternatives = Vec::from_iter(&dependency.alternatives);
        let first = alternatives[0].name();
        let runs_it = |binary| {
            member.found(binary, probes::TOOL_NAMES, "the names of programs").any(|it| it == first)
        };
        if world.catalogue.major_of_package(first).is_some()
            && let Some(message) = member
                .major()
                .and_then(|own| mismatch(&alternatives, &[own].into(), world.catalogue))
            && !member.binaries().iter().any(runs_it)
        {
            output.report_alike(
                Topic::about(member).key(stem(first)),
                [Fault::of(Thing::Dependency(first.to_owned()))],
                Wording::new(message).evidence(member.pins().first()),
            );
        }
    }
}

fn check_tree<'a>(world: &World<'a>, tree: &'a SourceTree, output: &mut Output<'a>) {
    if world.catalogue.patterns(List::ToolchainSources).matches(&tree.name) {
        return;
    }
    let pins = SourcePins::new(tree, world.stack);
    for architecture in tree.built_on() {
        let mut decided = pins.on(architecture);
        decided.retain(|pin| !pin.is_conditional);
        let Some(own) = common(&decided) else { continue };
        for (line, dependency) in &tree.build_depends {
            let applying: Vec<_> =
                dependency.alternatives.iter().filter(|it| it.applies_to(architecture)).collect();
            if let Some(message) = mismatch(&applying, &own, world.catalogue) {
                let first = applying[0].name();
                output.report_alike(
                    Topic::new(vec![tree.into()]).key(stem(first)),
                    [Fault::of(Thing::Dependency(first.to_owned())).in_file("debian/control")],
                    Wording::new(message)
                        .evidence([format!("debian/control:{line}: {dependency}")])
                        .confirmed_by("sed -n {line}p {file}")
                        .at("debian/control", *line),
                );
            }
        }
    }
}

/// If no alternative fits, it is a mismatch that other rules report.
fn mismatch(
    alternatives: &[&Alternative],
    own: &BTreeSet<Major>,
    catalogue: &Catalogue,
) -> Option<String> {
    let (first, rest) = alternatives.split_first().filter(|(_, rest)| !rest.is_empty())?;
    let other = catalogue.major_of_package(first.name()).filter(|major| !own.contains(major))?;
    let fits = |wanted: &&Alternative| {
        catalogue.major_of_package(wanted.name()).is_none_or(|it| own.contains(&it))
    };
    (!own.is_empty() && rest.iter().any(fits)).then(|| {
        let names = joined(alternatives.iter().map(|wanted| wanted.name()), " | ");
        format!("`{names}` gives LLVM {other} to a package on LLVM {}", joined(own, " or "))
    })
}
