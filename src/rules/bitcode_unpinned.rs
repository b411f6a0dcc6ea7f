use std::collections::BTreeSet;

use super::{Case, Check, Observation, Rule, Verdicts};
use crate::severity::Severity;
use crate::words::{counted, listed};

pub const RULE: Rule = Rule {
    id: "bitcode-unpinned",
    severity: Severity::Info,
    summary: "a package ships bitcode and does not say for which LLVM",
    checks: "A package ships LLVM bitcode, and nothing in its name, paths or relations says which LLVM.",
    harm: "A rebuild with a newer clang changes its bitcode, and no relation stops it from reaching a driver that \
        cannot read it.",
    fix: "Put the major into the package's name or a Provides in debian/control, and let drivers depend on that.",
    example: "Provides: rocm-device-libs+llvm${llvm:Version}",
    confirm: "dpkg-deb -f {deb} Package Depends Provides",
    references: "https://github.com/pocl/pocl/issues/1179",
    check: Check::Packages(check),
};

fn check(case: &Case, verdicts: &mut Verdicts) {
    for member in
        case.subjects().iter().filter(|member| member.pins.iter().all(|pin| pin.origin.is_linked()))
    {
        let modules: Vec<_> = member.package.contents().bitcode().collect();
        if !modules.is_empty() {
            let producers: BTreeSet<&str> = modules
                .iter()
                .map(|module| module.code.producer.as_deref().unwrap_or("an unknown LLVM"))
                .collect();
            let evidence =
                format!("{} wrote {}", listed(producers), counted(modules.len(), "module"));
            let observation = Observation::about(
                member,
                "ships bitcode, and nothing in its packaging names an LLVM",
            );
            verdicts.observe(observation.evidence([evidence]).modules(&modules));
        }
    }
}
