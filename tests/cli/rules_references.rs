//! Whatever a GPU package names must resolve.

use crate::support::stack::LIB;
use crate::support::{Deb, bitcode, check, code_object, container, linked};

/// A GPU package, by its code object.
fn gpu(name: &str) -> Deb {
    Deb::new(name, "amd64").file(format!("usr/share/{name}/kernel.co"), code_object("gfx900-v4"))
}

fn library(deb: Deb, soname: &str, fixture: &str) -> Deb {
    deb.file(format!("{LIB}/{soname}"), linked(fixture))
}

fn hip(major: u32, fixture: &str) -> Deb {
    let deb = Deb::new(&format!("libamdhip64-{major}"), "amd64").version(&format!("{major}.4-1"));
    library(deb, &format!("libamdhip64.so.{major}"), fixture)
}

#[test]
fn any_gpu_package_must_pull_in_its_libraries_and_is_told_where_they_are() {
    let user = library(gpu("libgpu1"), "libgpu.so.1", "needs-hip");
    check(&[user.clone(), hip(5, "hip")])
        .fires("library-unresolved", "error")
        .says("Let `${shlibs:Depends}` bring libamdhip64-5");
    check(&[user.depends("libamdhip64-5"), hip(5, "hip")]).passes();
    check(&[library(Deb::new("libplain1", "amd64"), "libdriver.so.1", "needs-helper")]).passes();
}

#[test]
fn advice_follows_the_cause() {
    let user = library(gpu("libuser1"), "libdriver.so.1", "needs-helper").depends("libhelper1");
    let helper = Deb::new("libhelper1", "amd64");
    check(&[user.clone(), library(helper.clone(), "libhelper.so.2", "helper2")])
        .fires("library-unresolved", "error")
        .says("Rebuild against libhelper.so.2");
    check(&[user, helper.link(&format!("{LIB}/libhelper.so.1"), "libhelper.so.1.0")])
        .fires("library-unresolved", "error")
        .says("Fix the link /usr/lib/x86_64-linux-gnu/libhelper.so.1 in libhelper1");
}

#[test]
fn a_versioned_symbol_must_be_defined() {
    const RULE: &str = "symbol-unresolved";
    let with = |user, api| {
        let user = library(gpu("libuser1"), "libuser.so.1", user).depends("libapi1");
        check(&[user, library(gpu("libapi1"), "libapi.so.1", api)])
    };
    with("api-user", "api-old").fires(RULE, "error").says("libuser1 cannot resolve API_2");
    with("api-user", "api-hollow").fires(RULE, "error").says("second@API_2");
    with("api-user", "api-plain").fires(RULE, "warning");
    with("api-user", "api-new").passes();
    with("api-plain-user", "api-plain-old").passes();
}

#[test]
fn a_link_must_lead_somewhere() {
    const RULE: &str = "link-dangling";
    let dev = gpu("libgpu-dev").link(&format!("{LIB}/libhelper.so"), "libhelper.so.1");
    let helper = library(Deb::new("libhelper1", "amd64"), "libhelper.so.1", "helper");
    check(&[dev.clone(), helper.clone()]).fires(RULE, "warning").says("Add libhelper1 to Depends.");
    check(&[dev.clone().field("Recommends", "libhelper1"), helper.clone()]).fires(RULE, "info");
    check(&[dev.depends("libhelper1"), helper]).passes();
    check(&[gpu("libgpu1").link(&format!("{LIB}/libgpu.so.1"), "libgpu.so.1.0")])
        .fires(RULE, "error");
    check(&[gpu("libgpu1").link("usr/share/doc/libgpu1/jquery.js", "../../javascript/jquery.js")])
        .passes();
}

#[test]
fn what_cmake_and_pkg_config_require_must_be_pulled_in() {
    const RULE: &str = "dev-file-unresolved";
    let hip = Deb::new("libhip-dev", "amd64")
        .file(format!("{LIB}/cmake/hip/hip-config.cmake"), "\n")
        .file(format!("{LIB}/pkgconfig/hip.pc"), "Name: hip\n");
    let cmake =
        |text: &str| gpu("libfft-dev").file(format!("{LIB}/cmake/fft/fft-config.cmake"), text);
    let pkg_config =
        gpu("libfft-dev").file(format!("{LIB}/pkgconfig/fft.pc"), "Requires: hip >= 5\n");
    for dev in [cmake("find_dependency(hip)\n"), pkg_config] {
        check(&[dev.clone(), hip.clone()])
            .fires(RULE, "warning")
            .says("Add libhip-dev to Depends.");
        check(&[dev.depends("libhip-dev"), hip.clone()]).passes();
    }
    check(&[cmake("if(WITH_HIP)\nfind_dependency(hip)\nendif()\nfind_dependency(Threads)\n")])
        .passes();
}

