//! Tells the kinds of input file apart.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::formats::{lossy, static_archive};

const COMPRESSED: &[&str] = &[".gz", ".xz", ".zst", ".bz2", ".lzma"];
const HEAD: u64 = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Package,
    Changes,
    Buildinfo,
    Saved,
    BuildLog,
    /// A build log if it has compile lines.
    Other,
}

impl Kind {
    pub fn by_name(path: &Path) -> Option<Kind> {
        let name = lossy(path.file_name()?.as_encoded_bytes()).to_ascii_lowercase();
        let plain = COMPRESSED.iter().find_map(|suffix| name.strip_suffix(suffix));
        match (plain.unwrap_or(&name).rsplit_once('.')?.1, plain) {
            ("build" | "log", _) => Some(Kind::BuildLog),
            ("deb" | "ddeb" | "udeb", None) => Some(Kind::Package),
            ("changes", None) => Some(Kind::Changes),
            ("buildinfo", None) => Some(Kind::Buildinfo),
            ("json", None) => Some(Kind::Saved),
            _ => None,
        }
    }

    /// The name comes first, so that an error page saved as a package is refused as a package.
    pub fn of(path: &Path) -> io::Result<Kind> {
        if let Some(kind) = Kind::by_name(path) {
            return Ok(kind);
        }
        let mut head = Vec::new();
        File::open(path)?.take(HEAD).read_to_end(&mut head)?;
        let text = lossy(&head);
        let text = text.trim_start_matches('\u{feff}').trim_start();
        let has_field = |name| {
            (text.starts_with("Format:") || text.starts_with("-----BEGIN PGP"))
                && text.contains(name)
        };
        Ok(match () {
            () if head.starts_with(static_archive::MAGIC) => Kind::Package,
            () if text.starts_with('{') => Kind::Saved,
            () if has_field("\nInstalled-Build-Depends:") => Kind::Buildinfo,
            () if has_field("\nDistribution:") => Kind::Changes,
            () => Kind::Other,
        })
    }
}
