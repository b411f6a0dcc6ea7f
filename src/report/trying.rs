//! The output of `try`.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::Serialize;

use super::markdown::{Markdown, code};
use super::text_layout::{Page, Style};
use super::{Format, Run, TOOL, VERSION, bts, changes, json, runs, table, without_home};
use crate::commands::diff::Diff;
use crate::commands::trying::{Cell, Ending, Explanation, Trials};
use crate::engine::Finding;
use crate::phrases::{counted, listed, with_and};
use crate::severity::Severity;

/// Of all that `diff` compares, what bears on a compiler's failure.
const ASPECTS: [&str; 6] = [
    "declared LLVM",
    "linked LLVM",
    "bitcode producer",
    "inferred flags",
    "recorded flags",
    "GPU targets",
];

const FEW_CULPRITS: usize = 6;

pub fn render(trials: &Trials, format: Format, run: Run, out: &mut dyn Write) -> io::Result<()> {
    let text = match format {
        Format::Json => return as_json(trials, out),
        Format::Markdown => without_home(&as_markdown(trials, run.command), run.home),
        Format::Bts => without_home(&as_mail(trials, run.command), run.home),
        _ => as_table(trials, run.style),
    };
    out.write_all(text.as_bytes())
}

fn as_json(trials: &Trials, out: &mut dyn Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Body<'a> {
        trials: &'a [Cell],
        culprits: BTreeSet<&'a str>,
        diffs: Vec<Diff<'a>>,
    }
    let diffs = trials.explanations.iter().filter_map(diff_of).collect();
    json::document("try", Body { trials: &trials.cells, culprits: trials.culprits(), diffs }, out)
}

fn as_table(trials: &Trials, style: Style) -> String {
    let mut page = Page::new(style);
    page.paragraph(&verdict(trials));
    write_grid(&mut page, trials);
    write_details(&mut page, trials);
    if trials.cells.iter().any(Cell::has_failed) {
        page.gap();
        page.paragraph(
            "For a bug report, add --format markdown or --format bts. --reproducer DIR writes a \
             script that repeats each failure.",
        );
    }
    page.finish()
}

fn as_markdown(trials: &Trials, command: &str) -> String {
    let mut markdown = Markdown::default();
    markdown.block(format!("## Trials of {}", code(&trials.title)));
    markdown.block(format!("**{}**", verdict(trials)));
    let (header, rows) = grid(trials);
    let (header, as_code) =
        (Vec::from_iter(header.iter().map(|it| code(it))), |row: Vec<String>| {
            row.iter().map(|it| code(it)).collect()
        });
    markdown
        .table(&Vec::from_iter(header.iter().map(String::as_str)), rows.into_iter().map(as_code));
    markdown.page(None, |page| write_details(page, trials));
    if let Some(summary) = trials.audit_table.as_ref().filter(|it| !it.packages.is_empty()) {
        markdown.block("### Packages");
        markdown.audit_table(summary);
    }
    if let Some(cell) = reported(trials) {
        markdown.block(format!("### Reproducer, for {}", code(&place(cell))));
        cell.reproducer.iter().for_each(|it| markdown.reproducer(it));
    }
    markdown.finish(command)
}

fn as_mail(trials: &Trials, command: &str) -> String {
    let mut page = Page::new(bts::MAIL);
    match reported(trials) {
        None => page.paragraph("Nothing failed, so this is not a mail draft."),
        Some(cell) => {
            let verb = if cell.result == Ending::Crashed { "crashes on" } else { "fails on" };
            let (package, version) = (
                cell.package.as_deref().unwrap_or_default(),
                cell.version.as_deref().unwrap_or_default(),
            );
            let subject = format!("{package}: {} {verb} {}", row_name(cell), trials.title);
            match trials.explanations.first().and_then(|it| it.culprits.first()) {
                Some(it) => bts::open_draft(
                    &mut page,
                    0,
                    &it.source,
                    &it.failing_version,
                    &subject,
                    "normal",
                ),
                None => {
                    bts::open_mail(&mut page, 0, &subject);
                    [
                        format!("Package: {package}"),
                        format!("Version: {version}"),
                        "Severity: normal".to_owned(),
                    ]
                    .iter()
                    .for_each(|it| page.line(it));
                    page.gap();
                }
            }
            page.line("Dear Maintainer,");
            page.gap();
            page.paragraph(&format!(
                "I tried {} in minimal chroots, with these results:",
                trials.title
            ));
        }
    }
    write_grid(&mut page, trials);
    write_details(&mut page, trials);
    reported(trials)
        .and_then(|it| it.reproducer.as_ref())
        .inspect(|it| runs::write_for_a_mail(&mut page, it));
    trials.audit_table.iter().for_each(|it| bts::write_audit_table(&mut page, it, |_| true));
    page.heading(&format!("Made by {TOOL} {VERSION}:"), None);
    page.command(command);
    page.finish()
}

fn verdict(trials: &Trials) -> String {
    let count = |ending| trials.cells.iter().filter(|it| it.result == ending).count();
    let all = counted(trials.cells.iter().filter(|it| !it.is_absent).count(), "trial");
    let kinds = [(count(Ending::Failed), "failed"), (count(Ending::Crashed), "crashed")];
    let failures =
        with_and(kinds.iter().filter(|it| it.0 > 0).map(|(count, verb)| format!("{count} {verb}")));
    match trials.not_made().count() {
        _ if !failures.is_empty() => format!("FAIL: of {all}, {failures}"),
        0 => format!("PASS: {all} passed"),
        skipped => format!("INCOMPLETE: of {all}, {skipped} could not be made"),
    }
}

