//! The table of which package is on which LLVM.

use std::collections::{BTreeMap, BTreeSet};

use super::page::{COLUMN_GAP, Page};
use crate::facts::{Profile, Survey};
use crate::formats::Major;
use crate::formats::architecture::ALL;
use crate::policy::Kind;
use crate::words::joined;

/// As many as fit into 80 columns beside a package's name.
const ARCHITECTURES_PER_TABLE: usize = 6;

/// The subjects, then the drivers and device libraries that were consulted, marked as context.
pub fn rows(survey: &Survey) -> impl Iterator<Item = (String, &Profile)> {
    let context = survey
        .context
        .iter()
        .filter(|profile| profile.kind != Some(Kind::Toolchain) && profile.llvm.is_some());
    let subjects = survey.packages.iter().map(|profile| (profile.name.clone(), profile));
    subjects.chain(context.map(|profile| (format!("({})", profile.name), profile)))
}

pub const CONTEXT_NOTE: &str = "A package in parentheses is context: consulted and not judged.";

pub fn has_context(survey: &Survey) -> bool {
    rows(survey).count() > survey.packages.len()
}

pub fn write(page: &mut Page, survey: &Survey) {
    let architectures: BTreeSet<&str> = rows(survey)
        .map(|(_, profile)| profile.architecture.as_str())
        .filter(|name| *name != ALL)
        .collect();
    if architectures.len() > 1 {
        by_architecture(page, survey, &Vec::from_iter(architectures));
    } else if rows(survey).next().is_some() {
        by_package(page, survey);
    }
    if has_context(survey) {
        page.paragraph(CONTEXT_NOTE);
    }
}

fn by_package(page: &mut Page, survey: &Survey) {
    const HEADER: [&str; 6] = ["Package", "Version", "Arch", "Declared", "Linked", "Bitcode"];
    const VERSION: usize = 1;
    let row = |(name, profile): (String, &Profile)| -> Vec<Vec<String>> {
        let identity =
            [name, profile.version.clone(), profile.architecture.clone()].map(|text| vec![text]);
        identity
            .into_iter()
            .chain([profile.declared(), profile.linked(), profile.producers()].map(Vec::from_iter))
            .collect()
    };
    let mut rows: Vec<_> = rows(survey).map(row).collect();
    let width = |column: usize| {
        rows.iter()
            .flat_map(|row| &row[column])
            .map(String::len)
            .fold(HEADER[column].len(), usize::max)
    };
    let taken: usize = (0..HEADER.len())
        .filter(|&column| column != VERSION)
        .map(|column| width(column) + COLUMN_GAP)
        .sum();
    for row in &mut rows {
        row[VERSION] = folded(&row[VERSION][0], page.style.width.saturating_sub(taken));
    }
    page.table(&HEADER, rows);
}

/// A version that is too long for its column, broken after a `+`, `-` or `~`.
fn folded(version: &str, room: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for part in version.split_inclusive(['+', '-', '~']) {
        match lines.last_mut().filter(|line| line.len() + part.len() <= room) {
            Some(line) => line.push_str(part),
            None => lines.push(part.to_owned()),
        }
    }
    lines
}

fn by_architecture(page: &mut Page, survey: &Survey, architectures: &[&str]) {
    let mut by_name: BTreeMap<(bool, &str), (String, Vec<&Profile>)> = BTreeMap::new();
    for (label, profile) in rows(survey) {
        by_name
            .entry((label != profile.name, &profile.name))
            .or_insert((label, Vec::new()))
            .1
            .push(profile);
    }
    let newest = |profiles: &[&Profile]| profiles.iter().filter_map(|profile| profile.llvm).max();
    let lags = |major: Major, profiles: &[&Profile]| Some(major) < newest(profiles);
    let cell = |profiles: &[&Profile], architecture: &str| {
        let there = profiles
            .iter()
            .filter(|profile| [architecture, ALL].contains(&profile.architecture.as_str()));
        let describe = |profile: &&Profile| match profile.llvm {
            Some(major) => format!("{major}{}", if lags(major, profiles) { " *" } else { "" }),
            None => "none".to_owned(),
        };
        Some(joined(there.map(describe).collect::<BTreeSet<_>>(), ", "))
            .into_iter()
            .filter(|text| !text.is_empty())
            .collect()
    };
    for columns in architectures.chunks(ARCHITECTURES_PER_TABLE) {
        let row = |(label, profiles): &(String, Vec<&Profile>)| {
            [vec![label.clone()]]
                .into_iter()
                .chain(columns.iter().map(|architecture| cell(profiles, architecture)))
                .collect()
        };
        page.table(&[&["LLVM of package"], columns].concat(), by_name.values().map(row));
    }
    if by_name.values().any(|(_, profiles)| {
        profiles.iter().filter_map(|profile| profile.llvm).any(|major| lags(major, profiles))
    }) {
        page.paragraph("* Older than the same package's LLVM elsewhere.");
    }
}
