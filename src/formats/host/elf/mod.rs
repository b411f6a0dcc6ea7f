//! What an ELF file links, exports and records. goblin parses one table at a time, so that a
//! library of any size needs memory only for that table.

mod dynamic;
pub mod layout;
mod notes;
mod recorded;
mod symbols;

use std::collections::BTreeSet;

use goblin::elf::header::{EI_DATA, ELFDATA2LSB, ET_DYN, ET_EXEC};
use goblin::elf::program_header::{PF_X, PT_GNU_RELRO, PT_GNU_STACK};
use regex::bytes::Regex;
use scroll::{Endian, Pread};

use self::layout::Layout;
pub use self::symbols::Symbols;
use crate::formats::{ReadError, Region, Result};

pub const MAGIC: &[u8] = goblin::elf::header::ELFMAG;

/// Which dynamic symbols matter. A library may have too many to keep them all.
pub struct SymbolFilter<'a> {
    pub listed: &'a Regex,
    pub counted: &'a Regex,
    /// Libraries that are assumed to define whatever is imported from them.
    pub assumed: &'a Regex,
}

impl SymbolFilter<'_> {
    pub fn nothing() -> Self {
        static NONE: std::sync::LazyLock<Regex> =
            std::sync::LazyLock::new(|| Regex::new(r"^\x00").expect("a valid pattern"));
        SymbolFilter { listed: &NONE, counted: &NONE, assumed: &NONE }
    }

    pub fn everything() -> Self {
        static ANY: std::sync::LazyLock<Regex> =
            std::sync::LazyLock::new(|| Regex::new("").expect("a valid pattern"));
        SymbolFilter { listed: &ANY, counted: &ANY, assumed: &ANY }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Elf {
    /// A shared object that is not a position-independent program.
    pub is_library: bool,
    pub soname: Option<String>,
    /// In the order in which the loader takes them.
    pub needed: Vec<String>,
    /// `None` if it is not known, or the loader never sees the file.
    pub loading: Option<Loading>,
    pub versions_needed: BTreeSet<String>,
    pub versions_defined: BTreeSet<String>,
    /// The undefined and the defined dynamic symbols that the filter lists.
    pub imports: BTreeSet<String>,
    pub exports: BTreeSet<String>,
    pub symbols: Symbols,
    /// The number of strong defined symbols that the filter counts.
    pub counted_exports: usize,
    /// Hardening that shows in headers and notes, such as `relro` or `ibt`.
    pub marks: BTreeSet<String>,
    pub build_id: Option<String>,
    /// The build id of the file to which dwz moved its shared strings.
    pub shared_debug_id: Option<String>,
    /// From `DW_AT_producer` and `.GCC.command.line`.
    pub command_lines: BTreeSet<String>,
}

/// What ld.so goes by, besides the names of libraries.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Loading {
    pub machine: u16,
    /// These two are `None` if they are not known.
    pub is_32_bit: Option<bool>,
    pub is_big_endian: Option<bool>,
    pub runpath: Vec<String>,
    pub rpath: Vec<String>,
    /// `None` without a `PT_GNU_STACK`, which leaves it to the architecture.
    pub executable_stack: Option<bool>,
}

/// The loader needs no sections, so damage in them is given beside the facts.
pub fn read(file: Region, filter: &SymbolFilter) -> Result<(Elf, Option<ReadError>)> {
    let mut layout = Layout::of_segments(file)?;
    let sections = layout.read_sections();
    let mut elf = linking(&layout, filter)?;
    let recorded = sections
        .and_then(|()| notes::read(&layout, &mut elf))
        .and_then(|()| recorded::read(&layout, &mut elf));
    Ok((elf, recorded.err()))
}

/// What the program headers lead to.
pub fn linking(layout: &Layout, filter: &SymbolFilter) -> Result<Elf> {
    let mut elf = Elf { is_library: layout.header.e_type == ET_DYN, ..Elf::default() };
    if matches!(layout.header.e_type, ET_DYN | ET_EXEC) {
        let is_executable = layout.segment(PT_GNU_STACK).map(|stack| stack.p_flags & PF_X != 0);
        if is_executable == Some(false) {
            elf.mark("nx-stack");
        }
        if layout.segment(PT_GNU_RELRO).is_some() {
            elf.mark("relro");
        }
        dynamic::read(layout, filter, is_executable, &mut elf)?;
    }
    Ok(elf)
}

/// Fails if the file ends before its section table, which linkers put last.
pub fn check_length(file: Region) -> Result<()> {
    let header = Layout::of_segments(file)?.header;
    file.slice(header.e_shoff, u64::from(header.e_shnum) * u64::from(header.e_shentsize)).map(drop)
}

/// The `e_machine` of an ELF file that starts with `head`.
pub fn machine(head: &[u8]) -> Option<u16> {
    let order = Endian::from(*head.get(EI_DATA)? == ELFDATA2LSB);
    head.pread_with(18, order).ok().filter(|_| head.starts_with(MAGIC))
}

/// Where the dynamic section is, from a file's first bytes. Linkers put every table that [`read`]
/// wants either after it or at the file's start.
pub fn dynamic_offset(head: &[u8]) -> Option<u64> {
    Some(Layout::of_segments(Region::from(head)).ok()?.dynamic()?.p_offset)
}

impl Elf {
    fn mark(&mut self, mark: &str) {
        self.marks.insert(mark.to_owned());
    }

    pub fn symbol_versions(&self) -> impl Iterator<Item = &String> {
        self.versions_needed.union(&self.versions_defined)
    }

    /// The first version that a library defines is only its own name.
    pub fn versions_its_symbols(&self) -> bool {
        self.versions_defined.len() > 1
    }
}
