//! What a suite has around an upload: its old version, who uses that, and older packages to mix with.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};

use super::apt::Target;
use super::download::Offer;
use super::users::ReverseIndex;
use super::{Layer, Suites, overlay, refusal, select};
use crate::error::Error;
use crate::facts::{BuildDependency, DEPENDS, Inventory, Namesakes, OlderSuite, PROVIDES, Package};
use crate::formats::packaging::architecture::ALL;
use crate::formats::packaging::index::{Entry, Index};
use crate::formats::packaging::relations::newest;
use crate::formats::packaging::upload::BUILD_DEPENDS;

use crate::input::named::Named;
use crate::policy::Catalogue;
use crate::stack::Listings;

/// The names of the packages of the same sources or names, and of those that depend on one.
pub fn to_upload<'a>(indexes: &[Index<'a>], uploaded: &[&Package]) -> Vec<&'a str> {
    if uploaded.is_empty() {
        return Vec::new();
    }
    let sources: HashSet<&str> = uploaded.iter().map(|it| it.source.as_str()).collect();
    let names: HashSet<&str> = uploaded.iter().map(|it| it.name.as_str()).collect();
    let entries = || indexes.iter().flat_map(|index| &index.entries);
    let own = Vec::from_iter(
        entries().filter(|it| names.contains(it.name) || sources.contains(it.source())),
    );
    let offered: HashSet<&str> =
        own.iter().flat_map(|it| it.names_in(PROVIDES).chain([it.name])).collect();
    let users = entries().filter(|it| depends_on(it, &offered));
    own.iter().copied().chain(users).map(|it| it.name).collect()
}

fn depends_on(entry: &Entry, names: &HashSet<&str>) -> bool {
    entry.names_in(DEPENDS).any(|name| names.contains(name))
}

/// The names that a package has or provides.
fn names_of<'a>(packages: impl IntoIterator<Item = &'a Package>) -> impl Iterator<Item = &'a str> {
    packages
        .into_iter()
        .flat_map(|it| it.provides().map(|name| name.name()).chain([it.name.as_str()]))
}

