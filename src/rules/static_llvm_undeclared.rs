use crate::facts::BUILT_USING;
use crate::formats::packaging::relations::{Alternative, without_epoch};
use crate::stack::{Origin, Pin};

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "static-llvm-undeclared",
    severity: Severity::Info,
    summary: "a static LLVM is not named in Static-Built-Using",
    breaks: "does not declare its static LLVM",
    checks: "LLVM is linked statically, and neither Static-Built-Using nor Built-Using names it.",
    harm: "Nothing tells the archive to rebuild the package when that LLVM is fixed.",
    seen: "Inferred. No kernel fails.",
    fix: "Name LLVM's source package and version in Static-Built-Using, through a substitution variable.",
    example: "Static-Built-Using: ${llvm:Source}\n\n\
        LLVM_SOURCE = $(shell dpkg-query -W \\\n\
        \t-f '$${source:Package} (= $${source:Version})' llvm-21-dev)\n\
        override_dh_gencontrol:\n\tdh_gencontrol -- '-Vllvm:Source=$(LLVM_SOURCE)'",
    confirm: "dpkg-deb -f {deb} Static-Built-Using Built-Using\nreadelf -p .rodata {file} | grep -E 'LLVM[0-9]+[.]'",
    references: "deb-control(5)",
    run: &[Check::Package(check)],
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, member: &'a Member<'a>, output: &mut Output<'a>) {
    if world.stack.is_built_with_llvm_itself(member) {
        return;
    }
    let sources = BUILT_USING.iter().flat_map(|field| member.package.related(field));
    let declared = Vec::from_iter(sources.filter_map(|source| major_of(source, world.catalogue)));
    let is_undeclared = |pin: &&Pin| {
        pin.origin == Origin::Static && !declared.iter().any(|it| pin.majors.contains(it))
    };
    let fault = |pin: &Pin| Fault {
        place: pin.path.as_ref().map(Place::of),
        ..Fault::of(pin.only_major().map(Thing::Llvm).unwrap_or_default())
    };
    let faults = member.pins().iter().filter(is_undeclared).map(|it| (fault(it), it));
    output.report(Topic::about(member), faults, |pins| {
        let majors = listed(pins.iter().flat_map(|pin| &pin.majors));
        Wording::new(format!("holds a static LLVM {majors} that Static-Built-Using does not name"))
            .inferred()
            .evidence(pins)
    });
}

/// A source of LLVM with no major in its name, such as a snapshot, has it in its version.
fn major_of(source: &Alternative, catalogue: &Catalogue) -> Option<Major> {
    catalogue.major_of_package(source.name()).or_else(|| {
        let version = source
            .version()
            .filter(|_| catalogue.patterns(List::ToolchainSources).matches(source.name()))?;
        Major::in_version(without_epoch(&version))
    })
}
