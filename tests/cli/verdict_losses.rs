//! Losses that keep a name, a path or a package in place.

use crate::baseline::plain;
use crate::support::stack::LIB;
use crate::support::{Deb, bitcode, check_upload, linked};

const DROPPED: &str = "file-dropped";

#[test]
fn a_lost_interface_is_an_error_with_the_same_upstream_version() {
    let losing = |path: &str, version| {
        check_upload(&[plain("1.0-1").file(path, "Name: a")], &[plain(version)], &[])
    };
    for path in
        ["usr/bin/a", "usr/include/a.h", "usr/lib/pkgconfig/a.pc", "usr/lib/cmake/a/a-config.cmake"]
    {
        losing(path, "1.0-2").fires(DROPPED, "error");
    }
    losing("usr/lib/pkgconfig/a.pc", "1.1-1").fires(DROPPED, "warning");
    losing("usr/share/a/notes.pc", "1.0-2").fires(DROPPED, "warning");
    // Another source has taken the file over.
    let (old, heir) =
        ([plain("1.0-1").file("usr/bin/a", "1")], Deb::new("heir", "all").file("usr/bin/a", "1"));
    check_upload(&old, &[plain("1.0-2").depends("heir")], &[heir]).passes();
}

#[test]
fn a_file_of_the_same_name_elsewhere_is_lost() {
    let at = |version, directory: &str| {
        Deb::new("libapi1", "amd64")
            .version(version)
            .file(format!("{directory}/libapi.so.1"), linked("api-plain"))
    };
    check_upload(&[at("1.0-1", LIB)], &[at("1.1-1", &format!("usr/{LIB}"))], &[])
        .fires(DROPPED, "warning");
    check_upload(&[at("1.0-1", "usr/lib")], &[at("1.1-1", LIB)], &[]).passes();
}

#[test]
fn new_gpus_do_not_make_up_for_lost_ones() {
    let with = |version, gpus: &[&str]| {
        let modules = gpus
            .iter()
            .map(|it| format!("oclc_isa_version_{it}"))
            .chain(["ocml", "ockl"].map(str::to_owned));
        let deb = Deb::new("rocm-device-libs-19", "amd64").version(version);
        [modules.fold(deb, |deb, name| {
            deb.file(format!("usr/lib/amdgcn/bitcode/{name}.bc"), bitcode("amdgcn-19"))
        })]
    };
    check_upload(&with("6.0-1", &["803"]), &with("6.1-1", &["1201"]), &[])
        .fires(DROPPED, "warning")
        .says("803");
    check_upload(&with("6.0-1", &["803"]), &with("6.1-1", &["803", "1201"]), &[])
        .is_quiet_on(DROPPED);
}

#[test]
fn an_emptied_package_has_lost_its_files_unless_it_says_so() {
    let empty = |version| {
        Deb::new("python3-api", "all")
            .version(version)
            .file("usr/share/doc/python3-api/copyright", "1")
    };
    let old = [empty("1.0-1").file("usr/lib/python3/dist-packages/api.py", "1")];
    check_upload(&old, &[empty("1.1-1")], &[]).fires(DROPPED, "warning");
    check_upload(&old, &[empty("1.1-1").field("Section", "oldlibs")], &[]).passes();
}

#[test]
fn a_file_that_stops_being_what_it_was_is_damaged() {
    let with = |version, content: &[u8]| [plain(version).file("usr/bin/a", content)];
    let old = with("1.0-1", b"#!/bin/sh\n");
    check_upload(&old, &with("1.0-2", &[0; 600]), &[])
        .fires("file-damaged", "error")
        .says("a in the wrong format");
    check_upload(&old, &with("1.1-1", b"<html>"), &[]).fires("file-damaged", "error");
    check_upload(&old, &with("1.0-2", &linked("helper")), &[]).passes();
}

