//! The verdict, the advice, and inputs that are no package.

use std::fs;

use crate::installed::{INSTALLED, system};
use crate::support::repository::{SUITE, Suite, repository, repository_of};
use crate::support::{Deb, Sandbox, bitcode, in_repository};

fn library(version: &str) -> Deb {
    Deb::new("libfft0", "amd64").version(version)
}

fn with_control(sandbox: &Sandbox, source_fields: &str, architecture: &str) {
    let control = format!(
        "Source: libfft0\n{source_fields}\n\nPackage: libfft0\nArchitecture: {architecture}\n"
    );
    sandbox.write("src/debian/control", control.replace("\n\n\n", "\n\n"));
}

#[test]
fn the_first_line_is_the_verdict_and_what_is_not_new_is_brief() {
    let broken = |version| library(version).link("usr/lib/clc/a.bc", "gone.bc");
    let sandbox = Sandbox::new();
    sandbox
        .add("old", &[broken("1-1")])
        .add("same", &[broken("1-2")])
        .add("worse", &[broken("1-2").link("usr/lib/clc/b.bc", "gone.bc")]);
    sandbox.write("cut.deb", "!<arch>\n");
    for (arguments, status, verdict) in [
        ("same --baseline old --only-new", 0, "PASS: no new error"),
        ("same --baseline old", 2, "FAIL: 1 error"),
        ("worse --baseline old --only-new", 2, "FAIL: 1 new error"),
        ("same cut.deb", 1, "INCOMPLETE: 1 input could not be read"),
    ] {
        assert_eq!(
            sandbox.run(&format!("check {arguments}")).exits(status).stdout.lines().next(),
            Some(verdict)
        );
    }
    let passed = sandbox.run("check same --baseline old --only-new");
    assert!(!passed.says("Not new: the old version has these too").stdout.contains("Fix:"));
}

#[test]
fn the_override_that_a_finding_offers_accepts_it() {
    let sandbox = Sandbox::new();
    sandbox
        .add("old", &[library("1-1").field("Multi-Arch", "same").depends("a, b, c, d, e, f")])
        .add("new", &[library("1-2")]);
    let report = sandbox.run("check new --baseline old --fail-on warning");
    report.exits(2).says("libfft0 no longer depends on a, b, c, d and 2 more");
    let lines = report.stdout.lines().filter(|it| it.starts_with("    libfft0: "));
    sandbox.write("overrides", String::from_iter(lines.map(|it| format!("# Intended\n{it}\n"))));
    sandbox
        .run("check new --baseline old --fail-on warning --overrides overrides")
        .exits(0)
        .says("2 overridden");
    let stored = "# Intended\nlibfft0: field-dropped\n# Intended\nlibfft0: dependency-dropped \
                  libfft0 lost its dependency on a, its*\n";
    sandbox
        .write("overrides", stored)
        .run("check new --baseline old --fail-on warning --overrides overrides")
        .exits(0);
}

#[test]
#[ignore = "needs apt and gpg"]
fn an_unmet_bound_says_what_the_suite_has_and_its_earlier_messages_still_match() {
    let sandbox = repository(&[Deb::new("libamdhip64-6", "amd64").version("6.4.3-1")]);
    sandbox.add("new", &[library("1-1").depends("libamdhip64-6 (>= 7.2)")]);
    sandbox
        .run(&format!("check new {SUITE}"))
        .exits(2)
        .says("needs libamdhip64-6 (>= 7.2); demo has 6.4.3-1");
    for (stored, status) in [
        ("depends on another version of libamdhip64-6, which demo cannot meet", 0),
        ("depends on libamdhip64-6,*", 0),
        ("depends on libhsa-runtime64-1,*", 2),
    ] {
        sandbox
            .write("overrides", format!("# Known\nlibfft0: dependency-unsatisfiable {stored}\n"));
        sandbox.run(&format!("check new {SUITE} --overrides overrides")).exits(status);
    }
}

