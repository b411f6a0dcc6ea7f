//! Each shipped probe, with a miniature that passes, one that fails, and the script that repeats that.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use crate::support::runnable::{installable, sh};
use crate::support::{Deb, Outcome, Sandbox, in_repository};

const LIB: &str = "usr/lib/x86_64-linux-gnu";
const OPTIONS: &str = "--format json --policy site.toml";
/// One of the archive's kernels is enough here, and bookworm's libclc has only some builtins.
const POLICY: &str = r#"
[[kernels]]
application = "QGIS"
package = "qgis-common"
files = 'usr/share/qgis/resources/opencl_programs/slope\.cl'
[[probe]]
id = "libclc-builtins"
failure = "lacks builtins"
select = { component = "libclc", triple = 'amdg(cn|pu).*' }
compiler = "libclc"
script = "sh libclc.sh builtins get_global_id"
"#;
const OTHER_APPLICATIONS: &str =
    "darktable ufo-filters-data python3-silx python3-pyfai python3-nabu starpu-examples";
const WRITES_ITS_OUTPUT: &str =
    r#"while [ $# != 0 ]; do [ "$1" != -o ] || echo code >"$2"; shift; done"#;

/// What these tests share, since each would take minutes to make it.
static SHARED: LazyLock<PathBuf> =
    LazyLock::new(|| Path::new(env!("CARGO_TARGET_TMPDIR")).join("probes"));

fn fresh_root(suite: &'static str) -> PathBuf {
    static MADE: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let make = r#"rm -rf "$1"; mkdir -p "$1"
        mmdebstrap --quiet --variant=apt --dpkgopt=force-unsafe-io $2 "$1" "$3"
        cp /etc/apt/apt.conf.d/* "$1/etc/apt/apt.conf.d" && chroot "$1" apt-get update -qq"#;
    let (root, mut made) = (SHARED.join(suite), MADE.lock().unwrap());
    if made.insert(suite) {
        let mut shell = Command::new("sh");
        Outcome::of(
            shell
                .args(["-ec", make, "sh"])
                .arg(&root)
                .args([suite, "http://deb.debian.org/debian"]),
        )
        .exits(0);
    }
    root
}

fn library(source: &str) -> Vec<u8> {
    let sandbox = Sandbox::new();
    sandbox.write("l.c", source);
    Outcome::of(sandbox.program("cc").args(["-w", "-shared", "-fPIC", "-o", "l.so", "l.c"]))
        .exits(0);
    fs::read(sandbox.path("l.so")).unwrap()
}

/// Functions that do nothing, and one whose last argument gets the number 1.
fn stubs(prefix: &str, names: &str, last: &str) -> Vec<u8> {
    let idle = String::from_iter(
        names.split_whitespace().map(|it| format!("int {prefix}{it}() {{ return 0; }}\n")),
    );
    library(&format!("{idle}int {prefix}{last} {{ *n = 1; return 0; }}"))
}

fn deb(name: &str) -> Deb {
    Deb::new(name, "amd64").version("99-1")
}

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let without =
        |it| format!("[[kernels]]\napplication = 'none'\npackage = '{it}'\nfiles = 'none'\n");
    sandbox
        .write("site.toml", String::from_iter(OTHER_APPLICATIONS.split(' ').map(without)) + POLICY);
    sandbox
}

/// `good` passes each of the probes, `bad` fails each as an upload after it, and each failure is
/// repeated in a root that mmdebstrap makes.
#[track_caller]
fn tells_apart(sandbox: &Sandbox, suite: &'static str, probes: &str) {
    let check = |arguments: &str| {
        let mut command = sandbox
            .command(&format!("check {arguments} --suite {suite} --probe {probes} {OPTIONS}"));
        Outcome::of(command.env("XDG_CACHE_HOME", SHARED.join("cache")))
    };
    let good = check("good --no-baseline");
    let bad = check("bad --baseline good --reproducer out");
    for probe in probes.split(',') {
        for (outcome, result) in [(&good, "passed"), (&bad, "failed")] {
            let results = BTreeSet::from_iter(outcome.results_of(probe));
            assert_eq!(
                results,
                [result.to_owned()].into(),
                "{probe}: {:#}{:#}",
                outcome.json()["probes"],
                outcome.json()["findings"]
            );
        }
    }
    let repeat = r#"rm -rf root; cp -a "$2" root; cp -a "$1" root/failure
        bwrap --bind root / --dev /dev --proc /proc --setenv TMPDIR /tmp --chdir / /failure/repeat.sh 2>&1"#;
    assert!(!sandbox.list("out").is_empty());
    for directory in sandbox.list("out") {
        let outcome = Outcome::of(
            sandbox.program("sh").args(["-c", repeat, "sh"]).arg(&directory).arg(fresh_root(suite)),
        );
        let findings = bad.json()["findings"].as_array().unwrap().clone();
        let own = findings.iter().filter(|it| {
            it["probe"].as_str().is_some_and(|probe| {
                directory.to_string_lossy().contains(&format!("_amd64_{probe}"))
            })
        });
        let mut lines =
            own.flat_map(|it| it["output"].as_array().unwrap()).map(|it| it.as_str().unwrap());
        assert!(
            outcome.status != Some(0) && lines.any(|it| outcome.stdout.contains(it)),
            "{directory:?}: {}",
            outcome.stdout
        );
    }
}

#[track_caller]
fn tells_miniatures_apart(probes: &str, pairs: &[[Deb; 2]], tools: &[Deb]) {
    let sandbox = sandbox();
    for [good, bad] in pairs {
        sandbox
            .add("good", &installable(std::slice::from_ref(good)))
            .add("bad", &installable(&[bad.clone().version("99-2")]));
    }
    sandbox.add("good", &installable(tools)).add("bad", &installable(tools));
    tells_apart(&sandbox, "bookworm", probes);
}

/// A package of bookworm, and a later version of it after `damage` has run among its files.
#[track_caller]
fn tells_damage_apart(probes: &str, package: &str, damage: &str) {
    let sandbox = sandbox();
    let repack = format!("mkdir good bad; cd good; apt-get download {package}/bookworm; dpkg-deb -R *.deb ../p; cd ../p
        sed -i 's/^Version: .*/&+test1/' DEBIAN/control; {damage}; dpkg-deb -Znone -b . ../bad/p.deb");
    Outcome::of(sandbox.program("sh").args(["-ec", &repack])).exits(0);
    tells_apart(&sandbox, "bookworm", probes);
}