impl Suites<'_> {
    /// Those of other sources that name one of `packages`.
    pub fn build_dependencies(&self, packages: &[Package]) -> Result<Vec<BuildDependency>, Error> {
        let names: BTreeSet<&str> = names_of(packages).collect();
        let mut all = Vec::new();
        for layer in self.layers.iter().filter(|_| !names.is_empty()) {
            let found = self.read_sources(layer, &("builders with", &names), |index| {
                let current =
                    index.entries.iter().filter(|it| it.get("Extra-Source-Only").is_none());
                let versions = newest(current.clone().map(|it| (it.name, it.version())));
                let mut found: Vec<[String; 4]> = Vec::new();
                for source in current.filter(|it| versions[it.name] == it.version()) {
                    for field in BUILD_DEPENDS
                        .iter()
                        .filter(|it| source.names_in(&[it]).any(|it| names.contains(it)))
                    {
                        let built_on =
                            source.get("Architecture").filter(|_| !field.ends_with("-Indep"));
                        let items = source.get(field).unwrap_or_default().split(',');
                        let items = items.filter(|item| {
                            item.split([' ', '|', '(', ':', '[', '<', '\n'])
                                .any(|it| names.contains(it))
                        });
                        found.extend(items.map(|item| {
                            [source.name, source.version(), built_on.unwrap_or_default(), item]
                                .map(str::to_owned)
                        }));
                    }
                }
                found
            })?;
            for [source, version, built_on, item] in found {
                let dependency = item.parse().map_err(|fault| {
                    refusal(&layer.name, &format!("its index is damaged: {source}: {fault}"))
                })?;
                if packages.iter().all(|it| it.source != source) {
                    let mut architectures =
                        Vec::from_iter(built_on.split_whitespace().map(str::to_owned));
                    // The packages for all architectures are built on amd64.
                    architectures
                        .iter_mut()
                        .filter(|it| *it == ALL)
                        .for_each(|it| "amd64".clone_into(it));
                    all.push(BuildDependency { source, version, architectures, dependency });
                }
            }
        }
        Ok(all)
    }

    /// Another suite's versions of what is known and of the subjects' sources, its reverse
    /// dependencies of the subjects, and what all those depend on.
    pub fn list_older(
        &mut self,
        name: &str,
        known: &Inventory,
        catalogue: &Catalogue,
    ) -> Result<OlderSuite, Error> {
        let subjects: HashSet<&str> = names_of(&known.subjects).collect();
        let sources: HashSet<&str> = known.subjects.iter().map(|it| it.source.as_str()).collect();
        let mut packages =
            self.list_in(&overlay::layers(&[name.to_owned()]), catalogue, |indexes| {
                let entries = indexes.iter().flat_map(|index| &index.entries);
                let related =
                    entries.filter(|it| sources.contains(it.source()) || depends_on(it, &subjects));
                related
                    .map(|it| it.name)
                    .chain(known.packages().map(|it| it.name.as_str()))
                    .map(str::to_owned)
                    .collect()
            })?;
        packages.retain(|it| it.listed.as_ref().is_some_and(|it| it.is_newest));
        Ok(OlderSuite { name: name.to_owned(), packages })
    }

    /// The newest version of each package that an input names, in the suites that the user named.
    pub fn list_named(
        &mut self,
        named: &Named,
        catalogue: &Catalogue,
    ) -> Result<Vec<Package>, Error> {
        let is_it =
            |name: &str, source: &str| named.name == if named.is_source { source } else { name };
        let mut layers = overlay::layers(&self.choice.names);
        layers.retain(|it| it.is_named);
        let mut packages = self.list_in(&layers, catalogue, |indexes| {
            let entries = indexes.iter().flat_map(|index| &index.entries);
            entries.filter(|it| is_it(it.name, it.source())).map(|it| it.name.to_owned()).collect()
        })?;
        packages.retain(|it| is_it(&it.name, &it.source) && !(named.is_source && it.is_cruft()));
        let versions =
            newest(packages.iter().map(|it| ((&it.name, &it.architecture), &*it.version)));
        Ok(packages
            .iter()
            .filter(|it| versions[&(&it.name, &it.architecture)] == it.version)
            .cloned()
            .collect())
    }

    /// The packages that rules ask for and `known` lacks, with what they depend on.
    pub fn list_more(
        &mut self,
        wanted: &Listings,
        known: &Inventory,
        catalogue: &Catalogue,
    ) -> Result<Inventory, Error> {
        let mut more = Inventory::default();
        more.context =
            self.list_in(&overlay::layers(&self.choice.names), catalogue, |indexes| {
                let mut names = Vec::from_iter(wanted.names.iter().cloned());
                let index = LazyCell::new(|| ReverseIndex::new(indexes));
                for name in &wanted.dependents_of {
                    let users = more.users.entry(name.clone()).or_default();
                    index.add_users_of(name, catalogue, users);
                    names.extend(users.chosen.iter().cloned());
                }
                names
            })?;
        let known = Namesakes::of(known.packages().chain(&known.baseline.packages));
        more.context.retain(|it| !known.include(it));
        Ok(more)
    }

    /// The packages that `choose` names for each architecture, with what they depend on.
    fn list_in(
        &mut self,
        layers: &[Layer],
        catalogue: &Catalogue,
        mut choose: impl FnMut(&[Index]) -> Vec<String>,
    ) -> Result<Vec<Package>, Error> {
        let (mut packages, mut seen, name) = (Vec::new(), HashSet::new(), &layers[0].name);
        for architecture in self.choice.architectures.clone() {
            let (mut states, mut texts) = (Vec::new(), Vec::new());
            for layer in layers {
                let key = (layer.name.clone(), architecture.clone());
                if !self.state_names.contains(&key) {
                    self.states.push(self.updated(layer, &architecture, Target::Packages)?);
                    self.state_names.push(key.clone());
                }
                let state = self.state_names.iter().position(|it| *it == key).unwrap_or_default();
                texts.push(self.states[state].text().map_err(|cause| refusal(name, &cause))?);
                states.push(state);
            }
            if texts.iter().all(|text| text.trim().is_empty()) {
                return Err(refusal(
                    name,
                    &format!("it has no package for the architecture {architecture}"),
                ));
            }
            let indexes = Vec::from_iter(texts.iter().map(|text| Index::new(text)));
            let names = choose(&indexes);
            let names = names.iter().map(String::as_str).collect();
            for chosen in select::entries(&indexes, layers, names, catalogue, |_| false) {
                let parsed = chosen.parse(&layers[chosen.layer]);
                let (package, size) = parsed
                    .map_err(|fault| refusal(name, &format!("its index is damaged: {fault}")))?;
                let sha256 = package.sha256.clone().unwrap_or_default();
                if seen.insert(sha256.clone()) {
                    self.offers
                        .entry(sha256)
                        .or_insert(Offer { state: states[chosen.layer], size });
                    packages.push(package);
                }
            }
        }
        Ok(packages)
    }
}
