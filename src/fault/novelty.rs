//! Which faults of one world another has too. Nothing else decides what is new.

use std::collections::BTreeMap;

use super::{Fault, Thing};
use crate::facts::stem;
use crate::phrases::joined;
use crate::severity::Severity;

/// What makes two faults of one rule and package the same.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Identity {
    path: Option<String>,
    /// Within the file. Offsets change with every build, and are left out.
    members: Vec<String>,
    thing: Thing,
    /// Without the number that a transition changes.
    other: Option<String>,
}

/// The faults that one rule found in a package before a change.
pub struct Earlier {
    /// The severity of each. One file can have a fault several times, in each module that it embeds.
    faults: BTreeMap<Identity, Vec<Severity>>,
    /// That of a fault which has none of its own.
    severity: Severity,
}

impl Identity {
    fn of(fault: &Fault, renamed: impl Fn(&str) -> Option<String>) -> Self {
        let present = |path: &str| {
            let bare = path.trim_start_matches('/');
            renamed(bare).unwrap_or_else(|| bare.to_owned())
        };
        Identity {
            path: fault.path().map(present),
            members: fault.place.iter().flat_map(|it| it.members()).map(str::to_owned).collect(),
            thing: match &fault.thing {
                Thing::File(path) => Thing::File(present(path)),
                Thing::Dependency(text) => Thing::Dependency(without_bounds(text)),
                thing => thing.clone(),
            },
            other: fault.other.as_deref().map(stem),
        }
    }
}

fn without_bounds(dependency: &str) -> String {
    joined(dependency.split('|').filter_map(|it| it.split_whitespace().next()), "|")
}

impl Earlier {
    /// `renamed` gives the path that the change has turned an old one into, if it has.
    pub fn new<'f>(
        faults: impl IntoIterator<Item = &'f Fault>,
        severity: Severity,
        renamed: impl Fn(&str) -> Option<String>,
    ) -> Self {
        let mut all: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for fault in faults {
            let severities = all.entry(Identity::of(fault, &renamed)).or_default();
            severities.push(fault.level.usual.unwrap_or(severity));
        }
        Earlier { faults: all, severity }
    }

    /// Whether the fault was there, and as severe. Each earlier fault answers for only one.
    pub fn take(&mut self, fault: &Fault) -> bool {
        let Some(severities) = self.faults.get_mut(&Identity::of(fault, |_| None)) else {
            return false;
        };
        let own = fault.level.usual.unwrap_or(self.severity);
        let position = severities.iter().rposition(|&it| it == own);
        let position = position.or_else(|| severities.iter().rposition(|&it| it > own));
        position.map(|it| severities.swap_remove(it)).is_some()
    }
}
