//! The default output, for a terminal or a pipe.

use super::page::{Page, Style};
use super::{content, stack_table};
use crate::audit::{Finding, Report, Unchecked};
use crate::facts::{Profile, Survey};

pub fn check(report: &Report, style: Style) -> String {
    let mut page = Page::new(style);
    stack_table::write(&mut page, &report.survey);
    for finding in &report.findings {
        write_finding(&mut page, finding);
    }
    write_unchecked(&mut page, &report.unchecked);
    if report.unchecked.iter().any(|unchecked| !unchecked.needs.is_empty()) {
        page.indented("Give those packages with --context, or fetch them with --suite.");
    }
    page.gap();
    page.paragraph(&content::tally(report));
    page.paragraph(&content::coverage(report));
    page.finish()
}

pub fn write_finding(page: &mut Page, finding: &Finding) {
    page.heading(&content::title(finding), (!finding.overridden).then_some(finding.severity));
    page.indented(&finding.message);
    let advice = if finding.overridden { Vec::new() } else { content::advice(finding) };
    page.fields(&[content::evidence(finding), advice].concat());
}

pub fn write_unchecked(page: &mut Page, unchecked: &[Unchecked]) {
    if !unchecked.is_empty() {
        page.heading("Not checked", None);
        write_reasons(page, unchecked);
    }
}

pub fn write_reasons(page: &mut Page, unchecked: &[Unchecked]) {
    for (package, reasons) in content::unchecked(unchecked) {
        page.indented(&package);
        reasons.iter().for_each(|reason| page.wrapped("    ", "      ", reason));
    }
}

pub fn inspect(survey: &Survey, style: Style) -> String {
    let mut page = Page::new(style);
    stack_table::write(&mut page, survey);
    survey.packages.iter().for_each(|profile| write_details(&mut page, profile));
    write_other_inputs(&mut page, survey);
    page.gap();
    page.paragraph(&format!("{}.", content::what_was_read(survey)));
    page.finish()
}

pub fn write_other_inputs(page: &mut Page, survey: &Survey) {
    for other in &survey.others {
        page.heading(
            &format!(
                "{}: {}",
                other.kind,
                content::identity(&other.source, &other.version, &other.architecture)
            ),
            None,
        );
        other.facts.iter().for_each(|fact| page.wrapped("  ", "    ", fact));
        if other.facts.is_empty() {
            page.indented("names no LLVM and no device");
        }
    }
}

pub fn write_details(page: &mut Page, profile: &Profile) {
    let sections = content::sections(profile);
    if !sections.is_empty() {
        page.heading(
            &content::identity(&profile.name, &profile.version, &profile.architecture),
            None,
        );
    }
    for (title, fields) in sections {
        page.indented(&title);
        page.nested_fields(&fields);
    }
}
