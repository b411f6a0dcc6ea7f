//! Visits the parts of each kind of container.

use std::io::{self, BufRead, BufReader, Read, Seek};

use super::recognise::{self, HEAD};
use super::search::Found;
use super::{Bytes, Scanner};
use crate::facts::{Fact, Place, Step};
use crate::formats::bytes::Observed;
use crate::formats::containers::ar_archive::Archive;
use crate::formats::containers::compression::Compression;
use crate::formats::containers::tarball::{self, Entry};
use crate::formats::containers::zip_archive::{self, CompressionMethod, Part};
use crate::formats::containers::{Images, offload_bundle};
use crate::formats::{ReadError, Region, Result};
use crate::limits;

/// A deflate stream has no header that would rule chance out, so this much of it must decode.
const CONVINCING_DEFLATE: usize = 512;

pub fn compressed(scanner: &mut Scanner, place: &Place, stream: &mut dyn Read) -> Result<()> {
    let mut consumed = 0;
    let counted = Observed::new(stream, |read| read.inspect(|&length| consumed += length as u64));
    let mut input = BufReader::new(counted);
    let compression = Compression::of_content(input.fill_buf()?);
    let decoder = compression.decoder(&mut input, 1, limits::NESTED_WINDOW)?;
    scanner.expanded(&place.then([Step::Decompress(compression)]), decoder, None)?;
    // gzip ignores what follows its last member.
    input.fill_buf()?;
    let (buffered, mut rest) = (input.buffer().to_vec(), input.into_inner().into_inner());
    if !buffered.is_empty() {
        let step = Step::Embedded { offset: consumed - buffered.len() as u64, size: None };
        scanner.visit(&place.then([step]), Bytes::Stream(&mut buffered.chain(&mut rest), None))?;
    }
    Ok(())
}

pub fn tar(scanner: &mut Scanner, place: &Place, stream: &mut dyn Read) -> Result<()> {
    tarball::walk(stream, limits::DATA_MEMBER, |_, entry| match entry {
        Entry::File { stored_name, size, content, .. } => scanner
            .visit(&place.then([Step::TarMember(stored_name)]), Bytes::Stream(content, Some(size))),
        Entry::Link { .. } | Entry::Directory { .. } => Ok(()),
    })
}

pub fn ar(scanner: &mut Scanner, place: &Place, stream: &mut dyn Read) -> Result<()> {
    let mut archive = Archive::new(stream);
    while let Some(()) = archive.next(|member, content| {
        let (name, offset, size) = (member.name.clone(), member.offset, member.size);
        scanner.visit(
            &place.then([Step::ArMember { name, offset, size }]),
            Bytes::Stream(content, Some(size)),
        )
    })? {}
    Ok(())
}

pub fn zip(scanner: &mut Scanner, place: &Place, file: Region) -> Result<()> {
    zip_archive::walk(file, |part| match part {
        Part::File(name, entry) => {
            let place = place.then([Step::ZipMember(name)]);
            let read = entry.and_then(|content| scanner.expanded(&place, content, None));
            scanner.or_gap(Fact::DEVICE_CODE, &place, read).map(drop)
        }
        Part::Other(offset, bytes) => {
            let step = Step::Embedded { offset, size: Some(bytes.len()) };
            scanner.search(&place.then([step]), bytes, &[]).map(drop)
        }
    })
}

pub fn zip_part(scanner: &mut Scanner, found: Found) -> Result<u64> {
    match zip_archive::opaque_method(found.head) {
        Some(CompressionMethod::Deflate) => stream_part(scanner, found, Compression::Zip),
        _ => Err(ReadError::invalid("its compression method is not read")),
    }
}

pub fn compressed_part(scanner: &mut Scanner, found: Found) -> Result<u64> {
    stream_part(scanner, found, Compression::of_content(found.head))
}

fn stream_part(scanner: &mut Scanner, found: Found, compression: Compression) -> Result<u64> {
    let mut input = BufReader::new(found.rest()?.reader());
    let mut decoder = compression.frame_decoder(&mut input, limits::NESTED_WINDOW)?;
    let mut head = Vec::new();
    if let Err(cause) = decoder.by_ref().take(HEAD).read_to_end(&mut head) {
        let is_deflate = matches!(compression, Compression::Gzip | Compression::Zip);
        let is_chance =
            is_deflate && head.len() < CONVINCING_DEFLATE && recognise::file(&head).is_none();
        return if is_chance { Ok(0) } else { Err(cause.into()) };
    }
    let place = found.place_of(None).then([Step::Decompress(compression)]);
    scanner.expanded(&place, head.as_slice().chain(decoder), None)?;
    Ok(input.stream_position()?)
}

pub fn compressed_bundle(scanner: &mut Scanner, found: Found) -> Result<u64> {
    let header = offload_bundle::read_compressed(found.rest()?)?;
    let (offset, size) = (found.offset + header.offset, header.size);
    let packed =
        size.map_or_else(|| found.file.tail(offset), |size| found.file.slice(offset, size))?;
    let mut input = BufReader::new(packed.reader());
    let place =
        found.place.then([Step::Embedded { offset, size }, Step::Decompress(header.compression)]);
    let decoder = header.compression.frame_decoder(&mut input, limits::NESTED_WINDOW)?;
    scanner.expanded(&place, decoder, Some(header.expanded_size))?;
    Ok(header.offset + size.map_or_else(|| input.stream_position(), Ok)?)
}

impl Scanner<'_> {
    /// Visits what a decoder gives, and reads it to its end: only that shows whether it is whole.
    fn expanded(&mut self, place: &Place, decoder: impl Read, size: Option<u64>) -> Result<()> {
        let mut has_failed = false;
        let guarded = self.budget.guard(decoder);
        // A decoder that has failed may not be read again.
        let mut expanded = Observed::new(guarded, |read| read.inspect_err(|_| has_failed = true));
        self.visit(place, Bytes::Stream(&mut expanded, size))?;
        let mut rest = expanded.into_inner();
        if has_failed {
            return Err(ReadError::invalid("it cannot be decompressed to its end"));
        }
        Ok(io::copy(&mut rest, &mut io::sink()).map(drop)?)
    }

    /// Visits the images of the container that `read` finds. Gives the container's size.
    pub(super) fn images(
        &mut self,
        found: Found,
        read: fn(Region) -> Result<Images>,
    ) -> Result<u64> {
        let container = read(found.rest()?)?;
        for image in container.images {
            let (offset, size) = (found.offset + image.offset, image.size);
            let bytes = found.file.slice(offset, size)?;
            let is_for_host = image.id.starts_with("host-");
            let place = found.place.then([Step::Image { id: image.id, offset, size }]);
            let before = self.store.count_code();
            let outer = std::mem::replace(&mut self.store.command_line, image.command_line);
            let read = match image.compression {
                Compression::None => self.visit(&place, Bytes::Region(bytes)),
                compression => {
                    let decoder = compression
                        .frame_decoder(BufReader::new(bytes.reader()), limits::NESTED_WINDOW);
                    let place = place.then([Step::Decompress(compression)]);
                    decoder
                        .map_err(ReadError::from)
                        .and_then(|decoder| self.expanded(&place, decoder, None))
                }
            };
            self.store.command_line = outer;
            self.or_gap(Fact::DEVICE_CODE, &place, read)?;
            if self.store.count_code() == before
                && !is_for_host
                && recognise::file(&bytes.peek(0, HEAD)?).is_none()
            {
                self.store.gap(Fact::DEVICE_CODE, &place, "an image of unknown format is not read");
            }
        }
        Ok(container.size)
    }
}
