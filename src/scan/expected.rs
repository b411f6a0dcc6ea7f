//! How a file starts, by its name and place.

use super::recognise;
use crate::facts::{Flaw, directory, file_name};
use crate::formats::host::elf;

/// What is wrong with a file at `path` that starts with `head`.
pub fn flaw(path: &str, head: &[u8]) -> Option<Flaw> {
    if is_program(path) && has_carriage_return(head) {
        return Some(Flaw::CarriageReturn);
    }
    (!head.is_empty() && !fits(path, head)).then_some(Flaw::WrongFormat)
}

pub fn is_program(path: &str) -> bool {
    path.split('/').any(|part| ["bin", "sbin", "libexec"].contains(&part))
}

/// The kernel takes it for a part of the interpreter's name or option. Only Perl overlooks it there.
fn has_carriage_return(head: &[u8]) -> bool {
    let line = head.split(|&byte| byte == b'\n').next().unwrap_or_default();
    line.starts_with(b"#!")
        && line.ends_with(b"\r")
        && memchr::memmem::find(line, b"/perl -").is_none()
}

/// False if a file at `path` that starts with `head` cannot be what its name and place say.
fn fits(path: &str, head: &[u8]) -> bool {
    let (name, is_elf) = (file_name(path), head.starts_with(elf::MAGIC));
    let holds = |text: &str| memchr::memmem::find(head, text.as_bytes()).is_some();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    match extension {
        _ if head.iter().all(|&byte| byte == 0) => false,
        _ if ["bin", "sbin"].contains(&file_name(directory(path))) => {
            is_elf || head.starts_with(b"#!")
        }
        // A linker script may stand for a library.
        "so" | "a" if holds("INPUT") || holds("GROUP") => true,
        "so" => is_elf,
        "a" | "bc" | "spv" | "co" | "hsaco" | "gz" | "xz" | "zst" => {
            recognise::file(head).is_some()
        }
        "pc" => holds("Name:"),
        "cmake" | "h" | "hpp" | "icd" | "py" => !head.contains(&0),
        _ if name.contains(".so.") && extension.bytes().all(|it| it.is_ascii_digit()) => is_elf,
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_fits_by_its_name_and_place() {
        assert!(fits("usr/bin/tool.py", b"#!/usr/bin/python3") && !fits("usr/bin/tool", b"text"));
        assert!(
            fits("usr/lib/liba.so", b"INPUT(liba.so.1)") && !fits("usr/lib/liba.so.1", b"text")
        );
        assert!(fits("usr/lib/liba.so.1-gdb.py", b"import gdb"));
        assert!(fits("a.pc", b"prefix=/usr\nName: a") && !fits("a.pc", b"prefix=/usr"));
        assert!(fits("data", b"\0\0\x01") && !fits("data", b"\0\0\0"));
    }
}
