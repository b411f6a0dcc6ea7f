//! The five incidents that the tool exists for: broken fires, and fixed is quiet.

use crate::support::stack::{LIB, libclc, libllvm, mesa, pocl, pocl_armhf};
use crate::support::{Deb, Sandbox, bitcode, check, elf, elf_with, in_repository};

#[test]
fn libclc_with_the_stack_protector_of_2018() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(in_repository("fixtures/demo"), sandbox.path("demo")).unwrap();
    let outcome = sandbox.json("check demo");
    outcome
        .finds(&["gpu-bitcode-hardening libclc-amdgcn", "bitcode-unpinned libclc-amdgcn"])
        .says("904718")
        .exits(2);
    sandbox.run("check demo --fail-on none").says("attribute sspstrong on 2 functions").exits(0);
    sandbox.add("fixed", &[libclc("libclc-amdgcn", "amdgcn-6")]);
    sandbox.json("check fixed --context demo").finds(&["bitcode-unpinned libclc-amdgcn"]).exits(0);
}

#[test]
fn pocl_on_armhf_with_llvm_11() {
    check(&[pocl_armhf("uses-11-armhf", "libllvm11")])
        .finds(&["pocl-armhf-llvm-crash libpocl2"])
        .says("974797")
        .exits(2);
    check(&[pocl_armhf("uses-9-armhf", "libllvm9")]).is_clean();
    check(&[pocl(elf("uses-11"), "libllvm11")]).is_clean();
}

#[test]
fn pocl_with_cuda_on_llvm_11() {
    for (path, content) in [
        (format!("{LIB}/pocl/libpocl-devices-cuda.so"), elf("plain")),
        ("usr/share/pocl/kernel-nvptx64.bc".into(), bitcode("nvptx64-6")),
    ] {
        check(&[pocl(elf("uses-11"), "libllvm11").file(&path, content.clone())])
            .finds(&["pocl-cuda-llvm-crash libpocl2"])
            .exits(0);
        check(&[pocl(elf("uses-14"), "libllvm14").file(&path, content)]).is_clean();
    }
}

#[test]
fn pocl_on_llvm_11_with_its_nvptx_kernels_in_another_package() {
    let common = Deb::new("libpocl2-common", "all")
        .field("Source", "pocl")
        .file("usr/share/pocl/kernel-nvptx64.bc", bitcode("nvptx64-6"));
    let outcome = check(&[pocl(elf("uses-11"), "libllvm11, libpocl2-common"), common]);
    outcome.finds(&["pocl-cuda-llvm-crash libpocl2-common", "bitcode-unpinned libpocl2-common"]);
    assert!(outcome.each("unchecked", "rule").is_empty());
}

#[test]
fn pocl_asking_a_release_llvm_for_its_debug_option() {
    let driver = |library, version| {
        pocl(elf_with(library, "POCL_DEBUG_LLVM_PASSES"), "libllvm14").version(version)
    };
    let fires = ["pocl-debug-passes-crash libpocl2"];
    check(&[driver("uses-14", "6.0-6"), libllvm()]).finds(&fires);
    check(&[driver("uses-14", "1:3.1-3")]).finds(&fires);
    check(&[driver("uses-14", "7.1-9"), libllvm()]).finds(&fires);
    check(&[pocl(elf("uses-14"), "libllvm14"), libllvm()]).passes();
    let assertions = libllvm()
        .without("libLLVM")
        .file(format!("{LIB}/libLLVM-14.so.1"), elf("libllvm-14-assertions"));
    check(&[driver("uses-14-assertions", "3.1-3"), assertions]).passes();
}

#[test]
fn clover_with_llvm_3_9() {
    check(&[mesa("uses-3.9", "libllvm3.9")])
        .finds(&["clover-llvm39-crash mesa-opencl-icd"])
        .exits(2);
    check(&[mesa("uses-4", "libllvm4.0")]).is_clean();
    check(&[mesa("uses-4", "libllvm4.0, libclc-amdgcn"), libclc("libclc-amdgcn", "amdgcn-6")])
        .finds(&["bitcode-newer-than-reader mesa-opencl-icd", "bitcode-unpinned libclc-amdgcn"]);
}
