//! LLVM's offload binary: one image with a table of strings that says what it is for.

use super::{Image, Images};
use crate::formats::{Region, Result, lossy};

pub const MAGIC: &[u8] = b"\x10\xff\x10\xad";
const HEADER: u64 = 32;
const ENTRY: u64 = 40;
const MOST_ITEMS: u64 = 4096;
const LONGEST_STRING: u64 = 256;

/// Whether a small version follows the magic number, and then a size, an offset and a count that
/// are in proportion. LLVM's own code holds the magic number and the version as a constant.
pub fn opens(head: &[u8]) -> bool {
    let field = |at| Region::from(head).u64_at(at).unwrap_or_default();
    let (size, entries_at, entries) = (field(8), field(16), field(24));
    matches!(head.strip_prefix(MAGIC), Some([1..=15, 0, 0, 0, ..]))
        && size < 1 << 40
        && (HEADER..size).contains(&entries_at)
        && (1..size).contains(&entries)
}

/// Reads the binary at the start of `region`. An image's id is `TRIPLE--ARCH`, as in a bundle.
pub fn read(region: Region) -> Result<Images> {
    let binary = region.slice(0, region.u64_at(8)?)?;
    let version = binary.read(4, 1)?[0];
    if version != 1 {
        return Err(binary.malformed(4, format!("unknown offload binary version {version}")));
    }
    let entry = binary.slice(binary.u64_at(16)?, ENTRY)?;
    let [strings, count, offset, size] = [8, 16, 24, 32].map(|field| entry.u64_at(field));
    let (offset, size) = (offset?, size?);
    let pairs = binary.slice(strings?, count?.min(MOST_ITEMS) * 16)?;
    if binary.slice(offset, size)?.len() == binary.len() {
        return Err(binary.malformed(0, "an offload binary is its own image"));
    }
    let text_at = |field| {
        let bytes = binary.peek(pairs.u64_at(field)?, LONGEST_STRING)?;
        Result::Ok(lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()))
    };
    let (mut triple, mut processor) = Default::default();
    for pair in (0..pairs.len()).step_by(16) {
        match text_at(pair)?.as_str() {
            "triple" => triple = text_at(pair + 8)?,
            "arch" => processor = text_at(pair + 8)?,
            _ => {}
        }
    }
    let id = format!("{triple}--{processor}");
    Ok(Images { images: vec![Image { id, offset, size }], size: binary.len() })
}
