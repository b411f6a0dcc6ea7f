//! Brings the user's selection together into one inventory.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::archive::{Archive, Suite};
use super::paths::Collector;
use super::reader::Reader;
use super::{Selection, installed, source_tree};
use crate::error::Error;
use crate::facts::{Inventory, Namesakes, Package};
use crate::formats::architecture::ALL;
use crate::policy::{Catalogue, Kind, Policy};

pub struct Gathered {
    pub inventory: Inventory,
    /// The override files of the source trees, or else of the one that the user is in.
    pub overrides_files: Vec<PathBuf>,
    reader: Reader,
    archive: Option<Archive>,
}

impl Gathered {
    pub fn new(selection: &Selection, policy: &Policy) -> Self {
        let reader = Reader::new(selection, policy);
        let here = Path::new("");
        let is_bare = selection.inputs.is_empty() && selection.installed.is_none();
        let is_suite_alone = is_bare && !source_tree::is_one(here);
        let mut subjects = collect(&selection.inputs);
        if is_bare && !is_suite_alone {
            subjects.add_tree_and_last_build(here);
        }
        let trees =
            if subjects.trees.is_empty() { vec![here.to_owned()] } else { subjects.trees.clone() };
        let overrides_files =
            trees.iter().filter_map(|tree| source_tree::overrides_file(tree)).collect();
        let mut inventory = subjects.finish(&reader);
        inventory.absorb(collect(&selection.context).finish(&reader).into_context());
        let mut gathered = Gathered { inventory, overrides_files, reader, archive: None };
        let from_system = selection
            .installed
            .as_ref()
            .map(|root| gathered.add_installed(root, &policy.catalogue));
        let from_archive = selection
            .suite
            .as_ref()
            .map(|suite| gathered.add_suite(suite, is_suite_alone, &policy.catalogue));
        gathered
            .inventory
            .errors
            .extend(from_system.into_iter().chain(from_archive).filter_map(Result::err));
        gathered.inventory.settle();
        gathered
    }

    fn add_installed(&mut self, root: &Path, catalogue: &Catalogue) -> Result<(), Error> {
        let mut installed = installed::read(root, catalogue, &self.reader)?;
        let given = Namesakes::of(&self.inventory.subjects);
        installed.subjects.retain(|package| !given.include(package));
        self.inventory.absorb(installed);
        Ok(())
    }

    fn add_suite(
        &mut self,
        suite: &Suite,
        is_subject: bool,
        catalogue: &Catalogue,
    ) -> Result<(), Error> {
        let mut suite = suite.clone();
        if suite.architectures.is_empty() {
            let of_subjects =
                self.inventory.subjects.iter().map(|package| package.architecture.clone());
            suite.architectures.extend(of_subjects.filter(|architecture| architecture != ALL));
        }
        let (mut archive, mut listed) = Archive::open(&suite, catalogue, &self.reader)?;
        let given = Namesakes::of(&self.inventory.context);
        listed.retain(|package| !given.include(package));
        if is_subject {
            let is_judged =
                |package: &&Package| catalogue.kind_of(&package.name) != Some(Kind::Toolchain);
            if !listed.iter().any(|package| is_judged(&package)) {
                return Err(Error::new(
                    format!("suite {}", suite.name),
                    "nothing to audit: it has no OpenCL driver or device library",
                ));
            }
            for read in archive.fetch(listed.iter().filter(is_judged), &self.reader) {
                self.inventory.add_subject(read);
            }
        }
        self.inventory.context.append(&mut listed);
        self.archive = Some(archive);
        Ok(())
    }

    pub fn can_fetch(&self) -> bool {
        self.archive.is_some()
    }

    /// Reads these context packages from the archive. Gives false if there was none left to try.
    pub fn fetch(&mut self, wanted: &BTreeSet<usize>) -> bool {
        let Some(archive) = &mut self.archive else { return false };
        let results =
            archive.fetch(wanted.iter().map(|&index| &self.inventory.context[index]), &self.reader);
        let has_tried = !results.is_empty();
        let mut fetched = Inventory::default();
        results.into_iter().for_each(|read| fetched.add_subject(read));
        self.inventory.absorb(fetched.into_context());
        self.inventory.settle();
        has_tried
    }
}

fn collect(paths: &[PathBuf]) -> Collector {
    let mut collector = Collector::default();
    paths.iter().for_each(|path| collector.add(path));
    collector
}
