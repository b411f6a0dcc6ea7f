//! Mail drafts for Debian's bug tracking system: ASCII, 72 columns, one for each fault.

use std::collections::{BTreeMap, BTreeSet};

use super::text_layout::{Page, Style};
use super::wording::{self, Cluster};
use super::{Run, TOOL, VERSION, runs, stack_table, table};
use crate::engine::{Finding, Report};
use crate::fault::Basis;
use crate::phrases::{counted, joined, listed};
use crate::policy::Role;
use crate::severity::Severity;
use crate::summary::{AuditSummary, PackageSummary};

/// The gravest first.
const BUG_SEVERITIES: [&str; 3] = ["serious", "important", "normal"];
pub const MAIL: Style = Style { width: 72, ascii: true, ..Style::PIPE };
/// The archive's administrators remove packages only from these, and the release team from others.
const UNRELEASED: [&str; 4] = ["sid", "unstable", "experimental", "rc-buggy"];

pub fn check(report: &Report, Run { command, style, .. }: Run) -> String {
    let mut faults: BTreeMap<_, Vec<&Finding>> = BTreeMap::new();
    // No one package is at fault for a skew.
    let (bugs, others): (Vec<&Finding>, Vec<_>) = report
        .live_findings()
        .partition(|it| it.severity > Severity::Info && !it.is_stack_wide && !it.subject.is_cruft);
    for finding in bugs {
        let gravity = BUG_SEVERITIES.iter().position(|name| *name == bug_severity(finding, report));
        // Packages of one source share a draft if the same is said of each.
        let fault = (gravity, &finding.rule, finding.message.replace(&finding.package, ""));
        faults
            .entry((&finding.subject.source, &finding.subject.source_version, fault))
            .or_default()
            .push(finding);
    }
    let mut cruft: BTreeMap<_, Vec<&Finding>> = BTreeMap::new();
    for finding in others.iter().filter(|it| it.subject.is_cruft && !it.is_stack_wide) {
        cruft.entry((&finding.subject.source, &finding.subject.suite)).or_default().push(finding);
    }
    let mut page = Page::new(Style { is_verbose: style.is_verbose, ..MAIL });
    for (index, (&(source, version, _), findings)) in faults.iter().enumerate() {
        let first = findings[0];
        open_draft(
            &mut page,
            index,
            source,
            version,
            &format!("{}: {}", first.package, headline(first, report)),
            bug_severity(first, report),
        );
        page.line("Dear Maintainer,");
        for clusters in wording::by_rule(findings.iter().copied()) {
            write_fault(&mut page, &clusters, report);
        }
        let is_concerned = |it: &PackageSummary| {
            let has_cells = it.llvm.is_some()
                || !it.gpu_targets.is_empty()
                || !it.producers().is_empty()
                || !it.declared().is_empty();
            has_cells && findings.iter().any(|finding| finding.involves.contains(&it.name))
        };
        if first.new == Some(true) {
            super::changes::write(&mut page, report);
        }
        write_audit_table(&mut page, &report.summary, is_concerned);
        runs::write_passed(&mut page, report);
        let is_own =
            |name: &str| name == source || findings.iter().any(|finding| finding.package == name);
        let unchecked =
            report.unchecked.iter().filter(|item| is_own(&item.package) && item.rule == first.rule);
        table::write_unchecked(&mut page, &Vec::from_iter(unchecked.cloned()));
        sign(&mut page, &report.summary, command);
    }
    for (index, ((source, _), findings)) in cruft.iter().enumerate() {
        write_removal_request(&mut page, faults.len() + index, source, findings);
        sign(&mut page, &report.summary, command);
    }
    if faults.is_empty() && cruft.is_empty() {
        page.paragraph("There is no finding to report, so this is not a mail draft.");
        if !others.is_empty() {
            let count = counted(others.len(), "finding");
            page.paragraph(&format!(
                "Info and skew between drivers get no bug; the table format shows {count} of those."
            ));
        }
        write_audit_table(&mut page, &report.summary, |_| true);
        runs::write_passed(&mut page, report);
        table::write_unchecked(&mut page, &report.unchecked);
        sign(&mut page, &report.summary, command);
    }
    page.finish()
}

