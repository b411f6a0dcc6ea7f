//! The files of a zip archive, such as a wheel or a jar.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::DeflateDecoder;
use scroll::{BE, LE, Pread};

use crate::formats::{Fault, Region, Result};
use crate::limits;

pub const MAGIC: &[u8] = b"PK\x03\x04";
/// An entry's header, without its name and extra field.
const HEADER: usize = 30;

/// Visits each file with its content, or with the reason why it cannot be opened.
pub fn walk(
    file: Region,
    mut visit: impl FnMut(String, Result<&mut dyn Read>) -> Result<()>,
) -> Result<()> {
    limits::ENTRIES.check(announced_entries(file)?)?;
    let damaged = |cause| Fault::invalid(format!("{cause}"));
    let mut archive = zip::ZipArchive::new(BufReader::new(file.reader())).map_err(damaged)?;
    for index in 0..archive.len() {
        let name = archive.name_for_index(index).and_then(|name| name.ok());
        let name = name.unwrap_or_default().into_owned();
        match archive.by_index(index) {
            Ok(mut entry) => visit(name, Ok(&mut entry))?,
            Err(cause) => visit(name, Err(damaged(cause)))?,
        }
    }
    Ok(())
}

/// Whether the header of a deflated entry starts here. A search finds those one by one, as an
/// archive inside another file does not show where it ends.
pub fn opens_deflated_entry(head: &[u8]) -> bool {
    head.len() > HEADER && matches!(head.strip_prefix(MAGIC), Some([_, _, _, _, 8, 0, ..]))
}

/// Reads the deflated entry whose header starts `input`.
pub fn entry_decoder<R: BufRead>(mut input: R) -> io::Result<DeflateDecoder<R>> {
    let mut header = [0; HEADER];
    input.read_exact(&mut header)?;
    let [.., name_low, name_high, extra_low, extra_high] = header.map(u64::from);
    let name_and_extra = name_low + extra_low + ((name_high + extra_high) << 8);
    io::copy(&mut input.by_ref().take(name_and_extra), &mut io::sink())?;
    Ok(DeflateDecoder::new(input))
}

/// The zip crate keeps every entry in memory. Only a zip64 record can announce more than 65,535.
fn announced_entries(file: Region) -> io::Result<u64> {
    const LONGEST_END: u64 = 66 << 10;
    const ZIP64_END: u32 = 0x504b_0606;
    let end =
        file.peek(file.len().saturating_sub(LONGEST_END), LONGEST_END).map_err(io::Error::other)?;
    let records = (0..end.len()).filter(|&at| end.pread_with(at, BE).ok() == Some(ZIP64_END));
    Ok(records.filter_map(|at| end.pread_with(at + 32, LE).ok()).max().unwrap_or(0))
}
