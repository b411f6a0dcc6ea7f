//! The output of `transition`.

use std::io::{self, Write};

use super::markdown::{Markdown, code};
use super::text_layout::Page;
use super::{Format, Run, html, json, without_home, wording};
use crate::transition::{Action, Source, Transition};
use crate::words::{abridged, counted, joined, listed};

pub fn render(
    transition: &Transition,
    format: Format,
    run: Run,
    out: &mut dyn Write,
) -> io::Result<()> {
    let text = match format {
        Format::Json => return json::document("transition", transition, out),
        Format::Markdown => without_home(&as_markdown(transition, run.command), run.home),
        Format::Html => html::transition(transition, run),
        _ => as_table(transition, Page::new(run.style)),
    };
    out.write_all(text.as_bytes())
}

pub fn title(Transition { suite, architectures, from, to, .. }: &Transition) -> String {
    let to = to.map(|major| format!(" to {major}")).unwrap_or_default();
    format!("From LLVM {from}{to} in {suite} ({})", listed(architectures))
}

pub fn levels(transition: &Transition) -> impl Iterator<Item = &[Source]> {
    transition.sources.chunk_by(|one, other| one.level == other.level)
}

/// The totals, what the actions mean, and what was not looked at.
pub fn summary(transition: &Transition) -> Vec<String> {
    let sources = &transition.sources;
    let count = |action| sources.iter().filter(|source| source.action == action).count();
    let blocked = sources.iter().filter(|source| !source.blockers.is_empty()).count();
    let mut lines = vec![format!(
        "{}: {} to rebuild, {} to change in an upload, {} to replace by a source for the new major; {blocked} blocked.",
        counted(sources.len(), "source"),
        count(Action::Rebuild),
        count(Action::Upload),
        count(Action::Replace),
    )];
    let waiting =
        sources.iter().filter(|it| it.action == Action::Rebuild && !it.blockers.is_empty());
    let waiting = abridged(waiting.map(|source| &source.name), 5);
    lines.extend(
        (!waiting.is_empty())
            .then(|| format!("Hold back the nmu lines of blocked rebuilds: {waiting}.")),
    );
    lines.extend(
        transition
            .to
            .is_none()
            .then(|| "Give --to to see which counterparts the suite lacks.".to_owned()),
    );
    lines.push(wording::how_chosen(&transition.chosen_by).unwrap_or_else(|| {
        "No package was read. --all adds those that hold this LLVM without saying so.".to_owned()
    }));
    lines.extend(wording::incomplete(&transition.errors));
    lines
}

fn as_table(transition: &Transition, mut page: Page) -> String {
    page.heading(&title(transition), None);
    for sources in levels(transition) {
        page.heading(&format!("Level {}", sources[0].level), None);
        for source in sources {
            page.indented(&format!("{} {}: {}", source.name, source.version, source.action.name()));
            let after = Vec::from_iter((!source.after.is_empty()).then(|| listed(&source.after)));
            page.nested_fields(&[
                ("why", source.reasons.clone()),
                ("after", after),
                ("blocked", source.blockers.clone()),
            ]);
        }
    }
    page.gap();
    summary(transition).iter().for_each(|line| page.paragraph(line));
    page.gap();
    transition.nmu.iter().for_each(|line| page.line(line));
    page.finish()
}

fn as_markdown(transition: &Transition, command: &str) -> String {
    let mut markdown = Markdown::default();
    markdown.block(format!("## {}", code(&title(transition))));
    let list = |items: &[String]| joined(items.iter().map(|item| code(item)), "; ");
    for sources in levels(transition) {
        markdown.block(format!("### Level {}", sources[0].level));
        let row = |it: &Source| {
            vec![
                code(&it.name),
                code(&it.version),
                it.action.name().to_owned(),
                list(&it.reasons),
                list(&it.blockers),
            ]
        };
        markdown
            .table(&["Source", "Version", "Action", "Why", "Blocked by"], sources.iter().map(row));
    }
    markdown.gaps(&[], &transition.errors);
    markdown.page(None, |page| summary(transition).iter().for_each(|line| page.paragraph(line)));
    markdown.page(Some("Rebuilds"), |page| transition.nmu.iter().for_each(|line| page.line(line)));
    markdown.finish(command)
}
