//! Chooses the old packages that an upload is compared with.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use crate::facts::{BaselineKind, Inventory, Namesakes, Package, stem};
use crate::formats::packaging::architecture::ALL;
use crate::formats::packaging::cruft::NewestBuilds;
use crate::formats::packaging::relations::{compare_versions, newest};

/// The packages of the subjects' sources among `candidates`, and those whose name a subject takes.
/// Outside a suite, also one whose name differs only in a version.
pub fn choose<'a>(
    subjects: &[&Package],
    candidates: impl IntoIterator<Item = &'a Package>,
    kind: BaselineKind,
) -> Vec<Package> {
    let sources: HashSet<&str> = subjects.iter().map(|it| it.source.as_str()).collect();
    let stems: HashSet<String> =
        subjects.iter().filter(|_| kind != BaselineKind::Suite).map(|it| stem(&it.name)).collect();
    let architectures: HashSet<&str> = subjects.iter().map(|it| it.architecture.as_str()).collect();
    let namesakes = Namesakes::of(subjects.iter().copied());
    let is_on_one = |old: &Package| {
        old.architecture == ALL
            || architectures.contains(ALL)
            || architectures.contains(old.architecture.as_str())
    };
    let mut related = Vec::from_iter(candidates.into_iter().filter(|old| {
        is_on_one(old)
            && (sources.contains(old.source.as_str())
                || namesakes.include(old)
                || stems.contains(&stem(&old.name)))
    }));

    let is_given: HashSet<&String> = subjects.iter().filter_map(|it| it.sha256.as_ref()).collect();
    let is_given = |old: &Package| old.sha256.as_ref().is_some_and(|it| is_given.contains(it));
    if kind == BaselineKind::Given {
        leave_out_the_upload(subjects, &mut related, is_given);
    }

    // Only the newest version of a source counts, so that cruft is not lost by this upload.
    related.sort_by(|one, other| {
        compare_versions(&other.source_version, &one.source_version)
            .then_with(|| {
                (kind == BaselineKind::Given && is_given(one))
                    .cmp(&(kind == BaselineKind::Given && is_given(other)))
            })
            .then_with(|| compare_versions(&other.version, &one.version))
    });
    let builds = NewestBuilds::of(related.iter().map(|&it| it.built()));
    let mut seen = HashSet::new();
    related.retain(|&old| {
        let is_cruft = old.is_cruft() || builds.is_cruft(old.built());
        (!is_cruft || namesakes.include(old)) && seen.insert((&old.name, &old.architecture))
    });
    related.sort_by_key(|&old| (&old.name, &old.architecture));
    related.into_iter().cloned().collect()
}

/// A directory of old builds may hold the upload too, and later ones.
fn leave_out_the_upload(
    subjects: &[&Package],
    old: &mut Vec<&Package>,
    is_given: impl Fn(&Package) -> bool,
) {
    let versions =
        HashMap::<_, _>::from_iter(subjects.iter().map(|it| (&it.source, &it.source_version)));
    for (source, version) in versions {
        let order = |it: &Package| {
            (it.source == *source).then(|| compare_versions(&it.source_version, version))
        };
        let same = Vec::from_iter(old.iter().filter(|it| order(it) == Some(Ordering::Equal)));
        let has_earlier = old.iter().any(|it| order(it) == Some(Ordering::Less));
        let is_upload = same.iter().any(|it| is_given(it))
            && (has_earlier || same.iter().all(|it| is_given(it)));
        let has_older = has_earlier || !same.is_empty();
        old.retain(|it| match order(it) {
            Some(Ordering::Equal) => !is_upload,
            Some(Ordering::Greater) => !has_older,
            _ => true,
        });
    }
}

/// Marks the subjects of which the inputs have a later build: under their name or its successor, or
/// a whole one, with a .changes.
pub fn mark_earlier_builds(Inventory { subjects, builds, .. }: &mut Inventory) {
    let given = || subjects.iter().filter(|it| it.listed.is_none());
    let kin = |it: &Package| {
        let is_whole = builds.iter().any(|build| build.source == it.source);
        (it.source.clone(), it.architecture.clone(), (!is_whole).then(|| stem(&it.name)))
    };
    let sources = newest(given().map(|it| (kin(it), &*it.source_version)));
    let names =
        newest(given().map(|it| ((it.name.clone(), it.architecture.clone()), &*it.version)));
    let is_earlier = |it: &Package| {
        it.listed.is_none()
            && (sources[&kin(it)] != it.source_version
                || names[&(it.name.clone(), it.architecture.clone())] != it.version)
    };
    let marks = Vec::from_iter(subjects.iter().map(is_earlier));
    subjects.iter_mut().zip(marks).for_each(|(package, mark)| package.is_earlier_build = mark);
}
