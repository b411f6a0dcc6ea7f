//! Bytes to typed values, grouped by what they read. Nothing here knows a package name or a rule.

pub mod bytes;
pub mod containers;
pub mod device;
pub mod host;
pub mod logs;
mod major;
pub mod packaging;
pub mod quoting;
mod read_error;
pub mod references;
pub mod symbols;

pub use bytes::Region;
pub use major::Major;
pub use read_error::{ReadError, Result};

pub fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
