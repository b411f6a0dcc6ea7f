//! The entries of a tar stream, within the limits.

use std::cell::Cell;
use std::io::{self, Read};

use tar::EntryType;

use crate::formats::{ReadError, Result};
use crate::limits::{self, Limit};
use crate::phrases::counted;

pub enum Entry<'a> {
    File {
        /// The name as it is stored, which is what tar must be given.
        stored_name: String,
        size: u64,
        /// Its permission bits, unless the header's are malformed.
        mode: Option<u32>,
        content: &'a mut dyn Read,
    },
    /// A symbolic link, or a hard link given as a link to an absolute path.
    Link {
        target: String,
    },
    Directory {
        mode: Option<u32>,
    },
}

/// Whether `head` is a tar header with a right checksum.
pub fn starts_here(head: &[u8]) -> bool {
    head.get(..512).is_some_and(|block| {
        let sum = |bytes: &[u8]| bytes.iter().map(|&byte| u32::from(byte)).sum::<u32>();
        let actual = sum(block) - sum(&block[148..156]) + sum(b"        ");
        tar::Header::from_byte_slice(block).cksum().is_ok_and(|stated| stated == actual)
    })
}

/// Visits each file and link, then reads `input` to its end so that its checksum is verified.
pub fn walk(
    input: impl Read,
    limit: Limit,
    mut visit: impl FnMut(String, Entry) -> Result<()>,
) -> Result<()> {
    let header_room = Cell::new(None);
    let input = HeaderGuard { inner: limit.guard(input), room: &header_room };
    let mut archive = tar::Archive::new(input);
    let mut entries = archive.entries()?;
    let mut name_bytes = 0;
    for count in 1u64.. {
        header_room.set(Some(limits::TAR_HEADER.value()));
        let next = entries.next();
        header_room.set(None);
        let Some(mut entry) = next.transpose()? else { break };
        let size = entry.size();
        limits::ENTRIES.check(count)?;
        limit.check(entry.raw_file_position().saturating_add(size))?;
        let stored_name = bounded_text(&entry.path_bytes(), &mut name_bytes)?;
        let target = bounded_text(&entry.link_name_bytes().unwrap_or_default(), &mut name_bytes)?;
        let path = normalise(&stored_name);
        let (kind, mode) = (entry.header().entry_type(), entry.header().mode().ok());
        let mut content = Whole(entry.by_ref().take(size));
        match kind {
            EntryType::Regular | EntryType::Continuous => {
                visit(path, Entry::File { stored_name, size, mode, content: &mut content })?
            }
            EntryType::Symlink => visit(path, Entry::Link { target })?,
            EntryType::Link => {
                visit(path, Entry::Link { target: format!("/{}", normalise(&target)) })?
            }
            EntryType::Directory => visit(path, Entry::Directory { mode })?,
            EntryType::Char | EntryType::Block | EntryType::Fifo | EntryType::XGlobalHeader => {}
            other => {
                return Err(ReadError::invalid(format!(
                    "{path}: a tar entry of type {other:?} is not read"
                )));
            }
        }
        io::copy(&mut content, &mut io::sink())?;
    }
    expect_padding(&mut archive.into_inner())
}

/// A header of zeros ends the archive, so anything after it would go unread.
fn expect_padding(input: &mut impl Read) -> Result<()> {
    let mut block = [0; 8192];
    loop {
        match input.read(&mut block)? {
            0 => return Ok(()),
            length if block[..length].iter().all(|&byte| byte == 0) => {}
            _ => return Err(ReadError::invalid("data follows the end of the tar archive")),
        }
    }
}

fn bounded_text(name: &[u8], total: &mut usize) -> Result<String> {
    *total += name.len();
    limits::PATH.check(name.len())?;
    limits::NAMES.check(*total)?;
    Ok(path_text(name))
}

/// A file name as text. Bytes that are not UTF-8 become `\xNN`, so that two such names stay apart.
pub fn path_text(name: &[u8]) -> String {
    name.utf8_chunks()
        .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
        .collect()
}

/// The path from the root, without `.`, `..` or a leading slash.
pub fn normalise(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// The tar crate ends a file quietly where the archive ends.
struct Whole<R>(io::Take<R>);

impl<R: Read> Read for Whole<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match (self.0.read(buffer)?, self.0.limit()) {
            (0, missing @ 1..) if !buffer.is_empty() => {
                let missing = counted(missing as usize, "byte");
                Err(io::Error::other(format!("cut short, {missing} before a file's end")))
            }
            (length, _) => Ok(length),
        }
    }
}

/// The tar crate reads a long name whole, so reads between two entries are rationed.
struct HeaderGuard<'a, R> {
    inner: R,
    room: &'a Cell<Option<u64>>,
}

impl<R: Read> Read for HeaderGuard<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        if let Some(room) = self.room.get() {
            self.room.set(Some(room.checked_sub(length as u64).ok_or(limits::TAR_HEADER)?));
        }
        Ok(length)
    }
}
