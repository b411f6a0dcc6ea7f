//! The lines that open a report: the verdict, what was found, and what was read.

use super::wording::what_was_read;
use crate::engine::{Conclusion, Finding, Gate, Report, Unchecked, Verdict};
use crate::error::Error;
use crate::phrases::{counted, grouped, with_and};
use crate::severity::Severity;

/// The first starts with PASS, FAIL or INCOMPLETE.
pub fn lines(report: &Report, gate: Gate) -> Vec<String> {
    vec![headline(report, gate), tally(report), coverage(report)]
}

fn headline(report: &Report, gate: Gate) -> String {
    let is_compared = gate.only_new && report.baseline.is_some();
    match report.verdict(gate) {
        Verdict::Incomplete => format!("INCOMPLETE: {}", with_and(missing(report, gate))),
        Verdict::Fail => {
            let stopping =
                Vec::from_iter(report.findings.iter().filter(|it| gate.is_stopped_by(it)));
            let new = if stopping.iter().all(|it| it.new == Some(true)) { "new " } else { "" };
            let levels = [
                (Severity::Error, "error"),
                (Severity::Warning, "warning"),
                (Severity::Info, "info finding"),
            ];
            let counts = levels.map(|(level, noun)| {
                (stopping.iter().filter(|it| it.severity == level).count(), noun)
            });
            format!(
                "FAIL: {}",
                with_and(
                    counts
                        .iter()
                        .filter(|it| it.0 > 0)
                        .map(|(count, noun)| counted(*count, &format!("{new}{noun}")))
                )
            )
        }
        Verdict::Pass if gate.fail_on.is_none() => {
            "PASS: with --fail-on none, no finding counts".to_owned()
        }
        Verdict::Pass if is_compared => "PASS: no new error".to_owned(),
        Verdict::Pass => "PASS: no error".to_owned(),
    }
}

fn missing(report: &Report, gate: Gate) -> Vec<String> {
    let unchecked = if gate.fail_on_unchecked { report.unchecked.len() } else { 0 };
    let all = [
        (report.errors().len(), "input", "read"),
        (report.untried_probes().count(), "probe", "tried"),
        (unchecked, "check", "made"),
    ];
    all.into_iter()
        .filter(|it| it.0 > 0)
        .map(|(count, noun, verb)| format!("{} could not be {verb}", counted(count, noun)))
        .collect()
}

/// Why an audit is incomplete, besides the inputs that were refused.
pub fn what_else_is_missing(report: &Report, gate: Gate) -> Vec<Error> {
    let probe = report.untried_probes().next().map(|it| {
        let count = counted(report.untried_probes().count(), "probe");
        Error::new(
            "--run",
            format!(
                "{count} could not be tried; {} of {}: {}",
                it.probe,
                it.package,
                it.reason.as_deref().unwrap_or_default()
            ),
        )
    });
    let checks =
        refusal_of_unchecked(&report.unchecked, gate).filter(|_| report.errors().is_empty());
    probe.into_iter().chain(checks).collect()
}

/// What `--fail-on-unchecked` makes of these.
pub fn refusal_of_unchecked(unchecked: &[Unchecked], gate: Gate) -> Option<Error> {
    let message = format!("{} could not be made", counted(unchecked.len(), "check"));
    (gate.fail_on_unchecked && !unchecked.is_empty())
        .then(|| Error::new("--fail-on-unchecked", message))
}

fn tally(report: &Report) -> String {
    let part = |severity, total: fn(usize) -> String| {
        let all =
            Vec::<&Finding>::from_iter(report.live_findings().filter(|it| it.severity == severity));
        match all.iter().filter(|it| it.new == Some(false) && severity > Severity::Info).count() {
            0 => total(all.len()),
            old if old == all.len() => format!("{} (not new)", total(old)),
            old => format!("{} ({old} not new)", total(all.len())),
        }
    };
    let overridden = match report.findings.len() - report.live_findings().count() {
        0 => String::new(),
        count => format!(", {count} overridden"),
    };
    format!(
        "{} {}, {}, {}{overridden}.",
        if report.errors().is_empty() { "In all:" } else { "In what could be read:" },
        part(Severity::Error, |it| counted(it, "error")),
        part(Severity::Warning, |it| counted(it, "warning")),
        part(Severity::Info, |it| format!("{it} info")),
    )
}

fn coverage(report: &Report) -> String {
    let unchecked = match report.unchecked.len() {
        0 if !report.errors().is_empty() => return format!("{}.", what_was_read(&report.summary)),
        0 => "nothing unchecked".to_owned(),
        count => format!("{} unchecked", grouped(count as u64)),
    };
    let count = |conclusion| report.probes.iter().filter(|it| it.result == conclusion).count();
    let probes = match count(Conclusion::Passed) + count(Conclusion::Failed) {
        0 => String::new(),
        all => format!(
            "; ran {}, of which {} failed",
            counted(all, "probe"),
            count(Conclusion::Failed)
        ),
    };
    format!("{}{probes}; {unchecked}.", what_was_read(&report.summary))
}
