//! One page that needs nothing else. The templates escape every value.

mod findings;
mod gpu_table;
mod packages;
mod plan;

use std::collections::BTreeMap;

use minijinja::{Environment, Value, context, escape_formatter};

use super::escape::{plain, without_home};
use super::{Run, TOOL, VERSION, changes, runs, stack_table, verdict, wording};
use crate::commands::transition::Transition;
use crate::engine::Report;
use crate::phrases::listed;
use crate::summary::AuditSummary;

macro_rules! page_with {
    ($body:literal) => {
        concat!(
            include_str!("html/top.html"),
            include_str!($body),
            include_str!("html/bottom.html")
        )
    };
}

const AUDIT: &str = page_with!("html/audit.html");
const PLAN: &str = page_with!("html/plan.html");

pub fn check(report: &Report, run: Run) -> String {
    let summary = &report.summary;
    let rules = wording::by_rule(&report.findings);
    let own = context! {
            title => title("OpenCL stack audit", summary),
            lines => [verdict::lines(report, run.gate), release_lines(&summary.release_dates)].concat(),
            about => wording::audited(summary, run.style),
            rules => findings::by_rule(&rules, report),
            changes_heading => changes::heading(report),
            changes => changes::section(report, usize::MAX),
            passed => runs::passed(report),
    unchecked => findings::unchecked(report),
            packages => packages::places(summary, &rules, &report.unchecked),
        };
    render(AUDIT, context! { ..own, ..tables(summary) }, run)
}

pub fn inspect(summary: &AuditSummary, run: Run) -> String {
    let mut lines = vec![format!("{}.", wording::what_was_read(summary))];
    lines.extend(wording::incomplete(&summary.errors));
    lines.extend(release_lines(&summary.release_dates));
    let own = context! {
        title => title("OpenCL stack", summary),
        lines,
        about => wording::audited(summary, run.style),
        packages => packages::places(summary, &[], &[]),
    };
    render(AUDIT, context! { ..own, ..tables(summary) }, run)
}

pub fn transition(transition: &Transition, run: Run) -> String {
    render(PLAN, plan::page(transition), run)
}

/// `OpenCL stack: sid (amd64)`.
fn title(lead: &str, summary: &AuditSummary) -> String {
    let mut title = lead.to_owned();
    if summary
        .inputs
        .iter()
        .all(|input| input.is_part || ["suite", "older suite"].contains(&input.kind))
        || !summary.chosen_by.is_empty()
    {
        title += &format!(": {}", listed(&summary.suites));
    }
    let title = title.trim_end_matches([':', ' ']);
    match summary.architectures.is_empty() {
        true => title.to_owned(),
        false => format!("{title} ({})", listed(&summary.architectures)),
    }
}

/// The page has no other date, so the same input gives the same page.
fn release_lines(dates: &BTreeMap<String, String>) -> Vec<String> {
    dates.iter().map(|(suite, date)| format!("Suite {suite} as of {date}.")).collect()
}

fn tables(summary: &AuditSummary) -> Value {
    let matrix = stack_table::llvm_matrix(summary);
    let mut notes = stack_table::notes(summary);
    notes.extend(matrix.has_a_lag().then_some(stack_table::LAG_NOTE));
    let by_label: BTreeMap<_, _> = stack_table::rows(summary).collect();
    let mut rows = Vec::new();
    for row in &matrix.rows {
        let package = by_label[&row[0]];
        let (name, source) = (&package.name, &package.source);
        rows.push(context! { label => row[0], name, source, cells => row[1..] });
    }
    let named = summary.inputs.iter().filter(|input| !input.is_part);
    context! {
        llvm => context! { architectures => matrix.header[1..], rows, notes },
        gpu => gpu_table::of(summary),
        others => summary.others,
        inputs => Vec::from_iter(named.map(|input| &input.path)),
        errors => summary.errors,
        placed => Value::from_iter(by_label.values().map(|it| (it.name.as_str(), true))),
    }
}

/// As Debian Policy defines it. No other text goes into an address.
fn is_package_name(name: &str) -> bool {
    let is_plain = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit();
    name.starts_with(is_plain) && name.chars().all(|it| is_plain(it) || "+-.".contains(it))
}

fn render(template: &str, page: Value, run: Run) -> String {
    let mut environment = Environment::new();
    let home = run.home.map(str::to_owned);
    environment.add_test("package_name", is_package_name);
    environment.set_formatter(move |out, state, value| {
        let Some(text) = value.as_str().filter(|_| !value.is_safe()) else {
            return escape_formatter(out, state, value);
        };
        // The page is meant for publishing, and escaping would hide a path from a later pass.
        let own = home.as_deref().map(|it| it.trim_end_matches('/')).filter(|it| !it.is_empty());
        let may_be_private = ["/home/", "@"].into_iter().chain(own).any(|it| text.contains(it))
            && text.contains('/');
        let text = if may_be_private { &without_home(text, own) } else { text };
        escape_formatter(out, state, &plain(text).into())
    });
    let page = context! {
        tool => format!("{TOOL} {VERSION}"),
        command => run.command,
        style => Value::from_safe_string(include_str!("html/page.css").to_owned()),
        script => Value::from_safe_string(include_str!("html/page.js").to_owned()),
        ..page
    };
    environment.render_named_str("page.html", template, page).expect("the template fits its values")
        + "\n"
}
