use std::collections::BTreeSet;

use super::{Case, Check, Observation, Rule, Verdicts, gpu_bitcode_hardening};
use crate::facts::flags;
use crate::formats::command_line::Invocation;
use crate::severity::Severity;
use crate::words::{listed, share};

pub const RULE: Rule = Rule {
    id: "gpu-bitcode-hardening-recorded",
    severity: Severity::Warning,
    summary: "device code records a host hardening flag that left no trace",
    checks: "A command line recorded in device code has a host hardening flag, and the code shows no effect of \
        it. The last of `-fX` and `-fno-X` wins, and a flag after `-Xarch_host` is exempt.",
    harm: "Host flags reach the device compiler. This clang dropped them, or no function needed them; another \
        clang, target or function will put them into the code.",
    fix: gpu_bitcode_hardening::FIX,
    example: gpu_bitcode_hardening::EXAMPLE,
    confirm: "{module} | llvm-dis-{llvm} | grep -E '^!.* -[fm]'",
    references: "https://bugs.debian.org/904718",
    check: Check::Packages(check),
};

fn check(case: &Case, verdicts: &mut Verdicts) {
    for member in case.subjects() {
        let mut names = BTreeSet::new();
        let mut modules = Vec::new();
        for module in case.stack.device_code(member) {
            let lines = module.code.command_lines.iter();
            let mut dropped: BTreeSet<&str> = lines
                .flat_map(|line| flags::hardening_in(&Invocation::recorded(line), case.catalogue))
                .collect();
            for trace in flags::hardening_traces(&module.code, case.catalogue) {
                dropped.remove(trace.flag.name.as_str());
            }
            modules.extend((!dropped.is_empty()).then_some(module));
            names.append(&mut dropped);
        }
        let Some(first) = modules.first() else { continue };
        let extent = share(modules.len(), case.stack.device_code(member).count(), "module");
        let message = format!("{} on the command line of {extent} of device code", listed(names));
        let evidence = format!(
            "options for {}: {}",
            first.triple(),
            flags::recorded(&first.code.command_lines).join(" ")
        );
        verdicts
            .observe(Observation::about(member, message).evidence([evidence]).modules(&modules));
    }
}
