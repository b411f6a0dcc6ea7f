//! The output of `diff`.

use std::collections::BTreeSet;

use clap::ValueEnum;

use super::markdown::{Markdown, code, codes};
use super::page::Page;
use super::{Run, content, json, table, without_home};
use crate::audit::Finding;
use crate::diff::{Change, Diff, Identity, PackageDiff};
use crate::words::{counted, listed};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum DiffFormat {
    /// For a terminal
    Table,
    /// For GitLab and GitHub
    Markdown,
    /// For programs
    Json,
}

const GONE: &str = "Findings that are gone";
const UNDECIDED: &str = "Old findings that could not be checked again";

pub fn render(diff: &Diff, format: DiffFormat, run: Run) -> String {
    match format {
        DiffFormat::Table => as_table(diff, Page::new(run.style)),
        DiffFormat::Markdown => without_home(&as_markdown(diff, run.command), run.home),
        DiffFormat::Json => json::document("diff", diff),
    }
}

fn as_table(diff: &Diff, mut page: Page) -> String {
    for package in diff.packages.iter().filter(|package| has_changed(package)) {
        page.heading(&title(package), None);
        let fields: Vec<_> =
            package.changes.iter().map(|change| (change.what, describe(change))).collect();
        page.fields(&fields);
    }
    if !diff.new_findings.is_empty() {
        page.heading("New findings", None);
    }
    diff.new_findings.iter().for_each(|finding| table::write_finding(&mut page, finding));
    for (heading, findings) in old_findings(diff) {
        page.heading(heading, None);
        findings.iter().for_each(|finding| {
            page.wrapped("  ", "    ", &format!("{}: {}", content::title(finding), finding.message))
        });
    }
    table::write_unchecked(&mut page, diff.unchecked);
    page.gap();
    page.paragraph(&summary(diff));
    page.finish()
}

fn as_markdown(diff: &Diff, command: &str) -> String {
    let mut markdown = Markdown::default();
    markdown.block("## OpenCL stack changes");
    for package in diff.packages.iter().filter(|package| has_changed(package)) {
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
    diff.new_findings.iter().for_each(|finding| markdown.finding("New ", finding));
    for (heading, findings) in old_findings(diff) {
        markdown.block(format!("### {heading}"));
        let row = |finding: &&Finding| {
            [&finding.rule, &finding.package, &finding.architecture, &finding.message]
                .map(|text| code(text))
                .into()
        };
        markdown.table(&["Rule", "Package", "Architecture", "Finding"], findings.iter().map(row));
    }
    markdown.gaps(diff.unchecked, diff.errors.iter().copied());
    markdown.block(summary(diff));
    markdown.finish(command)
}

fn old_findings<'a>(diff: &'a Diff) -> impl Iterator<Item = (&'static str, &'a [&'a Finding])> {
    let lists = [(GONE, diff.gone_findings.as_slice()), (UNDECIDED, &diff.undecided_findings)];
    lists.into_iter().filter(|(_, findings)| !findings.is_empty())
}

fn has_changed(package: &PackageDiff) -> bool {
    package.old != package.new || !package.changes.is_empty()
}

fn title(package: &PackageDiff) -> String {
    let full = |side: Identity| format!("{} {} ({})", side.name, side.version, side.architecture);
    let alone = |what, side: Identity| {
        format!(
            "{what}: {}{}",
            full(side),
            side.llvm.map(|major| format!(", LLVM {major}")).unwrap_or_default()
        )
    };
    match (package.old, package.new) {
        (Some(old), Some(new)) if (old.name, old.architecture) == (new.name, new.architecture) => {
            format!("{} {} -> {} ({})", old.name, old.version, new.version, new.architecture)
        }
        (Some(old), Some(new)) => format!("{} -> {}", full(old), full(new)),
        (Some(old), None) => alone("removed", old),
        (None, new) => new.map(|new| alone("added", new)).unwrap_or_default(),
    }
}

fn describe(Change { old, new, .. }: &Change) -> Vec<String> {
    let or_none =
        |items: &BTreeSet<String>| if items.is_empty() { "none".to_owned() } else { listed(items) };
    if old.is_disjoint(new) {
        return vec![format!("{} -> {}", or_none(old), or_none(new))];
    }
    let sides = [("removed", old - new), ("added", new - old)];
    sides
        .iter()
        .filter(|(_, items)| !items.is_empty())
        .map(|(what, items)| format!("{what} {}", listed(items)))
        .collect()
}

fn summary(diff: &Diff) -> String {
    let changed = diff
        .packages
        .iter()
        .filter(|package| {
            !package.changes.is_empty() || package.old.is_none() || package.new.is_none()
        })
        .count();
    let refused = if diff.errors.is_empty() {
        String::new()
    } else {
        format!("; refused {}", counted(diff.errors.len(), "input"))
    };
    format!(
        "Pins, targets or flags differ in {changed} of {}; {}, {} gone{refused}.",
        counted(diff.packages.len(), "package"),
        counted(diff.new_findings.len(), "new finding"),
        diff.gone_findings.len(),
    )
}
