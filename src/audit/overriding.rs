//! Matches overrides with findings, and notices the ones that match nothing.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;

use super::Finding;
use crate::policy::overrides::Override;
use crate::rules::{Doubt, Observation, Party, Rule};

pub struct Overrides<'a> {
    all: &'a [Override],
    by_rule: BTreeMap<&'a str, Vec<(usize, &'a Override)>>,
    today: Date,
    used: BTreeSet<usize>,
    /// For each override whose rule gave a full verdict on what it covers, one such party.
    judged: BTreeMap<usize, Party>,
}

impl<'a> Overrides<'a> {
    pub fn new(all: &'a [Override], today: Date) -> Self {
        let mut by_rule: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        all.iter()
            .enumerate()
            .for_each(|(index, one)| by_rule.entry(&one.rule).or_default().push((index, one)));
        Overrides { all, by_rule, today, used: BTreeSet::new(), judged: BTreeMap::new() }
    }

    fn of_rule(&self, rule: &Rule) -> Vec<(usize, &'a Override)> {
        self.by_rule.get(rule.id).cloned().unwrap_or_default()
    }

    /// A finding is overridden as a whole or path by path. A file that no override names is news.
    pub fn apply(&mut self, rule: &Rule, observation: Observation) -> Finding {
        let Observation { message, paths, parties, .. } = &observation;
        let mut matching = self.of_rule(rule);
        matching.retain(|(_, candidate)| {
            covered(candidate, parties).is_some()
                && (candidate.fits(message)
                    || paths.iter().any(|path| candidate.fits_path(message, path)))
        });
        self.used.extend(matching.iter().map(|(index, _)| index));
        let (expired, valid): (Vec<&Override>, Vec<_>) = matching
            .iter()
            .map(|(_, found)| found)
            .partition(|found| found.expires.is_some_and(|last_day| last_day < self.today));
        let is_covered = valid.iter().any(|found| found.fits(message))
            || paths.iter().all(|path| valid.iter().any(|found| found.fits_path(message, path)));
        let mut finding = Finding::new(rule, observation);
        match valid.first() {
            Some(first) if is_covered => {
                finding.overridden = true;
                finding.override_reason = Some(first.reason.clone());
            }
            Some(first) => finding
                .evidence
                .push(format!("the override on line {} covers only some of the files", first.line)),
            None => finding.evidence.extend(expired.iter().filter_map(|found| {
                Some(format!("the override on line {} expired on {}", found.line, found.expires?))
            })),
        }
        finding
    }

    pub fn note_judged(&mut self, rule: &Rule, parties: &[Party], doubts: &[Doubt]) {
        for (index, candidate) in self.of_rule(rule) {
            if doubts.iter().all(|doubt| covered(candidate, &doubt.parties).is_none()) {
                self.judged.extend(covered(candidate, parties).map(|party| (index, party.clone())));
            }
        }
    }

    pub fn unused(&self) -> Vec<Observation> {
        let unused = self.judged.iter().filter(|(index, _)| !self.used.contains(index));
        let observe = |(&index, party): (&usize, &Party)| {
            let Override { file, line, text, .. } = &self.all[index];
            let mut observation =
                Observation::new(vec![party.clone()], format!("nothing matches `{text}`"))
                    .key(text);
            observation.sample.file = Some(file.clone());
            observation.evidence([format!("line {line} of {file}")]).at(file, *line)
        };
        unused.map(observe).collect()
    }
}

fn covered<'p>(candidate: &Override, parties: &'p [Party]) -> Option<&'p Party> {
    parties
        .iter()
        .find(|party| party.is_subject && candidate.covers(&party.package, &party.architecture))
}
