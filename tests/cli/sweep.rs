//! `--all` and `--shard`.

use std::fs;

use crate::support::repository::{SUITE, Suite, repository_of};
use crate::support::stack::{libclc, libllvm, mesa};
use crate::support::{Deb, Sandbox, bitcode, container};

fn archive() -> Sandbox {
    let extension = Deb::new("postgresql-17-a", "amd64")
        .field("Breaks", "postgresql-17-jit-llvm (<< 14)")
        .file("usr/lib/postgresql/17/lib/bitcode/a.bc", bitcode("amd64-14-ssp"));
    let packages = [
        mesa("uses-14", "libllvm14, libclc-14"),
        libclc("libclc-14", "amdgcn-19"),
        libllvm(),
        extension,
        Deb::new("by-relation", "amd64")
            .depends("libllvm14")
            .file("usr/a", container("hardened.gz")),
        Deb::new("by-source", "amd64").file("usr/a", container("code.bundle")),
        Deb::new("hello", "amd64").file("usr/a", container("hardened.gz")),
    ];
    let sources = "Package: by-source\nBinary: by-source\nVersion: 1.0-1\nArchitecture: any\nBuild-Depends: hipcc\n";
    repository_of(&[Suite { name: "demo", packages: &packages, sources, ..Suite::default() }])
}

fn all(command: &str) -> String {
    format!("{command} {SUITE} --arch amd64 --all")
}

#[test]
#[ignore = "needs apt and gpg"]
fn candidates_come_from_the_indexes_and_a_second_run_downloads_none() {
    let sandbox = archive();
    let first = sandbox.json(&all("check"));
    let names = first.fires("gpu-bitcode-hardening", "error").each("packages", "name");
    for (name, is_taken) in
        [("by-relation", true), ("by-source", true), ("postgresql-17-a", true), ("hello", false)]
    {
        assert_eq!(names.contains(&name.into()), is_taken, "{name}");
    }
    assert!(!first.each("findings", "package").contains(&"postgresql-17-a".into()));
    fs::remove_dir_all(sandbox.path("repo/pool")).unwrap();
    assert_eq!(sandbox.json(&all("check")).exits(2).stdout, first.stdout);
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_failed_download_is_reported_and_the_rest_goes_on() {
    let sandbox = archive();
    fs::remove_file(sandbox.path("repo/pool/by-source_1.0-1_amd64.deb")).unwrap();
    let outcome = sandbox.json(&all("check"));
    assert!(outcome.exits(1).fires("gpu-bitcode-hardening", "error").stderr.contains("by-source"));
}

#[test]
#[ignore = "needs apt and gpg"]
fn shards_together_give_what_one_run_gives_and_a_missing_one_is_no_pass() {
    let sandbox = archive();
    for number in 1..=3 {
        sandbox
            .run(&format!("{} --shard {number}/3 --report json={number}.json", all("inspect")))
            .exits(0);
    }
    sandbox.run(&format!("{} --shard 1/3", all("check"))).says("only part 1/3");
    let (whole, joined) =
        (sandbox.json(&all("check")).json(), sandbox.json("check 1.json 2.json 3.json").json());
    for field in ["packages", "findings", "unchecked"] {
        assert_eq!(joined[field], whole[field], "{field}");
    }
    sandbox.run("check 1.json 3.json").refuses(&["2"]);
}
