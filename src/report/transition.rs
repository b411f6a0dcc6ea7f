//! The output of `transition`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::markdown::{Markdown, code};
use super::text_layout::{Field, Page};
use super::{Format, Run, html, json, without_home, wording};
use crate::commands::transition::{
    Action, Cause, ExperimentalIndexes, PlannedSource, RebuildGroup, State, Step, Transition,
};
use crate::phrases::{abridged, counted, grouped, joined, listed};

/// How many names a list shows. JSON has all.
const SHOWN_NAMES: usize = 8;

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

/// Each word of a plan with its meaning.
pub fn legend() -> [(&'static str, &'static str); 9] {
    [
        (
            "required",
            "Its packages depend on or hold the old major, or it cannot build without it.",
        ),
        ("optional", "It need not move: it only builds with a compiler or tool that will."),
        (
            "level",
            "A source comes after those whose compiler or -dev package it builds with. A cycle shares one level.",
        ),
        ("rebuild", "A binNMU is enough."),
        ("upload", "The source must change, or a binNMU cannot rebuild the package."),
        ("replace", "The source is named for its major, so another source takes its place."),
        ("ready", "It can move now."),
        ("waiting", "It can move once the sources before it have, and no step blocks any of them."),
        ("blocked", "It, or a source before it, needs one of the steps."),
    ]
}

/// The required sources, by level.
pub fn levels(transition: &Transition) -> impl Iterator<Item = &[PlannedSource]> {
    required(transition).chunk_by(|one, other| one.level == other.level)
}

fn required(transition: &Transition) -> &[PlannedSource] {
    &transition.sources[..transition.sources.partition_point(|source| source.required)]
}

fn optional(transition: &Transition) -> &[PlannedSource] {
    &transition.sources[required(transition).len()..]
}

/// The totals.
pub fn summary(transition: &Transition) -> Vec<String> {
    let sources = required(transition);
    let with_action = |action| sources.iter().filter(|it| it.action == action).count();
    let in_state = |state| sources.iter().filter(|it| it.state == state).count();
    let mut lines = vec![format!(
        "{}: {} to rebuild, {} to upload, {} to replace; {} ready, {} waiting, {} blocked. {} optional.",
        counted(sources.len(), "required source"),
        with_action(Action::Rebuild),
        with_action(Action::Upload),
        with_action(Action::Replace),
        in_state(State::Ready),
        in_state(State::Waiting),
        in_state(State::Blocked),
        grouped(optional(transition).len() as u64),
    )];
    if transition.rebuilds.first().is_some_and(|it| it.state != State::Ready) {
        lines.push("No rebuild is ready yet.".to_owned());
    }
    for step in transition.steps.iter().filter(|step| step.frees_most) {
        let freed = counted(step.frees.len(), "source");
        lines.push(format!("Step {} frees the most, {freed}: {}.", step.number, step.title));
    }
    lines.extend(wording::incomplete(&transition.errors));
    lines
}

/// What was looked at, and what was not.
pub fn scope(transition: &Transition) -> Vec<String> {
    let mut lines = vec![experimental_summary(transition)];
    if transition.to.is_none() {
        lines.push("Give --to to see what the suite lacks, and what must not move yet.".to_owned());
    }
    lines.push(wording::how_chosen(&transition.chosen_by).unwrap_or_else(|| {
        "No package was read. --all adds those that hold this LLVM without saying so.".to_owned()
    }));
    lines
}

fn experimental_summary(transition: &Transition) -> String {
    match &transition.experimental {
        ExperimentalIndexes::Read => {
            let is_fixed =
                |it: &&PlannedSource| it.experimental.as_ref().is_some_and(|it| it.fixed);
            match listed(transition.sources.iter().filter(is_fixed).map(|it| &it.name)) {
                names if names.is_empty() => "Experimental was read, and fixes no source.".into(),
                names => format!("Already fixed in experimental: {names}."),
            }
        }
        ExperimentalIndexes::Unavailable { reason } => {
            format!("Experimental was not read: {reason}")
        }
        ExperimentalIndexes::NotApplicable => {
            "Experimental was not read for fixes: that is done only for --suite sid.".to_owned()
        }
    }
}

