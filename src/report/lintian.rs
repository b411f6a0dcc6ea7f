//! One line for each finding, in lintian's grammar.

use super::text_layout::{Page, Style};
use super::{runs, verdict, wording};
use crate::engine::{Finding, Gate, Report};
use crate::formats::packaging::architecture::{ALL, SOURCE};
use crate::severity::Severity;

pub fn check(report: &Report, gate: Gate) -> String {
    let mut page = Page::new(Style::PIPE);
    let mut architectures = report
        .summary
        .packages
        .iter()
        .map(|package| &package.architecture)
        .filter(|name| *name != ALL);
    let has_several =
        architectures.next().is_some_and(|first| architectures.any(|other| other != first));
    for finding in &report.findings {
        // The grammar has no place for an architecture.
        if has_several {
            page.line(&format!("N: on {}:", finding.architecture));
        }
        finding
            .new
            .iter()
            .for_each(|&is_new| page.line(if is_new { "N: new:" } else { "N: not new:" }));
        if let Some(run) = &finding.explanation.run {
            finding.new.is_none().then(|| page.line("N: not compared:"));
            run.output.iter().for_each(|it| page.line(&format!("N: output: {it}")));
        }
        finding.override_reason.iter().for_each(|reason| page.line(&format!("N: {reason}")));
        let kind = if finding.architecture == SOURCE { " source" } else { "" };
        page.line(&format!(
            "{}: {}{kind}: {} {}{}",
            letter(finding),
            finding.package,
            finding.rule,
            finding.message,
            pointer(finding)
        ));
    }
    runs::passed(report).iter().for_each(|it| page.line(&format!("N: passed on {it}")));
    for unchecked in &report.unchecked {
        page.line(&format!(
            "N: {}: unchecked {}: {}",
            unchecked.package, unchecked.rule, unchecked.reason
        ));
    }
    report.errors().iter().for_each(|error| page.line(&format!("N: refused {error}")));
    let closing = wording::audited(&report.summary, super::Style::PIPE)
        .into_iter()
        .chain(verdict::lines(report, gate));
    closing.for_each(|line| page.line(&format!("N: {line}")));
    page.finish()
}

fn letter(finding: &Finding) -> char {
    match finding.severity {
        _ if finding.overridden => 'O',
        Severity::Error => 'E',
        Severity::Warning => 'W',
        Severity::Info => 'I',
    }
}

/// Several paths become a wildcard that covers them, so that the line works as an override.
fn pointer(finding: &Finding) -> String {
    match finding.paths.as_slice() {
        [] => String::new(),
        [only] => format!(" [{only}]"),
        [first, .., last] => {
            let directories = first.split_inclusive('/').zip(last.split_inclusive('/'));
            let common: String = directories
                .take_while(|(one, other)| one == other)
                .map(|(directory, _)| directory)
                .collect();
            format!(" [{common}*]")
        }
    }
}
