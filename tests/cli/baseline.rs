//! An upload is judged against its old version.

use serde_json::json;

use crate::support::stack::LIB;
use crate::support::{Deb, Sandbox, bitcode, check_upload, code_object, linked, overwrite};

const BREAKS: &str = "breaks-reverse-dependency";

pub fn api(version: &str, fixture: &str) -> Deb {
    Deb::new("libapi1", "amd64")
        .field("Source", "api")
        .version(version)
        .file(format!("{LIB}/libapi.so.1"), linked(fixture))
}

pub fn plain(version: &str) -> Deb {
    api(version, "api-plain")
}

pub fn user() -> Deb {
    Deb::new("libuser1", "amd64")
        .depends("libapi1")
        .file(format!("{LIB}/libuser.so.1"), linked("api-plain-user"))
}

fn with_code(deb: Deb, objects: &[&str]) -> Deb {
    objects.iter().fold(deb, |deb, name| {
        let path = format!("usr/lib/{}/{name}.co", deb.get("Package"));
        deb.file(path, code_object(name))
    })
}

#[test]
fn an_upload_that_loses_nothing_passes_and_says_so() {
    let outcome = check_upload(&[plain("1.0-1")], &[plain("1.0-2")], &[user()]);
    assert_eq!(outcome.passes().json()["changes"][0]["changes"], json!([]));
    let sandbox = Sandbox::new();
    sandbox.add("old", &[plain("1.0-1")]).add("new", &[plain("1.0-2")]);
    let report = sandbox.run("check new --baseline old");
    report.says("No change of LLVM, flags, GPUs, sonames, relations or files in 1 package.");
    assert!(
        report.stdout.starts_with("PASS: no error") && !report.stdout.contains("Declared"),
        "{report:?}"
    );
    sandbox.run("check new --baseline old --verbose").says("Declared");
}

#[test]
fn a_lost_soname_breaks_its_users() {
    let bumped = plain("1.1-1")
        .without("libapi.so")
        .file(format!("{LIB}/libhelper.so.2"), linked("helper2"));
    check_upload(&[plain("1.0-1")], std::slice::from_ref(&bumped), &[user()])
        .fires(BREAKS, "error")
        .says("libapi1 no longer provides libapi.so.1, which breaks libuser1")
        .says("rename libapi1");
    check_upload(&[plain("1.0-1")], &[bumped.field("Breaks", "libuser1 (<< 2)")], &[user()])
        .fires(BREAKS, "warning");
}

#[test]
fn a_lost_symbol_breaks_only_those_that_call_it() {
    let (old, new) = ([plain("1.0-1")], [api("1.1-1", "api-plain-old")]);
    check_upload(&old, &new, &[user()]).fires(BREAKS, "error").says("libuser1 1.0-1 calls second");
    check_upload(&old, &new, &[user().without("libuser.so")]).passes();
    check_upload(&[api("1.0-1", "api-plain-old")], &new, &[user()]).passes();
    check_upload(&old, &[api("1.0-2", "api-plain-old")], &[])
        .fires("symbol-dropped", "warning")
        .says("second");
    check_upload(&[api("1.0-1", "api-plain-old")], &[plain("1.0-2")], &[]).passes();
}

#[test]
fn a_lost_symbol_breaks_an_input_that_still_calls_it() {
    let sibling = |version| user().field("Source", "api").version(version);
    let (old, cut) = ([plain("1.0-1"), sibling("1.0-1")], api("1.1-1", "api-plain-old"));
    check_upload(&old, &[cut.clone(), sibling("1.1-1")], &[])
        .fires(BREAKS, "error")
        .says("libuser1 1.1-1 calls second")
        .says("Export the symbols again");
    check_upload(&old, &[plain("1.1-1"), sibling("1.1-1")], &[]).passes();
    // A sibling that is not given is rebuilt with the upload.
    check_upload(&old, std::slice::from_ref(&cut), &[]).passes();
    // The symbol moved to another file of the upload, which may load the caller.
    let moved = sibling("1.1-1").file("usr/lib/user/host.so", linked("api-plain"));
    check_upload(&old, &[cut.clone(), moved], &[]).passes();

    let with_caller = |deb: Deb| deb.file(format!("{LIB}/libuser.so.1"), linked("api-plain-user"));
    check_upload(&[with_caller(plain("1.0-1"))], &[with_caller(cut.clone())], &[])
        .fires(BREAKS, "error")
        .says("libapi1 1.1-1 calls second");
    // A package's conflict with a name that it provides is no Breaks on itself.
    let exclusive = |deb| with_caller(deb).field("Provides", "api").field("Conflicts", "api");
    check_upload(&[exclusive(plain("1.0-1"))], &[exclusive(cut.clone())], &[])
        .fires(BREAKS, "error");
    // Nor does it keep out another version of the package.
    let rival = |version| sibling(version).field("Provides", "u").field("Conflicts", "u");
    check_upload(&[plain("1.0-1")], &[cut.clone(), rival("1.1-1"), rival("1.1-2")], &[])
        .fires(BREAKS, "error");
    check_upload(&[plain("1.0-1")], &[cut, user()], &[])
        .fires(BREAKS, "error")
        .says("libuser1 1.0-1 calls second");
}

