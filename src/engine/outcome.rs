//! All that one rule found in a world, over all the inputs that it was given.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Display;

use crate::fault::{Fault, Found, PackageRef, reported_on};
use crate::rules::{Output, Rule};
use crate::stack::{Stack, Wanted};

pub struct Outcome<'a> {
    pub rule: &'a Rule<'a>,
    pub found: Vec<Found<'a>>,
    pub undecided: Vec<Undecided>,
    pub wanted: Wanted,
    /// A package for all architectures is judged on each, and shows the same faults there.
    seen: BTreeSet<Sighting>,
    /// Each package with each file for which a topic that does not yield involves it.
    claimed: HashSet<(String, String)>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Sighting {
    subject: PackageRef,
    stack_wide: Option<String>,
    key: String,
    fault: Fault,
    /// It may be old on one architecture and new on another.
    is_old: bool,
}

/// Something that is neither a pass nor a fault.
pub struct Undecided {
    pub involved: Vec<PackageRef>,
    pub reason: String,
    /// The packages that were not available.
    pub needs: BTreeSet<String>,
}

impl<'a> Outcome<'a> {
    pub fn new(rule: &'a Rule<'a>) -> Self {
        let (found, undecided, wanted, seen, claimed) = Default::default();
        Outcome { rule, found, undecided, wanted, seen, claimed }
    }

    /// Takes what a check gave for `involved`. What involves no subject is dropped.
    pub fn add(&mut self, mut output: Output<'a>, involved: Vec<PackageRef>, stack: &Stack) {
        self.add_faults(std::mem::take(&mut output.found));
        let Some(subject) = reported_on(&involved) else { return };
        output.settle(&subject.package, stack.has_contents());
        self.wanted.extend(output.wanted);
        for (reason, needs) in output.reasons {
            self.undecided.push(Undecided { involved: involved.clone(), reason, needs });
        }
    }

    pub fn add_faults(&mut self, all: impl IntoIterator<Item = Found<'a>>) {
        for found in all {
            let topic = found.topic();
            let Some(subject) = reported_on(&topic.involved) else { continue };
            let claim =
                |it: &PackageRef| Some((it.package.clone(), found.fault.path()?.to_owned()));
            if !topic.yields {
                self.claimed.extend(topic.involved.iter().filter_map(claim));
            } else if claim(subject).is_some_and(|it| self.claimed.contains(&it)) {
                continue;
            }
            let (stack_wide, key) = (topic.stack_wide.clone(), topic.key.clone());
            if self.seen.insert(Sighting {
                subject: subject.clone(),
                stack_wide,
                key,
                fault: found.fault.clone(),
                is_old: found.is_new == Some(false),
            }) {
                self.found.push(found);
            }
        }
    }

    pub fn leave_open(&mut self, package: PackageRef, reason: impl Display) {
        self.undecided.push(Undecided {
            involved: vec![package],
            reason: reason.to_string(),
            needs: BTreeSet::new(),
        });
    }
}
