use super::prelude::*;
use crate::facts::is_registered_icd;
use crate::stack::ICD;

pub const RULE: Rule = Rule {
    id: "icd-missing",
    severity: Severity::Error,
    summary: "an OpenCL driver comes with no .icd file",
    breaks: "OpenCL programs do not find this platform",
    checks: "A package provides `opencl-icd`, and neither it nor a dependency ships a file in \
        /etc/OpenCL/vendors.",
    harm: "The ICD loader knows a driver only by that file, so programs find no platform.",
    seen: "Seen to fail: without pocl.icd, clinfo lists no platform.",
    fix: "Install the .icd file, or depend on the package that has it.",
    confirm: "dpkg-deb -f {deb} Provides Depends\ndpkg-deb -c {deb}",
    references: "libOpenCL(7)",
    run: &[Check::Closure(check)],
    supplied_by: Some(|_, closure, member| member.has_source_of(closure.root)),
    ..DEFAULTS
};

fn check<'a>(_: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let root = closure.root;
    let supplies = |member: &Member| member.has_source_of(root);
    if root.package.provides().any(|it| it.name() == ICD)
        && closure
            .stack
            .ledger
            .search(|| {
                closure
                    .members()
                    .filter(|it| closure.may_be_in_stack(it) && !it.is(Role::Toolchain))
                    .flat_map(|it| it.paths())
                    .find(|path| is_registered_icd(path))
            })
            .is_missing()
    {
        let message = format!("{} provides {ICD} and comes with no .icd file", root.name());
        output.report_alike(
            Topic::new(root_and(closure, supplies)).key(stem(root.name())).in_closure(closure),
            [Fault::of_package()],
            Wording::new(message)
                .evidence(["nothing that it pulls in ships /etc/OpenCL/vendors/*.icd"]),
        );
    }
}
