//! Reads binary device code, where it is a file of its own and where a search finds it.

use super::Scanner;
use super::search::Found;
use crate::facts::{Damage, Fact, Place, Step};
use crate::formats::device::bitcode::{self, Parsed};
use crate::formats::device::spirv::{self, Extent};
use crate::formats::device::{Detail, code_object, cubin, gpu_elf, intel_binary};
use crate::formats::host::elf;
use crate::formats::{ReadError, Region, Result};

pub fn bitcode_file(scanner: &mut Scanner, place: &Place, file: Region) -> Result<()> {
    let Some(units) = or_unreadable(scanner, place, bitcode::read_file(file))? else {
        return Ok(());
    };
    let is_joined = units.len() > 1;
    for unit in units {
        let step = is_joined.then_some(Step::Joined { offset: unit.offset, size: unit.size });
        add_modules(scanner, &place.then(step), unit.modules)?;
    }
    Ok(())
}

pub fn bitcode_part(scanner: &mut Scanner, found: Found) -> Result<u64> {
    let unit = bitcode::read_embedded(found.rest()?)?;
    add_modules(scanner, &found.place_of(Some(unit.size)), unit.modules)?;
    Ok(unit.size)
}

pub fn spirv_file(scanner: &mut Scanner, place: &Place, file: Region) -> Result<()> {
    let read = match spirv::read(file, Extent::WholeFile) {
        // With nothing but the magic number and another name, it may be any data.
        Err(damage @ ReadError::Malformed { offset: 0, .. }) if !place.path.ends_with(".spv") => {
            scanner.or_gap(&[Fact::Modules], place, Err(damage))?
        }
        read => or_unreadable(scanner, place, read)?,
    };
    read.map_or(Ok(()), |(code, _)| scanner.store.code(place.clone(), code))
}

pub fn spirv_part(scanner: &mut Scanner, found: Found) -> Result<u64> {
    let (code, size) = spirv::read(found.rest()?, Extent::Embedded)?;
    scanner.store.code(found.place_of((size > 0).then_some(size)), code)?;
    Ok(size)
}

pub fn gpu_elf_part(scanner: &mut Scanner, found: Found) -> Result<u64> {
    let describe = match elf::machine(found.head) {
        Some(cubin::MACHINE) => cubin::describe,
        Some(intel_binary::MACHINE) => intel_binary::describe,
        _ => code_object::describe,
    };
    let (code, size) = gpu_elf::read(found.rest()?, describe, |size, offset, section| {
        let step = Step::Embedded { offset, size: Some(section.len()) };
        scanner.search(&found.place_of(Some(size)).then([step]), section, &[]).map(drop)
    })?;
    scanner.store.code(found.place_of(Some(size)), code)?;
    Ok(size)
}

fn add_modules(scanner: &mut Scanner, place: &Place, modules: Vec<Parsed>) -> Result<()> {
    let is_shared = modules.len() > 1;
    for (index, Parsed { module, constants }) in modules.into_iter().enumerate() {
        let place = place.then(is_shared.then_some(Step::Module(index)));
        let is_device = scanner.probes.device_triples.is_match(module.triple().as_bytes());
        if is_device && module.detail == Detail::UnknownAttributes {
            scanner.store.gap(&[Fact::Modules], &place, "an attribute has an unknown encoding");
        }
        scanner.store.code(place.clone(), module)?;
        // With -flto, the host's module holds the device's.
        for constant in constants {
            constant.content.with_bytes(|content| {
                let step = Step::Constant { name: constant.name, size: content.len() };
                scanner.search(&place.then([step]), content, &[]).map(drop)
            })?;
        }
    }
    Ok(())
}

/// Damage in a module that LLVM would be given as it is stored is a fact, and not only a gap.
fn or_unreadable<T>(scanner: &mut Scanner, place: &Place, read: Result<T>) -> Result<Option<T>> {
    let is_loaded = matches!(place.steps[..], [] | [Step::ArMember { .. }]);
    let unreadable = &mut scanner.store.contents.unreadable;
    if let Err(damage @ ReadError::Malformed { .. }) = &read
        && is_loaded
        && unreadable.last().is_none_or(|last| last.path != place.path)
    {
        unreadable.push(Damage { path: place.path.clone(), cause: damage.to_string() });
    }
    scanner.or_gap(&[Fact::Modules], place, read)
}