/// How the required sources differ from those that ben calls bad.
pub fn beside_ben(transition: &Transition) -> Vec<String> {
    let bad = transition.sources.iter().filter(|source| source.ben_bad).count();
    let mut lines = vec![format!("ben calls {} bad, by Depends alone.", counted(bad, "source"))];
    let mut added: BTreeMap<Cause, Vec<&str>> = BTreeMap::new();
    for source in required(transition).iter().filter(|source| !source.ben_bad) {
        if let Some(&cause) = source.required_by.first() {
            added.entry(cause).or_default().push(&source.name);
        }
    }
    for (cause, mut names) in added {
        let why = match cause {
            Cause::Depends => "name the old major in Pre-Depends",
            Cause::BuildDepends => "build-depend on the old major",
            Cause::VersionBound => "accept a build dependency only in its present version",
            Cause::BuiltUsing => "name the old major in Built-Using",
            Cause::Contents => "hold the old major without saying so",
        };
        names.sort_unstable();
        lines.push(format!(
            "The plan adds those that {why} ({}): {}.",
            names.len(),
            listed(&names)
        ));
    }
    for source in optional(transition).iter().filter(|source| source.ben_bad) {
        lines.push(format!("Bad for ben, and optional here: {}.", with_reasons(source)));
    }
    lines
}

fn with_reasons(source: &PlannedSource) -> String {
    format!("{} ({})", source.name, joined(&source.reasons, "; "))
}

/// The optional sources, by what they build with. A source may be in several lines.
fn optional_lines(transition: &Transition) -> Vec<String> {
    let mut by_tool: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let mut others = Vec::new();
    for source in optional(transition) {
        for tool in &source.builds_with {
            by_tool.entry(tool).or_default().push(&source.name);
        }
        if source.builds_with.is_empty() {
            others.push(with_reasons(source));
        }
    }
    let line = |(tool, mut names): (&str, Vec<&str>)| {
        names.sort_unstable();
        format!("With {tool}: {}", abridged(names, SHOWN_NAMES))
    };
    by_tool.into_iter().map(line).chain(others).collect()
}

pub fn cycle_line(members: &[String]) -> String {
    format!("{} build-depend on one another, so one must be built first.", listed(members))
}

/// The steps that hold a group back, each with the group's sources that it blocks.
pub fn blockers<'a>(
    group: &'a RebuildGroup,
    transition: &'a Transition,
) -> impl Iterator<Item = (&'a Step, Vec<&'a String>)> {
    let blocked = |step: &'a Step| {
        (step, Vec::from_iter(step.blocks.iter().filter(|it| group.sources.contains(*it))))
    };
    transition.steps.iter().map(blocked).filter(|(_, names)| !names.is_empty())
}

fn write_rebuilds(page: &mut Page, group: &RebuildGroup, transition: &Transition) {
    for (step, names) in blockers(group, transition) {
        page.wrapped(
            "# ",
            "#   ",
            &format!("Step {} blocks {}: {}", step.number, listed(names), step.title),
        );
    }
    group.lines.iter().for_each(|line| page.line(line));
}

pub fn rebuild_heading(group: &RebuildGroup) -> String {
    let advice = match group.state {
        State::Ready => "",
        State::Waiting => " for earlier levels",
        State::Blocked => ", to be held back",
    };
    format!("Rebuilds at level {}: {}{advice}", group.level, group.state.name())
}

fn step_fields(step: &Step) -> [Field; 4] {
    let names = |names: &[String]| match names.len() {
        0 => Vec::new(),
        count => vec![format!("{}: {}", counted(count, "source"), abridged(names, SHOWN_NAMES))],
    };
    let blocks =
        if step.blocks.len() > step.frees.len() { names(&step.blocks) } else { Vec::new() };
    [
        ("note", step.notes.clone()),
        ("experimental", Vec::from_iter(step.in_experimental.clone())),
        ("frees", names(&step.frees)),
        ("blocks", blocks),
    ]
}

/// `blocked by steps 1, 3`.
fn state_of(source: &PlannedSource) -> String {
    match source.steps.len() {
        0 => source.state.name().to_owned(),
        1 => format!("blocked by step {}", listed(&source.steps)),
        _ => format!("blocked by steps {}", listed(&source.steps)),
    }
}

