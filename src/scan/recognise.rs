//! Tells what a file is from its first bytes.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::carve;
use super::probes::Probes;
use crate::facts::Fact;
use crate::formats::containers::compression::Compression;
use crate::formats::containers::{
    ar_archive, offload_binary, offload_bundle, tarball, zip_archive,
};
use crate::formats::device::code_object::EM_AMDGPU;
use crate::formats::device::{bitcode, spirv};
use crate::formats::host::elf;

/// Holds any magic number, an ELF file's list of segments, and the comments before textual IR.
pub const HEAD: u64 = 8 << 10;
const EM_CUDA: u16 = 190;
const EM_INTELGT: u16 = 205;
pub const FAT_BINARY_MAGIC: &[u8] = b"\x50\xed\x55\xba";

const UNOPENED: &[(&[u8], &str)] = &[
    (b"7z\xbc\xaf\x27\x1c", "a 7z archive"),
    (b"Rar!\x1a\x07", "a RAR archive"),
    (b"\x04\x22\x4d\x18", "an lz4 file"),
    (b"LZIP\x01", "an lzip file"),
    (b"hsqs", "a squashfs image"),
    (b"07070100", "a cpio archive"),
    (b"07070200", "a cpio archive"),
];

/// Device code as text. The first group is a triple, if there is one.
static TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let triple = r#"target triple = "([\w.-]+)""#;
    let kernel = r"define [^\n@]*\b(?:amdgpu|spir|ptx)_kernel ";
    let ptx = r"\.version\s+\d+\.\d+\s+(?://.*\s+)*\.target\s+(?:sm|compute)_\d";
    let assembly = r#"\.amdgcn_target\s+"amdgcn-"#;
    Regex::new(&format!(
        r"(?m-u)(?:^|\x00)[ \t]*(?:{triple}|{kernel}|{ptx}|{assembly}|OpMemoryModel )"
    ))
    .expect("a valid pattern")
});

#[derive(Clone, Copy)]
pub enum Content {
    Compressed(Compression),
    Tar,
    Ar,
    Zip,
    Bitcode,
    Spirv,
    /// Offload bundles, offload binaries or code objects, one after the other.
    Offloading,
    HostElf,
    /// Binary, and in no known format.
    Data,
    /// Known, and not read. It leaves these facts incomplete.
    Unread(&'static [Fact], &'static str),
}

impl Content {
    pub fn of(head: &[u8], probes: &Probes) -> Option<Self> {
        let has = |magic| head.starts_with(magic);
        let compression = Compression::of_content(head);
        let unopened = UNOPENED.iter().find(|(magic, _)| has(magic));
        Some(match () {
            // A tar file starts with a name, which may look like anything.
            () if tarball::starts_here(head) => Content::Tar,
            () if bitcode::starts_here(head) => Content::Bitcode,
            () if spirv::starts_here(head) => Content::Spirv,
            () if elf::machine(head) == Some(EM_AMDGPU)
                || has(offload_bundle::MAGIC)
                || offload_bundle::opens_compressed(head)
                || has(offload_binary::MAGIC) =>
            {
                Content::Offloading
            }
            () if has(ar_archive::MAGIC) => Content::Ar,
            () if has(zip_archive::MAGIC) => Content::Zip,
            () if compression != Compression::None => Content::Compressed(compression),
            () => match (other_machine_code(head), unopened) {
                (Some(what), _) => Content::Unread(&[Fact::OtherDeviceCode], what),
                (_, Some((_, what))) => Content::Unread(Fact::DEVICE_CODE, what),
                _ if has(elf::MAGIC) => Content::HostElf,
                _ => match device_text(head, probes) {
                    Some(what) => Content::Unread(&[Fact::OtherDeviceCode], what),
                    None if is_binary(head) && carve::has_magic_number(head) => Content::Data,
                    None => return None,
                },
            },
        })
    }
}

pub fn is_binary(head: &[u8]) -> bool {
    head.contains(&0)
}

/// Machine code for a GPU that is not AMD's.
pub fn other_machine_code(head: &[u8]) -> Option<&'static str> {
    match elf::machine(head) {
        Some(EM_CUDA) => Some("an NVIDIA cubin"),
        Some(EM_INTELGT) => Some("an Intel GPU binary"),
        // A version, the header's size and a small total size follow. clang's code holds the first two.
        _ => matches!(
            head.strip_prefix(FAT_BINARY_MAGIC)?,
            [1, 0, 16, 0, _, _, _, _, 0, 0, 0, 0, ..]
        )
        .then_some("an NVIDIA fat binary"),
    }
}

/// The kind of device code that the first telling line of `text` shows.
pub fn device_text(text: &[u8], probes: &Probes) -> Option<&'static str> {
    let found = TEXT.captures(text)?;
    let line = found.get_match().as_bytes();
    match found.get(1) {
        Some(triple) => probes.device_triples.is_match(triple.as_bytes()).then_some("textual IR"),
        None if line.ends_with(b"_kernel ") => Some("textual IR"),
        None if line.ends_with(b"amdgcn-") => Some("AMD assembly"),
        None if line.ends_with(b"Model ") => Some("SPIR-V assembly"),
        None => Some("PTX"),
    }
}
