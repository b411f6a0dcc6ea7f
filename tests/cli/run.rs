//! `check --run`, on miniatures whose root is busybox.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use crate::installed::{INSTALLED, system};
use crate::support::repository::{SUITE, repository_with_contents};
use crate::support::{Deb, Outcome, Sandbox};

const FAILED: &str = "probe-failed";

fn essential() -> Deb {
    let deb = Deb::new("base", "amd64").field("Essential", "yes");
    let deb = deb.file("usr/bin/busybox", fs::read("/bin/busybox").unwrap());
    let programs = "cat cp dd env grep head ln ls mkdir nc rm sh sleep timeout touch true yes";
    programs.split(' ').fold(deb, |deb, name| deb.link(&format!("usr/bin/{name}"), "busybox"))
}

fn tool(version: &str, script: &str) -> Deb {
    let deb = Deb::new("tool", "amd64").version(version);
    deb.file("usr/share/tool/try", format!("#!/bin/sh\n{script}\n"))
}

/// With a site's probe, which runs the script of [`tool`].
fn with_probe(sandbox: Sandbox) -> Sandbox {
    let probe = "[[probe]]\nid = 'own'\nfailure = 'does not work'\nselect = { package = 'tool' }";
    sandbox.write("site.toml", format!("{probe}\nscript = '/usr/share/tool/try'\n"));
    sandbox
}

fn archive(others: &[Deb]) -> Sandbox {
    with_probe(repository_with_contents(&[&[essential()], others].concat()))
}

fn command(sandbox: &Sandbox, subject: Deb) -> Command {
    sandbox.add("new", &[subject]);
    sandbox.command(&format!("check new {SUITE} --policy site.toml --run --format json"))
}

fn run(sandbox: &Sandbox, subject: Deb) -> Outcome {
    Outcome::of(&mut command(sandbox, subject))
}

