//! Turns the paths that the user gives into facts.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::changes::{self, Listing};
use super::kind::Kind;
use super::reader::{self, PackageFile, Reader};
use super::{log, read_text, saved, source_tree};
use crate::error::{Error, InFile};
use crate::facts::Inventory;
use crate::formats::upload;

/// Reads the small inputs at once, and lists the packages so that they can be read together.
#[derive(Default)]
pub struct Collector {
    pub trees: Vec<PathBuf>,
    inventory: Inventory,
    packages: Vec<PackageFile>,
    /// By real path, so that a file that is reached in two ways is read once.
    package_index: HashMap<PathBuf, usize>,
    seen_logs: HashSet<PathBuf>,
}

/// What a file turned out to be.
enum Outcome {
    Taken,
    /// No input after all: an error if the user named it, and passed over in a folder.
    Foreign(Error),
}

impl Collector {
    pub fn add(&mut self, path: &Path) {
        if let Err(error) = self.try_add(path) {
            self.inventory.errors.push(error);
        }
    }

    pub fn add_tree_and_last_build(&mut self, folder: &Path) {
        self.add(folder);
        match self.inventory.sources.last().map(|tree| source_tree::last_build(folder, tree)) {
            Some(Ok(files)) => files.iter().for_each(|file| self.add(file)),
            Some(Err(error)) => self.inventory.errors.push(error),
            None => {}
        }
    }

    pub fn finish(mut self, reader: &Reader) -> Inventory {
        for package in reader.read_all(&self.packages) {
            self.inventory.add_subject(package);
        }
        self.inventory
    }

    fn try_add(&mut self, path: &Path) -> Result<(), Error> {
        if source_tree::is_one(path) {
            self.trees.push(path.to_owned());
            let sources = vec![source_tree::read(path)?];
            self.inventory.absorb(Inventory { sources, ..Inventory::default() });
        } else if path.is_dir() {
            self.add_folder(path)?;
        } else if let Outcome::Foreign(error) = self.add_file(path)? {
            return Err(error);
        }
        Ok(())
    }

    fn add_folder(&mut self, folder: &Path) -> Result<(), Error> {
        let entries = fs::read_dir(folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<PathBuf> = entries.in_file(folder)?;
        files
            .retain(|file| Kind::by_name(file).is_some() && !file.is_dir() && !is_our_output(file));
        files.sort();
        let mut has_input = false;
        for file in files {
            let outcome = self.add_file(&file);
            has_input |= !matches!(outcome, Ok(Outcome::Foreign(_)));
            self.inventory.errors.extend(outcome.err());
        }
        if has_input {
            Ok(())
        } else {
            Err(Error::new(
                folder.display(),
                "nothing to audit: no binary package, build log or debian/control is directly in this folder",
            ))
        }
    }

    fn add_file(&mut self, path: &Path) -> Result<Outcome, Error> {
        let foreign = |message| Ok(Outcome::Foreign(Error::new(path.display(), message)));
        let real_path = regular_file(path)?;
        match Kind::of(path).in_file(path)? {
            Kind::Package => self.add_package(path, None)?,
            Kind::Buildinfo => self.add_buildinfo(path)?,
            Kind::Changes => return self.add_changes(path),
            Kind::Saved => match saved::read(path)? {
                Some(inventory) => self.inventory.absorb(inventory),
                None => return foreign("not JSON that `ocl-audit inspect --format json` saved"),
            },
            _ if path.metadata().in_file(path)?.len() == 0 => return foreign("the file is empty"),
            kind @ (Kind::BuildLog | Kind::Other) => {
                let log = log::read(path)?;
                if kind == Kind::Other
                    && log.content.compile_lines + log.content.announced_steps == 0
                {
                    return foreign(
                        "not a package, .changes, .buildinfo or saved JSON, and no build log with compile lines",
                    );
                }
                self.inventory.logs.extend(self.seen_logs.insert(real_path).then_some(log));
            }
        }
        Ok(Outcome::Taken)
    }

    fn add_changes(&mut self, path: &Path) -> Result<Outcome, Error> {
        let upload = changes::read(path)?;
        if upload.packages.is_empty() {
            return Ok(Outcome::Foreign(changes::source_only(path)));
        }
        for (file, listing) in upload.packages {
            let added = self.add_package(&file, Some(listing));
            self.inventory.errors.extend(added.err());
        }
        for (file, listing) in upload.buildinfos {
            regular_file(&file)?;
            reader::verify(&file, listing)?;
            self.add_buildinfo(&file)?;
        }
        Ok(Outcome::Taken)
    }

    fn add_package(&mut self, path: &Path, listing: Option<Listing>) -> Result<(), Error> {
        let index = *self.package_index.entry(regular_file(path)?).or_insert_with(|| {
            self.packages.push(PackageFile { path: path.to_owned(), listings: Vec::new() });
            self.packages.len() - 1
        });
        self.packages[index].listings.extend(listing);
        Ok(())
    }

    fn add_buildinfo(&mut self, path: &Path) -> Result<(), Error> {
        let builds = vec![upload::buildinfo(&read_text(path)?).in_file(path)?];
        self.inventory.absorb(Inventory { builds, ..Inventory::default() });
        Ok(())
    }
}

/// Its real path. A pipe cannot be read twice, and would block.
fn regular_file(path: &Path) -> Result<PathBuf, Error> {
    if !path.metadata().in_file(path)?.is_file() {
        return Err(Error::new(path.display(), "not a regular file"));
    }
    path.canonicalize().in_file(path)
}

/// The shell makes the file for `> report.json` before we look into its folder.
fn is_our_output(path: &Path) -> bool {
    let identity =
        |path: &Path| path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()));
    identity(path).is_some_and(|file| {
        ["/dev/stdout", "/dev/stderr"]
            .iter()
            .any(|stream| identity(Path::new(stream)) == Some(file))
    })
}
