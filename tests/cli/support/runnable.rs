//! Miniatures that dpkg can install, in a suite whose one Essential package has this system's dpkg.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use super::repository::{SUITE, repository_with_contents};
use super::{Deb, Outcome, Sandbox};

pub const FAILED: &str = "probe-failed";
const OF_THE_HOST: &str =
    "dash dpkg dpkg-deb dpkg-query dpkg-split dpkg-trigger grep tar update-alternatives";
const OF_BUSYBOX: &str = "cat chmod cp dd diff env find head ln ls mkdir mktemp nc rm sed sleep sort start-stop-daemon \
    tail timeout touch tr true yes";

pub fn essential() -> Deb {
    static BASE: LazyLock<Deb> = LazyLock::new(|| {
        let programs = Vec::from_iter(OF_THE_HOST.split(' ').map(|it| format!("/usr/bin/{it}")));
        let listing = Outcome::of(Command::new("ldd").args(&programs)).stdout;
        let libraries = listing
            .lines()
            .filter(|it| it.starts_with('\t'))
            .flat_map(str::split_whitespace)
            .filter(|it| it.starts_with('/'));
        let mut deb = Deb::new("base", "amd64").field("Essential", "yes");
        for path in BTreeSet::from_iter(
            programs.iter().map(String::as_str).chain(libraries).chain(["/bin/busybox"]),
        ) {
            deb = deb
                .file(format!("usr{}", path.trim_start_matches("/usr")), fs::read(path).unwrap());
        }
        let deb = OF_BUSYBOX
            .split_whitespace()
            .fold(deb, |deb, name| deb.link(&format!("usr/bin/{name}"), "busybox"));
        deb.link("usr/bin/sh", "dash")
            .file("usr/sbin/ldconfig", "#!/bin/sh\n")
            .file("etc/passwd", "root:x:0:0::/:/bin/sh\n")
            .file("etc/group", "root:x:0:\n")
            .file("etc/alternatives/README", "")
            .file("var/log/README", "")
    });
    BASE.clone()
}

pub fn sh(commands: &str) -> String {
    format!("#!/bin/sh\n{commands}\n")
}

/// A package whose script the site's probe `own` runs.
pub fn tool(version: &str, commands: &str) -> Deb {
    Deb::new("tool", "amd64").version(version).file("usr/share/tool/try", sh(commands))
}

pub fn with_probe(sandbox: Sandbox) -> Sandbox {
    let probe = "[[probe]]\nid = 'own'\nfailure = 'does not work'\nselect = { package = 'tool' }";
    sandbox.write("site.toml", format!("{probe}\nscript = '/usr/share/tool/try'\n"));
    sandbox
}

pub fn installable(packages: &[Deb]) -> Vec<Deb> {
    packages.iter().cloned().map(Deb::installable).collect()
}

pub fn archive(others: &[Deb]) -> Sandbox {
    with_probe(repository_with_contents(&installable(&[&[essential()], others].concat())))
}

/// `check --run` of an upload, which replaces any earlier one.
pub fn command(sandbox: &Sandbox, upload: &[Deb]) -> Command {
    let _ = fs::remove_dir_all(sandbox.path("new"));
    sandbox.add("new", &installable(upload));
    let mut command = sandbox.command(&format!("check new {SUITE} --policy site.toml --run"));
    command.args(["--format", "json"]);
    command
}

pub fn run(sandbox: &Sandbox, upload: &[Deb]) -> Outcome {
    Outcome::of(&mut command(sandbox, upload))
}

impl Outcome {
    /// For each package that the probe was tried on.
    pub fn results_of(&self, probe: &str) -> Vec<String> {
        let pairs = self.each("probes", "probe").into_iter().zip(self.each("probes", "result"));
        pairs.filter(|it| it.0 == probe).map(|it| it.1.as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn passes_every_probe(&self) -> &Self {
        let results = self.exits(0).is_quiet_on(FAILED).each("probes", "result");
        assert!(
            !results.is_empty() && results.iter().all(|it| it == "passed"),
            "{:#}",
            self.json()["probes"]
        );
        self
    }
}
