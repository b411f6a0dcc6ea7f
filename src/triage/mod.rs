//! What a crash log shows: LLVM versions, drivers, and the symptoms of known faults.

mod platforms;

use std::collections::BTreeSet;
use std::ops::Range;

use regex::Regex;
use serde::Serialize;

use self::platforms::Platform;
use crate::formats::Major;
use crate::formats::logs::crash_log::{CrashLog, compacted};
use crate::policy::{Component, PinList, Policy, Role, Symptom};
use crate::rules;
use crate::words::listed;

const KEPT: usize = 100;

#[derive(Serialize)]
pub struct Triage {
    /// Every major that the log names, and those among them whose library is in the process.
    pub llvm: BTreeSet<Major>,
    pub loaded: BTreeSet<Major>,
    /// The same in full, with any suffix.
    pub versions: BTreeSet<String>,
    pub platforms: Vec<Platform>,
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
    /// The id of a rule, or of a cause that no rule checks.
    pub rule: String,
    pub is_rule: bool,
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
            component.kind == Role::Driver
                && component.seen_as.iter().any(|phrase| find(&log, phrase).is_some())
        };
        let loaded = majors(PinList::LoadedInLog);
        let mut triage = Triage {
            llvm: &loaded | &majors(PinList::NamedInLog),
            loaded,
            versions: versions(&log),
            platforms: platforms::platforms(&log.readable),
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
                    is_rule: true,
                    summary: rule.summary.to_owned(),
                    text,
                    note: symptom.note.clone(),
                    fix: rule.fix.to_owned(),
                    references: rule.references.lines().map(str::to_owned).collect(),
                });
            }
        }
        for cause in &policy.causes {
            if let Some((symptom, text)) =
                cause.symptoms.iter().find_map(|it| Some((it, triage.shows(it, &log)?)))
            {
                triage.matches.push(Match {
                    rule: cause.id.clone(),
                    is_rule: false,
                    summary: cause.summary.clone(),
                    text,
                    note: symptom.note.clone(),
                    fix: cause.fix.clone(),
                    references: cause.references.clone(),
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
        if symptom.none.iter().any(|phrase| find(log, phrase).is_some()) {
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

fn versions(log: &CrashLog) -> BTreeSet<String> {
    let version = Regex::new(
        r"(?:LLVM(?: version)?|clang version):? ?(\d{1,2}\.\d+\.\d+(?:git|svn|-?rc\d+)?)",
    )
    .expect("a valid pattern");
    version.captures_iter(&log.readable).take(KEPT).map(|found| found[1].to_owned()).collect()
}

fn refused_bitcode(log: &CrashLog) -> BTreeSet<RefusedBitcode> {
    let error = Regex::new(
        r"Producer:(LLVM[0-9][0-9A-Za-z.+~-]{0,60}?)Reader:(LLVM[0-9]+(?:\.[0-9]+){0,2}(?:[0-9A-Za-z.+~-]{1,40}\)|git|svn)?)",
    )
    .expect("a valid pattern");
    let found = error.captures_iter(&log.compact).take(KEPT);
    found
        .map(|parts| RefusedBitcode {
            producer: parts[1].to_owned(),
            reader: parts[2].trim_end_matches(')').to_owned(),
        })
        .collect()
}
