//! What the formats say of probes: those that passed, and how to repeat a failure.

use std::collections::BTreeMap;

use super::text_layout::Page;
use crate::engine::{Conclusion, Report};
use crate::fault::Reproducer;
use crate::formats::lossy;
use crate::phrases::{counted, listed, with_and};

/// A mail holds sources of up to so many lines in all. More are attached.
const INLINE_LINES: usize = 120;

/// For each package, `NAME (ARCHITECTURE): PROBE, PROBE`.
pub fn passed(report: &Report) -> Vec<String> {
    let mut by_package: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for it in report.probes.iter().filter(|it| it.result == Conclusion::Passed) {
        let probe = match it.not_counted.len() {
            0 => it.probe.clone(),
            count => format!("{} ({} not counted)", it.probe, counted(count, "failure")),
        };
        by_package.entry((&it.package, &it.architecture)).or_default().push(probe);
    }
    by_package
        .into_iter()
        .map(|((name, architecture), probes)| {
            format!("{name} ({architecture}): {}", listed(probes))
        })
        .collect()
}

pub fn write_passed(page: &mut Page, report: &Report) {
    let lines = passed(report);
    if !lines.is_empty() {
        page.heading("Probes that passed", None);
        lines.iter().for_each(|it| page.wrapped("  ", "    ", it));
    }
}

/// The sentence before the script.
pub fn lead(reproducer: &Reproducer) -> String {
    let files =
        reproducer.sources.iter().map(|it| &it.0).chain(reproducer.packages.iter().map(|it| &it.0));
    match Vec::from_iter(files) {
        names if names.is_empty() => "To repeat it, run this script:".to_owned(),
        names if names.len() > 4 => format!(
            "To repeat it, run this script. --reproducer DIR writes it with the {} files that it needs:",
            names.len()
        ),
        names => format!(
            "To repeat it, run this script beside {}. --reproducer DIR writes them all:",
            with_and(names)
        ),
    }
}

/// For a mail: the script, and its sources or what to attach.
pub fn write_for_a_mail(page: &mut Page, reproducer: &Reproducer) {
    page.heading(&format!("To repeat it, save this as {} and run it:", Reproducer::SCRIPT), None);
    page.gap();
    page.script(&reproducer.script);
    let texts =
        Vec::from_iter(reproducer.sources.iter().map(|(name, content)| (name, lossy(content))));
    let fits = |text: &String| {
        text.lines().all(|it| {
            it.len() <= page.style.width
                && it.chars().all(|it| it == '\t' || (' '..='~').contains(&it))
        })
    };
    let is_short = texts.iter().map(|(_, it)| it.lines().count()).sum::<usize>() <= INLINE_LINES;
    let (inline, attached): (Vec<_>, Vec<_>) =
        texts.iter().partition(|(_, text)| is_short && fits(text));
    for (name, text) in inline {
        page.heading(&format!("Beside it, as {name}:"), None);
        page.gap();
        text.lines().for_each(|it| page.line(&it.replace('\t', "  ")));
    }
    if !attached.is_empty() {
        page.gap();
        page.paragraph(&format!(
            "It needs the attached files beside it: {}.",
            listed(attached.iter().map(|it| it.0))
        ));
        page.paragraph(&format!(
            "[Attach them from DIR/{}, which --reproducer DIR writes.]",
            reproducer.name
        ));
    }
    if !reproducer.packages.is_empty() {
        page.gap();
        page.paragraph(&format!(
            "It installs the builds that were tried: {}.",
            listed(reproducer.packages.iter().map(|it| &it.0))
        ));
    }
}
