//! Everything that was read for one audit. `inspect` saves it, and reads it back.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Log, Package, SourceTree};
use crate::error::Error;
use crate::formats::architecture::ALL;
use crate::formats::upload::Buildinfo;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inventory {
    pub subjects: Vec<Package>,
    pub context: Vec<Package>,
    pub sources: Vec<SourceTree>,
    pub builds: Vec<Buildinfo>,
    pub logs: Vec<Log>,
    /// The inputs that were refused.
    pub errors: Vec<Error>,
}

impl Inventory {
    pub fn absorb(&mut self, other: Inventory) {
        self.subjects.extend(other.subjects);
        self.context.extend(other.context);
        extend_distinct(&mut self.sources, other.sources);
        extend_distinct(&mut self.builds, other.builds);
        extend_distinct(&mut self.logs, other.logs);
        extend_distinct(&mut self.errors, other.errors);
    }

    pub fn add_subject(&mut self, read: Result<Package, Error>) {
        match read {
            Ok(package) => self.subjects.push(package),
            Err(error) => self.errors.push(error),
        }
    }

    /// Only what can be consulted: its packages and builds, and what could not be read.
    pub fn into_context(mut self) -> Inventory {
        self.context.append(&mut self.subjects);
        Inventory { sources: Vec::new(), logs: Vec::new(), ..self }
    }

    pub fn has_nothing_to_judge(&self) -> bool {
        self.subjects.is_empty() && self.sources.is_empty() && self.logs.is_empty()
    }

    /// Puts everything in a fixed order, each package once, and lets subjects replace their namesakes.
    pub fn settle(&mut self) {
        for packages in [&mut self.subjects, &mut self.context] {
            packages.sort_by_cached_key(|package| (identity(package), !package.is_read()));
            packages.dedup_by(|later, earlier| {
                identity(later) == identity(earlier) && (later.sha256.is_some() || later == earlier)
            });
        }
        let replaced = Namesakes::of(&self.subjects);
        self.context.retain(|package| !replaced.include(package));
        self.errors.sort();
        self.errors.dedup();
    }
}

/// The names that some packages hold on each architecture.
pub struct Namesakes(HashMap<String, HashSet<String>>);

impl Namesakes {
    pub fn of(packages: &[Package]) -> Self {
        let mut names: HashMap<String, HashSet<String>> = HashMap::new();
        for package in packages {
            names.entry(package.name.clone()).or_default().insert(package.architecture.clone());
        }
        Namesakes(names)
    }

    pub fn include(&self, package: &Package) -> bool {
        self.0.get(&package.name).is_some_and(|architectures| {
            package.architecture == ALL
                || architectures.contains(ALL)
                || architectures.contains(&package.architecture)
        })
    }
}

fn identity(package: &Package) -> (String, String, String, Option<String>) {
    (
        package.name.clone(),
        package.architecture.clone(),
        package.version.clone(),
        package.sha256.clone(),
    )
}

fn extend_distinct<T: PartialEq>(items: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !items.contains(&item) {
            items.push(item);
        }
    }
}
