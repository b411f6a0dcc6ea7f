//! The output of `triage`.

use std::io::{self, Write};

use super::text_layout::Page;
use super::{Format, Run, json};
use crate::triage::Triage;
use crate::words::{counted, listed};

pub fn render(triage: &Triage, format: Format, run: Run, out: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Json => json::document("triage", triage, out),
        _ => out.write_all(as_table(triage, Page::new(run.style)).as_bytes()),
    }
}

fn as_table(triage: &Triage, mut page: Page) -> String {
    let or_none = |list: String| vec![if list.is_empty() { "none seen".to_owned() } else { list }];
    let mut seen = vec![
        ("LLVM", or_none(listed(&triage.llvm))),
        (
            "Versions",
            Vec::from_iter((!triage.versions.is_empty()).then(|| listed(&triage.versions))),
        ),
        ("Drivers", or_none(listed(&triage.drivers))),
    ];
    for platform in &triage.platforms {
        let devices = platform.devices.map(|count| match count {
            0 => "it has no device".to_owned(),
            _ => counted(count, "device"),
        });
        seen.push((
            "Platform",
            [platform.name.clone()]
                .into_iter()
                .chain(platform.version.clone())
                .chain(devices)
                .collect(),
        ));
    }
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
            (if found.is_rule { "Fix" } else { "Next" }, fix.into_iter().collect()),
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
