//! What a suite could supply to settle a verdict.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Miss, Question};

#[derive(Default, Serialize, Deserialize)]
pub struct Wanted {
    /// By SHA-256.
    pub packages: BTreeSet<String>,
    pub questions: BTreeSet<Question>,
    pub listings: Listings,
}

/// The entries of the index to add to the context, by the names of packages.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Listings {
    pub names: BTreeSet<String>,
    pub dependents_of: BTreeSet<String>,
}

impl Listings {
    pub fn cover(&self, other: &Listings) -> bool {
        other.names.is_subset(&self.names) && other.dependents_of.is_subset(&self.dependents_of)
    }

    pub fn extend(&mut self, other: Listings) {
        self.names.extend(other.names);
        self.dependents_of.extend(other.dependents_of);
    }
}

impl Wanted {
    pub fn extend(&mut self, other: Wanted) {
        self.packages.extend(other.packages);
        self.questions.extend(other.questions);
        self.listings.extend(other.listings);
    }

    /// Contents is asked in place of a download, and a likely package is fetched before the others.
    pub fn add(&mut self, misses: &[Miss], can_ask: bool) {
        let mut packages = [Vec::new(), Vec::new()];
        for miss in misses {
            let Miss::Package { unread, is_likely, question } = miss else { continue };
            match (&unread.sha256, question) {
                (Some(_), Some(question)) if can_ask && self.questions.contains(question) => {}
                (Some(_), Some(question)) if can_ask => {
                    _ = self.questions.insert(Question::clone(question))
                }
                (sha256, _) => packages[usize::from(*is_likely)].extend(sha256),
            }
        }
        let [others, likely] = packages;
        self.packages.extend(if likely.is_empty() { others } else { likely }.into_iter().cloned());
    }
}
