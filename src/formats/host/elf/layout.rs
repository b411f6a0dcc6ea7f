//! The header, segments and sections of an ELF file.

use std::borrow::Cow;

use goblin::container::Ctx;
use goblin::elf::program_header::{PT_DYNAMIC, PT_LOAD};
use goblin::elf::section_header::{SHN_XINDEX, SHT_DYNAMIC, SHT_NOBITS};
use goblin::elf::{Elf, Header, ProgramHeader, SectionHeader, Sym, Symtab};
use scroll::Pread;

use crate::formats::{ReadError, Region, Result};

const LONGEST_HEADER: u64 = 64;
/// Names may overlap in their table, so an unbounded one would cost quadratic time.
const LONGEST_NAME: usize = 1024;

pub struct Layout<'a> {
    pub file: Region<'a>,
    pub header: Header,
    pub context: Ctx,
    pub segments: Vec<ProgramHeader>,
    /// Empty until [`Layout::read_sections`] succeeds.
    pub sections: Vec<SectionHeader>,
    pub section_names: Strings<'a>,
}

/// A table of NUL-terminated names.
#[derive(Default)]
pub struct Strings<'a>(Cow<'a, [u8]>);

impl<'a> Strings<'a> {
    pub fn read(table: Region<'a>) -> Result<Self> {
        table.read_all().map(Strings)
    }

    pub fn len(&self) -> u64 {
        self.0.len() as u64
    }

    pub fn at(&self, offset: usize) -> Option<&[u8]> {
        let rest = self.0.get(offset..)?;
        let rest = &rest[..rest.len().min(LONGEST_NAME)];
        Some(&rest[..memchr::memchr(0, rest).unwrap_or(rest.len())])
    }
}

/// Turns a parser's complaint about the table in `region` into a fault with its offset.
pub fn damaged<E>(region: Region, table: &str) -> impl Fn(E) -> ReadError {
    move |_| region.malformed(0, format!("damaged ELF {table}"))
}

impl<'a> Layout<'a> {
    pub fn of_segments(file: Region<'a>) -> Result<Self> {
        let (header, context, segments) = read_front(file)?;
        let (sections, section_names) = Default::default();
        Ok(Layout { file, header, context, segments, sections, section_names })
    }

    pub fn read_sections(&mut self) -> Result<()> {
        self.sections = section_table(self.file, &self.header, self.context)?;
        if let Some(first) = self.sections.first() {
            let index = u32::from(self.header.e_shstrndx);
            let names = self.strings(if index == SHN_XINDEX { first.sh_link } else { index });
            self.section_names = names.inspect_err(|_| self.sections.clear())?;
        }
        Ok(())
    }

    pub fn segment(&self, kind: u32) -> Option<&ProgramHeader> {
        self.segments.iter().find(|segment| segment.p_type == kind)
    }

    /// A debug file may keep the program headers of the file that it was split from.
    pub fn dynamic(&self) -> Option<&ProgramHeader> {
        let is_emptied = |segment: &ProgramHeader| {
            self.of_type(SHT_DYNAMIC).is_none()
                && self
                    .sections
                    .iter()
                    .any(|it| it.sh_type == SHT_NOBITS && it.sh_addr == segment.p_vaddr)
        };
        self.segment(PT_DYNAMIC).filter(|segment| segment.p_filesz > 0 && !is_emptied(segment))
    }

    /// The bytes from a virtual address to the end of its segment.
    pub fn at_address(&self, address: u64) -> Result<Region<'a>> {
        let (segment, offset) = self
            .segments
            .iter()
            .filter_map(|segment| Some((segment, address.checked_sub(segment.p_vaddr)?)))
            .find(|(segment, offset)| segment.p_type == PT_LOAD && *offset < segment.p_filesz)
            .ok_or_else(|| self.file.malformed(0, "an ELF table lies outside every segment"))?;
        self.file.slice(segment.p_offset, segment.p_filesz)?.tail(offset)
    }

    /// `bytes` are the content of `table`.
    pub fn symbols<'b>(&self, bytes: &'b [u8], table: Region) -> Result<Symtab<'b>> {
        let count = bytes.len() / Sym::size(self.context.container);
        Symtab::parse(bytes, 0, count, self.context).map_err(damaged(table, "symbols"))
    }

    pub fn of_type(&self, kind: u32) -> Option<&SectionHeader> {
        self.sections.iter().find(|section| section.sh_type == kind)
    }

    pub fn named(&self, name: &str) -> Option<&SectionHeader> {
        self.sections.iter().find(|section| {
            section.sh_type != SHT_NOBITS
                && self.section_names.at(section.sh_name) == Some(name.as_bytes())
        })
    }

    pub fn content(&self, section: &SectionHeader) -> Result<Region<'a>> {
        self.file.slice(section.sh_offset, section.sh_size)
    }

    pub fn section(&self, index: u32) -> Result<&SectionHeader> {
        let absent = || self.file.malformed(self.header.e_shoff, "an ELF section does not exist");
        self.sections.get(index as usize).ok_or_else(absent)
    }

    pub fn strings(&self, index: u32) -> Result<Strings<'a>> {
        Strings::read(self.content(self.section(index)?)?)
    }
}

fn read_front(file: Region) -> Result<(Header, Ctx, Vec<ProgramHeader>)> {
    let header =
        Elf::parse_header(&file.peek(0, LONGEST_HEADER)?).map_err(damaged(file, "header"))?;
    let class_and_order =
        header.container().and_then(|class| Ok(Ctx::new(class, header.endianness()?)));
    let context = class_and_order.map_err(damaged(file, "header"))?;
    let count = usize::from(header.e_phnum);
    let table = file.slice(header.e_phoff, (count * ProgramHeader::size(context)) as u64)?;
    let segments = ProgramHeader::parse(&table.read_all()?, 0, count, context)
        .map_err(damaged(table, "segments"))?;
    Ok((header, context, segments))
}

fn section_table(file: Region, header: &Header, context: Ctx) -> Result<Vec<SectionHeader>> {
    if header.e_shoff == 0 {
        return Ok(Vec::new());
    }
    let size = SectionHeader::size(context) as u64;
    let table = file.tail(header.e_shoff)?;
    let first: SectionHeader =
        table.read(0, size)?.pread_with(0, context).map_err(damaged(table, "sections"))?;
    // A count too large for the header is kept in the first section.
    let count = if header.e_shnum == 0 { first.sh_size } else { header.e_shnum.into() };
    let bytes = table.read(0, count.saturating_mul(size))?;
    SectionHeader::parse_from(&bytes, 0, count as usize, context)
        .map_err(damaged(table, "sections"))
}
