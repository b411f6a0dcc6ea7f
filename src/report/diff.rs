//! The output of `diff`.

use std::io::{self, Write};

use super::changes::{describe, title};
use super::markdown::{Markdown, code, codes};
use super::text_layout::Page;
use super::{Format, Run, json, table, without_home, wording};
use crate::commands::diff::{Change, ChangedFinding, Diff};
use crate::engine::Finding;
use crate::phrases::counted;

pub fn render(diff: &Diff, format: Format, run: Run, out: &mut dyn Write) -> io::Result<()> {
    let text = match format {
        Format::Json => return json::document("diff", diff, out),
        Format::Markdown => without_home(&as_markdown(diff, run.command), run.home),
        _ => as_table(diff, Page::new(run.style)),
    };
    out.write_all(text.as_bytes())
}

fn as_table(diff: &Diff, mut page: Page) -> String {
    if !diff.new_findings.is_empty() {
        page.heading("New findings", None);
    }
    table::write_findings(&mut page, diff.new_findings.iter().copied());
    for package in diff.packages.iter().filter(|package| package.differs()) {
        page.heading(&title(package), None);
        let fields: Vec<_> = package
            .changes
            .iter()
            .map(|change| (change.what, describe(change, usize::MAX)))
            .collect();
        page.fields(&fields);
    }
    for (heading, findings) in other_findings(diff) {
        page.heading(heading, None);
        for (finding, message) in findings {
            page.wrapped("  ", "    ", &format!("{}: {message}", wording::title(finding)));
        }
    }
    table::write_unchecked(&mut page, diff.unchecked);
    page.gap();
    summary(diff).iter().for_each(|sentence| page.paragraph(sentence));
    page.finish()
}

fn as_markdown(diff: &Diff, command: &str) -> String {
    let mut markdown = Markdown::default();
    markdown.block("## OpenCL stack changes");
    markdown.findings("New ", diff.new_findings.iter().copied());
    for package in diff.packages.iter().filter(|package| package.differs()) {
        markdown.block(format!("### {}", code(&title(package))));
        let row = |change: &Change| {
            vec![
                change.what.to_owned(),
                codes(&change.old - &change.new),
                codes(&change.new - &change.old),
            ]
        };
        markdown.table(&["What", "Only in old", "Only in new"], package.changes.iter().map(row));
    }
    for (heading, findings) in other_findings(diff) {
        markdown.block(format!("### {heading}"));
        let row = |(finding, message): &(&Finding, String)| {
            [&finding.rule, &finding.package, &finding.architecture, message]
                .map(|text| code(text))
                .into()
        };
        markdown.table(&["Rule", "Package", "Architecture", "Finding"], findings.iter().map(row));
    }
    markdown.gaps(diff.unchecked, diff.errors.iter().copied());
    markdown.block(summary(diff).join(" "));
    markdown.finish(command)
}

/// Those that are not new, under their headings, each with what to say of it.
fn other_findings<'a>(
    diff: &Diff<'a>,
) -> impl Iterator<Item = (&'static str, Vec<(&'a Finding, String)>)> {
    let as_it_was =
        |findings: &[&'a Finding]| findings.iter().map(|&old| (old, old.message.clone())).collect();
    let changed = diff
        .changed_findings
        .iter()
        .map(|ChangedFinding { old, new }| (*new, format!("{} -> {}", old.message, new.message)));
    let lists: [(_, Vec<_>); 3] = [
        ("Findings that changed", changed.collect()),
        ("Findings that are gone", as_it_was(&diff.gone_findings)),
        ("Old findings that could not be checked again", as_it_was(&diff.undecided_findings)),
    ];
    lists.into_iter().filter(|(_, findings)| !findings.is_empty())
}

fn summary(diff: &Diff) -> Vec<String> {
    let changed = diff.packages.iter().filter(|it| it.differs()).count();
    let refused = if diff.errors.is_empty() {
        String::new()
    } else {
        format!("; refused {}", counted(diff.errors.len(), "input"))
    };
    let new = counted(diff.new_findings.len(), "new finding");
    let mut lines = vec![
        format!(
            "LLVM versions, flags, relations or files differ in {changed} of {}{refused}.",
            counted(diff.packages.len(), "package")
        ),
        format!(
            "{new}, {} changed, {} gone.",
            diff.changed_findings.len(),
            diff.gone_findings.len()
        ),
    ];
    lines.extend(wording::incomplete(&Vec::from_iter(diff.errors.iter().copied().cloned())));
    lines
}
