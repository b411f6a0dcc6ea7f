use crate::facts::IcdFile;

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "icd-unowned",
    severity: Severity::Warning,
    summary: "an .icd file on the system is from no package",
    breaks: "loads a driver that is not Debian's",
    checks: "With `--installed`, a file in /etc/OpenCL/vendors belongs to no installed package.",
    harm: "Every OpenCL program loads that driver, and the audit has not read it. It may bring an LLVM of its own.",
    seen: "Inferred.",
    fix: "Move the file away, and see whether the fault remains.",
    confirm: "dpkg -S {file}",
    references: "libOpenCL(7)",
    run: &[Check::Icd(check)],
    ..DEFAULTS
};

fn check<'a>(icd: &'a IcdFile, output: &mut Output<'a>) {
    if icd.owner.is_none() {
        output.report_alike(
            Topic::new(vec![icd.into()]),
            [Fault::of_file(&icd.path)],
            Wording::new(format!("no package owns /{}", icd.path))
                .evidence([format!("it names {}", icd.library)])
                .in_place(Some(Place::of(format!("/{}", icd.path)))),
        );
    }
}
