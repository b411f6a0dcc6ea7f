//! Miniature packages, and a folder in which to run the command on them.

mod deb;
mod outcome;
mod sandbox;
pub mod stack;

use std::fs;
use std::path::{Path, PathBuf};

pub use deb::{Deb, ar_archive};
pub use outcome::Outcome;
pub use sandbox::{Sandbox, check, check_with};

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn fixture(path: &str) -> Vec<u8> {
    fs::read(in_repository("fixtures").join(path)).unwrap()
}

pub fn bitcode(name: &str) -> Vec<u8> {
    fixture(&format!("bitcode/{name}.bc"))
}

pub fn elf(name: &str) -> Vec<u8> {
    fixture(&format!("elf/{name}.so"))
}

/// A library with `text` compiled in. Nothing ends the text, as in a string of Rust's.
pub fn elf_with(name: &str, text: &str) -> Vec<u8> {
    [elf(name), text.into()].concat()
}

pub fn text(name: &str) -> String {
    String::from_utf8(fixture(&format!("text/{name}"))).unwrap()
}
