//! The baseline and the older versions that a suite supplies.

use crate::baseline::{api, user};
use crate::support::repository::{MIRROR, SUITE, Suite, repository, repository_of};
use crate::support::stack::LIB;
use crate::support::{Deb, code_object};

#[test]
#[ignore = "needs apt and gpg"]
fn a_suite_is_the_baseline_and_its_users_are_fetched_only_after_a_loss() {
    let sandbox = repository(&[api("1.0-1", "api-plain"), user()]);
    sandbox
        .add("same", &[api("1.1-1", "api-plain")])
        .add("lossy", &[api("1.1-1", "api-plain-old")]);
    let same = sandbox.json(&format!("check same {SUITE}"));
    assert_eq!(same.passes().json()["read"]["context_packages"], 0);
    assert_eq!(same.json()["changes"][0]["old"]["version"], "1.0-1");
    sandbox.json(&format!("check lossy {SUITE}")).fires("breaks-reverse-dependency", "error");
    sandbox.json(&format!("check lossy {SUITE} --no-baseline")).passes();
    sandbox.add("other", &[Deb::new("novel", "amd64")]);
    sandbox.run(&format!("check other {SUITE}")).exits(0).says("no version of the source: novel");
    sandbox.run(&format!("diff suite:demo lossy {MIRROR}")).says("1 new finding");
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_dependency_is_unmet_if_breaks_excludes_it_or_the_upload_cannot_bring_it() {
    const RULE: &str = "dependency-unsatisfiable";
    let data = Deb::new("api-data", "all").field("Source", "api");
    let sandbox = repository(&[api("1.0-1", "api-plain"), data.clone(), Deb::new("base", "all")]);
    let check = |input: &str| sandbox.json(&format!("check {input} {SUITE}"));
    let new = |depends| api("1.0-2", "api-plain").depends(depends);
    sandbox.add("apart", &[new("base").field("Breaks", "base (<< 2)")]);
    check("apart").fires(RULE, "error").says("Breaks or Conflicts keep the two apart");
    sandbox.add("together", &[new("base").field("Breaks", "base (<< 1)")]);
    check("together").passes();
    sandbox.add("later", &[new("base (>= 2)")]);
    check("later").fires(RULE, "error").says("needs base (>= 2); demo has 1.0-1");

    sandbox.add("typo", &[new("api-dat (= 1.0-2)"), data.version("1.0-2")]);
    let files = ["libapi1_1.0-2_amd64.deb", "api-data_1.0-2_all.deb"];
    sandbox.changes("typo", "api_1.0-2_amd64.changes", &files[..1]);
    check("typo/api_1.0-2_amd64.changes").leaves_unchecked(RULE, "of the same upload");
    sandbox.changes("typo", "api_1.0-2_amd64.changes", &files);
    check("typo/api_1.0-2_amd64.changes").fires(RULE, "error");
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_package_that_is_no_longer_built_breaks_those_that_build_with_it() {
    let dev = Deb::new("libapi-dev", "amd64").field("Source", "api");
    let sources = "Package: front\nVersion: 2-1\nBuild-Depends: debhelper, libapi-dev (>= 1)\n\n\
        Package: other\nVersion: 1\nBuild-Depends: libapi1 | libapi-dev\n";
    let sandbox = repository_of(&[Suite {
        name: "demo",
        packages: &[api("1.0-1", "api-plain"), dev],
        sources,
        ..Suite::default()
    }]);
    sandbox.add("new", &[api("1.1-1", "api-plain")]).changes(
        "new",
        "api_1.1-1_amd64.changes",
        &["libapi1_1.1-1_amd64.deb"],
    );
    sandbox
        .json(&format!("check new/api_1.1-1_amd64.changes {SUITE}"))
        .fires("breaks-reverse-dependency", "error")
        .says("libapi-dev is no longer built, which breaks src:front\"");
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_dependency_may_be_as_old_as_its_bound_allows() {
    const RULE: &str = "partial-upgrade-breaks";
    let gpu = |deb: Deb| {
        let path = format!("usr/share/{}.co", deb.get("Package"));
        deb.file(path, code_object("gfx900-v4"))
    };
    // In an index, only its relations show a GPU package.
    let runtime = Deb::new("libhsa-runtime64-1", "amd64");
    let with = |deb: Deb| [deb.depends("libhsa-runtime64-1"), runtime.clone()];
    let sandbox = repository_of(&[
        Suite {
            name: "demo",
            packages: &with(api("1.1-1", "api-new")),
            has_contents: true,
            ..Suite::default()
        },
        Suite { name: "old", packages: &with(api("1.0-1", "api-old")), ..Suite::default() },
    ]);
    let new = |depends| {
        gpu(Deb::new("libuser1", "amd64"))
            .depends(depends)
            .file(format!("{LIB}/libuser.so.1"), crate::support::linked("api-user"))
    };
    sandbox.add("loose", &[new("libapi1")]).add("tight", &[new("libapi1 (>= 1.1)")]);
    sandbox
        .json(&format!("check loose {SUITE} --upgrade-from old"))
        .fires(RULE, "warning")
        .says("Depends: libapi1 (>= 1.1-1~)")
        .says("older suite");
    sandbox.json(&format!("check tight {SUITE} --upgrade-from old")).passes();
    sandbox.json(&format!("check loose {SUITE} --upgrade-from demo")).passes();
}
