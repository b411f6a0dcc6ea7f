//! Decides which package of an upload is to blame for a fault that another package newly has.

use std::collections::HashMap;

use super::judge::Judge;
use crate::change::{Change, Pair};
use crate::facts::file_name;
use crate::fault::Found;
use crate::rules::{Fallout, Rule};
use crate::severity::Severity;
use crate::stack::Member;

pub struct Blamed<'a> {
    cause: Change<'a>,
    fallout: Fallout<'a>,
}

impl<'a> Blamed<'a> {
    /// By [`Change::id`].
    pub fn by_cause(all: Vec<Self>) -> HashMap<*const Pair<'a>, Vec<Fallout<'a>>> {
        let mut by_cause: HashMap<_, Vec<_>> = HashMap::new();
        all.into_iter().for_each(|it| by_cause.entry(it.cause.id()).or_default().push(it.fallout));
        by_cause
    }
}

impl<'a> Judge<'_, 'a> {
    /// Keeps those of the faults of `user` that are new and more than info, each with the likeliest
    /// of `suspects`, which has the nearest first.
    pub(super) fn blame(
        &mut self,
        rule: &'a Rule<'a>,
        user: &'a Member<'a>,
        all: Vec<Found<'a>>,
        suspects: &[Change<'a>],
    ) {
        for found in all {
            // One that only a comparison can show is new by its nature.
            let is_new = found.is_new.unwrap_or(found.topic().blames_a_dependency);
            if is_new && rule.severity_of(&found) > Severity::Info {
                let cause = self
                    .world
                    .ledger
                    .unrecorded(|| suspects.iter().min_by_key(|it| suspicion(it, &found)));
                self.fallout.extend(
                    cause.map(|&cause| Blamed { cause, fallout: Fallout { user, rule, found } }),
                );
            }
        }
    }
}

/// The strongest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Suspicion {
    /// The fault names the new package.
    Named,
    /// The old package had what the fault says is lacking.
    HadIt,
    /// Its users can notice something of it.
    Visible,
    Changed,
}

fn suspicion<'a>(&Change { upload, pair }: &Change<'a>, found: &Found) -> Suspicion {
    let is_named = |new: &Member| {
        found.fault.other.as_deref() == Some(new.name())
            || found.topic().involved[1..].contains(&new.into())
    };
    let thing = found.fault.thing.to_string();
    let name = file_name(thing.split(' ').next().unwrap_or_default());
    let had_it = |old: &Member| {
        let mut holders = upload.before.path_index().named(name).into_iter();
        old.name() == name
            || old.package.provides().any(|it| it.name() == name)
            || holders.any(|(it, _)| it == old.index)
    };
    match pair {
        _ if pair.new.is_some_and(is_named) => Suspicion::Named,
        _ if pair.old.is_some_and(had_it) => Suspicion::HadIt,
        _ if pair.new.is_none() || upload.is_visible_to_users(pair) => Suspicion::Visible,
        _ => Suspicion::Changed,
    }
}
