//! What a rule is given to judge.

use super::{Party, Verdicts};
use crate::facts::{Closure, Member, Need, Stack};
use crate::formats::Major;
use crate::policy::{Catalogue, Kind};

pub struct Case<'a> {
    pub stack: &'a Stack<'a>,
    pub catalogue: &'a Catalogue,
    pub expected_llvm: Option<Major>,
    /// The closures that hold a subject, as their root or as a dependency.
    pub closures: Vec<Closure<'a>>,
}

impl<'a> Case<'a> {
    pub fn new(stack: &'a Stack<'a>, expected_llvm: Option<Major>) -> Self {
        let closures = stack.members.iter().flat_map(|root| stack.closures_of(root));
        let closures = closures
            .filter(|closure| closure.members.iter().any(|member| member.is_subject))
            .collect();
        Case { stack, catalogue: stack.catalogue, expected_llvm, closures }
    }

    pub fn subjects(&self) -> &'a [Member<'a>] {
        self.stack.subjects()
    }

    pub fn subject_closures(&self) -> impl Iterator<Item = &Closure<'a>> {
        self.closures.iter().filter(|closure| closure.root.is_subject)
    }

    /// The member that tells which LLVM a package is used with. For a driver's data package with no
    /// pin, that is the part of the driver which pulls it in.
    pub fn runner_of(&self, closure: &Closure<'a>) -> Option<(&'a Member<'a>, Major)> {
        let is_its_user = |outer: &&Closure| {
            outer.architecture == closure.architecture
                && outer.root.package.source == closure.root.package.source
                && outer.members.iter().any(|member| member.index == closure.root.index)
        };
        closure
            .runner()
            .or_else(|| self.driver_closures().filter(is_its_user).find_map(Closure::runner))
    }

    pub fn driver_closures(&self) -> impl Iterator<Item = &Closure<'a>> {
        self.closures.iter().filter(|closure| closure.root.is(Kind::Driver))
    }
}

impl Verdicts {
    /// For a rule about what the root's own files ask of its closure: the root and the members
    /// that should supply it. `None` if no subject is among them, or if the root is unread.
    pub fn parties_to<'a>(
        &mut self,
        closure: &Closure<'a>,
        supplies: impl Fn(&Member) -> bool,
    ) -> Option<Vec<Party>> {
        let involved = closure
            .members
            .iter()
            .filter(|member| member.index == closure.root.index || supplies(member));
        let parties: Vec<Party> = involved.map(|&member| member.into()).collect();
        if let Some(root) = Need::of(closure.root) {
            self.lacks(parties, vec![root]);
            return None;
        }
        parties.iter().any(|party| party.is_subject).then_some(parties)
    }
}
