//! What can go wrong while reading a format.

use std::fmt::Display;
use std::io;

use crate::limits::Limit;

pub type Result<T> = std::result::Result<T, ReadError>;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The bytes are at fault. Inside a package this is a fact about one file, not a refusal.
    #[error("{what} at byte {offset}")]
    Malformed { offset: u64, what: String },
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Limit(#[from] Limit),
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The machine is at fault, so nothing about the package follows from it.
    #[error("cannot write a temporary file (see TMPDIR): {0}")]
    NoRoom(io::Error),
}

impl ReadError {
    pub fn at(offset: u64, what: impl Display) -> Self {
        ReadError::Malformed { offset, what: what.to_string() }
    }

    pub fn invalid(what: impl Display) -> Self {
        ReadError::Invalid(what.to_string())
    }

    pub fn at_line(line: usize, what: impl Display) -> Self {
        ReadError::invalid(format!("line {line}: {what}"))
    }

    pub fn within(self, part: impl Display) -> Self {
        ReadError::invalid(format!("{part}: {self}"))
    }
}