#[test]
fn a_control_field_is_lost_or_weakened() {
    const RULE: &str = "field-dropped";
    let archive = [Deb::new("other", "all")];
    let from = |(field, value), new: Deb| {
        check_upload(&[plain("1.0-1").field(field, value)], &[new], &archive)
    };
    let same = ("Multi-Arch", "same");
    from(same, plain("1.1-1")).fires(RULE, "warning").says("libapi1 lost `Multi-Arch: same`");
    from(same, plain("1.1-1").field("Multi-Arch", "foreign")).fires(RULE, "warning");
    from(same, plain("1.1-1").field("Multi-Arch", "Same")).passes();
    from(("Pre-Depends", "other"), plain("1.0-2").depends("other")).fires(RULE, "warning");
    from(("Recommends", "other"), plain("1.0-2")).fires(RULE, "warning");
    from(("Recommends", "other"), plain("1.0-2").depends("other")).passes();
    from(("Conflicts", "other"), plain("1.1-1")).fires(RULE, "warning");
    from(("Breaks", "other (<< 0.5)"), plain("1.1-1")).passes();
}

#[test]
fn a_dropped_conffile_must_be_removed() {
    let old = [plain("1.0-1").file("etc/api.conf", "1").script("conffiles", "/etc/api.conf\n")];
    let upload = |new| check_upload(&old, &[new], &[]);
    upload(plain("1.1-1"))
        .fires("conffile-left-behind", "warning")
        .says("rm_conffile /etc/api.conf 1.1-1~");
    upload(
        plain("1.1-1")
            .postinst("dpkg-maintscript-helper rm_conffile /etc/api.conf 1.1-1\\~ -- \"$@\"\n"),
    )
    .passes();
    upload(plain("1.1-1").script("conffiles", "remove-on-upgrade /etc/api.conf\n")).passes();
    upload(old[0].clone().version("1.1-1")).passes();
}

#[test]
fn a_lost_header_counts_if_another_still_includes_it() {
    const RULE: &str = "header-dropped";
    let with = |version, text: &str| {
        Deb::new("libapi-dev", "all").version(version).file("usr/include/api/a.h", text)
    };
    let (plain, guarded) = ("#include <api/b.h>\n", "int a;\n#ifdef B\n#include \"b.h\"\n#endif\n");
    let old = [with("1.0-1", plain).file("usr/include/api/b.h", "int b;\n")];
    check_upload(&old, &[with("1.1-1", plain)], &[]).fires(RULE, "error").says("api/b.h");
    check_upload(&old, &[with("1.1-1", guarded)], &[]).fires(RULE, "warning");
    check_upload(&old, &[with("1.1-1", "#include <stdio.h>\n")], &[]).passes();
    let front =
        Deb::new("libfront-dev", "all").depends("libapi-dev").file("usr/include/front.h", plain);
    check_upload(&old, &[with("1.1-1", "int a;\n")], &[front])
        .fires("breaks-reverse-dependency", "error")
        .says(RULE);
}

#[test]
fn replaces_does_not_carry_a_file_across_the_usr_merge_and_a_diversion_does() {
    const RULE: &str = "file-moved-without-replaces";
    let old = [plain("1.0-1").file("lib/udev/a.rules", "1")];
    let taker =
        |path| Deb::new("api-data", "all").field("Source", "api").version("1.0-2").file(path, "1");
    let upload = |data: Deb| check_upload(&old, &[plain("1.0-2"), data], &[]);
    upload(taker("usr/lib/udev/a.rules").field("Replaces", "libapi1"))
        .fires(RULE, "error")
        .says("`Conflicts: libapi1");
    upload(taker("usr/lib/udev/a.rules").field("Conflicts", "libapi1 (<< 1.0-2~)")).passes();
    upload(taker("lib/udev/a.rules").field("Conflicts", "libapi1:i386")).fires(RULE, "error");
    upload(
        taker("lib/udev/a.rules")
            .script("preinst", "dpkg-divert --add --rename /lib/udev/a.rules\n"),
    )
    .passes();
}

