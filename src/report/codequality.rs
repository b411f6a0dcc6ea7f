//! GitLab's Code Quality report. It has no way to show an overridden finding, so those are left out.

use serde_json::{Value, json};

use super::escape::plain;
use super::wording;
use crate::engine::{Report, fingerprint};
use crate::severity::Severity;

/// Stands where a rule's id would, so that a report on nothing does not look clean.
const REFUSED: &str = "input-refused";

pub fn check(report: &Report) -> Vec<Value> {
    let findings = report.live_findings().map(|finding| {
        let severity = match finding.severity {
            Severity::Error => "critical",
            Severity::Warning => "minor",
            Severity::Info => "info",
        };
        let description = format!(
            "{} ({}): {}{}",
            finding.package,
            finding.architecture,
            finding.message,
            wording::novelty(finding)
        );
        issue(
            &finding.rule,
            &description,
            &finding.fingerprint,
            severity,
            wording::repository_location(finding, report),
        )
    });
    let refusals = report.errors().iter().map(|error| {
        let description = error.to_string();
        issue(
            REFUSED,
            &description,
            &fingerprint(&[REFUSED, &description]),
            "blocker",
            ("debian/control", 1),
        )
    });
    findings.chain(refusals).collect()
}

fn issue(
    check: &str,
    description: &str,
    fingerprint: &str,
    severity: &str,
    (path, line): (&str, usize),
) -> Value {
    json!({
        "check_name": check,
        "description": plain(description),
        "fingerprint": fingerprint,
        "severity": severity,
        "location": {"path": path, "lines": {"begin": line}},
    })
}
