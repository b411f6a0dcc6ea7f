//! What changed between two audits.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Serialize;

use crate::audit::{Finding, Report, Unchecked};
use crate::error::Error;
use crate::facts::{Profile, stem};
use crate::formats::Major;
use crate::formats::architecture::ALL;

#[derive(Serialize)]
pub struct Diff<'a> {
    pub packages: Vec<PackageDiff<'a>>,
    pub new_findings: Vec<&'a Finding>,
    pub gone_findings: Vec<&'a Finding>,
    /// Old findings whose rule could not be checked on the new side, so they may still be there.
    pub undecided_findings: Vec<&'a Finding>,
    pub unchecked: &'a [Unchecked],
    pub errors: Vec<&'a Error>,
}

#[derive(Serialize)]
pub struct PackageDiff<'a> {
    pub old: Option<Identity<'a>>,
    pub new: Option<Identity<'a>>,
    pub changes: Vec<Change>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Identity<'a> {
    pub name: &'a str,
    pub architecture: &'a str,
    pub version: &'a str,
    pub llvm: Option<Major>,
}

#[derive(Serialize)]
pub struct Change {
    pub what: &'static str,
    pub old: BTreeSet<String>,
    pub new: BTreeSet<String>,
}

type Aspect = (&'static str, fn(&Profile) -> BTreeSet<String>);

const ASPECTS: &[Aspect] = &[
    ("declared LLVM", Profile::declared),
    ("linked LLVM", Profile::linked),
    ("LLVM relations", |profile| {
        profile.pins.iter().filter(|pin| pin.field.is_some()).map(|pin| pin.text.clone()).collect()
    }),
    ("built with", |profile| profile.built_with.iter().cloned().collect()),
    ("bitcode producer", Profile::producers),
    ("modules", |profile| {
        [profile.targets.iter().map(|group| group.modules).sum::<usize>().to_string()].into()
    }),
    ("targets", |profile| profile.targets.iter().flat_map(|group| group.triples.clone()).collect()),
    ("target CPUs", |profile| {
        profile.targets.iter().flat_map(|group| group.cpus.clone()).collect()
    }),
    ("inferred flags", Profile::inferred_flags),
    ("recorded flags", Profile::recorded_flags),
    ("host hardening", |profile| profile.host.hardening.clone()),
    ("host flags", |profile| profile.host.recorded_flags.iter().cloned().collect()),
    ("configuration", |profile| profile.host.configurations.clone()),
];

/// What two packages must share to be paired, from the surest on.
const PAIRINGS: &[fn(&Profile) -> String] = &[
    |profile| format!("{} {}", profile.name, profile.architecture),
    |profile| format!("{} {}", stem(&profile.name), profile.architecture),
];

impl<'a> Diff<'a> {
    pub fn between(old: &'a Report, new: &'a Report) -> Self {
        let pairs = pair(&old.survey.packages, &new.survey.packages);
        let renamed: HashMap<(&str, &str), (&str, &str)> =
            pairs.iter().filter_map(|&(old, new)| Some((place(old?), place(new?)))).collect();
        let now = |finding: &'a Finding| {
            let own = (finding.package.as_str(), finding.architecture.as_str());
            renamed.get(&own).copied().unwrap_or(own)
        };
        let before: HashSet<_> =
            old.live_findings().map(|finding| cause(finding, now(finding))).collect();
        let own_cause =
            |finding: &'a Finding| cause(finding, (&finding.package, &finding.architecture));
        let after: HashSet<_> = new.findings.iter().map(own_cause).collect();
        let is_undecided = |finding: &&'a Finding| {
            new.unchecked.iter().any(|unchecked| {
                unchecked.rule == finding.rule && unchecked.package == now(finding).0
            })
        };
        let (undecided_findings, gone_findings) = old
            .live_findings()
            .filter(|finding| !after.contains(&cause(finding, now(finding))))
            .partition(is_undecided);
        let mut packages: Vec<_> =
            pairs.iter().map(|&(old, new)| PackageDiff::of(old, new)).collect();
        packages.sort_by_key(|package| package.new.or(package.old));
        Diff {
            packages,
            new_findings: new
                .live_findings()
                .filter(|finding| !before.contains(&own_cause(finding)))
                .collect(),
            gone_findings,
            undecided_findings,
            unchecked: &new.unchecked,
            errors: old.errors().iter().chain(new.errors()).collect(),
        }
    }
}

fn place(profile: &Profile) -> (&str, &str) {
    (&profile.name, &profile.architecture)
}

/// What makes a finding the same on both sides.
fn cause<'a>(finding: &'a Finding, (package, architecture): (&'a str, &'a str)) -> [&'a str; 4] {
    [&finding.rule, if finding.is_stack_wide { "" } else { package }, architecture, &finding.key]
}

type Pair<'a> = (Option<&'a Profile>, Option<&'a Profile>);

fn pair<'a>(old: &'a [Profile], new: &'a [Profile]) -> Vec<Pair<'a>> {
    let mut left: [Vec<&Profile>; 2] = [old.iter().collect(), new.iter().collect()];
    let mut pairs = Vec::new();
    for key in PAIRINGS {
        let mut groups: BTreeMap<String, [Vec<&Profile>; 2]> = BTreeMap::new();
        for (side, profiles) in left.iter_mut().enumerate() {
            profiles.sort_by_key(|profile| profile.llvm);
            profiles
                .drain(..)
                .for_each(|profile| groups.entry(key(profile)).or_default()[side].push(profile));
        }
        for [mut old, mut new] in groups.into_values() {
            // Of several, such as libclc-14 and libclc-15, the newest go together.
            while !old.is_empty() && !new.is_empty() {
                pairs.push((old.pop(), new.pop()));
            }
            left[0].append(&mut old);
            left[1].append(&mut new);
        }
    }
    let [old, mut new] = left;
    for profile in old {
        let successor = new.iter().rposition(|candidate| {
            succeeds(candidate, profile, new.len() == 1 && pairs.is_empty())
        });
        pairs.push((Some(profile), successor.map(|index| new.remove(index))));
    }
    pairs.extend(new.into_iter().map(|profile| (None, Some(profile))));
    pairs
}

/// A package that moved to or from `all`, or the only one of its component on either side.
fn succeeds(new: &Profile, old: &Profile, is_only_one: bool) -> bool {
    let shares_architecture = new.architecture == old.architecture
        || [old, new].iter().any(|profile| profile.architecture == ALL);
    let is_same_component = new.component.is_some() && new.component == old.component;
    (stem(&new.name) == stem(&old.name) && (shares_architecture || is_only_one))
        || (is_only_one && is_same_component)
}

impl<'a> PackageDiff<'a> {
    fn of(old: Option<&'a Profile>, new: Option<&'a Profile>) -> Self {
        let identity = |profile: &'a Profile| Identity {
            name: &profile.name,
            architecture: &profile.architecture,
            version: &profile.version,
            llvm: profile.llvm,
        };
        let changes = old.zip(new).into_iter().flat_map(|(old, new)| {
            ASPECTS.iter().map(|(what, of)| Change { what, old: of(old), new: of(new) })
        });
        PackageDiff {
            old: old.map(identity),
            new: new.map(identity),
            changes: changes.filter(|change| change.old != change.new).collect(),
        }
    }
}
