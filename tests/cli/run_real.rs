//! `check --run`, on Debian's own packages.

use std::collections::BTreeSet;

use crate::support::{Outcome, Sandbox};

#[test]
#[ignore = "needs apt, bubblewrap and a Debian mirror"]
fn pocl_builds_and_runs_kernels_and_a_known_fault_is_confirmed_once() {
    let sandbox = Sandbox::new();
    let outcome =
        sandbox.json("check pocl-opencl-icd libamd-comgr2 --suite bookworm --probe opencl,comgr");
    assert_eq!(outcome.results_of("opencl"), ["passed"]);
    assert_eq!(outcome.results_of("comgr"), ["failed"]);
    outcome.fires("runtime-file-missing", "error").is_quiet_on("probe-failed");
    assert!(outcome.each("findings", "basis").contains(&"run".into()));
}

#[test]
#[ignore = "needs apt, bubblewrap, LLVM 15, AVX2 and a Debian mirror"]
fn a_pocl_whose_atomic_add_subtracts_is_stopped() {
    let sandbox = Sandbox::new();
    let repack = r#"mkdir upload; cd upload; apt-get download libpocl2 pocl-opencl-icd
        dpkg-deb -R libpocl2_*.deb ../p
        for module in ../p/usr/share/pocl/kernel-*-avx[25]*.bc; do
            llvm-dis-15 -o - $module | sed -E 's/(atomicrmw( volatile)?) add/\1 sub/' >../module
            llvm-as-15 -o $module ../module
        done
        dpkg-deb -Znone -b ../p libpocl2_*.deb"#;
    Outcome::of(sandbox.program("sh").args(["-ec", repack])).exits(0);
    let outcome = sandbox.json("check upload --suite bookworm --only-new --probe opencl");
    outcome.fires("probe-failed", "error").says("atomic_add");
    assert_eq!(outcome.novelty("probe-failed"), [Some(true)]);
}

#[test]
#[ignore = "needs apt, bubblewrap and a Debian mirror"]
fn rusticl_passes_though_it_refuses_an_option() {
    let outcome =
        Sandbox::new().json("check mesa-opencl-icd --suite bookworm --probe opencl,opencl-debug");
    assert_eq!(outcome.exits(0).results_of("opencl"), ["passed"]);
}

#[test]
#[ignore = "needs apt, bubblewrap and a Debian mirror"]
fn comgr_builds_a_kernel_that_needs_an_optimising_code_generator() {
    let kernel = "kernel void k(global float3 *p, int i) { float3 v = *p; v[i] += 1; *p = v; }";
    Sandbox::new().write("k.cl", kernel).run("try k.cl --suite bookworm --compiler comgr").exits(0);
}

#[test]
#[ignore = "needs apt, bubblewrap, qemu-user and a Debian mirror"]
fn another_architecture_is_emulated() {
    let outcome = Sandbox::new().json("check clinfo --suite bookworm --arch armhf --run");
    assert_eq!(outcome.exits(0).results_of("programs"), ["passed"]);
}

#[test]
#[ignore = "needs pocl-opencl-icd installed"]
fn the_installed_pocl_is_probed_where_it_is() {
    assert_eq!(Sandbox::new().json("check --installed --run").results_of("opencl"), ["passed"]);
}

#[test]
#[ignore = "needs apt, bubblewrap, LLVM 14 and a Debian mirror"]
fn the_stack_protector_in_libclc_fails_a_kernel() {
    let sandbox = Sandbox::new();
    with_and_without_the_stack_protector(&sandbox);
    let run =
        |deb| sandbox.json(&format!("check {deb} --suite bookworm --no-baseline --probe libclc"));
    assert_eq!(run("clean.deb").results_of("libclc"), ["passed"]);
    let leak = run("leak.deb");
    assert_eq!(leak.results_of("libclc"), ["failed"]);
    leak.fires("gpu-bitcode-hardening", "error")
        .says("error in backend")
        .is_quiet_on("probe-failed");
}

#[test]
#[ignore = "needs apt, bubblewrap and a Debian mirror"]
fn an_old_libclc_builds_for_each_gpu_and_what_it_lacks_is_named() {
    let outcome =
        Sandbox::new().json("check libclc-14 --suite bookworm --probe libclc,libclc-builtins");
    assert_eq!(outcome.results_of("libclc"), ["passed"]);
    outcome.fires("probe-failed", "error").says("lacks builtins: acos");
}

/// Writes `clean.deb` and `leak.deb`, each a later version of libclc-14.
pub fn with_and_without_the_stack_protector(sandbox: &Sandbox) {
    let repack = r#"set -e; apt-get download libclc-14; dpkg-deb -R libclc-14_*.deb p; cd p/usr/lib/clc
        sed -i 's/^Version: .*/&+test1/' $HOME/p/DEBIAN/control
        llvm-dis-14 -o - amdgcn--amdhsa.bc >../module; rm *.bc; llvm-as-14 -o amdgcn--amdhsa.bc ../module
        mv ../module $HOME; dpkg-deb -Znone -b $HOME/p $HOME/clean.deb
        sed 's/^attributes #[0-9]* = {/& sspstrong/' $HOME/module | llvm-as-14 -o amdgcn--amdhsa.bc
        dpkg-deb -Znone -b $HOME/p $HOME/leak.deb"#;
    Outcome::of(sandbox.program("sh").args(["-c", repack])).exits(0);
}

#[test]
#[ignore = "needs root, apt, bubblewrap, mmdebstrap and a Debian mirror"]
fn a_root_has_the_files_and_links_that_mmdebstrap_installs() {
    const LIST: &str =
        r"cd / && find etc usr var/lib/dpkg/alternatives ! -type d -printf '%y %p %l\n' | sort";
    let sandbox = Sandbox::new();
    for packages in ["clinfo,mawk", "pocl-opencl-icd"] {
        let mut ours = sandbox
            .command(&format!("try --suite trixie --format json --install {packages} -- sh -c"));
        let ours = Outcome::of(ours.arg(LIST)).exits(0).each("trials", "output").remove(0);
        let mut theirs = sandbox.program("mmdebstrap");
        theirs.args([
            "--quiet",
            "--variant=essential",
            &format!("--include={packages}"),
            "trixie",
            "/dev/null",
        ]);
        theirs.args([
            "http://deb.debian.org/debian",
            "--customize-hook",
            "chroot \"$1\" sh -c \"$LIST\" >$HOME/list",
        ]);
        Outcome::of(theirs.env("LIST", LIST).env("TMPDIR", "/tmp")).exits(0);
        // mmdebstrap's own settings.
        let is_of_a_package = |line: &&str| {
            !["/apt/", "hostname", "resolv.conf", "fstab", "policy-rc.d", "start-stop-daemon.REAL"]
                .iter()
                .any(|it| line.contains(it))
        };
        let theirs = sandbox.read("list");
        let [ours, theirs] = [ours.as_str().unwrap(), &theirs]
            .map(|it| BTreeSet::from_iter(it.lines().filter(is_of_a_package)));
        assert!(ours.len() > 1000);
        assert_eq!(Vec::from_iter(ours.symmetric_difference(&theirs)), Vec::<&&str>::new());
    }
}
