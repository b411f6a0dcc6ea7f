//! The dependencies and the file tree of any packages. Nothing here knows a policy.

mod closure;
mod file_tree;
mod loader;

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};

pub use self::closure::{Closure, walk};
pub use self::file_tree::Lookup;
use self::file_tree::PathIndex;
pub use self::loader::{Loader, system_folders};
use crate::facts::{Inventory, Package};
use crate::formats::packaging::architecture::ALL;
use crate::formats::packaging::relations::{Alternative, Dependency, compare_versions};

pub struct Graph<'a> {
    /// The subjects, then the context. A package's index is its position here.
    pub packages: Vec<&'a Package>,
    /// Those of the packages and suites, or `all` if there is no other.
    pub architectures: Vec<&'a str>,
    inventory: &'a Inventory,
    /// The packages that have or provide each name, the likeliest to be installed first.
    by_name: HashMap<&'a str, Vec<usize>>,
    edges: HashMap<&'a str, OnceCell<Vec<Vec<Edge<'a>>>>>,
    paths: OnceCell<PathIndex<'a>>,
}

/// One dependency of a package.
pub struct Edge<'a> {
    pub dependency: &'a Dependency,
    /// Everything that could be installed for it, in apt's order. Never empty.
    pub options: Vec<Choice<'a>>,
}

#[derive(Clone, Copy)]
pub struct Choice<'a> {
    pub wanted: &'a Alternative,
    /// `None` if nothing at hand meets it.
    pub package: Option<usize>,
}

impl<'a> Graph<'a> {
    pub fn new(inventory: &'a Inventory) -> Self {
        let packages: Vec<&Package> = inventory.subjects.iter().chain(&inventory.context).collect();
        let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
        for (index, package) in packages.iter().enumerate() {
            for name in package.provides().map(Alternative::name).chain([package.name.as_str()]) {
                by_name.entry(name).or_default().push(index);
            }
        }
        for (name, indices) in &mut by_name {
            let rank = |index: usize| {
                let package = packages[index];
                let listed = package.listed.as_ref().map(|listed| !listed.is_preferred);
                (index >= inventory.subjects.len(), listed, package.name != *name, &package.name)
            };
            indices.dedup();
            indices.sort_by(|&left, &right| {
                let newer = || compare_versions(&packages[right].version, &packages[left].version);
                rank(left).cmp(&rank(right)).then_with(newer)
            });
        }
        let own = packages.iter().map(|package| &package.architecture);
        let of_suites = inventory.suites.iter().flat_map(|suite| &suite.architectures);
        let named: BTreeSet<&str> =
            own.chain(of_suites).map(String::as_str).filter(|name| *name != ALL).collect();
        let architectures = if named.is_empty() { vec![ALL] } else { named.into_iter().collect() };
        let edges = architectures.iter().map(|&name| (name, OnceCell::new())).collect();
        Graph { packages, architectures, inventory, by_name, edges, paths: OnceCell::new() }
    }

    /// The packages that have or provide the name, whatever their version.
    pub fn named(&self, name: &str, architecture: &str) -> Vec<usize> {
        let all = self.by_name.get(name).into_iter().flatten().copied();
        let (native, others): (Vec<usize>, Vec<usize>) =
            all.partition(|&index| self.packages[index].is_on(architecture));
        match native.is_empty() {
            true => others.into_iter().filter(|&index| self.packages[index].is_foreign).collect(),
            false => native,
        }
    }

    /// The packages that could be installed for `wanted`: each that the user gave, or else the one
    /// that apt would take from a suite.
    pub fn meeting(&self, wanted: &Alternative, architecture: &str) -> Vec<usize> {
        let mut found = self.named(wanted.name(), architecture);
        found.retain(|&index| self.packages[index].satisfies(wanted));
        let given =
            found.iter().take_while(|&&index| self.packages[index].listed.is_none()).count();
        found.truncate(given.max(1));
        found
    }

    /// `architecture` is one of [`Self::architectures`].
    pub fn edges(&self, from: usize, architecture: &str) -> &[Edge<'a>] {
        let of_package = |package: &&'a Package| {
            // A foreign package's dependencies are those of its own architecture.
            let own =
                if package.architecture == ALL { architecture } else { &package.architecture };
            let is_used = package.is_on(architecture) || package.is_foreign;
            package.dependencies().filter(|_| is_used).map(|it| self.edge(it, own)).collect()
        };
        &self.edges[architecture].get_or_init(|| self.packages.iter().map(of_package).collect())
            [from]
    }

    fn edge(&self, dependency: &'a Dependency, architecture: &str) -> Edge<'a> {
        let mut options = Vec::new();
        for wanted in &dependency.alternatives {
            let found = self.meeting(wanted, architecture);
            options.extend(found.is_empty().then_some(Choice { wanted, package: None }));
            options.extend(found.into_iter().map(|index| Choice { wanted, package: Some(index) }));
        }
        // What a suite lacks cannot be installed.
        if self.inventory.knows_all_of(architecture)
            && options.iter().any(|it| it.package.is_some())
        {
            options.retain(|option| option.package.is_some());
        }
        Edge { dependency, options }
    }

    /// The subjects, and the packages from which some choice of dependencies leads to one.
    pub fn reaching_a_subject(&self, architecture: &str) -> HashSet<usize> {
        let mut dependents = vec![Vec::new(); self.packages.len()];
        for from in 0..self.packages.len() {
            let options = self.edges(from, architecture).iter().flat_map(|edge| &edge.options);
            options.filter_map(|option| option.package).for_each(|to| dependents[to].push(from));
        }
        walk(0..self.inventory.subjects.len(), |index| dependents[index].clone()).collect()
    }
}
