//! What one check gives back for one input: observations, and what it could not decide.

use std::collections::BTreeSet;
use std::fmt::Display;

use super::{Observation, PackageRef, Wanted};
use crate::phrases::listed;
use crate::resolve::Closure;
use crate::stack::{Account, Member, Miss};

#[derive(Default)]
pub struct RuleOutput {
    pub observations: Vec<Observation>,
    /// Each reason, with the packages that were not available.
    pub reasons: Vec<(String, BTreeSet<String>)>,
    pub wanted: Wanted,
    /// What the check is about, if it was given no package.
    pub involved: Vec<PackageRef>,
    /// What it tried to read and could not.
    pub account: Account,
}

/// The package on which something is reported: the first subject among those involved.
pub fn reported_on(involved: &[PackageRef]) -> Option<&PackageRef> {
    involved.iter().find(|package| package.is_subject)
}

impl RuleOutput {
    pub fn observe(&mut self, observation: Observation) {
        self.observations.push(observation);
    }

    /// For facts that were read in full and still allow no verdict.
    pub fn undecided(&mut self, reason: impl Display) {
        self.reasons.push((reason.to_string(), BTreeSet::new()));
    }

    /// Whether it missed the same thing.
    pub fn has_missed(&self, miss: &Miss) -> bool {
        self.account.misses.iter().any(|own| own.what() == miss.what())
    }

    /// Turns the account into reasons, worded for `subject`, and into what to fetch.
    pub fn settle(&mut self, subject: &str, can_ask: bool) {
        let Account { mut misses, optional, questions } = std::mem::take(&mut self.account);
        self.wanted.add(&misses, can_ask);
        self.wanted.add(&optional, can_ask);
        self.wanted.questions.extend(questions.into_iter().filter(|_| can_ask));
        misses.sort();
        misses.dedup();
        let mut unread = Vec::new();
        for miss in &misses {
            match miss {
                Miss::Gap { package, cause } if package == subject => self.undecided(cause),
                Miss::Gap { package, cause } => self.undecided(format!("{package}: {cause}")),
                Miss::Package { unread: package, .. } => unread.push(package),
            }
        }
        if !unread.is_empty() {
            let lead = if unread.iter().all(|it| it.is_absent) {
                "not in the suite"
            } else {
                "not available"
            };
            let names = listed(BTreeSet::from_iter(unread.iter().map(|it| &it.description)));
            self.reasons.push((
                format!("{lead}: {names}"),
                unread.iter().map(|it| it.name.clone()).collect(),
            ));
        }
    }
}

/// The root, and the known members that should supply what it asks for.
pub fn root_and<'a>(
    closure: &Closure<'a>,
    supplies: impl Fn(&Member<'a>) -> bool,
) -> Vec<PackageRef> {
    let known = closure.members().skip(1).filter(|member| !member.is_unmet());
    let suppliers = known.filter(|member| closure.stack.ledger.detail(|| supplies(member)));
    [closure.root].into_iter().chain(suppliers).map(PackageRef::from).collect()
}
