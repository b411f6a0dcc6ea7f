//! Turns the paths that the user gives into facts.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::changes::{self, Upload};
use super::kind::InputKind;
use super::listing::{self, Listing};
use super::named::Named;
use super::reader::{PackageFile, Reader};
use super::shards::Shards;
use super::source_tree::{self, OverrideFile, Packaging};
use super::{last_build, log, read_text, source_package};
use crate::error::{Error, InFile};
use crate::facts::{Build, Input, Inventory, UnreadSource};
use crate::formats::packaging::architecture::ALL;
use crate::formats::packaging::relations::without_epoch;
use crate::formats::packaging::upload;
use crate::saved;

const NOTHING_IN_DIRECTORY: &str = "nothing to audit: no binary package, build log or \
                                    debian/control is directly in this directory";

/// Reads the small inputs at once, and lists the packages so that they can be read together.
#[derive(Default)]
pub struct Collector {
    inventory: Inventory,
    overrides: Vec<OverrideFile>,
    packages: Vec<PackageFile>,
    loose_files: Vec<PathBuf>,
    /// By real path, so that a file that is reached in two ways is read once.
    package_index: HashMap<PathBuf, usize>,
    seen_logs: HashSet<PathBuf>,
    shards: Shards,
    /// The .changes files that the user gives, each with its source packages.
    uploads: Vec<(PathBuf, Upload, Way)>,
}

/// How a file was come by.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Named,
    /// What is no input after all is then passed over.
    InDirectory,
}

impl Collector {
    pub fn of(paths: &[PathBuf]) -> Self {
        let mut collector = Collector::default();
        for path in paths {
            let added = collector.add(path);
            collector.note(added);
        }
        collector
    }

    pub fn of_tree_and_last_build(root: &Path) -> Self {
        let mut collector = Collector::of(&[root.to_owned()]);
        let found = collector.inventory.sources.last().map(|tree| last_build::find(root, tree));
        for build in found.and_then(|found| collector.note(found)).unwrap_or_default() {
            let added = changes::read(&build.changes)
                .and_then(|upload| {
                    collector.add_build(&build.changes, &upload, Some(&build.architectures))
                })
                .and_then(|()| {
                    build.log.map_or(Ok(true), |log| collector.add_file(&log, Way::InDirectory))
                });
            collector.note(added);
        }
        collector
    }

    /// The facts, and the override files of the source trees.
    pub fn finish(mut self, reader: &Reader) -> (Inventory, Vec<OverrideFile>) {
        for (package, file) in reader.read_all(&self.packages).into_iter().zip(&self.packages) {
            let sha256 = package.as_ref().ok().and_then(|it| it.sha256.clone());
            self.inventory.files.extend(sha256.zip(file.path.canonicalize().ok()));
            self.inventory.add_subject(package);
        }
        for path in &self.loose_files {
            self.inventory.add_subject(reader.read_loose_file(path).in_file(path));
        }
        let has_logs = !self.inventory.logs.is_empty();
        for (path, upload, way) in std::mem::take(&mut self.uploads) {
            self.complete_upload(&path, upload, way, has_logs);
        }
        (self.inventory, self.overrides)
    }

