//! What an upload does to the packages that depend on it: each fault that they newly have.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use super::world::{Judge, ways_to_install};
use super::{Observation, PackageRef, RuleContext, RuleOutput, reported_on};
use crate::change::Pair;
use crate::facts::file_name;
use crate::resolve::Closure;
use crate::rules::{Check, Rule};
use crate::severity::Severity;
use crate::stack::Member;

/// A fault of `user` that the world without the upload lacks.
pub struct Fallout<'a> {
    pub user: &'a Member<'a>,
    pub rule: &'a Rule<'a>,
    pub observation: Observation,
    cause: &'a Pair<'a>,
}

impl<'a> Fallout<'a> {
    /// Those of the observations on a root that are new and more than info.
    pub fn of_each(
        context: &RuleContext<'a>,
        rule: &'a Rule<'a>,
        closure: &Closure<'a>,
        all: impl IntoIterator<Item = Observation>,
    ) -> Vec<Self> {
        let counts = |it: &Observation| {
            it.new.unwrap_or(it.is_fallout) && rule.severity_of(it) > Severity::Info
        };
        let blame = |observation| {
            let cause = context.ledger.detail(|| cause_of(context, closure, &observation))?;
            Some(Fallout { user: closure.root, rule, observation, cause })
        };
        all.into_iter().filter(counts).filter_map(blame).collect()
    }

    pub fn by_pair(all: Vec<Self>) -> HashMap<*const Pair<'a>, Vec<Self>> {
        let mut by_pair: HashMap<_, Vec<_>> = HashMap::new();
        all.into_iter()
            .for_each(|it| by_pair.entry(std::ptr::from_ref(it.cause)).or_default().push(it));
        by_pair
    }
}

/// The package of the upload that the fault involves; or else that had what it names; or else that
/// lost anything; or else the nearest.
fn cause_of<'a>(
    context: &RuleContext<'a>,
    closure: &Closure<'a>,
    fault: &Observation,
) -> Option<&'a Pair<'a>> {
    let named = fault.sample.text.as_deref().map(file_name);
    let pairs = context.dependents[closure.architecture].pairs_below(closure).into_iter();
    let best = pairs.min_by_key(|(upload, pair)| {
        let is_involved = pair.new.is_some_and(|it| fault.involved[1..].contains(&it.into()));
        let had_it = pair.old.zip(named).is_some_and(|(old, name)| {
            old.name() == name
                || old.package.provides().any(|it| it.name() == name)
                || upload
                    .before
                    .path_index()
                    .named(name)
                    .iter()
                    .any(|(holder, _)| *holder == old.index)
        });
        (!is_involved, !had_it, pair.new.is_some() && upload.dropped_paths(pair).is_empty())
    });
    best.map(|(_, pair)| pair)
}

fn unmet<'a>(closures: &[Closure<'a>]) -> HashSet<&'a str> {
    let unread = closures.iter().take(1).flat_map(Closure::members).filter(|it| it.is_unmet());
    unread.filter_map(|it| Some(it.contents.as_ref().err()?.description.as_str())).collect()
}

impl<'a> Judge<'_, 'a> {
    /// Applies every rule to a package that depends on the upload, with the upload and without.
    /// What could be read in neither world is not the upload's concern.
    pub(super) fn dependent(&mut self, root: &'a Member<'a>, architecture: &'a str) {
        let (context, stack) = (self.context, self.context.stack);
        let Some((before, old)) =
            self.before.and_then(|it| Some((it, it.stack.member_for(stack.package_of(root))?)))
        else {
            return;
        };
        let opened = context.dependents[architecture].opened_by(root);
        let closures =
            ways_to_install(context, root, architecture, true, opened.and_then(|it| it.new));
        let earlier = LazyCell::new(|| {
            ways_to_install(before, old, architecture, true, opened.and_then(|it| it.old))
        });
        // A part of the stack has its faults under their own rules, as it has without a baseline.
        let keeps_its_rules =
            context.is_in_stack(&closures[0]) && !closures[0].is_excluded_by_a_subject();
        let mut open = RuleOutput::default();
        for (rule, outcome) in context.rules.iter().zip(&mut self.outcomes) {
            let mut output = context.apply_to_closures(rule, &closures);
            if output.observations.is_empty()
                && output.account.misses.is_empty()
                && output.reasons.is_empty()
            {
                continue;
            }
            let was = before.apply_to_closures(rule, &earlier);
            output.compare_with(&was, rule, false);
            let RuleOutput { mut observations, reasons, account, .. } = output;
            if observations.iter().any(|it| it.new.is_none()) {
                open.account.misses.extend(was.account.misses.iter().cloned());
            } else if observations.iter().any(|it| it.new == Some(true)) {
                open.account.optional.extend(account.optional);
                open.account.questions.extend(account.questions);
            }
            open.account.misses.extend(account.misses.into_iter().filter(|it| !was.has_missed(it)));
            open.reasons.extend(reasons.into_iter().filter(|it| !was.reasons.contains(it)));
            let is_own = |it: &mut Observation| {
                keeps_its_rules
                    && rule.supplied_by.is_some()
                    && !it.is_fallout
                    && reported_on(&it.involved).is_some()
            };
            let own = RuleOutput {
                observations: observations.extract_if(.., is_own).collect(),
                ..RuleOutput::default()
            };
            outcome.add(own, Vec::new(), stack);
            self.fallout.extend(Fallout::of_each(context, rule, &closures[0], observations));
        }
        // Of a package that can no longer be installed, nothing more needs to be known.
        let is_open = !open.account.misses.is_empty()
            || !open.reasons.is_empty()
            || !open.account.optional.is_empty()
            || !open.account.questions.is_empty();
        if is_open
            && unmet(&closures).is_subset(&unmet(&earlier))
            && let Some(position) =
                context.rules.iter().position(|it| matches!(it.run, [Check::Fallout(_)]))
            && let Some((_, pair)) =
                context.dependents[architecture].pairs_below(&closures[0]).first()
        {
            self.outcomes[position].add(
                open,
                vec![PackageRef::from(pair.subject), root.into()],
                stack,
            );
        }
    }
}
