//! The packages that are installed along with one.

use std::collections::{HashSet, VecDeque};
use std::rc::Rc;

use super::{Choice, Edge, Graph};
use crate::facts::Package;

/// It is walked anew for each question, and only as far as the answer needs.
#[derive(Clone)]
pub struct Closure<'a> {
    pub graph: &'a Graph<'a>,
    pub root: usize,
    pub architecture: &'a str,
    /// Which of an edge's options is installed.
    pub choose: Rc<dyn Fn(&'a Edge<'a>) -> Choice<'a> + 'a>,
}

impl<'a> Closure<'a> {
    /// Each dependency of a package, with what is installed for it.
    pub fn dependencies(&self, from: usize) -> impl Iterator<Item = (&'a Edge<'a>, Choice<'a>)> {
        self.graph.edges(from, self.architecture).iter().map(|edge| (edge, (self.choose)(edge)))
    }

    pub fn successors(&self, from: usize) -> impl Iterator<Item = usize> {
        self.dependencies(from).filter_map(|(_, choice)| choice.package)
    }

    /// The root first, and then in the order of distance.
    pub fn indices(&self) -> impl Iterator<Item = usize> {
        walk([self.root], |from| self.successors(from).collect())
    }

    pub fn packages(&self) -> impl Iterator<Item = (usize, &'a Package)> {
        self.indices().map(|index| (index, self.graph.packages[index]))
    }

    /// As [`Self::indices`] from `start`, along only the steps that `follows` allows.
    pub fn indices_along(
        &self,
        start: usize,
        mut follows: impl FnMut(usize, usize) -> bool,
    ) -> impl Iterator<Item = usize> {
        walk([start], move |from| self.successors(from).filter(|&to| follows(from, to)).collect())
    }
}

/// A breadth-first walk, which asks for a node's successors only when it needs them.
pub fn walk(
    starts: impl IntoIterator<Item = usize>,
    mut successors: impl FnMut(usize) -> Vec<usize>,
) -> impl Iterator<Item = usize> {
    let mut ahead: VecDeque<usize> = starts.into_iter().collect();
    let mut seen: HashSet<usize> = ahead.iter().copied().collect();
    let mut unexpanded = VecDeque::new();
    std::iter::from_fn(move || {
        while ahead.is_empty() {
            ahead.extend(
                successors(unexpanded.pop_front()?).into_iter().filter(|&it| seen.insert(it)),
            );
        }
        ahead.pop_front().inspect(|&next| unexpanded.push_back(next))
    })
}
