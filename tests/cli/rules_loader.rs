//! The rules that predict what ld.so does, and the roles that come from content.

use crate::support::repository::{SUITE, repository_with_contents};
use crate::support::stack::{LIB, libllvm};
use crate::support::{Deb, Outcome, bitcode, check, elf, elf_with, linked};

const UNRESOLVED: &str = "library-unresolved";

/// Only its ICD file makes it a driver.
fn driver(library: Vec<u8>) -> Deb {
    Deb::new("acme-cl", "amd64")
        .field("Provides", "opencl-icd")
        .file("etc/OpenCL/vendors/acme.icd", "libdriver.so.1\n")
        .file(format!("{LIB}/libdriver.so.1"), library)
}

fn with_helper_in(deb: Deb, directory: &str) -> Outcome {
    check(&[deb.file(format!("{directory}/libhelper.so.1"), linked("helper"))])
}

#[test]
fn a_needed_library_is_in_a_default_directory_of_its_architecture() {
    let needy = || driver(linked("needs-helper"));
    check(&[needy()]).fires(UNRESOLVED, "error").says("libhelper.so.1");
    with_helper_in(needy(), LIB).passes();
    with_helper_in(needy(), "lib").passes();
    check(&[needy().file(format!("{LIB}/libhelper.so.1"), "INPUT(-lc)")])
        .fires(UNRESOLVED, "error")
        .says("is no ELF file for this architecture");
    with_helper_in(needy(), "usr/lib/aarch64-linux-gnu").fires(UNRESOLVED, "error");
    with_helper_in(needy(), &format!("{LIB}/private"))
        .fires(UNRESOLVED, "error")
        .says("where the loader does not find it");
}

#[test]
fn a_vendors_postinst_may_write_the_configuration() {
    let vendor = |postinst: &str| {
        let driver = Deb::new("acme-cl", "amd64")
            .field("Provides", "opencl-icd")
            .field("Provides", "opencl-icd")
            .file("opt/acme/libdriver.so.1", linked("needs-helper"));
        with_helper_in(driver.postinst(postinst), "opt/acme")
    };
    let icd = "true && (echo /opt/acme/libdriver.so.1 > /etc/OpenCL/vendors/acme.icd)\n";
    vendor(&format!("{icd}echo /opt/acme >>/etc/ld.so.conf.d/acme.conf\n")).passes();
    vendor(icd).fires(UNRESOLVED, "error");
    vendor("echo see /etc/OpenCL/vendors/acme.icd\n").fires("icd-missing", "error");
}

#[test]
fn a_library_may_come_through_an_alternative() {
    let install = format!("update-alternatives --install /{LIB}/libhelper.so.1 helper");
    let linking =
        |target| driver(linked("needs-helper")).postinst(&format!("{install} {target} 5"));
    with_helper_in(linking("/opt/acme/libhelper.so.1"), "opt/acme").passes();
    with_helper_in(linking("/opt/gone/libhelper.so.1"), "opt/acme").fires(UNRESOLVED, "error");
}

#[test]
fn runpath_rpath_and_the_loaders_configuration_are_followed() {
    let private = &format!("{LIB}/private");
    with_helper_in(driver(linked("runpath")), private).passes();
    with_helper_in(driver(linked("rpath")), private).passes();
    with_helper_in(driver(linked("runpath")).link(private, "/opt/acme"), "opt/acme").passes();
    let configured =
        |text: &str| driver(linked("needs-helper")).file("etc/ld.so.conf.d/acme.conf", text);
    with_helper_in(configured("/opt/acme # ours\n"), "opt/acme").passes();
    with_helper_in(configured("include /etc/acme/*.conf\n"), "opt/acme")
        .leaves_unchecked(UNRESOLVED, "acme.conf");
    with_helper_in(configured("# /opt/acme\n"), "opt/acme").fires(UNRESOLVED, "error");
}

