//! Picks from a suite's index the entries that bear on an audit.

use std::collections::{BTreeSet, HashSet};

use super::overlay::Layer;
use crate::facts::{DEPENDS, Inventory, Listed, Package};
use crate::formats::Result;
use crate::formats::packaging::index::{Entry, Index};
use crate::formats::packaging::relations::compare_versions;
use crate::policy::{Catalogue, List, Role};
use crate::stack::ICD;

pub struct Chosen<'a> {
    pub layer: usize,
    pub is_judged: bool,
    entry: Entry<'a>,
    is_newest: bool,
}

pub fn is_driver_or_library(entry: &Entry, catalogue: &Catalogue) -> bool {
    catalogue.role_of(entry.name).is_some_and(|role| role != Role::Toolchain)
        || entry.names_in(&["Provides"]).any(|name| name == ICD)
}

/// Every version of the stack's packages, of those that `is_judged`, and of their dependencies.
/// `indexes` are those of `layers`, for one architecture.
pub fn entries<'a>(
    indexes: &[Index<'a>],
    layers: &[Layer],
    given: &'a Inventory,
    catalogue: &Catalogue,
    is_judged: impl Fn(&Entry<'a>) -> bool,
) -> Vec<Chosen<'a>> {
    let mut judged = HashSet::new();
    let mut ahead: Vec<&str> = wanted_by(given, catalogue).collect();
    for (index, layer) in indexes.iter().zip(layers) {
        for entry in &index.entries {
            if is_judged(entry) {
                judged.extend(layer.is_named.then_some(entry.name));
                ahead.push(entry.name);
            } else if catalogue.component_of(entry.name).is_some()
                || catalogue.patterns(List::Libc).matches(entry.name)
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
        namesakes.all(|other| compare_versions(other.version(), entry.version()).is_le())
    };
    let choose = |(layer, position): (usize, usize)| {
        let entry = indexes[layer].entries[position];
        let mut named = indexes.iter().zip(layers).filter(|(_, layer)| layer.is_named);
        let is_judged = layers[layer].is_named
            && judged.contains(entry.name)
            && named.all(|(index, _)| is_newest_in(&entry, index));
        Chosen { layer, is_judged, entry, is_newest: is_newest_in(&entry, &indexes[layer]) }
    };
    positions.into_iter().map(choose).collect()
}

/// What the given packages depend on, and the stack packages that their sources build with.
fn wanted_by<'a>(given: &'a Inventory, catalogue: &Catalogue) -> impl Iterator<Item = &'a str> {
    let packages = given.subjects.iter().chain(&given.context).flat_map(Package::dependencies);
    let build_depends = given.sources.iter().flat_map(|tree| &tree.build_depends).map(|(_, it)| it);
    let on_the_stack = build_depends
        .filter(|it| it.alternatives.iter().any(|wanted| catalogue.is_in_stack(wanted.name())));
    packages
        .chain(on_the_stack)
        .flat_map(|dependency| &dependency.alternatives)
        .map(|wanted| wanted.name())
}

impl Chosen<'_> {
    /// The unread package, and the size of its file.
    pub fn parse(&self, layer: &Layer) -> Result<(Package, u64)> {
        let stanza = self.entry.parse()?;
        let listed = Listed {
            suite: layer.name.clone(),
            is_preferred: layer.is_preferred,
            is_newest: self.is_newest,
        };
        let package = Package {
            sha256: Some(stanza.require("SHA256")?.to_ascii_lowercase()),
            listed: Some(listed),
            ..Package::from_fields(|name| stanza.get(name))
                .map_err(|fault| fault.within(self.entry.name))?
        };
        Ok((package, stanza.get("Size").and_then(|size| size.parse().ok()).unwrap_or_default()))
    }
}
