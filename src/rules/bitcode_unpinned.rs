use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "bitcode-unpinned",
    severity: Severity::Info,
    summary: "a package ships bitcode and does not say for which LLVM",
    breaks: "ships bitcode with no tie to an LLVM",
    checks: "A package ships LLVM bitcode, and nothing in its name, paths or relations says which LLVM.",
    harm: "A rebuild with a newer clang changes its bitcode, and no relation stops it from reaching a driver that \
        cannot read it.",
    seen: "Inferred. No kernel fails until LLVM moves.",
    fix: "Put the major into the package's name or a Provides in debian/control, and let drivers depend on that.",
    example: "Provides: rocm-device-libs+llvm${llvm:Version}",
    confirm: "dpkg-deb -f {deb} Package Depends Provides",
    references: "https://github.com/pocl/pocl/issues/1179",
    run: &[Check::Package(check)],
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, member: &'a Member<'a>, output: &mut Output<'a>) {
    // No ELF file can add a pin in the packaging.
    if world.ledger.unrecorded(|| member.pins().iter().any(|pin| !pin.origin.is_linked())) {
        return;
    }

    let faults = member.bitcode().into_iter().map(|it| (Fault::of_package().at(&it.place), it));
    output.report(Topic::about(member), faults, |modules| {
        let producers = BTreeSet::from_iter(
            modules.iter().map(|it| it.producer().unwrap_or("an unknown LLVM")),
        );
        Wording::new("ships bitcode, and nothing in its packaging names an LLVM")
            .evidence([format!("{} wrote {}", listed(producers), counted(modules.len(), "module"))])
            .with_tools_for(modules[0])
    });
}
