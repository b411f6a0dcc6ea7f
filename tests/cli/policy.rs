//! Policy files and `explain`.

use crate::support::stack::{hardened_libclc, libclc, libllvm, mesa, pocl};
use crate::support::{Deb, Outcome, Sandbox, elf, elf_with, text};

fn check_by(policy: &str, packages: &[Deb]) -> Outcome {
    Sandbox::with(packages).write("site.toml", policy).json("check debs --policy site.toml")
}

fn rule(select: &str) -> String {
    format!(
        "[[rule]]\nid = \"site\"\nseverity = \"error\"\nsummary = \"not here\"\nselect = {{ {select} }}\n"
    )
}

#[test]
fn a_policy_of_format_1_opens_whole() {
    let sandbox = Sandbox::with(&[
        libclc("libclc-19", "sanitized"),
        Deb::new("acme-opencl", "amd64").depends("libacme-llvm14"),
    ]);
    sandbox
        .write("site.toml", text("policy-1.toml"))
        .write("crash.txt", "AddressSanitizer in amdgcn code");
    sandbox.json("check debs --policy site.toml").finds(&[
        "llvm-too-old acme-opencl",
        "gpu-bitcode-hardening libclc-19",
        "sanitizer-in-amdgcn libclc-19",
    ]);
    assert_eq!(
        sandbox.json("triage crash.txt --policy site.toml").each("matches", "rule"),
        ["sanitizer-in-amdgcn"]
    );
    sandbox.run("explain llvm-too-old --policy site.toml").says("Build against LLVM 17");
}

#[test]
fn each_selector_has_a_hit_and_a_near_miss() {
    let driver = pocl(elf_with("uses-14", "SECRET_KNOB"), "libllvm14, libhwloc15").version("3.1-3");
    for (hit, miss) in [
        ("component = 'pocl'", "component = 'mesa'"),
        ("kind = 'driver'", "kind = 'device-library'"),
        ("package = 'libpocl.*'", "package = 'pocl'"),
        ("architecture = 'any-amd64'", "architecture = '!amd64'"),
        ("upstream_from = '3.1'", "upstream_below = '3.1'"),
        ("relation = 'libhwloc\\d+'", "relation = 'libhwloc'"),
        ("llvm = [13, '14']", "llvm = 3.9"),
        ("llvm_from = 14", "llvm_below = 14"),
        ("llvm_assertions = false", "llvm_assertions = true"),
        ("path = '.*/kernel-.*'", "path = 'kernel-.*'"),
        ("marker = 'SECRET_KNOB'", "marker = 'SECRET.KNOB'"),
        (
            "triple = 'x86_64-.*', attribute = 'nounwind'",
            "triple = 'amdgcn.*', attribute = 'nounwind'",
        ),
    ] {
        let sandbox = Sandbox::with(std::slice::from_ref(&driver));
        sandbox
            .add("llvm", &[libllvm()])
            .write("hit.toml", rule(hit))
            .write("miss.toml", rule(miss));
        sandbox.json("check debs --context llvm --policy hit.toml").finds(&["site libpocl2"]);
        sandbox.json("check debs --context llvm --policy miss.toml").passes();
    }
}

#[test]
fn a_selector_that_needs_an_absent_package_is_unchecked() {
    check_by(&rule("llvm_assertions = false"), &[mesa("uses-14", "libllvm14")])
        .is_clean()
        .leaves_unchecked("site", "libllvm14");
}

#[test]
fn severities_change_and_rules_switch_off() {
    let outcome = check_by("[severity]\ngpu-bitcode-hardening = 'Warning'\n", &[hardened_libclc()]);
    assert_eq!(outcome.exits(0).each("findings", "severity"), ["warning"]);
    check_by("[severity]\ngpu-bitcode-hardening = 'off'\n", &[hardened_libclc()]).passes();
    check_by(
        "extends = 'strict'\n",
        &[pocl(elf("uses-14"), "libllvm14"), mesa("uses-19", "libllvm19")],
    )
    .exits(2);
}

#[test]
fn a_file_that_extends_nothing_still_has_the_default_rules() {
    check_by("\u{feff}\r\n# nothing yet\r\n", &[hardened_libclc()]).exits(2);
}

#[test]
fn a_mistake_is_shown_with_its_line_and_what_was_expected() {
    for (policy, line, expected) in [
        ("\nextneds = 'default'\n".to_owned(), 2, "`extends`"),
        ("extends = 'lax'\n".into(), 1, "expected default or strict"),
        ("format = 2\nnew_key = 1\n".into(), 1, "expected 1"),
        ("[severity]\n\nllvm-skew = 'error'\n".into(), 3, "unknown rule `llvm-skew`"),
        (
            "[severity]\nllvm-stack-skew = 'fatal'\n".into(),
            2,
            "expected error, warning, info, or off",
        ),
        ("[pins]\npackages = [\n'a{llvm}',\n'b',\n]\n".into(), 4, "expected {llvm}"),
        ("[patterns]\ndevice_triples = '('\n".into(), 2, "expected a regular expression"),
        ("[patterns]\ntriples = 'a'\n".into(), 2, "`device_triples`"),
        ("[[symptom]]\nrule = 'none'\nall = 'a'\n".into(), 2, "unknown rule"),
        (rule("component = 'pocl2'"), 5, "expected one of beignet"),
        (rule("architecture = 'x86'"), 5, "unknown architecture"),
        (rule("llvm = '19.1'"), 5, "not an LLVM major"),
        (rule("llvm = []"), 5, "at least one value"),
        (rule(""), 5, "expected a condition"),
        (rule("llvm = 9").repeat(2), 7, "declared twice"),
    ] {
        check_by(&policy, &[hardened_libclc()])
            .refuses(&[&format!("site.toml:{line}: "), expected]);
    }
    Sandbox::new()
        .run("explain --policy stricter")
        .refuses(&["stricter", "expected default, strict or a file"]);
}

#[test]
fn explain_lists_the_rules_and_gives_one_in_full() {
    let sandbox = Sandbox::new();
    sandbox.run("explain").says("unused-override").says("clover-llvm39-crash");
    sandbox.run("explain llvm-stack-skew --policy strict").says("llvm-stack-skew (error)");
    expect_test::expect_file!["snapshots/explain.txt"]
        .assert_eq(&sandbox.run("explain GPU-bitcode-hardening").stdout);
    sandbox.run("explain hardening").refuses(&["unknown rule `hardening`"]);
}
