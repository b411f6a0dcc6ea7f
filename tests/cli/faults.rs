//! No new fault hides behind an old one or an override, and what will certainly fail stops the gate.

use crate::baseline::{api, plain, user};
use crate::support::repository::{SUITE, repository_with_contents};
use crate::support::rocm::{helper, hip};
use crate::support::stack::LIB;
use crate::support::{Deb, Outcome, Sandbox, bitcode, check_upload, linked, renamed};

const BREAKS: &str = "breaks-reverse-dependency";
const HARDENING: &str = "gpu-bitcode-hardening";
const MOVED: &str = "file-moved-without-replaces";

fn gate(old: &[Deb], new: &[Deb], overrides: &str) -> Outcome {
    let sandbox = Sandbox::new();
    sandbox.add("old", old).add("new", new).write("overrides", format!("# Known\n{overrides}\n"));
    sandbox.json("check new --baseline old --only-new --overrides overrides")
}

fn libclc(version: &str, unused: &str, real: &str) -> [Deb; 1] {
    let deb = Deb::new("libclc-14", "all").version(version);
    [deb.file("usr/lib/clc/unused.bc", bitcode(unused))
        .file("usr/lib/clc/tahiti.bc", bitcode(real))]
}

/// A package with a library for each soname, which needs it.
pub fn needing(version: &str, sonames: &[&str]) -> Deb {
    let deb =
        Deb::new("libgpu1", "amd64").version(version).file("usr/share/k.bc", bitcode("amdgcn-14"));
    sonames.iter().fold(deb, |deb, soname| {
        deb.file(
            format!("usr/lib/gpu/for-{soname}"),
            renamed(linked("needs-helper"), "libhelper.so.1", soname),
        )
    })
}

#[test]
fn hardening_is_new_in_another_module_and_with_another_flag() {
    let (clean, hardened) = ("amdgcn-14", "amdgcn-14-ssp");
    let old = libclc("1-1", hardened, clean);
    assert_eq!(
        gate(&old, &libclc("1-2", hardened, clean), "").exits(0).novelty(HARDENING),
        [Some(false)]
    );
    assert_eq!(
        gate(&old, &libclc("1-2", clean, hardened), "").exits(2).novelty(HARDENING),
        [Some(true)]
    );
    gate(&old, &libclc("1-2", "every-trace", clean), "").exits(2).says("new in this version: ");
}

#[test]
fn sonames_that_differ_in_a_digit_are_two() {
    let old = [needing("1.0-1", &["libp-16.so.0"])];
    gate(&old, &[needing("1.1-1", &["libp-16.so.0"])], "").exits(0);
    gate(&old, &[needing("1.1-1", &["libp-16.so.0", "libp-32.so.0"])], "")
        .exits(2)
        .says("new in this version: libgpu1 cannot load libp-32.so.0\"");
}

#[test]
fn an_override_accepts_the_things_that_it_names() {
    let with = |sonames, pattern| {
        let outcome = gate(
            &[needing("1-1", &[])],
            &[needing("1-2", sonames)],
            &format!("library-unresolved {pattern}"),
        );
        let live = outcome
            .each("findings", "overridden")
            .into_iter()
            .zip(outcome.each("findings", "message"));
        let live = live.filter_map(|(it, message)| {
            message
                .as_str()?
                .strip_prefix("libgpu1 cannot load ")
                .filter(|_| it == false)
                .map(str::to_owned)
        });
        live.collect::<String>()
    };
    let (two, three) = (["liba.so.1", "liba.so.12"], ["liba.so.1", "liba.so.12", "libc2.so.1"]);
    assert_eq!(with(&two[..], "libgpu1 cannot load liba.so.1"), "liba.so.12");
    assert_eq!(with(&two, "libgpu1 cannot load liba.so.1, liba.so.12"), "");
    assert_eq!(with(&three, "libgpu1 cannot load liba.so.1, liba.so.12"), "libc2.so.1");
    assert_eq!(with(&three, "*liba.so.*"), "libc2.so.1");
    assert_eq!(with(&three, "* cannot load *"), "");
}