pub fn notes_of(source: &PlannedSource, transition: &Transition) -> Vec<String> {
    let mut notes = source.notes.clone();
    if source.architectures.len() < transition.architectures.len() {
        notes.push(format!("concerns only {}", listed(&source.architectures)));
    }
    if let Some(newer) = &source.experimental {
        notes.push(match newer.fixed {
            true => format!("fixed in experimental, in {}", newer.version),
            false => format!("experimental's {} shows no fix", newer.version),
        });
    }
    notes
}

fn write_steps(transition: &Transition, page: &mut Page) {
    for step in &transition.steps {
        page.wrapped("  ", "    ", &format!("{}. {}", step.number, step.title));
        page.nested_fields(&step_fields(step));
    }
}

fn write_items(lines: &[String], page: &mut Page) {
    lines.iter().for_each(|line| page.wrapped("  ", "    ", line));
}

/// The parts after the levels that are plain lists, each with its heading.
fn lists(transition: &Transition) -> [(&'static str, Vec<String>); 3] {
    [
        ("Cycles", transition.cycles.iter().map(|it| cycle_line(it)).collect()),
        ("Optional", optional_lines(transition)),
        ("Compared with ben", beside_ben(transition)),
    ]
}

fn as_table(transition: &Transition, mut page: Page) -> String {
    page.heading(&title(transition), None);
    page.gap();
    [summary(transition), scope(transition)].concat().iter().for_each(|line| page.paragraph(line));
    if !transition.steps.is_empty() {
        page.heading("Steps", None);
        write_steps(transition, &mut page);
    }
    for sources in levels(transition) {
        page.heading(&format!("Level {}", sources[0].level), None);
        for source in sources {
            let PlannedSource { name, version, action, after, .. } = source;
            page.indented(&format!("{name} {version}: {}, {}", action.name(), state_of(source)));
            page.nested_fields(&[
                ("why", source.reasons.clone()),
                ("after", Vec::from_iter((!after.is_empty()).then(|| listed(after)))),
                ("blocked", source.blockers.clone()),
                ("note", notes_of(source, transition)),
            ]);
        }
    }
    for (heading, lines) in lists(transition).iter().filter(|(_, lines)| !lines.is_empty()) {
        page.heading(heading, None);
        write_items(lines, &mut page);
    }
    for group in &transition.rebuilds {
        page.heading(&rebuild_heading(group), None);
        write_rebuilds(&mut page, group, transition);
    }
    if !transition.ben.is_empty() {
        page.heading("Ben file", None);
        transition.ben.lines().for_each(|line| page.line(line));
    }
    page.heading("Legend", None);
    page.fields(&legend().map(|(word, meaning)| (word, vec![meaning.to_owned()])));
    page.finish()
}

fn as_markdown(transition: &Transition, command: &str) -> String {
    let mut markdown = Markdown::default();
    markdown.block(format!("## {}", code(&title(transition))));
    markdown.page(None, |page| {
        [summary(transition), scope(transition)]
            .concat()
            .iter()
            .for_each(|line| page.paragraph(line))
    });
    markdown.page(Some("Steps"), |page| write_steps(transition, page));
    let cell = |items: &[String]| joined(items.iter().map(|item| code(item)), "; ");
    for sources in levels(transition) {
        markdown.block(format!("### Level {}", sources[0].level));
        let row = |source: &PlannedSource| {
            vec![
                code(&source.name),
                code(&source.version),
                source.action.name().to_owned(),
                state_of(source),
                cell(&source.reasons),
                cell(&Vec::from_iter(source.after.iter().cloned())),
                cell(&source.blockers),
                cell(&notes_of(source, transition)),
            ]
        };
        let header =
            ["Source", "Version", "Action", "State", "Why", "After", "Blocked by", "Notes"];
        markdown.table(&header, sources.iter().map(row));
    }
    for (heading, lines) in lists(transition) {
        markdown.page(Some(heading), |page| write_items(&lines, page));
    }
    markdown.gaps(&[], &transition.errors);
    for group in &transition.rebuilds {
        let heading = rebuild_heading(group);
        markdown.page(Some(&heading), |page| write_rebuilds(page, group, transition));
    }
    markdown.page(Some("Ben file"), |page| transition.ben.lines().for_each(|line| page.line(line)));
    markdown.block("### Legend");
    let row = |(word, meaning): (&str, &str)| vec![word.to_owned(), meaning.to_owned()];
    markdown.table(&["Word", "Meaning"], legend().map(row));
    markdown.finish(command)
}
