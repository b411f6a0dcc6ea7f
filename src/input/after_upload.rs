//! Makes the context the archive as it would be after the upload.

use std::collections::{HashMap, HashSet};

use crate::facts::{Inventory, Namesakes, Package};
use crate::formats::packaging::architecture::{self, ALL};
use crate::formats::packaging::relations::Alternative;

/// An old package that is not among the inputs stays as it is, unless the upload drops it. A dropped
/// one stays too while something needs it, as cruft does.
pub fn apply(inventory: &mut Inventory) {
    let given = Namesakes::of(inventory.subjects.iter().filter(|it| !it.is_earlier_build));
    let in_context = Namesakes::of(&inventory.context);
    for old in inventory.baseline.packages.iter().filter(|old| !given.include(old)) {
        if is_dropped(old, inventory) {
            inventory.baseline.dropped.insert(old.name.clone());
        }
        if !in_context.include(old) && inventory.baseline.context.is_none() {
            inventory.context.push(old.clone());
        }
    }

    let sources = HashSet::<&String>::from_iter(inventory.subjects.iter().map(|it| &it.source));
    let baseline = &inventory.baseline;
    let is_leaving = |it: &mut Package| {
        baseline.dropped.contains(&it.name)
            && sources.contains(&it.source)
            && !baseline.leaves_alone(it)
    };
    let mut leaving = Vec::from_iter(inventory.context.extract_if(.., is_leaving));
    while let Some(position) = leaving.iter().position(|it| is_needed(it, inventory)) {
        inventory.context.push(leaving.remove(position));
    }

    // An old package that is the very file of a subject need not be read again.
    let by_checksum: HashMap<_, _> = inventory.subjects.iter().map(|it| (&it.sha256, it)).collect();
    for old in inventory.baseline.packages.iter_mut().filter(|old| !old.is_read()) {
        old.contents = by_checksum.get(&old.sha256).and_then(|same| same.contents.clone());
    }
}

/// Whether it alone meets a dependency or a build dependency of what stays. The other packages of
/// the upload's sources are about to be replaced, and keep nothing.
fn is_needed(dropped: &Package, inventory: &Inventory) -> bool {
    let baseline = &inventory.baseline;
    let is_beside = |it: &&Package| it.is_on(&dropped.architecture) || dropped.architecture == ALL;
    let needs_it = |alternatives: &[&Alternative]| {
        let meets = |package: &Package| alternatives.iter().any(|it| package.satisfies(it));
        meets(dropped) && !inventory.packages().filter(is_beside).any(meets)
    };
    let stays = |it: &&Package| it.source != dropped.source || baseline.dropped.contains(&it.name);
    let mut dependencies =
        inventory.context.iter().filter(is_beside).filter(stays).flat_map(|it| it.dependencies());
    let architectures =
        HashSet::<&str>::from_iter(inventory.subjects.iter().map(|it| &*it.architecture));
    dependencies.any(|it| needs_it(&Vec::from_iter(&it.alternatives)))
        || architectures
            .into_iter()
            .flat_map(|it| baseline.builders_on(it))
            .any(|(_, wanted)| needs_it(&wanted))
}

/// debian/control tells, or else an upload that is whole, or a package that takes its place.
fn is_dropped(old: &Package, inventory: &Inventory) -> bool {
    if old.name.ends_with("-dbgsym") || inventory.baseline.leaves_alone(old) {
        return false;
    }
    let mut trees = inventory.sources.iter();
    if let Some(tree) = trees.find(|it| it.name == old.source && !it.binaries.is_empty()) {
        let is_built_there = |wanted: &[String]| {
            old.architecture == ALL
                || wanted == [ALL]
                || architecture::list_matches(wanted, &old.architecture)
        };
        return !tree
            .binaries
            .iter()
            .any(|it| it.name == old.name && is_built_there(&it.architectures));
    }
    let is_whole = inventory.whole_sources.contains(&old.source);
    let has_changes = inventory.builds.iter().any(|build| build.source == old.source)
        && !inventory.may_leave_out(&old.source, &old.name);
    let takes_its_place =
        |new: &Package| new.provides().any(|it| it.name() == old.name) && new.clashes_with(old);
    // A .changes speaks only for its own architecture.
    let mut own =
        inventory.subjects.iter().filter(|it| it.source == old.source && !it.is_earlier_build);
    own.any(|new| match new.architecture == old.architecture {
        true => is_whole || has_changes || takes_its_place(new),
        false => is_whole && old.architecture == ALL,
    })
}
