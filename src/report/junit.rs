//! JUnit XML, as GitLab reads it: a test case for each package and rule.

use std::collections::BTreeMap;
use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::escape::plain;
use super::{Run, TOOL, wording};
use crate::engine::{Conclusion, Finding, Gate, Report};
use crate::facts::Input;
use crate::phrases::joined;
use crate::severity::Severity;

#[derive(Default)]
struct TestCase<'a> {
    findings: Vec<&'a Finding>,
    unchecked: Vec<&'a str>,
    refusals: Vec<&'a str>,
}

pub fn check(report: &Report, run: Run) -> String {
    let mut cases: BTreeMap<(String, String), TestCase> = BTreeMap::new();
    let name = |package: &str, architecture: &str, rule: &str| {
        (plain(&format!("{package}:{architecture}")), rule.to_owned())
    };
    for rule in &report.rules {
        for party in rule.subjects.iter() {
            cases.entry(name(&party.package, &party.architecture, &rule.id)).or_default();
        }
    }
    for finding in &report.findings {
        cases
            .entry(name(&finding.package, &finding.architecture, &finding.rule))
            .or_default()
            .findings
            .push(finding);
    }
    for unchecked in &report.unchecked {
        cases
            .entry(name(&unchecked.package, &unchecked.architecture, &unchecked.rule))
            .or_default()
            .unchecked
            .push(&unchecked.reason);
    }
    for probe in &report.probes {
        let key = name(&probe.package, &probe.architecture, &format!("probe {}", probe.probe));
        match (probe.result, &probe.reason) {
            (Conclusion::Passed, _) => _ = cases.entry(key).or_default(),
            (_, Some(reason)) if probe.incomplete => {
                cases.entry(key).or_default().refusals.push(reason)
            }
            _ => {}
        }
    }
    for error in report.errors() {
        cases
            .entry(("input".to_owned(), plain(&error.input)))
            .or_default()
            .refusals
            .push(&error.message);
    }
    let mut writer = Writer::new_with_indent(Vec::new(), b' ', 2);
    write_suite(&mut writer, &cases, &report.summary.inputs, run)
        .expect("writing to memory does not fail");
    crate::formats::lossy(&writer.into_inner()) + "\n"
}

impl TestCase<'_> {
    /// The element that says why it did not pass, and its message.
    fn outcome(&self, run: Run) -> Option<(&'static str, String)> {
        // An error shows as a failure even where the exit status is told to ignore it.
        let gate = Gate { fail_on: run.gate.fail_on.or(Some(Severity::Error)), ..run.gate };
        let failing = self.findings.iter().find(|finding| gate.is_stopped_by(finding));
        let overridden = self.findings.iter().find_map(|finding| finding.override_reason.as_ref());
        let outcomes = [
            self.refusals.first().map(|message| ("error", message.to_string())),
            failing.map(|finding| ("failure", finding.message.clone())),
            overridden.map(|reason| ("skipped", format!("overridden: {reason}"))),
            self.unchecked
                .first()
                .map(|_| ("skipped", format!("unchecked: {}", self.unchecked.join("; ")))),
        ];
        outcomes.into_iter().flatten().next()
    }

    fn details(&self) -> String {
        let lines = self.findings.iter().flat_map(|finding| {
            [vec![wording::title(finding)], wording::description(finding)].concat()
        });
        joined(lines.map(|line| plain(&line)), "\n")
    }
}

fn write_suite(
    writer: &mut Writer<Vec<u8>>,
    cases: &BTreeMap<(String, String), TestCase>,
    inputs: &[Input],
    run: Run,
) -> io::Result<()> {
    let count = |kind| {
        cases
            .values()
            .filter(|case| case.outcome(run).is_some_and(|(element, _)| element == kind))
            .count()
    };
    let totals = [
        ("tests", cases.len()),
        ("failures", count("failure")),
        ("errors", count("error")),
        ("skipped", count("skipped")),
    ];
    let totals = totals.map(|(name, count)| (name, count.to_string()));
    let attributes = || {
        [("name", TOOL)]
            .into_iter()
            .chain(totals.iter().map(|(name, count)| (*name, count.as_str())))
    };
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    writer.create_element("testsuites").write_inner_content(|writer| {
        let suite = writer.create_element("testsuite").with_attributes(attributes());
        suite
            .write_inner_content(|writer| {
                writer.create_element("properties").write_inner_content(|writer| {
                    inputs.iter().try_for_each(|input| {
                        let attributes = [("name", input.kind), ("value", &plain(&input.path))];
                        writer
                            .create_element("property")
                            .with_attributes(attributes)
                            .write_empty()
                            .map(drop)
                    })
                })?;
                cases.iter().try_for_each(|(names, case)| write_case(writer, names, case, run))
            })
            .map(drop)
    })?;
    Ok(())
}

fn write_case(
    writer: &mut Writer<Vec<u8>>,
    (class, name): &(String, String),
    case: &TestCase,
    run: Run,
) -> io::Result<()> {
    let element = writer
        .create_element("testcase")
        .with_attributes([("classname", class.as_str()), ("name", name)]);
    let details = case.details();
    let written = match case.outcome(run) {
        None if details.is_empty() => element.write_empty(),
        outcome => element.write_inner_content(|writer| {
            let child = match &outcome {
                Some((kind, message)) => writer
                    .create_element(*kind)
                    .with_attribute(("message", plain(message).as_str())),
                None => writer.create_element("system-out"),
            };
            child.write_text_content(BytesText::new(&details)).map(drop)
        }),
    };
    written.map(drop)
}
