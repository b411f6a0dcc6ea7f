//! `check --run`: what counts, and how it is reported.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use crate::installed::{INSTALLED, system};
use crate::support::repository::SUITE;
use crate::support::runnable::{
    FAILED, archive, command, essential, installable, run, sh, tool, with_probe,
};
use crate::support::{Deb, Outcome};

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn a_failure_is_new_unless_the_baseline_fails_in_the_same_way() {
    for (old, now, is_new) in [
        ("true", "exit 1", true),
        ("exit 1", "exit 1", false),
        ("exit 1", "kill -SEGV $$", true),
        ("echo FAIL: a; exit 1", "echo FAIL: a; echo FAIL: b; exit 1", true),
        ("echo FAIL: a; echo FAIL: b; exit 1", "echo FAIL: a; exit 1", false),
    ] {
        let sandbox = archive(&[tool("1-1", old)]);
        let outcome = Outcome::of(command(&sandbox, &[tool("1-2", now)]).args([
            "--only-new",
            "--probe",
            "own",
        ]));
        assert_eq!(
            outcome.exits(if is_new { 2 } else { 0 }).novelty(FAILED),
            [Some(is_new)],
            "{old}, then {now}"
        );
        assert_eq!(outcome.each("probes", "probe"), ["own"]);
    }
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn an_override_accepts_only_the_failure_that_it_names() {
    let sandbox = archive(&[]);
    sandbox.write("overrides", "# Known\ntool: probe-failed tool does not work: one\n");
    for (commands, status) in
        [("echo FAIL: one; exit 1", 0), ("echo FAIL: one; echo FAIL: two; exit 1", 2)]
    {
        Outcome::of(command(&sandbox, &[tool("1-1", commands)]).arg("--overrides=overrides"))
            .exits(status);
    }
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn what_does_not_apply_passes_and_what_could_not_be_tried_does_not() {
    let sandbox = archive(&[Deb::new("gone", "all")]);
    run(&sandbox, &[tool("1-1", "echo no GPU; exit 77")])
        .is_clean()
        .leaves_unchecked(FAILED, "no GPU");
    fs::remove_file(sandbox.path("repo/pool/gone_1.0-1_all.deb")).unwrap();
    let site = sandbox.read("site.toml");
    for (needed, reason) in [("absent", "absent"), ("gone", "cannot fetch gone")] {
        sandbox.write("site.toml", format!("{site}needs = ['{needed}']\n"));
        let outcome = run(&sandbox, &[tool("1-1", "true")]);
        assert_eq!(
            outcome.exits(1).leaves_unchecked(FAILED, reason).results_of("own"),
            ["skipped"]
        );
    }
    Outcome::of(command(&sandbox, &[tool("1-1", "true")]).args(["--probe", "onw"]))
        .refuses(&["onw", "own"]);
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn a_hang_is_a_failure_only_if_the_baseline_ends() {
    for (old, status, result) in [("true", 2, "failed"), ("sleep 1000", 1, "skipped")] {
        let sandbox = archive(&[tool("1-1", old)]);
        let mut hanging = command(&sandbox, &[tool("1-2", "sleep 1000")]);
        let outcome =
            Outcome::of(hanging.args(["--probe", "own"]).env("OCL_AUDIT_PROBE_SECONDS", "8"));
        assert_eq!(outcome.exits(status).says("within 8 s").results_of("own"), [result]);
    }
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn runs_share_a_cache_and_an_input_that_only_its_owner_can_read() {
    let sandbox = archive(&[]);
    let mut one = command(&sandbox, &[tool("1-1", "true")]);
    fs::set_permissions(sandbox.path("new"), fs::Permissions::from_mode(0o700)).unwrap();
    let children = [(); 3].map(|()| one.stdout(Stdio::null()).spawn().unwrap());
    assert_eq!(children.map(|mut it| it.wait().unwrap().code()), [Some(0); 3]);
}

#[test]
fn without_a_sandbox_or_without_the_option_nothing_is_run() {
    let sandbox =
        with_probe(system(&[(tool("1-1", "true").depends("libhsa-runtime64-1"), INSTALLED)]));
    let with_programs = || {
        let mut command = sandbox.command("check --root root --policy site.toml --run");
        Outcome::of(command.env("PATH", sandbox.path("bin")))
    };
    with_programs().refuses(&["--run", "apt-get install bubblewrap"]);
    sandbox.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: No permissions'; exit 1\n");
    fs::set_permissions(sandbox.path("bin/bwrap"), fs::Permissions::from_mode(0o755)).unwrap();
    with_programs().refuses(&["nothing is run", "--privileged"]);
    assert!(
        sandbox.json("check --root root --policy site.toml").each("probes", "probe").is_empty()
    );
    sandbox.add("new", &[tool("1-1", "true")]).run("check new --run").refuses(&["--suite"]);
}

#[test]
#[ignore = "needs bubblewrap and busybox-static"]
fn an_installed_package_is_probed_by_its_name_in_a_sandbox() {
    let base = essential().link("bin", "usr/bin").link("lib", "usr/lib").link("lib64", "usr/lib64");
    let sandbox =
        with_probe(system(&[(base, INSTALLED), (tool("1-1", "! touch /written"), INSTALLED)]));
    for directory in ["tmp", "proc", "dev", "sys"] {
        fs::create_dir(sandbox.path("root").join(directory)).unwrap();
    }
    let outcome = sandbox.json("check src:tool --root root --policy site.toml --run");
    assert_eq!(outcome.exits(0).each("probes", "result"), ["passed"]);
    sandbox.run("check src:other --root root").refuses(&["nothing of that name is installed"]);
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn a_root_comes_from_the_cache_and_a_damaged_entry_is_fetched_again() {
    let sandbox = archive(&[]);
    run(&sandbox, &[tool("1-1", "true")]).passes_every_probe();
    let [entry] = &sandbox.list("cache/ocl-audit/debs")[..] else { panic!("not one entry") };
    let whole = fs::read(entry).unwrap();
    let mut damaged = whole.clone();
    damaged[whole.len() / 2] ^= 1;
    fs::write(entry, damaged).unwrap();
    run(&sandbox, &[tool("1-1", "true")]).passes_every_probe();
    assert!(fs::read(entry).unwrap() == whole);

    for deb in sandbox.list("repo/pool") {
        fs::remove_file(deb).unwrap();
    }
    run(&sandbox, &[tool("1-1", "true")]).passes_every_probe();
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn only_a_probes_own_text_gives_the_command_that_repeats_it() {
    let sandbox = archive(&[]);
    let script = |outcome: Outcome| outcome.exits(2).each("findings", "confirm")[0].to_string();
    assert!(
        !script(run(&sandbox, &[tool("1-1", "echo REPEAT: touch CANARY; exit 1")]))
            .contains("CANARY")
    );
    let site = sandbox.read("site.toml").replace(
        "'/usr/share/tool/try'",
        r#"'echo "REPEAT: acme --only $PACKAGE"; /usr/share/tool/try'"#,
    );
    sandbox.write("site.toml", site);
    let repeated =
        script(run(&sandbox, &[tool("1-1", "echo 'REPEAT: acme --only x; touch CANARY'; exit 1")]));
    assert!(repeated.contains("acme --only tool") && !repeated.contains("CANARY"), "{repeated}");
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn every_format_shows_what_passed_the_output_and_that_nothing_was_compared() {
    let sandbox = archive(&[]);
    sandbox.add("new", &installable(&[tool("1-1", "echo it is broken; exit 1")]));
    for format in ["table", "markdown", "html", "bts", "lintian", "junit", "sarif"] {
        let outcome = sandbox.run(&format!(
            "check new {SUITE} --policy site.toml --run --no-baseline --format {format}"
        ));
        outcome.exits(2).says("it is broken").says("remove");
        assert!(outcome.stdout.contains("not compared") || format == "sarif", "{}", outcome.stdout);
    }
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn a_reproducer_installs_the_build_that_failed_and_leaves_its_own_directory_alone() {
    let sandbox = archive(&[]);
    let site = sandbox.read("site.toml").replace(
        "'/usr/share/tool/try'",
        "'cat note >copy; cat copy; exit 3'\nfiles = { note = 'its text' }",
    );
    sandbox.write("site.toml", site).write("bin/apt-get", sh("echo \"$@\"; ls ./tool.deb"));
    fs::set_permissions(sandbox.path("bin/apt-get"), fs::Permissions::from_mode(0o755)).unwrap();
    Outcome::of(command(&sandbox, &[tool("1-1", "true")]).args(["--reproducer", "out"])).exits(2);
    let mut script = Command::new(sandbox.path("out/tool_amd64_own/repeat.sh"));
    let path = format!("{}:/usr/bin:/bin", sandbox.path("bin").display());
    Outcome::of(script.env("PATH", path).env("TMPDIR", sandbox.path("tmp")))
        .exits(3)
        .says("--no-install-recommends ./tool.deb")
        .says("its text");
    assert_eq!(sandbox.list("out/tool_amd64_own").len(), 3);
}
