//! The rules about source trees and build logs.

use std::io::Write;

use crate::support::stack::{mesa, pocl};
use crate::support::{Outcome, Sandbox, elf, text};

const DISAGREE: [&str; 1] = ["source-llvm-pins-disagree mesa"];

fn tree(control: &str, rules: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("src/debian/control", control).write("src/debian/rules", rules);
    sandbox
}

fn with_rules(rules: &str) -> Outcome {
    tree(&text("source-control"), rules).json("check src")
}

#[test]
fn majors_may_differ_between_architectures() {
    with_rules(&text("rules")).passes();
    with_rules("LLVM_VERSION_armhf = 18\nLLVM_VERSION ?= 19\nLLVM_VERSION ?= 20\n").passes();
}

#[test]
fn a_literal_that_disagrees_is_pointed_at() {
    let outcome = with_rules(&text("rules").replace("= 18", "= 17"));
    outcome
        .finds(&DISAGREE)
        .says("the packaging names LLVM 17 and 18 on armhf")
        .says("debian/rules:6: LLVM_VERSION = 17");
    let outcome = with_rules(&(text("rules") + "\tcc=clang-20 make\n"));
    assert_eq!(
        outcome.finds(&DISAGREE).each("findings", "location"),
        [serde_json::json!({"path": "debian/rules", "line": 14})]
    );
}

#[test]
fn build_depends_agree_among_themselves() {
    tree(&text("source-control").replace("python3:any", "libclc-17-dev"), "")
        .json("check src")
        .finds(&DISAGREE);
}

#[test]
fn a_literal_under_a_condition_that_only_make_knows_is_unchecked() {
    let outcome = with_rules(&(text("rules") + "ifdef OLD\nCC = clang-14\nendif\n"));
    outcome.is_clean().leaves_unchecked("source-llvm-pins-disagree", "debian/rules:15");
}

#[test]
fn debian_rules_is_never_run() {
    let sandbox = tree(&text("source-control"), "X := $(shell touch ran1)\n");
    sandbox.json("check src").passes();
    assert!(!sandbox.path("ran1").exists() && !sandbox.path("src/ran1").exists());
}

#[test]
fn the_built_packages_are_on_the_major_that_the_source_asks_for() {
    let sandbox = tree(&text("source-control"), &text("rules"));
    sandbox
        .add("stale", &[mesa("uses-14", "libllvm14")])
        .json("check src stale")
        .finds(&DISAGREE)
        .says("the built mesa-opencl-icd");
    sandbox.add("fresh", &[mesa("uses-19", "libllvm19")]).json("check src fresh").is_clean();
    sandbox.add("other", &[pocl(elf("uses-14"), "libllvm14")]).json("check src other").is_clean();
}

#[test]
fn a_buildinfo_resolves_an_unversioned_build_dependency() {
    let sandbox = tree("Source: pocl\nBuild-Depends: llvm-dev, clang-15\n", "");
    sandbox.write("a.buildinfo", text("pocl.buildinfo")).json("check src").passes();
    sandbox
        .json("check src a.buildinfo")
        .finds(&["source-llvm-pins-disagree pocl"])
        .says("on amd64");
}

fn check_log(name: &str, content: impl AsRef<[u8]>) -> Outcome {
    Sandbox::new().write(name, content).json(&format!("check {name}"))
}

#[test]
fn a_log_shows_the_one_gpu_line_that_leaks() {
    let log = text("libclc_0.2.0-1_amd64.build");
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(log.as_bytes()).unwrap();
    for (name, content) in [
        ("libclc_amd64.build", log.replace('\n', "\r\n").into_bytes()),
        ("libclc_amd64.build.gz", gzip.finish().unwrap()),
        ("libclc_amd64.build.xz", liblzma::encode_all(log.as_bytes(), 1).unwrap()),
        (
            "libclc_cr.build",
            log.replace("\n[4/4]", "\r[4/4]")
                .replace("\\\n", "\\\r")
                .replace("sum.cl\n", "sum.cl\r")
                .into_bytes(),
        ),
        ("libclc.txt", log.clone().into_bytes()),
    ] {
        let outcome = check_log(name, content);
        outcome
            .finds(&["build-log-hardening-leak libclc"])
            .says("on 1 of 3 compile lines")
            .says("from line 4")
            .exits(0);
    }
}

