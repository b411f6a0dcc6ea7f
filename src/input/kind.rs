//! Tells the kinds of input file apart.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::formats::containers::ar_archive;
use crate::formats::lossy;
use crate::scan;

const COMPRESSED: &[&str] = &[".gz", ".xz", ".zst", ".bz2", ".lzma"];
const HEAD: u64 = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InputKind {
    Package,
    Changes,
    Buildinfo,
    SourcePackage,
    Saved,
    BuildLog,
    /// A module, library, program or code object that is in no package.
    Loose,
    /// A build log if it has compile lines.
    Other,
}

impl InputKind {
    pub fn name(self) -> &'static str {
        match self {
            InputKind::Package => "package",
            InputKind::Changes => "changes",
            InputKind::Buildinfo => "buildinfo",
            InputKind::SourcePackage => "dsc",
            InputKind::Saved => "saved facts",
            InputKind::Loose => "file",
            InputKind::BuildLog | InputKind::Other => "build log",
        }
    }

    pub fn by_name(path: &Path) -> Option<InputKind> {
        let name = lossy(path.file_name()?.as_encoded_bytes()).to_ascii_lowercase();
        let plain = COMPRESSED.iter().find_map(|suffix| name.strip_suffix(suffix));
        match (plain.unwrap_or(&name).rsplit_once('.')?.1, plain) {
            ("build" | "log", _) => Some(InputKind::BuildLog),
            ("deb" | "ddeb" | "udeb", None) => Some(InputKind::Package),
            ("changes", None) => Some(InputKind::Changes),
            ("buildinfo", None) => Some(InputKind::Buildinfo),
            ("dsc", None) => Some(InputKind::SourcePackage),
            ("json", _) => Some(InputKind::Saved),
            _ => None,
        }
    }

    /// The name comes first, so that an error page saved as a package is refused as a package.
    pub fn of(path: &Path) -> io::Result<InputKind> {
        if let Some(kind) = InputKind::by_name(path) {
            return Ok(kind);
        }
        let mut head = Vec::new();
        super::decompressed(io::BufReader::new(File::open(path)?))?
            .take(HEAD)
            .read_to_end(&mut head)?;
        let text = lossy(&head);
        let text = text.trim_start_matches('\u{feff}').trim_start();
        let has_field = |name| {
            (text.starts_with("Format:") || text.starts_with("-----BEGIN PGP"))
                && text.contains(name)
        };
        Ok(match () {
            () if head
                .strip_prefix(ar_archive::MAGIC)
                .is_some_and(|it| it.starts_with(b"debian-binary")) =>
            {
                InputKind::Package
            }
            () if scan::recognises(&head) => InputKind::Loose,
            () if text.starts_with('{') => InputKind::Saved,
            () if has_field("\nInstalled-Build-Depends:") => InputKind::Buildinfo,
            () if has_field("\nDistribution:") => InputKind::Changes,
            () => InputKind::Other,
        })
    }
}
