//! A package that an upload drops stays in the archive while something needs it.

use crate::baseline::{plain, user};
use crate::support::repository::{SUITE, Suite, repository_of};
use crate::support::stack::LIB;
use crate::support::{Deb, Outcome, elf_with, linked, renamed};

const BREAKS: &str = "breaks-reverse-dependency";

/// `inputs` name sources of the suite `next`, which are uploaded to `demo`.
fn upload(archive: &[Deb], sources: &str, next: &[Deb], inputs: &str) -> Outcome {
    let sandbox = repository_of(&[
        Suite { name: "demo", packages: archive, sources, has_contents: true, ..Suite::default() },
        Suite { name: "next", packages: next, ..Suite::default() },
    ]);
    sandbox.json(&format!("check {inputs} {SUITE} --arch amd64 --only-new"))
}

fn libapi2() -> Deb {
    let library = renamed(linked("api-plain"), "libapi.so.1", "libapi.so.2");
    Deb::new("libapi2", "amd64")
        .field("Source", "api")
        .version("2.0-1")
        .file(format!("{LIB}/libapi.so.2"), library)
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_soname_transition_is_one_warning_with_its_rebuilds() {
    let script = Deb::new("script", "all").depends("libapi1");
    let outcome = upload(&[plain("1.0-1"), user(), script], "", &[libapi2()], "src:api/next");
    outcome
        .exits(0)
        .fires(BREAKS, "warning")
        .says("libapi1 becomes libapi2, so libuser1, script must be rebuilt");
    let line = "nmu libuser1_1.0-1 . ANY . demo . -m \"Rebuild against libapi2\"";
    assert_eq!(outcome.each("findings", "nmu"), [serde_json::json!([line])]);
    upload(&[plain("1.0-1")], "", &[libapi2()], "src:api/next").passes();
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_source_by_name_drops_what_it_no_longer_builds() {
    let archive = [plain("1.0-1"), Deb::new("api-extra", "all").field("Source", "api")];
    let builder = "Package: app\nVersion: 1-1\nArchitecture: any\nBuild-Depends: api-extra\n\n";
    let next = [plain("2.0-1")];
    upload(&archive, builder, &next, "src:api/next")
        .fires(BREAKS, "error")
        .says("src:app 1-1 build-depends on api-extra");
    upload(&archive, builder, &next, "libapi1/next").passes();
}

#[test]
#[ignore = "needs apt and gpg"]
fn what_the_upload_does_to_a_dropped_library_counts_while_that_is_needed() {
    let comgr = |version, llvm| {
        Deb::new("libamd-comgr3", "amd64")
            .field("Source", "rocm-llvm")
            .version(version)
            .depends(llvm)
    };
    let hiprtc = |name, version| {
        Deb::new(name, "amd64")
            .field("Source", "rocm-hipamd")
            .version(version)
            .depends("libamd-comgr3")
    };
    let old = hiprtc("libhiprtc6", "6.4-1")
        .file(format!("{LIB}/libhiprtc.so.6"), elf_with("plain", "__AMDGCN_WAVEFRONT_SIZE"));
    let mut archive = vec![
        comgr("7.0-1", "libllvm21"),
        old,
        Deb::new("libllvm21", "amd64"),
        Deb::new("libllvm22", "amd64"),
    ];
    let (next, inputs) = (
        [comgr("7.2-1", "libllvm22"), hiprtc("libhiprtc7", "7.2-1")],
        "src:rocm-llvm/next src:rocm-hipamd/next",
    );
    upload(&archive, "", &next, inputs).exits(0).is_quiet_on(BREAKS);
    archive.push(Deb::new("librocfft0", "amd64").depends("libhiprtc6"));
    upload(&archive, "", &next, inputs)
        .exits(2)
        .says("libamd-comgr3 breaks libhiprtc6: hip6-comgr-llvm22");
}

#[test]
#[ignore = "needs apt and gpg"]
fn the_upload_itself_may_not_depend_on_what_it_drops() {
    let dev =
        Deb::new("libapi-dev", "amd64").field("Source", "api").version("2.0-1").depends("libapi1");
    upload(&[plain("1.0-1"), user()], "", &[libapi2(), dev], "src:api/next")
        .fires("dependency-unsatisfiable", "error");
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_dropped_library_stays_on_each_architecture() {
    let on_both = |deb: Deb| [deb.clone(), deb.field("Architecture", "armhf")];
    let old = on_both(Deb::new("libapi1", "amd64").field("Source", "api"));
    let archive = [old, on_both(Deb::new("app", "amd64").depends("libapi1"))].concat();
    let next = on_both(Deb::new("libapi2", "amd64").field("Source", "api").version("2.0-1"));
    let outcome = upload(&archive, "", &next, "src:api/next --arch armhf");
    assert_eq!(outcome.exits(0).each("findings", "severity"), ["warning", "warning"]);
}
