//! The default output, for a terminal or a pipe.

use super::text_layout::{Page, Style};
use super::{stack_table, wording};
use crate::audit::{Finding, Report, Unchecked};
use crate::summary::{AuditSummary, PackageSummary};

pub fn check(report: &Report, style: Style) -> String {
    let mut page = Page::new(style);
    stack_table::write(&mut page, &report.summary);
    write_findings(&mut page, &report.findings);
    write_unchecked(&mut page, &report.unchecked);
    if report.unchecked.iter().any(|unchecked| !unchecked.needs.is_empty()) {
        let has_suite = !report.summary.suites.is_empty()
            || report.errors().iter().any(|it| it.input.starts_with("suite "));
        page.indented(if has_suite {
            "Give those packages with --context."
        } else {
            "Give those packages with --context, or fetch them with --suite."
        });
    }
    write_icds(&mut page, &report.summary);
    page.gap();
    [wording::audited(&report.summary), wording::verdict(report)]
        .concat()
        .iter()
        .for_each(|line| page.paragraph(line));
    page.finish()
}

/// The findings of one rule stand together, with their advice once.
pub fn write_findings<'a>(page: &mut Page, findings: impl IntoIterator<Item = &'a Finding>) {
    for clusters in wording::by_rule(findings) {
        for (cluster, rest) in clusters.iter().zip((0..clusters.len()).rev()) {
            let finding = cluster.first();
            page.heading(&cluster.title(), (!finding.overridden).then_some(finding.severity));
            page.indented(&finding.message);
            let advice =
                if finding.overridden || rest > 0 { Vec::new() } else { wording::advice(finding) };
            page.fields(&[wording::evidence(finding), advice].concat());
        }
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
    for (package, reasons) in wording::unchecked(unchecked) {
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
    wording::audited(summary).iter().for_each(|line| page.paragraph(line));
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
    let sections = wording::sections(package);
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
