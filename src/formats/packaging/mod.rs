//! Debian's own files.

pub mod architecture;
pub mod control;
pub mod cruft;
pub mod deb;
pub mod includes;
pub mod index;
pub mod makefile;
pub mod patch;
pub mod relations;
pub mod upload;
pub mod wanna_build;
