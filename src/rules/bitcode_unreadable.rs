use std::collections::BTreeSet;

use super::{Case, Check, Observation, Rule, Verdicts};
use crate::facts::file_name;
use crate::severity::Severity;
use crate::words::{abridged, counted};

pub const RULE: Rule = Rule {
    id: "bitcode-unreadable",
    severity: Severity::Error,
    summary: "a bitcode file is cut short or malformed",
    checks: "A file, or a member of a static library, starts as LLVM bitcode or SPIR-V and is cut short or malformed.",
    harm: "LLVM refuses the file when a driver loads it, and no other rule can say what is in it.",
    fix: "Rebuild the package. If the damage returns, look in debian/rules for a step that rewrites the file, \
        and exclude it there.",
    example: "override_dh_strip:\n\tdh_strip -X.bc",
    confirm: "llvm-dis-{llvm} -o /dev/null {file}",
    references: "llvm-bcanalyzer(1)",
    check: Check::Packages(check),
};

fn check(case: &Case, verdicts: &mut Verdicts) {
    for member in case.subjects() {
        let contents = member.package.contents();
        let damaged = &contents.unreadable;
        if !damaged.is_empty() {
            let evidence = damaged
                .iter()
                .map(|damage| format!("{}: {}", file_name(&damage.path), damage.cause));
            let observation = Observation::about(
                member,
                format!("{} cannot be read", counted(damaged.len(), "module")),
            );
            verdicts.observe(
                observation.evidence(evidence).files(damaged.iter().map(|damage| &damage.path)),
            );
        }
        // Elsewhere a `.bc` file may well be a script for the calculator.
        if member.component.is_some() {
            let modules = contents.modules.iter().map(|module| &module.path);
            let known: BTreeSet<&String> =
                modules.chain(damaged.iter().map(|damage| &damage.path)).collect();
            let others = abridged(
                contents.files.iter().filter(|path| path.ends_with(".bc") && !known.contains(path)),
                3,
            );
            if !others.is_empty() {
                verdicts.doubt(
                    vec![member.into()],
                    format!("named as bitcode, and not starting as such: {others}"),
                );
            }
        }
    }
}
