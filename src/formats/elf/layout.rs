//! The header, segments and sections of an ELF file.

use std::borrow::Cow;

use goblin::container::Ctx;
use goblin::elf::section_header::{SHN_XINDEX, SHT_NOBITS};
use goblin::elf::{Elf, Header, ProgramHeader, SectionHeader};
use scroll::Pread;

use crate::formats::{Fault, Region, Result};

const LONGEST_HEADER: u64 = 64;
/// Names may overlap in their table, so an unbounded one would cost quadratic time.
const LONGEST_NAME: usize = 1024;

pub struct Layout<'a> {
    pub file: Region<'a>,
    pub header: Header,
    pub context: Ctx,
    pub segments: Vec<ProgramHeader>,
    pub sections: Vec<SectionHeader>,
    section_names: Strings<'a>,
}

/// A table of NUL-terminated names.
#[derive(Default)]
pub struct Strings<'a>(Cow<'a, [u8]>);

impl Strings<'_> {
    pub fn at(&self, offset: usize) -> Option<&[u8]> {
        let rest = self.0.get(offset..)?;
        let rest = &rest[..rest.len().min(LONGEST_NAME)];
        Some(&rest[..memchr::memchr(0, rest).unwrap_or(rest.len())])
    }
}

/// Turns a parser's complaint about the table in `region` into a fault with its offset.
pub fn damaged<E>(region: Region, table: &str) -> impl Fn(E) -> Fault {
    move |_| region.malformed(0, format!("damaged ELF {table}"))
}

impl<'a> Layout<'a> {
    pub fn read(file: Region<'a>) -> Result<Self> {
        let (header, context, segments) = read_front(file)?;
        let sections = read_sections(file, &header, context)?;
        let mut layout =
            Layout { file, header, context, segments, sections, section_names: Strings::default() };
        if let Some(first) = layout.sections.first() {
            let index = u32::from(header.e_shstrndx);
            layout.section_names =
                layout.strings(if index == SHN_XINDEX { first.sh_link } else { index })?;
        }
        Ok(layout)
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

    pub fn strings(&self, index: u32) -> Result<Strings<'a>> {
        let section = self.sections.get(index as usize).ok_or_else(|| {
            self.file.malformed(self.header.e_shoff, "an ELF string table does not exist")
        })?;
        Ok(Strings(self.content(section)?.read_all()?))
    }
}

pub fn read_front(file: Region) -> Result<(Header, Ctx, Vec<ProgramHeader>)> {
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

fn read_sections(file: Region, header: &Header, context: Ctx) -> Result<Vec<SectionHeader>> {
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
