//! Mail drafts for Debian's bug tracking system: ASCII, 72 columns, one for each source package.

use std::collections::{BTreeMap, BTreeSet};

use super::page::{Page, Style};
use super::{TOOL, VERSION, content, stack_table, table};
use crate::audit::{Finding, Report};
use crate::facts::{Profile, Survey};
use crate::policy::Kind;
use crate::words::{counted, listed};

const MAIL: Style = Style { width: 72, colour: false, ascii: true };

pub fn check(report: &Report, command: &str) -> String {
    let mut by_source: BTreeMap<(&str, &str), Vec<&Finding>> = BTreeMap::new();
    for finding in report.live_findings() {
        by_source.entry((&finding.source, &finding.source_version)).or_default().push(finding);
    }
    let mut page = Page::new(MAIL);
    for (index, (&(source, version), findings)) in by_source.iter().enumerate() {
        let rules: BTreeSet<&str> = findings.iter().map(|finding| finding.rule.as_str()).collect();
        let others = if rules.len() > 1 {
            format!(" and {}", counted(rules.len() - 1, "other rule"))
        } else {
            String::new()
        };
        open_draft(&mut page, index, source, version, &format!("{}{others}", findings[0].rule));
        page.paragraph(&format!(
            "An audit of the packages from {source} gave {}.",
            counted(findings.len(), "finding")
        ));
        for finding in findings {
            table::write_finding(&mut page, finding);
            write_commands(&mut page, content::CONFIRM_LEAD, &finding.confirm);
        }
        let is_concerned = |profile: &Profile| {
            profile.source == source
                || findings.iter().any(|finding| finding.involves.contains(&profile.name))
        };
        write_audit_table(&mut page, &report.survey, is_concerned);
        let is_own = |package: &str| {
            package == source
                || report
                    .survey
                    .packages
                    .iter()
                    .any(|profile| profile.name == package && profile.source == source)
        };
        let unchecked: Vec<_> = report
            .unchecked
            .iter()
            .filter(|unchecked| is_own(&unchecked.package))
            .cloned()
            .collect();
        table::write_unchecked(&mut page, &unchecked);
        sign(&mut page, &report.survey, command);
    }
    if by_source.is_empty() {
        page.paragraph("There is no finding to report, so this is not a mail draft.");
        write_audit_table(&mut page, &report.survey, |_| true);
        table::write_unchecked(&mut page, &report.unchecked);
        sign(&mut page, &report.survey, command);
    }
    page.finish()
}

/// The toolchain is in each draft, and gets one of its own only if there is nothing else.
pub fn inspect(survey: &Survey, command: &str) -> String {
    let is_toolchain = |profile: &Profile| profile.kind == Some(Kind::Toolchain);
    let has_others = !survey.packages.iter().all(is_toolchain);
    let responsible =
        survey.packages.iter().filter(|profile| !(has_others && is_toolchain(profile)));
    let sources: BTreeSet<(&str, &str)> = responsible
        .map(|profile| (profile.source.as_str(), profile.source_version.as_str()))
        .collect();
    let mut page = Page::new(MAIL);
    for (index, &(source, version)) in sources.iter().enumerate() {
        open_draft(&mut page, index, source, version, "LLVM pins and embedded build flags");
        page.paragraph("[Say here what went wrong, and correct the subject.]");
        write_audit_table(&mut page, survey, |_| true);
        survey
            .packages
            .iter()
            .filter(|profile| profile.source == source)
            .for_each(|profile| table::write_details(&mut page, profile));
        table::write_other_inputs(&mut page, survey);
        write_commands(&mut page, content::CONFIRM_FACTS_LEAD, &content::confirm_facts());
        sign(&mut page, survey, command);
    }
    if sources.is_empty() {
        page.paragraph("There is no package to report on, so this is not a mail draft.");
        table::write_other_inputs(&mut page, survey);
        sign(&mut page, survey, command);
    }
    page.finish()
}

fn open_draft(page: &mut Page, index: usize, source: &str, version: &str, subject: &str) {
    if index > 0 {
        page.gap();
        page.line(&format!("{:=^width$}", " next draft ", width = MAIL.width));
        page.gap();
    }
    page.line("To: submit@bugs.debian.org");
    page.wrapped("", " ", &format!("Subject: {source}: {subject}"));
    page.gap();
    page.line(&format!("Source: {source}"));
    if !version.is_empty() {
        page.line(&format!("Version: {version}"));
    }
    page.gap();
}

/// Seven columns do not fit into a mail, so each package is a record.
fn write_audit_table(page: &mut Page, survey: &Survey, is_concerned: impl Fn(&Profile) -> bool) {
    let mut rows =
        stack_table::rows(survey).filter(|(_, profile)| is_concerned(profile)).peekable();
    if rows.peek().is_some() {
        page.heading("Audit table", None);
    }
    for (_, profile) in rows {
        let or_dash =
            |items: Vec<String>| if items.is_empty() { vec!["-".to_owned()] } else { items };
        let list = |items: BTreeSet<String>| {
            or_dash((!items.is_empty()).then(|| listed(items)).into_iter().collect())
        };
        let flags = content::flags(profile)
            .into_iter()
            .map(|(basis, flags)| format!("{} ({basis})", flags.concat()));
        page.gap();
        page.fields(&[
            ("package", vec![profile.name.clone()]),
            ("version", vec![profile.version.clone()]),
            ("architecture", vec![profile.architecture.clone()]),
            ("declared LLVM", list(profile.declared())),
            ("linked LLVM", list(profile.linked())),
            ("bitcode producer", list(profile.producers())),
            ("flags", or_dash(flags.collect())),
        ]);
    }
}

fn write_commands(page: &mut Page, lead: &str, commands: &[String]) {
    if !commands.is_empty() {
        page.heading(lead, None);
        commands.iter().for_each(|command| page.command(command));
    }
}

fn sign(page: &mut Page, survey: &Survey, command: &str) {
    if !survey.errors.is_empty() {
        page.heading("Refused inputs", None);
        survey.errors.iter().for_each(|error| page.indented(&error.to_string()));
    }
    write_commands(page, &format!("Made by {TOOL} {VERSION}:"), &[command.to_owned()]);
}
