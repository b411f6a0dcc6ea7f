//! Judges the context packages that use a subject.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::judge::Judge;
use crate::change::{Change, Dependent, Dependents};
use crate::fault::{Found, PackageRef, reported_on};
use crate::resolve::Closure;
use crate::rules::{Output, Rule, World};
use crate::stack::Member;

impl<'a> Judge<'_, 'a> {
    /// Those that depend on what an upload changes. Every rule judges each with the upload and
    /// without, and what is new is the upload's doing.
    pub(super) fn dependents(&mut self, architecture: &'a str, dependents: &Dependents<'a>) {
        dependents.all().for_each(|it| self.dependent(it, architecture, dependents));
    }

    fn dependent(
        &mut self,
        dependent: &Dependent<'a>,
        architecture: &'a str,
        dependents: &Dependents<'a>,
    ) {
        let (world, Some(before), user) = (self.world, self.before, dependent.after) else {
            return;
        };
        let beside = dependent.beside.map(|it| it.pair);
        let now = ways_to_install(world, user, architecture, beside.and_then(|it| it.new));
        let earlier = LazyCell::new(|| {
            ways_to_install(before, dependent.before, architecture, beside.and_then(|it| it.old))
        });
        let suspects = LazyCell::new(|| dependents.changes_below(&earlier, &now));

        let mut doubts = Output::default();
        for (position, rule) in world.rules.iter().enumerate() {
            let mut output = world.apply_to_closures(rule, &now);
            if output.is_clean() {
                continue;
            }
            let was = before.apply_to_closures(rule, &earlier);
            self.mark_new(rule, &mut output, &was);
            add_new_doubts(&mut doubts, &output, &was);

            let (own, caused): (Vec<_>, Vec<_>) = output
                .found
                .into_iter()
                .partition(|it| stays_with_its_rule(world, rule, &now[0], it));
            self.outcomes[position].add_faults(own);
            self.blame(rule, user, caused, &suspects);
        }

        // Of a package that can no longer be installed, nothing more needs to be known.
        if doubts.has_doubts()
            && unmet(&now).is_subset(&unmet(&earlier))
            && let Some(&cause) = suspects.first()
        {
            self.doubt(cause, Some(user), doubts);
        }
    }

    /// What is not known of the users of a package leaves the rule about reverse dependencies unchecked.
    pub(super) fn doubt(&mut self, cause: Change, user: Option<&Member>, doubts: Output<'a>) {
        let involved = [cause.pair.subject]
            .into_iter()
            .map(PackageRef::from)
            .chain(user.map(PackageRef::from));
        if let Some(outcome) = self.outcomes.iter_mut().find(|it| it.rule.judges_fallout()) {
            outcome.add(doubts, involved.collect(), self.world.stack);
        }
    }

    /// Those that use a subject with no change to compare: the parts of the stack, and what was read
    /// anyway. Only the rules in whose faults that subject could have a part are applied.
    pub(super) fn other_users(&mut self, architecture: &'a str, dependents: &Dependents<'a>) {
        let stack = self.world.stack;
        let reaching = stack.graph.reaching(0..stack.subjects().len(), architecture);
        let is_user = |it: &&Member| {
            reaching.contains(&it.index)
                && it.is_on(architecture)
                && !it.is_subject
                && !it.is_superseded
                && !dependents.contains(it)
        };
        for user in
            stack.packages().iter().filter(is_user).filter(|it| it.role.is_some() || it.is_read())
        {
            let closure = stack.closure(user, architecture);
            if !closure.is_excluded_by_a_subject() {
                closure.with_variants().iter().for_each(|it| self.other_user(it));
            }
        }
    }

    fn other_user(&mut self, closure: &Closure<'a>) {
        let (world, user) = (self.world, closure.root);
        // An upload that changes nothing below a package is no reason to fetch that.
        let is_suspect = |it: &&Member| it.is_subject && (user.is_read() || !world.has_pair(it));
        let subjects = Vec::from_iter(closure.members().filter(is_suspect));
        for outcome in &mut self.outcomes {
            let Some(supplies) = outcome.rule.supplied_by else { continue };
            let suppliers =
                subjects.iter().filter(|it| world.ledger.may_hold(|| supplies(world, closure, it)));
            let involved = Vec::from_iter(
                [&user].into_iter().chain(suppliers).map(|&it| PackageRef::from(it)),
            );
            if involved.len() > 1 {
                let output = world.apply_to_closures(outcome.rule, std::slice::from_ref(closure));
                outcome.add(output, involved, world.stack);
            }
        }
    }
}

/// A part of the stack has its faults under their own rules, as it has without a baseline, if they
/// involve a subject.
fn stays_with_its_rule<'a>(
    world: &World<'a>,
    rule: &Rule,
    closure: &Closure<'a>,
    found: &Found,
) -> bool {
    rule.supplied_by.is_some()
        && !found.topic().blames_a_dependency
        && reported_on(&found.topic().involved).is_some()
        && world.is_in_stack(closure)
        && !closure.is_excluded_by_a_subject()
}

/// What could be read in neither world is not the upload's concern.
fn add_new_doubts(doubts: &mut Output, now: &Output, before: &Output) {
    doubts.account.misses.extend(now.misses_beyond(before));
    doubts.reasons.extend(now.reasons.iter().filter(|it| !before.reasons.contains(it)).cloned());
    if !now.found.is_empty() {
        doubts.account.misses.extend(before.misses_beyond(now));
    }
    // These could withdraw a new fault, or improve its advice.
    if now.found.iter().any(|it| it.is_new == Some(true)) {
        doubts.account.optional.extend(now.account.optional.iter().cloned());
        doubts.account.questions.extend(now.account.questions.iter().cloned());
    }
}

/// The dependencies that nothing meets, as apt would install it.
fn unmet<'a>(ways: &[Closure<'a>]) -> HashSet<&'a str> {
    let members = ways.iter().take(1).flat_map(Closure::members).filter(|it| it.is_unmet());
    members.filter_map(|it| Some(it.contents.as_ref().err()?.description.as_str())).collect()
}

/// What only an index tells of is judged as apt would install it, and in no other way.
fn ways_to_install<'a>(
    world: &World<'a>,
    user: &'a Member<'a>,
    architecture: &str,
    beside: Option<&'a Member<'a>>,
) -> Vec<Closure<'a>> {
    let Some(architecture) = world.stack.view_for(architecture) else { return Vec::new() };
    let mut closure = world.stack.closure(user, architecture);
    (closure.is_dependent, closure.beside) = (true, beside);
    if user.is_read() || user.role.is_some() { closure.with_variants() } else { vec![closure] }
}