#[test]
fn a_package_that_is_not_for_gpus_is_faulted_for_new_references_only() {
    let dev = |version, target| plain(version).link(&format!("{LIB}/libapi.so"), target);
    let (good, bad) = ("libapi.so.1", "libapi.so.2");
    check_upload(&[dev("1-1", good)], &[dev("2-1", bad)], &[]).fires("link-dangling", "error");
    check_upload(&[dev("1-1", bad)], &[dev("2-1", bad)], &[]).passes();
}

#[test]
fn a_file_of_a_build_type_may_be_renamed_and_not_lost() {
    let export =
        |version, name| plain(version).file(format!("{LIB}/cmake/a/aTargets{name}.cmake"), "#");
    check_upload(&[export("1-1", "-none")], &[export("1-2", "-release")], &[]).passes();
    check_upload(&[export("1-1", "-none")], &[plain("2-1")], &[]).fires("file-dropped", "warning");
}

#[test]
fn a_link_and_a_directory_may_become_each_other() {
    let user = |deb: Deb| deb.file("usr/include/user.h", "#include <a/a.h>\n");
    let real = |version| {
        user(plain(version)).file("usr/include/a/a.h", "int a;").file("usr/include/b/a.h", "int a;")
    };
    let linked = |version| {
        user(plain(version)).link("usr/include/a", "b").file("usr/include/b/a.h", "int a;")
    };
    check_upload(&[real("1-1")], &[linked("1-2")], &[]).passes();
    check_upload(&[linked("1-1")], &[real("1-2")], &[]).passes();
}

#[test]
fn a_directory_may_not_be_closed_nor_a_program_lose_its_architecture() {
    let closed = |version| {
        Deb::new("data", "all")
            .version(version)
            .mode(0o754)
            .entry("usr/share/a", tar::EntryType::Directory, "")
            .file("usr/share/a/b", "1")
    };
    check_upload(&[closed("1-1").mode(0o755)], &[closed("1-2")], &[])
        .fires("file-damaged", "warning");
    check_upload(&[closed("1-1")], &[closed("1-2")], &[]).passes();
    let independent = |version| plain(version).field("Architecture", "all");
    check_upload(&[plain("1-1")], &[independent("1-2")], &[]).fires("file-damaged", "error");
    check_upload(&[independent("1-1")], &[independent("1-2")], &[]).passes();
}

#[test]
fn a_provided_name_is_not_kept_by_a_sibling_that_was_there() {
    let loader = |version, names| plain(version).field("Provides", names);
    check_upload(&[loader("1-1", "cl-1.2, cl-2.0")], &[loader("1-2", "cl-1.2")], &[])
        .fires("dependency-dropped", "warning");
    check_upload(&[loader("1-1", "cl-1.2, cl-2.0")], &[loader("1-2", "cl-1.2, cl-2.1")], &[])
        .passes();
}

#[test]
fn a_new_upstream_version_may_not_misplace_what_its_other_files_need() {
    let with = |version, staying: &str, text, prefix, moving: &str| {
        plain(version).file(staying, text).file(format!("{prefix}{moving}"), "#")
    };
    for (staying, text, moving, rule, level) in [
        ("usr/include/a.h", "#include <a/b.h>", "usr/include/a/b.h", "header-dropped", "error"),
        (
            "usr/lib/cmake/a/a-config.cmake",
            "#",
            "usr/lib/cmake/a/a-targets-none.cmake",
            "file-dropped",
            "warning",
        ),
    ] {
        let old = [with("1-1", staying, text, "", moving)];
        check_upload(&old, &[with("2-1", staying, text, "usr/", moving)], &[]).fires(rule, level);
        check_upload(&old, &[with("2-1", staying, text, "", moving)], &[]).passes();
    }
    let common = |version| {
        Deb::new("libpocl2-common", "all")
            .version(version)
            .file("usr/share/pocl/include/a.h", "int a;")
    };
    let old = common("1-1").file("usr/share/pocl/include/_kernel.h", "int b;");
    check_upload(&[old], &[common("2-1")], &[]).fires("file-dropped", "warning");
}
