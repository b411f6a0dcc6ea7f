//! Reads an ELF file for the host.

use super::Scanner;
use crate::facts::{Binary, Fact, Place};
use crate::formats::host::elf::{self, SymbolFilter};
use crate::formats::{Region, Result};
use crate::limits;

impl Scanner<'_> {
    pub(super) fn host(&mut self, place: &Place, file: Region) -> Result<()> {
        // The loader never sees a file inside another, so only its device code matters.
        if !place.steps.is_empty() {
            return self.search(place, file, &[]).map(drop);
        }
        let read = self.binary(place, file);
        self.or_gap(Fact::ALL, place, read).map(drop)
    }

    fn binary(&mut self, place: &Place, file: Region) -> Result<()> {
        let probes = self.probes;
        let (names, patterns): (Vec<&String>, Vec<_>) = probes.strings_for(&place.path).unzip();
        // The search comes first, because a skimmed file passes by only once.
        let matches = self.search(place, file, &patterns)?;
        let filter =
            SymbolFilter { listed: &probes.listed_symbols, counted: &probes.counted_symbols };
        let Some((elf, damage)) = self.or_gap(Fact::ELF, place, elf::read(file, &filter))? else {
            return Ok(());
        };
        self.or_gap(&[Fact::HostFlags], place, damage.map_or(Ok(()), Err))?;
        let mut binary = Binary { path: place.path.clone(), elf, strings: Default::default() };
        for (name, found) in names.into_iter().zip(matches).filter(|(_, found)| !found.is_empty()) {
            match limits::DISTINCT_STRINGS.check(found.len()) {
                Ok(()) => binary.strings.entry(name.clone()).or_default().extend(found),
                Err(limit) => self.store.gap(&[Fact::HostCode], place, limit),
            }
        }
        self.store.binary(binary)
    }
}
