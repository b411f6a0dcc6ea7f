//! Miniature packages, and a directory in which to run the command on them.

pub mod browser;
pub mod damage;
mod deb;
mod outcome;
pub mod repository;
pub mod rocm;
pub mod runnable;
mod sandbox;
pub mod stack;

use std::fs;
use std::path::{Path, PathBuf};

pub use deb::{Deb, ar_archive};
pub use outcome::Outcome;
pub use sandbox::{Sandbox, check, check_upload, check_with};

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn fixture(path: &str) -> Vec<u8> {
    fs::read(in_repository("fixtures").join(path)).unwrap()
}

pub fn bitcode(name: &str) -> Vec<u8> {
    fixture(&format!("bitcode/{name}.bc"))
}

pub fn container(name: &str) -> Vec<u8> {
    fixture(&format!("containers/{name}"))
}

pub fn code_object(name: &str) -> Vec<u8> {
    fixture(&format!("gpu/{name}.co"))
}

/// A library that needs or is needed by another.
pub fn linked(name: &str) -> Vec<u8> {
    fixture(&format!("loader/{name}.so"))
}

/// An ELF file with another soname or symbol, which must be no longer.
pub fn renamed(file: Vec<u8>, old: &str, new: &str) -> Vec<u8> {
    let pattern = regex::bytes::Regex::new(&format!("{}\0", regex::escape(old))).unwrap();
    assert!(pattern.is_match(&file), "no {old}");
    pattern.replace_all(&file, format!("{new:\0<width$}", width = old.len() + 1).as_bytes()).into()
}

/// Replaces the first `old` with a text of the same length.
pub fn overwrite(file: &mut [u8], old: &str, new: &str) {
    let at = memchr::memmem::find(file, old.as_bytes()).unwrap();
    file[at..at + old.len()].copy_from_slice(new.as_bytes());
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