fn both<T: Into<Vec<u8>>>(name: &str, path: &str, contents: [T; 2]) -> [Deb; 2] {
    contents.map(|it| deb(name).file(path, it))
}

const PROGRAMS: &str = "programs,libraries,icd";
const DEVELOPMENT: &str = "cmake,pkg-config,headers";
const COMPILERS: &str = "hipcc,ocloc,kernels-ocloc,openmp-offload";
const LIBRARIES: &str = "comgr,kernels-comgr,hiprtc";
const POCL: &str = "opencl,opencl-debug,kernels-pocl";
const SPIRV: &str = "opencl-spirv";
const RUSTICL: &str = "kernels-rusticl";
const LOADER: &str = "loader";
const LIBCLC: &str = "libclc,libclc-builtins,kernels-libclc";
const ROCM: &str = "rocm-device-libs,rocm-builtins,kernels-rocm";

#[test]
fn each_shipped_probe_is_among_those_that_are_tested() {
    let policy = fs::read_to_string(in_repository("policies/probes.toml")).unwrap();
    let shipped =
        policy.lines().filter_map(|it| it.strip_prefix("id = ")).map(|it| it.trim_matches('"'));
    let tested =
        [PROGRAMS, DEVELOPMENT, COMPILERS, LIBRARIES, POCL, SPIRV, RUSTICL, LOADER, LIBCLC, ROCM];
    assert_eq!(BTreeSet::from_iter(shipped), tested.iter().flat_map(|it| it.split(',')).collect());
}

#[test]
#[ignore = "needs root, apt, bubblewrap, mmdebstrap and a Debian mirror"]
fn programs_must_start_and_libraries_must_load() {
    let program = |name, bad: &str| {
        both(
            name,
            &format!("usr/bin/{name}@1"),
            [sh("echo unknown option; exit 2"), bad.to_owned()],
        )
    };
    let shared = |name: &str, bad| both(name, &format!("{LIB}/{name}.so.1"), [library(""), bad]);
    let driver =
        library("void *clGetExtensionFunctionAddress() {} int clIcdGetPlatformIDsKHR() {}");
    let icd = both(
        "acme-opencl-icd",
        "etc/OpenCL/vendors/acme.icd",
        ["/opt/acme.so\n", "/opt/gone.so\n"],
    );
    let pairs = [
        program("crashes", &sh("echo starting; kill -SEGV $$")),
        program("syntax", &sh("if then")),
        program("by-env", "#!/usr/bin/env no-such-interpreter\n"),
        program("execs", &sh("exec /usr/bin/no-such-program")),
        shared("libzeros", vec![0; 4096]),
        shared("libundefined", library("void gone(); void f() { gone(); }")),
        icd.map(|it| it.file("opt/acme.so", driver.clone()).field("Provides", "opencl-icd")),
    ];
    tells_miniatures_apart(PROGRAMS, &pairs, &[]);
}

