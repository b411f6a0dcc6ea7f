//! Reads device code, where it is a file of its own and where a search finds it.

use std::collections::BTreeSet;

use regex::bytes::Regex;

use super::recognise::{device_text, other_machine_code};
use super::{Bytes, Scanner, carve};
use crate::facts::{Damage, Fact, Place, SpirvModule, Step};
use crate::formats::containers::compression::Compression;
use crate::formats::containers::{offload_binary, offload_bundle, zip_archive};
use crate::formats::device::bitcode::{self, Parsed};
use crate::formats::device::code_object::{self, EM_AMDGPU};
use crate::formats::device::spirv;
use crate::formats::host::elf;
use crate::formats::{Fault, Region, Result};
use crate::limits;

/// Damaged parts may overlap. Reading them stops at this multiple of the file's size.
const REREADS: u64 = 16;
/// What a look behind a stray magic number of a compressor counts as, and how many are free.
const LOOK: u64 = 16 << 10;
const FREE_LOOKS: u64 = 1024;

/// What a magic number in a binary turns out to start.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Bitcode,
    Spirv,
    CodeObject,
    Bundle,
    CompressedBundle,
    OffloadBinary,
    Compressed(Compression),
    Unread(&'static str),
}

impl Scanner<'_> {
    pub(super) fn bitcode(&mut self, place: &Place, file: Region) -> Result<()> {
        let Some(units) = self.or_unreadable(place, bitcode::read_file(file))? else {
            return Ok(());
        };
        let is_joined = units.len() > 1;
        units.into_iter().try_for_each(|unit| {
            let step = is_joined.then_some(Step::Joined { offset: unit.offset, size: unit.size });
            self.add_modules(&place.then(step), unit.modules)
        })
    }

    pub(super) fn spirv(&mut self, place: &Place, file: Region) -> Result<()> {
        let read = match spirv::read(file) {
            // With nothing but the magic number and no telling name, it may be any data.
            Err(damage @ Fault::Malformed { offset: 0, .. }) if !place.path.ends_with(".spv") => {
                self.or_gap(&[Fact::Modules], place, Err(damage))?
            }
            read => self.or_unreadable(place, read)?,
        };
        read.map_or(Ok(()), |(header, imports)| {
            self.store.spirv(SpirvModule { place: place.clone(), header, imports: Some(imports) })
        })
    }

    /// A file that must start with an offload container or a code object.
    pub(super) fn offloading(&mut self, place: &Place, file: Region) -> Result<()> {
        if self.part_at(&file.peek(0, carve::OVERLAP)?).is_none() {
            self.store.gap(Fact::DEVICE_CODE, place, "damaged offload header");
        }
        self.search(place, file, &[]).map(drop)
    }

    /// Reads all device code in `file`, and gives the matches of each pattern outside that.
    pub(super) fn search(
        &mut self,
        place: &Place,
        file: Region,
        patterns: &[&Regex],
    ) -> Result<Vec<BTreeSet<String>>> {
        limits::DEPTH.check(place.steps.len())?;
        let mut rereads_left = file.len().saturating_mul(REREADS).saturating_add(FREE_LOOKS * LOOK);
        carve::search(file, patterns, |offset, head| {
            let Some(part) = self.part_at(head) else { return Ok(0) };
            if rereads_left == 0 {
                self.store.gap(Fact::DEVICE_CODE, place, "too many damaged parts");
                return Ok(0);
            }
            let rest = file.tail(offset)?;
            let read = self.read_part(part, place, file, offset, head);
            rereads_left = rereads_left.saturating_sub(match (&read, part) {
                (Ok(0), Part::Compressed(_)) => LOOK,
                (Ok(_), _) => 0,
                (Err(Fault::Malformed { offset, .. }), Part::Bitcode) => {
                    offset.saturating_sub(rest.start())
                }
                (Err(_), _) => rest.len(),
            });
            let (facts, what) = part.leaves_open();
            let read = read.map_err(|fault| match fault {
                Fault::NoRoom(_) => fault,
                _ => fault.within(what),
            });
            Ok(self.or_gap(facts, place, read)?.unwrap_or(0))
        })
    }

    /// Magic numbers also occur by chance, and in code that reads these formats.
    fn part_at(&self, head: &[u8]) -> Option<Part> {
        Some(match () {
            () if head.starts_with(bitcode::MAGIC) && bitcode::opens_like_a_module(head) => {
                Part::Bitcode
            }
            () if spirv::preamble(head).is_some() => Part::Spirv,
            () if elf::machine(head) == Some(EM_AMDGPU) => Part::CodeObject,
            () if offload_bundle::opens(head) => Part::Bundle,
            () if offload_bundle::opens_compressed(head) => Part::CompressedBundle,
            () if offload_binary::opens(head) => Part::OffloadBinary,
            () if head.starts_with(zip_archive::MAGIC) => match zip_archive::opaque_method(head)? {
                zip_archive::CompressionMethod::Deflate => Part::Compressed(Compression::Zip),
                _ => Part::Unread("a zip entry with a rare compression method"),
            },
            () if Compression::of_content(head) != Compression::None => {
                Part::Compressed(Compression::of_content(head))
            }
            () if head.first().is_some_and(|first| b".t".contains(first)) => {
                Part::Unread(device_text(head.split(|&byte| byte == 0).next()?, self.probes)?)
            }
            () => Part::Unread(other_machine_code(head)?),
        })
    }

    /// Gives the part's size, or 0 if that is not known.
    fn read_part(
        &mut self,
        part: Part,
        place: &Place,
        file: Region,
        offset: u64,
        head: &[u8],
    ) -> Result<u64> {
        let rest = file.tail(offset)?;
        let at = |size| {
            place.then((size != Some(file.len())).then_some(Step::Embedded { offset, size }))
        };
        match part {
            Part::Bitcode => {
                let unit = bitcode::read_embedded(rest)?;
                self.add_modules(&at(Some(unit.size)), unit.modules).map(|()| unit.size)
            }
            Part::Spirv => spirv::preamble(head).map_or(Ok(0), |header| {
                self.store.spirv(SpirvModule { place: at(None), header, imports: None }).map(|()| 0)
            }),
            Part::CodeObject => {
                let read = code_object::read(rest, &self.probes.listed_symbols)?;
                let place = at(Some(read.size));
                if let Some((offset, size)) = read.bitcode.filter(|(_, size)| *size < read.size) {
                    let step = Step::Embedded { offset, size: Some(size) };
                    self.visit(&place.then([step]), Bytes::Region(rest.slice(offset, size)?))?;
                }
                self.store.code_object(place, read.object).map(|()| read.size)
            }
            Part::Bundle => self.images(place, file, offset, offload_bundle::read(rest)?),
            Part::OffloadBinary => self.images(place, file, offset, offload_binary::read(rest)?),
            Part::CompressedBundle => self.compressed_bundle(place, file, offset),
            Part::Compressed(compression) => self.compressed_part(place, file, offset, compression),
            Part::Unread(what) => {
                self.store.gap(&[Fact::OtherDeviceCode], &at(None), format!("{what} is not read"));
                Ok(0)
            }
        }
    }

    fn add_modules(&mut self, place: &Place, modules: Vec<Parsed>) -> Result<()> {
        let is_shared = modules.len() > 1;
        for (index, Parsed { module, constants }) in modules.into_iter().enumerate() {
            let place = place.then(is_shared.then_some(Step::Module(index)));
            let is_device = self.probes.device_triples.is_match(module.triple().as_bytes());
            // An index for ThinLTO has neither a triple nor code.
            if module.triple().is_empty() && module.functions > 0 {
                self.store.gap(
                    &[Fact::OtherDeviceCode],
                    &place,
                    "a module with no triple may be device code",
                );
            } else if is_device && module.attributes_incomplete {
                self.store.gap(&[Fact::Modules], &place, "an attribute has an unknown encoding");
            }
            self.store.bitcode(place.clone(), module)?;
            // With -flto, the host's module holds the device's.
            for constant in constants {
                let content = constant.content.bytes();
                let step = Step::Constant { name: constant.name, size: content.len() };
                self.search(&place.then([step]), content, &[])?;
            }
        }
        Ok(())
    }

    /// Damage in a module that LLVM would be given as it is stored is a fact, and not only a gap.
    fn or_unreadable<T>(&mut self, place: &Place, read: Result<T>) -> Result<Option<T>> {
        let is_loaded = matches!(place.steps[..], [] | [Step::ArMember { .. }]);
        let unreadable = &mut self.store.contents.unreadable;
        if let Err(damage @ Fault::Malformed { .. }) = &read
            && is_loaded
            && unreadable.last().is_none_or(|last| last.path != place.path)
        {
            unreadable.push(Damage { path: place.path.clone(), cause: damage.to_string() });
        }
        self.or_gap(&[Fact::Modules], place, read)
    }
}

impl Part {
    /// The facts that are incomplete if it cannot be read, and its name.
    fn leaves_open(self) -> (&'static [Fact], &'static str) {
        match self {
            Part::Bitcode => (&[Fact::Modules], "embedded bitcode"),
            Part::Spirv => (&[Fact::Modules], "embedded SPIR-V"),
            Part::CodeObject => (&[Fact::CodeObjects], "code object"),
            Part::Bundle | Part::CompressedBundle => (Fact::DEVICE_CODE, "offload bundle"),
            Part::OffloadBinary => (Fact::DEVICE_CODE, "offload binary"),
            Part::Compressed(_) => (Fact::DEVICE_CODE, "compressed data"),
            Part::Unread(what) => (&[Fact::OtherDeviceCode], what),
        }
    }
}
