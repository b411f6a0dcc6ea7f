//! The relations and files that only one side has.

use std::collections::{BTreeMap, BTreeSet};

use super::Change;
use crate::facts::{directory, file_name};
use crate::phrases::counted;
use crate::summary::{Layout, RELATION_FIELDS};

/// More files than this in a directory are one group.
const NAMED_FILES: usize = 2;
const MOST_GROUPS: usize = 6;

pub fn changes(old: &Layout, new: &Layout) -> Vec<Change> {
    let mut changes = Vec::new();
    for what in RELATION_FIELDS {
        if let Some((old, new)) = old.relations.get(what).zip(new.relations.get(what)) {
            changes.push(Change { what, old: old - new, new: new - old, is_difference: true });
        }
    }
    // The line of the sonames says that a library was renamed.
    let only_in = |one: &Layout, other: &Layout| {
        let sonames = if other.sonames.is_subset(&one.sonames) {
            BTreeSet::new()
        } else {
            &one.sonames - &other.sonames
        };
        let is_its_file = |path: &&String| {
            sonames.iter().any(|it| format!("{}.", file_name(path)).starts_with(&format!("{it}.")))
        };
        one.paths.difference(&other.paths).filter(|it| !is_its_file(it)).cloned().collect()
    };
    let (lost, gained) = (only_in(old, new), only_in(new, old));
    changes.push(Change {
        what: "files",
        old: grouped(&lost),
        new: grouped(&gained),
        is_difference: true,
    });
    changes.retain(|change| !change.old.is_empty() || !change.new.is_empty());
    changes
}

/// By directory, and by ever shallower directories until there are few groups.
fn grouped(paths: &BTreeSet<String>) -> BTreeSet<String> {
    let deepest = paths.iter().map(|path| path.matches('/').count()).max().unwrap_or_default();
    let mut lines = BTreeSet::new();
    for depth in (1..=deepest.max(1)).rev() {
        let mut groups: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for path in paths {
            let group = path
                .match_indices('/')
                .nth(depth - 1)
                .map_or(directory(path), |(at, _)| &path[..at]);
            groups.entry(group).or_default().push(path);
        }
        lines.clear();
        for (group, paths) in &groups {
            match paths.len() > NAMED_FILES {
                true => lines.extend([format!("{} in /{group}", counted(paths.len(), "file"))]),
                false => lines.extend(paths.iter().map(|path| format!("/{path}"))),
            }
        }
        if groups.len() <= MOST_GROUPS {
            break;
        }
    }
    lines
}
