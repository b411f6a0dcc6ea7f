//! An AMD code object: an ELF file of GPU machine code. The code itself is passed over.

use std::collections::BTreeSet;

use goblin::elf::header::{EI_ABIVERSION, EI_OSABI};
use goblin::elf::program_header::{PT_LOAD, PT_NOTE};
use goblin::elf::section_header::{SHN_UNDEF, SHT_NOBITS, SHT_REL, SHT_RELA};
use goblin::elf::{RelocSection, SectionHeader, Symtab};
use regex::bytes::Regex;

use crate::formats::bytes::Pinned;
use crate::formats::host::elf::layout::{Layout, damaged};
use crate::formats::host::elf::{self, SymbolFilter};
use crate::formats::{Region, Result, lossy};
use crate::limits;

pub const EM_AMDGPU: u16 = 224;
const OSABI_HSA: u8 = 64;
const PROCESSOR_MASK: u32 = 0xff;
/// How much of a large object's front is kept while its code streams by.
const PINNED: u64 = 4 << 20;
const PINNED_AFTER_CODE: u64 = 64 << 10;
const MOST_COMMENTS: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CodeObject {
    /// The processor's number in `e_flags`.
    pub processor: u8,
    /// The version of the HSA ABI. Code for Mesa or PAL has none.
    pub version: Option<u8>,
    /// The compilers that `.comment` names.
    pub producers: BTreeSet<String>,
    /// The listed symbols that it refers to and does not define.
    pub imports: BTreeSet<String>,
    pub command_lines: BTreeSet<String>,
}

pub struct Read {
    pub object: CodeObject,
    /// The bytes that it fills.
    pub size: u64,
    /// The offset and size of the bitcode that `-fembed-bitcode` left in it.
    pub bitcode: Option<(u64, u64)>,
}

/// Reads the code object at the start of `region`.
pub fn read(region: Region, listed: &Regex) -> Result<Read> {
    let front = Layout::of_segments(region)?;
    // Symbols and relocations lie between the notes and the code, and are looked up after it.
    let end_of = |kind| {
        let segment = front.segments.iter().find(|segment| segment.p_type == kind);
        segment.map_or(0, |segment| segment.p_offset.saturating_add(segment.p_filesz))
    };
    let start = end_of(PT_NOTE);
    let wanted = if front.header.e_shoff > PINNED { end_of(PT_LOAD) } else { 0 };
    let pinned = Pinned::new(region, start, wanted.saturating_sub(start).min(PINNED))?;
    // `.comment` follows the loaded bytes, and a long symbol table may follow that.
    let ends = front.segments.iter().map(|it| it.p_offset.saturating_add(it.p_filesz));
    let comments = if wanted > 0 { PINNED_AFTER_CODE } else { 0 };
    let pinned = Pinned::new(pinned.region(), ends.max().unwrap_or(0), comments)?;
    let mut layout = Layout { file: pinned.region(), ..front };
    layout.read_sections()?;

    let ident = layout.header.e_ident;
    let object = CodeObject {
        processor: (layout.header.e_flags & PROCESSOR_MASK) as u8,
        version: (ident[EI_OSABI] == OSABI_HSA).then(|| ident[EI_ABIVERSION].saturating_add(2)),
        producers: strings_in(&layout, ".comment")?,
        command_lines: strings_in(&layout, ".GCC.command.line")?,
        imports: match layout.sections.is_empty() {
            true => elf::linking(&layout, &SymbolFilter { listed, counted: listed })?.imports,
            false => relocated_imports(&layout, listed)?,
        },
    };
    let bitcode = layout.named(".llvmbc").map(|section| (section.sh_offset, section.sh_size));
    Ok(Read { object, size: region.slice(0, extent(&layout))?.len(), bitcode })
}

fn extent(layout: &Layout) -> u64 {
    let table = (layout.sections.len() * SectionHeader::size(layout.context)) as u64;
    let sections = layout.sections.iter().filter(|section| section.sh_type != SHT_NOBITS);
    sections
        .map(|section| (section.sh_offset, section.sh_size))
        .chain(layout.segments.iter().map(|segment| (segment.p_offset, segment.p_filesz)))
        .chain([(layout.header.e_shoff, table), (0, layout.header.e_ehsize.into())])
        .map(|(offset, size)| offset.saturating_add(size))
        .fold(1, u64::max)
}

fn strings_in(layout: &Layout, section: &str) -> Result<BTreeSet<String>> {
    let Some(section) = layout.named(section) else { return Ok(BTreeSet::new()) };
    let bytes = layout.content(section)?.peek(0, limits::PATH.value() * 16)?;
    let strings = bytes.split(|&byte| byte == 0).filter(|text| !text.is_empty());
    Ok(strings.take(MOST_COMMENTS).map(lossy).collect())
}

/// An undefined symbol that no relocation uses is harmless.
fn relocated_imports(layout: &Layout, listed: &Regex) -> Result<BTreeSet<String>> {
    let mut used: BTreeSet<(u32, usize)> = BTreeSet::new();
    let mut bytes_read = 0;
    for section in layout.sections.iter().filter(|it| matches!(it.sh_type, SHT_REL | SHT_RELA)) {
        let table = layout.content(section)?;
        bytes_read += table.len();
        limits::TABLE.check(bytes_read)?;
        let bytes = table.read_all()?;
        let is_rela = section.sh_type == SHT_RELA;
        let relocations = RelocSection::parse(&bytes, 0, bytes.len(), is_rela, layout.context)
            .map_err(damaged(table, "relocations"))?;
        let symbols = relocations.iter().map(|it| it.r_sym).filter(|&symbol| symbol != 0);
        used.extend(symbols.map(|symbol| (section.sh_link, symbol)));
    }
    let mut imports = BTreeSet::new();
    for users in Vec::from_iter(used).chunk_by(|one, other| one.0 == other.0) {
        let section = layout.section(users[0].0)?;
        let (table, names) = (layout.content(section)?, layout.strings(section.sh_link)?);
        bytes_read += table.len() + names.len();
        limits::TABLE.check(bytes_read)?;
        let bytes = table.read_all()?;
        let symbols: Symtab = layout.symbols(&bytes, table)?;
        let undefined = users
            .iter()
            .filter_map(|&(_, index)| symbols.get(index))
            .filter(|symbol| symbol.st_shndx == SHN_UNDEF as usize);
        let names = undefined.filter_map(|symbol| names.at(symbol.st_name));
        imports.extend(names.filter(|name| listed.is_match(name)).map(lossy));
        limits::DISTINCT_STRINGS.check(imports.len())?;
    }
    Ok(imports)
}
