//! The packages that roots are made of, kept in a cache of bounded size.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::formats::containers::ar_archive::Archive;
use crate::formats::containers::compression::Compression;
use crate::input::archive::{self, Download, Origin};
use crate::input::cache::{self, Cache};
use crate::phrases::without_credentials;
use crate::{formats, limits, scratch};

pub struct Debs(Option<PathBuf>);

/// How the members of a copy of a package are stored.
#[derive(Clone, Copy)]
enum Storage {
    /// For the cache. It unpacks several times faster than xz, and has a checksum.
    Zstd,
    /// For dpkg, which may be old or emulated.
    Plain,
}

impl Debs {
    pub fn new(cache: Option<&Cache>) -> Self {
        Debs(cache.and_then(|it| it.directory("debs").ok()))
    }

    /// Puts a package at `path`. One that was given is copied as it is, since dpkg is to judge it.
    pub fn stage(&self, download: &Download, path: &Path) -> Result<(), String> {
        let staged = match &download.origin {
            Origin::Given(file) => copy(file, path).map_err(|cause| cause.to_string()),
            Origin::Mirror { address, sha256 } => self.stage_from_mirror(address, sha256, path),
        };
        staged.map_err(|cause| {
            format!("cannot fetch {}: {}", download.name, without_credentials(&cause))
        })
    }

    /// An entry may be damaged, or evicted by another run, and is then fetched again.
    fn stage_from_mirror(&self, address: &str, sha256: &str, path: &Path) -> Result<(), String> {
        let Some(directory) = &self.0 else { return archive::fetch(address, sha256, path) };
        let entry = directory.join(sha256);
        let from_entry = || recode(&entry, Storage::Plain, &mut File::create(path)?);
        if from_entry().is_ok() {
            let _ = File::open(&entry).and_then(|it| it.set_modified(SystemTime::now()));
            return Ok(());
        }
        let fetched = path.with_extension("fetched");
        archive::fetch(address, sha256, &fetched)?;
        let is_staged = keep(&fetched, &entry).is_ok() && from_entry().is_ok();
        cache::evict(directory, limits::KEPT_DEBS.value());
        let tidied = if is_staged { fs::remove_file(fetched) } else { fs::rename(fetched, path) };
        tidied.map_err(|cause| cause.to_string())
    }
}

/// Without its mode, so that the sandbox can read it.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    io::copy(&mut File::open(from)?, &mut File::create(to)?).map(drop)
}

fn keep(deb: &Path, entry: &Path) -> formats::Result<()> {
    let mut packed = tempfile::tempfile()?;
    recode(deb, Storage::Zstd, &mut packed)?;
    packed.rewind()?;
    Ok(scratch::write_atomically(entry, |output| io::copy(&mut packed, output).map(drop))?)
}

fn recode(deb: &Path, storage: Storage, output: &mut File) -> formats::Result<()> {
    let (mut archive, mut builder) =
        (Archive::new(BufReader::new(File::open(deb)?)), ar::Builder::new(output));
    while let Some((name, mut file)) =
        archive.next(|member, content| recode_member(&member.name, content, storage))?
    {
        file.rewind()?;
        let mut header = ar::Header::new(name.into(), file.metadata()?.len());
        header.set_mode(0o100644);
        builder.append(&header, file)?;
    }
    Ok(())
}

/// Its new name and content.
fn recode_member(
    name: &str,
    content: &mut dyn Read,
    storage: Storage,
) -> formats::Result<(String, File)> {
    let mut file = tempfile::tempfile()?;
    let Some((stem, Some(old))) =
        name.split_once(".tar").map(|(stem, suffix)| (stem, Compression::of_suffix(suffix)))
    else {
        io::copy(content, &mut file)?;
        return Ok((name.to_owned(), file));
    };
    let mut plain =
        limits::DATA_MEMBER.guard(old.decoder(BufReader::new(content), 1, limits::WINDOW)?);
    match storage {
        Storage::Plain => {
            Ok((format!("{stem}.tar"), io::copy(&mut plain, &mut file).map(|_| file)?))
        }
        Storage::Zstd => {
            let mut encoder = zstd::Encoder::new(file, 1)?;
            encoder.include_checksum(true)?;
            io::copy(&mut plain, &mut encoder)?;
            Ok((format!("{stem}.tar.zst"), encoder.finish()?))
        }
    }
}
