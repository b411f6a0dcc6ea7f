//! Bounds-checked random access to bytes that are in memory, in a file or in a stream.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use super::{Fault, Result};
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

    /// Where this region starts in the whole file.
    pub fn start(&self) -> u64 {
        self.start
    }

    pub fn malformed(&self, offset: u64, what: impl std::fmt::Display) -> Fault {
        Fault::at(self.start + offset.min(self.len), what)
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

    pub fn reader(self) -> impl Read + 'a {
        Reader(self)
    }
}

struct Reader<'a>(Region<'a>);

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Region { store, start, len } = &mut self.0;
        let count = (*len).min(buffer.len() as u64) as usize;
        let buffer = &mut buffer[..count];
        match store {
            Store::Memory(bytes) => buffer.copy_from_slice(&bytes[*start as usize..][..count]),
            Store::Elsewhere(source) => source.fill(buffer, *start)?,
        }
        *start += count as u64;
        *len -= count as u64;
        Ok(count)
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
        assert!(matches!(region.read_all(), Err(Fault::Limit(limits::TABLE))));
        assert_eq!(*region.peek(limits::TABLE.value(), 4).unwrap(), [0]);
    }
}
