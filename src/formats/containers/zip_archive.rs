//! The files of a zip archive, such as a wheel or a jar.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::DeflateDecoder;
pub use rawzip::CompressionMethod;
use rawzip::{ReaderAt, ZipLocator};

use super::compression::Compression;
use crate::formats::{ReadError, Region, Result, lossy};
use crate::limits;

pub const MAGIC: &[u8] = b"PK\x03\x04";
/// An entry's header, without its name and extra field.
const HEADER: usize = 30;
const FLAGS: u64 = 6;
const ENCRYPTED: u8 = 1;
/// A record of the directory has a name, an extra field and a comment of up to 64 KiB each.
const LONGEST_RECORD: usize = 200 << 10;

pub enum Part<'a> {
    /// A name, with the content or the reason why it cannot be opened.
    File(String, Result<&'a mut dyn Read>),
    /// Bytes between or after the files, with their offset.
    Other(u64, Region<'a>),
}

/// Visits the parts in the order in which they are stored.
pub fn walk(file: Region, mut visit: impl FnMut(Part) -> Result<()>) -> Result<()> {
    let damaged = |cause| ReadError::invalid(format!("damaged zip archive ({cause})"));
    let mut buffer = vec![0; LONGEST_RECORD];
    let locator = ZipLocator::new().max_search_space(u64::MAX);
    let archive = locator
        .locate_in_reader(ZipBytes(file), &mut buffer, file.len())
        .map_err(|(_, cause)| damaged(cause))?;
    let (mut directory, mut records, mut name_bytes) =
        (archive.entries(&mut buffer), Vec::new(), 0);
    loop {
        let record = match directory.next_entry() {
            Ok(Some(record)) => record,
            Err(cause) if records.len() as u64 != archive.entries_hint() => {
                return Err(damaged(cause));
            }
            // What follows the last entry may be a zip64 record that no size calls for.
            Ok(None) | Err(_) => break,
        };
        let name = lossy(record.file_path().as_ref());
        name_bytes += name.len();
        records.push((
            record.local_header_offset(),
            name,
            record.wayfinder(),
            record.compression_method(),
        ));
        limits::ENTRIES.check(records.len())?;
        limits::NAMES.check(name_bytes)?;
    }
    records.sort_by_key(|(start, ..)| *start);
    let mut end = 0;
    for (start, name, wayfinder, method) in records {
        // Entries that share bytes would be read over and over.
        let between =
            start.checked_sub(end).ok_or_else(|| file.malformed(start, "zip entries overlap"))?;
        if between >= HEADER as u64 {
            visit(Part::Other(end, file.slice(end, between)?))?;
        }
        let entry = archive.get_entry(wayfinder).map_err(damaged)?;
        end = entry.compressed_data_range().1;
        let decoder = match file.read(start + FLAGS, 1)?[0] & ENCRYPTED {
            0 => decoder(method, BufReader::new(entry.reader())),
            _ => Err(ReadError::invalid("the entry is encrypted")),
        };
        match decoder {
            Ok(decoder) => visit(Part::File(name, Ok(&mut entry.verifying_reader(decoder))))?,
            Err(cause) => visit(Part::File(name, Err(cause)))?,
        }
    }
    visit(Part::Other(end, file.tail(end)?))
}

struct ZipBytes<'a>(Region<'a>);

impl ReaderAt for ZipBytes<'_> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.0.tail(offset.min(self.0.len())).map_err(io::Error::other)?.reader().read(buffer)
    }
}

fn decoder<'a>(method: CompressionMethod, input: impl BufRead + 'a) -> Result<Box<dyn Read + 'a>> {
    let compression = match method {
        CompressionMethod::Deflate => return Ok(Box::new(DeflateDecoder::new(input))),
        CompressionMethod::Store => Compression::None,
        CompressionMethod::Bzip2 => Compression::Bzip2,
        CompressionMethod::Zstd => Compression::Zstd,
        CompressionMethod::Xz => Compression::Xz,
        _ => {
            return Err(ReadError::invalid(format!(
                "the compression method {method:?} is not read"
            )));
        }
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
