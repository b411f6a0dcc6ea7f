//! `check --run`: dpkg installs, upgrades and removes.

use crate::support::runnable::{FAILED, archive, command, run, sh, tool};
use crate::support::{Deb, Outcome};

fn data(name: &str) -> Deb {
    Deb::new(name, "all").file(format!("usr/share/{name}"), "data")
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn the_root_has_the_dependencies_and_nothing_that_is_only_recommended() {
    let sandbox = archive(&[
        data("direct").depends("indirect"),
        data("indirect"),
        data("extra"),
        data("apt"),
    ]);
    let user = |script| tool("1-1", script).depends("direct").field("Recommends", "extra");
    run(&sandbox, &[user("cat /usr/share/direct /usr/share/indirect && ! cat /usr/share/apt")])
        .passes_every_probe();
    let outcome = run(&sandbox, &[user("cat /usr/share/extra || { echo FAIL: extra; exit 1; }")]);
    outcome.fires(FAILED, "error").exits(2).says("tool does not work: extra").says("No such file");
    assert_eq!(outcome.each("findings", "basis"), ["run"]);
    assert_eq!(
        sandbox.list("tmp").iter().filter(|it| it.to_string_lossy().contains("ocl")).count(),
        0
    );
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn a_script_that_fails_is_an_error_with_its_output() {
    let sandbox = archive(&[tool("1-1", "true")]);
    for (script, commands, step, message) in [
        ("postinst", "no-such-program", "install", "tool cannot be installed: the postinst fails"),
        (
            "preinst",
            "[ $1 = install ] || no-such-program",
            "upgrade",
            "from the old version: the preinst fails",
        ),
        ("prerm", "no-such-program", "remove", "tool cannot be removed: the prerm fails"),
    ] {
        let outcome = run(&sandbox, &[tool("1-2", "true").script(script, &sh(commands))]);
        outcome.exits(2).fires(FAILED, "error").says(message).says("no-such-program: not found");
        assert_eq!(
            (outcome.results_of(step), outcome.novelty(FAILED)),
            (vec!["failed".to_owned()], vec![Some(true)])
        );
    }
    let sound = ["preinst", "postinst", "prerm", "postrm"]
        .iter()
        .fold(tool("1-2", "true"), |deb, it| deb.script(it, &sh("true")));
    assert_eq!(
        run(&sandbox, &[sound]).passes_every_probe().each("probes", "probe"),
        ["install", "upgrade", "remove", "own"]
    );
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn a_postinst_reaches_no_root_but_those_with_its_package() {
    let sandbox = archive(&[data("shared")]);
    let editor = data("aaa").depends("shared").postinst(&sh("echo edited >/usr/share/shared"));
    run(&sandbox, &[editor, tool("1-1", "grep -x data /usr/share/shared").depends("shared")])
        .passes_every_probe();
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn triggers_links_replaces_and_read_only_directories_work_as_dpkg_has_them() {
    let hub = data("hub")
        .link("usr/share/link", "target")
        .file("usr/share/target/kept", "")
        .script("triggers", "interest /usr/share/tool\n");
    let hub = hub.postinst(&sh("[ $1 != triggered ] || ln -sf hub /usr/share/made"));
    let sandbox = archive(&[hub, data("zzz").file("usr/share/both", "old")]);
    let user =
        tool("1-1", "cat /usr/share/made /usr/share/target/through && grep new /usr/share/both");
    let user = user
        .file("usr/share/link/through", "")
        .file("usr/share/both", "new")
        .field("Pre-Depends", "hub")
        .depends("zzz");
    let outcome = run(&sandbox, &[user.field("Replaces", "zzz").mode(0o555)]);
    assert_eq!(outcome.each("probes", "result"), ["passed"; 3], "{outcome:?}");
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn a_probes_tools_come_from_the_upload() {
    let compiler = |version: &str| {
        Deb::new("compiler", "all").version(version).file("usr/share/compiler", version)
    };
    let sandbox = archive(&[compiler("1-1")]);
    sandbox.write("site.toml", sandbox.read("site.toml") + "needs = ['compiler']\n");
    run(&sandbox, &[tool("1-1", "grep 1-2 /usr/share/compiler"), compiler("1-2")])
        .passes_every_probe();
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn a_gpu_package_that_depends_on_the_upload_is_tried_before_and_after() {
    let runtime = |version, text| {
        Deb::new("libamdhip64-6", "amd64").version(version).file("usr/share/runtime", text)
    };
    for (before, status) in [("good", 2), ("bad", 0)] {
        let sandbox = archive(&[
            runtime("6.4-1", before),
            tool("1-1", "grep good /usr/share/runtime").depends("libamdhip64-6"),
        ]);
        assert_eq!(
            run(&sandbox, &[runtime("6.4-2", "good")]).exits(0).results_of("own"),
            ["passed"]
        );
        let outcome = Outcome::of(command(&sandbox, &[runtime("6.4-2", "bad")]).arg("--only-new"));
        assert_eq!(
            outcome.exits(status).stdout.contains("tool does not work with this libamdhip64-6"),
            status == 2
        );
    }
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn users_beyond_the_limit_are_named() {
    let runtime = |version| {
        Deb::new("libamdhip64-6", "amd64").version(version).file("usr/share/runtime", version)
    };
    let users = ('a'..='k').map(|it| data(&format!("user-{it}")).depends("libamdhip64-6"));
    let sandbox = archive(&Vec::from_iter(users.chain([runtime("6.4-1")])));
    run(&sandbox, &[runtime("6.4-2")])
        .exits(0)
        .leaves_unchecked(FAILED, "1 further reverse dependency: user-k");
}
