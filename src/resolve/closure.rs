//! A package and what it pulls in, and which of those must suit its LLVM.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::ptr;
use std::rc::Rc;

use super::{Linking, is_named_for};
use crate::formats::Major;
use crate::graph::{Choice, Edge, walk};
use crate::policy::Role;
use crate::stack::{Member, Stack};

/// One way in which a package and its dependencies can be installed.
pub struct Closure<'a> {
    pub root: &'a Member<'a>,
    pub architecture: &'a str,
    pub stack: &'a Stack<'a>,
    /// The root is judged because it depends on an upload, whatever kind of package it is.
    pub is_dependent: bool,
    /// A package that is installed too, though the root does not depend on it.
    pub beside: Option<&'a Member<'a>>,
    /// The one dependency that is met in another way than apt would choose first.
    deviation: Option<(&'a Edge<'a>, Choice<'a>)>,
    /// The members' indices, in the order of distance and sorted.
    indices: OnceCell<(Vec<u32>, Vec<u32>)>,
    pub linking: RefCell<Option<Rc<Linking<'a>>>>,
}

impl<'a> Stack<'a> {
    /// What apt would install for `root`.
    pub fn closure(&'a self, root: &'a Member<'a>, architecture: &'a str) -> Closure<'a> {
        Closure {
            root,
            architecture,
            stack: self,
            is_dependent: false,
            beside: None,
            deviation: None,
            indices: OnceCell::new(),
            linking: RefCell::default(),
        }
    }
}

impl<'a> Closure<'a> {
    /// Whether each fault of the root matters. Otherwise only those do in which a subject has a part.
    pub fn is_judged_in_full(&self) -> bool {
        self.root.is_subject || self.is_dependent
    }

    /// Whether Breaks or Conflicts keep the root from being installed with a subject that it pulls in.
    pub fn is_excluded_by_a_subject(&self) -> bool {
        self.members().any(|it| it.is_subject && it.package.clashes_with(&self.root.package))
    }

