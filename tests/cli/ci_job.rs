//! The script of the Salsa CI job in `contrib`.

use std::path::Path;
use std::{env, fs};

use crate::support::stack::{hardened_libclc, libclc};
use crate::support::{Deb, Outcome, Sandbox, in_repository};

/// Runs the job's `script` in a checkout that has the artifacts of a build.
fn run_job(package: Deb) -> (Sandbox, Outcome) {
    let job = fs::read_to_string(in_repository("contrib/salsa-ci.yml")).unwrap();
    let lines = job
        .split_once("\n  script:\n    - |\n")
        .unwrap()
        .1
        .lines()
        .take_while(|line| line.starts_with("      "));
    let script = lines.collect::<Vec<_>>().join("\n");
    let sandbox = Sandbox::new();
    sandbox
        .write("debian/control", "Source: libclc\n")
        .write("debian/output/a.dsc", "")
        .add("debian/output", std::slice::from_ref(&package));
    sandbox.changes("debian/output", "a_amd64.changes", &[&package.file_name()]).changes(
        "debian/output",
        "a_source.changes",
        &["a.dsc"],
    );
    let programs = Path::new(env!("CARGO_BIN_EXE_ocl-audit")).parent().unwrap();
    let mut shell = sandbox.program("sh");
    shell
        .args(["-eu", "-c", &script])
        .env("PATH", format!("{}:{}", programs.display(), env::var("PATH").unwrap()));
    shell
        .env("WORKING_DIR", sandbox.path("debian/output"))
        .env("OCL_AUDIT_SUITE", "")
        .env("OCL_AUDIT_ARGS", "--fail-on warning");
    let outcome = Outcome::of(&mut shell);
    (sandbox, outcome)
}

#[test]
fn the_job_fails_on_a_finding_and_leaves_its_reports() {
    let (sandbox, outcome) = run_job(hardened_libclc());
    outcome.exits(2).says("1 source tree");
    assert!(sandbox.read("ocl-audit.xml").contains("<failure"));
    assert!(sandbox.read("ocl-audit-codequality.json").contains("gpu-bitcode-hardening"));
}

#[test]
fn the_job_passes_a_good_build() {
    run_job(libclc("libclc-14", "amdgcn-14")).1.exits(0);
}
