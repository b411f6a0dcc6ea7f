//! `try`, with a compiler that is a script.

use crate::run_real::with_and_without_the_stack_protector;
use crate::support::repository::{MIRROR, Suite, repository_of};
use crate::support::runnable::{essential, installable, sh};
use crate::support::{Deb, Outcome, Sandbox, in_repository};

const POLICY: &str =
    "[[compiler]]\nid = 'acme'\npackage = 'acme'\nlanguages = ['cl']\nscript = '/usr/share/acme'
    gpus = ['one']\ngpu_pattern = 'one|two'";
const PARTS: usize = 12;

/// The compiler runs the kernel as a shell script. In `new`, every part has changed, and part-5 is broken.
fn suites() -> Sandbox {
    let packages = |version: &str, broken: usize| {
        let part = |it| {
            Deb::new(&format!("part-{it}"), "all")
                .version(version)
                .file(format!("usr/share/part-{it}"), if it == broken { "bad" } else { "good" })
        };
        let depends = Vec::from_iter((0..PARTS).map(|it| format!("part-{it}"))).join(", ");
        let compiler = Deb::new("acme", "all")
            .version(version)
            .depends(&depends)
            .file("usr/share/acme", sh(r#"cd "${1%/*}"; exec sh "$@""#));
        installable(&Vec::from_iter((0..PARTS).map(part).chain([compiler, essential()])))
    };
    let (old, new, bare) =
        (packages("1-1", PARTS), packages("1-2", 5), installable(&[essential()]));
    let suite = |name, packages| Suite { name, packages, ..Suite::default() };
    let sandbox = repository_of(&[
        suite("older", &old),
        suite("old", &old),
        suite("new", &new),
        suite("bare", &bare),
    ]);
    sandbox.write("site.toml", POLICY);
    sandbox
}

fn tried(sandbox: &Sandbox, kernel: &str, options: &str) -> Outcome {
    sandbox.write("k.cl", kernel).run(&format!("try k.cl {MIRROR} --policy site.toml {options}"))
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn the_one_source_that_makes_the_difference_is_the_culprit_in_either_direction() {
    let sandbox = suites();
    let outcome = tried(
        &sandbox,
        "grep good /usr/share/part-5",
        "--suite old,new --compiler acme --format json",
    );
    assert_eq!(outcome.exits(2).each("trials", "result"), ["passed", "failed"]);
    assert_eq!(outcome.json()["culprits"], serde_json::json!(["part-5"]));
    let outcome = sandbox.run(&format!(
        "try {MIRROR} --suite old,new --install acme --format bts -- grep bad /usr/share/part-5"
    ));
    outcome
        .exits(2)
        .says("Source: part-5\nVersion: 1-1")
        .says("acme=1-1")
        .says("grep bad /usr/share/part-5");
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn of_several_suites_the_nearest_two_are_compared() {
    tried(&suites(), "grep bad /usr/share/part-5", "--suite older,old,new")
        .exits(2)
        .says("Culprit for acme for one in old (amd64): part-5");
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn where_every_column_fails_the_message_is_shown_and_nobody_is_blamed() {
    let sandbox = suites();
    let outcome = tried(&sandbox, "echo error: a typo; exit 1", "--suite old,new");
    assert!(
        outcome.exits(2).says("error: a typo").stdout.starts_with("FAIL: of 2 trials, 2 failed")
            && !outcome.stdout.contains("Culprit")
    );
    let crash = "echo Stack dump:; echo 0. Running pass; kill -SEGV $$";
    let outcome = tried(&sandbox, crash, "--suite old --format markdown --reproducer out");
    outcome.exits(2).says("CRASHED").says("SIGSEGV").says("0. Running pass").says("input/k.cl");
    assert_eq!(sandbox.read("out/old_amd64_acme_one/input/k.cl"), crash);
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn options_gpus_and_includes_reach_the_compiler_and_other_files_do_not() {
    let sandbox = suites();
    sandbox.write("sub/a.h", "\u{feff}#include \"../b.h\"").write("b.h", "").write("private", "");
    let kernel =
        "#include \"sub/a.h\"\n[ \"$1 $GPU\" = '-g two' ] && cat sub/a.h b.h && ! cat private";
    let outcome = tried(&sandbox, kernel, "--suite old --gpu one,TWO --options=-g --format json");
    assert_eq!(outcome.each("trials", "result"), ["failed", "passed"]);
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn what_cannot_be_tried_is_refused_with_its_cause() {
    let sandbox = suites();
    tried(&sandbox, "true", "--suite bare").refuses(&["bare", "none of the compilers"]);
    sandbox
        .run(&format!("try {MIRROR} --suite old --install gone -- true"))
        .exits(1)
        .says("INCOMPLETE")
        .says("gone");
}

#[test]
fn a_wrong_file_compiler_or_gpu_is_named() {
    let sandbox = Sandbox::new();
    sandbox
        .write("k.cl", "kernel void k() {}")
        .write("binary.cl", b"\x7fELF\0")
        .write("k.txt", "text")
        .write("k.spv", "text");
    for (arguments, cause) in [
        ("gone.cl", "No such file"),
        ("binary.cl", "binary file"),
        ("k.spv", "not SPIR-V"),
        ("k.txt", "must end in one of .cl, .hip, .spv"),
        ("k.cl --compiler hipcc", "must end in one of .hip"),
        ("k.cl --compiler poc", "no compiler is called `poc`; there are pocl"),
        ("k.cl --gpu sm_80", "knows a GPU `sm_80`"),
    ] {
        sandbox.run(&format!("try {arguments} --suite sid")).refuses(&[cause]);
    }
}

#[test]
#[ignore = "needs apt, bubblewrap, LLVM 14 and a Debian mirror"]
fn the_stack_protector_of_2018_is_found_among_other_changes() {
    let sandbox = Sandbox::new();
    with_and_without_the_stack_protector(&sandbox);
    let others = "mkdir upload; mv leak.deb upload; for name in libedit2 libffi8 libz3-4; do
        apt-get download $name; dpkg-deb -R ${name}_*.deb $name; sed -i 's/^Version: .*/&+test1/' $name/DEBIAN/control
        dpkg-deb -Znone -b $name upload; done";
    Outcome::of(sandbox.program("sh").args(["-ec", others])).exits(0);
    sandbox.write("k.cl", std::fs::read(in_repository("policies/probes/small.cl")).unwrap());
    let outcome = sandbox.run(
        "try k.cl --suite bookworm --upload upload --compiler libclc --options=-fstack-protector",
    );
    outcome
        .exits(2)
        .says("(amd64): llvm-toolchain-14\n")
        .says("gpu-bitcode-hardening: libclc-14")
        .says("-fstack-protector-strong");
}
