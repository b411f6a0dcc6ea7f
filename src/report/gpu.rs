//! The output of `gpu`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use super::markdown::{Markdown, code};
use super::text_layout::Page;
use super::{Format, Run, json, without_home};
use crate::commands::gpu::{GpuSupport, Support};
use crate::facts::stem;
use crate::formats::packaging::architecture::ALL;
use crate::phrases::{abridged, counted, joined, listed};
use crate::summary::{LackKind, Verdict};

const SHOWN_NAMES: usize = 4;
const ABSENT: &str = "-";
pub const MEANING: &str = "A package works if it has code for the GPU, exact or generic, its data \
                           covers the GPU, it can be installed and loaded, and the same holds for \
                           every library that it needs. This is read from the files; nothing was \
                           run.";

/// The packages of one name, soname aside, with a cell for each origin.
struct Row<'a> {
    names: Vec<String>,
    cells: Vec<Vec<&'a Support>>,
}

pub fn render(
    answer: &GpuSupport,
    format: Format,
    run: Run,
    out: &mut dyn Write,
) -> io::Result<()> {
    let text = match format {
        Format::Json => return json::document("gpu", answer, out),
        Format::Markdown => without_home(&as_markdown(answer, run.command), run.home),
        _ => as_table(answer, Page::new(run.style)),
    };
    out.write_all(text.as_bytes())
}

/// A verdict in a few words. A package that lacks something itself is not told about its
/// libraries, nor one without code about its data; JSON has everything.
pub fn phrases(verdict: &Verdict, package: &str, gpu: &str) -> Vec<String> {
    let processor = |target: &str| target.split(':').next().map(str::to_owned);
    match (verdict.works, &verdict.via) {
        (Some(true), Some(via)) if processor(via) != processor(gpu) => {
            return vec![format!("yes, by {via}")];
        }
        (Some(true), _) => return vec!["yes".to_owned()],
        (None, _) => return vec!["unknown".to_owned()],
        (Some(false), _) => {}
    }
    let lacks_itself = verdict.lacking.iter().any(|it| it.package == package);
    let lacks_code = |name: &str| {
        verdict.lacking.iter().any(|it| it.package == name && it.kind == LackKind::Code)
    };
    let mut phrases = Vec::new();
    for lack in verdict.lacking.iter().filter(|it| it.package == package || !lacks_itself) {
        let place = if lacks_itself { String::new() } else { format!(" in {}", lack.package) };
        let phrase = match lack.kind {
            // Its other files have code for the GPU.
            LackKind::Code if lacks_itself && verdict.via.is_some() => {
                format!("no code in {}", lack.what)
            }
            LackKind::Code => format!("no code{place}"),
            LackKind::Data if lacks_code(&lack.package) => continue,
            LackKind::Data => format!("no {}{place}", lack.what),
            LackKind::Fault => format!("no: {}{place}", lack.what),
            LackKind::Runtime => format!("no: requires {}", lack.what),
        };
        if !phrases.contains(&phrase) {
            phrases.push(phrase);
        }
    }
    let further = Some(&verdict.further_names).filter(|it| !lacks_itself && !it.is_empty());
    phrases.extend(further.map(|names| format!("and more is lacking in {}", listed(names))));
    phrases
}

/// Those that work somewhere come first.
fn rows<'a>(answer: &'a GpuSupport, gpu: &str) -> Vec<Row<'a>> {
    let entries = || answer.support.iter().filter(|it| it.gpu == gpu);
    let architectures: BTreeSet<&str> =
        entries().map(|it| it.architecture.as_str()).filter(|it| *it != ALL).collect();
    // Two packages of one origin never share a row, though their stems may be equal.
    let has_twin = |entry: &Support| {
        entries().any(|other| {
            other.package != entry.package
                && stem(&other.package) == stem(&entry.package)
                && other.origin == entry.origin
        })
    };
    let mut by_name: BTreeMap<_, Row> = BTreeMap::new();
    for entry in entries() {
        let name = if has_twin(entry) { entry.package.clone() } else { stem(&entry.package) };
        let row = by_name.entry((name, &entry.architecture)).or_insert_with(|| Row {
            names: Vec::new(),
            cells: vec![Vec::new(); answer.origins.len()],
        });
        let label = match architectures.len() {
            0 | 1 => entry.package.clone(),
            _ => format!("{}:{}", entry.package, entry.architecture),
        };
        if !row.names.contains(&label) {
            row.names.push(label);
        }
        let column = answer.origins.iter().position(|it| it.name == entry.origin);
        row.cells[column.unwrap_or_default()].push(entry);
    }
    let mut rows = Vec::from_iter(by_name.into_values());
    rows.sort_by_key(|row| row.cells.iter().flatten().all(|it| it.verdict.works != Some(true)));
    rows
}