#[test]
fn an_override_with_a_count_does_not_accept_a_further_file() {
    let line =
        "gpu-bitcode-hardening -fstack-protector-strong in the device code of 1 of 2 modules";
    let old = libclc("1-1", "amdgcn-14", "amdgcn-14");
    gate(&old, &libclc("1-2", "amdgcn-14-ssp", "amdgcn-14"), line).exits(0);
    gate(&old, &libclc("1-2", "amdgcn-14-ssp", "amdgcn-14-ssp"), line).exits(2);
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_user_is_read_when_its_library_moves_to_another_runtime() {
    let hip6 =
        Deb::new("libamdhip64-6", "amd64").file(format!("{LIB}/libamdhip64.so.6"), linked("hip6"));
    let above = Deb::new("libabove1", "amd64").depends("libamdhip64-5, libhelper1");
    let above = above.file(format!("{LIB}/libdriver.so.1"), linked("needs-hip-and-helper"));
    let sandbox = repository_with_contents(&[hip("5.7.1-1"), hip6, helper(&[]), above]);
    let moved = helper(&[]).version("1.0-2").depends("libamdhip64-6").without("libhelper");
    sandbox.add("moved", &[moved.file(format!("{LIB}/libhelper.so.1"), linked("helper-on-hip6"))]);
    sandbox
        .json(&format!("check moved {SUITE}"))
        .fires(BREAKS, "warning")
        .says("libhelper1 breaks libabove1: runtime-loaded-twice");
    let same =
        sandbox.add("same", &[helper(&[]).version("1.0-2")]).json(&format!("check same {SUITE}"));
    assert!(!same.passes().each("context", "name").contains(&"libabove1".into()));
}

#[test]
#[ignore = "needs apt and gpg"]
fn the_users_that_are_too_many_to_read_are_named_as_unchecked() {
    let far = (0..60).map(|it| Deb::new(&format!("far{it}"), "all").depends("libuser1"));
    let sandbox = repository_with_contents(&Vec::from_iter(far.chain([plain("1.0-1"), user()])));
    sandbox.add("lossy", &[api("1.1-1", "api-plain-old")]).add("same", &[plain("1.1-1")]);
    sandbox
        .json(&format!("check lossy {SUITE}"))
        .fires(BREAKS, "error")
        .leaves_unchecked(BREAKS, "60 packages whose dependencies lead to libapi1");
    sandbox.json(&format!("check same {SUITE}")).passes();
}

#[test]
fn a_public_library_must_link_what_it_calls_and_a_plugin_need_not() {
    let unlinked = renamed(linked("api-plain-user"), "libapi.so.1", "libm.so.6");
    let upload = |path: &str| {
        let deb = |version, library| {
            [Deb::new("libuser1", "amd64").version(version).depends("libapi1").file(path, library)]
        };
        check_upload(
            &deb("1.0-1", linked("api-plain-user")),
            &deb("1.1-1", unlinked.clone()),
            &[plain("1.0-1")],
        )
    };
    upload(&format!("{LIB}/libuser.so.1"))
        .fires("symbol-unresolved", "error")
        .says("which is in libapi.so.1, and it no longer links that");
    upload(&format!("{LIB}/user/plugin.so")).is_quiet_on("symbol-unresolved");
}

#[test]
#[ignore = "needs apt and gpg"]
fn the_users_of_a_shadowed_library_are_judged_with_the_copy() {
    let vendor = |version| Deb::new("vendor", "amd64").version(version);
    let sandbox = repository_with_contents(&[vendor("1-1"), plain("1.0-1"), user()]);
    let upload = |name: &str, list: &str, fixture| {
        let deb = vendor("1-2")
            .file("opt/v/libapi.so.1", linked(fixture))
            .file(format!("etc/ld.so.conf.d/{list}"), "/opt/v\n");
        sandbox.add(name, &[deb]).json(&format!("check {name} {SUITE}"))
    };
    upload("older", "v.conf", "api-plain-old")
        .fires("library-shadowed", "warning")
        .fires(BREAKS, "error")
        .says("libuser1 1.0-1 calls second");
    upload("alike", "v.conf", "api-plain").fires("library-shadowed", "warning").is_quiet_on(BREAKS);
    upload("later", "zz.conf", "api-plain-old").passes();
}

#[test]
fn a_path_that_an_alternative_gave_can_be_lost() {
    let tool =
        |version| Deb::new("tools", "all").version(version).file("usr/bin/fft-1", "#!/bin/sh\n");
    let linking = |version| {
        [tool(version)
            .postinst("update-alternatives --install /usr/bin/fft fft /usr/bin/fft-1 10\n")]
    };
    check_upload(&linking("1-1"), &[tool("1-2")], &[])
        .fires("file-dropped", "error")
        .says("no longer ships fft");
    check_upload(&linking("1-1"), &linking("1-2"), &[]).passes();
    check_upload(&linking("1-1"), &[tool("1-2").link("usr/bin/fft", "fft-1")], &[]).passes();
}

#[test]
fn a_transitional_package_must_depend_on_its_successor() {
    let of_fft = |name, version| Deb::new(name, "all").field("Source", "fft").version(version);
    let old = [of_fft("fft", "1-1").file("usr/bin/fft", "#!/bin/sh\n")];
    let heir = of_fft("fft-tools", "2-1")
        .file("usr/bin/fft", "#!/bin/sh\n")
        .field("Replaces", "fft (<< 2)");
    let dummy = of_fft("fft", "2-1").field("Description", "transitional package");
    check_upload(&old, &[dummy.clone(), heir.clone()], &[])
        .fires("file-dropped", "error")
        .says("does not depend on fft-tools");
    check_upload(&old, &[dummy.depends("fft-tools"), heir], &[]).passes();
}

#[test]
fn a_library_that_exports_nothing_is_an_error_with_any_version() {
    let old = [plain("1.0-1")];
    check_upload(&old, &[api("2.0-1", "api-empty")], &[])
        .fires("symbol-dropped", "error")
        .says("nothing at all");
    check_upload(&old, &[api("2.0-1", "api-plain-old")], &[]).passes();
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_lost_conflicts_is_an_error_while_the_paths_clash() {
    let holding =
        |name, version| Deb::new(name, "all").version(version).file("usr/bin/fft", "#!/bin/sh\n");
    let sandbox = repository_with_contents(&[
        holding("fft", "1-1").field("Conflicts", "rival"),
        holding("rival", "1-1"),
    ]);
    sandbox
        .add("lost", &[holding("fft", "2-1")])
        .add("kept", &[holding("fft", "2-1").field("Conflicts", "rival")]);
    sandbox.json(&format!("check lost {SUITE}")).fires(MOVED, "error").says("from rival");
    sandbox.json(&format!("check kept {SUITE}")).passes();
}

#[test]
fn a_carriage_return_in_the_first_line_stops_a_script() {
    let with =
        |version, text| [Deb::new("tools", "all").version(version).file("usr/bin/fft", text)];
    let old = with("1-1", "#!/bin/sh\ntrue\n");
    check_upload(&old, &with("2-1", "#!/bin/sh\r\ntrue\r\n"), &[])
        .fires("file-damaged", "error")
        .says("carriage return");
    check_upload(&old, &with("2-1", "#!/bin/sh\necho '\r'\n"), &[]).passes();
    check_upload(&old, &with("2-1", "#!/usr/bin/perl -w\r\n"), &[]).passes();
}

#[test]
fn what_a_cmake_file_newly_lacks_is_an_error() {
    let dev = |version, text| {
        [needing(version, &[]).file(format!("{LIB}/cmake/gpu/gpu-config.cmake"), text)]
    };
    let (sound, lacking) = ("set(A 1)\n", "find_dependency(hip)\n");
    check_upload(&dev("1-1", sound), &dev("2-1", lacking), &[])
        .fires("dev-file-unresolved", "error");
    check_upload(&dev("1-1", lacking), &dev("2-1", lacking), &[])
        .fires("dev-file-unresolved", "warning");
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_library_that_a_trigger_links_into_place_is_found() {
    let of_vendor = |name| Deb::new(name, "amd64").field("Source", "vendor");
    let library = of_vendor("libcuda1")
        .depends("vendor-links")
        .file(format!("{LIB}/vendor/libhelper.so.1"), linked("helper"));
    let script = "[ \"$1\" = triggered ] && update-alternatives --install /usr/lib/v v $dir $(slave libhelper.so.1)\n";
    let check = |links: Deb| {
        let sandbox = repository_with_contents(&[library.clone(), links]);
        sandbox
            .add("new", &[needing("1-1", &["libhelper.so.1"]).depends("libcuda1")])
            .json(&format!("check new {SUITE}"))
    };
    check(of_vendor("vendor-links").postinst(script)).is_quiet_on("library-unresolved");
    check(of_vendor("vendor-links")).fires("library-unresolved", "error");
}

#[test]
fn two_packages_may_share_a_link_to_a_directory_and_no_other() {
    let both = |target| {
        ["a", "b"].map(|it| {
            Deb::new(it, "all")
                .field("Source", "s")
                .file(format!("usr/share/s/{it}"), "1")
                .link("usr/lib/s", target)
        })
    };
    crate::support::check(&both("../share/s")).passes();
    crate::support::check(&both("../share/s/a")).fires(MOVED, "error");
}

#[test]
fn a_data_package_may_be_merged_into_its_library() {
    let data = Deb::new("api-data", "all").field("Source", "api").file("usr/share/api/table", "1");
    let old = [plain("1.0-1").depends("api-data"), data];
    let merged = plain("1.0-2")
        .file("usr/share/api/table", "1")
        .field("Replaces", "api-data")
        .field("Breaks", "api-data");
    check_upload(&old, &[merged], &[]).passes();
    check_upload(&old, &[plain("1.0-2")], &[]).fires("dependency-dropped", "warning");
}

#[test]
fn a_rebuild_may_drop_one_version_of_python() {
    let module = |version, pythons: &[&str]| {
        let depends = Vec::from_iter(pythons.iter().map(|it| format!("python3.{it}"))).join(", ");
        let deb = Deb::new("python3-fft", "amd64")
            .field("Source", "fft (1-1)")
            .version(version)
            .depends(&depends);
        [pythons.iter().fold(deb, |deb, it| {
            deb.file(
                format!("usr/lib/python3/dist-packages/fft.cpython-3{it}-x86_64-linux-gnu.so"),
                renamed(linked("helper"), "libhelper.so.1", "fft.so"),
            )
        })]
    };
    let old = module("1-1", &["12", "13"]);
    check_upload(&old, &module("1-1+b1", &["13"]), &[])
        .is_quiet_on("file-dropped")
        .is_quiet_on("dependency-dropped");
    let [emptied] = module("1-1+b1", &["13"]);
    check_upload(&old, &[emptied.without("fft")], &[]).fires("file-dropped", "warning");
}

#[test]
fn an_advised_bound_is_on_the_binary_version() {
    let part = |name, source, version| {
        Deb::new(name, "all").field("Source", &format!("defaults ({source})")).version(version)
    };
    let old =
        [part("a", "0.60", "1:19.0-60").file("usr/share/x", "1"), part("b", "0.60", "1:19.0-60")];
    let new =
        [part("a", "0.61", "1:19.0-61"), part("b", "0.61", "1:19.0-61").file("usr/share/x", "1")];
    check_upload(&old, &new, &[]).fires(MOVED, "error").says("Breaks: a (<< 1:19.0-61~)");
}

#[test]
fn an_override_for_one_lost_file_does_not_accept_another() {
    let dev =
        |version| Deb::new("libapi-dev", "amd64").version(version).file("usr/include/kept.h", "1");
    let old =
        [dev("1-1").file("usr/include/old.h", "1").file("usr/share/pkgconfig/api.pc", "Name: api")];
    gate(&old, &[dev("1-2")], "file-dropped *old.h*").exits(2).says("no longer ships api.pc\"");
    gate(&old, &[dev("1-2")], "file-dropped libapi-dev no longer ships api.pc, old.h").exits(0);
}

#[test]
fn a_user_breaks_through_a_later_alternative_and_despite_breaks_on_a_sibling() {
    let (old, lossy) = ([plain("1.0-1")], api("1.1-1", "api-plain-old"));
    let either = [user().depends("other | libapi1"), Deb::new("other", "all")];
    check_upload(&old, std::slice::from_ref(&lossy), &either).fires(BREAKS, "error");
    let dev = Deb::new("libapi-dev", "amd64")
        .field("Source", "api")
        .version("1.1-1")
        .field("Breaks", "libuser1");
    check_upload(&old, &[lossy, dev], &[user()]).fires(BREAKS, "error");
}

#[test]
fn a_user_of_two_packages_that_newly_conflict_is_named() {
    let archive = [user().depends("libapi1, other"), Deb::new("other", "all")];
    check_upload(&[plain("1.0-1")], &[plain("1.0-2").field("Conflicts", "other")], &archive)
        .fires(BREAKS, "warning");
}
