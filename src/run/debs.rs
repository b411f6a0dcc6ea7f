//! The packages that roots are made of, kept in a cache of bounded size.

use std::fs::File;
use std::io::{self, BufReader, Seek};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::formats::containers::ar_archive::Archive;
use crate::formats::containers::compression::Compression;
use crate::input::Download;
use crate::input::cache::{self, Cache};
use crate::phrases::without_credentials;
use crate::{formats, limits, scratch};

pub struct Debs(Option<PathBuf>);

impl Debs {
    pub fn new(cache: Option<&Cache>) -> Self {
        Debs(cache.and_then(|it| it.directory("debs").ok()))
    }

    /// Gives the package to `unpack`. An entry may be damaged, or evicted by another run, so one
    /// that does not unpack is fetched again.
    pub fn with(
        &self,
        download: &Download,
        work: &Path,
        unpack: impl Fn(&Path) -> Result<(), String>,
    ) -> Result<(), String> {
        let entry = self.0.as_ref().map(|it| it.join(&download.sha256));
        if let Some(entry) = entry.as_ref().filter(|it| it.is_file() && unpack(it).is_ok()) {
            let _ = File::open(entry).and_then(|it| it.set_modified(SystemTime::now()));
            return Ok(());
        }
        let deb = work.join("package.deb");
        download.save_as(&deb).map_err(|cause| {
            format!("cannot fetch {}: {}", download.name, without_credentials(&cause))
        })?;
        if let Some((directory, entry)) = self.0.as_ref().zip(entry) {
            let is_unpacked = recompress(&deb, work, &entry).is_ok() && unpack(&entry).is_ok();
            cache::evict(directory, limits::KEPT_DEBS.value());
            if is_unpacked {
                return Ok(());
            }
        }
        unpack(&deb)
    }
}

/// Copies a package with its members in zstd, which unpacks several times faster than xz. Each has
/// a checksum.
fn recompress(deb: &Path, work: &Path, copy: &Path) -> formats::Result<()> {
    let mut members = Vec::new();
    let mut archive = Archive::new(BufReader::new(File::open(deb)?));
    while let Some(member) = archive.next(|member, content| {
        let mut file = tempfile::tempfile_in(work)?;
        let tarball = member.name.split_once(".tar");
        let Some((stem, Some(old))) = tarball.map(|it| (it.0, Compression::of_suffix(it.1))) else {
            io::copy(content, &mut file)?;
            return Ok((member.name.clone(), file));
        };
        let plain = old.decoder(BufReader::new(content), 1, limits::WINDOW)?;
        let mut encoder = zstd::Encoder::new(file, 1)?;
        encoder.include_checksum(true)?;
        io::copy(&mut limits::DATA_MEMBER.guard(plain), &mut encoder)?;
        Ok((format!("{stem}.tar.zst"), encoder.finish()?))
    })? {
        members.push(member);
    }
    Ok(scratch::write_atomically(copy, |output| {
        let mut builder = ar::Builder::new(output);
        members.into_iter().try_for_each(|(name, mut file)| {
            file.rewind()?;
            builder.append(&ar::Header::new(name.into(), file.metadata()?.len()), file)
        })
    })?)
}
