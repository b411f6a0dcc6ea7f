use super::{Case, Check, Observation, Rule, Verdicts};
use crate::policy::Kind;
use crate::severity::Severity;

pub const RULE: Rule = Rule {
    id: "llvm-major-unexpected",
    severity: Severity::Error,
    summary: "a driver is not on the major given with `--expect-llvm`",
    checks: "`--expect-llvm` is given, and a driver runs another major.",
    harm: "The driver was left behind in a transition, or its build picked up another LLVM than was meant.",
    fix: "Name the expected major in Build-Depends and debian/rules, and rebuild.",
    example: "",
    confirm: "dpkg-deb -f {deb} Depends Provides\nreadelf -d {file} | grep NEEDED",
    references: "deb-src-control(5)",
    check: Check::Packages(check),
};

fn check(case: &Case, verdicts: &mut Verdicts) {
    let Some(expected) = case.expected_llvm else { return };
    for closure in case.subject_closures().filter(|closure| closure.root.is(Kind::Driver)) {
        let root = closure.root;
        let Some((runner, major)) = closure.runner() else {
            if !verdicts.lacks(vec![root.into()], closure.needs())
                && root.package.contents().bitcode().next().is_some()
            {
                verdicts.doubt(vec![root.into()], "nothing says which LLVM it runs");
            }
            continue;
        };
        // An ICD package is not blamed beside the library that it loads.
        if major != expected && (runner.index == root.index || !runner.is_subject) {
            let pin = runner.pins.first();
            let observation =
                Observation::about(root, format!("runs LLVM {major}, expected LLVM {expected}"));
            verdicts.observe(
                observation
                    .evidence(pin)
                    .in_package(runner)
                    .files(pin.and_then(|pin| pin.path.as_ref())),
            );
        }
    }
}
