//! Mail drafts for Debian's bug tracking system: ASCII, 72 columns, one for each source package.

use std::collections::{BTreeMap, BTreeSet};

use super::text_layout::{Page, Style};
use super::wording::{self, Cluster};
use super::{TOOL, VERSION, stack_table, table};
use crate::audit::{Finding, Report};
use crate::policy::Role;
use crate::severity::Severity;
use crate::summary::{AuditSummary, PackageSummary};
use crate::words::{counted, listed};

/// What cannot be installed or built is unfit for release.
const UNINSTALLABLE: &str = "dependency-unsatisfiable";
const MAIL: Style = Style { width: 72, colour: false, ascii: true };

pub fn check(report: &Report, command: &str) -> String {
    let mut by_source: BTreeMap<(&str, &str), Vec<&Finding>> = BTreeMap::new();
    // No one package is at fault for a skew.
    let (bugs, others): (Vec<&Finding>, Vec<_>) =
        report.live_findings().partition(|it| it.severity > Severity::Info && !it.is_stack_wide);
    for finding in bugs {
        by_source.entry((&finding.source, &finding.source_version)).or_default().push(finding);
    }
    let mut page = Page::new(MAIL);
    for (index, (&(source, version), findings)) in by_source.iter().enumerate() {
        let first = findings[0];
        let errors = || findings.iter().filter(|it| it.severity == Severity::Error);
        let severity = match errors().next() {
            Some(_) if errors().any(|it| it.rule == UNINSTALLABLE) => "serious",
            Some(_) => "important",
            None => "normal",
        };
        open_draft(
            &mut page,
            index,
            source,
            version,
            &format!("{}: {}", first.package, first.breaks),
            severity,
        );
        page.line("Dear Maintainer,");
        for clusters in wording::by_rule(findings.iter().copied()) {
            write_fault(&mut page, &clusters, report, &first.breaks);
        }
        let is_concerned = |it: &PackageSummary| {
            findings.iter().any(|finding| finding.involves.contains(&it.name))
        };
        write_audit_table(&mut page, &report.summary, is_concerned);
        let is_own =
            |name: &str| name == source || findings.iter().any(|finding| finding.package == name);
        let unchecked = report.unchecked.iter().filter(|item| is_own(&item.package));
        table::write_unchecked(&mut page, &Vec::from_iter(unchecked.cloned()));
        sign(&mut page, &report.summary, command);
    }
    if by_source.is_empty() {
        page.paragraph("There is no finding to report, so this is not a mail draft.");
        if !others.is_empty() {
            let count = counted(others.len(), "finding");
            page.paragraph(&format!(
                "Info and skew between drivers get no bug; the table format shows {count} of those."
            ));
        }
        write_audit_table(&mut page, &report.summary, |_| true);
        table::write_unchecked(&mut page, &report.unchecked);
        sign(&mut page, &report.summary, command);
    }
    page.finish()
}

/// The findings of one rule: what is wrong, the harm, the evidence, the proof and the fix.
fn write_fault(page: &mut Page, clusters: &[Cluster], report: &Report, subject: &str) {
    let first = clusters[0].first();
    for cluster in clusters {
        let finding = cluster.first();
        let suite = match (&finding.suite, &report.summary.suites[..]) {
            (Some(name), _) => format!(" in {name}"),
            (None, []) => String::new(),
            (None, names) => format!(", audited against {},", listed(names)),
        };
        let name = wording::identity(&finding.package, &finding.version, &cluster.architectures());
        page.gap();
        let fault = match finding.message.strip_prefix(&format!("{} ", finding.package)) {
            Some(rest) => format!("it {rest}"),
            None => finding.message.clone(),
        };
        page.paragraph(&format!("{name}{suite} has this fault: {fault}."));
    }
    if let Some(rule) =
        report.rules.iter().find(|rule| rule.id == first.rule && !rule.harm.is_empty())
    {
        page.gap();
        let effect = (first.breaks != rule.breaks && first.breaks != subject)
            .then(|| format!("As a result: {}. ", first.breaks));
        page.paragraph(&format!("{}{}", effect.unwrap_or_default(), rule.harm));
    }
    page.heading("The evidence:", None);
    clusters.iter().for_each(|cluster| page.fields(&wording::evidence(cluster.first())));
    let system = first
        .suite
        .as_ref()
        .map_or("where apt offers this version".to_owned(), |it| format!("on a system with {it}"));
    if !first.confirm.is_empty() {
        let commands: Vec<String> = first.download.iter().chain(&first.confirm).cloned().collect();
        let place = if first.download.is_some() {
            format!("in an empty folder {system}")
        } else {
            "beside these files".to_owned()
        };
        write_commands(page, &format!("To see it, {place}:"), &commands);
    }
    page.gap();
    page.fields_at("", &wording::advice(first));
}

