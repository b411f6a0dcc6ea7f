//! A fault with the packages that it is about, and with the means to word it later.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::rc::Rc;

use super::{Basis, Fault, PackageRef, Reproducer, Wording};
use crate::change::Pair;
use crate::formats::Major;
use crate::resolve::Closure;
use crate::stack::Member;

/// Faults that a reader takes in together, such as all the libraries that one package lacks.
#[derive(Clone, Default)]
pub struct Topic {
    /// The first has the faults. They are reported on the first subject.
    pub involved: Vec<PackageRef>,
    /// Tells it from the rule's other topics for that package, and holds no version.
    pub key: String,
    /// The architecture, if it is about all the drivers of one.
    pub stack_wide: Option<String>,
    /// It is left out if an earlier topic of the rule names one of its files.
    pub yields: bool,
    /// A dependency is to blame, so an upload of that one is said to break the package.
    pub blames_a_dependency: bool,
    /// The package that confirming commands open, with its LLVM, unless the wording names another.
    shown_in: Option<(PackageRef, Option<Major>)>,
    /// How the package must be installed for the faults to show, if that is not as apt would.
    assumption: Option<String>,
}

#[derive(Clone)]
pub struct Found<'a> {
    pub fault: Fault,
    /// Whether the world before the upload lacks it. `None` if that is not known.
    pub is_new: Option<bool>,
    /// The probe that failed of this very fault.
    pub shown_by: Option<Rc<FailedRun>>,
    group: Rc<Group<'a>>,
    position: usize,
}

/// What a finding tells of a probe that failed.
#[derive(Clone, Debug, PartialEq)]
pub struct FailedRun {
    /// The name of the package that was tried.
    pub package: String,
    pub probe: String,
    /// The lines that say most.
    pub output: Vec<String>,
    pub reproducer: Reproducer,
}

struct Group<'a> {
    topic: Topic,
    word: Box<WordByPositions<'a>>,
}

type WordByPositions<'a> = dyn Fn(&[usize]) -> Wording + 'a;

impl Topic {
    pub fn new(involved: Vec<PackageRef>) -> Self {
        Topic { involved, ..Topic::default() }
    }

    /// About one package alone.
    pub fn about(member: &Member) -> Self {
        Topic::new(vec![member.into()]).shown_in(member)
    }

    /// About the package of an upload, or the one that the upload drops. That is then reported on
    /// as if it were a subject.
    pub fn of_pair(pair: &Pair) -> Self {
        let mut topic = Topic::about(pair.subject);
        if let (Some(old), None) = (pair.old, pair.new) {
            let (package, architecture) = (old.name().to_owned(), old.package.architecture.clone());
            topic.involved.insert(0, PackageRef { package, architecture, ..pair.subject.into() });
        }
        topic
    }

    pub fn involving<'m, 'a: 'm>(
        mut self,
        others: impl IntoIterator<Item = &'m Member<'a>>,
    ) -> Self {
        let mut seen = HashSet::new();
        self.involved
            .extend(others.into_iter().filter(|it| seen.insert(it.index)).map(PackageRef::from));
        self
    }

    pub fn key(self, key: impl Display) -> Self {
        Topic { key: key.to_string(), ..self }
    }

    pub fn shown_in(self, member: &Member) -> Self {
        Topic { shown_in: Some((member.into(), member.known_major())), ..self }
    }

    /// About the root of a closure, installed in that way.
    pub fn in_closure(self, closure: &Closure) -> Self {
        Topic { assumption: closure.assumption(), ..self.shown_in(closure.root) }
    }

    pub fn yielding(self) -> Self {
        Topic { yields: true, ..self }
    }

    pub fn stack_wide(self, architecture: &str) -> Self {
        Topic { stack_wide: Some(architecture.to_owned()), ..self }
    }

    pub fn blaming_a_dependency(self) -> Self {
        Topic { blames_a_dependency: true, ..self }
    }

    /// Each fault comes with what its rule needs to word it. `word` is given that for any
    /// selection of the faults but the empty one.
    pub fn with<'a, T: Clone + 'a>(
        self,
        all: impl IntoIterator<Item = (Fault, T)>,
        word: impl Fn(&[T]) -> Wording + 'a,
    ) -> Vec<Found<'a>> {
        let (faults, details): (Vec<Fault>, Vec<T>) = all.into_iter().unzip();
        let word = move |positions: &[usize]| {
            word(&Vec::from_iter(positions.iter().map(|&it| details[it].clone())))
        };
        let group = Rc::new(Group { topic: self, word: Box::new(word) });
        let found = |(position, fault)| Found {
            fault,
            is_new: None,
            shown_by: None,
            group: Rc::clone(&group),
            position,
        };
        faults.into_iter().enumerate().map(found).collect()
    }
}

impl Found<'_> {
    pub fn topic(&self) -> &Topic {
        &self.group.topic
    }
}

/// In the order in which the topics first appear.
pub fn by_topic<'f, 'a>(all: impl IntoIterator<Item = &'f Found<'a>>) -> Vec<Vec<&'f Found<'a>>> {
    let (mut groups, mut positions) = (Vec::<Vec<_>>::new(), HashMap::new());
    for found in all {
        let position = *positions.entry(Rc::as_ptr(&found.group)).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(found);
    }
    groups
}

/// The words for some faults of one topic. There must be at least one.
pub fn word(faults: &[&Found]) -> Wording {
    let Group { topic, word } = &*faults[0].group;
    let mut wording = word(&Vec::from_iter(faults.iter().map(|it| it.position)));
    wording.evidence.extend(topic.assumption.clone());
    let new_first = faults.iter().filter(|it| it.is_new != Some(false)).chain(faults);
    if let Some(run) = new_first.into_iter().find_map(|it| it.shown_by.as_ref()) {
        wording.evidence.insert(0, format!("the probe {} failed for {}", run.probe, run.package));
        (wording.basis, wording.run) = (Basis::Run, Some(FailedRun::clone(run)));
    }
    let sample = &mut wording.sample;
    if let (None, Some((package, llvm))) = (&sample.package, &topic.shown_in) {
        (sample.package, sample.llvm) = (Some(package.clone()), sample.llvm.or(*llvm));
    }
    if let (None, Some(place)) = (&sample.place, &faults[0].fault.place) {
        sample.place = Some(place.clone());
        if !place.steps.is_empty() {
            wording.evidence.push(format!("the first such code is in {place}"));
        }
    }
    wording
}