    fn note<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.inventory.errors.push(error)).ok()
    }

    fn record(&mut self, path: &Path, kind: &'static str, is_part: bool) {
        let path = if path == Path::new("") { Path::new(".") } else { path };
        self.inventory.inputs.push(Input { path: path.display().to_string(), kind, is_part });
    }

    fn add(&mut self, path: &Path) -> Result<(), Error> {
        let tree = match source_tree::is_one(path) {
            true => path.to_owned(),
            false if Named::of(path).is_some() => {
                return Err(Error::new(
                    path.display(),
                    "no such file; to take it from the archive, add --suite",
                ));
            }
            false if !path.is_dir() => return self.add_file(path, Way::Named).map(drop),
            false if self.add_directory(path)? => return Ok(()),
            false => {
                let is_packaging = path.canonicalize().is_ok_and(|it| it.ends_with("debian"));
                let tree = source_tree::around(path).filter(|_| is_packaging);
                tree.ok_or_else(|| Error::new(path.display(), NOTHING_IN_DIRECTORY))?
            }
        };
        self.add_packaging(source_tree::read(&tree)?);
        self.record(&tree, "source tree", false);
        Ok(())
    }

    fn add_packaging(&mut self, Packaging { tree, overrides }: Packaging) {
        if !self.inventory.sources.contains(&tree) {
            self.inventory.sources.push(tree);
            self.overrides.extend(overrides);
        }
    }

    /// Gives whether it has any input. A repository's packages are anywhere below its pool.
    fn add_directory(&mut self, directory: &Path) -> Result<bool, Error> {
        let mut files = entries(directory)?;
        let mut pools = Vec::from_iter(Some(directory.join("pool")).filter(|pool| pool.is_dir()));
        while let Some(pool) = pools.pop() {
            for path in entries(&pool)? {
                match path.symlink_metadata().is_ok_and(|it| it.is_dir()) {
                    true => pools.push(path),
                    false => files.extend(
                        (InputKind::by_name(&path) == Some(InputKind::Package)).then_some(path),
                    ),
                }
            }
        }
        files.retain(|file| {
            InputKind::by_name(file).is_some_and(|kind| kind != InputKind::SourcePackage)
                && !file.is_dir()
                && !is_our_output(file)
        });
        files.sort();
        let mut has_input = false;
        for file in files {
            let added = self.add_file(&file, Way::InDirectory);
            has_input |= self.note(added) != Some(false);
        }
        Ok(has_input)
    }

    /// Gives whether it is an input.
    fn add_file(&mut self, path: &Path, way: Way) -> Result<bool, Error> {
        let foreign = |message| match way {
            Way::Named => Err(Error::new(path.display(), message)),
            Way::InDirectory => Ok(false),
        };
        let real_path = regular_file(path)?;
        let kind = InputKind::of(path).in_file(path)?;
        match kind {
            InputKind::Package => self.add_package(path, None)?,
            InputKind::Loose => self.loose_files.push(path.to_owned()),
            InputKind::Buildinfo => self.add_buildinfo(path)?,
            InputKind::SourcePackage => self.add_packaging(source_package::read(path)?),
            InputKind::Changes => {
                let upload = changes::read(path)?;
                let is_source_only = upload.packages.is_empty();
                if !is_source_only {
                    self.add_build(path, &upload, None)?;
                }
                self.uploads.push((path.to_owned(), upload, way));
                if is_source_only && way == Way::InDirectory {
                    return Ok(false);
                }
            }
            InputKind::Saved => {
                let mut json = Vec::new();
                super::open_json(path)
                    .and_then(|mut it| it.read_to_end(&mut json))
                    .in_file(path)?;
                match saved::parse(&json).in_file(path)? {
                    Some(inventory) => {
                        self.shards.admit(path, &inventory)?;
                        self.inventory.absorb(inventory);
                    }
                    None => {
                        return foreign("not JSON that `ocl-audit inspect --format json` saved");
                    }
                }
            }
            _ if path.metadata().in_file(path)?.len() == 0 => return foreign("the file is empty"),
            _ if !self.seen_logs.insert(real_path) => return Ok(true),
            InputKind::BuildLog | InputKind::Other => {
                let log = log::read(path)?;
                if kind == InputKind::Other
                    && log.content.compile_lines + log.content.announced_steps == 0
                {
                    return foreign(
                        "not a package, .changes, .dsc, .buildinfo, saved JSON or file of code, \
                         and no build log with compile lines",
                    );
                }
                self.inventory.logs.push(log);
            }
        }
        self.record(path, kind.name(), false);
        Ok(true)
    }

    /// With `only`, just the packages of those architectures.
    fn add_build(
        &mut self,
        path: &Path,
        upload: &Upload,
        only: Option<&BTreeSet<String>>,
    ) -> Result<(), Error> {
        self.record(path, InputKind::Changes.name(), false);
        self.inventory.builds.push(Build {
            source: upload.source.clone(),
            distribution: upload.distribution.clone(),
            profiles: upload.profiles.clone(),
            is_independent: upload.architectures().all(|name| name == ALL),
        });
        for (file, listing) in &upload.packages {
            if only.is_none_or(|wanted| wanted.contains(&changes::architecture_of(file))) {
                let added = self.add_package(file, Some(listing.clone()));
                self.note(added)
                    .into_iter()
                    .for_each(|()| self.record(file, InputKind::Package.name(), true));
            }
        }
        for (file, listing) in &upload.buildinfos {
            regular_file(file)?;
            listing::verify(file, listing.clone())?;
            self.add_buildinfo(file)?;
            self.record(file, InputKind::Buildinfo.name(), true);
        }
        Ok(())
    }

    /// Adds what an upload leads to and the user did not give: its packaging and its log.
    fn complete_upload(&mut self, path: &Path, upload: Upload, way: Way, has_logs: bool) {
        let version = changes::name_parts(path).into_iter().nth(1).unwrap_or_default();
        let is_built = self.inventory.subjects.iter().any(|package| {
            package.source == upload.source && without_epoch(&package.source_version) == version
        });
        if upload.packages.is_empty() && !is_built {
            return self
                .inventory
                .errors
                .extend((way == Way::Named).then(|| changes::source_only(path)));
        }
        let beside = [path.parent().unwrap_or(Path::new("")).to_owned()];
        if let Some(log) =
            last_build::log_of(path, &beside).filter(|_| !has_logs && !upload.packages.is_empty())
        {
            let added = self.add_file(&log, Way::InDirectory);
            self.note(added);
        }
        let has_packaging = self.inventory.sources.iter().any(|tree| tree.name == upload.source);
        for (dsc, listing) in upload.source_packages.into_iter().filter(|_| !has_packaging) {
            let read = regular_file(&dsc)
                .and_then(|_| listing::verify(&dsc, listing))
                .and_then(|()| source_package::read(&dsc));
            match read {
                Ok(packaging) => {
                    self.add_packaging(packaging);
                    self.record(&dsc, InputKind::SourcePackage.name(), false);
                }
                Err(error) => self
                    .inventory
                    .unread_sources
                    .push(UnreadSource { name: upload.source.clone(), cause: error.to_string() }),
            }
        }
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
        let buildinfos = vec![upload::buildinfo(&read_text(path)?).in_file(path)?];
        self.inventory.absorb(Inventory { buildinfos, ..Inventory::default() });
        Ok(())
    }
}

fn entries(directory: &Path) -> Result<Vec<PathBuf>, Error> {
    fs::read_dir(directory)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .in_file(directory)
}

/// Its real path. A pipe cannot be read twice, and would block.
fn regular_file(path: &Path) -> Result<PathBuf, Error> {
    if !path.metadata().in_file(path)?.is_file() {
        return Err(Error::new(path.display(), "not a regular file"));
    }
    path.canonicalize().in_file(path)
}

/// The shell makes the file for `> report.json` before we look into its directory.
fn is_our_output(path: &Path) -> bool {
    let identity =
        |path: &Path| path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()));
    identity(path).is_some_and(|file| {
        ["/dev/stdout", "/dev/stderr"]
            .iter()
            .any(|stream| identity(Path::new(stream)) == Some(file))
    })
}
