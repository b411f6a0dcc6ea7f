//! Gives random access to a streamed file in bounded memory.

use std::cell::{Cell, RefCell};
use std::io::{Read, Write};

use super::Region;
use super::window::Window;
use crate::formats::{ReadError, Result};

/// A larger file goes to disk. Nearly every module and most libraries are smaller.
const IN_MEMORY: usize = 24 << 20;
/// glibc always maps a block of more than 32 MiB on its own, and unmaps it when it is freed. A
/// smaller one would leave a hole in the heap after each package.
const RESERVED: usize = 33 << 20;
/// Holds the dynamic symbols of a library as large as libLLVM.
const KEPT_AT_THE_START: u64 = 8 << 20;
/// Reaches back over the symbol names of rocBLAS's largest code objects.
const KEPT_AT_THE_END: u64 = IN_MEMORY as u64 - KEPT_AT_THE_START;
const COPY_CHUNK: usize = 256 << 10;

/// Lends streams as regions. Calls may nest, and each level reuses one buffer.
#[derive(Default)]
pub struct Spool {
    free: RefCell<Vec<Vec<u8>>>,
    has_lost_bytes: Cell<bool>,
    holds_everything: bool,
}

impl Spool {
    /// One that never skims, for a second reading.
    pub fn holding_everything() -> Self {
        Spool { holds_everything: true, ..Spool::default() }
    }

    /// Whether [`Spool::skim`] saves anything on this file, and keeps all of it from `offset` on.
    pub fn can_skim(&self, size: u64, offset: u64) -> bool {
        !self.holds_everything && size >= IN_MEMORY as u64 && offset >= size - KEPT_AT_THE_END
    }

    /// Lends a file that `read` passes through once, looking back only to near its ends.
    pub fn skim(
        &self,
        content: impl Read,
        size: u64,
        read: impl FnOnce(Region) -> Result<()>,
    ) -> Result<()> {
        self.with_buffer(|buffer| {
            buffer.resize(IN_MEMORY, 0);
            let window = Window::new(content, buffer, KEPT_AT_THE_START);
            let result = read(Region::of(&window, size));
            self.has_lost_bytes.set(self.has_lost_bytes() || window.has_lost_bytes());
            result
        })
    }

    /// Whether a skim kept too little, so that what was read from it is incomplete.
    pub fn has_lost_bytes(&self) -> bool {
        self.has_lost_bytes.get()
    }

    /// Lends all of `content`.
    pub fn hold(
        &self,
        mut content: impl Read,
        read: impl FnOnce(Region) -> Result<()>,
    ) -> Result<()> {
        self.with_buffer(|buffer| {
            buffer.clear();
            if content.by_ref().take(IN_MEMORY as u64).read_to_end(buffer)? < IN_MEMORY {
                return read(Region::from(buffer.as_slice()));
            }
            // The file has no name, so not even a crash leaves it behind.
            let mut file = tempfile::tempfile().map_err(ReadError::NoRoom)?;
            file.write_all(buffer).map_err(ReadError::NoRoom)?;
            while let length @ 1.. = content.read(&mut buffer[..COPY_CHUNK])? {
                file.write_all(&buffer[..length]).map_err(ReadError::NoRoom)?;
            }
            read(Region::of_file(&file)?)
        })
    }

    fn with_buffer(&self, work: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        // Reserved pages cost nothing until content arrives in them.
        let mut buffer =
            self.free.borrow_mut().pop().unwrap_or_else(|| Vec::with_capacity(RESERVED));
        let result = work(&mut buffer);
        self.free.borrow_mut().push(buffer);
        result
    }
}
