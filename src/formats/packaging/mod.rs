//! Debian's own files.

pub mod architecture;
pub mod control;
pub mod deb;
pub mod index;
pub mod makefile;
pub mod relations;
pub mod upload;
