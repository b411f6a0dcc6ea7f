use std::collections::BTreeSet;

use super::{Check, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput};
use crate::facts::{SourceTree, stem};
use crate::formats::Major;
use crate::formats::packaging::relations::Alternative;
use crate::policy::{Catalogue, List, Role};
use crate::severity::Severity;
use crate::stack::source_pins::{SourcePins, common};
use crate::words::joined;

pub const RULE: Rule = Rule {
    id: "llvm-alternative-mismatch",
    severity: Severity::Warning,
    summary: "the first of several alternatives is for another LLVM",
    breaks: "apt installs an alternative for the wrong LLVM",
    checks: "In Depends or Build-Depends, the first of several alternatives names another major than the rest of \
        the package, and a later one fits.",
    harm: "apt installs the first alternative, and Debian's autobuilders see no other. The package then gets a \
        part of another LLVM, though it works wherever the right one is installed already.",
    seen: "Inferred from how apt and sbuild choose.",
    fix: "Put the alternative of the package's own major first in debian/control, or drop the others.",
    example: "Depends: libclc-${llvm:Version}",
    fixed_in: PackagingFile::Control,
    confirm: "dpkg-deb -f {deb} Depends",
    references: "deb-control(5)",
    reads: Reads::NO_CONTENT,
    check: Check::PackagesAndSources(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    let is_judged = |member: &&crate::stack::Member| {
        !member.is(Role::Toolchain) && !context.stack.is_built_with_llvm_itself(member)
    };
    for member in context.subjects().iter().filter(is_judged) {
        let Some(own) = member.major else { continue };
        for dependency in member.package.dependencies() {
            let alternatives = Vec::from_iter(&dependency.alternatives);
            if let Some(message) = mismatch(&alternatives, &[own].into(), context.catalogue) {
                let key = stem(alternatives[0].name());
                output.observe(
                    Observation::about(member, message).key(key).evidence(member.pins.first()),
                );
            }
        }
    }
    let own_sources = context.catalogue.patterns(List::ToolchainSources);
    for tree in
        context.stack.inventory.sources.iter().filter(|tree| !own_sources.matches(&tree.name))
    {
        check_tree(tree, context, output);
    }
}

fn check_tree<'a>(tree: &'a SourceTree, context: &RuleContext<'a>, output: &mut RuleOutput) {
    let pins = SourcePins::new(tree, context.stack);
    for architecture in tree.built_on() {
        let mut decided = pins.on(architecture);
        decided.retain(|pin| !pin.is_conditional);
        let Some(own) = common(&decided) else { continue };
        for (line, dependency) in &tree.build_depends {
            let applying: Vec<_> =
                dependency.alternatives.iter().filter(|it| it.applies_to(architecture)).collect();
            if let Some(message) = mismatch(&applying, &own, context.catalogue) {
                output.observe(
                    Observation::new(vec![tree.into()], message)
                        .key(stem(applying[0].name()))
                        .evidence([format!("debian/control:{line}: {dependency}")])
                        .confirmed_by("sed -n {line}p {file}")
                        .files(["debian/control"])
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
