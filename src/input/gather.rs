//! Brings the user's selection together into one inventory.

use std::collections::BTreeSet;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::paths::Collector;
use super::reader::Reader;
use super::source_tree::{self, OverrideFile};
use super::suite::{AUTO, SuiteChoice, Suites};
use super::{Selection, installed};
use crate::error::Error;
use crate::facts::{Input, Inventory, Namesakes, Package, Shard, Sweep};
use crate::formats::packaging::architecture::ALL;
use crate::policy::Catalogue;
use crate::words::{joined, listed};

pub struct Gathered<'a> {
    pub inventory: Inventory,
    /// The override files of the source trees, or else of the one that the user is in.
    pub overrides: Vec<OverrideFile>,
    reader: &'a Reader,
    suites: Option<Suites<'a>>,
}

impl<'a> Gathered<'a> {
    pub fn new(selection: &Selection, catalogue: &Catalogue, reader: &'a Reader) -> Self {
        let here = source_tree::around(Path::new(""));
        let is_bare = selection.inputs.is_empty() && selection.installed.is_none();
        let own_tree = here.as_deref().filter(|_| is_bare && !selection.all);
        let subjects = own_tree
            .map_or_else(|| Collector::of(&selection.inputs), Collector::of_tree_and_last_build);
        let (mut inventory, mut overrides) = subjects.finish(reader);
        if inventory.inputs.iter().all(|input| input.kind != "source tree") && overrides.is_empty()
        {
            overrides.extend(here.as_deref().and_then(source_tree::overrides));
        }
        inventory.errors.extend(missing_shards(&inventory));
        inventory.absorb(Collector::of(&selection.context).finish(reader).0.into_context());
        let mut gathered = Gathered { inventory, overrides, reader, suites: None };
        let from_system =
            selection.installed.as_ref().map(|root| gathered.add_installed(root, catalogue));
        let judges_suite = selection.all || (is_bare && own_tree.is_none());
        let from_suites = selection
            .suite
            .as_ref()
            .map(|choice| gathered.add_suites(choice, selection, judges_suite, catalogue));
        gathered
            .inventory
            .errors
            .extend(from_system.into_iter().chain(from_suites).filter_map(Result::err));
        gathered.inventory.settle();
        gathered
    }

    fn add_installed(&mut self, root: &Path, catalogue: &Catalogue) -> Result<(), Error> {
        let mut installed = installed::read(root, catalogue, self.reader)?;
        let given = Namesakes::of(&self.inventory.subjects);
        installed.subjects.retain(|package| !given.include(package));
        installed.inputs.push(Input {
            path: root.display().to_string(),
            kind: "installed system",
            is_part: false,
        });
        self.inventory.absorb(installed);
        Ok(())
    }

    fn add_suites(
        &mut self,
        choice: &SuiteChoice,
        selection: &Selection,
        judges_suite: bool,
        catalogue: &Catalogue,
    ) -> Result<(), Error> {
        let choice = self.completed(choice)?;
        let mut suites = Suites::new(&choice, self.reader)?;
        let mut listing = suites.list(&self.inventory, catalogue, selection.all)?;
        let given = Namesakes::of(
            self.inventory
                .subjects
                .iter()
                .chain(&self.inventory.context)
                .filter(|it| it.listed.is_none()),
        );
        listing.packages.retain(|package| !given.include(package));
        if judges_suite {
            let is_judged = |package: &&Package| {
                package.sha256.as_ref().is_some_and(|it| listing.judged.contains(it))
            };
            let (own, others): (Vec<_>, Vec<_>) = listing
                .packages
                .iter()
                .filter(is_judged)
                .partition(|package| is_in(selection.shard, package));
            if own.is_empty() && others.is_empty() {
                let name = format!("suite {}", joined(&choice.names, ","));
                return Err(Error::new(
                    name,
                    "nothing to audit: it has no OpenCL driver or device library",
                ));
            }
            suites.withhold(others);
            suites
                .fetch(own, selection.all)
                .into_iter()
                .for_each(|read| self.inventory.add_subject(read));
        }
        let read = suites.what_was_read();
        self.inventory.absorb(Inventory {
            context: listing.packages,
            inputs: read
                .iter()
                .map(|suite| Input { path: suite.name.clone(), kind: "suite", is_part: false })
                .collect(),
            suites: read,
            sweep: selection.all.then(|| Sweep {
                chosen_by: listing.chosen_by,
                shards: Vec::from_iter(selection.shard),
            }),
            ..Inventory::default()
        });
        self.suites = Some(suites);
        Ok(())
    }

    /// With what the inputs tell: their architectures, and the suite that `auto` stands for.
    fn completed(&self, choice: &SuiteChoice) -> Result<SuiteChoice, Error> {
        let (mut choice, inventory) = (choice.clone(), &self.inventory);
        if choice.architectures.is_empty() {
            let own = inventory.subjects.iter().map(|package| package.architecture.clone());
            choice.architectures.extend(own.filter(|architecture| architecture != ALL));
        }
        if choice.names.iter().any(|name| name == AUTO) {
            let builds = inventory.builds.iter().map(|build| &build.distribution);
            let mut named =
                builds.chain(inventory.sources.iter().map(|tree| &tree.distribution)).flatten();
            let is_unreleased = !inventory.builds.is_empty()
                || inventory.sources.iter().any(|it| !it.version.is_empty());
            let suite = named.next().map(String::as_str).or(is_unreleased.then_some("unstable"));
            let suite = suite.ok_or_else(|| {
                Error::new("suite auto", "no changelog or .changes names a suite")
            })?;
            choice
                .names
                .iter_mut()
                .filter(|name| *name == AUTO)
                .for_each(|name| suite.clone_into(name));
        }
        Ok(choice)
    }

    pub fn can_fetch(&self) -> bool {
        self.suites.is_some()
    }

    /// Reads these context packages from the suites. Gives false if there was none left to try.
    pub fn fetch(&mut self, wanted: &BTreeSet<usize>) -> bool {
        let Some(suites) = &mut self.suites else { return false };
        let results =
            suites.fetch(wanted.iter().map(|&index| &self.inventory.context[index]), false);
        let has_tried = !results.is_empty();
        let mut fetched = Inventory::default();
        results.into_iter().for_each(|read| fetched.add_subject(read));
        self.inventory.absorb(fetched.into_context());
        self.inventory.settle();
        has_tried
    }
}

/// By the name alone, so that jobs agree even if the index changes between them.
fn is_in(shard: Option<Shard>, package: &Package) -> bool {
    let digest = Sha256::digest(&package.name);
    let number = usize::from(u16::from_le_bytes([digest[0], digest[1]]));
    shard.is_none_or(|shard| number % shard.of + 1 == shard.number)
}

/// Saved parts of a sweep must not pass for the whole.
fn missing_shards(inventory: &Inventory) -> Option<Error> {
    let shards = &inventory.sweep.as_ref()?.shards;
    let of = shards.first()?.of.min(usize::from(u16::MAX));
    let missing = (1..=of)
        .filter(|&number| !shards.contains(&Shard { number, of }))
        .map(|it| format!("{it}/{of}"));
    let missing = listed(missing.take(20));
    (!missing.is_empty()).then(|| Error::new("saved shards", format!("not given: {missing}")))
}
