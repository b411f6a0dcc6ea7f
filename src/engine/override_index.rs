//! Finds the few overrides whose patterns could fit a text, among many.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use aho_corasick::AhoCorasick;

use crate::policy::overrides::Override;

/// Looks for the rarest literal text of each pattern, so that only a few are tried on each path.
pub struct Finder {
    literals: Option<AhoCorasick>,
    /// The overrides behind each literal.
    owners: Vec<Vec<usize>>,
    /// Those that must always be tried.
    others: Vec<usize>,
}

impl Finder {
    pub fn new(all: &[Override], indices: &[usize]) -> Self {
        let mut uses: HashMap<&str, usize> = HashMap::new();
        indices
            .iter()
            .flat_map(|&index| all[index].literals())
            .for_each(|it| *uses.entry(it).or_default() += 1);
        let mut owners: BTreeMap<Option<&str>, Vec<usize>> = BTreeMap::new();
        for &index in indices {
            owners.entry(all[index].literals().min_by_key(|it| uses[it])).or_default().push(index);
        }
        let others = owners.remove(&None).unwrap_or_default();
        let literals = AhoCorasick::new(owners.keys().flatten()).ok();
        let others = if literals.is_some() { others } else { indices.to_vec() };
        Finder { literals, owners: owners.into_values().collect(), others }
    }

    pub fn candidates(&self, text: &str) -> BTreeSet<usize> {
        let found = self.literals.iter().flat_map(|literals| literals.find_overlapping_iter(text));
        found
            .flat_map(|found| &self.owners[found.pattern().as_usize()])
            .chain(&self.others)
            .copied()
            .collect()
    }
}
