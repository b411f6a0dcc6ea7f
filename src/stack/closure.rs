//! A package's closure, and which of its members must suit the package's LLVM.

use std::collections::HashSet;
use std::ptr;
use std::rc::Rc;

use super::{Member, Stack};
use crate::facts::Binary;
use crate::formats::Major;
use crate::graph::{self, Choice, Edge};
use crate::policy::Role;
use crate::scan::probes;

/// One way in which a package and its dependencies can be installed.
pub struct Closure<'a> {
    pub root: &'a Member<'a>,
    pub architecture: &'a str,
    /// The same packages as a graph and a file tree.
    pub tree: graph::Closure<'a>,
    pub(super) stack: &'a Stack<'a>,
    /// The one dependency that is met in another way than apt would choose first.
    deviation: Option<(&'a Edge<'a>, usize)>,
}

impl<'a> Stack<'a> {
    /// What apt would install for `root`.
    pub fn closure(&'a self, root: &'a Member<'a>, architecture: &'a str) -> Closure<'a> {
        self.closure_with(root, architecture, None)
    }

    fn closure_with(
        &'a self,
        root: &'a Member<'a>,
        architecture: &'a str,
        other_way: Option<(&'a Edge<'a>, Choice<'a>)>,
    ) -> Closure<'a> {
        let choose = Rc::new(move |edge: &'a Edge<'a>| match other_way {
            Some((changed, choice)) if ptr::eq(changed, edge) => choice,
            _ => self.suitable(edge, root.major).next().unwrap_or(edge.options[0]),
        });
        let tree = graph::Closure { graph: &self.graph, root: root.index, architecture, choose };
        let deviation = other_way.and_then(|(edge, choice)| Some((edge, choice.package?)));
        Closure { root, architecture, tree, stack: self, deviation }
    }

    /// `clang-15 | clang-14` is met by either, so a driver on 14 is judged with `clang-14`.
    fn suitable(&self, edge: &'a Edge<'a>, own: Option<Major>) -> impl Iterator<Item = Choice<'a>> {
        let major_of = |name: &str| self.catalogue.major_of_package(name);
        let alternatives = &edge.dependency.alternatives;
        let is_narrowed = own.is_some()
            && alternatives.len() > 1
            && alternatives.iter().any(|wanted| major_of(wanted.name()) == own);
        edge.options.iter().copied().filter(move |option| {
            !is_narrowed || major_of(option.wanted.name()).is_none_or(|major| Some(major) == own)
        })
    }

    /// Whether any dependency can be met in more than one way.
    pub fn has_choices(&self, architecture: &str) -> bool {
        let mut edges = self.members.iter().flat_map(|it| self.graph.edges(it.index, architecture));
        edges.any(|edge| edge.options.len() > 1)
    }
}

impl<'a> Closure<'a> {
    /// For each other package that could meet one dependency, the closure with that package.
    pub fn variants(&self) -> Vec<Closure<'a>> {
        let (stack, mut variants) = (self.stack, Vec::new());
        let matters = |choice: &Choice| {
            let member = choice.package.map(|index| &stack.members[index]);
            member.is_some_and(|member| member.role.is_some() || member.package.is_read())
        };
        for (edge, chosen) in self.tree.indices().flat_map(|index| self.tree.dependencies(index)) {
            let others = stack.suitable(edge, self.root.major).filter(|other| {
                other.package.is_some()
                    && other.package != chosen.package
                    && (matters(other) || matters(&chosen))
            });
            variants.extend(
                others.map(|it| stack.closure_with(self.root, self.architecture, Some((edge, it)))),
            );
        }
        variants
    }

    /// Says how this closure differs from the likeliest one.
    pub fn assumption(&self) -> Option<String> {
        let (edge, index) = self.deviation?;
        let package = self.stack.members[index].package;
        Some(format!(
            "if {} {} is installed for `{}`",
            package.name, package.version, edge.dependency
        ))
    }

    pub fn member(&self, index: usize) -> &'a Member<'a> {
        &self.stack.members[index]
    }

    /// The root first, and then in the order of distance.
    pub fn members(&self) -> impl Iterator<Item = &'a Member<'a>> {
        self.tree.indices().map(|index| self.member(index))
    }

    pub fn direct_dependencies(&self) -> impl Iterator<Item = &'a Member<'a>> {
        self.tree.successors(self.root.index).map(|index| self.member(index))
    }

    /// The member that tells which LLVM the root runs: the root itself, or the nearest part of a
    /// driver, as for an ICD package whose library is in a dependency.
    pub fn runner(&self) -> Option<(&'a Member<'a>, Major)> {
        let may_tell = |member: &&Member| {
            member.index == self.root.index
                || member.is(Role::Driver)
                || (self.root.is(Role::Driver)
                    && member.role.is_none()
                    && member.has_source_of(self.root))
        };
        self.reached(self.root, |_| true)
            .filter(may_tell)
            .find_map(|member| Some((member, member.major?)))
    }

    /// The members that must suit the root's LLVM, root included. An inner driver on the same major
    /// is judged on its own, so it is left out with all that it reaches.
    pub fn share(&self, major: Option<Major>) -> Vec<&'a Member<'a>> {
        let is_judged_alone = |member: &Member| {
            member.is(Role::Driver)
                && major.is_some()
                && member.major == major
                && (member.is_subject || !self.root.is_subject)
        };
        let own = |start| self.reached(start, |member| !is_judged_alone(member));
        let mut share: Vec<&Member> = own(self.root).collect();
        let inner = share.iter().flat_map(|member| self.tree.successors(member.index));
        let inner = inner.map(|index| self.member(index));
        let theirs: HashSet<usize> = inner
            .filter(|member| member.index != self.root.index && is_judged_alone(member))
            .flat_map(own)
            .map(|member| member.index)
            .collect();
        share.retain(|member| member.index == self.root.index || !theirs.contains(&member.index));
        share
    }

    /// The member with a libLLVM that `is_wanted`, and whether that has its ABI-breaking checks on.
    /// They are on in a build with assertions.
    pub fn abi_checks(
        &self,
        is_wanted: impl Fn(&Binary) -> bool,
    ) -> Option<(&'a Member<'a>, bool)> {
        self.members().find_map(|member| {
            let mut libraries =
                member.package.contents().binaries.iter().filter(|it| is_wanted(it));
            Some((member, libraries.find_map(probes::abi_checks)?))
        })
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
                    && (member.pins.iter().any(|pin| pin.origin.is_linked())
                        || member
                            .package
                            .depends_on()
                            .any(|it| self.stack.catalogue.is_llvm_library(it.name())))
            }
        };
        let follows = move |from, to| {
            let (from, to) = (self.member(from), self.member(to));
            !from.is(Role::Toolchain) && !has_own_llvm(to) && enters(to)
        };
        self.tree.indices_along(start.index, follows).map(|index| self.member(index))
    }
}
