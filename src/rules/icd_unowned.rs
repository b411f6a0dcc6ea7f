use super::{Check, Observation, PackageRef, PackagingFile, Reads, Rule, RuleContext, RuleOutput};
use crate::severity::Severity;

pub const RULE: Rule = Rule {
    id: "icd-unowned",
    severity: Severity::Warning,
    summary: "an .icd file on the system is from no package",
    breaks: "loads a driver that is not Debian's",
    checks: "With `--installed`, a file in /etc/OpenCL/vendors belongs to no installed package.",
    harm: "Every OpenCL program loads that driver, and the audit has not read it. It may bring an LLVM of its own.",
    seen: "Inferred.",
    fix: "Move the file away, and see whether the fault remains.",
    example: "",
    fixed_in: PackagingFile::Control,
    confirm: "dpkg -S {file}",
    references: "libOpenCL(7)",
    reads: Reads::NO_CONTENT,
    check: Check::System(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    for icd in context.stack.inventory.icds.iter().filter(|icd| icd.owner.is_none()) {
        output.observe(
            Observation::new(vec![PackageRef::from(icd)], format!("no package owns /{}", icd.path))
                .evidence([format!("it names {}", icd.library)])
                .in_system_file(&icd.path),
        );
    }
}