#[test]
fn host_flags_reach_the_device_side_of_hip_unless_they_are_shielded() {
    let line = "/usr/bin/hipcc -O2 -Xarch_host -fcf-protection --offload-arch=gfx90a -c gemm.cpp\n";
    check_log("rocblas.build", line).passes();
    check_log("rocblas.build", line.replace("-Xarch_host ", ""))
        .finds(&["build-log-hardening-leak rocblas"]);
}

#[test]
fn a_log_that_hides_its_commands_is_unchecked() {
    for log in ["[1/2] Building CXX object a.o\n[2/2] Linking a\n", "dh_auto_build\n"] {
        check_log("a.build", log)
            .is_clean()
            .leaves_unchecked("build-log-hardening-leak", "build verbosely");
    }
}

#[test]
fn one_visible_command_does_not_vouch_for_a_hidden_one() {
    let host = "cc -O2 @objects.rsp -c host.c\n";
    check_log("a.build", host).passes();
    for hidden in
        ["[2/2] Generating amdgcn--/sin.cl.bc\n", "clang -target amdgcn-- @flags.rsp -c a.cl\n"]
    {
        check_log("a.build", format!("{host}{hidden}"))
            .leaves_unchecked("build-log-hardening-leak", "build verbosely");
    }
    check_log("a.build", "<!DOCTYPE html>\n<title>404</title>").refuses(&["a web page"]);
}

fn asking_for_19(rules: &str) -> Outcome {
    tree("Source: mesa\nBuild-Depends: llvm-19-dev\n", rules).json("check src")
}

#[test]
fn a_literal_is_known_in_its_common_forms_and_no_others() {
    for literal in [
        "F += -DLLVM_VERSION=18",
        "export LLVM_VER := \"18\"",
        "LLVM = 18",
        "F = -DDIR=/usr/lib/cmake/llvm-18",
    ] {
        asking_for_19(literal).finds(&DISAGREE);
    }
    for other in [
        "LLVM_VERSION_MIN = 15",
        "MIN_LLVM_VERSION = 15",
        "F = LLVM=1",
        "C = $(firstword $(wildcard /bin/clang-19 /bin/clang-18))",
    ] {
        asking_for_19(other).passes();
    }
}

#[test]
fn a_value_that_a_condition_may_replace_is_unchecked_unless_none_agrees() {
    let either = |first, second| {
        asking_for_19(&format!("LLVM_VERSION = {first}\nifdef X\nLLVM_VERSION = {second}\nendif\n"))
    };
    either(19, 18).is_clean().leaves_unchecked("source-llvm-pins-disagree", "debian/rules:3");
    either(18, 19).is_clean().leaves_unchecked("source-llvm-pins-disagree", "debian/rules:1");
    either(17, 18).finds(&DISAGREE);
}

#[test]
fn a_draft_about_the_packaging_fetches_the_source() {
    let sandbox = tree(&text("source-control"), &text("rules").replace("= 18", "= 17"));
    sandbox.write("src/debian/changelog", "mesa (1:25.0-1) unstable; urgency=low\n");
    sandbox
        .run("check src --format bts")
        .says("apt-get source --only-source mesa=1:25.0-1 && cd ./*/\n")
        .says("debian/rules");
}

#[test]
fn the_expected_major_must_be_the_first_alternative() {
    let check = |wanted| {
        let control =
            format!("Source: a\nBuild-Depends: {wanted}\n\nPackage: a\nArchitecture: any\n");
        tree(&control, "").json("check src --expect-llvm 22")
    };
    check("llvm-19-dev | llvm-22-dev").fires("llvm-major-unexpected", "error");
    check("llvm-22-dev | llvm-19-dev").passes();
}
