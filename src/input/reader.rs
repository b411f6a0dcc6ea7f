//! Reads package files, through the cache.

use std::fs::File;
use std::io::Read;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::thread;

use super::cache::Cache;
use super::listing::{Listing, Verifier};
use super::{Progress, Selection, pool};
use crate::error::{Error, InFile};
use crate::facts::Package;
use crate::formats::bytes::{Spool, Watched};
use crate::formats::containers::tarball::Entry;
use crate::formats::packaging::control;
use crate::formats::packaging::deb::{self, Deb};
use crate::formats::{self, Fault, Region};
use crate::policy::Policy;
use crate::scan::Scanner;
use crate::scan::probes::{Plan, Probes};
use crate::words::counted;

pub struct Reader {
    pub cache: Option<Cache>,
    pub jobs: usize,
    pub progress: Option<Arc<dyn Progress>>,
    plan: Plan,
    /// Compiled only when something is not in the cache.
    probes: OnceLock<Result<Probes, String>>,
}

/// A package file, and what each .changes or index that lists it says it should be.
pub struct PackageFile {
    pub path: PathBuf,
    pub listings: Vec<Listing>,
}

impl Reader {
    pub fn new(selection: &Selection, policy: &Policy) -> Self {
        let plan = Plan::of(policy);
        Reader {
            cache: if selection.no_cache { None } else { Cache::open(&plan) },
            jobs: selection
                .jobs
                .or_else(|| thread::available_parallelism().ok())
                .map_or(1, NonZeroUsize::get),
            progress: selection.progress.clone(),
            plan,
            probes: OnceLock::new(),
        }
    }

    pub fn probes(&self) -> formats::Result<&Probes> {
        let probes = self.probes.get_or_init(|| self.plan.compile()).as_ref();
        probes.map_err(|cause| {
            Fault::invalid(format!("the policy's patterns cannot be combined: {cause}"))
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

    pub fn read(&self, source: &PackageFile, threads: u32) -> formats::Result<Package> {
        let file = File::open(&source.path)?;
        let region = Region::of_file(&file)?;
        let size = region.len();
        // A large file that is no package is refused before it is hashed.
        deb::check_magic(&region.peek(0, 8)?)?;
        if let Some(cache) = self.cache.as_ref().filter(|cache| cache.may_hold(size))
            && let Some(package) =
                cache.get(size, &Verifier::new(region, &source.listings)?.finish()?)
        {
            self.progress.advance(size);
            return Ok(package);
        }
        let mut verifier = Verifier::new(region, &source.listings)?;
        let input = Watched::new(&mut verifier, |read| {
            read.inspect(|&length| self.progress.advance(length as u64))
        });
        let spool = Spool::default();
        let mut package = read_deb(input, threads, self.probes()?, &spool);
        let sha256 = verifier.finish()?;
        if spool.has_lost_bytes() {
            package =
                read_deb(region.reader(), threads, self.probes()?, &Spool::holding_everything());
        }
        let package = Package { sha256: Some(sha256), ..package? };
        if let Some(cache) = &self.cache {
            cache.put(size, &package);
        }
        Ok(package)
    }
}

pub fn read_deb(
    input: impl Read,
    threads: u32,
    probes: &Probes,
    spool: &Spool,
) -> formats::Result<Package> {
    let mut deb = Deb::open(input)?;
    let stanza = control::parse_one(&deb.control()?);
    let package = stanza
        .and_then(|stanza| Package::from_fields(|name| stanza.get(name)))
        .map_err(|fault| fault.within("control"))?;
    let mut scanner = Scanner::new(probes, spool);
    deb.data(threads, |path, entry| match entry {
        Entry::File { size, content, .. } => scanner.stream(path, size, content),
        Entry::Link { target } => {
            scanner.link(path, target);
            Ok(())
        }
    })?;
    Ok(Package { contents: Some(scanner.finish()), ..package })
}
