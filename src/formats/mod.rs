//! Bytes to typed values. Nothing here knows a package name or a rule.

pub mod architecture;
pub mod bitcode;
pub mod build_log;
pub mod command_line;
pub mod compression;
pub mod control;
pub mod crash_log;
pub mod deb;
pub mod elf;
pub mod embedded;
mod ends;
mod fault;
mod major;
pub mod makefile;
mod region;
pub mod relations;
pub mod shell;
pub mod spirv;
pub mod spool;
pub mod static_archive;
pub mod tarball;
pub mod upload;

pub use fault::{Fault, Result};
pub use major::Major;
pub use region::Region;

pub fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
