//! The ar container of deb(5), read in one pass.

use std::io::{self, BufReader, Read};

use super::compression::Compression;
use super::tarball::{self, Entry};
use super::{Fault, Result, lossy, static_archive};
use crate::limits::{self, Limit};

const READ_BUFFER: usize = 128 << 10;
const MEMBER_HEADER: usize = 60;

/// Reads the members in their fixed order: [`Deb::control`], then [`Deb::data`].
pub struct Deb<R> {
    input: R,
}

impl<R: Read> Deb<R> {
    pub fn open(mut input: R) -> Result<Self> {
        match read_up_to(&mut input, static_archive::MAGIC.len())?.as_slice() {
            [] => return Err(Fault::invalid("the file is empty")),
            static_archive::MAGIC => {}
            _ => return Err(Fault::invalid("not a Debian package: it is no ar archive")),
        }
        let mut deb = Deb { input };
        let version = deb.member("debian-binary", |_, member| Ok(read_up_to(member, 16)?))?;
        if !version.starts_with(b"2.") {
            let version = lossy(version.trim_ascii());
            return Err(Fault::invalid(format!("package format `{version}` is not 2.x")));
        }
        Ok(deb)
    }

    /// The text of the `control` file.
    pub fn control(&mut self) -> Result<String> {
        let mut control = None;
        self.tar_member("control.tar", limits::CONTROL_MEMBER, 1, |path, entry| {
            if let ("control", Entry::File { content, .. }) = (path.as_str(), entry) {
                control = Some(lossy(&limits::TEXT_FILE.read_all(content)?));
            }
            Ok(())
        })?;
        control.ok_or_else(|| Fault::invalid("the control member has no control file"))
    }

    pub fn data(
        mut self,
        threads: u32,
        visit: impl FnMut(String, Entry) -> Result<()>,
    ) -> Result<()> {
        self.tar_member("data.tar", limits::DATA_MEMBER, threads, visit)
    }

    fn tar_member(
        &mut self,
        stem: &str,
        limit: Limit,
        threads: u32,
        visit: impl FnMut(String, Entry) -> Result<()>,
    ) -> Result<()> {
        self.member(stem, |suffix, member| {
            let compression = Compression::of_suffix(suffix)
                .ok_or_else(|| Fault::invalid("this compression is not one of deb(5)"))?;
            let input = BufReader::with_capacity(READ_BUFFER, member);
            tarball::walk(compression.decoder(input, threads)?, limit, visit)
        })
    }

    /// Reads the next member, which must be named `stem` and a suffix.
    fn member<T>(
        &mut self,
        stem: &str,
        read: impl FnOnce(&str, &mut dyn Read) -> Result<T>,
    ) -> Result<T> {
        loop {
            let (name, size) = self.member_header(stem)?;
            let mut member = self.input.by_ref().take(size);
            if name.starts_with('_') {
                finish_member(member, &name, size)?;
                continue;
            }
            let suffix = name.strip_prefix(stem).ok_or_else(|| {
                Fault::invalid(format!(
                    "not a Debian package: found member `{name}`, expected {stem}"
                ))
            })?;
            let result = read(suffix, &mut member);
            // A short file explains whatever the decoder complained of.
            finish_member(member, &name, size)?;
            return result.map_err(|fault| fault.within(name));
        }
    }

    fn member_header(&mut self, expected: &str) -> Result<(String, u64)> {
        let header = read_up_to(&mut self.input, MEMBER_HEADER)?;
        if header.len() < MEMBER_HEADER {
            return Err(Fault::invalid(format!("cut short: the file ends before {expected}")));
        }
        // deb(5) has no long names, and the ar crate trusts the offsets and sizes in them.
        if header.starts_with(b"/") || header.starts_with(b"#1/") {
            let name = lossy(header[..16].trim_ascii());
            return Err(Fault::invalid(format!(
                "not a Debian package: member `{name}` uses a name table"
            )));
        }
        let damaged = |cause: &str| {
            Fault::invalid(format!("damaged member header before {expected}: {cause}"))
        };
        if !header.ends_with(b"`\n") {
            return Err(damaged("no end mark"));
        }
        let mut archive = ar::Archive::new(static_archive::MAGIC.chain(header.as_slice()));
        let entry = archive.next_entry().ok_or_else(|| damaged("no member"))?;
        let entry = entry.map_err(|cause| damaged(&cause.to_string()))?;
        Ok((lossy(entry.header().identifier()), entry.header().size()))
    }
}

fn finish_member(mut member: io::Take<impl Read>, name: &str, size: u64) -> Result<()> {
    io::copy(&mut member, &mut io::sink())?;
    if member.limit() > 0 {
        let lacking = crate::words::counted(member.limit() as usize, "byte");
        return Err(Fault::invalid(format!("cut short: {name} lacks its last {lacking}")));
    }
    read_up_to(&mut member.into_inner(), (size % 2) as usize)?;
    Ok(())
}

fn read_up_to(input: &mut dyn Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(length as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
