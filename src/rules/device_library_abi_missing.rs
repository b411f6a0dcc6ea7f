use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "device-library-abi-missing",
    severity: Severity::Error,
    summary: "ROCm's device libraries lack the ABI module that their clang links",
    breaks: "HIP programs fail to build with clang's default ABI",
    checks: "ROCm's device libraries lack the `oclc_abi_version` module that their clang links by default. \
        That is the clang of their own LLVM, or else of the compiler that pulls them in.",
    harm: "clang stops with `cannot find ROCm device library for ABI version N`.",
    seen: "Seen to fail with clang 22 and no `oclc_abi_version_600.bc`.",
    fix: "Package device libraries that are as new as this clang, or build them for an older one.",
    confirm: "dpkg-deb -c {deb} | grep oclc_abi_version",
    references: "https://github.com/llvm/llvm-project/pull/130963",
    run: &[Check::Closure(check)],
    supplied_by: Some(super::device_library_incomplete::supplies),
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    for (holder, bitcode) in super::device_library_incomplete::libraries(world, closure) {
        let root = closure.root;
        let Some(clang) = root.major() else { continue };
        let Some(abi) = world.catalogue.targets.device_library_abi(clang) else { continue };
        let module = format!("oclc_abi_version_{abi}.bc");
        if closure
            .file(&format!("{bitcode}/{module}"), Scope::Stack, |it| it.is(Role::DeviceLibrary))
            .is_missing()
        {
            let message =
                format!("{} lacks {module}, which clang {clang} links by default", holder.name());
            output.report_alike(
                Topic::new(vec![root.into(), holder.into()])
                    .key(stem(holder.name()))
                    .in_closure(closure),
                [Fault::of(Thing::File(module)).with(holder.name())],
                Wording::new(message)
                    .evidence([format!("it is not in /{bitcode}")])
                    .evidence(world.ledger.unrecorded(|| root.pins().first()))
                    .in_package(holder),
            );
        }
    }
}
