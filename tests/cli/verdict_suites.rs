//! Verdicts that rest on a suite's indexes.

use crate::baseline::{api, plain, user};
use crate::support::repository::{
    MIRROR, SUITE, Suite, repository, repository_of, repository_with_contents,
};
use crate::support::stack::LIB;
use crate::support::{Deb, bitcode, code_object, linked};

const BREAKS: &str = "breaks-reverse-dependency";
const MOVED: &str = "file-moved-without-replaces";
const UNMET: &str = "dependency-unsatisfiable";

/// In an index, only its relations show a GPU package.
fn gpu(deb: Deb, depends: &str) -> Deb {
    let path = format!("usr/share/{}.co", deb.get("Package"));
    deb.file(path, code_object("gfx900-v4")).depends(&format!("libhsa-runtime64-1{depends}"))
}

fn runtime() -> Deb {
    Deb::new("libhsa-runtime64-1", "amd64")
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_dependent_two_steps_away_is_fetched_and_judged() {
    let middle = Deb::new("middle", "all").depends("libapi1");
    let sandbox = repository_with_contents(&[
        runtime(),
        gpu(plain("1.0-1"), ""),
        middle,
        gpu(user(), ", middle"),
    ]);
    sandbox
        .add("lossy", &[gpu(api("1.1-1", "api-plain-old"), "")])
        .add("same", &[gpu(plain("1.1-1"), "")]);
    sandbox
        .json(&format!("check lossy {SUITE}"))
        .fires(BREAKS, "error")
        .says("libuser1 1.0-1 calls second");
    sandbox.run(&format!("diff suite:demo lossy {MIRROR}")).exits(2).says(BREAKS);
    assert!(
        !sandbox
            .json(&format!("check same {SUITE}"))
            .passes()
            .each("context", "name")
            .contains(&"libuser1".into())
    );
}

#[test]
#[ignore = "needs apt and gpg"]
fn the_version_must_not_be_below_the_suites() {
    let sandbox = repository(&[plain("1:1.0-1+b1").field("Source", "api (1:1.0-1)")]);
    sandbox
        .add("low", &[plain("1.0-2")])
        .add("local", &[plain("1:1.0-1")])
        .add("high", &[plain("1:1.0-2")]);
    sandbox.json(&format!("check low {SUITE}")).fires("version-below-archive", "error");
    sandbox.json(&format!("check local {SUITE}")).passes();
    sandbox.json(&format!("check high {SUITE}")).passes();
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_backport_leaves_the_base_suites_packages_alone() {
    let renamed = plain("2.0-1~bpo1")
        .field("Package", "libapi2")
        .without("libapi")
        .file(format!("{LIB}/libhelper.so.2"), linked("helper2"));
    let sandbox = repository_of(&[
        Suite { name: "demo", packages: &[plain("1.0-1"), user()], ..Suite::default() },
        Suite { name: "demo-backports", packages: &[Deb::new("other", "all")], ..Suite::default() },
    ]);
    sandbox.add("new", &[renamed]).changes(
        "new",
        "api_2.0-1~bpo1_amd64.changes",
        &["libapi2_2.0-1~bpo1_amd64.deb"],
    );
    let against = |suite| {
        sandbox.json(&format!("check new/api_2.0-1~bpo1_amd64.changes --suite {suite} {MIRROR}"))
    };
    against("demo-backports").is_quiet_on(BREAKS);
    against("demo").fires(BREAKS, "warning");
}

#[test]
#[ignore = "needs apt and gpg"]
fn the_other_half_of_an_independent_build_is_not_missing() {
    let data = |version| {
        Deb::new("api-data", "all")
            .field("Source", "api")
            .version(version)
            .depends(&format!("libapi1 (>= {version})"))
    };
    let sandbox = repository(&[plain("1.0-1"), data("1.0-1")]);
    sandbox.add("new", &[data("1.0-2")]).changes(
        "new",
        "api_1.0-2_all.changes",
        &["api-data_1.0-2_all.deb"],
    );
    sandbox
        .json(&format!("check new/api_1.0-2_all.changes {SUITE} --arch amd64"))
        .is_clean()
        .leaves_unchecked(UNMET, "of the same upload");
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_partial_upgrade_counts_unversioned_symbols_overwrites_and_any_breaks() {
    const RULE: &str = "partial-upgrade-breaks";
    let data = Deb::new("user-data", "all")
        .field("Source", "libuser1")
        .version("0.9-1")
        .file("usr/share/table", "1");
    let sandbox = repository_of(&[
        Suite { name: "demo", packages: &[gpu(plain("1.1-1"), ""), runtime()], ..Suite::default() },
        Suite {
            name: "old",
            packages: &[
                gpu(api("1.0-1", "api-plain-old"), ", helper"),
                Deb::new("helper", "all"),
                runtime(),
                data,
            ],
            ..Suite::default()
        },
    ]);
    let check = |name, deb| {
        sandbox.add(name, &[deb]).json(&format!("check {name} {SUITE} --upgrade-from old"))
    };
    let new = || gpu(user(), ", libapi1");
    check("loose", new()).fires(RULE, "warning").says("cannot resolve second");
    check("apart", new().field("Breaks", "helper")).is_quiet_on(RULE);
    check("taker", new().file("usr/share/table", "1")).fires(MOVED, "error").says("from user-data");
    let heir = check("heir", new().file("usr/share/table", "1").field("Replaces", "user-data"));
    assert!(heir.novelty(MOVED).is_empty());
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_new_path_is_looked_up_in_contents() {
    let packages =
        [plain("1.0-1"), Deb::new("stranger", "all").file("usr/bin/taken", "#!/bin/sh\n")];
    let (with, without) = (repository_with_contents(&packages), repository(&packages));
    let gaining = |sandbox: &crate::support::Sandbox, name: &str| {
        sandbox
            .add(name, &[plain("1.0-2").file(format!("usr/bin/{name}"), "#!/bin/sh\n")])
            .json(&format!("check {name} {SUITE}"))
    };
    gaining(&with, "taken").fires(MOVED, "error").says("from stranger");
    gaining(&with, "free").passes();
    gaining(&without, "free").leaves_unchecked(MOVED, "Contents");
    let novel = |name| Deb::new(name, "all").field("Source", "novel").file("usr/share/novel", "1");
    with.add("novel", &[novel("a"), novel("b")])
        .json(&format!("check novel {SUITE}"))
        .fires(MOVED, "error");
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_dependency_must_be_installable_itself() {
    let sandbox = repository(&[
        Deb::new("stuck", "all").depends("gone"),
        Deb::new("fine", "all").depends("gone | base"),
        Deb::new("base", "all"),
    ]);
    let needing = |name, relation| {
        sandbox
            .add(name, &[plain("1.0-1").depends(relation)])
            .json(&format!("check {name} {SUITE}"))
    };
    needing("a", "stuck").fires(UNMET, "error").says("depends on stuck, which cannot be installed");
    needing("b", "stuck | fine").is_quiet_on(UNMET);
}

#[test]
#[ignore = "needs apt and gpg"]
fn only_the_build_dependency_that_autobuilders_use_counts() {
    let dev = Deb::new("libapi-dev", "amd64").field("Source", "api");
    let source = |name, version, more| format!("Package: {name}\nVersion: {version}\n{more}\n\n");
    let sources = [
        source("first", "1", "Architecture: any\nBuild-Depends: libapi-dev | libapi1"),
        source("later", "1", "Architecture: any\nBuild-Depends: gone | libapi-dev"),
        source("port", "1", "Architecture: armhf\nBuild-Depends: libapi-dev"),
        source("mended", "1", "Architecture: any\nBuild-Depends: libapi-dev"),
        source("mended", "2", "Architecture: any\nBuild-Depends: libapi1"),
    ];
    let sandbox = repository_of(&[Suite {
        name: "demo",
        packages: &[plain("1.0-1"), dev],
        sources: &sources.concat(),
        ..Suite::default()
    }]);
    sandbox.add("new", &[plain("1.1-1")]).changes(
        "new",
        "api_1.1-1_amd64.changes",
        &["libapi1_1.1-1_amd64.deb"],
    );
    sandbox
        .json(&format!("check new/api_1.1-1_amd64.changes {SUITE}"))
        .says("libapi-dev is no longer built, which breaks src:first\"");
}

#[test]
#[ignore = "needs apt and gpg"]
fn essential_programs_and_alternatives_are_not_missing() {
    let blas = Deb::new("libblas-dev", "amd64")
        .file(format!("{LIB}/pkgconfig/blas-netlib.pc"), "Name: blas\n");
    let install = format!(
        "update-alternatives --install /{LIB}/pkgconfig/blas.pc blas.pc /{LIB}/pkgconfig/blas-netlib.pc 10\n"
    );
    let tool = |name: &str| Deb::new(name, "amd64").file(format!("usr/bin/{name}"), "#!/bin/sh\n");
    let sandbox = repository_with_contents(&[
        runtime(),
        blas.postinst(&install),
        tool("core").field("Essential", "yes"),
        tool("extra"),
    ]);
    let using = |program: &str, package: &str| {
        let deb = gpu(Deb::new("app", "amd64"), ", libblas-dev")
            .file("usr/bin/app", format!("#!/bin/sh\nexec /usr/bin/{program}\n"));
        let deb = deb
            .file(format!("{LIB}/pkgconfig/app.pc"), format!("Name: app\nRequires: {package}\n"));
        sandbox.add(program, &[deb]).json(&format!("check {program} {SUITE}"))
    };
    using("core", "blas").passes();
    using("extra", "lapack").finds(&["dev-file-unresolved app", "runtime-file-missing app"]);
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_sweep_takes_loaders_the_siblings_of_drivers_and_header_packages() {
    let of = |source, name, architecture| Deb::new(name, architecture).field("Source", source);
    let packages = [
        of("ocl-icd", "ocl-icd-libopencl1", "amd64"),
        of("level-zero", "libze1", "amd64"),
        of("neo", "intel-opencl-icd", "amd64"),
        of("neo", "libze-intel-gpu1", "amd64").file("usr/lib/a.bc", bitcode("amdgcn-19")),
        of("rocprim", "librocprim-dev", "all"),
        of("rocprim", "rocprim-data", "all"),
        of("other", "libother-dev", "all"),
    ];
    let sources = "Package: rocprim\nVersion: 1.0-1\nBuild-Depends: hipcc\n";
    let sandbox =
        repository_of(&[Suite { name: "demo", packages: &packages, sources, ..Suite::default() }]);
    assert_eq!(
        sandbox.json(&format!("inspect {SUITE} --arch amd64 --all")).each("packages", "name"),
        ["intel-opencl-icd", "librocprim-dev", "libze-intel-gpu1", "libze1", "ocl-icd-libopencl1"]
    );
}
