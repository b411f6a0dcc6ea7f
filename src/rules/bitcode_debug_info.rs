use std::collections::BTreeSet;

use super::{Case, Check, Observation, Rule, Verdicts};
use crate::severity::Severity;
use crate::words::{abridged, share};

pub const RULE: Rule = Rule {
    id: "bitcode-debug-info",
    severity: Severity::Info,
    summary: "device code carries debug information",
    checks: "Device code has a compile unit. The finding gives the build directory that it records.",
    harm: "dh_strip does not touch bitcode, so the information is linked into every kernel, and a build path in \
        it makes the package unreproducible. It also hints that the host's flags reach the device compiler.",
    fix: "In debian/rules, leave `-g` out of the commands that compile device code.",
    example: "DEVICE_CFLAGS = $(filter-out -g,$(CFLAGS))",
    confirm: "{module} | llvm-dis-{llvm} | grep -E 'DICompileUnit|DIFile'",
    references: "dpkg-buildflags(1)",
    check: Check::Packages(check),
};

fn check(case: &Case, verdicts: &mut Verdicts) {
    for member in case.subjects() {
        let modules: Vec<_> =
            case.stack.device_code(member).filter(|module| module.code.debug_info).collect();
        if !modules.is_empty() {
            let directories: BTreeSet<&String> =
                modules.iter().flat_map(|module| &module.code.build_directories).collect();
            let evidence =
                (!directories.is_empty()).then(|| format!("built in {}", abridged(directories, 3)));
            let extent = share(modules.len(), case.stack.device_code(member).count(), "module");
            let observation = Observation::about(
                member,
                format!("debug information in the device code of {extent}"),
            );
            verdicts.observe(observation.evidence(evidence).modules(&modules));
        }
    }
}
