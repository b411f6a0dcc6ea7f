//! Why an audit, or one of its inputs, could not be done.

use std::fmt::Display;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// An input that was refused, or a reason why the audit could not start.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error,
)]
#[error("{input}: {message}")]
pub struct Error {
    pub(crate) input: String,
    pub(crate) message: String,
}

impl Error {
    pub(crate) fn new(input: impl Display, message: impl Display) -> Self {
        Error { input: input.to_string(), message: message.to_string() }
    }

    pub(crate) fn at_line(input: impl Display, line: usize, message: impl Display) -> Self {
        Error::new(format!("{input}:{line}"), message)
    }
}

/// Names the file that a failure is about.
pub trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T, Error>;
}

impl<T, E: Display> InFile<T> for Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::new(path.display(), cause))
    }
}
