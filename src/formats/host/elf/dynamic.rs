//! What the dynamic linker sees: needed libraries, search paths, symbols and symbol versions.

use std::collections::{BTreeMap, BTreeSet};

use goblin::elf::dynamic::*;
use goblin::elf::program_header::PT_DYNAMIC;
use goblin::elf::section_header::{
    SHN_UNDEF, SHT_DYNAMIC, SHT_DYNSYM, SHT_GNU_VERDEF, SHT_GNU_VERNEED,
};
use goblin::elf::sym::{STB_GLOBAL, STV_DEFAULT, STV_PROTECTED};
use goblin::elf::symver::{VerdefSection, VerneedSection};
use goblin::elf::{Dyn, SectionHeader};
use scroll::Pread;

use super::layout::{Layout, Strings, damaged};
use super::{Elf, Loading, SymbolFilter};
use crate::formats::{Region, Result, lossy};
use crate::limits;

/// The tags that hold the address of a table. A table with no size ends where the next starts.
const TABLES: [u64; 10] = [
    DT_STRTAB,
    DT_SYMTAB,
    DT_HASH,
    DT_GNU_HASH,
    DT_VERSYM,
    DT_VERNEED,
    DT_VERDEF,
    DT_RELA,
    DT_REL,
    DT_JMPREL,
];
const LONGEST_VERSIONS: u64 = 256 << 10;

struct Dynamic<'a> {
    layout: &'a Layout<'a>,
    values: BTreeMap<u64, u64>,
    strings: Strings<'a>,
}

pub fn read(
    layout: &Layout,
    filter: &SymbolFilter,
    executable_stack: Option<bool>,
    elf: &mut Elf,
) -> Result<()> {
    let Some(segment) = layout.dynamic() else {
        // A static program has neither, and a debug file has sections that say why it is empty.
        let is_lost = layout.of_type(SHT_DYNAMIC).is_some()
            || (layout.segment(PT_DYNAMIC).is_some() && layout.sections.is_empty());
        return if is_lost { Err(damaged(layout.file, "dynamic segment")(())) } else { Ok(()) };
    };
    let bytes = layout.file.read(segment.p_offset, segment.p_filesz)?;
    let mut offset = 0;
    let entries = std::iter::from_fn(|| bytes.gread_with::<Dyn>(&mut offset, layout.context).ok());
    let entries: Vec<Dyn> = entries.take_while(|entry| entry.d_tag != DT_NULL).collect();
    let values = entries.iter().map(|entry| (entry.d_tag, entry.d_val)).collect();
    let mut dynamic = Dynamic { layout, values, strings: Strings::default() };
    let names = dynamic.table(DT_STRTAB, dynamic.values.get(&DT_STRSZ).copied())?;
    let names = names.ok_or_else(|| damaged(layout.file, "dynamic section")(()))?;
    dynamic.strings = Strings::read(names)?;

    for entry in entries.iter().filter(|entry| entry.d_tag == DT_NEEDED) {
        elf.needed.push(lossy(dynamic.name(entry.d_val as usize)?));
        limits::DISTINCT_STRINGS.check(elf.needed.len())?;
    }
    let folders = |tag| {
        let list = dynamic.text(tag)?;
        Result::Ok(list.iter().flat_map(|list| list.split(':')).map(str::to_owned).collect())
    };
    elf.soname = dynamic.text(DT_SONAME)?;
    elf.loading = Some(Loading {
        machine: layout.header.e_machine,
        runpath: folders(DT_RUNPATH)?,
        rpath: folders(DT_RPATH)?,
        executable_stack,
    });
    let has = |tag, flag| dynamic.values.get(&tag).is_some_and(|flags| flags & flag != 0);
    if has(DT_FLAGS_1, DF_1_PIE) {
        elf.is_library = false;
        elf.mark("pie");
    }
    if dynamic.values.contains_key(&DT_BIND_NOW)
        || has(DT_FLAGS, DF_BIND_NOW)
        || has(DT_FLAGS_1, DF_1_NOW)
    {
        elf.mark("bind-now");
    }
    dynamic.read_symbols(filter, elf)?;
    elf.versions_needed = dynamic.versions(DT_VERNEED, DT_VERNEEDNUM, SHT_GNU_VERNEED)?;
    elf.versions_defined = dynamic.versions(DT_VERDEF, DT_VERDEFNUM, SHT_GNU_VERDEF)?;
    Ok(())
}

