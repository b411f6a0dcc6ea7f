//! The rules about a package's own bitcode.

use crate::support::stack::{LIB, hardened_libclc, libclc, libllvm, pocl};
use crate::support::{Deb, bitcode, check, elf, fixture};

#[test]
fn each_trace_of_hardening_is_named() {
    let outcome = check(&[libclc("libclc-19", "every-trace")]);
    outcome.finds(&["gpu-bitcode-hardening libclc-19"]).exits(2);
    let message = outcome.each("findings", "message")[0].as_str().unwrap().to_owned();
    assert_eq!(
        message,
        "-D_FORTIFY_SOURCE, -fcf-protection, -fsanitize=safe-stack, -fsanitize=shadow-call-stack, \
         -fstack-clash-protection, -fstack-protector, -fstack-protector*, -fstack-protector-all, \
         -fstack-protector-strong, -fzero-call-used-regs, -mbranch-protection, \
         -mspeculative-load-hardening in the device code of 1 of 1 module"
    );
}

#[test]
fn what_only_looks_like_hardening_is_quiet() {
    check(&[libclc("libclc-19", "no-trace")]).passes();
}

#[test]
fn hardening_in_code_for_the_host_is_quiet() {
    let deb = pocl(elf("uses-14"), "libllvm14")
        .file("usr/share/pocl/kernel-x86_64-other.bc", bitcode("amd64-14-ssp"));
    check(&[deb.file(format!("{LIB}/pocl/device.so"), elf("hardened")), libllvm()]).passes();
}

#[test]
fn many_hardened_modules_are_one_finding_whatever_their_names() {
    let deb = hardened_libclc()
        .file("usr/share/data", bitcode("amdgcn-6-ssp"))
        .file("usr/lib/clc/clean.bc", bitcode("amdgcn-14"));
    let outcome = check(&[deb]);
    outcome
        .finds(&["gpu-bitcode-hardening libclc-14"])
        .says("2 of 3 modules")
        .says("on 4 functions, such as halve, median_of_window");
    assert_eq!(
        outcome.each("findings", "paths"),
        [serde_json::json!(["usr/lib/clc/tahiti.bc", "usr/share/data"])]
    );
}

#[test]
fn embedded_modules_count_in_any_package() {
    for (content, extent) in
        [(elf("embeds"), "1 of 3 modules"), (fixture("bitcode/archive.a"), "1 of 2 modules")]
    {
        let deb =
            Deb::new("librocblas0", "amd64").depends("libllvm14").file("usr/lib/library", content);
        check(&[deb]).finds(&["gpu-bitcode-hardening librocblas0"]).says(extent);
    }
}

#[test]
fn a_damaged_embedded_module_is_unchecked() {
    let library = [elf("plain"), bitcode("amdgcn-14-ssp")[..2000].to_vec()].concat();
    let outcome = check(&[Deb::new("libfoo1", "amd64").file("usr/lib/libfoo.so.1", library)]);
    outcome
        .is_clean()
        .leaves_unchecked("gpu-bitcode-hardening", "usr/lib/libfoo.so.1: embedded bitcode");
}

#[test]
fn a_flag_that_clang_dropped_shows_on_the_recorded_command_line() {
    check(&[libclc("libclc-19", "amdgcn-19-recorded")])
        .finds(&["gpu-bitcode-hardening-recorded libclc-19"])
        .exits(0);
    check(&[libclc("libclc-19", "amdgcn-19-debug-flags")])
        .finds(&["gpu-bitcode-hardening-recorded libclc-19", "bitcode-debug-info libclc-19"]);
}

#[test]
fn a_recorded_flag_that_was_cancelled_or_left_a_trace_is_not_reported_as_dropped() {
    check(&[libclc("libclc-19", "amdgcn-19-negated")]).passes();
    check(&[libclc("libclc-19", "spir64-19-recorded")]).finds(&["gpu-bitcode-hardening libclc-19"]);
}

#[test]
fn a_module_that_is_cut_short_is_unreadable() {
    for whole in [bitcode("amdgcn-14"), fixture("bitcode/spirv64.spv")] {
        let deb = Deb::new("libclc-14", "all").file("usr/lib/clc/a", &whole[..1002]);
        check(&[deb]).finds(&["bitcode-unreadable libclc-14"]).says("cut short");
    }
}