#[track_caller]
fn passes(outcome: &Outcome) {
    assert_eq!(outcome.passes().each("probes", "result"), ["passed"]);
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn the_root_has_the_dependencies_and_nothing_that_is_only_recommended() {
    let data = |name: &str| Deb::new(name, "all").file(format!("usr/share/{name}"), "data");
    let sandbox = archive(&[data("direct").depends("indirect"), data("indirect"), data("extra")]);
    let user = |script| tool("1-1", script).depends("direct").field("Recommends", "extra");
    passes(&run(&sandbox, user("cat /usr/share/direct /usr/share/indirect")));
    let outcome = run(&sandbox, user("cat /usr/share/extra || { echo FAIL: extra; exit 1; }"));
    outcome.fires(FAILED, "error").exits(2).says("tool does not work: extra").says("No such file");
    assert_eq!(outcome.each("findings", "basis"), ["run"]);
    assert_eq!(
        sandbox.list("tmp").iter().filter(|it| it.to_string_lossy().contains("ocl")).count(),
        0
    );
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn a_failure_is_tried_on_the_baseline_and_can_be_overridden() {
    for (old, is_new, status) in [("true", true, 2), ("exit 1", false, 0)] {
        let sandbox = archive(&[tool("1-1", old)]);
        let outcome = Outcome::of(command(&sandbox, tool("1-2", "exit 1")).arg("--only-new"));
        assert_eq!(outcome.exits(status).novelty(FAILED), [Some(is_new)]);
        sandbox.write("overrides", "# Known\ntool: probe-failed\n");
        Outcome::of(command(&sandbox, tool("1-2", "exit 1")).arg("--overrides=overrides")).exits(0);
    }
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn a_probe_that_cannot_be_tried_is_unchecked() {
    let sandbox = archive(&[]);
    run(&sandbox, tool("1-1", "echo no GPU; exit 77"))
        .is_clean()
        .leaves_unchecked(FAILED, "no GPU");
    let outcome = run(&sandbox, tool("1-1", "true").depends("absent"));
    assert_eq!(outcome.leaves_unchecked(FAILED, "absent").each("probes", "result"), ["skipped"]);
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn neither_a_probe_nor_a_maintainer_script_reaches_the_users_network_files_or_environment() {
    let (sandbox, server) = (archive(&[]), TcpListener::bind("127.0.0.1:0").unwrap());
    server.set_nonblocking(true).unwrap();
    let (port, home) =
        (server.local_addr().unwrap().port(), sandbox.path("").display().to_string());
    let attempts = format!(
        "echo | nc -w 1 127.0.0.1 {port} && echo network; cat {home}private; echo $PRIVATE; touch {home}written"
    );
    let script = format!(
        "({attempts}) >/tmp/seen; touch /usr/written && exit 1; ! grep . /tmp/seen && grep -x '' /seen && ! grep . /seen"
    );
    let subject = tool("1-1", &script).postinst(&format!("#!/bin/sh\n({attempts}) >/seen\n"));
    sandbox.write("private", "a file");
    passes(&Outcome::of(command(&sandbox, subject).env("PRIVATE", "a variable")));
    assert!(server.accept().is_err() && !sandbox.path("written").exists());
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn time_memory_and_output_are_limited() {
    let sandbox = archive(&[]);
    let mut endless = command(&sandbox, tool("1-1", "sleep 1000"));
    Outcome::of(endless.env("OCL_AUDIT_PROBE_SECONDS", "8")).leaves_unchecked(FAILED, "within 8 s");
    run(&sandbox, tool("1-1", "yes")).is_clean().leaves_unchecked(FAILED, "output of a probe");
    let allocates = |size| tool("1-1", &format!("dd if=/dev/null of=/dev/null bs={size}M"));
    passes(&run(&sandbox, allocates(100)));
    passes(&run(
        &sandbox,
        tool("1-1", "grep 'Max data size *6442450944 *6442450944' /proc/self/limits"),
    ));
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn a_signal_leaves_no_file_and_no_process() {
    let sandbox = archive(&[]);
    let seconds = format!("1000.{}", std::process::id());
    let is_running = || {
        let lines = fs::read_dir("/proc")
            .unwrap()
            .flat_map(|it| fs::read(it.unwrap().path().join("cmdline")));
        lines.into_iter().any(|it| it == format!("sleep\0{seconds}\0").as_bytes())
    };
    let awaits = |state: bool| {
        (0..1200).any(|_| {
            thread::sleep(Duration::from_millis(100));
            is_running() == state
        })
    };
    let before = sandbox.list("tmp").len();
    let mut slow = command(&sandbox, tool("1-1", &format!("sleep {seconds} & wait")));
    let mut child = slow.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    assert!(awaits(true));
    Outcome::of(Command::new("sh").args(["-c", &format!("kill {}", child.id())])).exits(0);
    assert!(!child.wait().unwrap().success() && awaits(false));
    assert!(sandbox.list("tmp").len() <= before, "{:?}", sandbox.list("tmp"));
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
    with_programs().refuses(&["nothing is run"]);
    assert!(
        sandbox.json("check --root root --policy site.toml").each("probes", "probe").is_empty()
    );
    sandbox.add("new", &[tool("1-1", "true")]).run("check new --run").refuses(&["--suite"]);
}

#[test]
#[ignore = "needs bubblewrap and busybox-static"]
fn an_installed_root_is_probed_in_a_sandbox() {
    let subject = tool("1-1", "! touch /written").depends("libhsa-runtime64-1");
    let base = essential().link("bin", "usr/bin");
    let sandbox = with_probe(system(&[(base, INSTALLED), (subject, INSTALLED)]));
    for directory in ["tmp", "proc", "dev", "sys"] {
        fs::create_dir(sandbox.path("root").join(directory)).unwrap();
    }
    let outcome = sandbox.json("check --root root --policy site.toml --run");
    assert_eq!(outcome.exits(0).each("probes", "result"), ["passed"]);
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn a_root_comes_from_the_cache_and_a_damaged_entry_is_fetched_again() {
    let sandbox = archive(&[]);
    passes(&run(&sandbox, tool("1-1", "true")));
    let [entry] = &sandbox.list("cache/ocl-audit/debs")[..] else { panic!("not one entry") };
    let whole = fs::read(entry).unwrap();
    let mut damaged = whole.clone();
    damaged[whole.len() / 2] ^= 1;
    fs::write(entry, damaged).unwrap();
    passes(&run(&sandbox, tool("1-1", "true")));
    assert!(fs::read(entry).unwrap() == whole);

    for deb in sandbox.list("repo/pool") {
        fs::remove_file(deb).unwrap();
    }
    passes(&run(&sandbox, tool("1-1", "true")));
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn the_command_that_repeats_a_failure_runs_as_the_terminal_shows_it() {
    let words = "word ".repeat(30);
    let sandbox = archive(&[]);
    sandbox.add("new", &[tool("1-1", &format!("echo \"REPEAT: echo '{words}'\"; exit 1"))]);
    let outcome = sandbox.run(&format!("check new {SUITE} --policy site.toml --run"));
    let (_, shown) = outcome.exits(2).stdout.split_once("recommends tool\n").unwrap();
    let command = shown.split("\n\n").next().unwrap();
    let repeated = Command::new("sh").args(["-c", command]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&repeated.stdout), format!("{words}\n"));
}
