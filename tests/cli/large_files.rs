//! Libraries that are too large to be held in memory.

use goblin::elf::Elf;
use goblin::elf::program_header::{PT_DYNAMIC, PT_LOAD};
use serde_json::Value;

use crate::support::{Deb, Outcome, Sandbox, bitcode, elf};

const HARDENED: [&str; 1] = ["gpu-bitcode-hardening libclc-14"];
const GAP: usize = 17 << 20;

// Where the offsets are in a 64-bit ELF file.
const E_SHOFF: usize = 40;
const P_OFFSET: usize = 8;
const SH_OFFSET: usize = 24;

#[derive(Clone, Copy)]
enum Symbols {
    AtTheStart,
    InTheMiddle,
}

/// Three copies of a library with gaps between them, and a hardened module after the second.
/// The dynamic section and the section headers that count are those of the last copy.
fn stretched(symbols: Symbols) -> Vec<u8> {
    let small = elf("uses-14");
    let parsed = Elf::parse(&small).unwrap();
    let first = [small.clone(), vec![0; GAP]].concat();
    let second = [small.clone(), bitcode("amdgcn-14-ssp"), vec![0; GAP]].concat();
    let (middle, last) = (first.len(), first.len() + second.len());
    let mut library = [first, second, small.clone()].concat();
    let mut shift = |at: usize, by: usize| {
        let field: &mut [u8; 8] = library[at..].first_chunk_mut().unwrap();
        *field = (u64::from_le_bytes(*field) + by as u64).to_le_bytes();
    };

    let header = parsed.header;
    shift(E_SHOFF, last);
    let offset_of_first = |kind| {
        let index = parsed.program_headers.iter().position(|it| it.p_type == kind).unwrap();
        header.e_phoff as usize + index * usize::from(header.e_phentsize) + P_OFFSET
    };
    shift(offset_of_first(PT_DYNAMIC), last);
    if let Symbols::InTheMiddle = symbols {
        shift(offset_of_first(PT_LOAD), middle);
    }
    for (index, section) in parsed.section_headers.iter().enumerate() {
        let entry = last + header.e_shoff as usize + index * usize::from(header.e_shentsize);
        match (&parsed.shdr_strtab[section.sh_name], symbols) {
            (".dynamic" | ".shstrtab", _) => shift(entry + SH_OFFSET, last),
            (".dynsym" | ".dynstr", Symbols::InTheMiddle) => shift(entry + SH_OFFSET, middle),
            _ => {}
        }
    }
    library
}

fn packaged(library: Vec<u8>) -> Vec<u8> {
    let deb = Deb::new("libclc-14", "all").depends("libllvm14").file("usr/lib/a.so", library);
    deb.with_data_member("data.tar.zst", &zstd::encode_all(deb.data_tar().as_slice(), 1).unwrap())
}

fn sandbox_with(library: Vec<u8>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.deb", packaged(library));
    sandbox
}

fn elf_facts(inspection: &Outcome) -> Value {
    let facts = inspection.json()["facts"]["subjects"][0]["contents"]["binaries"].clone();
    assert!(facts.to_string().contains("libLLVM-14"), "{facts}");
    facts
}

fn elf_facts_of_the_small_library() -> Value {
    elf_facts(&sandbox_with(elf("uses-14")).json("inspect a.deb"))
}

#[test]
fn a_library_with_its_tables_at_its_ends_needs_no_temporary_file() {
    let sandbox = sandbox_with(stretched(Symbols::AtTheStart));
    let inspection = sandbox.on_a_full_disk("inspect a.deb --format json");
    assert_eq!(elf_facts(&inspection), elf_facts_of_the_small_library());
    sandbox.on_a_full_disk("check a.deb --format json").finds(&HARDENED).says("1 of 1 module");
}

#[test]
fn a_library_with_a_table_in_its_middle_gives_the_same_facts() {
    let sandbox = sandbox_with(stretched(Symbols::InTheMiddle));
    sandbox.on_a_full_disk("check a.deb").refuses(&["a.deb", "cannot write a temporary file"]);
    assert_eq!(elf_facts(&sandbox.json("inspect a.deb")), elf_facts_of_the_small_library());
    sandbox.json("check a.deb").finds(&HARDENED).says("1 of 1 module");
}

#[test]
fn a_tar_that_ends_inside_a_file_is_refused_however_that_file_is_read() {
    let [skimmed, spooled] =
        [stretched(Symbols::AtTheStart), [elf("plain"), vec![0; 2 * GAP]].concat()];
    let [in_memory, passed_over] = [[elf("plain"), vec![0; GAP]].concat(), vec![1; GAP]];
    for file in [skimmed, spooled, in_memory, passed_over] {
        let deb = Deb::new("libclc-14", "all").file("usr/lib/a.so", file);
        let sandbox = Sandbox::new();
        sandbox.write("a.deb", deb.with_data_member("data.tar", &deb.data_tar()[..GAP / 2]));
        sandbox.run("check a.deb").refuses(&["a.deb", "cut short"]);
    }
}

#[test]
fn a_damaged_package_is_not_read_a_second_time() {
    let deb = Deb::new("libclc-14", "all").file("usr/lib/a.so", stretched(Symbols::AtTheStart));
    let sandbox = Sandbox::new();
    sandbox.write("a.deb", deb.with_data_member("data.tar", &deb.data_tar()[..GAP]));
    // A second reading would fail on its temporary file instead.
    sandbox.on_a_full_disk("check a.deb").refuses(&["a.deb", "cut short"]);
}

#[test]
fn a_large_file_is_read_to_its_end_and_leaves_nothing_behind() {
    let sandbox = sandbox_with([elf("plain"), vec![0; 2 * GAP], bitcode("amdgcn-14-ssp")].concat());
    sandbox.json("check a.deb --no-cache").finds(&HARDENED);
    assert!(sandbox.list("tmp").is_empty());
    sandbox.on_a_full_disk("check a.deb").refuses(&["a.deb", "cannot write a temporary file"]);
}
