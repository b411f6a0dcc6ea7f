//! What rules and probes find. A [`Fault`] is a value, so that sets of them can be compared and
//! overridden. Its [`Topic`] says whose it is, and a [`Wording`] is made last of all.

mod found;
mod novelty;
mod package_ref;
mod reproducer;
mod thing;
mod wording;

pub use self::found::{FailedRun, Found, Topic, by_topic, word};
pub use self::novelty::Earlier;
pub use self::package_ref::{PackageRef, reported_on};
pub use self::reproducer::Reproducer;
pub use self::thing::Thing;
pub use self::wording::{Basis, Location, Sample, Wording};
use crate::facts::Place;
use crate::severity::Severity;

/// One thing that is wrong, in one file of a package.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fault {
    /// `None` if no file has it, as for a relation.
    pub place: Option<Place>,
    pub thing: Thing,
    /// The name of another package, without which it would be no fault.
    pub other: Option<String>,
    pub level: Level,
}

/// The severities that a fault has in place of its rule's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Level {
    pub usual: Option<Severity>,
    pub if_new: Option<Severity>,
    pub if_old: Option<Severity>,
}

impl Fault {
    pub fn of(thing: Thing) -> Self {
        Fault { thing, ..Fault::default() }
    }

    /// The package as a whole has it.
    pub fn of_package() -> Self {
        Fault::default()
    }

    /// The file as a whole has it.
    pub fn of_file(path: &str) -> Self {
        Fault::default().in_file(path)
    }

    pub fn in_file(self, path: &str) -> Self {
        self.at(&Place::of(path))
    }

    pub fn at(self, place: &Place) -> Self {
        Fault { place: Some(place.clone()), ..self }
    }

    /// This fault in each of the files, or once if there is none.
    pub fn in_each(self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Self> {
        let all = Vec::from_iter(paths.into_iter().map(|it| self.clone().in_file(it.as_ref())));
        if all.is_empty() { vec![self] } else { all }
    }

    pub fn with(self, other_package: &str) -> Self {
        Fault { other: Some(other_package.to_owned()), ..self }
    }

    pub fn severity(mut self, severity: Option<Severity>) -> Self {
        self.level.usual = severity;
        self
    }

    /// What will certainly fail stops an upload that brings it, even if the archive lives with its like.
    pub fn certain_to_fail(mut self, is_certain: bool) -> Self {
        self.level.if_new = is_certain.then_some(Severity::Error);
        self
    }

    pub fn path(&self) -> Option<&str> {
        self.place.as_ref().map(|it| it.path.as_str())
    }
}

impl Level {
    pub fn given(self, is_new: Option<bool>) -> Option<Severity> {
        is_new.and_then(|is_new| if is_new { self.if_new } else { self.if_old }).or(self.usual)
    }
}
