//! Override files.

use crate::support::stack::{hardened_libclc, libclc, mesa, pocl};
use crate::support::{Deb, Outcome, Sandbox, bitcode, elf, text};

const LIVE: &str = "gpu-bitcode-hardening libclc-14";

fn check_with(overrides: &str, packages: &[Deb]) -> Outcome {
    Sandbox::with(packages).write("overrides", overrides).json("check debs --overrides overrides")
}

fn one(line: &str) -> Outcome {
    check_with(&format!("# harmless here\n{line}\n"), &[hardened_libclc()])
}

#[test]
fn an_overridden_finding_stays_in_the_report_and_clears_the_status() {
    for line in [
        "gpu-bitcode-hardening",
        "libclc-14: gpu-bitcode-hardening",
        "  LIBCLC-14 binary:  GPU-bitcode-hardening  ",
        "libclc-* [all amd64]: gpu-bitcode-hardening -fstack-protector-strong *",
        "[!armhf]: gpu-bitcode-hardening * [usr/lib/clc/tahit?.bc]",
        "gpu-bitcode-hardening usr/lib/clc/*",
    ] {
        let outcome = one(line);
        assert_eq!(
            outcome.is_clean().each("findings", "override_reason"),
            ["harmless here"],
            "{line}"
        );
    }
}

#[test]
fn an_override_for_something_that_was_not_audited_is_silent() {
    for line in [
        "libclc-15: gpu-bitcode-hardening",
        "libclc-14 [amd64]: gpu-bitcode-hardening",
        "build-log-hardening-leak",
    ] {
        one(line).finds(&[LIVE]);
    }
}

#[test]
fn an_override_that_matches_nothing_is_unused() {
    for line in [
        "bitcode-debug-info",
        "gpu-bitcode-hardening *tahit[i].bc",
        "libclc-14: gpu-bitcode-hardening -fstack",
    ] {
        one(line).finds(&[LIVE, "unused-override libclc-14"]).says("line 2 of overrides");
    }
}

#[test]
fn an_override_for_an_unchecked_rule_is_not_unused() {
    check_with("# why\nbitcode-newer-than-reader\n", &[mesa("uses-14", "libllvm14, libclc-14")])
        .is_clean();
}

#[test]
fn a_file_that_no_override_names_keeps_the_finding_alive() {
    let two = [hardened_libclc().file("usr/lib/clc/spir.bc", bitcode("amdgcn-6-ssp"))];
    check_with("# why\ngpu-bitcode-hardening */tahiti.bc\n", &two)
        .finds(&[LIVE])
        .says("1 of 2 modules");
    check_with("# why\ngpu-bitcode-hardening */tahiti.bc\ngpu-bitcode-hardening */spir.bc\n", &two)
        .is_clean();
}

#[test]
fn a_lintian_line_works_as_an_override_after_a_version_bump() {
    let deb = hardened_libclc().file("usr/lib/clc/spir.bc", bitcode("amdgcn-6-ssp"));
    let printed =
        Sandbox::with(std::slice::from_ref(&deb)).run("check debs --format lintian").stdout;
    let line = printed.lines().next().unwrap().strip_prefix("E: ").unwrap();
    check_with(&format!("# why\n{line}\n"), &[deb.version("1:14.0.7-1+salsaci+1")]).is_clean();
}

#[test]
fn an_override_holds_until_its_last_day() {
    let until = |date: &str| {
        check_with(
            &format!("# why, Expires {date}.\ngpu-bitcode-hardening\n"),
            &[hardened_libclc()],
        )
    };
    until("2999-01-01").is_clean();
    until("2020-01-01").finds(&[LIVE]).says("expired on 2020-01-01");
    for quoted in ["\"2020-01-01\"", "<2020-01-01>", "`2020-01-01`"] {
        until(quoted).finds(&[LIVE]);
    }
    for mistyped in ["01.01.2999", "June 2020", "\"June 2020\"", "- 2020-01-01"] {
        until(mistyped).refuses(&["overrides:2: ", "YYYY-MM-DD"]);
    }
}

#[test]
fn a_file_as_it_is_really_saved_reads_the_same() {
    let stack = [
        libclc("libclc-19", "amdgcn-14-ssp"),
        pocl(elf("uses-14"), "libllvm14"),
        mesa("uses-19", "libllvm19"),
    ];
    for saved in [
        text("overrides"),
        text("overrides").replace('\n', "\r"),
        format!("\u{feff}\r\n{}", text("overrides").replace('\n', " \r\n")),
    ] {
        assert_eq!(
            check_with(&saved, &stack).is_clean().each("findings", "overridden"),
            [true, true]
        );
    }
}

#[test]
fn a_mistake_is_shown_with_its_line() {
    for (overrides, line, expected) in [
        ("gpu-bitcode-hardening\n", 1, "needs a reason"),
        ("# why\n\ngpu-bitcode-hardening\n", 3, "needs a reason"),
        ("# expires 2999-01-01\ngpu-bitcode-hardening\n", 2, "needs a reason"),
        ("# why\ngpu-bitcode-hardening\nbitcode-unpinned\n", 3, "needs a reason"),
        ("# why\nlibclc-14: hardening\n", 2, "unknown rule `hardening`"),
        ("# why\n[amd64, i386]: llvm-stack-skew\n", 2, "unknown architecture `amd64,`"),
        ("# why\nlibclc-14:\n", 2, "expected `[[PACKAGE]"),
    ] {
        check_with(overrides, &[hardened_libclc()])
            .refuses(&[&format!("overrides:{line}: "), expected]);
    }
}

#[test]
fn an_override_with_the_former_message_of_a_known_issue_still_matches() {
    let driver = [crate::support::stack::pocl_armhf("uses-11-armhf", "libllvm11")];
    let with = |pattern: &str| {
        check_with(&format!("# why\nlibpocl2: pocl-armhf-llvm-crash {pattern}\n"), &driver)
    };
    for pattern in [
        "pocl on armhf with LLVM 10 or 11",
        "*armhf with*",
        "pocl on armhf* [usr/lib/*]",
        "pocl on*libpocl.so.2]",
    ] {
        with(pattern).is_clean();
    }
    for pattern in ["pocl on armhf with LLVM 9", "pocl on armhf* [usr/share/*]"] {
        with(pattern).exits(2);
    }
}

#[test]
fn a_policy_may_still_name_former_messages() {
    let sandbox = Sandbox::with(&[hardened_libclc()]);
    let rule = "id = 'site'\nseverity = 'error'\nsummary = 'now'\nformer_messages = \
                ['once']\nselect = { package = 'libclc-14' }";
    sandbox
        .write("site.toml", format!("[[rule]]\n{rule}\n"))
        .write("overrides", "# why\nsite once\n");
    sandbox
        .json("check debs --policy site.toml --overrides overrides")
        .finds(&["gpu-bitcode-hardening libclc-14"]);
}