impl<'a> Dynamic<'a> {
    fn name(&self, offset: usize) -> Result<&[u8]> {
        let outside = || self.layout.file.malformed(0, "an ELF name lies outside its table");
        self.strings.at(offset).ok_or_else(outside)
    }

    fn text(&self, tag: u64) -> Result<Option<String>> {
        self.values.get(&tag).map(|&offset| self.name(offset as usize).map(lossy)).transpose()
    }

    fn add(&self, offset: usize, names: &mut BTreeSet<String>) -> Result<()> {
        names.insert(lossy(self.name(offset)?));
        Ok(limits::DISTINCT_STRINGS.check(names.len())?)
    }

    fn table(&self, tag: u64, size: Option<u64>) -> Result<Option<Region<'a>>> {
        let Some(&address) = self.values.get(&tag) else { return Ok(None) };
        let rest = self.layout.at_address(address)?;
        let others = TABLES.iter().filter_map(|tag| self.values.get(tag));
        let room = others.filter(|&&other| other > address).map(|other| other - address);
        rest.slice(0, size.unwrap_or(room.fold(rest.len(), u64::min))).map(Some)
    }

    fn read_symbols(&self, filter: &SymbolFilter, elf: &mut Elf) -> Result<()> {
        let size = self.layout.of_type(SHT_DYNSYM).map(|section| section.sh_size);
        let Some(table) = self.table(DT_SYMTAB, size)? else { return Ok(()) };
        for symbol in self.layout.symbols(&table.read_all()?, table)?.iter() {
            let name = self.name(symbol.st_name)?;
            let defined = symbol.st_shndx != SHN_UNDEF as usize;
            if filter.listed.is_match(name) {
                self.add(
                    symbol.st_name,
                    if defined { &mut elf.exports } else { &mut elf.imports },
                )?;
            }
            let strong = symbol.st_bind() == STB_GLOBAL
                && matches!(symbol.st_visibility(), STV_DEFAULT | STV_PROTECTED);
            if defined && strong && filter.counted.is_match(name) {
                elf.counted_exports += 1;
            }
        }
        Ok(())
    }

    fn versions(&self, tag: u64, count_tag: u64, sh_type: u32) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        let Some(table) = self.table(tag, None)? else { return Ok(names) };
        let (bytes, context) = (table.peek(0, LONGEST_VERSIONS)?, self.layout.context);
        // goblin finds these tables only through a section.
        let section = [SectionHeader {
            sh_type,
            sh_size: bytes.len() as u64,
            sh_info: self.values.get(&count_tag).map_or(0, |&count| count as u32),
            ..SectionHeader::default()
        }];
        // Entries link to each other and may share their lists, so the walk is bounded by size.
        let mut offsets = Vec::new();
        let room = |offsets: &Vec<usize>| (bytes.len() / 8).saturating_sub(offsets.len());
        let needed =
            VerneedSection::parse(&bytes, &section, context).map_err(damaged(table, "versions"))?;
        for library in needed.iter().flatten().take(bytes.len()) {
            offsets.extend(library.iter().take(room(&offsets)).map(|version| version.vna_name));
        }
        let defined =
            VerdefSection::parse(&bytes, &section, context).map_err(damaged(table, "versions"))?;
        for version in defined.iter().flatten().take(bytes.len()) {
            offsets.extend(version.iter().next().map(|name| name.vda_name));
        }
        offsets.into_iter().try_for_each(|offset| self.add(offset, &mut names))?;
        Ok(names)
    }
}