#[test]
#[ignore = "needs apt and gpg"]
fn any_build_dependency_that_the_suite_lacks_is_an_error() {
    let sandbox =
        repository(&[Deb::new("libnuma-dev", "amd64").field("Provides", "libnuma-virtual (= 2)")]);
    let check = |fields| {
        with_control(&sandbox, fields, "any");
        sandbox.json(&format!("check src {SUITE}"))
    };
    check("Build-Depends: libnuma-devel")
        .fires("dependency-unsatisfiable", "error")
        .says("needs libnuma-devel to build");
    check("Build-Depends: libnuma-dev:native, libnuma-virtual (= 2), gone [armhf], gone <stage1>")
        .is_quiet_on("dependency-unsatisfiable");
    check("Section: contrib/libs\nBuild-Depends: gone")
        .exits(0)
        .leaves_unchecked("dependency-unsatisfiable", "--component");
}

#[test]
#[ignore = "needs apt and gpg"]
fn an_architecture_that_debian_control_drops_is_a_loss() {
    let sources = "Package: libfft0\nVersion: 1-1\nArchitecture: any\nPackage-List:\n libfft0 deb libs optional arch=any\n";
    let sandbox = repository_of(&[Suite {
        name: "demo",
        packages: &[library("1-1")],
        sources,
        ..Suite::default()
    }]);
    let check = |architecture| {
        with_control(&sandbox, "", architecture);
        sandbox.json(&format!("check src {SUITE}"))
    };
    check("amd64")
        .fires("architecture-dropped", "warning")
        .says("libfft0 is no longer built for armhf");
    for kept in ["linux-any", "amd64 armhf", "all"] {
        check(kept).is_quiet_on("architecture-dropped");
    }
}

#[test]
fn a_file_that_is_in_no_package_is_judged_for_its_code_alone() {
    let sandbox = Sandbox::new();
    sandbox
        .write("leak.bc", bitcode("amdgcn-14-ssp"))
        .write("clean.bc", bitcode("amdgcn-14"))
        .write("program", fs::read("/bin/sh").unwrap());
    sandbox.run("inspect leak.bc").exits(0).says("-fstack-protector-strong");
    sandbox.json("check leak.bc").fires("gpu-bitcode-hardening", "error");
    sandbox.json("check clean.bc program").passes();
    sandbox
        .write("saved.json", sandbox.json("inspect leak.bc").stdout)
        .json("check saved.json")
        .fires("gpu-bitcode-hardening", "error");
    sandbox
        .write("cut.bc", &bitcode("amdgcn-14")[..100])
        .json("check cut.bc")
        .fires("bitcode-unreadable", "error");
    sandbox.run("check src:pocl/sid").refuses(&["--suite"]);
}

#[test]
fn what_an_installed_base_library_depends_on_is_known() {
    let libc = Deb::new("libc6", "amd64").depends("libc-gconv-modules-extra");
    let user = library("1-1").depends("libc6, libamdhip64-6").link("usr/lib/libfft.so", "gone");
    let others =
        ["libc-gconv-modules-extra", "libamdhip64-6"].map(|it| (Deb::new(it, "amd64"), INSTALLED));
    let outcome = system(&[&[(libc, INSTALLED), (user, INSTALLED)], &others[..]].concat())
        .json("check --root root");
    assert!(!outcome.json()["unchecked"].to_string().contains("gconv"), "{outcome:?}");
}

#[test]
fn the_offline_commands_of_the_readme_print_what_it_shows() {
    let readme = fs::read_to_string(in_repository("README.md")).unwrap();
    let commands = readme.lines().filter_map(|it| {
        it.strip_prefix("cargo run --release -- ").or(it.strip_prefix("$ ocl-audit "))
    });
    let (sandbox, demo) = (Sandbox::new(), in_repository("fixtures"));
    std::os::unix::fs::symlink(demo, sandbox.path("fixtures")).unwrap();
    let outputs = Vec::from_iter(
        commands
            .map(|it| sandbox.run(it))
            .inspect(|it| assert_eq!(it.stderr, ""))
            .map(|it| it.stdout),
    );
    let shown = Vec::from_iter(
        readme
            .split("\n$ ocl-audit ")
            .skip(1)
            .flat_map(|it| it.lines().skip(1).take_while(|it| *it != "```")),
    );
    assert!(outputs.len() >= 2 && shown.len() > 5);
    for line in shown.iter().filter(|it| **it != "...") {
        assert!(outputs.iter().any(|it| it.lines().any(|own| own == *line)), "{line}");
    }
}
