//! One entry for each parser of ours, shared by the fuzzer and the property tests.
//! Each must give a result or an error for any bytes.

use std::sync::LazyLock;

use crate::commands::transition::{Request, Transition};
use crate::commands::triage::Triage;
use crate::engine::{self, Settings};
use crate::facts::{Contents, Inventory, Log, Package, SourceTree};
use crate::formats::bytes::Spool;
use crate::formats::device::{bitcode, spirv};
use crate::formats::logs::build_log;
use crate::formats::packaging::{control, makefile, upload};
use crate::formats::references::{cmake, pkg_config, script};
use crate::formats::{Region, lossy};
use crate::input::{read_deb, source_from_control};
use crate::policy::{Policy, PolicyText, overrides};
use crate::report::{self, Format, Run, Style};
use crate::scan::Scanner;
use crate::scan::probes::{Plan, Probes};
use crate::{rules, saved};

/// Gives whether the bytes were accepted.
pub type Target = fn(&[u8]) -> bool;

/// The entries, by the name that the fuzzer is given.
pub const TARGETS: &[(&str, Target)] = &[
    ("bitcode", |bytes| bitcode::read_file(Region::from(bytes)).is_ok()),
    ("spirv", |bytes| spirv::read(Region::from(bytes), spirv::Extent::WholeFile).is_ok()),
    ("nvidia", file),
    ("intel", file),
    ("cmake", |bytes| {
        !cmake::read(&[("cmake/a/a-config.cmake".to_owned(), lossy(bytes))].into()).is_empty()
    }),
    ("script", |bytes| {
        let text = lossy(bytes);
        script::programs("a", &text).len()
            + script::alternatives(&text).len()
            + script::written_files(&text).len()
            + pkg_config::read("a", &text).len()
            > 0
    }),
    ("binary", file),
    ("containers", file),
    ("offload", file),
    ("code-object", file),
    ("policy", |bytes| {
        let text = lossy(bytes);
        Policy::from_file(PolicyText { name: "policy", text: &text }, &rules::built_in_ids())
            .is_ok_and(|it| Plan::of(&it).compile().is_ok())
    }),
    ("saved", |bytes| saved::parse(bytes).ok().flatten().map(judge).is_some()),
    ("index", index),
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
    LazyLock::new(|| crate::commands::audit::load_policy(None).expect("the default policy"));
static PROBES: LazyLock<Probes> =
    LazyLock::new(|| Plan::of(&POLICY).compile().expect("the default probes"));

pub(crate) fn package(bytes: &[u8]) -> Option<Package> {
    read_deb(bytes, 1, &PROBES, &Spool::default()).ok()
}

/// The facts of one file of a package.
pub(crate) fn contents(bytes: &[u8]) -> Contents {
    thread_local!(static SPOOL: Spool = Spool::default());
    SPOOL.with(|spool| {
        let mut scanner = Scanner::new(&PROBES, spool);
        scanner
            .stream("file".to_owned(), bytes.len() as u64, bytes)
            .expect("a file's faults are gaps");
        scanner.finish()
    })
}

/// Any file, with all that is inside it. Its entries differ only in their seeds.
fn file(bytes: &[u8]) -> bool {
    contents(bytes).gaps.is_empty()
}

fn index(bytes: &[u8]) -> bool {
    let text = lossy(bytes);
    let major = |text: &str| text.parse().expect("a major");
    let binaries = [("amd64".to_owned(), text.clone())];
    let request = Request {
        suite: "a",
        from: major("17"),
        to: Some(major("19")),
        sources: &binaries,
        binaries: &binaries,
        experimental: None,
        read: None,
    };
    !Transition::new(&request, &POLICY.catalogue).sources.is_empty()
}

fn control_files(bytes: &[u8]) -> bool {
    let text = lossy(bytes);
    let binary = control::parse_one(&text).and_then(|stanza| {
        crate::facts::Control::from_fields(|name| stanza.get(name)).map(Package::from)
    });
    let others = [
        upload::changes(&text).is_ok(),
        upload::buildinfo(&text).is_ok(),
        source_from_control(&text).is_ok(),
    ];
    // Saved facts hold relations as text, which must read back.
    let saved = binary.map(|package| {
        serde_json::to_string(&saved::Package::from(&package)).expect("a package is JSON")
    });
    saved.iter().for_each(|json| {
        let read: saved::Package = serde_json::from_str(json).expect("saved facts are JSON");
        Package::try_from(read).expect("saved facts read back");
    });
    saved.is_ok() || others.contains(&true)
}

fn rules_file(bytes: &[u8]) -> bool {
    let text = lossy(bytes);
    let included = std::collections::BTreeMap::from([("debian/a.mk", text.as_str())]);
    let Ok(makefile::Rules { lines: rules, .. }) = makefile::read(&text, &included) else {
        return false;
    };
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
    let terms = Settings {
        is_diff_side: false,
        shows_gpus: true,
        probing: None,
        policy: &POLICY,
        expected_llvm: None,
        overrides: &[],
        today: jiff::civil::Date::ZERO,
    };
    let run = Run {
        command: "",
        home: None,
        gate: Default::default(),
        style: Style { ascii: true, is_verbose: true, ..Style::PIPE },
    };
    let mut text = Vec::new();
    let judged = engine::judge_or_ask(&inventory, terms, |_| false).ok().expect("a report");
    report::check(&judged, Format::Table, run, &mut text).expect("a table");
    assert!(text.iter().all(|byte| matches!(byte, b'\n' | b' '..=b'~')), "{text:?}");
}

#[cfg(test)]
mod tests;
