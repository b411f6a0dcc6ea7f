//! One page that needs nothing else. The template escapes every value.

use minijinja::{Environment, Value, context, escape_formatter};

use super::escape::{plain, without_home};
use super::stack_table::{self, Matrix};
use super::{Run, TOOL, VERSION, transition, wording};
use crate::audit::Report;
use crate::summary::AuditSummary;
use crate::transition::Transition;

const TEMPLATE: &str = include_str!("page.html");

pub fn check(report: &Report, run: Run) -> String {
    let finding = |cluster: &wording::Cluster| {
        let first = cluster.first();
        context! {
            id => first.fingerprint,
            package => first.package,
            version => first.version,
            architectures => cluster.architectures(),
            message => first.message,
            fields => wording::evidence(first),
            confirm => first.download.iter().chain(&first.confirm).collect::<Vec<_>>(),
        }
    };
    let rules = wording::by_rule(&report.findings).into_iter().map(|clusters| {
        let first = clusters[0].first();
        context! {
            id => first.rule,
            level => if first.overridden { "overridden".to_owned() } else { first.severity.to_string() },
            harm => report.rules.iter().find(|rule| rule.id == first.rule).map(|rule| &rule.harm),
            advice => wording::advice(first),
            findings => clusters.iter().map(finding).collect::<Vec<_>>(),
        }
    });
    let own = context! {
        title => "OpenCL stack audit",
        lines => [wording::verdict(report), wording::audited(&report.summary)].concat(),
        rules => rules.collect::<Vec<_>>(),
        unchecked => wording::unchecked(&report.unchecked),
    };
    render(context! { ..own, ..tables(&report.summary) }, run)
}

pub fn inspect(summary: &AuditSummary, run: Run) -> String {
    let lines =
        [vec![format!("{}.", wording::what_was_read(summary))], wording::audited(summary)].concat();
    render(context! { title => "OpenCL stack", lines, ..tables(summary) }, run)
}

pub fn transition(plan: &Transition, run: Run) -> String {
    let page = context! {
        title => transition::title(plan),
        lines => transition::summary(plan),
        levels => transition::levels(plan).collect::<Vec<_>>(),
        nmu => plan.nmu,
        errors => plan.errors,
    };
    render(page, run)
}

fn tables(summary: &AuditSummary) -> Value {
    let table = |Matrix { header, rows }| context! { header, rows };
    let llvm = stack_table::llvm_matrix(summary);
    let mut notes = stack_table::notes(summary);
    notes.extend(llvm.has_a_lag().then_some(stack_table::LAG_NOTE));
    let compilers = stack_table::gpu_rows(summary)
        .into_iter()
        .map(|(_, package)| package.gpu_compilers.clone());
    context! {
        llvm => table(llvm),
        notes,
        gpu => table(stack_table::gpu_matrix(summary, "yes", "")),
        compilers => compilers.collect::<Vec<_>>(),
        errors => summary.errors,
    }
}

fn render(page: Value, run: Run) -> String {
    let mut environment = Environment::new();
    let home = run.home.map(str::to_owned);
    environment.set_formatter(move |out, state, value| {
        match value.as_str().filter(|_| !value.is_safe()) {
            // The page is meant for publishing, and escaping would hide a path from a later pass.
            Some(text) if text.contains('/') => {
                escape_formatter(out, state, &plain(&without_home(text, home.as_deref())).into())
            }
            Some(text) => escape_formatter(out, state, &plain(text).into()),
            None => escape_formatter(out, state, value),
        }
    });
    let page = context! { tool => format!("{TOOL} {VERSION}"), command => run.command, ..page };
    environment.render_named_str("page.html", TEMPLATE, page).expect("the template fits its values")
        + "\n"
}