/// The toolchain is in each draft, and gets one of its own only if there is nothing else.
pub fn inspect(summary: &AuditSummary, command: &str) -> String {
    let is_toolchain = |package: &PackageSummary| package.kind == Some(Role::Toolchain);
    let has_others = !summary.packages.iter().all(is_toolchain);
    let responsible =
        summary.packages.iter().filter(|package| !(has_others && is_toolchain(package)));
    let sources: BTreeSet<(&str, &str)> =
        responsible.map(|it| (it.source.as_str(), it.source_version.as_str())).collect();
    let mut page = Page::new(MAIL);
    for (index, &(source, version)) in sources.iter().enumerate() {
        open_draft(
            &mut page,
            index,
            source,
            version,
            &format!("{source}: LLVM pins and embedded build flags"),
            "normal",
        );
        page.paragraph("[Say here what went wrong, and correct the subject.]");
        write_audit_table(&mut page, summary, |_| true);
        summary
            .packages
            .iter()
            .filter(|it| it.source == source)
            .for_each(|it| table::write_details(&mut page, it));
        table::write_other_inputs(&mut page, summary);
        write_commands(&mut page, wording::CONFIRM_FACTS_LEAD, &wording::confirm_facts());
        sign(&mut page, summary, command);
    }
    if sources.is_empty() {
        page.paragraph("There is no package to report on, so this is not a mail draft.");
        table::write_other_inputs(&mut page, summary);
        sign(&mut page, summary, command);
    }
    page.finish()
}

fn open_draft(
    page: &mut Page,
    index: usize,
    source: &str,
    version: &str,
    subject: &str,
    severity: &str,
) {
    if index > 0 {
        page.gap();
        page.line(&format!("{:=^width$}", " next draft ", width = MAIL.width));
        page.gap();
    }
    page.line("To: submit@bugs.debian.org");
    page.wrapped("", " ", &format!("Subject: {subject}"));
    page.gap();
    page.line(&format!("Source: {source}"));
    if !version.is_empty() {
        page.line(&format!("Version: {version}"));
    }
    page.line(&format!("Severity: {severity}"));
    page.gap();
}

/// Seven columns do not fit into a mail, so each package is a record.
fn write_audit_table(
    page: &mut Page,
    summary: &AuditSummary,
    is_concerned: impl Fn(&PackageSummary) -> bool,
) {
    let mut rows =
        stack_table::rows(summary).filter(|(_, package)| is_concerned(package)).peekable();
    if rows.peek().is_some() {
        page.heading("Audit table", None);
    }
    for (_, package) in rows {
        let [declared, linked, producers] =
            stack_table::llvm_cells(package).map(|cell| vec![listed(cell)]);
        let flags = wording::flags(package)
            .into_iter()
            .map(|(basis, flags)| format!("{} ({basis})", flags.concat()));
        page.gap();
        page.fields(&[
            ("package", vec![package.name.clone()]),
            ("version", vec![package.version.clone()]),
            ("architecture", vec![package.architecture.clone()]),
            ("declared LLVM", declared),
            ("linked LLVM", linked),
            ("bitcode producer", producers),
            ("flags", flags.collect()),
            ("GPU targets", wording::gpu_targets(package)),
        ]);
    }
}

fn write_commands(page: &mut Page, lead: &str, commands: &[String]) {
    page.heading(lead, None);
    commands.iter().for_each(|command| page.command(command));
}

fn sign(page: &mut Page, summary: &AuditSummary, command: &str) {
    if !summary.errors.is_empty() {
        page.heading("Refused inputs", None);
        summary.errors.iter().for_each(|error| page.indented(&error.to_string()));
    }
    page.gap();
    wording::audited(summary).iter().for_each(|line| page.paragraph(line));
    write_commands(page, &format!("Made by {TOOL} {VERSION}:"), &[command.to_owned()]);
}
