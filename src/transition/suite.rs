//! What a suite's indexes say about the two majors of a transition.

use std::collections::{BTreeMap, HashMap};

use super::Request;
use crate::facts::{DEPENDS, stem};
use crate::formats::Major;
use crate::formats::packaging::architecture::{self, ALL};
use crate::formats::packaging::index::{Entry, Index};
use crate::formats::packaging::relations::{Alternative, Dependency, compare_versions};
use crate::policy::{Catalogue, List};
use crate::words::listed;

pub struct Suite<'a> {
    pub from: Major,
    to: Option<Major>,
    /// By architecture.
    pub binaries: Vec<(&'a str, Index<'a>)>,
    catalogue: &'a Catalogue,
    /// The majors of the packages that the policy does not know by name, as the index shows them.
    majors: HashMap<&'a str, Major>,
    fronts: HashMap<&'a str, Front<'a>>,
}

/// A package with no major in its name that builds with the old one, such as hipcc or llvm-dev.
pub struct Front<'a> {
    pub brings: &'a str,
    /// From LLVM's own sources, which are not listed, so that others wait for it unseen.
    pub is_llvms_own: bool,
}

/// The newest entry of each name.
pub fn newest<'a: 'e, 'e>(entries: impl IntoIterator<Item = &'e Entry<'a>>) -> Vec<Entry<'a>> {
    let mut by_name: BTreeMap<&str, Entry> = BTreeMap::new();
    for &entry in entries {
        let kept = by_name.entry(entry.name).or_insert(entry);
        if kept.version() != entry.version()
            && compare_versions(entry.version(), kept.version()).is_gt()
        {
            *kept = entry;
        }
    }
    by_name.into_values().collect()
}

impl<'a> Suite<'a> {
    pub fn new(request: &Request<'a>, catalogue: &'a Catalogue) -> Self {
        let binaries =
            request.binaries.iter().map(|(name, text)| (name.as_str(), Index::new(text))).collect();
        let mut suite = Suite {
            from: request.from,
            to: request.to,
            binaries,
            catalogue,
            majors: HashMap::new(),
            fronts: HashMap::new(),
        };
        let entries = Vec::from_iter(suite.binaries.iter().flat_map(|(_, it)| newest(&it.entries)));
        // A package is named for a major if it is of that LLVM's source, or builds with that LLVM.
        let major_in_name = |entry: &Entry<'a>| {
            let named = |major: &Major| entry.name.contains(&major.to_string());
            let major = [Some(suite.from), suite.to].into_iter().flatten().find(named)?;
            let is_of_it = match suite.is_llvms_own(entry) {
                true => suite.major_of(entry.source()) == Some(major),
                false => {
                    suite.brings(entry, major).is_some() && suite.ends_with(entry.source(), major)
                }
            };
            is_of_it.then_some((entry.name, major))
        };
        suite.majors = entries.iter().filter_map(major_in_name).collect();
        let front = |entry: &Entry<'a>| {
            let brings =
                suite.brings(entry, suite.from).filter(|_| suite.major_of(entry.name).is_none())?;
            Some((entry.name, Front { brings, is_llvms_own: suite.is_llvms_own(entry) }))
        };
        suite.fronts = entries.iter().filter_map(front).collect();
        suite
    }

    fn is_llvms_own(&self, entry: &Entry) -> bool {
        self.catalogue.patterns(List::ToolchainSources).matches(entry.source())
    }

    /// The dependency through which others build with `major`.
    fn brings(&self, entry: &Entry<'a>, major: Major) -> Option<&'a str> {
        let number = major.to_string();
        entry.names_in(DEPENDS).find(|name| {
            name.contains(&number)
                && self.major_of(name) == Some(major)
                && (self.catalogue.patterns(List::BuildTools).matches(name)
                    || self.is_llvms_own(entry))
        })
    }

    /// Whether a source's name ends with the major, and that is no version of its own.
    fn ends_with(&self, source: &str, major: Major) -> bool {
        source.ends_with(&format!("-{major}"))
            && !self.catalogue.patterns(List::NumberedSources).matches(source)
    }

    pub fn major_of(&self, name: &str) -> Option<Major> {
        self.catalogue.major_of_package(name).or_else(|| self.majors.get(name).copied())
    }

    pub fn is_old(&self, name: &str) -> bool {
        name.contains(&self.from.to_string()) && self.major_of(name) == Some(self.from)
    }

    /// Whether an item of a relation field names a package of the old major.
    pub fn is_named_in(&self, item: &str) -> bool {
        item.contains(&self.from.to_string())
            && item.split(['|', ' ', '\n', '(', ':']).any(|word| self.is_old(word))
    }

    /// Whether a source is the one for the old major, as spirv-llvm-translator-17 is.
    pub fn is_in_name(&self, source: &str, names_the_major: bool) -> bool {
        self.is_old(source) || (names_the_major && self.ends_with(source, self.from))
    }

    pub fn stands_for_old(&self, name: &str) -> Option<&Front<'a>> {
        self.fronts.get(name)
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = Entry<'a>> {
        self.binaries.iter().flat_map(move |(_, index)| index.named(name))
    }

    /// The alternative that each architecture on which `source` is built takes.
    pub fn first_alternatives<'d>(
        &self,
        source: Entry,
        item: &'d Dependency,
    ) -> Vec<(&'d Alternative, Vec<&'a str>)> {
        let lists = source.get("Architecture").unwrap_or_default().split_whitespace();
        let built_on: Vec<String> = lists.filter(|name| *name != ALL).map(str::to_owned).collect();
        let mut taken: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
        for &(name, _) in
            self.binaries.iter().filter(|(name, _)| architecture::list_matches(&built_on, name))
        {
            let first = item.alternatives.iter().position(|wanted| wanted.applies_to(name));
            first.into_iter().for_each(|position| taken.entry(position).or_default().push(name));
        }
        taken.into_iter().map(|(position, names)| (&item.alternatives[position], names)).collect()
    }

    /// Says where the suite has the package `old` and nothing like it for the new major.
    pub fn lack_of_counterpart(&self, old: &str, architectures: &[&str]) -> Option<String> {
        let to = self.to?;
        let expected = old.replacen(&self.from.to_string(), &to.to_string(), 1);
        let is_counterpart = |entry: &Entry| {
            entry.name.contains(&to.to_string())
                && self.major_of(entry.name) == Some(to)
                && stem(entry.name) == stem(old)
        };
        let lacks = |index: &Index| {
            index.positions(&expected).is_empty() && !index.entries.iter().any(is_counterpart)
        };
        let lacking = self
            .binaries
            .iter()
            .filter(|(name, index)| architectures.contains(name) && lacks(index));
        let lacking = listed(lacking.map(|(name, _)| name));
        (!lacking.is_empty()).then(|| format!("no {expected} on {lacking}"))
    }
}
