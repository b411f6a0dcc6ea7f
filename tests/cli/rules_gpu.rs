//! The rules about device libraries and GPU machine code.

use crate::support::stack::LIB;
use crate::support::{Deb, Sandbox, bitcode, check, code_object, fixture, linked};

fn libclc_with(module: &str) -> Deb {
    Deb::new("libclc-14", "all").file("usr/lib/clc/spirv64-mesa3d-.spv", fixture(module))
}

fn device_libs(major: u32, abi: u32) -> Deb {
    let path =
        |name: &str| format!("usr/lib/llvm-{major}/lib/clang/{major}/amdgcn/bitcode/{name}.bc");
    Deb::new(&format!("rocm-device-libs-{major}"), "amd64")
        .file(path("ockl"), bitcode("amdgcn-19"))
        .file(path("ocml"), bitcode("amdgcn-19"))
        .file(path(&format!("oclc_abi_version_{abi}")), bitcode("amdgcn-19"))
}

fn hip(version: &str) -> Deb {
    Deb::new("libamdhip64-5", "amd64")
        .version(version)
        .file(format!("{LIB}/libamdhip64.so.5"), linked("hip"))
}

fn with_code(deb: Deb, objects: &[&str]) -> Deb {
    objects.iter().fold(deb, |deb, name| deb.file(format!("usr/lib/{name}.co"), code_object(name)))
}

fn gpu_library(objects: &[&str]) -> Deb {
    let deb = Deb::new("libgpu1", "amd64").depends("libamdhip64-5");
    with_code(deb.file(format!("{LIB}/libgpu.so.1"), linked("needs-hip")), objects)
}

#[test]
fn spirv_imports_only_what_its_consumer_supplies() {
    const RULE: &str = "device-library-unresolved";
    check(&[libclc_with("gpu/imports.spv")])
        .fires(RULE, "error")
        .says("__clc_flush is reached from helper");
    check(&[libclc_with("gpu/imports-half.spv")]).fires(RULE, "warning");
    check(&[libclc_with("gpu/imports-unreached.spv")]).passes();
    check(&[libclc_with("bitcode/spirv64.spv")]).passes();
}

#[test]
fn device_libraries_have_the_abi_module_of_their_clang() {
    check(&[device_libs(21, 500)])
        .fires("device-library-abi-missing", "error")
        .says("oclc_abi_version_600.bc");
    check(&[device_libs(21, 600)]).passes();
    check(&[device_libs(21, 500).depends("abi-modules")])
        .is_clean()
        .leaves_unchecked("device-library-abi-missing", "abi-modules");
    check(&[device_libs(19, 400)]).passes();
    check(&[device_libs(19, 500)]).passes();
}

#[test]
fn the_runtime_is_new_enough_for_the_code_objects() {
    const RULE: &str = "gpu-code-newer-than-runtime";
    check(&[gpu_library(&["gfx1100-v6"]), hip("5.7.1-1")]).fires(RULE, "error");
    check(&[gpu_library(&["gfx1100-v6"]), hip("6.4.3-1")]).is_quiet_on(RULE);
    check(&[gpu_library(&["gfx1100-v5"]), hip("5.7.1-1")]).is_quiet_on(RULE);
    let renamed = hip("5.7.1-1").field("Package", "hip-runtime");
    check(&[gpu_library(&["gfx1100-v6"]).depends("hip-runtime"), renamed]).fires(RULE, "error");
    check(&[gpu_library(&["gfx1100-v6"])]).leaves_unchecked(RULE, "libamdhip64-5");
    let user = Deb::new("libuser1", "amd64")
        .depends("libhelper1, libamdhip64-6")
        .file(format!("{LIB}/libuser.so.1"), linked("needs-helper"));
    let helper = Deb::new("libhelper1", "amd64")
        .depends("libamdhip64-5")
        .file(format!("{LIB}/libhelper.so.1"), linked("needs-hip"));
    check(&[with_code(user, &["gfx1100-v6"]), helper, hip("5.7.1-1")])
        .leaves_unchecked(RULE, "libamdhip64-6");
}

