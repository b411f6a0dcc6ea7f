//! Where facts come from: files, source trees, suites, dpkg's database and the cache.

mod after_upload;
mod baseline;
mod build_directories;
pub mod cache;
mod changes;
mod gather;
mod installed;
mod kind;
mod last_build;
mod listing;
mod log;
mod named;
mod paths;
pub mod pool;
mod published;
mod reader;
mod shards;
mod source_package;
mod source_tree;
mod suite;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::gather::Gathered;
pub use self::installed::Database;
pub use self::installed::kfd::gpus as installed_gpus;
pub use self::reader::{PackageFile, Reader};
pub use self::suite::{Archive, Interest, SuiteChoice, Suites, archive};
#[cfg(any(test, fuzzing))]
pub use self::{reader::read_deb, source_tree::from_control as source_from_control};
use crate::error::{Error, InFile};
use crate::facts::{Inventory, Shard};
use crate::formats::containers::compression::Compression;
use crate::formats::lossy;
use crate::limits::{self, Limit};

/// What the user asks to have read, and how.
#[derive(Clone, Default)]
pub struct Selection {
    pub inputs: Vec<PathBuf>,
    pub context: Vec<PathBuf>,
    pub suite: Option<SuiteChoice>,
    /// The old version. Without it, that in the suite is taken.
    pub baseline: Vec<PathBuf>,
    pub no_baseline: bool,
    /// What the old side of a diff read. It is the baseline.
    pub old_side: Option<Arc<Inventory>>,
    /// With no input, judge the suite even inside a source tree.
    pub suite_only: bool,
    pub upgrade_from: Option<String>,
    /// Sources, or packages by their stem. If there are any, they are judged in place of the suite's stack.
    pub only: Vec<String>,
    /// Whether to judge every package of the suites that may hold GPU code, bitcode or LLVM.
    pub all: bool,
    pub shard: Option<Shard>,
    /// The root under which to read what dpkg has installed.
    pub installed: Option<PathBuf>,
    pub jobs: Option<NonZeroUsize>,
    pub no_cache: bool,
    /// The packages are to be used, so their files are needed.
    pub runs: bool,
    /// A saved sweep that stands in for the packages that it holds.
    pub facts: Option<PathBuf>,
    pub progress: Option<Arc<dyn Progress>>,
}

/// Told of one long step at a time.
pub trait Progress: Send + Sync {
    fn note(&self, text: &str);
    /// `bytes` is 0 if the step's size is not known.
    fn begin(&self, step: &str, bytes: u64);
    /// For a step that is measured in items.
    fn begin_counting(&self, step: &str, count: usize);
    fn advance(&self, amount: u64);
    fn end(&self);
}

impl<P: Progress + ?Sized> Progress for Option<Arc<P>> {
    fn note(&self, text: &str) {
        self.iter().for_each(|progress| progress.note(text));
    }

    fn begin(&self, step: &str, bytes: u64) {
        self.iter().for_each(|progress| progress.begin(step, bytes));
    }

    fn begin_counting(&self, step: &str, count: usize) {
        self.iter().for_each(|progress| progress.begin_counting(step, count));
    }

    fn advance(&self, amount: u64) {
        self.iter().for_each(|progress| progress.advance(amount));
    }

    fn end(&self) {
        self.iter().for_each(|progress| progress.end());
    }
}

pub fn read_text(path: &Path) -> Result<String, Error> {
    File::open(path).and_then(|file| text_of(file, limits::TEXT_FILE)).in_file(path)
}

/// From standard input, if there is no path or it is `-`.
pub fn read_crash_log(path: Option<&Path>) -> Result<String, Error> {
    let file = path.filter(|path| *path != Path::new("-"));
    let read = |input: &mut dyn BufRead| {
        let text = text_of(decompressed(input)?, limits::CRASH_LOG)?;
        if text.trim().is_empty() { Err(io::Error::other("the log is empty")) } else { Ok(text) }
    };
    match file {
        Some(path) => {
            File::open(path).and_then(|file| read(&mut BufReader::new(file))).in_file(path)
        }
        None => read(&mut io::stdin().lock()).in_file(Path::new("standard input")),
    }
}

/// As it is, unless it is compressed.
fn decompressed<'a>(mut input: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
    Compression::of_content(input.fill_buf()?).decoder(input, 1, limits::WINDOW)
}

/// Saved JSON, compressed or not.
fn open_json(path: &Path) -> io::Result<impl Read> {
    let file = File::open(path)?;
    limits::SAVED_FACTS.check(file.metadata()?.len())?;
    Ok(limits::SAVED_FACTS.guard(decompressed(BufReader::new(file))?))
}

/// With every kind of line end as a newline.
fn text_of(input: impl Read, limit: Limit) -> io::Result<String> {
    let bytes = limit.read_all(input)?;
    if bytes.contains(&0) {
        Err(io::Error::other("not UTF-8 text: it has NUL bytes"))
    } else {
        Ok(lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n"))
    }
}
