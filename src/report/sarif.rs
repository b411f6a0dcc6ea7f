//! SARIF 2.1.0.

use serde_json::{Value, json};

use super::escape::plain;
use super::{TOOL, VERSION, wording};
use crate::engine::{Finding, Report};
use crate::phrases::joined;
use crate::severity::Severity;

pub fn check(report: &Report) -> Value {
    let rules = report.rules.iter().map(|rule| {
        json!({
            "id": rule.id,
            "shortDescription": {"text": rule.summary},
            "fullDescription": {"text": format!("{}. {}", rule.summary, rule.harm).trim_end()},
            "help": {"text": if rule.fix.is_empty() { &rule.summary } else { &rule.fix }},
            "defaultConfiguration": {"level": level(rule.severity)},
        })
    });
    let refusals = report
        .errors()
        .iter()
        .map(|error| json!({"level": "error", "message": message([error.to_string()])}));
    let unchecked = report.unchecked.iter().map(|item| {
        let text = format!("{} ({}): unchecked: {}", item.package, item.architecture, item.reason);
        json!({"level": "warning", "message": message([text]), "associatedRule": {"id": item.rule}})
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": TOOL, "version": VERSION, "rules": rules.collect::<Vec<_>>()}},
            "invocations": [{
                "executionSuccessful": report.errors().is_empty() && report.untried_probes().next().is_none(),
                "toolExecutionNotifications": refusals.chain(unchecked).collect::<Vec<_>>(),
            }],
            "properties": {"inputs": report.summary.inputs, "probes": report.probes},
            "results": report.findings.iter().map(|it| result(it, report)).collect::<Vec<_>>(),
        }],
    })
}

fn result(finding: &Finding, report: &Report) -> Value {
    let (path, line) = wording::repository_location(finding, report);
    let mut lines = wording::description(finding);
    lines[0] = format!("{} ({}): {}", finding.package, finding.architecture, finding.message);
    let suppressions = finding
        .override_reason
        .iter()
        .map(|reason| json!({"kind": "external", "justification": plain(reason)}));
    let mut result = json!({
        "ruleId": finding.rule,
        "level": level(finding.severity),
        "message": message(lines),
        "locations": [{
            "physicalLocation": {"artifactLocation": {"uri": path}, "region": {"startLine": line}},
            "logicalLocations": [{"name": plain(&finding.package), "kind": "package"}],
        }],
        "partialFingerprints": {"oclAudit/v1": finding.fingerprint, "primaryLocationLineHash": format!("{}:1", finding.fingerprint)},
        "suppressions": suppressions.collect::<Vec<_>>(),
    });
    if let Some(is_new) = finding.new {
        result["baselineState"] = json!(if is_new { "new" } else { "unchanged" });
    }
    result
}

/// In a SARIF message, brackets make a link and braces a placeholder.
fn message(lines: impl IntoIterator<Item = String>) -> Value {
    let escaped = |line: String| {
        plain(&line).replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")
    };
    json!({"text": joined(lines.into_iter().map(escaped), "\n")})
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    }
}
