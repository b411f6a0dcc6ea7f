//! What makes the command pleasant: names, lists, drafts and logs.

use std::io::Write;

use serde_json::json;

use crate::baseline::plain;
use crate::installed::{INSTALLED, system};
use crate::support::repository::{SUITE, Suite, repository, repository_of};
use crate::support::rocm::{helper, hip};
use crate::support::stack::{hardened_libclc, libclc, libllvm, mesa};
use crate::support::{Deb, Outcome, Sandbox};

#[test]
#[ignore = "needs apt and gpg"]
fn a_package_or_a_source_is_given_by_its_name() {
    let (good, bad) = ([libclc("libclc-14", "amdgcn-14")], [hardened_libclc().version("2:1-1")]);
    let suite = |name, packages| Suite { name, packages, has_contents: true, ..Suite::default() };
    let sandbox = repository_of(&[suite("demo", &good), suite("next", &bad)]);
    assert_eq!(
        sandbox.json(&format!("inspect libclc-14 {SUITE}")).each("packages", "name"),
        ["libclc-14"]
    );
    let source = bad[0].get("Source");
    let outcome = sandbox.json(&format!("check src:{source}/next {SUITE}"));
    assert_eq!(outcome.exits(2).novelty("gpu-bitcode-hardening"), [Some(true)]);
    sandbox.run(&format!("check libclc-15 {SUITE}")).refuses(&["demo has no package libclc-15"]);
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_backport_is_told_once_which_llvm_the_suite_has() {
    let sandbox = repository(&[libllvm(), Deb::new("libllvm15", "amd64")]);
    sandbox.add("new", &[plain("1-1").depends("libllvm22, libclang-cpp22, libclc-22")]);
    sandbox
        .json(&format!("check new {SUITE}"))
        .fires("dependency-unsatisfiable", "error")
        .says("needs libllvm22, libclang-cpp22, libclc-22, which demo does not have")
        .says("The suite has LLVM 14, 15.");
    sandbox.write(
        "overrides",
        "# Known\nlibapi1: dependency-unsatisfiable depends on libclc-22, which demo cannot meet\n",
    );
    sandbox
        .run(&format!("check new {SUITE} --overrides overrides"))
        .exits(2)
        .says("needs libllvm22, libclang-cpp22, which");
}

#[test]
fn verbose_cuts_no_list_and_changes_no_verdict() {
    let sandbox = Sandbox::new();
    let old =
        (10..30).fold(plain("1.0-1"), |deb, it| deb.file(format!("usr/include/h{it}.h"), "int a;"));
    sandbox.add("old", &[old]).add("new", &[plain("1.0-2")]);
    sandbox.write("overrides", "# Known\nlibapi1: file-dropped *h13.h and 16 more*\n");
    for format in ["table", "markdown", "bts"] {
        let command = format!("check new --baseline old --format {format}");
        sandbox.run(&command).says(" more");
        let whole = sandbox.run(&format!("{command} --verbose"));
        let mut lines = whole
            .says("h28.h, h29.h")
            .stdout
            .lines()
            .filter(|it| !it.contains("libapi1: file-dropped"));
        assert!(!lines.any(|it| it.contains(" more")), "{}", whole.stdout);
        sandbox.run(&format!("{command} --verbose --overrides overrides")).exits(0);
    }
}

#[test]
fn explain_suggests_the_nearest_rule() {
    Sandbox::new().run("explain file-droped").refuses(&["the nearest is `file-dropped`"]);
}

#[test]
fn compressed_json_is_an_input_a_baseline_and_a_side() {
    let sandbox = Sandbox::with(&[hardened_libclc()]);
    let json = sandbox.json("inspect debs").stdout;
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(json.as_bytes()).unwrap();
    let zstd = zstd::encode_all(json.as_bytes(), 1).unwrap();
    sandbox.write("saved/a.json.gz", gzip.finish().unwrap()).write("unnamed", &zstd);
    for input in ["saved", "saved/a.json.gz", "unnamed"] {
        sandbox.json(&format!("check {input}")).finds(&["gpu-bitcode-hardening libclc-14"]);
        sandbox.run(&format!("diff {input} debs")).exits(0);
    }
    sandbox.add("new", &[hardened_libclc().version("2:1-1")]);
    sandbox.run("check new --baseline unnamed --only-new").exits(0);
    sandbox
        .write("cut.json.zst", &zstd[..zstd.len() / 2])
        .run("check cut.json.zst")
        .refuses(&["cut.json.zst"]);
}

#[test]
fn gpu_takes_the_name_of_a_card() {
    let sandbox = Sandbox::with(&[hip("6.4.3-1"), helper(&["gfx1100-v5"])]);
    for name in ["'RX 7900 XTX'", "rx7900xtx", "AMD Radeon RX 7900 XT", "'Radeon(TM) PRO W7900'"] {
        assert_eq!(sandbox.json(&format!("gpu {name} debs")).json()["gpus"], json!(["gfx1100"]));
    }
    assert_eq!(sandbox.json("gpu MI210 debs RX 7600").json()["gpus"], json!(["gfx90a", "gfx1102"]));
    sandbox.run("gpu 'RX 7900' debs").refuses(&["nearest: ", "RX 7900 XTX"]);
}

#[test]
fn the_block_for_a_bug_report_is_short_and_names_the_machine() {
    let driver = mesa("uses-14", "libllvm14, libclc-14, libclang-common-14-dev")
        .file("etc/OpenCL/vendors/mesa.icd", "libMesaOpenCL.so.1\n");
    let others =
        ["libdrm2", "ocl-icd-libopencl1", "libclang-common-14-dev"].map(|it| Deb::new(it, "amd64"));
    let packages = [driver, hardened_libclc(), libllvm()].into_iter().chain(others);
    let sandbox = system(&Vec::from_iter(packages.map(|it| (it, INSTALLED))));
    sandbox
        .write("root/proc/sys/kernel/osrelease", "6.12.9-amd64\n")
        .write("root/sys/class/drm/card0/device/uevent", "DRIVER=amdgpu\nPCI_ID=1002:744C\n");
    let brief = sandbox.run("inspect --root root --format markdown");
    for part in [
        "6.12.9-amd64",
        "amdgpu, PCI id 1002:744c",
        "libdrm2 1.0-1",
        "ocl-icd-libopencl1 1.0-1",
        "mesa.icd of mesa-opencl-icd",
        "| `libllvm14`",
        "-fstack-protector-strong",
    ] {
        brief.says(part);
    }
    assert!(
        brief.stdout.lines().count() < 30 && !brief.stdout.contains("| `libclang"),
        "{}",
        brief.stdout
    );
    let whole = sandbox.run("inspect --root root --format markdown --verbose");
    assert!(!whole.says("| `libclang").says("6.12.9").stdout.contains("libLLVM-14.so.1 links"));
}

#[test]
fn a_draft_has_one_fault_and_a_subject_that_names_it() {
    let links = hardened_libclc().link("usr/lib/a/lib", "gone").link("usr/lib/b/lib", "gone");
    let mail = Sandbox::with(&[links]).run("check debs --format bts").stdout;
    let [leak, link] = Vec::from_iter(mail.split(" next draft "))[..] else { panic!("{mail}") };
    assert!(leak.contains("stack-protector") && !leak.contains("dangling"), "{leak}");
    assert!(link.contains("ships 2 dangling links, such as /usr/lib/a/lib"), "{link}");
}

fn causes(log: &str) -> Outcome {
    Sandbox::new().write("log", log).json("triage log")
}

#[test]
fn triage_names_these_causes_and_no_other() {
    for (log, cause) in [
        (
            "a.cc:1:2: error: 'class llvm::StringRef' has no member named 'startswith'\nmake: *** [a.o] Error 1",
            "source-needs-llvm-port",
        ),
        (
            "a.cc:1:2: fatal error: llvm/ADT/Triple.h: No such file or directory",
            "source-needs-llvm-port",
        ),
        (
            "a.cc:1:2: fatal error: llvm/IR/Module.h: No such file or directory",
            "build-dependency-missing",
        ),
        (" mesa-opencl-icd : Depends: libclc-19 (>= 1:19.1.8-1~)", "dependency-unsatisfiable"),
        (
            "a: /opt/lib/libOpenCL.so.1: no version information available (required by a)",
            "icd-loader-shadowed",
        ),
        (
            "a: /opt/lib/libhsa-runtime64.so.1: no version information available (required by a)",
            "library-without-versions",
        ),
    ] {
        assert_eq!(causes(log).each("matches", "rule"), [cause], "{log}");
    }
    assert!(causes("Package: pocl\nDepends: libclc-19").each("matches", "rule").is_empty());
}

#[test]
fn only_mail_is_decoded_and_a_site_adds_forms_of_message() {
    let log = "pocl\nerror: unknown target CPU 'x=20y'\n";
    causes(log).says("x=20y");
    causes(&format!("Content-Transfer-Encoding: quoted-printable\n\n{log}")).says("x y");
    let sandbox = Sandbox::new();
    let form = |line| {
        format!(
            "[[complaint]]\ntool = 'own'\nproblem = 'missing'\nkind = 'library'\nline = '{line}'\n"
        )
    };
    sandbox.write("log", "no sign of libOpenCL.so.1").write("site.toml", form("no sign of <name>"));
    assert_eq!(
        sandbox.json("triage log --policy site.toml").each("matches", "rule"),
        ["opencl-loader-missing"]
    );
    sandbox
        .write("site.toml", form("no sign"))
        .run("triage log --policy site.toml")
        .refuses(&["<name>"]);
}