fn bug_severity<'a>(finding: &Finding, report: &'a Report) -> &'a str {
    if finding.severity == Severity::Error {
        &report.rule_of(finding).bug_severity
    } else {
        "normal"
    }
}

/// What a bug's subject says after the package's name. Only an error claims the rule's failure.
fn headline<'a>(finding: &'a Finding, report: &'a Report) -> &'a str {
    let (rule, breaks) = (report.rule_of(finding), &finding.explanation.breaks);
    let is_certain = finding.severity == Severity::Error && !rule.is_raised;
    if is_certain || *breaks != rule.breaks { breaks } else { &rule.summary }
}

/// NBS is the archive's word for a package that is not built from its source any more.
fn write_removal_request(page: &mut Page, index: usize, source: &str, findings: &[&Finding]) {
    let packages = BTreeSet::from_iter(findings.iter().map(|it| &it.package));
    let suite = findings[0].subject.suite.as_deref().unwrap_or("the archive");
    open_mail(
        page,
        index,
        &format!("RM: {} -- RoQA; NBS; no longer built by {source}", joined(&packages, " ")),
    );
    let is_released =
        findings[0].subject.suite.as_deref().is_some_and(|it| !UNRELEASED.contains(&it));
    let (team, tag) = if is_released { ("release", "rm") } else { ("ftp", "remove") };
    page.line(&format!("Package: {team}.debian.org"));
    page.line("Severity: normal");
    page.line(&format!("User: {team}.debian.org@packages.debian.org"));
    page.line(&format!("Usertags: {tag}"));
    page.line(&format!("X-Debbugs-Cc: {source}@packages.debian.org"));
    page.gap();
    page.paragraph(&format!(
        "The newest version of {source} in {suite} no longer builds {}. An audit found:",
        listed(&packages)
    ));
    page.gap();
    // One reason for each package is enough.
    let mut named = BTreeSet::new();
    for finding in findings.iter().filter(|it| named.insert(&it.package)) {
        let name =
            wording::identity(&finding.package, &finding.subject.version, &finding.architecture);
        page.wrapped("  ", "    ", &format!("{name}: {}", finding.message));
    }
    page.gap();
    page.paragraph("Please remove only these binary packages, once nothing depends on them. This lists what still does:");
    page.gap();
    page.command(&format!("apt-cache rdepends {}", joined(&packages, " ")));
}

/// The findings of one rule. The first gets the harm and the commands, which the others share.
fn write_fault(page: &mut Page, clusters: &[Cluster], report: &Report) {
    for (index, cluster) in clusters.iter().enumerate() {
        let finding = cluster.first();
        write_claim(page, cluster, report);
        let rule = report.rules.iter().find(|rule| index == 0 && rule.id == finding.rule);
        // What a rule fears is left out where a trial showed what happens.
        if let Some(rule) =
            rule.filter(|rule| !rule.harm.is_empty() && finding.explanation.run.is_none())
        {
            page.gap();
            page.paragraph(&format!("I did not run it. What to expect: {}", rule.harm));
        }
        page.heading("The evidence:", None);
        page.fields(&wording::evidence(finding, page.style));
        if index == 0 {
            write_proof(page, finding);
        }
        page.gap();
        let fix = Vec::from_iter(
            (!finding.explanation.fix.is_empty()).then(|| finding.explanation.fix.clone()),
        );
        let references = if index == 0 { wording::bug_reports(finding) } else { Vec::new() };
        page.fields_at("", &[("Fix", fix), ("See", references)]);
        finding.explanation.nmu.iter().for_each(|it| page.line(it));
    }
}