    /// `clang-15 | clang-14` is met by either, so a driver on 14 is judged with `clang-14`.
    fn suitable(&self, edge: &'a Edge<'a>) -> impl Iterator<Item = Choice<'a>> {
        let major_of = |name: &str| self.stack.catalogue.major_of_package(name);
        let alternatives = &edge.dependency.alternatives;
        let own = (alternatives.len() > 1).then(|| self.root.known_major()).flatten();
        let is_narrowed = own.is_some() && alternatives.iter().any(|it| major_of(it.name()) == own);
        edge.options.iter().copied().filter(move |option| {
            !is_narrowed || major_of(option.wanted.name()).is_none_or(|major| Some(major) == own)
        })
    }

    fn chosen(&self, edge: &'a Edge<'a>) -> usize {
        match self.deviation {
            Some((changed, choice)) if ptr::eq(changed, edge) => choice.node,
            _ => self.suitable(edge).next().unwrap_or(edge.options[0]).node,
        }
    }

    pub fn edges(&self, from: usize) -> &'a [Edge<'a>] {
        self.stack.graph.edges(from, self.architecture)
    }

    /// This closure, and one for each other package that could meet one of its dependencies.
    pub fn with_variants(self) -> Vec<Closure<'a>> {
        let matters = |node: usize| self.member(node).role.is_some() || self.member(node).is_read();
        let mut variants = Vec::new();
        for edge in self
            .members()
            .flat_map(|member| self.edges(member.index))
            .filter(|it| it.options.len() > 1)
        {
            let chosen = self.chosen(edge);
            for other in self
                .suitable(edge)
                .filter(|it| it.node != chosen && !self.member(it.node).is_unmet())
            {
                if matters(other.node) || (matters(chosen) && !self.member(chosen).is_unmet()) {
                    variants.push(Closure {
                        is_dependent: self.is_dependent,
                        beside: self.beside,
                        deviation: Some((edge, other)),
                        ..self.stack.closure(self.root, self.architecture)
                    });
                }
            }
        }
        variants.insert(0, self);
        variants
    }

    /// Says how this closure differs from the one that apt prefers.
    pub fn assumption(&self) -> Option<String> {
        let (edge, choice) = self.deviation?;
        let package = &self.member(choice.node).package;
        Some(format!(
            "if {} {} is installed for `{}`",
            package.name, package.version, edge.dependency
        ))
    }

    pub fn member(&self, index: usize) -> &'a Member<'a> {
        &self.stack.members[index]
    }

    fn indices(&self) -> &(Vec<u32>, Vec<u32>) {
        self.indices.get_or_init(|| {
            let by_distance = Vec::from_iter(
                self.members_along(self.root, |_, _| true).map(|it| it.index as u32),
            );
            let mut sorted = by_distance.clone();
            sorted.sort_unstable();
            (by_distance, sorted)
        })
    }

    /// The root first, and then in the order of distance.
    pub fn members(&self) -> impl Iterator<Item = &'a Member<'a>> {
        self.indices().0.iter().map(|&index| self.member(index as usize))
    }

    pub fn contains(&self, index: usize) -> bool {
        self.indices().1.binary_search(&(index as u32)).is_ok()
    }

    pub fn dependencies_of(
        &self,
        member: &Member,
    ) -> impl Iterator<Item = &'a Member<'a>> + use<'_, 'a> {
        let beside = self.beside.filter(|_| member.index == self.root.index);
        self.edges(member.index).iter().map(|edge| self.member(self.chosen(edge))).chain(beside)
    }

    /// As [`Self::members`] from `start`, along only the steps that `follows` allows.
    pub fn members_along(
        &self,
        start: &Member,
        follows: impl Fn(&'a Member<'a>, &'a Member<'a>) -> bool,
    ) -> impl Iterator<Item = &'a Member<'a>> {
        let successors = move |from| {
            let from = self.member(from);
            self.dependencies_of(from).filter(|to| follows(from, to)).map(|to| to.index).collect()
        };
        walk([start.index], successors).map(|index| self.member(index))
    }

    /// Whether a member is read, or else could be a part of the root's driver. A device library, or
    /// a package that the policy does not know, may keep its files in any direct dependency that is
    /// not there for a library which it links.
    pub fn may_be_in_stack(&self, member: &Member) -> bool {
        let root = self.root;
        let may_hold_data = || {
            let mut sonames = root.known_contents().binaries.iter().flat_map(|it| &it.elf.needed);
            (root.component.is_none() || root.is(Role::DeviceLibrary))
                && self.dependencies_of(root).any(|direct| direct.index == member.index)
                && !sonames.any(|soname| is_named_for(member.name(), soname))
        };
        member.is_read() || member.role.is_some() || member.has_source_of(root) || may_hold_data()
    }

    /// The member that tells which LLVM the root runs: the root itself, or the nearest part of a
    /// driver, as for an ICD package whose library is in a dependency.
    pub fn llvm_user(&self) -> Option<(&'a Member<'a>, Major)> {
        let may_tell = |member: &&Member| {
            member.index == self.root.index
                || member.is(Role::Driver)
                || (self.root.is(Role::Driver)
                    && member.role.is_none()
                    && member.has_source_of(self.root))
        };
        let mut candidates = self.reached(self.root, |_| true).filter(may_tell);
        candidates.find_map(|member| Some((member, member.major()?)))
    }

    /// The members that must suit the root's LLVM, root included. An inner driver on the same major
    /// is judged on its own, so it is left out with all that it reaches.
    pub fn bound_to_llvm(&self, major: Option<Major>) -> Vec<&'a Member<'a>> {
        let is_judged_alone = |member: &Member| {
            member.is(Role::Driver)
                && major.is_some()
                && member.known_major() == major
                && (member.is_subject || !self.root.is_subject)
        };
        let own = |start| self.reached(start, |member| !is_judged_alone(member));
        let mut bound: Vec<&Member> = own(self.root).collect();
        let inner = bound.iter().flat_map(|member| self.dependencies_of(member));
        let inner =
            inner.filter(|member| member.index != self.root.index && is_judged_alone(member));
        let theirs: HashSet<usize> = inner.flat_map(own).map(|member| member.index).collect();
        bound.retain(|member| {
            member.index == self.root.index
                || (!theirs.contains(&member.index) && self.may_be_in_stack(member))
        });
        bound
    }

    /// The walk ends at a toolchain package, and does not enter one that brings an LLVM for its own
    /// use: a library from another source, or for a compiler the driver that its programs run on.
    fn reached(
        &self,
        start: &'a Member<'a>,
        enters: impl Fn(&Member) -> bool,
    ) -> impl Iterator<Item = &'a Member<'a>> {
        let has_own_llvm = |member: &Member| match member.role {
            Some(role) => role == Role::Driver && self.root.is(Role::Compiler),
            None => {
                !member.has_source_of(self.root)
                    && (member.known_pins().0.iter().any(|pin| pin.origin.is_linked())
                        || member
                            .package
                            .depends_on()
                            .any(|it| self.stack.catalogue.is_llvm_library(it.name())))
            }
        };
        self.members_along(start, move |from, to| {
            !from.is(Role::Toolchain) && !has_own_llvm(to) && enters(to)
        })
    }
}