#[test]
fn a_plugin_may_need_the_plugin_beside_it() {
    let with_plugin =
        || driver(elf("plain")).file("usr/lib/acme/plugin.so", linked("needs-helper"));
    with_helper_in(with_plugin(), "usr/lib/acme").passes();
    with_helper_in(with_plugin(), "usr/lib/other").fires(UNRESOLVED, "error");
}

#[test]
fn a_dependency_that_is_only_named_for_a_library_proves_nothing() {
    let needy = || driver(linked("needs-helper"));
    check(&[needy().depends("libhelper1")]).leaves_unchecked(UNRESOLVED, "libhelper1");
    check(&[needy().depends("acme-extras")]).leaves_unchecked(UNRESOLVED, "acme-extras");
    check(&[needy().depends("libhelper1"), Deb::new("libhelper1", "amd64")])
        .fires(UNRESOLVED, "error");
}

#[test]
fn a_library_is_found_two_unknown_packages_away() {
    let far = Deb::new("far", "amd64").file(format!("{LIB}/libhelper.so.1"), linked("helper"));
    let near = Deb::new("near", "amd64").depends("far");
    check(&[driver(linked("needs-helper")).depends("near"), near, far]).passes();
}

#[test]
fn what_a_driver_loads_by_name_is_pulled_in() {
    let ocloc = Deb::new("intel-ocloc", "amd64")
        .file(format!("{LIB}/libocloc.so"), elf_with("plain", "\0libigc.so.2\0"));
    check(std::slice::from_ref(&ocloc)).fires(UNRESOLVED, "error").says("libigc.so.2");
    check(&[ocloc.depends("libigc2")]).is_quiet_on(UNRESOLVED);
}

#[test]
fn opencl_clang_is_not_taken_for_the_icd_loader() {
    let library = elf_with("plain", "\0libigc.so.2\0");
    let ocloc = Deb::new("intel-ocloc", "amd64")
        .depends("libopencl-clang14")
        .file(format!("{LIB}/libocloc.so"), library);
    check(&[ocloc]).leaves_unchecked(UNRESOLVED, "libopencl-clang14");
}

#[test]
fn an_executable_stack_is_an_error_with_a_libc_that_refuses_it() {
    const RULE: &str = "library-executable-stack";
    let with_libc = |library, version| {
        check(&[driver(library).depends("libc6"), Deb::new("libc6", "amd64").version(version)])
    };
    with_libc(linked("execstack"), "2.36-9").fires(RULE, "warning");
    with_libc(linked("execstack"), "2.41-12").fires(RULE, "error");
    with_libc(elf("plain"), "2.41-12").passes();
}

#[test]
fn two_copies_of_llvm_or_clang_clash() {
    const RULE: &str = "llvm-option-clash";
    let on_llvm = |library| driver(library).depends("libllvm14");
    let other = Deb::new("mesa-opencl-icd", "amd64")
        .depends("libllvm14, libclang-cpp14")
        .file(format!("{LIB}/libother.so.1"), linked("needs-llvm-and-clang"));
    check(&[on_llvm(linked("static-and-shared")), libllvm()]).fires(RULE, "warning");
    check(&[on_llvm(linked("static-clang")), other.clone(), libllvm()]).fires(RULE, "warning");
    check(&[on_llvm(linked("static-clang")), libllvm()]).is_quiet_on(RULE);
    check(&[on_llvm(elf("uses-14")), other, libllvm()]).is_quiet_on(RULE);
}

#[test]
fn bitcode_in_a_data_package_counts_for_its_driver() {
    const RULE: &str = "bitcode-newer-than-reader";
    let with_data = |data: Deb, module| {
        let data = data.file("usr/share/acme/a.bc", bitcode(module));
        check(&[driver(elf("uses-14")).depends("libllvm14, acme-data"), data, libllvm()])
    };
    with_data(Deb::new("acme-data", "all"), "amdgcn-19").fires(RULE, "error");
    with_data(Deb::new("acme-data", "arm64").field("Multi-Arch", "foreign"), "amdgcn-19")
        .fires(RULE, "error");
    with_data(Deb::new("acme-data", "all"), "amdgcn-14").is_quiet_on(RULE);
}

