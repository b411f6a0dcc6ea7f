//! What was not read never passes.

use crate::support::stack::{LIB, hardened_libclc, libllvm, mesa, mesa_from};
use crate::support::{Deb, Sandbox, check, check_with, container, elf, elf_with};

#[test]
fn a_library_whose_tables_are_damaged_is_unchecked() {
    let whole = elf("uses-19");
    check(&[mesa_from(whole[..300].to_vec(), "libllvm14"), libllvm()])
        .leaves_unchecked("llvm-major-mismatch", "libMesaOpenCL.so.1.0.0")
        .leaves_unchecked("library-unresolved", "libMesaOpenCL.so.1.0.0");
}

#[test]
fn a_library_with_no_section_headers_is_read_as_ld_so_reads_it() {
    let mut library = elf("uses-19");
    library[40..48].fill(0);
    library[60..64].fill(0);
    check(&[mesa_from(library, "libllvm14"), libllvm()]).fires("llvm-major-mismatch", "error");
}

#[test]
fn fail_on_unchecked_fails_only_then() {
    check_with(&[mesa("uses-14", "libllvm14"), libllvm()], "--fail-on-unchecked").passes();
    check_with(&[mesa("uses-14", "libllvm14")], "").exits(0);
    check_with(&[mesa("uses-14", "libllvm14")], "--fail-on-unchecked").exits(1);
}

#[test]
fn a_gap_is_kept_by_saved_facts_and_by_the_cache() {
    let cut = Deb::new("liba1", "amd64").file("usr/lib/a", &container("hardened.bundle")[..1000]);
    let sandbox = Sandbox::with(&[cut]);
    sandbox.run("inspect debs --report json=saved.json").exits(0);
    for input in ["saved.json", "debs"] {
        sandbox
            .json(&format!("check {input}"))
            .leaves_unchecked("gpu-bitcode-hardening", "usr/lib/a");
    }
}

#[test]
fn facts_of_the_first_release_do_not_vouch_for_containers() {
    let sandbox = Sandbox::new();
    sandbox.write("saved.json", crate::support::text("saved-1.json"));
    sandbox.json("check saved.json").leaves_unchecked("gpu-code-newer-than-runtime", "");
}

#[test]
fn after_a_refused_input_the_last_line_is_no_pass() {
    let sandbox = Sandbox::with(&[libllvm()]);
    let outcome = sandbox.write("debs/cut.deb", &libllvm().bytes()[..700]).run("check debs");
    assert!(!outcome.exits(1).stdout.contains("nothing unchecked"), "{}", outcome.stdout);
}

#[test]
fn an_expiry_that_is_not_understood_is_refused() {
    let sandbox = Sandbox::with(&[hardened_libclc()]);
    for expiry in ["expires June 2020", "Expired: 2020-06-01", "expiry next year", "expires: ???"] {
        sandbox.write("overrides", format!("# why; {expiry}\ngpu-bitcode-hardening\n"));
        sandbox.run("check debs --overrides overrides").refuses(&["overrides", "YYYY-MM-DD"]);
    }
}

#[test]
fn the_major_may_stand_in_a_runtime_file_pattern_any_number_of_times() {
    let library = elf_with("uses-14", "/opt/llvm-14/bin/tool-14 ");
    let sandbox =
        Sandbox::with(&[mesa_from(library, "libllvm14").file(format!("{LIB}/a"), ""), libllvm()]);
    for pattern in ["/opt/llvm-{llvm}/bin/tool-14", "/opt/llvm-{llvm}/bin/tool-{llvm}"] {
        let entry = format!(
            "[[runtime_file]]\nname = 'tool'\npaths = ['{pattern}']\nprovider = 'tool-{{llvm}}'\n"
        );
        sandbox.write("policy.toml", format!("format = 1\nextends = 'default'\n{entry}"));
        sandbox
            .json("check debs --policy policy.toml")
            .fires("runtime-file-missing", "warning")
            .says("tool-14");
    }
}
