//! What a package's code cannot do under `check --run`.

use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use crate::support::runnable::{FAILED, archive, command, run, sh, tool};
use crate::support::{Deb, Outcome, Sandbox};

/// The command, after those of a shell.
fn after(commands: &str, inner: &Command, sandbox: &Sandbox) -> Outcome {
    let mut shell = sandbox.program("sh");
    shell
        .args(["-c", &format!("{commands}; exec \"$@\""), "sh"])
        .arg(inner.get_program())
        .args(inner.get_args());
    Outcome::of(shell.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?)))))
}

fn own_files(sandbox: &Sandbox) -> usize {
    sandbox.list("tmp").iter().filter(|it| it.to_string_lossy().contains("ocl")).count()
}

/// Waits until a `sleep` of that length runs, or does not.
fn awaits(seconds: &str, state: bool) -> bool {
    let is_running = || {
        let mut lines = fs::read_dir("/proc")
            .unwrap()
            .flat_map(|it| fs::read(it.unwrap().path().join("cmdline")));
        lines.any(|it| it == format!("sleep\0{seconds}\0").as_bytes())
    };
    (0..1200).any(|_| {
        thread::sleep(Duration::from_millis(100));
        is_running() == state
    })
}

fn terminate(command: &mut Command, seconds: &str) {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    assert!(awaits(seconds, true));
    Outcome::of(Command::new("sh").args(["-c", &format!("kill {}", child.id())])).exits(0);
    assert!(!child.wait().unwrap().success() && awaits(seconds, false));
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
    let subject = tool("1-1", &script).postinst(&format!("#!/bin/sh\n({attempts}) >/seen; true\n"));
    sandbox.write("private", "a file");
    Outcome::of(command(&sandbox, &[subject]).env("PRIVATE", "a variable")).passes_every_probe();
    assert!(server.accept().is_err() && !sandbox.path("written").exists());
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn an_inherited_descriptor_is_closed() {
    let (sandbox, attempt) = (archive(&[]), "(echo leaked >&7); true");
    let inner = command(&sandbox, &[tool("1-1", attempt).postinst(&sh(attempt))]);
    after("exec 7>outside", &inner, &sandbox).passes_every_probe();
    assert_eq!(sandbox.read("outside"), "");
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn the_hosts_device_nodes_and_sys_are_read_only() {
    // The mode that it has already, so that a failure of this test harms nothing.
    let mode = fs::metadata("/dev/full").unwrap().mode() & 0o777;
    let attempt = format!(
        "! chmod {mode:o} /dev/full && ! touch /sys/file && ! touch /dev/file && echo >/dev/null"
    );
    run(&archive(&[]), &[tool("1-1", &attempt).postinst(&sh(&attempt))]).passes_every_probe();
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn output_processes_memory_and_disk_are_limited_and_a_limit_is_no_failure() {
    let sandbox = archive(&[]);
    let many = "i=0; while [ $i != 600 ]; do sleep 100 & i=$((i + 1)); done; wait";
    let memory =
        "for i in 1 2 3 4 5 6 7; do dd if=/dev/zero bs=1000M count=1 | sleep 100 & done; wait";
    for (subject, limit) in [
        (tool("1-1", "yes"), "output of a probe"),
        (tool("1-1", many), "processes of a probe"),
        (tool("1-1", memory), "memory of a probe"),
        (
            tool("1-1", "true").postinst(&sh("dd if=/dev/zero of=/big bs=1M count=1200")),
            "add to a root",
        ),
    ] {
        run(&sandbox, &[subject]).exits(1).leaves_unchecked(FAILED, limit);
    }
    run(&sandbox, &[tool("1-1", "! dd if=/dev/zero of=big bs=1M count=1200")]).passes_every_probe();
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn deep_directories_are_removed_with_few_descriptors() {
    let (sandbox, deep) =
        (archive(&[]), "mkdir -p $(yes d | head -n 1500 | tr '\\n' /); chmod 0 d");
    let inner = command(&sandbox, &[tool("1-1", deep).postinst(&sh(deep))]);
    after("ulimit -n 1024", &inner, &sandbox).passes_every_probe();
    assert_eq!(own_files(&sandbox), 0);
}

#[test]
#[ignore = "needs apt, gpg, bubblewrap and busybox-static"]
fn a_signal_leaves_no_file_and_no_process() {
    let (sandbox, seconds) = (archive(&[]), format!("1000.{}", std::process::id()));
    terminate(&mut command(&sandbox, &[tool("1-1", &format!("sleep {seconds} & wait"))]), &seconds);
    assert_eq!(own_files(&sandbox), 0);
}

#[test]
#[ignore = "needs dpkg installed"]
fn on_this_system_a_background_child_is_neither_waited_for_nor_left() {
    let (sandbox, seconds) = (Sandbox::new(), format!("1001.{}", std::process::id()));
    let with_script = |end| {
        let probe = "[[probe]]\nid = 'own'\nfailure = 'fails'\nselect = { package = 'dpkg' }";
        sandbox.write("site.toml", format!("{probe}\nscript = 'sleep {seconds} & {end}'"));
        sandbox.command("check dpkg --installed --policy site.toml --probe own --format json")
    };
    assert_eq!(Outcome::of(&mut with_script("true")).results_of("own"), ["passed"]);
    assert!(awaits(&seconds, false));
    terminate(&mut with_script("wait"), &seconds);
}

#[test]
#[ignore = "needs root, apt, gpg, bubblewrap and busybox-static"]
fn a_full_disk_is_neither_a_pass_nor_a_failure() {
    let sandbox = archive(&[]);
    let filling = tool("1-1", "true").postinst(&sh("dd if=/dev/zero of=/big bs=1M count=200"));
    for size in ["12m", "150m"] {
        let small = format!(
            r#"exec unshare -m sh -c 'mount -t tmpfs -o size={size} none $TMPDIR; exec "$@"' sh "$@""#
        );
        let outcome = after(&small, &command(&sandbox, std::slice::from_ref(&filling)), &sandbox);
        let complaint = &outcome.exits(1).stderr;
        assert!(
            complaint.contains("TMPDIR is full") && !complaint.contains("Docker"),
            "{outcome:?}"
        );
        assert!(!outcome.stdout.contains("\"severity\": \"error\""));
    }
}

#[test]
#[ignore = "needs root, apt, gpg, bubblewrap, busybox-static and qemu-user-static"]
fn an_emulator_that_cannot_run_in_another_root_is_refused() {
    let sandbox = archive(&[Deb::new("other", "armhf")]);
    let inner = command(&sandbox, &[Deb::new("tool", "armhf")]);
    // Debian 12's qemu-user-binfmt has no flag F.
    let dynamic = r#"exec unshare -m sh -c '
        for it in /usr/lib/binfmt.d /usr/share/qemu /proc/sys/fs/binfmt_misc; do
            [ ! -d $it ] || mount -t tmpfs none $it
        done
        echo :qemu-arm:M::magic:mask:/usr/bin/qemu-arm:OP >/usr/lib/binfmt.d/qemu-arm.conf
        exec "$@"' sh "$@""#;
    after(dynamic, &inner, &sandbox).refuses(&["apt-get install qemu-user-static"]);
}