/// With `shows_version`, or with several versions, each verdict follows its version.
fn cell(entries: &[&Support], shows_version: bool) -> Vec<String> {
    let mut lines = Vec::new();
    for entry in entries {
        let mut phrases = phrases(&entry.verdict, &entry.package, &entry.gpu);
        if shows_version || entries.len() > 1 {
            phrases[0] = format!("{}: {}", entry.version, phrases[0]);
        }
        lines.extend(phrases);
    }
    if lines.is_empty() { vec![ABSENT.to_owned()] } else { lines }
}

fn header(answer: &GpuSupport) -> Vec<&str> {
    ["Package"].into_iter().chain(answer.origins.iter().map(|it| it.name.as_str())).collect()
}

/// For each origin, how many packages work.
fn tally(answer: &GpuSupport, gpu: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for origin in &answer.origins {
        let entries =
            || answer.support.iter().filter(|it| it.gpu == gpu && it.origin == origin.name);
        let count = |works| entries().filter(|it| it.verdict.works == works).count();
        let about = listed(origin.architectures.iter().chain(&origin.date));
        let counts = match (entries().count(), count(Some(true)), count(None)) {
            (0, ..) => "no package has code for particular AMD GPUs".to_owned(),
            (all, works, 0) => format!("works for {works} of {}", counted(all, "package")),
            (all, works, unknown) => {
                format!("works for {works} of {}, unknown for {unknown}", counted(all, "package"))
            }
        };
        lines.push(format!("{} ({about}): {counts}.", origin.name));
    }
    lines
}

/// Why each unknown verdict is unknown.
fn unknown(answer: &GpuSupport) -> BTreeSet<String> {
    let undecided = answer.support.iter().filter(|it| it.verdict.works.is_none());
    undecided
        .map(|it| format!("{} ({}): {}", it.package, it.origin, joined(&it.verdict.unknown, "; ")))
        .collect()
}

fn write_notes(answer: &GpuSupport, page: &mut Page) {
    let unknown = unknown(answer);
    if !unknown.is_empty() {
        page.heading("Unknown", None);
        unknown.iter().for_each(|line| page.wrapped("  ", "    ", line));
    }
    page.gap();
    page.paragraph(MEANING);
    if answer.origins.len() > 1 {
        page.paragraph(&format!("\"{ABSENT}\": not there, or without such code there."));
    }
    let left_out: BTreeSet<&String> =
        answer.origins.iter().flat_map(|it| &it.without_gpu_code).collect();
    if !left_out.is_empty() {
        page.paragraph(&format!(
            "Not judged, as they are runtimes or use no code for particular AMD GPUs: {}.",
            abridged(left_out, SHOWN_NAMES)
        ));
    }
    if !answer.errors.is_empty() {
        let refused = counted(answer.errors.len(), "input");
        page.paragraph(&format!("INCOMPLETE: {refused} could not be read."));
    }
}

fn as_table(answer: &GpuSupport, mut page: Page) -> String {
    for gpu in &answer.gpus {
        page.heading(gpu, None);
        tally(answer, gpu).iter().for_each(|line| page.wrapped("  ", "    ", line));
        let rows = rows(answer, gpu);
        let cells = |row: &Row| {
            let verdicts = row.cells.iter().map(|it| cell(it, answer.origins.len() == 1));
            [row.names.clone()].into_iter().chain(verdicts).collect()
        };
        if !rows.is_empty() {
            page.table(&header(answer), rows.iter().map(cells));
        }
    }
    write_notes(answer, &mut page);
    page.finish()
}

fn as_markdown(answer: &GpuSupport, command: &str) -> String {
    let mut markdown = Markdown::default();
    let header = Vec::from_iter(header(answer).into_iter().map(code));
    let spans = |items: &[String]| listed(items.iter().map(|item| code(item)));
    for gpu in &answer.gpus {
        markdown.block(format!("## Packages on {}", code(gpu)));
        markdown.page(None, |page| tally(answer, gpu).iter().for_each(|line| page.paragraph(line)));
        let cells = |row: &Row| {
            let verdicts = row.cells.iter().map(|it| spans(&cell(it, true)));
            [spans(&row.names)].into_iter().chain(verdicts).collect()
        };
        let titles = Vec::from_iter(header.iter().map(String::as_str));
        markdown.table(&titles, rows(answer, gpu).iter().map(cells));
    }
    markdown.page(None, |page| write_notes(answer, page));
    markdown.gaps(&[], &answer.errors);
    markdown.finish(command)
}
