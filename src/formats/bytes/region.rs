//! Bounds-checked random access to bytes that are in memory, in a file or in a stream.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

use crate::formats::{ReadError, Result};
use crate::limits;

#[derive(Clone, Copy)]
pub struct Region<'a> {
    store: Store<'a>,
    start: u64,
    len: u64,
}

#[derive(Clone, Copy)]
enum Store<'a> {
    Memory(&'a [u8]),
    Elsewhere(&'a dyn ReadAt),
}

pub trait ReadAt {
    /// Fills all of `buffer`.
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
}

impl ReadAt for File {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.read_exact_at(buffer, offset)
    }
}

impl<'a> From<&'a [u8]> for Region<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Region { store: Store::Memory(bytes), start: 0, len: bytes.len() as u64 }
    }
}

impl<'a> Region<'a> {
    pub fn of_file(file: &'a File) -> io::Result<Self> {
        Ok(Region::of(file, file.metadata()?.len()))
    }

    pub fn of(source: &'a dyn ReadAt, len: u64) -> Self {
        Region { store: Store::Elsewhere(source), start: 0, len }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// Where this region starts in the bytes that hold it. A fault's offset counts from there too.
    pub fn start(&self) -> u64 {
        self.start
    }

    pub fn malformed(&self, offset: u64, what: impl std::fmt::Display) -> ReadError {
        ReadError::at(self.start + offset.min(self.len), what)
    }

    pub fn slice(&self, offset: u64, len: u64) -> Result<Self> {
        match offset.checked_add(len) {
            Some(end) if end <= self.len => {
                Ok(Region { store: self.store, start: self.start + offset, len })
            }
            _ => Err(self.malformed(offset, "cut short")),
        }
    }

    pub fn tail(&self, offset: u64) -> Result<Self> {
        self.slice(offset, self.len.saturating_sub(offset))
    }

    /// Exactly `len` bytes.
    pub fn read(&self, offset: u64, len: u64) -> Result<Cow<'a, [u8]>> {
        let Region { store, start, len } = self.slice(offset, len)?;
        limits::TABLE.check(len)?;
        match store {
            Store::Memory(bytes) => Ok(Cow::Borrowed(&bytes[start as usize..][..len as usize])),
            Store::Elsewhere(source) => {
                let mut bytes = vec![0; len as usize];
                source.fill(&mut bytes, start)?;
                Ok(Cow::Owned(bytes))
            }
        }
    }

    pub fn read_all(&self) -> Result<Cow<'a, [u8]>> {
        self.read(0, self.len)
    }

    /// `len` bytes, or as many as there are.
    pub fn peek(&self, offset: u64, len: u64) -> Result<Cow<'a, [u8]>> {
        let offset = offset.min(self.len);
        self.read(offset, len.min(self.len - offset))
    }

    /// A little-endian number.
    pub fn u64_at(&self, offset: u64) -> Result<u64> {
        let mut bytes = [0; 8];
        self.slice(offset, 8)?.fill(&mut bytes, 0)?;
        Ok(u64::from_le_bytes(bytes))
    }

    pub fn reader(self) -> impl Read + Seek + 'a {
        Reader { region: self, position: 0 }
    }
}

impl ReadAt for Region<'_> {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let part = self.slice(offset, buffer.len() as u64).map_err(io::Error::other)?;
        match self.store {
            Store::Memory(bytes) => {
                buffer.copy_from_slice(&bytes[part.start as usize..][..buffer.len()]);
                Ok(())
            }
            Store::Elsewhere(source) => source.fill(buffer, part.start),
        }
    }
}

struct Reader<'a> {
    region: Region<'a>,
    position: u64,
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let start = self.position.min(self.region.len);
        let count = (self.region.len - start).min(buffer.len() as u64);
        self.region.fill(&mut buffer[..count as usize], start)?;
        self.position += count;
        Ok(count as usize)
    }
}

impl Seek for Reader<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(step) => self.region.len.checked_add_signed(step),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// A region with a copy of one range, which stays readable after a stream has passed it.
pub struct Pinned<'a> {
    region: Region<'a>,
    offset: u64,
    copy: Cow<'a, [u8]>,
}

impl<'a> Pinned<'a> {
    pub fn new(region: Region<'a>, offset: u64, len: u64) -> Result<Self> {
        Ok(Pinned { region, offset, copy: region.peek(offset, len)? })
    }

    pub fn region(&self) -> Region<'_> {
        Region::of(self, self.region.len)
    }
}

impl ReadAt for Pinned<'_> {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let copy = Region::from(&*self.copy);
        match offset.checked_sub(self.offset).map(|at| copy.slice(at, buffer.len() as u64)) {
            Some(Ok(part)) => part.fill(buffer, 0),
            _ => self.region.fill(buffer, offset),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_past_the_limit_is_refused_unread() {
        let file = tempfile::tempfile().unwrap();
        file.set_len(limits::TABLE.value() + 1).unwrap();
        let region = Region::of_file(&file).unwrap();
        assert!(matches!(region.read_all(), Err(ReadError::Limit(limits::TABLE))));
        assert_eq!(*region.peek(limits::TABLE.value(), 4).unwrap(), [0]);
    }
}
