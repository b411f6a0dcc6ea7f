//! Checks a file against what a .changes, .dsc or index says of it.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use ring::digest::{Context, SHA256};

use crate::error::{Error, InFile};
use crate::formats::{ReadError, Region, Result};

const CHUNK: usize = 256 << 10;

/// What a .changes or a suite's index says that a file is.
#[derive(Clone)]
pub struct Listing {
    pub size: u64,
    pub sha256: String,
    /// Who says so.
    pub by: String,
}

/// Reads a file and hashes it on the way.
pub struct Verifier<'a> {
    input: Box<dyn Read + 'a>,
    hasher: Context,
    listings: &'a [Listing],
}

pub fn verify(path: &Path, listing: Listing) -> std::result::Result<(), Error> {
    let file = File::open(path).in_file(path)?;
    let listings = [listing];
    let verifier = Verifier::new(Region::of_file(&file).in_file(path)?, &listings);
    verifier.and_then(Verifier::finish).map(drop).in_file(path)
}

impl<'a> Verifier<'a> {
    /// Fails if a listing has another size.
    pub fn new(file: Region<'a>, listings: &'a [Listing]) -> Result<Self> {
        match listings.iter().find(|listing| listing.size != file.len()) {
            Some(Listing { size, by, .. }) => Err(ReadError::invalid(format!(
                "its size is {} bytes, and {by} lists {size}",
                file.len()
            ))),
            None => Ok(Verifier {
                input: Box::new(file.reader()),
                hasher: Context::new(&SHA256),
                listings,
            }),
        }
    }

    /// Reads what is left, and gives the SHA-256 unless a listing has another.
    pub fn finish(mut self) -> Result<String> {
        io::copy(&mut BufReader::with_capacity(CHUNK, &mut self), &mut io::sink())?;
        let sha256 = hex::encode(self.hasher.finish());
        match self.listings.iter().find(|listing| listing.sha256 != sha256) {
            Some(Listing { by, .. }) => Err(ReadError::invalid(format!(
                "its SHA-256 checksum is not the one that {by} lists"
            ))),
            None => Ok(sha256),
        }
    }
}

impl Read for Verifier<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|&length| self.hasher.update(&buffer[..length]))
    }
}
