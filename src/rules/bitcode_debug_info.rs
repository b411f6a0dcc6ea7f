use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "bitcode-debug-info",
    severity: Severity::Info,
    summary: "device code carries debug information",
    breaks: "ships debug information in GPU code",
    checks: "Device code has a compile unit. The finding gives the build directory that it records.",
    harm: "dh_strip does not touch bitcode, so the information is linked into every kernel, and a build path in \
        it makes the package unreproducible. It also hints that the host's flags reach the device compiler.",
    seen: "Inferred. No kernel fails.",
    fix: "In debian/rules, leave `-g` out of the commands that compile device code.",
    example: "DEVICE_CFLAGS = $(filter-out -g,$(CFLAGS))",
    fixed_in: PackagingFile::Rules,
    confirm: "{module} | llvm-dis-{llvm} | grep -E 'DICompileUnit|DIFile'",
    references: "dpkg-buildflags(1)",
    run: &[Check::Package(check)],
    judges_loose_files: true,
    ..DEFAULTS
};

fn check<'a>(_: &World<'a>, member: &'a Member<'a>, output: &mut Output<'a>) {
    let all = member.device_code();

    let modules = all.clone().into_iter().filter(|code| code.debug_info);
    let faults = modules.map(|it| (Fault::of_package().at(&it.place), it));
    output.report(Topic::about(member), faults, move |modules| {
        let directories = BTreeSet::from_iter(modules.iter().flat_map(|it| &it.build_directories));
        let mut lists = Lists::default();
        let evidence = (!directories.is_empty())
            .then(|| format!("built in {}", lists.abridged(directories, 3)));
        let extent = super::gpu_bitcode_hardening::extent(modules, &all);
        Wording::new(format!("debug information in the device code of {extent}"))
            .evidence(evidence)
            .lists(lists)
            .with_tools_for(modules[0])
    });
}