#[test]
fn a_lost_file_or_version_breaks_those_that_name_it() {
    let tool = |version| plain(version).file("usr/share/api/data", "1");
    let linker =
        Deb::new("front", "all").depends("libapi1").link("usr/share/front/data", "../api/data");
    check_upload(&[tool("1.0-1")], &[plain("1.1-1")], std::slice::from_ref(&linker))
        .fires(BREAKS, "warning")
        .says("link-dangling")
        .says("/usr/share/front/data");
    check_upload(&[tool("1.0-1")], &[tool("1.1-1")], &[linker]).passes();
    let bounded = [user().depends("libapi1 (<< 1.1)")];
    check_upload(&[plain("1.0-1")], &[plain("1.1-1")], &bounded)
        .fires(BREAKS, "error")
        .says("libapi1 (<< 1.1)");
    check_upload(&[plain("1.0-1")], &[plain("1.0-2")], &bounded).passes();
}

#[test]
fn a_lost_gpu_is_a_warning_unless_generic_code_serves_it() {
    let old = [with_code(plain("1.0-1"), &["gfx900-v4", "gfx1100-v5"])];
    check_upload(
        &old,
        &[with_code(plain("1.1-1"), &["gfx900-v4"])],
        &[with_code(user(), &["gfx1100-v5"])],
    )
    .fires("gpu-target-dropped", "warning")
    .fires(BREAKS, "warning")
    .says("libapi1 no longer has code for gfx1100");
    check_upload(&old, &[with_code(plain("1.1-1"), &["gfx900-v4", "gfx11-generic-v6"])], &[])
        .passes();
}

#[test]
fn which_lost_files_count_depends_on_the_upstream_version() {
    const RULE: &str = "file-dropped";
    let losing = |path: &str, version| {
        check_upload(&[plain("1.0-1").file(path, "1")], &[plain(version)], &[])
    };
    losing("usr/lib/api/helper", "1.0-2")
        .fires(RULE, "warning")
        .says("libapi1 no longer ships helper");
    losing("usr/lib/api/helper", "1.1-1").passes();
    losing("usr/bin/api-info", "1.1-1").fires(RULE, "warning");
    losing("usr/share/doc/libapi1/README", "1.0-2").passes();
    let versioned = |version: &str| {
        plain(&format!("{version}-1")).file(format!("usr/lib/api-{version}/api.pc"), "Name: api\n")
    };
    check_upload(&[versioned("1.0")], &[versioned("1.1")], &[]).passes();
}

#[test]
fn a_lost_dependency_or_bound_counts_unless_a_rebuild_explains_it() {
    const RULE: &str = "dependency-dropped";
    let data = Deb::new("data", "all");
    let archive = [
        data,
        Deb::new("front", "all").depends("data"),
        Deb::new("tool-19", "all"),
        Deb::new("tool-21", "all"),
    ];
    let from = |old, new: &str| {
        let new = if new.is_empty() { plain("1.0-2") } else { plain("1.0-2").depends(new) };
        check_upload(&[plain("1.0-1").depends(old)], &[new], &archive)
    };
    from("data", "").fires(RULE, "warning").says("libapi1 no longer depends on data");
    from("data (>= 1)", "data").fires(RULE, "warning").says("now accepts other versions of data");
    from("data, front", "front").passes();
    from("data (>= 0.5)", "data (>= 1)").passes();
    from("tool-19", "tool-21").passes();
    let unlinked = user()
        .version("1.0-2")
        .field("Depends", "data")
        .without("libuser")
        .file(format!("{LIB}/libuser.so.1"), linked("helper"));
    check_upload(&[user()], &[unlinked], &archive).is_quiet_on(RULE);
}

#[test]
fn a_device_library_keeps_its_functions() {
    let libclc = |version, module| {
        Deb::new("libclc-19", "all").version(version).file("usr/lib/clc/a.bc", bitcode(module))
    };
    check_upload(&[libclc("19.0-1", "amdgcn-19")], &[libclc("19.1-1", "no-trace")], &[])
        .fires("device-function-dropped", "warning");
    check_upload(&[libclc("19.0-1", "amdgcn-19")], &[libclc("19.1-1", "amdgcn-19")], &[]).passes();
}

#[test]
fn a_builtin_that_a_revision_loses_is_an_error() {
    let libclc = |version, function| {
        let mut module = bitcode("amdgcn-19");
        overwrite(&mut module, "median_of_window", function);
        Deb::new("libclc-19", "all").version(version).file("usr/lib/clc/a.bc", module)
    };
    for (function, version, severity) in [
        ("_Z11native_sqrtf", "19.0-2", "error"),
        ("_Z10_cl_vload2mf", "19.0-2", "error"),
        ("_Z11native_sqrtf", "19.1-1", "warning"),
        ("_Z11native_surdf", "19.0-2", "warning"),
    ] {
        check_upload(&[libclc("19.0-1", function)], &[libclc(version, "median_of_window")], &[])
            .fires("device-function-dropped", severity);
    }

    let mut another = bitcode("amdgcn-19");
    overwrite(&mut another, "halve", "other");
    let another = Deb::new("libclc-19", "all").version("19.0-2").file("usr/lib/clc/a.bc", another);
    check_upload(&[libclc("19.0-1", "_Z11native_sqrtf")], &[another], &[])
        .fires("device-function-dropped", "warning");
}