/// A shipped script by itself, on a file with that content.
fn by_hand(script: &str, content: &[u8]) -> Outcome {
    let sandbox = Sandbox::new();
    sandbox.write("tried", content).write("files", "");
    let mut shell = sandbox.program("sh");
    shell.args(["-c", r#"cp "$1"/*.sh . && chmod +x tried && sh "$0" "$PWD/tried""#, script]);
    Outcome::of(shell.arg(in_repository("policies/probes")))
}

#[test]
#[ignore = "needs coreutils and glibc's ldd"]
fn what_a_display_a_driver_or_an_emulator_would_supply_is_no_fault() {
    for (last_words, status) in [("qt.qpa.xcb: could not connect to display", 77), ("oops", 139)] {
        let program = sh(&format!("echo {last_words}; kill -SEGV $$"));
        by_hand("programs.sh", program.as_bytes()).exits(status);
    }
    for (last_words, status) in [("OpenCL error -1001", 0), ("OpenCL error -10012", 134)] {
        let program = sh(&format!("echo {last_words}; kill -ABRT $$"));
        by_hand("programs.sh", program.as_bytes()).exits(status);
    }
    for (symbol, status) in [("_Z8read_regj", 0), ("_Z4gonej", 1)] {
        let calling = library(&format!("void {symbol}(); void f() {{ {symbol}(); }}"));
        by_hand("libraries.sh", &calling).exits(status);
    }
}

#[test]
#[ignore = "needs root, apt, bubblewrap, mmdebstrap and a Debian mirror"]
fn development_files_must_be_found_and_used() {
    let description = "Name: a\nDescription: a\nVersion: 1\n";
    let pairs = [
        ["Acme", "wrong"].map(|it| {
            deb("cmake-user").file(format!("usr/share/cmake/{it}/AcmeConfig.cmake"), "set(A 1)\n")
        }),
        both(
            "pc-user",
            "usr/share/pkgconfig/a.pc",
            [description.to_owned(), format!("{description}Libs: -lgone\n")],
        ),
        both("libacme-dev", "usr/include/acme.h", ["#include <stdio.h>\n", "#include <gone.h>\n"]),
    ];
    tells_miniatures_apart(DEVELOPMENT, &pairs, &[]);
}

#[test]
#[ignore = "needs root, apt, bubblewrap, mmdebstrap and a Debian mirror"]
fn a_compiler_must_make_code() {
    let offload = ["yes", "no"].map(|it| deb("liboffload-99-dev").file("usr/share/offload", it));
    let pairs = [
        both("hipcc", "usr/bin/hipcc", [sh(WRITES_ITS_OUTPUT), sh("true")]),
        both(
            "intel-ocloc",
            "usr/bin/ocloc",
            [sh("mkdir -p made; echo code >made/k.bin"), sh("mkdir -p made")],
        ),
        offload,
    ];
    let clang = deb("clang-99").file(
        "usr/bin/clang-99",
        sh(&format!("grep -q yes /usr/share/offload || exit 0\n{WRITES_ITS_OUTPUT}")),
    );
    let empty =
        "libigc2 libigdfcl2 clang-tools-99 lld-99 llvm-99 libomp-99-dev".split(' ').map(deb);
    tells_miniatures_apart(COMPILERS, &pairs, &Vec::from_iter(empty.chain([clang])));
}

#[test]
#[ignore = "needs root, apt, bubblewrap, mmdebstrap and a Debian mirror"]
fn a_library_that_compiles_must_give_code() {
    let of_comgr = "get_version create_data set_data set_data_name create_data_set data_set_add create_action_info \
        action_info_set_language action_info_set_isa_name action_info_set_option_list do_action";
    let comgr = stubs("amd_comgr_", of_comgr, "action_data_count(long set, int kind, long *n)");
    let hiprtc =
        stubs("hiprtc", "CreateProgram CompileProgram", "GetCodeSize(void *program, long *n)");
    let pairs = [
        both("libamd-comgr3", &format!("{LIB}/libamd_comgr.so.3"), [comgr, library("")]),
        both("libhiprtc6", &format!("{LIB}/libhiprtc.so.6"), [hiprtc, library("")]),
    ];
    tells_miniatures_apart(LIBRARIES, &pairs, &[deb("libclang-common-99-dev")]);
}

#[test]
#[ignore = "needs root, apt, bubblewrap, mmdebstrap and a Debian mirror"]
fn pocl_must_run_kernels() {
    tells_damage_apart(POCL, "pocl-opencl-icd", "echo libm.so.6 >etc/OpenCL/vendors/pocl.icd");
}

#[test]
#[ignore = "needs root, apt, bubblewrap, mmdebstrap and a Debian mirror"]
fn a_driver_that_takes_spirv_must_run_it() {
    let sandbox = sandbox();
    for (directory, version, library) in
        [("good", "99-1", "libpocl.so.2"), ("bad", "99-2", "libm.so.6")]
    {
        let icd = deb("pocl-opencl-icd").version(version).depends("libpocl2t64");
        sandbox.add(directory, &[icd.file("etc/OpenCL/vendors/pocl.icd", library).installable()]);
    }
    // No driver of bookworm takes it.
    tells_apart(&sandbox, "trixie", SPIRV);
}

#[test]
#[ignore = "needs root, apt, bubblewrap, mmdebstrap and a Debian mirror"]
fn rusticl_must_build_kernels() {
    tells_damage_apart(
        RUSTICL,
        "mesa-opencl-icd",
        "echo libm.so.6 >etc/OpenCL/vendors/rusticl.icd",
    );
}

#[test]
#[ignore = "needs root, apt, bubblewrap, mmdebstrap and a Debian mirror"]
fn a_loader_must_load_a_driver() {
    tells_damage_apart(
        LOADER,
        "ocl-icd-libopencl1",
        "cc -shared -o usr/lib/*/libOpenCL.so.1.0.0 -x c /dev/null",
    );
}

#[test]
#[ignore = "needs root, apt, bubblewrap, mmdebstrap and a Debian mirror"]
fn libclc_must_define_what_kernels_call() {
    let empty = r#"for module in $(find . -type f -name '*amdgcn*.bc'); do
        echo 'target triple = "amdgcn--amdhsa"' | llvm-as-14 -o $module; done"#;
    tells_damage_apart(LIBCLC, "libclc-14", empty);
}

#[test]
#[ignore = "needs root, apt, bubblewrap, mmdebstrap and a Debian mirror"]
fn rocms_device_libraries_must_be_whole() {
    tells_damage_apart(ROCM, "rocm-device-libs", "find . -name ocml.bc -delete");
}

#[test]
#[ignore = "needs clang 19"]
fn the_table_has_every_builtin_of_clangs_header() {
    let sandbox = Sandbox::new();
    sandbox.write("all.cl", "#include <opencl-c.h>\n");
    let mut clang = sandbox.program("clang-19");
    let header = Outcome::of(
        clang.args("-E -P -cl-std=CL1.2 -cl-no-stdinc -target spir64 all.cl".split(' ')),
    );
    let declared = regex::Regex::new(r"(\w+)\s*\([^()]").unwrap();
    let code = regex::Regex::new(r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)")
        .unwrap()
        .replace_all(&header.exits(0).stdout, "");
    let table = fs::read_to_string(in_repository("policies/probes/builtins.txt")).unwrap();
    let left_out = table
        .lines()
        .filter_map(|it| it.strip_prefix("# not tried:"))
        .flat_map(str::split_whitespace);
    let rows = table
        .lines()
        .filter(|it| it.starts_with(char::is_alphabetic))
        .filter_map(|it| it.split_whitespace().next());
    let known = Vec::from_iter(rows.chain(left_out).map(wildmatch::WildMatch::new));
    let names = BTreeSet::from_iter(declared.captures_iter(&code).map(|it| it[1].to_owned()));
    assert!(names.len() > 1000);
    assert_eq!(
        Vec::from_iter(names.iter().filter(|name| !known.iter().any(|it| it.matches(name)))),
        Vec::<&String>::new()
    );
}
