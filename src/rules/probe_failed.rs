use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "probe-failed",
    severity: Severity::Error,
    summary: "a package fails when it is used as its users would use it",
    breaks: "fails when it is used",
    checks: "With `--run`, dpkg fails to install, upgrade or remove a package, or a probe fails in a root \
        with only the package's dependencies. That is an error.",
    exceptions: "If another rule reports the same fault, its finding becomes the error, with the run as \
        evidence.\n\
        A reverse dependency, a kernel of the archive and a probe that passes a limit count only if they \
        work with the old version.\n\
        With no old version, a kernel of the archive counts only if the compiler crashes.\n\
        A probe that could not be tried is unchecked, and the status is 1.",
    harm: "Users who install only what the package depends on get the same failure.",
    seen: "The probe was run.",
    fix: "Mend what the output complains of. A file or program that is not found usually means a missing \
        dependency.",
    references: "ocl-audit-check(1)",
    run: &[Check::Probes],
    ..DEFAULTS
};
