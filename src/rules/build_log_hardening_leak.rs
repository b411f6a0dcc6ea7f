use std::collections::{BTreeMap, BTreeSet};

use super::{Case, Check, Observation, Rule, Verdicts, gpu_bitcode_hardening};
use crate::facts::{Log, flags};
use crate::policy::Catalogue;
use crate::severity::Severity;
use crate::words::{counted, listed, share};

pub const RULE: Rule = Rule {
    id: "build-log-hardening-leak",
    severity: Severity::Warning,
    summary: "a build log shows host hardening on a GPU compile line",
    checks: "A compile line in the build log targets a GPU or SPIR, or compiles HIP, CUDA or SYCL, with a host \
        hardening flag in effect. The last of `-fX` and `-fno-X` wins, and a flag after `-Xarch_host` is exempt. \
        A log that hides its commands is unchecked.",
    harm: "Current clang drops some of these flags on GPU targets and keeps them on others, so the log is often \
        the only witness that host flags reach the device compiler.",
    fix: gpu_bitcode_hardening::FIX,
    example: gpu_bitcode_hardening::EXAMPLE,
    confirm: "{module} | tail -n +{line} | head -n 3",
    references: "https://bugs.debian.org/904718",
    check: Check::Logs(check),
};

fn check(case: &Case, verdicts: &mut Verdicts) {
    for log in &case.stack.inventory.logs {
        if hides_commands(log, case.catalogue) {
            verdicts.doubt(
                vec![log.into()],
                format!("{} does not show all compile commands; build verbosely", log.file_name),
            );
        }
        if let Some(observation) = leak(log, case.catalogue) {
            verdicts.observe(observation);
        }
    }
}

fn hides_commands(log: &Log, catalogue: &Catalogue) -> bool {
    let content = &log.content;
    let mut invocations = content.targeted.iter().map(|compilations| &compilations.invocation);
    content.compile_lines == 0
        || content.announced_steps > content.compile_lines
        || (content.announced_modules > 0 && content.targeted.is_empty())
        || invocations
            .any(|line| line.has_response_file && flags::device_of(line, catalogue).is_some())
}

fn leak(log: &Log, catalogue: &Catalogue) -> Option<Observation> {
    let mut device_lines = 0;
    // For each target and its flags: the first line, and how many there are.
    let mut leaks: BTreeMap<(String, BTreeSet<&str>), (usize, usize)> = BTreeMap::new();
    for compilations in &log.content.targeted {
        let Some(target) = flags::device_of(&compilations.invocation, catalogue) else { continue };
        device_lines += compilations.count;
        let hardening = flags::hardening_in(&compilations.invocation, catalogue);
        if !hardening.is_empty() {
            leaks.entry((target, hardening)).or_insert((compilations.first_line, 0)).1 +=
                compilations.count;
        }
    }
    let first_line = leaks.values().map(|(line, _)| *line).min()?;
    let names: BTreeSet<&&str> = leaks.keys().flat_map(|(_, names)| names).collect();
    let extent = share(leaks.values().map(|(_, count)| count).sum(), device_lines, "compile line");
    let evidence = leaks.iter().map(|((target, names), (line, count))| {
        format!("{target}: {} on {}, from line {line}", listed(names), counted(*count, "line"))
    });
    let observation =
        Observation::new(vec![log.into()], format!("{} on {extent} for a GPU", listed(names)));
    Some(observation.evidence(evidence).files([&log.file_name]).at(&log.file_name, first_line))
}
