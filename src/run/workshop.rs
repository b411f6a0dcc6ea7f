//! The temporary directory of a run, and what is needed to fill it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::debs::Debs;
use crate::facts::Package;
use crate::input::archive::Download;
use crate::input::{PackageFile, Reader};
use crate::scratch::{self, Directory};

pub struct Workshop<'a> {
    pub reader: &'a Reader,
    pub debs: Debs,
    /// One for all, since each such directory keeps a file open.
    directory: Directory,
    parts: AtomicUsize,
}

/// A directory in the workshop, which is removed when this is dropped.
pub struct Part(PathBuf);

impl<'a> Workshop<'a> {
    pub fn new(reader: &'a Reader) -> Result<Self, String> {
        let directory = Directory::new().map_err(no_room)?;
        Ok(Workshop {
            reader,
            debs: Debs::new(reader.cache.as_ref()),
            directory,
            parts: AtomicUsize::new(0),
        })
    }

    /// The facts of a package that apt would install.
    pub fn read(&self, download: &Download) -> Result<Package, String> {
        let part = self.part()?;
        let file = PackageFile { path: part.path().join("package.deb"), listings: Vec::new() };
        self.debs.stage(download, &file.path)?;
        self.reader
            .read(&file, 1)
            .map_err(|cause| format!("cannot read {}: {cause}", download.name))
    }

    pub fn part(&self) -> Result<Part, String> {
        let path =
            self.directory.path().join(self.parts.fetch_add(1, Ordering::Relaxed).to_string());
        fs::create_dir(&path).map(|()| Part(path)).map_err(no_room)
    }
}

pub fn no_room(cause: std::io::Error) -> String {
    format!("cannot write to TMPDIR: {cause}")
}

impl Part {
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        scratch::remove(&self.0);
    }
}
