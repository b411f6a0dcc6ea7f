//! Collects the facts of a package's files, by content and at any depth.
//!
//! [`Scanner::visit`] is the one way in, and a container calls it again for each of its parts.
//! Damage or a limit inside a file becomes a gap, and only a fault of the machine or of the package
//! around the file ends the scan.

mod budget;
mod carve;
mod containers;
mod device;
mod host;
pub mod probes;
mod recognise;
mod store;

use std::fmt::Display;
use std::io::{self, Read};
use std::rc::Rc;

use self::budget::Budget;
use self::probes::Probes;
use self::recognise::{Content, HEAD, is_binary};
use self::store::Store;
use crate::facts::{Contents, Fact, Place, is_icd, is_linker_search_list};
use crate::formats::bytes::{Spool, Watched};
use crate::formats::host::elf;
use crate::formats::{Fault, Region, Result, lossy};
use crate::limits;

/// Raised whenever the same bytes would give other facts, so that stored facts are read again.
pub const FACTS_VERSION: u32 = 3;

pub struct Scanner<'a> {
    probes: &'a Probes,
    spool: &'a Spool,
    budget: Rc<Budget>,
    store: Store,
}

enum Bytes<'a> {
    /// Can be read only once. Its size is not known if it is being decompressed.
    Stream(&'a mut dyn Read, Option<u64>),
    Region(Region<'a>),
}

impl<'a> Scanner<'a> {
    pub fn new(probes: &'a Probes, spool: &'a Spool) -> Self {
        Scanner { probes, spool, budget: Rc::default(), store: Store::new(probes.searched.clone()) }
    }

    pub fn finish(self) -> Contents {
        self.store.contents
    }

    /// A later entry replaces an earlier one of its name, as in dpkg. The facts of both are kept.
    pub fn link(&mut self, path: String, target: String) {
        self.store.contents.files.remove(&path);
        self.store.contents.links.insert(path, target);
    }

    /// A file of a package that is being unpacked. A failure of `content` is the package's.
    pub fn stream(&mut self, path: String, size: u64, content: impl Read) -> Result<()> {
        let mut failure = None;
        let mut content = Watched::new(content, |read| {
            read.inspect_err(|cause| _ = failure.get_or_insert_with(|| cause.to_string()))
        });
        let result = self.add_file(path, size, Bytes::Stream(&mut content, Some(size)));
        match failure {
            Some(cause) => Err(io::Error::other(cause).into()),
            None if self.spool.has_lost_bytes() => Err(Fault::invalid("a skim kept too little")),
            None => result,
        }
    }

    pub fn file(&mut self, path: String, file: Region) -> Result<()> {
        self.add_file(path, file.len(), Bytes::Region(file))
    }

    /// A file that should be there and cannot be opened.
    pub fn missing(&mut self, path: &str, cause: impl Display) {
        self.store.gap(Fact::ALL, &Place::of(path), cause);
    }

    fn add_file(&mut self, path: String, size: u64, bytes: Bytes) -> Result<()> {
        self.budget.start_file(size);
        let place = Place::of(path);
        self.visit(&place, bytes).map_err(|fault| fault.within(&place.path))?;
        self.store.contents.links.remove(&place.path);
        self.store.contents.files.insert(place.path);
        Ok(())
    }

    fn visit(&mut self, place: &Place, bytes: Bytes) -> Result<()> {
        let read = self.read(place, bytes);
        let facts = if is_text(place) { Fact::ALL } else { Fact::DEVICE_CODE };
        self.or_gap(facts, place, read).map(drop)
    }

    fn read(&mut self, place: &Place, bytes: Bytes) -> Result<()> {
        limits::DEPTH.check(place.steps.len())?;
        let mut head = Vec::with_capacity(HEAD as usize);
        let bytes = bytes_with_head(bytes, &mut head)?;
        if is_text(place) {
            // A library's name is a path, so it ends within this much.
            let text = &head[..head.len().min(limits::PATH.value() as usize)];
            self.store.contents.texts.insert(place.path.clone(), lossy(text));
        }
        // Data with no telling start is searched too, unless it must be decompressed for that alone.
        let is_searched = is_binary(&head) && !matches!(bytes, Bytes::Stream(_, None));
        let Some(content) =
            Content::of(&head, self.probes).or(is_searched.then_some(Content::Data))
        else {
            return Ok(());
        };
        let mut whole = None;
        let bytes = match bytes {
            Bytes::Stream(stream, size) => {
                Bytes::Stream(whole.insert(head.as_slice().chain(stream)), size)
            }
            Bytes::Region(region) => Bytes::Region(region),
        };
        match content {
            Content::Compressed(compression) => {
                bytes.stream(|stream| self.compressed(place, compression, stream))
            }
            Content::Tar => bytes.stream(|stream| self.tar(place, stream)),
            Content::Ar => bytes.stream(|stream| self.ar(place, stream)),
            Content::Zip => bytes.region(self.spool, None, |file| self.zip(place, file)),
            Content::Bitcode => bytes.region(self.spool, None, |file| self.bitcode(place, file)),
            Content::Spirv => bytes.region(self.spool, None, |file| self.spirv(place, file)),
            Content::Offloading => {
                bytes.region(self.spool, Some(u64::MAX), |file| self.offloading(place, file))
            }
            Content::Data => bytes
                .region(self.spool, Some(u64::MAX), |file| self.search(place, file, &[]).map(drop)),
            Content::HostElf => {
                bytes.region(self.spool, elf::dynamic_offset(&head), |file| self.host(place, file))
            }
            Content::Unread(facts, what) => {
                self.store.gap(facts, place, format!("{what} is not read"));
                Ok(())
            }
        }
    }

    /// Turns any fault of the bytes into a gap in `facts`.
    fn or_gap<T>(&mut self, facts: &[Fact], place: &Place, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(fault @ Fault::NoRoom(_)) => Err(fault),
            Err(fault) => {
                self.store.gap(facts, place, fault);
                Ok(None)
            }
        }
    }
}

fn is_text(place: &Place) -> bool {
    place.steps.is_empty() && (is_icd(&place.path) || is_linker_search_list(&place.path))
}

/// Puts the first bytes into `head`. A stream goes on after them.
fn bytes_with_head<'b>(mut bytes: Bytes<'b>, head: &mut Vec<u8>) -> Result<Bytes<'b>> {
    match &mut bytes {
        Bytes::Stream(stream, _) => drop(stream.take(HEAD).read_to_end(head)?),
        Bytes::Region(region) => head.extend(&*region.peek(0, HEAD)?),
    }
    Ok(bytes)
}

impl Bytes<'_> {
    fn stream(self, read: impl FnOnce(&mut dyn Read) -> Result<()>) -> Result<()> {
        match self {
            Bytes::Stream(stream, _) => read(stream),
            Bytes::Region(region) => read(&mut region.reader()),
        }
    }

    /// `looks_back_to` is given if `read` goes through once, and then needs only the file's start
    /// and what follows that offset.
    fn region(
        self,
        spool: &Spool,
        looks_back_to: Option<u64>,
        read: impl FnOnce(Region) -> Result<()>,
    ) -> Result<()> {
        match (self, looks_back_to) {
            (Bytes::Region(region), _) => read(region),
            (Bytes::Stream(stream, Some(size)), Some(offset)) if spool.can_skim(size, offset) => {
                spool.skim(stream, size, read)
            }
            (Bytes::Stream(stream, _), _) => spool.hold(stream, read),
        }
    }
}