#[test]
fn a_moved_file_needs_replaces() {
    const RULE: &str = "file-moved-without-replaces";
    let old = [plain("1.0-1").file("usr/share/api/data", "1")];
    let data = Deb::new("api-data", "all")
        .field("Source", "api")
        .version("1.0-2")
        .file("usr/share/api/data", "1");
    let with =
        |field, value| check_upload(&old, &[plain("1.0-2"), data.clone().field(field, value)], &[]);
    with("Breaks", "libapi1 (<< 1.0-2~)")
        .fires(RULE, "error")
        .is_quiet_on("file-dropped")
        .says("Replaces: libapi1 (<< 1.0-2~)");
    with("Replaces", "libapi1 (<< 1.0-1)").fires(RULE, "error");
    with("Replaces", "libapi1 (<< 1.0-2~)").passes();
    with("Conflicts", "libapi1 (<< 1.0-2~)").passes();
}

#[test]
fn a_newly_pulled_in_package_brings_its_errors() {
    const RULE: &str = "dependency-has-fault";
    let libclc = |module| [Deb::new("libclc-14", "all").file("usr/lib/clc/a.bc", bitcode(module))];
    let new = [plain("1.1-1").depends("libclc-14")];
    check_upload(&[plain("1.0-1")], &new, &libclc("amdgcn-14-ssp"))
        .fires(RULE, "error")
        .says("has the error gpu-bitcode-hardening");
    check_upload(&[plain("1.0-1")], &new, &libclc("amdgcn-14")).is_quiet_on(RULE);
    check_upload(&[plain("1.0-1").depends("libclc-14")], &new, &libclc("amdgcn-14-ssp"))
        .is_quiet_on(RULE);
}

#[test]
fn a_package_that_is_not_given_is_unchanged_unless_a_changes_file_lacks_it() {
    let tools = Deb::new("api-tools", "amd64").field("Source", "api").file("usr/bin/api-info", "1");
    let sandbox = Sandbox::new();
    sandbox.add("old", &[plain("1.0-1"), tools]).add("new", &[plain("1.0-2")]);
    sandbox.add("archive", &[Deb::new("front", "all").depends("api-tools")]);
    sandbox.json("check new --baseline old --context archive").passes();
    sandbox.changes("new", "api_1.0-2_amd64.changes", &["libapi1_1.0-2_amd64.deb"]);
    sandbox
        .json("check new/api_1.0-2_amd64.changes --baseline old --context archive")
        .fires("file-dropped", "error")
        .finds(&["breaks-reverse-dependency api-tools", "file-dropped api-tools"])
        .says("api-tools is no longer built, which breaks front");
}

#[test]
fn a_baseline_that_is_of_no_use_is_never_a_pass() {
    check_upload(&[user()], &[plain("1.0-2")], &[])
        .leaves_unchecked("file-dropped", "no older package of api");
    let sandbox = Sandbox::with(&[plain("1.0-2")]);
    sandbox.write("old/a.deb", "junk").run("check debs --baseline old").refuses(&["old/a.deb"]);
}

#[test]
fn an_override_of_a_loss_is_unused_once_the_archive_has_that_version() {
    let sandbox = Sandbox::new();
    sandbox.add("old", &[plain("1.0-1").file("usr/bin/a", "1")]).add("new", &[plain("1.0-2")]);
    sandbox.write("overrides", "# It never worked.\nlibapi1: file-dropped\n");
    sandbox.json("check new --baseline old --overrides overrides").is_clean();
    sandbox.json("check new --overrides overrides").is_clean();
    sandbox
        .add("next", &[plain("1.0-3")])
        .json("check next --baseline new --overrides overrides")
        .finds(&["unused-override libapi1"]);
}

#[test]
fn each_format_for_people_shows_the_changes() {
    let headers = |deb: Deb| {
        (0..5).fold(deb, |deb, number| deb.file(format!("usr/include/api/{number}.h"), "1"))
    };
    let sandbox = Sandbox::new();
    sandbox.add("old", &[with_code(plain("1.0-1"), &["gfx900-v4"])]);
    sandbox.add(
        "new",
        &[headers(with_code(plain("1.1-1"), &["gfx1100-v5"])).field("Recommends", "data")],
    );
    for format in ["table", "markdown", "html", "bts"] {
        let report = sandbox.run(&format!("check new --baseline old --format {format}"));
        report.says("Changes from old").says("5 files").says("added data");
    }
    assert_eq!(
        sandbox.json("check new --baseline old").json()["changes"],
        sandbox.json("diff old new").json()["packages"]
    );
}
