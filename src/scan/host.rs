//! Reads an ELF file for the host.

use super::{Scanner, probes};
use crate::facts::{Binary, Fact, Flaw, Place};
use crate::formats::host::elf::{self, SymbolFilter};
use crate::formats::{ReadError, Region, Result};
use crate::limits;

pub fn read(scanner: &mut Scanner, place: &Place, file: Region) -> Result<()> {
    // The loader never sees a file inside another, so only its device code matters.
    if !place.steps.is_empty() {
        elf::check_length(file)?;
        return scanner.search(place, file, &[]).map(drop);
    }
    let (read, length) = (binary(scanner, place, file), elf::check_length(file));
    if length.is_err() {
        scanner.store.flaw(&place.path, Flaw::Truncated);
    } else if let Err(ReadError::Malformed { .. }) = read {
        scanner.store.flaw(&place.path, Flaw::Malformed);
    }
    scanner.or_gap(Fact::IN_ELF_FILE, place, read.and(length)).map(drop)
}

fn binary(scanner: &mut Scanner, place: &Place, file: Region) -> Result<()> {
    let probes = scanner.probes;
    let strings = probes.strings_for(&place.path);
    // The search comes first, because a skimmed file passes by only once.
    let matches = scanner.search(place, file, &strings)?;
    let filter = SymbolFilter {
        listed: &probes.listed_symbols,
        counted: &probes.counted_symbols,
        assumed: &probes.base_libraries,
    };
    let (elf, damage) = elf::read(file, &filter)?;
    let mut binary = Binary { path: place.path.clone(), elf, strings: Default::default() };
    for (name, mut found) in strings.iter().map(|it| &it.name).zip(matches) {
        if !probes.applies_to(name, &binary.elf) {
            continue;
        }
        if let Err(limit) = limits::DISTINCT_STRINGS.check(found.len()) {
            scanner.store.gap(&[Fact::HostCode], place, limit);
            continue;
        }
        if name == probes::SONAMES {
            found.retain(|it| {
                it.starts_with("lib") && !binary.elf.needed.contains(it) && !binary.answers_to(it)
            });
        }
        if !found.is_empty() {
            binary.strings.entry(name.clone()).or_default().extend(found);
        }
    }
    scanner.store.binary(binary)?;
    scanner.or_gap(&[Fact::HostFlags], place, damage.map_or(Ok(()), Err)).map(drop)
}
