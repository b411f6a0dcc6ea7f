//! What must hold of any faults, tried on seeded selections of those that tests can make.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::Value;

use crate::baseline::{api, user};
use crate::support::repository::{SUITE, repository_with_contents};
use crate::support::rocm::with_code;
use crate::support::stack::{LIB, libllvm};
use crate::support::{Deb, Outcome, Sandbox, bitcode, code_object, elf, linked, renamed};

/// A rule, and how to give a package one of its faults in a file that is named after a word.
type Maker = (&'static str, fn(Deb, &str) -> Deb);

fn module(deb: Deb, word: &str, content: Vec<u8>) -> Deb {
    deb.file(format!("usr/lib/clc/{word}.bc"), content)
}

fn library(deb: Deb, word: &str, content: Vec<u8>) -> Deb {
    deb.file(format!("usr/lib/gpu/{word}.so"), content)
}

const MAKERS: &[Maker] = &[
    ("gpu-bitcode-hardening", |deb, word| module(deb, word, bitcode("amdgcn-14-ssp"))),
    ("gpu-bitcode-hardening-recorded", |deb, word| {
        module(deb, word, bitcode("amdgcn-19-recorded"))
    }),
    ("bitcode-newer-than-reader", |deb, word| module(deb, word, bitcode("amdgcn-19"))),
    ("bitcode-debug-info", |deb, word| module(deb, word, bitcode("amdgcn-14-debug"))),
    ("bitcode-wrong-architecture", |deb, word| module(deb, word, bitcode("armhf-6"))),
    ("bitcode-unreadable", |deb, word| module(deb, word, bitcode("amdgcn-14")[..200].to_vec())),
    ("bitcode-link-dangling", |deb, word| deb.link(&format!("usr/lib/clc/{word}.bc"), "gone.bc")),
    ("link-dangling", |deb, word| deb.link(&format!("usr/share/gpu/{word}"), "gone")),
    ("library-unresolved", |deb, word| library(deb, word, linked("needs-helper"))),
    ("library-executable-stack", |deb, word| library(deb, word, linked("execstack"))),
    ("llvm-dependency-missing", |deb, word| library(deb, word, linked("needs-llvm-and-clang"))),
    ("llvm-option-clash", |deb, word| library(deb, word, linked("static-and-shared"))),
    ("file-damaged", |deb, word| library(deb, word, elf("plain")[..300].to_vec())),
    ("dev-file-unresolved", |deb, word| {
        deb.file(format!("{LIB}/pkgconfig/{word}.pc"), "Name: a\nRequires: gone\n")
    }),
    ("runtime-file-missing", |deb, word| deb.file(format!("usr/bin/{word}"), "#!/usr/bin/gone\n")),
    ("icd-library-missing", |deb, word| {
        deb.file(format!("etc/OpenCL/vendors/{word}.icd"), format!("lib{}.so\n", &word[..3]))
    }),
    ("gpu-code-stripped", |deb, word| {
        deb.file(format!("usr/lib/gpu/{word}.co"), code_object("gfx900-stripped"))
    }),
];

/// Each of `faults` is a maker and its word.
fn libclc(version: &str, faults: &[(Maker, String)]) -> Deb {
    let deb = Deb::new("libclc-14", "amd64").version(version).depends("libllvm14");
    let deb = module(deb, "sound", bitcode("amdgcn-14"));
    faults.iter().fold(deb, |deb, ((_, make), word)| make(deb, word))
}

/// A few faults, and always two of the rule of `first`.
fn some_faults(first: Maker, random: &mut Rng) -> Vec<(Maker, String)> {
    let others = Vec::from_iter((0..2).map(|_| MAKERS[random.usize(..MAKERS.len())]));
    let makers = [first, first].into_iter().chain(others);
    makers.zip(["ant", "bee", "cod", "doe"].map(str::to_owned)).collect()
}

fn gate(old: Deb, new: Deb, overrides: &str) -> Outcome {
    let sandbox = Sandbox::new();
    sandbox.add("old", &[old]).add("new", &[new]).add("archive", &[libllvm()]);
    sandbox.write("overrides", format!("# Known\n{overrides}\n"));
    sandbox.json("check new --baseline old --context archive --overrides overrides")
}

fn findings(outcome: &Outcome) -> Vec<Value> {
    outcome.json()["findings"].as_array().unwrap().clone()
}

/// The rule, level and file of each fault that is not overridden.
fn live_faults(outcome: &Outcome) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    for finding in findings(outcome).iter().filter(|it| it["overridden"] == false) {
        let paths = finding["paths"].as_array().unwrap();
        let line = |path: &Value| format!("{} {} {path}", finding["rule"], finding["severity"]);
        all.extend(paths.iter().chain(paths.is_empty().then_some(&Value::Null)).map(line));
    }
    all
}

#[test]
fn a_fault_that_is_added_or_moved_is_new_and_a_version_makes_none() {
    let mut random = Rng::with_seed(1);
    for &maker @ (rule, _) in MAKERS {
        let faults = some_faults(maker, &mut random);
        let novelty = |version, new: &[_]| {
            gate(libclc("1.0-1", &faults), libclc(version, new), "").novelty(rule)
        };
        let version = ["1.0-2", "1.1-1", "1:0.9-1+b1"][random.usize(..3)];
        let same = novelty(version, &faults);
        assert!(!same.is_empty() && same.iter().all(|it| *it == Some(false)), "{rule}: {same:?}");

        let added = [&faults[..], &[(maker, "eel".to_owned())]].concat();
        assert!(novelty(version, &added).contains(&Some(true)), "{rule} is added");
        assert!(novelty(version, &added[1..]).contains(&Some(true)), "{rule} moves");
    }
}

