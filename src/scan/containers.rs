//! Visits the parts of each kind of container.

use std::io::{self, BufReader, Read, Seek};

use super::recognise::{Content, HEAD};
use super::{Bytes, Scanner};
use crate::facts::{Fact, Place, Step};
use crate::formats::containers::ar_archive::Archive;
use crate::formats::containers::compression::Compression;
use crate::formats::containers::tarball::{self, Entry};
use crate::formats::containers::{Images, offload_bundle, zip_archive};
use crate::formats::{Region, Result};
use crate::limits;

impl Scanner<'_> {
    pub(super) fn compressed(
        &mut self,
        place: &Place,
        compression: Compression,
        stream: &mut dyn Read,
    ) -> Result<()> {
        let decoder = compression.decoder(BufReader::new(stream), 1, limits::NESTED_WINDOW)?;
        let mut expanded = self.budget.guard(decoder);
        self.visit(&place.then([Step::Decompress(compression)]), Bytes::Stream(&mut expanded, None))
    }

    pub(super) fn tar(&mut self, place: &Place, stream: &mut dyn Read) -> Result<()> {
        tarball::walk(stream, limits::DATA_MEMBER, |_, entry| match entry {
            Entry::File { stored_name, size, content } => self.visit(
                &place.then([Step::TarMember(stored_name)]),
                Bytes::Stream(content, Some(size)),
            ),
            Entry::Link { .. } => Ok(()),
        })
    }

    pub(super) fn ar(&mut self, place: &Place, stream: &mut dyn Read) -> Result<()> {
        let mut archive = Archive::new(stream);
        while let Some(()) = archive.next(|member, content| {
            let (name, offset, size) = (member.name.clone(), member.offset, member.size);
            self.visit(
                &place.then([Step::ArMember { name, offset, size }]),
                Bytes::Stream(content, Some(size)),
            )
        })? {}
        Ok(())
    }

    pub(super) fn zip(&mut self, place: &Place, file: Region) -> Result<()> {
        zip_archive::walk(file, |name, entry| {
            let place = place.then([Step::ZipMember(name)]);
            match self.or_gap(Fact::DEVICE_CODE, &place, entry)? {
                Some(content) => {
                    self.visit(&place, Bytes::Stream(&mut self.budget.guard(content), None))
                }
                None => Ok(()),
            }
        })
    }

    /// The images of the container that starts at `start` in `file`. Gives the container's size.
    pub(super) fn images(
        &mut self,
        place: &Place,
        file: Region,
        start: u64,
        container: Images,
    ) -> Result<u64> {
        for image in container.images {
            let (offset, size) = (start + image.offset, image.size);
            let bytes = file.slice(offset, size)?;
            let is_for_host = image.id.starts_with("host-");
            let place = place.then([Step::Image { id: image.id, offset, size }]);
            let content = Content::of(&bytes.peek(0, HEAD)?, self.probes);
            if matches!(content, None | Some(Content::Data)) && !is_for_host {
                self.store.gap(Fact::DEVICE_CODE, &place, "an image of unknown format is not read");
            }
            self.visit(&place, Bytes::Region(bytes))?;
        }
        Ok(container.size)
    }

    /// The compressed stream that may start at `offset` in `file`. Gives how much of it was read,
    /// which is 0 if the magic number stood there by chance.
    pub(super) fn compressed_part(
        &mut self,
        place: &Place,
        file: Region,
        offset: u64,
        compression: Compression,
    ) -> Result<u64> {
        let mut input = BufReader::new(file.tail(offset)?.reader());
        let mut expanded =
            self.budget.guard(compression.frame_decoder(&mut input, limits::NESTED_WINDOW)?);
        let mut head = Vec::new();
        let look = expanded.by_ref().take(HEAD).read_to_end(&mut head);
        if Content::of(&head, self.probes).is_some() {
            look?;
            let place =
                place.then([Step::Embedded { offset, size: None }, Step::Decompress(compression)]);
            self.visit(&place, Bytes::Stream(&mut head.as_slice().chain(&mut expanded), None))?;
        } else if look.is_err() {
            return Ok(0);
        }
        drop(expanded);
        Ok(input.stream_position()?)
    }

    /// The compressed bundle that starts at `start` in `file`. Gives its size.
    pub(super) fn compressed_bundle(
        &mut self,
        place: &Place,
        file: Region,
        start: u64,
    ) -> Result<u64> {
        let header = offload_bundle::read_compressed(file.tail(start)?)?;
        let (offset, size) = (start + header.offset, header.size);
        let packed = size.map_or_else(|| file.tail(offset), |size| file.slice(offset, size))?;
        let mut input = BufReader::new(packed.reader());
        let place =
            place.then([Step::Embedded { offset, size }, Step::Decompress(header.compression)]);
        let decoder = header.compression.frame_decoder(&mut input, limits::NESTED_WINDOW)?;
        let mut expanded = self.budget.guard(decoder);
        self.visit(&place, Bytes::Stream(&mut expanded, Some(header.expanded_size)))?;
        // Only the end of the stream shows where the bundle ends, and whether it is whole.
        io::copy(&mut expanded, &mut io::sink())?;
        drop(expanded);
        Ok(header.offset + size.map_or_else(|| input.stream_position(), Ok)?)
    }
}