#[test]
fn an_imported_targets_include_directory_must_exist() {
    let dev = |directory: &str| {
        let text = format!(
            "set_target_properties(a PROPERTIES INTERFACE_INCLUDE_DIRECTORIES \"{directory}\")"
        );
        check(&[gpu("liba-dev")
            .file("usr/lib/cmake/a/a-config.cmake", text)
            .file("usr/include/a/a.h", "1")])
    };
    dev("/opt/rocm/include").fires("dev-file-unresolved", "warning").says("/opt/rocm/include");
    dev("/usr/include/a;/usr/include").passes();
    dev("$<$<BOOL:0>:/no;/no>").passes();
}

#[test]
fn a_program_may_probe_for_nvidias_libraries() {
    let probing = |soname: &str| {
        let mut program = linked("api-plain-user");
        let import = program.windows(7).position(|it| it == b"second\0").unwrap();
        program[import..import + 6].copy_from_slice(b"dlopen");
        program.extend(format!("\0{soname}\0").bytes());
        check(&[library(gpu("tool").file("usr/bin/tool", program), "libapi.so.1", "api-plain")])
    };
    probing("libcudart.so.12").is_quiet_on("library-unresolved");
    probing("libhiprtc.so.6").fires("library-unresolved", "warning");
}

#[test]
fn advice_names_the_package_of_the_same_llvm() {
    let config = |major: u32, name: &str| {
        format!("usr/lib/llvm-{major}/lib/cmake/{name}/{name}Config.cmake")
    };
    let llvm =
        |major| Deb::new(&format!("llvm-{major}-dev"), "amd64").file(config(major, "LLVM"), "\n");
    let lld = gpu("liblld-21-dev").file(config(21, "LLD"), "find_package(LLVM REQUIRED)\n");
    check(&[lld, llvm(19), llvm(21)])
        .fires("dev-file-unresolved", "warning")
        .says("Add llvm-21-dev to");
}

#[test]
fn a_driver_comes_with_an_icd_file() {
    let driver = library(Deb::new("vendor-icd", "amd64"), "libhelper.so.1", "helper")
        .field("Provides", "opencl-icd");
    check(std::slice::from_ref(&driver)).fires("icd-missing", "error");
    let common = Deb::new("vendor-common", "all")
        .field("Source", "vendor-icd")
        .file("etc/OpenCL/vendors/a.icd", "libhelper.so.1\n");
    check(&[driver.depends("vendor-common"), common]).passes();
}

#[test]
fn device_libraries_have_the_modules_of_every_program() {
    let with = |modules: &[&str]| {
        let path = |name| format!("usr/lib/llvm-21/lib/clang/21/amdgcn/bitcode/{name}.bc");
        let all = ["ockl", "oclc_abi_version_600"].iter().chain(modules);
        check(&[all.fold(Deb::new("rocm-device-libs-21", "amd64"), |deb, name| {
            deb.file(path(name), bitcode("amdgcn-19"))
        })])
    };
    with(&[]).fires("device-library-incomplete", "error").says("lacks ocml.bc");
    with(&["ocml", "oclc_finite_only_on"])
        .fires("device-library-incomplete", "error")
        .says("oclc_finite_only_off.bc");
    with(&["ocml", "oclc_finite_only_on", "oclc_finite_only_off"]).passes();
}

#[test]
fn a_library_has_its_data_for_each_gpu_of_its_code() {
    let with = |gpus: &[&str]| {
        let blas = Deb::new("librocblas4", "amd64")
            .file(format!("{LIB}/librocblas.so.4"), container("fatbin.so"));
        check(&[gpus.iter().fold(blas, |deb, gpu| {
            deb.file(format!("{LIB}/rocblas/library/TensileLibrary_lazy_{gpu}.dat"), "data")
                .file(
                    format!("{LIB}/rocblas/library/Kernels.so-000-gfx900.hsaco"),
                    code_object("gfx900-v4"),
                )
                .file(
                    format!("{LIB}/rocblas/library/Kernels.so-000-gfx1100.hsaco"),
                    code_object("gfx1100-v5"),
                )
        })])
    };
    with(&["gfx900"])
        .fires("gpu-data-missing", "warning")
        .says("has code for gfx1100, and no Tensile library");
    with(&["gfx900", "gfx1100"]).passes();
}

#[test]
fn a_code_object_file_keeps_its_symbol_table() {
    let with = |name| {
        check(&[Deb::new("libkernels1", "amd64").file("usr/lib/a.hsaco", code_object(name))])
    };
    with("gfx900-stripped").fires("gpu-code-stripped", "warning");
    with("gfx900-v4").passes();
}

#[test]
fn one_file_loads_one_hip_runtime() {
    let user = library(gpu("libgpu1"), "libgpu.so.1", "needs-hip-and-helper")
        .depends("libamdhip64-5, libhelper1");
    let helper = |fixture| {
        library(Deb::new("libhelper1", "amd64"), "libhelper.so.1", fixture).depends("libamdhip64-6")
    };
    let with = |fixture| check(&[user.clone(), helper(fixture), hip(5, "hip"), hip(6, "hip6")]);
    with("helper-on-hip6").fires("runtime-loaded-twice", "warning").says("libamdhip64.so.6");
    with("helper").is_quiet_on("runtime-loaded-twice");
}
