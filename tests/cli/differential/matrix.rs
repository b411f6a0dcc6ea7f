//! Each hardening flag through each clang for each device target. It writes `docs/flag-matrix.md`.

use std::fmt::Write;
use std::fs;

use super::{all, output_of};
use crate::support::{Deb, Sandbox, in_repository};

const CLANGS: [u32; 4] = [14, 16, 19, 22];
const TARGETS: [&str; 4] = ["amdgcn-amd-amdhsa", "r600--", "nvptx64--nvidiacl", "spir64"];
/// Each flag, and how it shows in the text of a module.
const FLAGS: [(&str, &str); 11] = [
    ("-fstack-protector", r"^attributes .* ssp "),
    ("-fstack-protector-strong", r"^attributes .* sspstrong "),
    ("-fstack-protector-all", r"^attributes .* sspreq "),
    ("-fstack-clash-protection", r#"^attributes .*"probe-stack""#),
    ("-fcf-protection", r#"!"cf-protection-\w+", i32 1"#),
    ("-mbranch-protection=standard", r#"!"branch-target-enforcement", i32 1"#),
    ("-fsanitize=safe-stack", r"^attributes .* safestack "),
    ("-fsanitize=shadow-call-stack", r"^attributes .* shadowcallstack "),
    ("-fzero-call-used-regs=used-gpr", r#"^attributes .*"zero-call-used-regs""#),
    ("-mspeculative-load-hardening", r"^attributes .* speculative_load_hardening "),
    ("-D_FORTIFY_SOURCE=2", r"^declare .*@__\w+_chk\("),
];

const INTRODUCTION: &str = "\
# What each hardening flag does to device code

A clean audit of a package proves that no flag left a trace in its device code. It does not
prove that none was passed, because clang drops some. Each cell says what happened when
`fixtures/src/kernel.cl` was compiled to bitcode with `-O2` and that flag:

| Cell | Meaning | What finds it |
| --- | --- | --- |
| **trace** | `llvm-dis` shows the flag's effect | `gpu-bitcode-hardening` |
| dropped | clang takes the flag, and the code shows nothing | `build-log-hardening-leak`, given the log; `gpu-bitcode-hardening-recorded`, if the build records its command lines |
| rejected | clang stops with an error | the build fails |

`-D_FORTIFY_SOURCE` acts only through the C library's headers, so it counts as a trace and never
on a command line. A rejected flag's trace can still arrive by linking in code that was compiled
for the host.

`tests/cli/differential/matrix.rs` writes this page, with the clangs of Debian 12, and checks that
ocl-audit agrees with `llvm-dis` in every cell.
";

/// The cell, after checking that the audit of the module agrees with it.
fn cell(sandbox: &Sandbox, clang: u32, target: &str, (flag, trace): (&str, &str)) -> &'static str {
    let mut compile = sandbox.program(&format!("clang-{clang}"));
    compile.args([
        "-target",
        target,
        "-x",
        "cl",
        "-O2",
        "-nogpulib",
        "-frecord-command-line",
        "-emit-llvm",
        "-c",
        "-o",
        "a.bc",
    ]);
    compile.arg(in_repository("fixtures/src/kernel.cl"));
    if output_of(compile.arg(flag)).is_none() {
        return "rejected";
    }
    let text =
        output_of(sandbox.program(&format!("llvm-dis-{clang}")).args(["a.bc", "-o", "-"])).unwrap();
    let deb = Deb::new(&format!("libclc-{clang}"), "all")
        .file("a.bc", fs::read(sandbox.path("a.bc")).unwrap());
    let found = sandbox.write("a.deb", deb.bytes()).json("check a.deb").each("findings", "rule");
    let (cell, expected): (_, &[&str]) = match all(&format!("({trace})"), &text).len() {
        0 if flag.starts_with("-D") => ("dropped", &[]),
        0 => ("dropped", &["gpu-bitcode-hardening-recorded"]),
        _ => ("**trace**", &["gpu-bitcode-hardening"]),
    };
    assert_eq!(found, expected, "clang {clang} for {target} with {flag}");
    cell
}

#[test]
#[ignore = "needs clang and llvm-dis 14, 16, 19 and 22"]
fn the_audit_agrees_with_llvm_dis_on_each_flag() {
    let sandbox = Sandbox::new();
    let mut page = INTRODUCTION.to_owned();
    for target in TARGETS {
        let header = CLANGS.map(|clang| format!("clang {clang}")).join(" | ");
        writeln!(
            page,
            "\n## `{target}`\n\n| Flag | {header} |\n|{}",
            " --- |".repeat(CLANGS.len() + 1)
        )
        .unwrap();
        for clang in CLANGS {
            assert_eq!(
                cell(&sandbox, clang, target, ("-DNO_HARDENING", "ssp")),
                "dropped",
                "the plain kernel builds and is clean"
            );
        }
        for flag in FLAGS {
            writeln!(
                page,
                "| `{}` | {} |",
                flag.0,
                CLANGS.map(|clang| cell(&sandbox, clang, target, flag)).join(" | ")
            )
            .unwrap();
        }
    }
    expect_test::expect_file![in_repository("docs/flag-matrix.md")].assert_eq(&page);
}
