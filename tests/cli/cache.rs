//! The cache of facts.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use crate::support::stack::{hardened_libclc, pocl};
use crate::support::{Sandbox, elf_with};

const FACTS: &str = "cache/ocl-audit/facts";

#[test]
fn an_entry_is_reused_and_a_damaged_one_is_rebuilt() {
    let sandbox = Sandbox::with(&[hardened_libclc()]);
    let first = sandbox.json("check debs").stdout;
    let [entry] = sandbox.list(FACTS).try_into().unwrap();
    let (inode, sound) = (entry.metadata().unwrap().ino(), fs::read(&entry).unwrap());
    assert_eq!(sandbox.json("check debs").stdout, first);
    assert_eq!(entry.metadata().unwrap().ino(), inode, "a hit does not rewrite the entry");
    let mut changed = sound.clone();
    changed[sound.len() / 2] ^= 1;
    for damaged in [&[], &sound[..100], &changed[..]] {
        fs::write(&entry, damaged).unwrap();
        assert_eq!(sandbox.json("check debs").stdout, first);
        assert_eq!(fs::read(&entry).unwrap(), sound);
    }
}

#[test]
fn a_policy_with_other_patterns_does_not_get_old_facts() {
    let sandbox = Sandbox::with(&[pocl(elf_with("uses-14", "KNOB"), "libllvm14")]);
    sandbox.json("check debs").is_clean();
    sandbox.write(
        "site.toml",
        "[[rule]]\nid = 'knob'\nseverity = 'info'\nsummary = 'a'\nselect = { marker = 'KNOB' }\n",
    );
    sandbox.json("check debs --policy site.toml").finds(&["knob libpocl2"]);
}

#[test]
fn no_cache_writes_nothing_and_an_unwritable_cache_stops_nothing() {
    let sandbox = Sandbox::with(&[hardened_libclc()]);
    sandbox.run("check debs --no-cache").exits(2);
    assert!(!sandbox.path("cache").exists());
    sandbox
        .write("cache", "a file in the way")
        .json("check debs")
        .finds(&["gpu-bitcode-hardening libclc-14"]);
}

#[test]
fn parallel_runs_agree_and_leave_one_entry() {
    let sandbox = Sandbox::with(&[hardened_libclc()]);
    let runs: Vec<_> = (0..6)
        .map(|_| sandbox.command("check debs").stdout(Stdio::piped()).spawn().unwrap())
        .collect();
    let outputs: Vec<_> = runs.into_iter().map(|run| run.wait_with_output().unwrap()).collect();
    assert!(
        outputs
            .iter()
            .all(|output| output.status.code() == Some(2) && output.stdout == outputs[0].stdout)
    );
    assert_eq!(sandbox.list(FACTS).len(), 1);
}
