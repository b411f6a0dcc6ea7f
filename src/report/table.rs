//! The default output, for a terminal or a pipe.

use std::collections::BTreeMap;

use super::text_layout::{Page, Style};
use super::{Run, runs, stack_table, verdict, wording};
use crate::engine::{Finding, Report, Unchecked};

use crate::phrases::listed;
use crate::severity::Severity;
use crate::summary::{AuditSummary, PackageSummary};

/// For an upload, what asks for no action is only counted, unless the style is verbose. With
/// `--only-new`, what is not new comes after the rest, in brief.
pub fn check(report: &Report, Run { style, gate, .. }: Run) -> String {
    let (mut page, summary) = (Page::new(style), &report.summary);
    verdict::lines(report, gate).iter().for_each(|line| page.paragraph(line));
    let is_folded = !style.is_verbose && (report.baseline.is_some() || summary.has_upload);
    let (folded, shown): (Vec<&Finding>, Vec<_>) = report.findings.iter().partition(|it| {
        is_folded
            && (it.overridden
                || (it.severity == Severity::Info && it.explanation.location.is_none()))
    });
    let is_brief = |it: &&Finding| gate.only_new && !style.is_verbose && it.new == Some(false);
    let (old, shown): (Vec<_>, Vec<_>) = shown.into_iter().partition(is_brief);
    write_findings(&mut page, shown);
    write_briefly(&mut page, "Not new: the old version has these too", old);
    runs::write_passed(&mut page, report);
    super::changes::write(&mut page, report);
    write_unchecked(&mut page, &report.unchecked);
    if !summary.asked_a_suite
        && report.unchecked.iter().any(|unchecked| !unchecked.needs.is_empty())
    {
        page.indented("Pass --suite to fetch those packages, or give them with --context.");
    }
    page.gap();
    if is_folded {
        write_counts(&mut page, &folded);
    } else {
        stack_table::write(&mut page, summary);
    }
    write_icds(&mut page, summary);
    page.gap();
    wording::audited(summary, style).iter().for_each(|line| page.paragraph(line));
    page.finish()
}

fn write_counts(page: &mut Page, folded: &[&Finding]) {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    folded.iter().for_each(|it| *counts.entry((it.overridden, &it.rule)).or_default() += 1);
    for (is_overridden, label) in [(false, "Info"), (true, "Overridden")] {
        let rules = counts.iter().filter(|((own, _), _)| *own == is_overridden);
        let rules = listed(rules.map(|((_, rule), count)| format!("{rule} ({count})")));
        if !rules.is_empty() {
            page.wrapped("", "  ", &format!("{label}: {rules}"));
        }
    }
    let those = if folded.is_empty() { "" } else { "those findings and " };
    page.paragraph(&format!(
        "Pass --verbose for {those}the table of LLVM versions, flags and GPUs."
    ));
}

/// The findings of one rule stand together, and like advice is given once.
pub fn write_findings<'a>(page: &mut Page, findings: impl IntoIterator<Item = &'a Finding>) {
    for clusters in wording::by_rule(findings) {
        for (position, cluster) in clusters.iter().enumerate() {
            let (finding, next) = (cluster.first(), clusters.get(position + 1));
            page.heading(&cluster.title(), (!finding.overridden).then_some(finding.severity));
            page.indented(&wording::text_of(finding, &finding.message, page.style));
            let is_repeated =
                next.is_some_and(|next| next.first().explanation.fix == finding.explanation.fix);
            let advice = if finding.overridden || is_repeated {
                Vec::new()
            } else {
                wording::advice(finding)
            };
            page.fields(&[wording::evidence(finding, page.style), advice].concat());
            finding.explanation.nmu.iter().for_each(|it| page.line(&format!("    {it}")));
            if let Some(line) = wording::override_line(finding) {
                page.indented(wording::OVERRIDE_LEAD);
                page.line(&format!("    {line}"));
            }
            if let Some(run) = &finding.explanation.run {
                page.indented(&runs::lead(&run.reproducer));
                page.gap();
                page.script(&run.reproducer.script);
            }
        }
    }
}

fn write_briefly(page: &mut Page, heading: &str, findings: Vec<&Finding>) {
    if !findings.is_empty() {
        page.heading(heading, None);
    }
    for cluster in wording::by_rule(findings).iter().flatten() {
        let Finding { severity, rule, package, message, .. } = cluster.first();
        let whose =
            if message.contains(package.as_str()) { String::new() } else { format!("{package}: ") };
        page.wrapped("  ", "    ", &format!("{severity}: {rule}: {whose}{message}"));
    }
}

fn write_icds(page: &mut Page, summary: &AuditSummary) {
    for icd in &summary.icds {
        page.heading(&format!("ICD file /{}", icd.path), None);
        page.fields(&[
            ("package", vec![icd.owner.clone().unwrap_or("NONE: no package owns it".to_owned())]),
            ("names", vec![icd.library.clone()]),
            (
                "resolves to",
                vec![icd.resolves_to.clone().unwrap_or("NOTHING: the loader skips it".to_owned())],
            ),
        ]);
    }
}

pub fn write_unchecked(page: &mut Page, unchecked: &[Unchecked]) {
    if !unchecked.is_empty() {
        page.heading("Not checked", None);
        write_reasons(page, unchecked);
    }
}

pub fn write_reasons(page: &mut Page, unchecked: &[Unchecked]) {
    for (package, reasons) in wording::unchecked(unchecked, page.style) {
        page.indented(&package);
        reasons.iter().for_each(|reason| page.wrapped("    ", "      ", reason));
    }
}

pub fn inspect(summary: &AuditSummary, style: Style) -> String {
    let mut page = Page::new(style);
    stack_table::write(&mut page, summary);
    summary.packages.iter().for_each(|package| write_details(&mut page, package));
    write_other_inputs(&mut page, summary);
    page.gap();
    wording::audited(summary, style).iter().for_each(|line| page.paragraph(line));
    page.paragraph(&format!("{}.", wording::what_was_read(summary)));
    wording::incomplete(&summary.errors).iter().for_each(|line| page.paragraph(line));
    page.finish()
}

pub fn write_other_inputs(page: &mut Page, summary: &AuditSummary) {
    write_icds(page, summary);
    for other in &summary.others {
        page.heading(
            &format!(
                "{}: {}",
                other.kind,
                wording::identity(&other.source, &other.version, &other.architecture)
            ),
            None,
        );
        other.facts.iter().for_each(|fact| page.wrapped("  ", "    ", fact));
        if other.facts.is_empty() {
            page.indented("names no LLVM and no device");
        }
    }
}

pub fn write_details(page: &mut Page, package: &PackageSummary) {
    let sections = wording::sections(package, page.style);
    if !sections.is_empty() {
        page.heading(
            &wording::identity(&package.name, &package.version, &package.architecture),
            None,
        );
    }
    for (title, fields) in sections {
        page.indented(&title);
        page.nested_fields(&fields);
    }
}
