//! Reads package files, through the cache.

use std::fs::File;
use std::io::Read;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::thread;

use super::cache::{self, Cache};
use super::listing::{Listing, Verifier};
use super::published::Published;
use super::{Progress, Selection, pool};
use crate::error::{Error, InFile};
use crate::facts::{Control, Input, Package};
use crate::formats::bytes::{Observed, Spool};
use crate::formats::containers::tarball::Entry;
use crate::formats::packaging::architecture::LOOSE_FILE;
use crate::formats::packaging::control;
use crate::formats::packaging::deb::{self, Deb};
use crate::formats::{self, ReadError, Region};
use crate::phrases::counted;
use crate::policy::Policy;
use crate::scan::Scanner;
use crate::scan::probes::{Plan, Probes};

pub struct Reader {
    pub cache: Option<Cache>,
    pub jobs: usize,
    pub progress: Option<Arc<dyn Progress>>,
    published: Option<Published>,
    plan: Plan,
    /// Of the plan and the scanner. Stored facts count only if they carry it.
    scan: String,
    /// Compiled only when something is not in the cache.
    probes: OnceLock<Result<Probes, String>>,
}

/// A package file, and what each .changes or index that lists it says it should be.
pub struct PackageFile {
    pub path: PathBuf,
    pub listings: Vec<Listing>,
}

impl Reader {
    /// Fails if the file of `--facts` cannot be read.
    pub fn new(selection: &Selection, policy: &Policy) -> Result<Self, Error> {
        let plan = Plan::of(policy);
        let scan = cache::scan_digest(&plan);
        let published = selection.facts.as_ref().map(|path| Published::load(path, &scan));
        Ok(Reader {
            published: published.transpose()?,
            cache: if selection.no_cache { None } else { Cache::open(&scan) },
            jobs: selection
                .jobs
                .or_else(|| thread::available_parallelism().ok())
                .map_or(1, NonZeroUsize::get),
            progress: selection.progress.clone(),
            plan,
            scan,
            probes: OnceLock::new(),
        })
    }

    /// The file of `--facts`, for reports.
    pub fn published_input(&self) -> Option<Input> {
        self.published.as_ref().map(Published::as_input)
    }

    /// The facts of a suite's package that need not be fetched. Published ones never enter the cache.
    pub fn stored(&self, size: u64, sha256: &str) -> Option<Package> {
        let published = self.published.as_ref().and_then(|facts| facts.get(sha256));
        published.or_else(|| self.cached(size, sha256))
    }

    fn cached(&self, size: u64, sha256: &str) -> Option<Package> {
        Some(self.stamped(self.cache.as_ref()?.get(size, sha256)?))
    }

    fn stamped(&self, mut package: Package) -> Package {
        if let Some(contents) = &mut package.contents {
            contents.scan = Some(self.scan.clone());
        }
        package
    }

    pub fn probes(&self) -> formats::Result<&Probes> {
        let probes = self.probes.get_or_init(|| self.plan.compile()).as_ref();
        probes.map_err(|cause| {
            ReadError::invalid(format!("the policy's patterns cannot be combined: {cause}"))
        })
    }

    /// The results are in the order of `files`.
    pub fn read_all(&self, files: &[PackageFile]) -> Vec<Result<Package, Error>> {
        let sizes: Vec<u64> = files
            .iter()
            .map(|file| file.path.metadata().map_or(0, |metadata| metadata.len()))
            .collect();
        self.progress
            .begin(&format!("Reading {}", counted(files.len(), "package")), sizes.iter().sum());
        let packages = pool::run(&sizes, self.jobs, |index, threads| {
            self.read(&files[index], threads).in_file(&files[index].path)
        });
        self.progress.end();
        packages
    }

    /// As a package that has only this file, and is named for it.
    pub fn read_loose_file(&self, path: &Path) -> formats::Result<Package> {
        let (file, spool) = (File::open(path)?, Spool::holding_everything());
        let name = formats::lossy(path.file_name().unwrap_or_default().as_encoded_bytes());
        let mut scanner = Scanner::new(self.probes()?, &spool);
        scanner.file(name.clone(), Region::of_file(&file)?)?;
        let contents = scanner.finish();
        if contents.code.is_empty()
            && contents.binaries.is_empty()
            && contents.unreadable.is_empty()
            && contents.flaws.is_empty()
        {
            return Err(ReadError::invalid("it is no package, and holds no code that can be read"));
        }
        let control = Control {
            source: name.clone(),
            name,
            architecture: LOOSE_FILE.to_owned(),
            ..Control::default()
        };
        Ok(self.stamped(Package { control, contents: Some(contents) }))
    }

    pub fn read(&self, source: &PackageFile, threads: u32) -> formats::Result<Package> {
        let file = File::open(&source.path)?;
        let region = Region::of_file(&file)?;
        let size = region.len();
        // A large file that is no package is refused before it is hashed.
        deb::check_magic(&region.peek(0, 8)?)?;
        // The file is at hand, so published facts do not stand in for it.
        if self.cache.as_ref().is_some_and(|it| it.may_hold(size))
            && let Some(package) =
                self.cached(size, &Verifier::new(region, &source.listings)?.finish()?)
        {
            self.progress.advance(size);
            return Ok(package);
        }
        let mut verifier = Verifier::new(region, &source.listings)?;
        let input = Observed::new(&mut verifier, |read| {
            read.inspect(|&length| self.progress.advance(length as u64))
        });
        let spool = Spool::default();
        let mut package = read_deb(input, threads, self.probes()?, &spool);
        let sha256 = verifier.finish()?;
        if spool.has_lost_bytes() {
            package =
                read_deb(region.reader(), threads, self.probes()?, &Spool::holding_everything());
        }
        let mut package = package?;
        package.sha256 = Some(sha256);
        if let Some(cache) = &self.cache {
            cache.put(size, &package);
        }
        Ok(self.stamped(package))
    }
}

pub fn read_deb(
    input: impl Read,
    threads: u32,
    probes: &Probes,
    spool: &Spool,
) -> formats::Result<Package> {
    let mut deb = Deb::open(input)?;
    let mut scanner = Scanner::new(probes, spool);
    let fields = deb.control(|name, text| {
        scanner.control_file(name, text);
        if name == "postinst" { scanner.configuration_written_by(text) } else { Ok(()) }
    })?;
    let control = control::parse_one(&fields)
        .and_then(|stanza| Control::from_fields(|name| stanza.get(name)))
        .map_err(|fault| fault.within("control"))?;
    deb.data(threads, |path, entry| match entry {
        Entry::File { size, mode, content, .. } => {
            scanner.permissions(&path, mode.unwrap_or(u32::MAX));
            scanner.stream(path, size, content)
        }
        Entry::Directory { mode } => {
            scanner.directory(path, mode);
            Ok(())
        }
        Entry::Link { target } => {
            scanner.link(path, target);
            Ok(())
        }
    })?;
    Ok(Package { control, contents: Some(scanner.finish()) })
}
