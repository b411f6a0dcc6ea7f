//! Why apt would refuse a package, though each of its own dependencies is there.

use std::collections::HashSet;

use super::Closure;
use crate::formats::packaging::relations::Dependency;
use crate::graph::{Edge, walk};
use crate::stack::{Member, Stack, Uninstallable};

pub enum Obstacle<'a> {
    /// Each package of the chain needs the next, and nothing meets that dependency of the last.
    Unmet(Vec<&'a Member<'a>>, &'a Dependency),
    /// Both are needed, and cannot be installed together.
    Clash(&'a Member<'a>, &'a Member<'a>),
}

impl<'a> Stack<'a> {
    /// Every version and provider that meets the dependency.
    fn candidates(&self, edge: &Edge, architecture: &str) -> Vec<usize> {
        let alternatives = edge.dependency.alternatives.iter();
        alternatives.flat_map(|it| self.graph.satisfying(it, architecture)).collect()
    }

    /// Only a suite's packages count. Those of a source that is being uploaded are about to change.
    fn find_uninstallable(&'a self, architecture: &str) -> Uninstallable<'a> {
        let given = self.subjects().iter().filter(|it| it.package.listed.is_none());
        let uploaded: HashSet<&str> = given.map(|it| it.package.source.as_str()).collect();
        let is_judged = |it: &Member| {
            it.package.listed.is_some()
                && it.is_on(architecture)
                && !uploaded.contains(it.package.source.as_str())
        };
        let dependents = self.graph.dependents(architecture);
        let mut found = Uninstallable::new();
        let unmet = &self.members[self.packages().len()..];
        let mut ahead = Vec::from_iter(unmet.iter().filter(|it| it.is_absent()).map(|it| it.index));
        while let Some(lacking) = ahead.pop() {
            for &user in dependents[lacking].iter().filter(|&&it| is_judged(&self.members[it])) {
                let edges = self.graph.edges(user, architecture);
                if !found.contains_key(&user)
                    && let Some(edge) = edges.iter().find(|it| self.fails(it, architecture, &found))
                {
                    found.insert(user, edge);
                    // A provider that apt does not prefer is on no edge, so its name leads to its users.
                    let package = self.graph.packages[user];
                    let names =
                        package.provides().map(|it| it.name()).chain([package.name.as_str()]);
                    ahead.extend(names.flat_map(|name| self.graph.named(name, architecture)));
                }
            }
        }
        found
    }

    /// A dependency on another architecture's package is beyond the index that was read.
    fn fails(&self, edge: &Edge, architecture: &str, found: &Uninstallable) -> bool {
        let is_lacking = |node: usize| self.members[node].is_absent() || found.contains_key(&node);
        edge.options.iter().all(|it| is_lacking(it.node) && !it.wanted.names_an_architecture())
            && self.candidates(edge, architecture).into_iter().all(is_lacking)
    }
}

impl<'a> Closure<'a> {
    /// What certainly keeps the root from being installed. A clash that another choice among
    /// alternatives might avoid is none.
    pub fn obstacle(&self) -> Option<Obstacle<'a>> {
        self.unmet_below().or_else(|| self.clash())
    }

    fn unmet_below(&self) -> Option<Obstacle<'a>> {
        let (stack, architecture) = (self.stack, self.architecture);
        let all = stack.uninstallable.get_or_init(|| {
            stack.architectures().iter().map(|&it| (it, stack.find_uninstallable(it))).collect()
        });
        let found = &all[architecture];
        let is_indirect = |edge: &&Edge| {
            found.contains_key(&edge.options[0].node) && stack.fails(edge, architecture, found)
        };
        let mut edge = stack.graph.edges(self.root.index, architecture).iter().find(is_indirect)?;
        let mut chain = Vec::new();
        // Each was found after those that it needs, so the chain ends.
        while let Some(next) = found.get(&edge.options[0].node) {
            chain.push(self.member(edge.options[0].node));
            edge = next;
        }
        Some(Obstacle::Unmet(chain, edge.dependency))
    }

    pub fn clash(&self) -> Option<Obstacle<'a>> {
        let (stack, architecture) = (self.stack, self.architecture);
        let needed = std::cell::LazyCell::new(|| {
            let only_choices = |from: usize| {
                let edges = stack.graph.edges(from, architecture).iter();
                let choices = edges
                    .map(|edge| HashSet::<usize>::from_iter(stack.candidates(edge, architecture)));
                choices.filter(|it| it.len() == 1).flatten().collect()
            };
            HashSet::<usize>::from_iter(walk([self.root.index], only_choices))
        });
        for one in self.members().filter(|it| !it.is_unmet()) {
            let excluded = one.package.excludes.values().flatten().flat_map(|it| &it.alternatives);
            for name in excluded.map(|it| it.name()).chain([one.name()]) {
                let mut others = stack
                    .graph
                    .having(name)
                    .iter()
                    .filter(|&&it| it != one.index && self.contains(it));
                let clashes = |other: &Member| {
                    let is_other_version = other.name() == one.name()
                        && other.package.architecture == one.package.architecture;
                    (is_other_version || one.package.clashes_with(&other.package))
                        && needed.contains(&one.index)
                        && needed.contains(&other.index)
                };
                if let Some(&other) = others.find(|&&it| clashes(self.member(it))) {
                    return Some(Obstacle::Clash(one, self.member(other)));
                }
            }
        }
        None
    }
}
