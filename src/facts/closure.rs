//! The stack packages that a package pulls in.

use std::collections::{BTreeMap, BTreeSet};

use super::{Binary, Member, Stack};
use crate::formats::Major;
use crate::formats::relations::{Alternative, Dependency};
use crate::policy::{Kind, List};
use crate::words::joined;

pub struct Closure<'a> {
    pub root: &'a Member<'a>,
    pub architecture: &'a str,
    /// The root first, and then in the order of distance. Of the packages outside the stack, only
    /// the root's own dependencies are among them, if they are at hand.
    pub members: Vec<&'a Member<'a>>,
    stack: &'a Stack<'a>,
    /// What each member's dependencies lead to, by its index in the stack.
    edges: BTreeMap<usize, Edges<'a>>,
}

#[derive(Default)]
struct Edges<'a> {
    met: Vec<&'a Member<'a>>,
    unmet: Vec<Need<'a>>,
}

/// A package whose contents are not at hand.
#[derive(Clone)]
pub struct Need<'a> {
    pub name: String,
    /// How to name it to the user.
    pub description: String,
    /// Its entry in an archive's index, from which it can be fetched.
    pub listed: Option<&'a Member<'a>>,
}

impl<'a> Need<'a> {
    /// `None` if the member has been read.
    pub fn of(member: &'a Member<'a>) -> Option<Self> {
        let name = || member.name().to_owned();
        (!member.package.is_read()).then(|| Need {
            name: name(),
            description: name(),
            listed: Some(member),
        })
    }
}

impl<'a> Closure<'a> {
    pub(super) fn new(stack: &'a Stack<'a>, root: &'a Member<'a>, architecture: &'a str) -> Self {
        let mut closure =
            Closure { root, architecture, members: vec![root], stack, edges: BTreeMap::new() };
        let mut seen = BTreeSet::from([root.index]);
        while let Some(&member) = closure.members.get(closure.edges.len()) {
            let mut edges = Edges::default();
            let is_walked = member.component.is_some() || root.component.is_none();
            for dependency in member.package.dependencies().filter(|_| is_walked) {
                closure.resolve(member, dependency, &mut edges);
            }
            closure.members.extend(edges.met.iter().filter(|next| seen.insert(next.index)));
            closure.edges.insert(member.index, edges);
        }
        closure
    }

    fn resolve(&self, from: &Member, dependency: &Dependency, edges: &mut Edges<'a>) {
        let Stack { catalogue, .. } = self.stack;
        let is_root = from.index == self.root.index;
        // A package that the policy does not know may keep its files in others that it does not know.
        let is_missed = |name: &str| {
            catalogue.component_of(name).is_some()
                || (is_root
                    && from.component.is_none()
                    && !catalogue.patterns(List::BasePackages).matches(name))
        };
        let alternatives = self.suitable(dependency, from);
        let named = |wanted| self.stack.named(wanted, self.architecture);
        let met = alternatives.iter().find_map(|&wanted| {
            named(wanted).find(|member| {
                member.package.satisfies(wanted) && (is_root || member.component.is_some())
            })
        });
        if let Some(member) = met {
            edges.met.push(member);
        } else if let Some(&wanted) = alternatives.iter().find(|wanted| is_missed(wanted.name())) {
            let description = match named(wanted).next() {
                Some(_) => wanted.to_string(),
                None => joined(alternatives.iter().map(|wanted| wanted.name()), " | "),
            };
            edges.unmet.push(Need { name: wanted.name().to_owned(), description, listed: None });
        }
    }

    /// `clang-15 | clang-14` is met by either, so a driver on 14 is judged with `clang-14`.
    fn suitable<'d>(&self, dependency: &'d Dependency, from: &Member) -> Vec<&'d Alternative> {
        let mut alternatives: Vec<_> = dependency.alternatives.iter().collect();
        let major_of = |wanted: &Alternative| self.stack.catalogue.major_of_package(wanted.name());
        if let Some(own) = self.root.major.or(from.major)
            && alternatives.iter().any(|wanted| major_of(wanted) == Some(own))
        {
            alternatives.retain(|wanted| major_of(wanted).is_none_or(|major| major == own));
        }
        alternatives
    }

    /// What would have to be read for the closure to be complete.
    pub fn needs(&self) -> Vec<Need<'a>> {
        self.members.iter().flat_map(|member| self.needs_of(member)).collect()
    }

    /// The member if it is unread, and its dependencies that nothing at hand meets.
    pub fn needs_of(&self, member: &'a Member<'a>) -> Vec<Need<'a>> {
        Need::of(member)
            .into_iter()
            .chain(self.edges[&member.index].unmet.iter().cloned())
            .collect()
    }

    /// The needs that ship libLLVM itself.
    pub fn libllvm_needs(&self) -> Vec<Need<'a>> {
        self.needs()
            .into_iter()
            .filter(|need| self.stack.catalogue.is_libllvm(&need.name))
            .collect()
    }

    pub fn direct_dependencies(&self) -> &[&'a Member<'a>] {
        &self.edges[&self.root.index].met
    }

    /// The member that tells which LLVM the root runs: the root itself, or the nearest
    /// driver, as for an ICD package whose library is in a dependency.
    pub fn runner(&self) -> Option<(&'a Member<'a>, Major)> {
        let may_tell =
            |member: &&Member| member.index == self.root.index || member.is(Kind::Driver);
        self.reached_from(self.root)
            .into_iter()
            .filter(may_tell)
            .find_map(|member| Some((member, member.major?)))
    }

    /// The members that must suit the root's LLVM, root included. What a toolchain package
    /// pulls in is left out, and so is what an inner driver on the same major answers for.
    pub fn share(&self, major: Option<Major>) -> Vec<&'a Member<'a>> {
        let mut share = self.reached_from(self.root);
        let answers_itself = |member: &&&Member| {
            member.is(Kind::Driver)
                && major.is_some()
                && member.major == major
                && (member.is_subject || !self.root.is_subject)
        };
        let delegated: BTreeSet<usize> = share
            .iter()
            .filter(answers_itself)
            .map(|inner| self.reached_from(inner))
            .filter(|inner| inner.iter().all(|member| member.index != self.root.index))
            .flatten()
            .map(|member| member.index)
            .collect();
        share.retain(|member| !delegated.contains(&member.index));
        share
    }

    /// The member with a libLLVM that `is_wanted`, and whether that has its ABI-breaking checks on.
    /// They are on in a build with assertions.
    pub fn abi_checks(
        &self,
        is_wanted: impl Fn(&Binary) -> bool,
    ) -> Option<(&'a Member<'a>, bool)> {
        self.members.iter().find_map(|&member| {
            let mut binaries = member.package.contents().binaries.iter();
            binaries.find_map(|binary| {
                Some((member, binary.abi_checks().filter(|_| is_wanted(binary))?))
            })
        })
    }

    /// Toolchain packages are reached, and not walked through.
    fn reached_from(&self, start: &'a Member<'a>) -> Vec<&'a Member<'a>> {
        let (mut reached, mut seen, mut next) = (vec![start], BTreeSet::from([start.index]), 0);
        while let Some(&member) = reached.get(next) {
            if !member.is(Kind::Toolchain) {
                reached.extend(
                    self.edges[&member.index]
                        .met
                        .iter()
                        .filter(|met| met.component.is_some() && seen.insert(met.index)),
                );
            }
            next += 1;
        }
        reached
    }
}
