//! The files of a zip archive, such as a wheel or a jar.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::DeflateDecoder;
pub use rawzip::CompressionMethod;
use rawzip::ZipArchive;

use super::compression::Compression;
use crate::formats::{Fault, Region, Result, lossy};
use crate::limits;

pub const MAGIC: &[u8] = b"PK\x03\x04";
/// An entry's header, without its name and extra field.
const HEADER: usize = 30;
const FLAGS: u64 = 6;
const ENCRYPTED: u8 = 1;
/// A record of the directory has a name, an extra field and a comment of up to 64 KiB each.
const LONGEST_RECORD: usize = 200 << 10;

/// Visits each file with its content, or with the reason why it cannot be opened.
pub fn walk(
    file: Region,
    mut visit: impl FnMut(String, Result<&mut dyn Read>) -> Result<()>,
) -> Result<()> {
    let damaged = |cause| Fault::invalid(format!("damaged zip archive ({cause})"));
    let mut buffer = vec![0; LONGEST_RECORD];
    let archive = ZipArchive::from_seekable(file.reader(), &mut buffer).map_err(damaged)?;
    let mut records = archive.entries(&mut buffer);
    let (mut count, mut lists_the_first) = (0u64, false);
    loop {
        let record = match records.next_entry() {
            Ok(Some(record)) => record,
            Err(cause) if count != archive.entries_hint() => return Err(damaged(cause)),
            // What follows the last entry may be a zip64 record that no size calls for.
            Ok(None) | Err(_) => break,
        };
        count += 1;
        limits::ENTRIES.check(count)?;
        let start = record.local_header_offset();
        lists_the_first |= start == 0;
        let open = || -> Result<_> {
            let entry = archive.get_entry(record.wayfinder()).map_err(damaged)?;
            if file.slice(start, HEADER as u64)?.read(FLAGS, 1)?[0] & ENCRYPTED != 0 {
                return Err(Fault::invalid("the entry is encrypted"));
            }
            let input = BufReader::new(entry.reader());
            Ok(entry.verifying_reader(decoder(record.compression_method(), input)?))
        };
        let name = lossy(record.file_path().as_ref());
        match open() {
            Ok(mut content) => visit(name, Ok(&mut content))?,
            Err(cause) => visit(name, Err(cause))?,
        }
    }
    match lists_the_first {
        true => Ok(()),
        false => Err(Fault::invalid("the zip archive's directory lacks its first entry")),
    }
}

fn decoder<'a>(method: CompressionMethod, input: impl BufRead + 'a) -> Result<Box<dyn Read + 'a>> {
    let compression = match method {
        CompressionMethod::Deflate => return Ok(Box::new(DeflateDecoder::new(input))),
        CompressionMethod::Store => Compression::None,
        CompressionMethod::Bzip2 => Compression::Bzip2,
        CompressionMethod::Zstd => Compression::Zstd,
        CompressionMethod::Xz => Compression::Xz,
        _ => return Err(Fault::invalid(format!("the compression method {method:?} is not read"))),
    };
    Ok(compression.decoder(input, 1, limits::NESTED_WINDOW)?)
}

/// The method of the entry whose header starts here, if a search would not find its content by
/// itself. Entries are found one by one, as an archive inside a file does not show where it ends.
pub fn opaque_method(head: &[u8]) -> Option<CompressionMethod> {
    use CompressionMethod::*;
    let [_, _, _, _, low, high, ..] = head.get(..HEADER)?.strip_prefix(MAGIC)? else { return None };
    Some(u16::from_le_bytes([*low, *high]).into())
        .filter(|method| matches!(method, Deflate | Deflate64 | Lzma | Ppmd | Aes))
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