/// The failure that a report is about: one with a culprit, or else the first.
fn reported(trials: &Trials) -> Option<&Cell> {
    trials
        .explanations
        .first()
        .map(|it| &trials.cells[it.cell])
        .or_else(|| trials.cells.iter().find(|it| it.has_failed()))
}

fn row_name(cell: &Cell) -> String {
    cell.gpu.as_ref().map_or(cell.compiler.clone(), |gpu| format!("{} for {gpu}", cell.compiler))
}

fn place(cell: &Cell) -> String {
    format!("{} in {} ({})", row_name(cell), cell.suite, cell.architecture)
}

/// The header and the rows.
fn grid(trials: &Trials) -> (Vec<String>, Vec<Vec<String>>) {
    let rows = Vec::from_iter(trials.cells.chunk_by(|one, other| row_name(one) == row_name(other)));
    let columns = rows
        .iter()
        .take(1)
        .flat_map(|it| it.iter())
        .map(|it| format!("{} {}", it.suite, it.architecture));
    let word = |cell: &Cell| match cell.result {
        Ending::Passed => "passed",
        Ending::Failed => "FAILED",
        Ending::Crashed => "CRASHED",
        Ending::Skipped if cell.is_absent => "-",
        Ending::Skipped => "skipped",
    };
    let row = |cells: &&[Cell]| {
        [row_name(&cells[0])]
            .into_iter()
            .chain(cells.iter().map(|it| word(it).to_owned()))
            .collect()
    };
    (["Compiler".to_owned()].into_iter().chain(columns).collect(), rows.iter().map(row).collect())
}

fn write_grid(page: &mut Page, trials: &Trials) {
    let (header, rows) = grid(trials);
    let as_cells = |row: Vec<String>| row.into_iter().map(|it| vec![it]).collect();
    page.table(&Vec::from_iter(header.iter().map(String::as_str)), rows.into_iter().map(as_cells));
}

/// Each failure and skip, those that read alike together, and then the culprits.
fn write_details(page: &mut Page, trials: &Trials) {
    let mut left =
        Vec::from_iter(trials.cells.iter().filter(|it| it.has_failed()).chain(trials.not_made()));
    while let Some(&first) = left.first() {
        let is_alike = |it: &mut &Cell| {
            (it.result, &it.reason, &it.telling_lines)
                == (first.result, &first.reason, &first.telling_lines)
        };
        let alike = Vec::from_iter(left.extract_if(.., is_alike));
        let verb = match first.result {
            Ending::Crashed => "Crashed",
            Ending::Skipped => "Skipped",
            _ => "Failed",
        };
        page.heading(
            &format!("{verb}: {}", listed(alike.iter().map(|it| place(it)))),
            first.has_failed().then_some(Severity::Error),
        );
        let packages =
            BTreeSet::from_iter(alike.iter().filter_map(|it| {
                Some(format!("{} {}", it.package.as_ref()?, it.version.as_ref()?))
            }));
        let causes =
            first.causes.iter().map(|it| format!("{}: {}. {}", it.rule, it.summary, it.fix));
        page.fields(&[
            ("Package", packages.into_iter().collect()),
            ("Why", first.reason.iter().cloned().collect()),
            ("Output", if first.has_failed() { first.telling_lines.clone() } else { Vec::new() }),
            ("Known", causes.collect()),
        ]);
    }
    trials.explanations.iter().for_each(|it| write_explanation(page, it, &trials.cells[it.cell]));
}

fn diff_of(explanation: &Explanation) -> Option<Diff<'_>> {
    explanation.audits.as_ref().ok().map(|(old, new)| Diff::between(old, new))
}

fn write_explanation(page: &mut Page, explanation: &Explanation, cell: &Cell) {
    let Explanation { passes_in, culprits, trials, .. } = explanation;
    let names = match culprits.len() {
        0 => "not found".to_owned(),
        count if count > FEW_CULPRITS => {
            format!("among {count} sources that could not be tried apart")
        }
        _ => with_and(culprits.iter().map(|it| &it.source)),
    };
    page.heading(&format!("Culprit for {}: {names}", place(cell)), None);
    if !culprits.is_empty() {
        page.indented(&format!(
            "It fails once {passes_in} has these source packages of {}, with what they need. \
             Finding them took {}.",
            cell.suite,
            counted(*trials, "further trial")
        ));
    }
    for it in culprits {
        let old =
            it.passing_version.as_ref().map_or(String::new(), |version| format!("{version} -> "));
        page.wrapped(
            "    ",
            "      ",
            &format!("{} {old}{}: {}", it.source, it.failing_version, listed(&it.packages)),
        );
    }
    explanation
        .audits
        .as_ref()
        .err()
        .inspect(|it| page.indented(&format!("They could not be audited: {it}")));
    let Some(diff) = diff_of(explanation) else { return };
    for package in &diff.packages {
        let shown = package.changes.iter().filter(|it| ASPECTS.contains(&it.what));
        let fields =
            Vec::from_iter(shown.map(|it| (it.what, changes::describe(it, page.style.shown(8)))));
        if !fields.is_empty() {
            page.gap();
            page.indented(&changes::title(package));
            page.nested_fields(&fields);
        }
    }
    let findings = Vec::<&Finding>::from_iter(
        diff.new_findings
            .iter()
            .copied()
            .filter(|it| it.severity > Severity::Info && !it.is_stack_wide),
    );
    if !findings.is_empty() {
        page.heading(&format!("Findings that only {} has", cell.suite), None);
    }
    table::write_findings(page, findings);
}
