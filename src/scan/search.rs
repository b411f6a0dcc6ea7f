//! Reads whatever a magic number inside a file turns out to start.

use std::collections::BTreeSet;

use regex::bytes::Regex;

use super::probes::StringProbe;
use super::{Scanner, carve, recognise};
use crate::facts::{Fact, Flaw, Place, Step};
use crate::formats::containers::offload_bundle;
use crate::formats::device::code_object;
use crate::formats::host::elf;
use crate::formats::{ReadError, Region, Result};
use crate::limits;

/// Damaged parts may overlap. Reading them stops at this multiple of the file's size.
const REREADS: u64 = 16;
/// What a look behind a stray magic number counts as, and how many are free.
const LOOK: u64 = 16 << 10;
const FREE_LOOKS: u64 = 1024;

/// A magic number in a file.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    /// That of the file.
    pub place: &'a Place,
    pub file: Region<'a>,
    pub offset: u64,
    /// The first bytes from the offset on.
    pub head: &'a [u8],
}

impl<'a> Found<'a> {
    pub fn rest(&self) -> Result<Region<'a>> {
        self.file.tail(self.offset)
    }

    /// The place of a part of that size.
    pub fn place_of(&self, size: Option<u64>) -> Place {
        let is_whole_file = size == Some(self.file.len());
        self.place.then((!is_whole_file).then_some(Step::Embedded { offset: self.offset, size }))
    }
}

/// Whether `head` starts an AMD code object or an offload bundle, outside any archive. We read those
/// formats in full, so a fault in one is the file's.
fn is_loaded_by_hip(place: &Place, head: &[u8]) -> bool {
    let is_packed = |step: &Step| matches!(step, Step::TarMember(_) | Step::ZipMember(_));
    let magics = [offload_bundle::MAGIC, offload_bundle::COMPRESSED_MAGIC];
    !place.steps.iter().any(is_packed)
        && (elf::machine(head) == Some(code_object::MACHINE)
            || magics.iter().any(|it| head.starts_with(it)))
}

impl Scanner<'_> {
    /// Reads all device code in `file`, and gives the matches of each pattern outside that.
    pub(super) fn search(
        &mut self,
        place: &Place,
        file: Region,
        patterns: &[&StringProbe<Regex>],
    ) -> Result<Vec<BTreeSet<String>>> {
        limits::DEPTH.check(place.steps.len())?;
        let mut rereads_left = file.len().saturating_mul(REREADS).saturating_add(FREE_LOOKS * LOOK);
        carve::search(file, patterns, |offset, head| {
            let Some(row) = recognise::part(head) else { return Ok(0) };
            let found = Found { place, file, offset, head };
            let Some(read_part) = row.read_part else {
                self.store.gap(
                    row.facts,
                    &found.place_of(None),
                    format!("{} is not read", row.name),
                );
                return Ok(0);
            };
            if rereads_left == 0 {
                self.store.gap(Fact::DEVICE_CODE, place, "too many damaged parts");
                return Ok(0);
            }
            let (read, rest) = (read_part(self, found), found.rest()?);
            rereads_left = rereads_left.saturating_sub(match &read {
                Ok(0) => LOOK,
                Ok(_) => 0,
                // A module is read from its start to its damage. Other formats jump about.
                Err(ReadError::Malformed { offset, .. }) if row.facts == [Fact::Modules] => {
                    offset.saturating_sub(rest.start())
                }
                Err(_) => rest.len(),
            });
            if matches!(read, Err(ReadError::Malformed { .. })) && is_loaded_by_hip(place, head) {
                self.store.flaw(&place.path, Flaw::Malformed);
            }
            let read = read.map_err(|fault| match fault {
                ReadError::NoRoom(_) => fault,
                _ => fault.within(row.name),
            });
            Ok(self.or_gap(row.facts, place, read)?.unwrap_or(0))
        })
    }
}
