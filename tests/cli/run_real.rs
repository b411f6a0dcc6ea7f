//! `check --run`, on Debian's own packages.

use crate::support::{Outcome, Sandbox};

#[track_caller]
fn result_of(outcome: &Outcome, probe: &str) -> Vec<String> {
    let pairs = outcome.each("probes", "probe").into_iter().zip(outcome.each("probes", "result"));
    pairs.filter(|it| it.0 == probe).map(|it| it.1.as_str().unwrap().to_owned()).collect()
}

#[test]
#[ignore = "needs apt, bubblewrap and a Debian mirror"]
fn pocl_builds_and_runs_kernels_and_a_known_fault_is_confirmed_once() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.json("check pocl-opencl-icd libamd-comgr2 --suite bookworm --run");
    assert_eq!(result_of(&outcome, "opencl"), ["passed"]);
    assert_eq!(result_of(&outcome, "comgr"), ["failed"]);
    outcome.fires("runtime-file-missing", "error").is_quiet_on("probe-failed");
    assert!(outcome.each("findings", "basis").contains(&"run".into()));
}

#[test]
#[ignore = "needs apt, bubblewrap and a Debian mirror"]
fn rusticl_passes_though_it_refuses_an_option() {
    let outcome = Sandbox::new().json("check mesa-opencl-icd --suite bookworm --run");
    assert_eq!(result_of(outcome.exits(0), "opencl"), ["passed"]);
}

#[test]
#[ignore = "needs apt, bubblewrap, qemu-user and a Debian mirror"]
fn another_architecture_is_emulated() {
    let outcome = Sandbox::new().json("check clinfo --suite bookworm --arch armhf --run");
    assert_eq!(result_of(outcome.exits(0), "programs"), ["passed"]);
}

#[test]
#[ignore = "needs pocl-opencl-icd installed"]
fn the_installed_pocl_is_probed_where_it_is() {
    assert_eq!(result_of(&Sandbox::new().json("check --installed --run"), "opencl"), ["passed"]);
}

#[test]
#[ignore = "needs apt, bubblewrap, LLVM 14 and a Debian mirror"]
fn the_stack_protector_in_libclc_fails_a_kernel() {
    let sandbox = Sandbox::new();
    let repack = r#"set -e; apt-get download libclc-14; dpkg-deb -R libclc-14_*.deb p; cd p/usr/lib/clc
        llvm-dis-14 -o - amdgcn--amdhsa.bc >../module; rm *.bc; llvm-as-14 -o amdgcn--amdhsa.bc ../module
        mv ../module $HOME; dpkg-deb -Znone -b $HOME/p $HOME/clean.deb
        sed 's/^attributes #[0-9]* = {/& sspstrong/' $HOME/module | llvm-as-14 -o amdgcn--amdhsa.bc
        dpkg-deb -Znone -b $HOME/p $HOME/leak.deb"#;
    Outcome::of(sandbox.program("sh").args(["-c", repack])).exits(0);
    sandbox.write("site.toml", "[[probe]]\nid = 'libclc-builtins'\nfailure = ''\nselect = { package = 'none' }\nscript = ''");
    let run = |deb| {
        sandbox
            .json(&format!("check {deb} --suite bookworm --no-baseline --run --policy site.toml"))
    };
    assert_eq!(result_of(&run("clean.deb"), "libclc"), ["passed"]);
    let leak = run("leak.deb");
    assert_eq!(result_of(&leak, "libclc"), ["failed"]);
    leak.fires("gpu-bitcode-hardening", "error")
        .says("error in backend")
        .is_quiet_on("probe-failed");
}

#[test]
#[ignore = "needs apt, bubblewrap and a Debian mirror"]
fn an_old_libclc_builds_for_each_gpu_and_what_it_lacks_is_named_by_type() {
    let outcome = Sandbox::new().json("check libclc-14 --suite bookworm --run");
    assert_eq!(result_of(&outcome, "libclc"), ["passed"]);
    outcome.fires("probe-failed", "error").says("lacks builtins: acos(half), acosh(half)");
}
