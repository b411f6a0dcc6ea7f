//! One entry for each parser of ours, shared by the fuzzer and the property tests.
//! Each must give a result or an error for any bytes.

use std::sync::LazyLock;

use crate::audit::{self, Terms};
use crate::facts::probes::{Plan, Probes};
use crate::facts::{Inventory, Log, Package, SourceTree};
use crate::formats::spool::Spool;
use crate::formats::{Region, bitcode, build_log, control, lossy, makefile, spirv, upload};
use crate::input::{Scanner, read_deb, source_from_control};
use crate::policy::{Policy, overrides};
use crate::report::{self, CheckFormat, Run, Style};
use crate::triage::Triage;

/// Gives whether the bytes were accepted.
pub type Target = fn(&[u8]) -> bool;

/// The entries, by the name that the fuzzer is given.
pub const TARGETS: &[(&str, Target)] = &[
    ("bitcode", |bytes| bitcode::read_file(Region::from(bytes)).is_ok()),
    ("spirv", |bytes| spirv::read(Region::from(bytes)).is_ok()),
    ("binary", binary),
    ("deb", |bytes| {
        package(bytes)
            .map(|package| judge(Inventory { subjects: vec![package], ..Inventory::default() }))
            .is_some()
    }),
    ("control", control_files),
    ("makefile", rules_file),
    ("build-log", log),
    ("overrides", |bytes| overrides::parse("overrides", &lossy(bytes), &POLICY).is_ok()),
    ("crash-log", |bytes| !Triage::of(&lossy(bytes), &POLICY).matches.is_empty()),
];

static POLICY: LazyLock<Policy> =
    LazyLock::new(|| crate::request::load_policy(None).expect("the default policy"));
static PROBES: LazyLock<Probes> =
    LazyLock::new(|| Plan::of(&POLICY).compile().expect("the default probes"));

pub(crate) fn package(bytes: &[u8]) -> Option<Package> {
    read_deb(bytes, 1, Scanner::new(&PROBES), &mut Spool::default()).ok()
}

/// ELF files and static libraries, with the modules inside them.
fn binary(bytes: &[u8]) -> bool {
    let mut scanner = Scanner::new(&PROBES);
    scanner.file("file".to_owned(), Region::from(bytes)).is_ok() && scanner.finish().gaps.is_empty()
}

fn control_files(bytes: &[u8]) -> bool {
    let text = lossy(bytes);
    let binary =
        control::parse_one(&text).and_then(|stanza| Package::from_fields(|name| stanza.get(name)));
    let others = [
        upload::changes(&text).is_ok(),
        upload::buildinfo(&text).is_ok(),
        source_from_control(&text).is_ok(),
    ];
    // Saved facts hold relations as text, which must read back.
    let saved = binary.map(|package| serde_json::to_string(&package).expect("a package is JSON"));
    saved.iter().for_each(|json| {
        drop(serde_json::from_str::<Package>(json).expect("saved facts read back"))
    });
    saved.is_ok() || others.contains(&true)
}

fn rules_file(bytes: &[u8]) -> bool {
    let Ok(rules) = makefile::read(&lossy(bytes)) else { return false };
    let tree = source_from_control(
        "Source: a\nBuild-Depends: llvm-19-dev\n\nPackage: a\nArchitecture: armhf\n",
    )
    .expect("a control file");
    judge(Inventory { sources: vec![SourceTree { rules, ..tree }], ..Inventory::default() });
    true
}

fn log(bytes: &[u8]) -> bool {
    let Ok(content) = build_log::read(bytes) else { return false };
    let name = || "a".to_owned();
    let log =
        Log { file_name: name(), source: name(), version: name(), architecture: name(), content };
    judge(Inventory { logs: vec![log], ..Inventory::default() });
    true
}

/// Whatever was read goes on through the rules, and must come out as plain text.
fn judge(inventory: Inventory) {
    let terms = Terms {
        policy: &POLICY,
        expected_llvm: None,
        overrides: &[],
        today: jiff::civil::Date::ZERO,
    };
    let run =
        Run { command: "", home: None, fail_on: None, style: Style { ascii: true, ..Style::PIPE } };
    let text = report::check(&audit::judge(&inventory, terms), CheckFormat::Table, run);
    assert!(text.bytes().all(|byte| matches!(byte, b'\n' | b' '..=b'~')), "{text:?}");
}

#[cfg(test)]
mod tests;