#[test]
fn the_most_favourable_version_is_not_assumed() {
    let data = |version, module| {
        Deb::new("acme-data", "all").version(version).file("usr/share/a.bc", bitcode(module))
    };
    let user = driver(elf("uses-14")).depends("libllvm14, acme-data");
    check(&[user, data("1", "amdgcn-19"), data("2", "amdgcn-14"), libllvm()])
        .fires("bitcode-newer-than-reader", "error");
}

#[test]
fn comgr_without_its_header_is_an_error() {
    const HEADER: &str = "usr/lib/llvm-14/lib/clang/14.0.6/include/opencl-c-base.h";
    let comgr = Deb::new("libamd-comgr2", "amd64")
        .file(format!("{LIB}/libamd_comgr.so.2"), elf_with("uses-14", &format!("\0/{HEADER}\0")));
    let headers = Deb::new("libclang-common-14-dev", "amd64").file(HEADER, "");
    check(&[comgr.clone().depends("libllvm14"), libllvm()]).fires("runtime-file-missing", "error");
    check(&[comgr.depends("libllvm14, libclang-common-14-dev"), headers, libllvm()]).passes();
}

#[test]
fn the_library_of_an_icd_file_is_judged_whatever_its_source() {
    let library = Deb::new("libother1", "amd64")
        .file(format!("{LIB}/libdriver.so.1"), linked("needs-helper"));
    check(&[driver(vec![]).without("libdriver").depends("libother1"), library])
        .fires(UNRESOLVED, "error");
}

#[test]
fn origin_is_the_directory_of_the_link_by_which_a_library_is_opened() {
    let linked_driver = || {
        Deb::new("acme-cl", "amd64")
            .field("Provides", "opencl-icd")
            .file("etc/OpenCL/vendors/acme.icd", "libdriver.so.1\n")
            .file("opt/acme/libdriver.so.1", linked("runpath"))
            .link(&format!("{LIB}/libdriver.so.1"), "/opt/acme/libdriver.so.1")
    };
    with_helper_in(linked_driver(), &format!("{LIB}/private")).passes();
    with_helper_in(linked_driver(), "opt/acme/private").fires(UNRESOLVED, "error");
}

#[test]
fn a_library_that_only_a_name_promises_concerns_no_rule_about_llvm() {
    let needy = |depends| check(&[driver(linked("needs-helper")).depends(depends)]);
    needy("libhelper1")
        .leaves_unchecked(UNRESOLVED, "libhelper1")
        .is_quiet_on("llvm-major-mismatch");
    needy("libhelper1, kernels").leaves_unchecked("llvm-major-mismatch", "kernels");
}

#[test]
fn the_links_of_the_merge_into_usr_lead_nowhere_else() {
    let needy = || driver(linked("needs-helper"));
    with_helper_in(needy().link("lib", "usr/lib"), LIB).passes();
    let helper = format!("/{LIB}/libhelper.so.1");
    with_helper_in(needy().link("lib/x86_64-linux-gnu/libhelper.so.1", &helper), LIB).passes();
}

#[test]
fn a_library_whose_dynamic_segment_is_lost_is_unchecked() {
    const SEGMENT_COUNT: usize = 56;
    let mut library = linked("needs-helper");
    library[SEGMENT_COUNT] = 0;
    check(&[driver(library)]).leaves_unchecked(UNRESOLVED, "dynamic segment");
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_library_package_that_the_suite_lacks_may_have_any_soname() {
    let depending = |name| {
        let sandbox = repository_with_contents(&[Deb::new("other", "amd64")]);
        sandbox.add("new", &[driver(linked("needs-helper")).depends(name)]);
        sandbox.json(&format!("check new {SUITE}"))
    };
    depending("libacme-runtime1")
        .fires("dependency-unsatisfiable", "error")
        .leaves_unchecked(UNRESOLVED, "libacme-runtime1");
    depending("acme-data").fires(UNRESOLVED, "error");
}