fn write_claim(page: &mut Page, cluster: &Cluster, report: &Report) {
    let finding = cluster.first();
    let suite = match (&finding.subject.suite, &report.summary.suites[..]) {
        (Some(name), _) => format!(" in {name}"),
        (None, []) => String::new(),
        (None, names) => format!(", audited against {}", listed(names)),
    };
    let name =
        wording::identity(&finding.package, &finding.subject.version, &cluster.architectures());
    page.gap();
    let how = if finding.explanation.basis == Basis::Run {
        "trial of it in a minimal chroot"
    } else {
        "check of its files"
    };
    let about = format!("This is about {name}{suite}. A {how} with {TOOL}");
    let message = wording::text_of(finding, &finding.message, page.style);
    if finding.message.starts_with(&format!("{} ", finding.package)) {
        page.paragraph(&format!("{about} found that {message}."));
    } else {
        page.paragraph(&format!("{about} reports:"));
        page.gap();
        page.wrapped("  ", "    ", &format!("{}: {message}", finding.package));
    }
    if let Some((is_new, baseline)) = finding.new.zip(report.baseline.as_ref()) {
        let novelty = if is_new { "new" } else { "not new" };
        page.paragraph(&format!("Compared with {}, this is {novelty}.", baseline.origin));
    } else if finding.explanation.run.is_some() {
        page.paragraph("It was not compared with an older version.");
    }
}

fn write_proof(page: &mut Page, finding: &Finding) {
    if let Some(run) = &finding.explanation.run {
        return runs::write_for_a_mail(page, &run.reproducer);
    }
    if finding.explanation.confirm.is_empty() {
        return;
    }
    let place = match (&finding.explanation.download, &finding.subject.suite) {
        (None, _) => "beside these files".to_owned(),
        (Some(_), None) => "in an empty directory where apt offers this version".to_owned(),
        (Some(_), Some(suite)) => format!("in an empty directory on a system with {suite}"),
    };
    let commands = Vec::from_iter(
        finding.explanation.download.iter().chain(&finding.explanation.confirm).cloned(),
    );
    write_commands(page, &format!("To see it, {place}:"), &commands);
}

/// The toolchain is in each draft, and gets one of its own only if there is nothing else.
pub fn inspect(summary: &AuditSummary, Run { command, style, .. }: Run) -> String {
    let is_toolchain = |package: &PackageSummary| package.kind == Some(Role::Toolchain);
    let has_others = !summary.packages.iter().all(is_toolchain);
    let responsible =
        summary.packages.iter().filter(|package| !(has_others && is_toolchain(package)));
    let sources: BTreeSet<(&str, &str)> =
        responsible.map(|it| (it.source.as_str(), it.source_version.as_str())).collect();
    let mut page = Page::new(Style { is_verbose: style.is_verbose, ..MAIL });
    for (index, &(source, version)) in sources.iter().enumerate() {
        open_draft(
            &mut page,
            index,
            source,
            version,
            &format!("{source}: LLVM versions and embedded build flags"),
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

pub fn open_mail(page: &mut Page, index: usize, subject: &str) {
    if index > 0 {
        page.gap();
        page.line(&format!("{:=^width$}", " next draft ", width = MAIL.width));
        page.gap();
    }
    page.line("To: submit@bugs.debian.org");
    page.wrapped("", " ", &format!("Subject: {subject}"));
    page.gap();
}

pub fn open_draft(
    page: &mut Page,
    index: usize,
    source: &str,
    version: &str,
    subject: &str,
    severity: &str,
) {
    open_mail(page, index, subject);
    page.line(&format!("Source: {source}"));
    if !version.is_empty() {
        page.line(&format!("Version: {version}"));
    }
    page.line(&format!("Severity: {severity}"));
    page.gap();
}

/// Seven columns do not fit into a mail, so each package is a record.
pub fn write_audit_table(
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
        let flags = wording::flags(package, page.style)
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
    // How a sweep chose its packages does not concern the maintainer of one.
    wording::inputs(summary, page.style)
        .chain(wording::facts_used(summary))
        .for_each(|line| page.paragraph(&line));
    write_commands(page, &format!("Made by {TOOL} {VERSION}:"), &[command.to_owned()]);
}
