//! What an ELF file links, exports and records. goblin parses one table at a time, so that a
//! library of any size needs memory only for that table.

mod dynamic;
mod layout;
mod notes;
mod recorded;

use std::collections::BTreeSet;

use goblin::elf::header::{ET_DYN, ET_EXEC};
use goblin::elf::program_header::{PF_X, PT_DYNAMIC, PT_GNU_RELRO, PT_GNU_STACK};
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use self::layout::Layout;
use super::{Region, Result};

pub const MAGIC: &[u8] = goblin::elf::header::ELFMAG;

/// Which dynamic symbols matter. A library may have too many to keep them all.
pub struct SymbolFilter<'a> {
    pub listed: &'a Regex,
    pub counted: &'a Regex,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Elf {
    /// A shared object that is not a position-independent program.
    pub is_library: bool,
    pub soname: Option<String>,
    pub needed: BTreeSet<String>,
    /// Symbol versions, both required and defined.
    pub symbol_versions: BTreeSet<String>,
    /// The undefined and the defined dynamic symbols that the filter lists.
    pub imports: BTreeSet<String>,
    pub exports: BTreeSet<String>,
    /// The number of strong defined symbols that the filter counts.
    pub counted_exports: usize,
    /// Hardening that shows in headers and notes, such as `relro` or `ibt`.
    pub marks: BTreeSet<String>,
    pub build_id: Option<String>,
    /// From `DW_AT_producer` and `.GCC.command.line`.
    pub command_lines: BTreeSet<String>,
}

pub fn read(file: Region, filter: &SymbolFilter) -> Result<Elf> {
    let layout = Layout::read(file)?;
    let mut elf = Elf { is_library: layout.header.e_type == ET_DYN, ..Elf::default() };
    notes::read(&layout, &mut elf)?;
    recorded::read(&layout, &mut elf)?;
    if matches!(layout.header.e_type, ET_DYN | ET_EXEC) {
        dynamic::read(&layout, filter, &mut elf)?;
        for segment in &layout.segments {
            match segment.p_type {
                PT_GNU_RELRO => elf.mark("relro"),
                PT_GNU_STACK if segment.p_flags & PF_X == 0 => elf.mark("nx-stack"),
                _ => {}
            }
        }
    }
    Ok(elf)
}

/// Where the dynamic section is, from a file's first bytes. Linkers put every table that [`read`]
/// wants either after it or at the file's start.
pub fn dynamic_offset(head: &[u8]) -> Option<u64> {
    let (_, _, segments) = layout::read_front(Region::from(head)).ok()?;
    let dynamic = segments.iter().find(|segment| segment.p_type == PT_DYNAMIC)?;
    (dynamic.p_filesz > 0).then_some(dynamic.p_offset)
}

impl Elf {
    fn mark(&mut self, mark: &str) {
        self.marks.insert(mark.to_owned());
    }
}