#[test]
fn hip_opens_compressed_bundles_from_6_2() {
    const RULE: &str = "gpu-code-newer-than-runtime";
    let library = gpu_library(&[]).file("usr/lib/a.co", crate::support::container("code-v3.ccob"));
    check(&[library.clone(), hip("6.1.2-1")]).fires(RULE, "error").says("compressed offload");
    check(&[library, hip("6.2.0-1")]).is_quiet_on(RULE);
}

#[test]
fn a_needed_library_has_code_for_each_target_of_its_user() {
    const RULE: &str = "gpu-target-gap";
    let user = Deb::new("libuser1", "amd64")
        .depends("libhelper1")
        .file(format!("{LIB}/libuser.so.1"), linked("needs-helper"));
    let user = || with_code(user.clone(), &["gfx900-v4", "gfx1100-v5"]);
    let helper =
        Deb::new("libhelper1", "amd64").file(format!("{LIB}/libhelper.so.1"), linked("helper"));
    let with_helper = |objects| check(&[user(), with_code(helper.clone(), objects)]);
    with_helper(&["gfx900-v4"])
        .fires(RULE, "warning")
        .says("has code for gfx1100, and libhelper1 has none");
    with_helper(&["gfx900-v4", "gfx11-generic-v6"]).passes();
    with_helper(&[]).passes();
    let generic = with_code(user().without("gfx1100"), &["gfx11-generic-v6"]);
    check(&[generic, with_code(helper.clone(), &["gfx900-v4", "gfx1100-v5"])])
        .fires(RULE, "warning")
        .says("has code for gfx1101, gfx1102");
    let data =
        with_code(Deb::new("libhelper-data", "all").field("Source", "libhelper1"), &["gfx900-v4"]);
    check(&[user(), helper.clone().depends("libhelper-data"), data]).fires(RULE, "warning");
    check(&[user()]).leaves_unchecked(RULE, "libhelper1");
}

#[test]
fn the_declared_targets_are_those_of_the_code() {
    let declaring = |targets| {
        let deb = Deb::new("libgpu1", "amd64").field("X-Rocm-Gpu-Architecture", targets);
        check(&[with_code(deb, &["gfx90a-v5", "gfx1100-v5"])])
    };
    declaring("gfx90a gfx1100 gfx1030").fires("gpu-target-misdeclared", "warning").says("gfx1030");
    declaring("gfx90a").fires("gpu-target-misdeclared", "warning").says("gfx1100");
    declaring("gfx90a:xnack- gfx1100").passes();
}

#[test]
fn bitcode_for_a_cpu_is_in_a_package_of_that_architecture() {
    let holding = |architecture| {
        check(&[Deb::new("libjit1", architecture)
            .depends("libllvm14")
            .file("usr/lib/a.bc", bitcode("amd64-6"))])
    };
    holding("all").fires("bitcode-wrong-architecture", "error");
    holding("arm64").fires("bitcode-wrong-architecture", "error");
    holding("amd64").passes();
    let with_both = |name| {
        let deb =
            Deb::new(name, "amd64").depends("libllvm14").file("usr/lib/a.bc", bitcode("amd64-6"));
        check(&[deb.file("usr/lib/b.bc", bitcode("armhf-6"))])
    };
    with_both("cross-compiler").passes();
    with_both("libpocl2").fires("bitcode-wrong-architecture", "error");
}

#[test]
fn diff_shows_targets_gained_and_lost() {
    let sandbox = Sandbox::new();
    sandbox.add("old", &[gpu_library(&["gfx900-v4"])]).add("new", &[gpu_library(&["gfx1100-v5"])]);
    sandbox.run("diff old new").says("gfx900 -> gfx1100");
}
