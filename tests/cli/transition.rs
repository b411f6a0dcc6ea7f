//! `transition`.

use std::fs;

use serde_json::json;

use crate::support::repository::{SUITE, Suite, repository_of};
use crate::support::{Deb, Sandbox, elf};

/// Each source, its binary package, and its build dependencies.
const SOURCES: [(&str, &str, &str); 15] = [
    ("llvm-toolchain-21", "llvm-21-dev", "llvm-21-dev"),
    ("translator-21", "translator", "llvm-21-dev"),
    ("comgr", "libcomgr-dev", "llvm-21-dev, libclc-21"),
    ("hip", "hipcc", "libcomgr-dev, llvm-21-dev"),
    ("blas", "libblas-dev", "hipcc, libsolver-dev"),
    ("solver", "libsolver-dev", "hipcc, libblas-dev"),
    ("linter", "linter", "clang-tidy-21"),
    ("static", "static", "clang"),
    ("hello", "hello", "debhelper"),
    ("postgresql-21", "postgresql-21", "llvm-21-dev"),
    ("bounded", "bounded", "hipcc (<< 2)"),
    ("gpu-tools-21", "gpu-tools-21", "llvm-21-dev"),
    ("gcc-15", "gcc-15", "gpu-tools-21"),
    ("fortran", "fortran", "flang-21"),
    ("parallel", "parallel", "libomp-dev"),
];

pub fn archive() -> Sandbox {
    let sources = SOURCES.map(|(name, binary, depends)| {
        format!("Package: {name}\nBinary: {binary}\nVersion: 1.0-1\nArchitecture: amd64\nBuild-Depends: {depends}\n\n")
    });
    let binaries = SOURCES.map(|(name, binary, _)| {
        let deb = Deb::new(binary, "amd64").field("Source", name);
        match binary {
            "hipcc" | "gpu-tools-21" => deb.depends("clang-21"),
            "static" => deb.file("usr/lib/a.so", elf("static-llvm-21")).depends("libllvm22"),
            _ => deb,
        }
    });
    let of_llvm =
        |name, major| Deb::new(name, "amd64").field("Source", &format!("llvm-toolchain-{major}"));
    let llvm = [
        of_llvm("libclc-21", 21),
        of_llvm("clang-21", 21),
        of_llvm("clang-tidy-21", 21).depends("clang-21"),
        of_llvm("clang-tidy-22", 22).depends("clang-22"),
        of_llvm("flang-21", 21),
        of_llvm("libomp-21-dev", 21),
        of_llvm("libomp-22-dev", 22),
        Deb::new("libomp-dev", "amd64").field("Source", "llvm-defaults").depends("libomp-21-dev"),
        of_llvm("clang-22", 22),
        of_llvm("llvm-22-dev", 22),
    ];
    let (packages, sources) = (&[&binaries[..], &llvm].concat(), &sources.concat());
    repository_of(&[Suite { name: "demo", packages, sources, ..Suite::default() }])
}

pub fn command(options: &str) -> String {
    format!("transition {SUITE} --arch amd64 --from 21 --to 22 {options}")
}

#[test]
#[ignore = "needs apt and gpg"]
fn each_source_has_its_level_action_and_blockers_without_a_download() {
    let sandbox = archive();
    fs::remove_dir_all(sandbox.path("repo/pool")).unwrap();
    let plan = sandbox.json(&command("")).exits(0).json();
    let rows = plan["sources"].as_array().unwrap().iter().map(|it| {
        json!([it["name"], it["level"], it["action"], it["blockers"].as_array().unwrap().len()])
    });
    let expected = json!([
        ["comgr", 1, "upload", 1],
        ["fortran", 1, "upload", 1],
        ["gpu-tools-21", 1, "replace", 0],
        ["linter", 1, "upload", 0],
        ["parallel", 1, "rebuild", 1],
        ["postgresql-21", 1, "upload", 0],
        ["translator-21", 1, "replace", 0],
        ["gcc-15", 2, "upload", 1],
        ["hip", 2, "upload", 0],
        ["blas", 3, "rebuild", 0],
        ["bounded", 3, "upload", 0],
        ["solver", 3, "rebuild", 0],
    ]);
    assert_eq!(json!(Vec::from_iter(rows)), expected);
    for format in ["table", "markdown", "html"] {
        sandbox
            .run(&command(&format!("--format {format}")))
            .says("libclc-22")
            .says("nmu blas_1.0-1 . ANY . demo");
    }
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_rebuild_that_is_blocked_is_held_back() {
    archive().run(&command("")).says("Hold back the nmu lines of blocked rebuilds: parallel.");
}

#[test]
#[ignore = "needs apt and gpg"]
fn all_adds_a_source_that_holds_the_major_without_saying_so() {
    assert!(archive().json(&command("--all")).each("sources", "name").contains(&"static".into()));
}
