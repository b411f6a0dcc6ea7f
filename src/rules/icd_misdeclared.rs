use super::prelude::*;
use crate::facts::is_registered_icd;
use crate::stack::ICD;

pub const RULE: Rule = Rule {
    id: "icd-misdeclared",
    severity: Severity::Warning,
    summary: "a driver does not provide opencl-icd, or depends on one particular ICD loader",
    breaks: "cannot be installed as any other OpenCL driver can",
    checks: "A package has a file in /etc/OpenCL/vendors and dependencies or code of its own, and neither it nor a package \
        that depends on it provides `opencl-icd`. Or a driver depends on an ICD loader with no virtual package as an \
        alternative.",
    harm: "Programs depend on `opencl-icd`, so apt installs another driver beside this one. The loaders conflict with \
        each other, so a driver that needs one removes the user's own, and all that needs that.",
    seen: "Inferred from the relations.",
    fix: "Provide opencl-icd, and accept any loader.",
    example: "Provides: opencl-icd\nDepends: ocl-icd-libopencl1 | libopencl1",
    confirm: "dpkg-deb -f {deb} Provides Depends",
    references: "libOpenCL(7)",
    run: &[Check::Package(check)],
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, member: &'a Member<'a>, output: &mut Output<'a>) {
    let (package, name) = (&member.package, member.name());
    let icds = Vec::from_iter(member.paths().filter(|path| is_registered_icd(path)));
    let is_provider = package.provides().any(|it| it.name() == ICD);
    // Several drivers may share a package that has only the file.
    let is_shared = || package.dependencies().next().is_none() && member.binaries().is_empty();
    let providers = world.stack.graph.having(ICD).iter().map(|&it| world.stack.graph.packages[it]);
    if !icds.is_empty()
        && !is_provider
        && !is_shared()
        && providers.flat_map(|it| it.depends_on()).all(|it| it.name() != name)
    {
        output.report_alike(
            Topic::about(member).key("provides"),
            Fault::of(Thing::Field(format!("Provides: {ICD}"))).in_each(&icds),
            Wording::new(format!("{name} is an OpenCL driver and does not provide {ICD}"))
                .evidence(icds.iter().map(|path| format!("it ships /{path}")))
                .fix(format!("Add `Provides: {ICD}`.")),
        );
    }

    for dependency in package.dependencies().filter(|_| is_provider || !icds.is_empty()) {
        let is_real = |name: &str| name.ends_with("-libopencl1");
        if dependency.alternatives.iter().all(|it| is_real(it.name())) {
            let loader = dependency.alternatives[0].name();
            output.report_alike(
                Topic::about(member).key("loader"),
                [Fault::of(Thing::Dependency(loader.to_owned()))],
                Wording::new(format!("{name} accepts no other ICD loader than {loader}"))
                    .evidence([format!("it depends on `{dependency}`")])
                    .fix(format!("Depend on `{loader} | libopencl1`.")),
            );
        }
    }
}
