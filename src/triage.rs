//! What a crash log shows: LLVM versions, drivers, and the symptoms of known faults.

use std::collections::BTreeSet;
use std::ops::Range;

use regex::Regex;
use serde::Serialize;

use crate::formats::Major;
use crate::formats::crash_log::{CrashLog, compacted};
use crate::policy::{Component, Kind, PinList, Policy, Symptom};
use crate::rules;
use crate::words::listed;

#[derive(Serialize)]
pub struct Triage {
    /// Every major that the log names, and those among them whose library is in the process.
    pub llvm: BTreeSet<Major>,
    pub loaded: BTreeSet<Major>,
    pub drivers: BTreeSet<String>,
    pub refused_bitcode: BTreeSet<RefusedBitcode>,
    pub matches: Vec<Match>,
}

/// From LLVM's `Producer: ... Reader: ...` error.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct RefusedBitcode {
    pub producer: String,
    pub reader: String,
}

#[derive(Serialize)]
pub struct Match {
    pub rule: String,
    pub summary: String,
    /// The parts of the log that match.
    pub text: Vec<String>,
    pub note: Option<String>,
    pub fix: String,
    pub references: Vec<String>,
}

impl Triage {
    pub fn of(text: &str, policy: &Policy) -> Self {
        let log = CrashLog::new(text);
        let catalogue = &policy.catalogue;
        let majors =
            |list| catalogue.pins(list).finder().majors_in(&log.compact).collect::<BTreeSet<_>>();
        let is_seen = |component: &&Component| {
            component.kind == Kind::Driver
                && component.seen_as.iter().any(|phrase| find(&log, phrase).is_some())
        };
        let loaded = majors(PinList::LoadedInLog);
        let mut triage = Triage {
            llvm: &loaded | &majors(PinList::NamedInLog),
            loaded,
            drivers: catalogue
                .components
                .iter()
                .filter(is_seen)
                .map(|component| component.name.clone())
                .collect(),
            refused_bitcode: refused_bitcode(&log),
            matches: Vec::new(),
        };
        for rule in rules::all(policy) {
            let mut symptoms = policy.symptoms.iter().filter(|symptom| symptom.rule() == rule.id);
            if let Some((symptom, text)) =
                symptoms.find_map(|symptom| Some((symptom, triage.shows(symptom, &log)?)))
            {
                triage.matches.push(Match {
                    rule: rule.id.to_owned(),
                    summary: rule.summary.to_owned(),
                    text,
                    note: symptom.note.clone(),
                    fix: rule.fix.to_owned(),
                    references: rule.references.lines().map(str::to_owned).collect(),
                });
            }
        }
        triage
    }

    /// The matching text, if the log has the symptom.
    fn shows(&self, symptom: &Symptom, log: &CrashLog) -> Option<Vec<String>> {
        if !symptom.llvm.is_empty()
            && !self.llvm.is_empty()
            && !symptom.llvm.iter().any(|major| self.llvm.contains(major))
        {
            return None;
        }
        let mut ranges: Vec<Range<usize>> =
            symptom.all.iter().map(|phrase| find(log, phrase)).collect::<Option<_>>()?;
        if !symptom.any.is_empty() {
            ranges.push(symptom.any.iter().find_map(|phrase| find(log, phrase))?);
        }
        ranges.sort_by_key(|range| range.start);
        let mut text: Vec<String> = ranges.into_iter().map(|range| log.excerpt(range)).collect();
        text.dedup();
        if symptom.two_llvms {
            text.push(
                (self.loaded.len() > 1)
                    .then(|| format!("libraries of LLVM {}", listed(&self.loaded)))?,
            );
        }
        if symptom.newer_producer {
            let is_newer = |error: &&RefusedBitcode| {
                Major::in_version(&error.producer) > Major::in_version(&error.reader)
            };
            let RefusedBitcode { producer, reader } = self.refused_bitcode.iter().find(is_newer)?;
            text.push(format!("Producer: {producer} Reader: {reader}"));
        }
        Some(text)
    }
}

fn find(log: &CrashLog, phrase: &str) -> Option<Range<usize>> {
    let phrase = compacted(phrase);
    log.compact.find(&phrase).map(|start| start..start + phrase.len())
}

fn refused_bitcode(log: &CrashLog) -> BTreeSet<RefusedBitcode> {
    const KEPT: usize = 100;
    let error = Regex::new(
        r"Producer:(LLVM[0-9][0-9A-Za-z.+~-]{0,60}?)Reader:(LLVM[0-9]+(?:\.[0-9]+){0,2})",
    )
    .expect("a valid pattern");
    let found = error.captures_iter(&log.compact).take(KEPT);
    found
        .map(|parts| RefusedBitcode { producer: parts[1].to_owned(), reader: parts[2].to_owned() })
        .collect()
}
