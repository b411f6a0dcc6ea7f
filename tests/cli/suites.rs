//! An upload against the suite that it is for.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use crate::support::repository::{MIRROR, SUITE, Suite, repository, repository_of};
use crate::support::stack::{libclc, libllvm, mesa};
use crate::support::{Outcome, Sandbox};

const UNSATISFIABLE: &str = "dependency-unsatisfiable";
const NEWER: &str = "bitcode-newer-than-reader";

#[test]
#[ignore = "needs apt and gpg"]
fn a_dependency_that_the_suite_lacks_is_an_error_and_hides_nothing() {
    let sandbox = repository(&[libllvm(), libclc("libclc-14", "amdgcn-19")]);
    let check = |directory: &str, depends| {
        sandbox
            .add(directory, &[mesa("uses-14", depends)])
            .json(&format!("check {directory} {SUITE}"))
    };
    check("met", "libllvm14").is_quiet_on(UNSATISFIABLE);
    check("outside-the-stack", "libllvm14, libother1").fires(UNSATISFIABLE, "error");
    check("too-new", "libllvm14 (>= 2)")
        .fires(UNSATISFIABLE, "error")
        .says("needs libllvm14 (>= 2); demo has 1.0-1");
    let outcome = check("lacking", "libllvm14, libclc-14, libclang-common-14-dev");
    outcome.fires(UNSATISFIABLE, "error").fires(NEWER, "error");
    let table = sandbox.run(&format!("check lacking {SUITE}")).stdout;
    assert!(!table.contains("--suite"), "{table}");
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_build_dependency_that_the_suite_lacks_is_an_error() {
    let sandbox = repository(&[libllvm()]);
    let check = |wanted| {
        let control =
            format!("Source: a\nBuild-Depends: {wanted}\n\nPackage: a\nArchitecture: amd64\n");
        sandbox
            .write("src/debian/control", control)
            .json(&format!("check src {SUITE} --arch amd64 --no-baseline"))
    };
    for lacking in ["libllvm15", "libclang-dev (>= 1:22)", "libomp-22-dev", "flang-22"] {
        check(lacking).fires(UNSATISFIABLE, "error");
    }
    check("libllvm14, libllvm14 (>= 2) [armhf]").passes();
    sandbox
        .write("src/debian/control", "Source: a\n\nPackage: a\nArchitecture: arm64\n")
        .json(&format!("check src {SUITE} --arch amd64"))
        .leaves_unchecked(UNSATISFIABLE, "--arch");
}

#[test]
#[ignore = "needs apt and gpg"]
fn an_overlay_brings_its_base_and_is_used_only_where_it_must_be() {
    let base = [libllvm(), libclc("libclc-14", "amdgcn-14")];
    let newer = [libclc("libclc-14", "amdgcn-19").version("2.0-1")];
    let fields = "NotAutomatic: yes\nButAutomaticUpgrades: yes\n";
    let sandbox = repository_of(&[
        Suite { name: "demo", packages: &base, has_contents: true, ..Suite::default() },
        Suite {
            name: "demo-backports",
            fields,
            packages: &newer,
            has_contents: true,
            ..Suite::default()
        },
    ]);
    let check = |directory: &str, depends| {
        let deb = mesa("uses-14", depends);
        sandbox.add(directory, std::slice::from_ref(&deb)).changes(
            directory,
            "a.changes",
            &[&deb.file_name()],
        );
        let changes = format!("{directory}/a.changes");
        sandbox.write(&changes, sandbox.read(&changes).replace("unstable", "demo-backports"));
        sandbox.json(&format!("check {changes} --suite auto {MIRROR}"))
    };
    check("plain", "libllvm14, libclc-14").passes();
    check("versioned", "libllvm14, libclc-14 (>= 2)").fires(NEWER, "error");
}

#[test]
#[ignore = "needs apt and gpg"]
fn a_local_repository_is_context() {
    let sandbox = repository(&[libllvm(), libclc("libclc-14", "amdgcn-19")]);
    sandbox.add("debs", &[mesa("uses-14", "libllvm14, libclc-14")]);
    sandbox.json("check debs --context repo").fires(NEWER, "error");
}

#[test]
#[ignore = "needs apt"]
fn a_login_and_a_ban_each_have_their_message() {
    for (status, message) in
        [("401 Unauthorized", "wants a login"), ("403 Forbidden", "forbids access")]
    {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = server.local_addr().unwrap();
        thread::spawn(move || {
            for mut client in server.incoming().flatten() {
                let head = BufReader::new(&client).lines().map_while(Result::ok);
                head.take_while(|line| !line.is_empty()).for_each(drop);
                _ = write!(
                    client,
                    "HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
                );
            }
        });
        let sandbox = Sandbox::new();
        sandbox.write("direct.conf", "Acquire::http::Proxy::127.0.0.1 \"DIRECT\";\n");
        let mut command =
            sandbox.command(&format!("check --suite demo --mirror http://{address}/debian"));
        Outcome::of(command.env("APT_CONFIG", sandbox.path("direct.conf"))).refuses(&[message]);
    }
}

#[test]
#[ignore = "needs apt and gpg"]
fn unstable_must_have_the_first_alternative_of_a_build_dependency() {
    let packages = &[libllvm()];
    let sandbox =
        repository_of(&["sid", "demo"].map(|name| Suite { name, packages, ..Suite::default() }));
    let control =
        "Source: a\nBuild-Depends: libllvm15 | libllvm14\n\nPackage: a\nArchitecture: amd64\n";
    let check = |suite| {
        sandbox
            .write("src/debian/control", control)
            .json(&format!("check src --suite {suite} {MIRROR} --arch amd64"))
    };
    check("sid").fires(UNSATISFIABLE, "warning");
    check("demo").is_quiet_on(UNSATISFIABLE);
}

#[test]
#[ignore = "needs apt and gpg"]
fn the_key_of_a_system_source_verifies_that_source_alone() {
    let sandbox = repository(&[libclc("libclc-14", "amdgcn-14")]);
    let [root, repo, key] =
        ["", "repo", "key.gpg"].map(|it| sandbox.path(it).display().to_string());
    let mut export = sandbox.program("gpg");
    let armoured =
        Outcome::of(export.args(["--armor", "--export"]).env("GNUPGHOME", sandbox.path("tmp")))
            .stdout;
    let inline = armoured.replace("\n\n", "\n.\n").trim_end().replace('\n', "\n ");
    let stanza = |address: &str, more: &str| {
        format!("Types: deb\nURIs: file://{address}\nSuites: demo\n{more}Components: main\n\n")
    };
    let signed = format!("# A comment.\nsigned-by: {key}\n");
    let other = format!("# A comment.\n\n\n{}", stanza("/other", &signed));
    for (name, text, is_trusted) in [
        (
            "a.list",
            format!("# A comment.\n\ndeb [ arch=amd64 signed-by={key} ] file:{repo}/ demo main\n"),
            true,
        ),
        (
            "b.list",
            format!("deb [signed-by={key}] file:/other demo main\ndeb file:{repo} demo main\n"),
            false,
        ),
        ("c.sources", other.clone() + &stanza(&repo, &signed), true),
        ("d.sources", other.clone() + &stanza(&repo, &format!("Signed-By:\n {inline}\n")), true),
        ("e.sources", other + &stanza(&repo, ""), false),
    ] {
        let configuration = format!(
            "Dir::Etc::sourcelist \"{root}none\";\nDir::Etc::sourceparts \"{root}{name}.d\";\n"
        );
        sandbox.write(&format!("{name}.d/{name}"), text).write("apt.conf", configuration);
        let mut command = sandbox.command("inspect --suite demo --mirror repo --arch amd64");
        let outcome = Outcome::of(command.env("APT_CONFIG", sandbox.path("apt.conf")));
        if is_trusted {
            outcome.exits(0);
        } else {
            outcome.refuses(&["signature cannot be verified"]);
        }
    }
}

#[test]
#[ignore = "needs apt, gpg and user namespaces"]
fn a_full_temporary_directory_is_not_a_bad_signature() {
    let sandbox = repository(&[libclc("libclc-14", "amdgcn-14")]);
    sandbox.write("apt.conf", "APT::Sandbox::User \"root\";\n");
    let with_room = |size: &str| {
        let script = format!(
            "mount -t tmpfs -o size={size} none tmp && exec \"$0\" inspect {SUITE} --arch amd64"
        );
        let mut command = sandbox.program("unshare");
        command.args(["-rm", "sh", "-c", &script, env!("CARGO_BIN_EXE_ocl-audit")]);
        Outcome::of(command.env("APT_CONFIG", sandbox.path("apt.conf")))
    };
    for size in ["4k", "8k"] {
        let outcome = with_room(size);
        outcome.refuses(&["TMPDIR"]);
        assert!(!outcome.stderr.contains("signature"), "{}", outcome.stderr);
    }
    with_room("16m").exits(0);
    let release = "repo/dists/demo/InRelease";
    sandbox.write(release, sandbox.read(release).replace("2018", "2019"));
    with_room("16m").refuses(&["signature cannot be verified"]);
}

#[test]
#[ignore = "needs apt and gpg"]
fn contents_are_found_where_debian_and_ubuntu_keep_them() {
    for (index, is_found) in
        [("main/Contents-amd64", true), ("Contents-amd64", true), ("Contents-armhf", false)]
    {
        let indexes = &[(index, "usr/lib/libamdhip64.so.6   universe/libs/its-owner\n")];
        let sandbox = repository_of(&[Suite {
            name: "demo",
            packages: &[libllvm()],
            indexes,
            ..Suite::default()
        }]);
        let log = "a: error while loading shared libraries: libamdhip64.so.6: cannot open shared \
                   object file: No such file or directory\n";
        let answer =
            sandbox.write("log", log).run(&format!("triage log {SUITE} --arch amd64")).stdout;
        assert_eq!(answer.contains("its-owner"), is_found, "{index}: {answer}");
    }
}
