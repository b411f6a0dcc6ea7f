use std::collections::BTreeSet;

use super::{Check, Fact, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput, Scope};
use crate::severity::Severity;
use crate::words::{abridged, share};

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
    reads: Reads::own(Scope::Any, &[Fact::Modules]),
    check: Check::Packages(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    for member in context.subjects() {
        let modules: Vec<_> = context
            .stack
            .device_bitcode(member)
            .into_iter()
            .filter(|(code, _)| code.debug_info)
            .flat_map(|(_, places)| places)
            .collect();
        if !modules.is_empty() {
            let directories: BTreeSet<&String> =
                modules.iter().flat_map(|module| &module.code.build_directories).collect();
            let evidence =
                (!directories.is_empty()).then(|| format!("built in {}", abridged(directories, 3)));
            let extent = share(modules.len(), context.stack.device_modules(member), "module");
            let observation = Observation::about(
                member,
                format!("debug information in the device code of {extent}"),
            );
            output.observe(observation.evidence(evidence).modules(&modules));
        }
    }
}
