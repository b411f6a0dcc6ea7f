//! What the dynamic linker sees: needed libraries, symbols and symbol versions.

use std::collections::BTreeSet;

use goblin::elf::dynamic::{
    DF_1_NOW, DF_1_PIE, DF_BIND_NOW, DT_BIND_NOW, DT_FLAGS, DT_FLAGS_1, DT_NEEDED, DT_NULL,
    DT_SONAME,
};
use goblin::elf::program_header::PT_DYNAMIC;
use goblin::elf::section_header::{
    SHN_UNDEF, SHT_DYNAMIC, SHT_DYNSYM, SHT_GNU_VERDEF, SHT_GNU_VERNEED,
};
use goblin::elf::sym::{STB_GLOBAL, STV_DEFAULT, STV_PROTECTED};
use goblin::elf::symver::{VerdefSection, VerneedSection};
use goblin::elf::{Dyn, SectionHeader, Sym, Symtab};
use scroll::Pread;

use super::layout::{Layout, Strings, damaged};
use super::{Elf, SymbolFilter};
use crate::formats::{Result, lossy};
use crate::limits;

pub fn read(layout: &Layout, filter: &SymbolFilter, elf: &mut Elf) -> Result<()> {
    let Some(section) = layout.of_type(SHT_DYNAMIC) else {
        if layout.sections.is_empty()
            && layout.segments.iter().any(|segment| segment.p_type == PT_DYNAMIC)
        {
            return Err(layout.file.malformed(0, "dynamic ELF file without section headers"));
        }
        return Ok(());
    };
    let names = Names { strings: layout.strings(section.sh_link)?, layout };
    read_entries(section, &names, elf)?;
    if let Some(symbols) = layout.of_type(SHT_DYNSYM) {
        read_symbols(symbols, &names, filter, elf)?;
    }
    read_versions(&names, elf)
}

struct Names<'a> {
    layout: &'a Layout<'a>,
    strings: Strings<'a>,
}

impl Names<'_> {
    fn at(&self, offset: usize) -> Result<&[u8]> {
        self.strings
            .at(offset)
            .ok_or_else(|| self.layout.file.malformed(0, "an ELF name lies outside its table"))
    }

    fn add(&self, offset: usize, names: &mut BTreeSet<String>) -> Result<()> {
        names.insert(lossy(self.at(offset)?));
        Ok(limits::DISTINCT_STRINGS.check(names.len())?)
    }
}

fn read_entries(section: &SectionHeader, names: &Names, elf: &mut Elf) -> Result<()> {
    let bytes = names.layout.content(section)?.read_all()?;
    let mut offset = 0;
    while let Ok(Dyn { d_tag, d_val }) = bytes.gread_with(&mut offset, names.layout.context) {
        match d_tag {
            DT_NULL => break,
            DT_NEEDED => names.add(d_val as usize, &mut elf.needed)?,
            DT_SONAME => elf.soname = Some(lossy(names.at(d_val as usize)?)),
            DT_FLAGS_1 if d_val & DF_1_PIE != 0 => {
                elf.is_library = false;
                elf.mark("pie");
            }
            _ => {}
        }
        let has = |tag, flag| d_tag == tag && d_val & flag != 0;
        if d_tag == DT_BIND_NOW || has(DT_FLAGS, DF_BIND_NOW) || has(DT_FLAGS_1, DF_1_NOW) {
            elf.mark("bind-now");
        }
    }
    Ok(())
}

fn read_symbols(
    section: &SectionHeader,
    names: &Names,
    filter: &SymbolFilter,
    elf: &mut Elf,
) -> Result<()> {
    let context = names.layout.context;
    let table = names.layout.content(section)?;
    let bytes = table.read_all()?;
    let count = bytes.len() / Sym::size(context.container);
    for symbol in
        Symtab::parse(&bytes, 0, count, context).map_err(damaged(table, "symbols"))?.iter()
    {
        let name = names.at(symbol.st_name)?;
        let defined = symbol.st_shndx != SHN_UNDEF as usize;
        if filter.listed.is_match(name) {
            names.add(symbol.st_name, if defined { &mut elf.exports } else { &mut elf.imports })?;
        }
        let strong = symbol.st_bind() == STB_GLOBAL
            && matches!(symbol.st_visibility(), STV_DEFAULT | STV_PROTECTED);
        if defined && strong && filter.counted.is_match(name) {
            elf.counted_exports += 1;
        }
    }
    Ok(())
}

fn read_versions(names: &Names, elf: &mut Elf) -> Result<()> {
    let layout = names.layout;
    for section in
        [SHT_GNU_VERNEED, SHT_GNU_VERDEF].into_iter().filter_map(|kind| layout.of_type(kind))
    {
        let table = layout.content(section)?;
        let bytes = table.read_all()?;
        let alone = [SectionHeader { sh_offset: 0, ..section.clone() }];
        // Entries link to each other and may share their lists, so the walk is bounded by size.
        let mut offsets = Vec::new();
        let room = |offsets: &Vec<usize>| (bytes.len() / 8).saturating_sub(offsets.len());
        let required = VerneedSection::parse(&bytes, &alone, layout.context)
            .map_err(damaged(table, "versions"))?;
        for library in required.iter().flatten().take(bytes.len()) {
            offsets.extend(library.iter().take(room(&offsets)).map(|version| version.vna_name));
        }
        let defined = VerdefSection::parse(&bytes, &alone, layout.context)
            .map_err(damaged(table, "versions"))?;
        for version in defined.iter().flatten().take(bytes.len()) {
            offsets.extend(version.iter().next().map(|name| name.vda_name));
        }
        for offset in offsets {
            names.add(offset, &mut elf.symbol_versions)?;
        }
    }
    Ok(())
}
