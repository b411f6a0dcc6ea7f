//! Gives random access to a streamed file in bounded memory.

use std::fs::File;
use std::io::{self, Read, Write};

use super::ends::Ends;
use super::{Fault, Region, Result};

/// A larger file goes to disk. Nearly every module and most libraries are smaller.
const IN_MEMORY: u64 = 24 << 20;
/// Holds the dynamic symbols of a library as large as libLLVM.
const KEPT_AT_EACH_END: u64 = 8 << 20;
const COPY_CHUNK: usize = 256 << 10;

/// Holds one file at a time, and reuses its buffer for the next.
#[derive(Default)]
pub struct Spool {
    memory: Vec<u8>,
    file: Option<File>,
    has_lost_bytes: bool,
}

impl Spool {
    /// Whether [`Spool::skim`] saves anything on this file, and keeps all of it from `offset` on.
    pub fn can_skim(&self, size: u64, offset: u64) -> bool {
        !self.has_lost_bytes && size > 2 * KEPT_AT_EACH_END && offset >= size - KEPT_AT_EACH_END
    }

    /// Lends a file that `read` passes through once, and then looks up only near its ends.
    pub fn skim(
        &mut self,
        content: impl Read,
        size: u64,
        read: impl FnOnce(Region) -> Result<()>,
    ) -> Result<()> {
        let ends = Ends::new(content, self.buffer(2 * KEPT_AT_EACH_END as usize));
        let result = read(Region::of(&ends, size));
        let has_failed = ends.has_failed();
        self.has_lost_bytes = ends.has_lost_bytes();
        match result {
            // `read` may have taken the failure for damage in the file.
            Ok(()) if has_failed => Err(Fault::invalid("a part of a file could not be read")),
            result => result,
        }
    }

    /// A skim kept too little, so the stream must be read again. Each file is then held whole.
    pub fn has_lost_bytes(&self) -> bool {
        self.has_lost_bytes
    }

    pub fn hold(&mut self, mut content: impl Read, size: u64) -> io::Result<Region<'_>> {
        self.file = None;
        if size <= IN_MEMORY {
            content.read_exact(self.buffer(size as usize))?;
            return Ok(Region::from(&self.memory[..size as usize]));
        }
        // The file has no name, so not even a crash leaves it behind.
        let mut file = tempfile::tempfile().map_err(no_room)?;
        let mut left = size;
        while left > 0 {
            let chunk = self.buffer(left.min(COPY_CHUNK as u64) as usize);
            content.read_exact(chunk)?;
            file.write_all(chunk).map_err(no_room)?;
            left -= chunk.len() as u64;
        }
        Region::of_file(self.file.insert(file))
    }

    fn buffer(&mut self, size: usize) -> &mut [u8] {
        if self.memory.len() < size {
            self.memory = Vec::new();
            // Zeroed pages cost nothing until the content really arrives.
            self.memory = vec![0; size.next_power_of_two()];
        }
        &mut self.memory[..size]
    }
}

fn no_room(cause: io::Error) -> io::Error {
    io::Error::other(format!("cannot write a temporary file (see TMPDIR): {cause}"))
}
