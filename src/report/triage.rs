//! The output of `triage`.

use clap::ValueEnum;

use super::json;
use super::page::{Page, Style};
use crate::triage::Triage;
use crate::words::listed;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum TriageFormat {
    /// For a terminal
    Table,
    /// For programs
    Json,
}

pub fn render(triage: &Triage, format: TriageFormat, style: Style) -> String {
    match format {
        TriageFormat::Table => as_table(triage, Page::new(style)),
        TriageFormat::Json => json::document("triage", triage),
    }
}

fn as_table(triage: &Triage, mut page: Page) -> String {
    let or_none = |list: String| vec![if list.is_empty() { "none seen".to_owned() } else { list }];
    let mut seen = vec![
        ("LLVM", or_none(listed(&triage.llvm))),
        ("Drivers", or_none(listed(&triage.drivers))),
    ];
    if triage.loaded.len() > 1 {
        seen.push((
            "Note",
            vec![format!("more than one LLVM is in the process: {}", listed(&triage.loaded))],
        ));
    }
    for error in &triage.refused_bitcode {
        seen.push((
            "Note",
            vec![format!("{} refused bitcode that {} wrote", error.reader, error.producer)],
        ));
    }
    page.heading("Seen in the log", None);
    page.fields(&seen);
    for found in &triage.matches {
        page.heading(&format!("{}: {}", found.rule, found.summary), None);
        let fix = Some(found.fix.clone()).filter(|fix| !fix.is_empty());
        page.fields(&[
            ("Matched", found.text.clone()),
            ("Note", found.note.iter().cloned().collect()),
            ("Fix", fix.into_iter().collect()),
            ("See", found.references.clone()),
        ]);
    }
    page.gap();
    if triage.matches.is_empty() {
        page.paragraph("No known issue or rule matches this log.");
    }
    page.paragraph("For the packages behind it, ask the reporter for the output of:");
    page.command("ocl-audit inspect --installed --format markdown");
    page.finish()
}
