//! The files of an upload.

use std::path::{Path, PathBuf};

use super::kind::Kind;
use super::read_text;
use crate::error::{Error, InFile};
use crate::formats::upload;

/// What a .changes or an archive's index says that a file is.
#[derive(Clone)]
pub struct Listing {
    pub size: u64,
    pub sha256: String,
    /// Who says so.
    pub by: String,
}

#[derive(Default)]
pub struct Upload {
    pub packages: Vec<(PathBuf, Listing)>,
    pub buildinfos: Vec<(PathBuf, Listing)>,
}

pub fn read(path: &Path) -> Result<Upload, Error> {
    let mut upload = Upload::default();
    for file in upload::changes(&read_text(path)?).in_file(path)? {
        let beside = path.with_file_name(&file.name);
        let by = path.file_name().unwrap_or_default().display().to_string();
        let list = match Kind::by_name(&beside) {
            Some(Kind::Package) => &mut upload.packages,
            Some(Kind::Buildinfo) => &mut upload.buildinfos,
            _ => continue,
        };
        list.push((beside, Listing { size: file.size, sha256: file.sha256, by }));
    }
    Ok(upload)
}

pub fn source_only(path: &Path) -> Error {
    let name = path.file_name().unwrap_or_default().display().to_string();
    let stem = name.rsplit_once('_').map_or("SOURCE_VERSION", |(stem, _)| stem);
    Error::new(
        path.display(),
        format!(
            "a source-only upload has no package to audit; build it, and give the binary {stem}_ARCH.changes"
        ),
    )
}
