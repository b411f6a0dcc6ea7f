use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "unused-override",
    severity: Severity::Info,
    summary: "an override matched nothing",
    breaks: "has an override that matches nothing",
    checks: "An override for an audited package matched no finding.",
    exceptions: "It is quiet if the overridden rule is off, or was unchecked for that package.",
    harm: "The fault is gone or has changed. The override would hide its return.",
    seen: "It is about the override file. No kernel fails.",
    fix: "Remove the override, or narrow it with an architecture list or correct its pattern.",
    confirm: "grep -n -v '^#' {file}",
    references: "ocl-audit-overrides(5)",
    run: &[Check::Overrides],
    ..DEFAULTS
};
