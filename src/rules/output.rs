//! What one check gives back for one input: faults, and what it could not decide.

use std::collections::BTreeSet;
use std::fmt::Display;

use crate::fault::{Fault, Found, PackageRef, Topic, Wording};
use crate::phrases::listed;
use crate::resolve::Closure;
use crate::stack::{Account, Member, Miss, Wanted};

#[derive(Default)]
pub struct Output<'a> {
    pub found: Vec<Found<'a>>,
    /// Each reason, with the packages that were not available.
    pub reasons: Vec<(String, BTreeSet<String>)>,
    pub wanted: Wanted,
    /// What the check is about, if it was given no package.
    pub involved: Vec<PackageRef>,
    /// What it tried to read and could not.
    pub account: Account,
    /// Each fault with its topic's key. Several ways to install a package may show the same one.
    seen: BTreeSet<(String, Fault)>,
}

impl<'a> Output<'a> {
    /// Each fault comes with a detail. `word` is called later, with those of some of the faults.
    pub fn report<T: Clone + 'a>(
        &mut self,
        topic: Topic,
        all: impl IntoIterator<Item = (Fault, T)>,
        word: impl Fn(&[T]) -> Wording + 'a,
    ) {
        let mut all = Vec::from_iter(all);
        all.retain(|(fault, _)| self.seen.insert((topic.key.clone(), fault.clone())));
        self.found.extend(topic.with(all, word));
    }

    /// For faults that read the same, whichever of them are shown.
    pub fn report_alike(
        &mut self,
        topic: Topic,
        faults: impl IntoIterator<Item = Fault>,
        wording: Wording,
    ) {
        self.report(topic, faults.into_iter().map(|it| (it, ())), move |_| wording.clone());
    }

    /// For facts that were read in full and still allow no verdict.
    pub fn undecided(&mut self, reason: impl Display) {
        self.reasons.push((reason.to_string(), BTreeSet::new()));
    }

    /// Whether it found nothing, and left nothing open.
    pub fn is_clean(&self) -> bool {
        self.found.is_empty() && self.account.misses.is_empty() && self.reasons.is_empty()
    }

    /// Whether anything could not be decided, or is worth fetching.
    pub fn has_doubts(&self) -> bool {
        let Account { misses, optional, questions } = &self.account;
        !(misses.is_empty()
            && optional.is_empty()
            && questions.is_empty()
            && self.reasons.is_empty())
    }

    /// What it could not read and `other` could.
    pub fn misses_beyond(&self, other: &Output) -> Vec<Miss> {
        let theirs = BTreeSet::from_iter(other.account.misses.iter().map(Miss::what));
        self.account.misses.iter().filter(|it| !theirs.contains(&it.what())).cloned().collect()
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
                Miss::Gap { package, cause, .. } if package == subject => self.undecided(cause),
                Miss::Gap { package, cause, .. } => self.undecided(format!("{package}: {cause}")),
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
    let suppliers = known.filter(|member| closure.stack.ledger.unrecorded(|| supplies(member)));
    [closure.root].into_iter().chain(suppliers).map(PackageRef::from).collect()
}
