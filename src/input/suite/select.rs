//! Picks from a suite's index the entries that bear on an audit.

use std::collections::{BTreeSet, HashSet};

use super::overlay::Layer;
use crate::facts::{Control, DEPENDS, Inventory, Listed, Package};
use crate::formats::Result;
use crate::formats::packaging::control;
use crate::formats::packaging::cruft::{Built, NewestBuilds};
use crate::formats::packaging::index::{Entry, Index};
use crate::formats::packaging::relations::compare_versions;
use crate::policy::{Catalogue, List, Role};
use crate::stack::ICD;

pub struct Chosen<'a> {
    pub layer: usize,
    pub is_judged: bool,
    entry: Entry<'a>,
    is_newest: bool,
    is_cruft: bool,
}

pub fn is_driver_or_library(entry: &Entry, catalogue: &Catalogue) -> bool {
    catalogue.role_of(entry.name).is_some_and(|role| role != Role::Toolchain)
        || entry.names_in(&["Provides"]).any(|name| name == ICD)
}

/// Every version of the stack's and the Essential packages, of those in `ahead` or that `is_judged`, and of their dependencies.
/// `indexes` are those of `layers`, for one architecture.
pub fn entries<'a>(
    indexes: &[Index<'a>],
    layers: &[Layer],
    mut ahead: Vec<&'a str>,
    catalogue: &Catalogue,
    is_judged: impl Fn(&Entry<'a>) -> bool,
) -> Vec<Chosen<'a>> {
    let mut judged = HashSet::new();

    for (index, layer) in indexes.iter().zip(layers) {
        for entry in &index.entries {
            if is_judged(entry) {
                judged.extend(layer.is_named.then_some(entry.name));
                ahead.push(entry.name);
            } else if catalogue.component_of(entry.name).is_some()
                || (entry.name.starts_with("lib") && catalogue.is_gpu_runtime(entry.name))
                || catalogue.patterns(List::Libc).matches(entry.name)
                || entry.get("Essential") == Some("yes")
            {
                ahead.push(entry.name);
            }
        }
    }
    let (mut seen, mut positions) = (HashSet::new(), BTreeSet::new());
    while let Some(name) = ahead.pop() {
        if !seen.insert(name) {
            continue;
        }
        for (layer, index) in indexes.iter().enumerate() {
            for &position in
                index.positions(name).iter().filter(|&&it| positions.insert((layer, it)))
            {
                ahead.extend(index.entries[position].names_in(DEPENDS));
            }
        }
    }
    let is_newest_in = |entry: &Entry, index: &Index| {
        let mut namesakes = index.named(entry.name).filter(|other| other.name == entry.name);
        namesakes.all(|other| {
            other.version() == entry.version()
                || compare_versions(other.version(), entry.version()).is_le()
        })
    };
    let sources: HashSet<_> =
        positions.iter().map(|&(layer, it)| indexes[layer].entries[it].source()).collect();
    let builds = Vec::from_iter(indexes.iter().map(|index| {
        NewestBuilds::of(index.entries.iter().filter(|it| sources.contains(it.source())).map(built))
    }));
    let choose = |(layer, position): (usize, usize)| {
        let entry = indexes[layer].entries[position];
        let mut named = indexes.iter().zip(layers).filter(|(_, layer)| layer.is_named);
        let is_judged = layers[layer].is_named
            && judged.contains(entry.name)
            && named.all(|(index, _)| is_newest_in(&entry, index));
        let is_cruft = builds[layer].is_cruft(built(&entry));
        Chosen {
            layer,
            is_judged,
            entry,
            is_newest: is_newest_in(&entry, &indexes[layer]),
            is_cruft,
        }
    };
    positions.into_iter().map(choose).collect()
}

fn built<'a>(entry: &Entry<'a>) -> Built<'a> {
    let architecture = entry.get("Architecture").unwrap_or_default();
    Built { source: entry.source(), source_version: entry.source_version(), architecture }
}

/// What the given packages depend on, and what their sources build and build with.
pub fn wanted_by(given: &Inventory) -> impl Iterator<Item = &str> {
    let packages =
        given.packages().chain(&given.baseline.packages).flat_map(|it| it.dependencies());
    let build_depends = given.sources.iter().flat_map(|tree| &tree.build_depends).map(|(_, it)| it);
    let built = given.sources.iter().flat_map(|tree| &tree.binaries).map(|it| it.name.as_str());
    packages.chain(build_depends).flat_map(|it| &it.alternatives).map(|it| it.name()).chain(built)
}

impl Chosen<'_> {
    /// The unread package, and the size of its file.
    pub fn parse(&self, layer: &Layer) -> Result<(Package, u64)> {
        let field = |name: &str| self.entry.get(name).map(str::to_owned);
        let listed = Listed {
            suite: layer.name.clone(),
            is_preferred: layer.is_preferred,
            is_newest: self.is_newest,
            is_cruft: self.is_cruft,
        };
        let sha256 =
            control::required("SHA256", field("SHA256")).map(|sum| sum.to_ascii_lowercase());
        let control = Control::from_fields(field).and_then(|control| {
            Ok(Control { sha256: Some(sha256?), listed: Some(listed), ..control })
        });
        let size = field("Size").and_then(|size| size.parse().ok()).unwrap_or_default();
        Ok((control.map_err(|fault| fault.within(self.entry.name))?.into(), size))
    }
}