#[test]
fn a_file_that_is_only_named_as_bitcode_is_not_unreadable() {
    check(&[Deb::new("bc-scripts", "all").file("usr/share/pi.bc", "scale = 20\n")]).passes();
    let empty = libclc("libclc-14", "amdgcn-14").file("usr/lib/clc/empty.bc", "");
    check(&[empty]).is_clean().leaves_unchecked("bitcode-unreadable", "usr/lib/clc/empty.bc");
}

#[test]
fn bitcode_needs_a_pin_in_the_name_a_path_or_a_relation() {
    let unpinned = libclc("rocm-device-libs", "amdgcn-14");
    let outcome = check(std::slice::from_ref(&unpinned));
    outcome.finds(&["bitcode-unpinned rocm-device-libs"]);
    assert_eq!(outcome.each("packages", "llvm"), ["14"]);
    check(&[unpinned.clone().field("Package", "rocm-device-libs-14")]).passes();
    check(&[unpinned.clone().field("Built-Using", "llvm-toolchain-14 (= 1:14.0.6-1)")]).passes();
    check(&[unpinned.clone().file("usr/lib/llvm-14/a", "")]).passes();
    check(&[unpinned.field("Breaks", "libllvm13").depends("llvm-libunwind1")])
        .finds(&["bitcode-unpinned rocm-device-libs"]);
}

#[test]
fn debug_information_is_reported_with_its_build_directory() {
    check(&[libclc("libclc-14", "amdgcn-14-debug")])
        .finds(&["bitcode-debug-info libclc-14"])
        .says("built in /build/libclc");
    check(&[libclc("libclc-14", "amdgcn-14")]).passes();
}

#[test]
fn bitcode_for_a_cpu_belongs_in_a_package_of_that_architecture() {
    let kernels = |architecture| {
        Deb::new("kernels", architecture).file("usr/lib/llvm-14/kernel.bc", bitcode("armhf-6"))
    };
    for architecture in ["all", "amd64", "armel"] {
        check(&[kernels(architecture)]).finds(&["bitcode-wrong-architecture kernels"]);
    }
    check(&[kernels("armhf")]).passes();
    let embedded = Deb::new("kernels", "amd64")
        .file("usr/lib/llvm-14/a.so", [elf("plain"), bitcode("armhf-6")].concat());
    check(&[embedded]).passes();
}

#[test]
fn a_device_library_ships_device_code() {
    let empty = |name| Deb::new(name, "all").file("usr/share/doc/copyright", "");
    check(&[empty("libclc-14")]).finds(&["device-library-empty libclc-14"]);
    check(&[empty("libclc-14").depends("libclc-14-dev")])
        .finds(&["device-library-empty libclc-14"]);
    check(&[empty("libclc-14-dev")]).passes();
    check(&[empty("libclc-amdgcn").field("Description", "Transitional package")]).passes();
    check(&[empty("rocm-device-libs").depends("rocm-device-libs-17")]).is_clean();
}

#[test]
fn a_postgresql_extension_is_pinned_by_its_relation_to_the_jit() {
    let extension = |field, relation: &str| {
        let deb = Deb::new("postgresql-17-a", "amd64").field(field, relation);
        check(&[deb.file("usr/lib/postgresql/17/lib/bitcode/a.bc", bitcode("amd64-14-ssp"))])
    };
    extension("Breaks", "postgresql-17-jit-llvm (<< 14)").is_quiet_on("bitcode-unpinned");
    extension("Depends", "postgresql-17-jit-llvm (>= 14)").is_quiet_on("bitcode-unpinned");
    extension("Depends", "postgresql-17").fires("bitcode-unpinned", "info");
}

#[test]
fn an_empty_spirv_file_in_a_device_library_is_unchecked() {
    check(&[libclc("libclc-14", "amdgcn-14").file("usr/lib/clc/spirv64-mesa3d-.spv", "")])
        .leaves_unchecked("bitcode-unreadable", "spirv64-mesa3d-.spv");
}