#[test]
fn a_file_keeps_its_fault_when_a_version_in_its_name_changes() {
    for &maker @ (rule, _) in MAKERS.iter().filter(|(rule, _)| *rule != "dev-file-unresolved") {
        let [old, new] =
            ["1.0", "1.1"].map(|it| libclc(&format!("{it}-1"), &[(maker, format!("ant-{it}"))]));
        assert!(gate(old, new, "").novelty(rule).iter().all(|it| *it == Some(false)), "{rule}");
    }
}

#[test]
fn an_override_for_one_fault_leaves_all_others() {
    let mut random = Rng::with_seed(2);
    for &maker @ (rule, _) in MAKERS {
        let faults = some_faults(maker, &mut random);
        let with = |overrides: &str| {
            live_faults(&gate(libclc("1-1", &faults[1..]), libclc("1-2", &faults), overrides))
        };
        let (all, left) = (with(""), with(&format!("{rule} */bee*")));
        let accepted = Vec::from_iter(all.symmetric_difference(&left));
        assert!(
            matches!(accepted[..], [one] if one.contains(rule) && one.contains("/bee")),
            "{rule}: {accepted:?}"
        );
    }
}

/// An archive around libapi1, and uploads that each harm it in another way.
fn archive_and_uploads() -> (Vec<Deb>, Vec<Deb>) {
    let code = |deb: Deb, gpu| deb.file("usr/lib/api/k.co", code_object(gpu));
    let whole = |version, library| {
        let deb = api(version, library).depends("base").file("usr/bin/api-tool", "#!/bin/sh\n");
        code(deb, "gfx900-v4").file(format!("{LIB}/pkgconfig/api.pc"), "Name: api\n")
    };
    let archive = vec![
        whole("1.0-1", "api-plain"),
        Deb::new("base", "all").file("usr/share/base/table", "1"),
        user()
            .without("libuser")
            .file(format!("{LIB}/libuser.so.1"), with_code("api-plain-user", &["gfx900-v4"])),
        Deb::new("middle", "all").depends("libapi1"),
        Deb::new("far", "all").depends("middle").link("usr/bin/far", "api-tool"),
        Deb::new("far-dev", "all")
            .depends("middle")
            .file(format!("{LIB}/pkgconfig/far.pc"), "Name: far\nRequires: api\n"),
        Deb::new("lax", "all").depends("libapi1").link("usr/share/lax/table", "../base/table"),
        Deb::new("strict", "all").depends("libapi1 (<< 2)"),
    ];
    let sound = whole("1.1-1", "api-plain");
    let bumped = renamed(linked("api-plain"), "libapi.so.1", "libapi.so.2");
    let uploads = vec![
        whole("1.1-1", "api-plain-old"),
        whole("2.0-1", "api-plain"),
        sound.clone().without("api-tool"),
        sound.clone().without("api.pc"),
        sound.clone().depends("middle"),
        code(sound.clone().without("k.co"), "gfx1100-v5"),
        sound.without("libapi.so").file(format!("{LIB}/libapi.so.2"), bumped),
    ];
    (archive, uploads)
}

fn claims(outcome: &Outcome) -> BTreeSet<String> {
    findings(outcome)
        .iter()
        .map(|it| format!("{} {} {} {}", it["severity"], it["rule"], it["message"], it["new"]))
        .collect()
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_suite_gives_what_its_packages_give_as_context() {
    let (archive, uploads) = archive_and_uploads();
    let sandbox = repository_with_contents(&archive);
    sandbox.add("old", &archive[..1]).add("archive", &archive[1..]);
    for (number, upload) in uploads.into_iter().enumerate() {
        sandbox.add(&format!("new{number}"), &[upload]);
        let given =
            claims(&sandbox.json(&format!("check new{number} --baseline old --context archive")));
        assert!(
            given.iter().any(|it| it.contains("breaks-reverse-dependency")),
            "{number}: {given:?}"
        );
        assert_eq!(claims(&sandbox.json(&format!("check new{number} {SUITE}"))), given, "{number}");
    }
}

#[test]
fn neither_the_order_of_the_inputs_nor_a_further_upload_hides_a_fault() {
    let (mut random, (archive, uploads)) = (Rng::with_seed(4), archive_and_uploads());
    for upload in uploads {
        let sandbox = Sandbox::new();
        let faults = some_faults(MAKERS[random.usize(..MAKERS.len())], &mut random);
        sandbox
            .add("old", &[archive[0].clone(), libclc("1-1", &[])])
            .add("archive", &archive[1..])
            .add("archive", &[libllvm()]);
        sandbox.add("one", &[upload]).add("other", &[libclc("1-2", &faults)]);
        let check = |inputs| {
            claims(&sandbox.json(&format!("check {inputs} --baseline old --context archive")))
        };
        let both = check("one other");
        assert_eq!(both, check("other one"));
        assert_eq!(both, &check("one") | &check("other"));
    }
}
