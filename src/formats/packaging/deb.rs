//! The members of deb(5), read in one pass.

use std::io::{BufRead, BufReader, Read};

use crate::formats::containers::ar_archive::{self, Archive};
use crate::formats::containers::compression::Compression;
use crate::formats::containers::tarball::{self, Entry};
use crate::formats::{ReadError, Result, lossy};
use crate::limits::{self, Limit};

/// Those that say what dpkg does besides unpacking.
pub const CONTROL_FILES: &[&str] = &["conffiles", "preinst", "postinst"];
const READ_BUFFER: usize = 128 << 10;

/// Reads the members in their fixed order: [`Deb::control`], then [`Deb::data`].
pub struct Deb<R: Read>(Archive<R>);

/// Refuses a file by its first bytes.
pub fn check_magic(head: &[u8]) -> Result<()> {
    match head {
        [] => Err(ReadError::invalid("the file is empty")),
        _ if head.starts_with(ar_archive::MAGIC) => Ok(()),
        _ => Err(ReadError::invalid("not a Debian package: it is not an ar archive")),
    }
}

impl<R: Read> Deb<R> {
    pub fn open(input: R) -> Result<Self> {
        let mut deb = Deb(Archive::new(input));
        let mut version = Vec::new();
        deb.member("debian-binary", |_, member| {
            Ok(member.take(16).read_to_end(&mut version).map(drop)?)
        })?;
        if !version.starts_with(b"2.") {
            let version = lossy(version.trim_ascii());
            return Err(ReadError::invalid(format!("package format `{version}` is not 2.x")));
        }
        Ok(deb)
    }

    /// The text of the `control` file. `visit` is given each of [`CONTROL_FILES`] with its text.
    pub fn control(&mut self, mut visit: impl FnMut(&str, &str) -> Result<()>) -> Result<String> {
        let mut control = None;
        self.tar_member("control.tar", limits::CONTROL_MEMBER, 1, |name, entry| {
            let Entry::File { content, .. } = entry else { return Ok(()) };
            let mut text = || Result::Ok(lossy(&limits::TEXT_FILE.read_all(&mut *content)?));
            if name == "control" {
                control = Some(text()?);
            } else if CONTROL_FILES.contains(&name.as_str()) {
                visit(&name, &text()?)?;
            }
            Ok(())
        })?;
        control.ok_or_else(|| ReadError::invalid("the control member has no control file"))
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
        mut visit: impl FnMut(String, Entry) -> Result<()>,
    ) -> Result<()> {
        self.member(stem, |suffix, member| {
            let compression = Compression::of_suffix(suffix)
                .ok_or_else(|| ReadError::invalid("this compression is not one of deb(5)"))?;
            let mut input = BufReader::with_capacity(READ_BUFFER, member);
            let decoder = compression.decoder(&mut input, threads, limits::WINDOW)?;
            tarball::walk(decoder, limit, &mut visit)?;
            match input.fill_buf()? {
                [] => Ok(()),
                _ => Err(ReadError::invalid("data follows the end of the compressed stream")),
            }
        })
    }

    /// Reads the next member, which must be named `stem` and a suffix.
    fn member(
        &mut self,
        stem: &str,
        mut read: impl FnMut(&str, &mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        loop {
            let was_read = self.0.next(|member, content| match member.name.strip_prefix(stem) {
                _ if member.has_long_name => {
                    Err(ReadError::invalid("not a Debian package: it uses a name table"))
                }
                Some(suffix) => {
                    read(suffix, content).map(|()| true).map_err(|fault| fault.within(&member.name))
                }
                None if member.name.starts_with('_') => Ok(false),
                None => Err(ReadError::invalid(format!(
                    "not a Debian package: found member `{}`, expected {stem}",
                    member.name
                ))),
            })?;
            match was_read {
                Some(true) => return Ok(()),
                Some(false) => {}
                None => {
                    return Err(ReadError::invalid(format!(
                        "cut short: the file ends before {stem}"
                    )));
                }
            }
        }
    }
}
