use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "icd-loader-shadowed",
    severity: Severity::Warning,
    summary: "a package puts its own libOpenCL before the system's",
    breaks: "replaces the ICD loader for every program",
    checks: "A package has a file in /etc/ld.so.conf.d that ldconfig reads before that of the architecture, and it names a \
        directory in which the package or a dependency has libOpenCL.so.1. A package that provides `libopencl1` may.",
    harm: "Every OpenCL program gets that copy. If it lacks symbol versions or newer functions, programs warn with \
        `no version information available` or do not start.",
    seen: "Seen under ldconfig, on generated packages.",
    fix: "Leave that library out and depend on `ocl-icd-libopencl1 | libopencl1`, or find it by RUNPATH alone.",
    fixed_in: PackagingFile::Rules,
    confirm: "cat {file}\ndpkg-deb -c {deb} | grep -F libOpenCL.so",
    references: "ldconfig(8)\nlibOpenCL(7)",
    run: &[Check::Closure(check)],
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    if closure.root.package.provides().all(|it| it.name() != "libopencl1") {
        let loader = world.catalogue.patterns(List::IcdLoader);
        super::library_shadowed::report(closure, |soname| loader.matches(soname), output);
    }
}
