//! Collects the facts of a package's files, by content and at any depth.
//!
//! [`Scanner::visit`] is the one way in, and a container calls it again for each of its parts.
//! Damage or a limit inside a file becomes a gap, and only a fault of the machine or of the package
//! around the file ends the scan.

mod budget;
mod carve;
mod containers;
mod device;
mod device_text;
mod expected;
mod host;
pub mod probes;
mod recognise;
mod search;
mod store;
mod text;

use std::fmt::Display;
use std::io::{self, Read};
use std::rc::Rc;

use self::budget::Budget;
use self::probes::Probes;
use self::recognise::{FileReader, HEAD};
use self::store::Store;
use self::text::Text;
use crate::facts::{Contents, Fact, Flaw, Place, is_icd, is_linker_search_list};
use crate::formats::bytes::{Observed, Spool};
use crate::formats::references::script;
use crate::formats::{ReadError, Region, Result};
use crate::limits;

/// Raised whenever the same bytes would give other facts, so that stored facts are read again.
pub const FACTS_VERSION: u32 = 8;

/// Whether a file starts as code, or as something that may hold code.
pub fn recognises(head: &[u8]) -> bool {
    recognise::file(head).is_some()
}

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
        self.store.finish()
    }

    /// One of [`crate::formats::packaging::deb::CONTROL_FILES`].
    pub fn control_file(&mut self, name: &str, text: &str) {
        let Contents { handling, alternatives, .. } = &mut self.store.contents;
        match name {
            "conffiles" => {
                for (flags, path) in text.lines().filter_map(|line| line.split_once('/')) {
                    let is_retired = flags.contains("remove-on-upgrade");
                    let list = if is_retired {
                        &mut handling.retired_conffiles
                    } else {
                        &mut handling.conffiles
                    };
                    list.insert(path.trim_end().to_owned());
                }
                return;
            }
            "preinst" => handling.diversions = script::diversions(text),
            _ => *alternatives = script::alternatives(text),
        }
        handling.retired_conffiles.extend(script::paths_in_etc(text));
    }

    /// Vendors write their .icd and ld.so.conf.d files in postinst. Those count as shipped.
    pub fn configuration_written_by(&mut self, postinst: &str) -> Result<()> {
        let files = script::written_files(postinst).into_iter();
        files
            .filter(|(path, _)| is_icd(path) || is_linker_search_list(path))
            .try_for_each(|(path, text)| self.file(path, text.as_bytes().into()))
    }

    /// A later entry replaces an earlier one of its name, as in dpkg. The facts of both are kept.
    pub fn link(&mut self, path: String, target: String) {
        self.store.contents.files.remove(&path);
        self.store.contents.links.insert(path, target);
    }

    /// Call it before the file is read, since a flaw of the content is the graver one.
    pub fn permissions(&mut self, path: &str, mode: u32) {
        if mode & 0o004 == 0 {
            self.store.flaw(path, Flaw::NotReadable);
        } else if mode & 0o001 == 0 && expected::is_program(path) {
            self.store.flaw(path, Flaw::NotExecutable);
        }
    }

    pub fn directory(&mut self, path: String, mode: Option<u32>) {
        // Nothing in a directory can be read unless it can be entered.
        if mode.is_some_and(|it| it & 0o001 == 0) {
            self.store.flaw(&path, Flaw::NotReadable);
        }
        self.store.contents.empty_directories.insert(path);
    }

    /// A file of a package that is being unpacked. A failure of `content` is the package's.
    pub fn stream(&mut self, path: String, size: u64, content: impl Read) -> Result<()> {
        let mut failure = None;
        let mut content = Observed::new(content, |read| {
            read.inspect_err(|cause| _ = failure.get_or_insert_with(|| cause.to_string()))
        });
        let result = self.add_file(path, size, Bytes::Stream(&mut content, Some(size)));
        match failure {
            Some(cause) => Err(io::Error::other(cause).into()),
            None if self.spool.has_lost_bytes() => {
                Err(ReadError::invalid("a table lies outside the part of the file that was kept"))
            }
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
        if size == 0 {
            self.store.flaw(&path, Flaw::Empty);
        }
        let place = Place::of(path);
        self.visit(&place, bytes).map_err(|fault| fault.within(&place.path))?;
        self.store.contents.links.remove(&place.path);
        self.store.contents.files.insert(place.path);
        Ok(())
    }

    fn visit(&mut self, place: &Place, bytes: Bytes) -> Result<()> {
        let read = self.read(place, bytes);
        self.or_gap(Fact::DEVICE_CODE, place, read).map(drop)
    }

    fn read(&mut self, place: &Place, bytes: Bytes) -> Result<()> {
        limits::DEPTH.check(place.steps.len())?;
        let (mut head, mut whole) = (Vec::with_capacity(HEAD as usize), None);
        let bytes = match bytes_with_head(bytes, &mut head)? {
            _ if (head.len() as u64) < HEAD => Bytes::Region(head.as_slice().into()),
            Bytes::Stream(stream, size) => {
                Bytes::Stream(whole.insert(head.as_slice().chain(stream)), size)
            }
            Bytes::Region(region) => Bytes::Region(region),
        };
        if let Some(flaw) = expected::flaw(&place.path, &head).filter(|_| place.steps.is_empty()) {
            self.store.flaw(&place.path, flaw);
        }
        let Some(text) = Text::of(place, &head) else {
            return self.read_format(place, &head, bytes);
        };
        bytes.region(self.spool, None, |file| {
            let read = text.read(self, &place.path, file);
            self.or_gap(text.facts(), place, read)?;
            self.read_format(place, &head, Bytes::Region(file))
        })
    }

    fn read_format(&mut self, place: &Place, head: &[u8], bytes: Bytes) -> Result<()> {
        let (row, spool) = (recognise::file(head), self.spool);
        match row.and_then(|row| row.read_file) {
            Some(FileReader::Stream(read)) => bytes.stream(|stream| read(self, place, stream)),
            Some(FileReader::Whole(read)) => {
                bytes.region(spool, None, |file| read(self, place, file))
            }
            Some(FileReader::Skimmed(offset, read)) => {
                bytes.region(spool, offset(head), |file| read(self, place, file))
            }
            None => match row {
                Some(row) if row.read_part.is_none() => {
                    Err(ReadError::invalid(format!("{} is not read", row.name)))
                }
                _ => {
                    if let Some(row) = row.filter(|row| !row.is_confirmed_by(head)) {
                        self.store.gap(row.facts, place, format!("{}: damaged header", row.name));
                    }
                    bytes.region(spool, Some(u64::MAX), |file| {
                        self.search(place, file, &[]).map(drop)
                    })
                }
            },
        }
    }

    /// Turns any fault of the bytes into a gap in `facts`.
    fn or_gap<T>(&mut self, facts: &[Fact], place: &Place, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(fault @ ReadError::NoRoom(_)) => Err(fault),
            Err(fault) => {
                self.store.gap(facts, place, fault);
                Ok(None)
            }
        }
    }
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
