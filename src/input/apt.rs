//! Runs apt in a state folder of its own, for one suite and architecture.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use super::cache::{self, Cache};
use crate::formats::lossy;
use crate::scratch::Folder;
use crate::words::joined;

const DEBIAN_KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
/// Each holds a package index of some tens of megabytes.
const KEPT_STATES: usize = 12;
const LOCK: &str = "in-use";

/// Read after the system's configuration, whose proxies stay and whose hooks and laxness do not.
const CONFIGURATION: &str = r#"
#clear APT::Architectures;
#clear APT::Default-Release;
#clear APT::Update;
APT::Update::Error-Mode "any";
APT::Get::AllowUnauthenticated "false";
Acquire::AllowInsecureRepositories "false";
Acquire::AllowDowngradeToInsecureRepositories "false";
Acquire::AllowReleaseInfoChange "true";
Acquire::Languages "none";
"#;

pub struct Source<'a> {
    pub mirror: &'a str,
    pub suite: &'a str,
    pub architecture: &'a str,
    pub keyring: Option<&'a Path>,
}

pub struct Apt {
    state: PathBuf,
    options: Vec<OsString>,
    /// Another run with the same state waits for this one.
    _lock: File,
    _temporary: Option<Folder>,
}

impl Apt {
    pub fn new(source: &Source, cache: Option<&Cache>) -> io::Result<Apt> {
        let Source { mirror, suite, architecture, keyring } = source;
        let name =
            cache::checksum(format!("{mirror} {suite} {architecture} {keyring:?}").as_bytes());
        let kept = cache.and_then(|cache| {
            let states = cache.folder("apt").ok()?;
            let apt = Apt::in_state(states.join(&name[..16]), source).ok();
            remove_old_states(&states);
            apt
        });
        if let Some(apt) = kept {
            return Ok(apt);
        }
        let folder = Folder::new()?;
        let apt = Apt::in_state(folder.path().to_owned(), source)?;
        Ok(Apt { _temporary: Some(folder), ..apt })
    }

    fn in_state(state: PathBuf, source: &Source) -> io::Result<Apt> {
        let Source { mirror, suite, architecture, keyring } = source;
        for folder in ["lists/partial", "cache/archives/partial", "empty"] {
            fs::create_dir_all(state.join(folder))?;
        }
        let lock = File::create(state.join(LOCK))?;
        lock.lock()?;
        File::open(&state)?.set_modified(SystemTime::now())?;
        fs::write(state.join("status"), "")?;
        fs::write(state.join("apt.conf"), CONFIGURATION)?;
        fs::write(
            state.join("sources.list"),
            format!("deb [arch={architecture} target=Packages] {mirror} {suite} main\n"),
        )?;
        let mut options: Vec<OsString> = vec!["-c".into(), state.join("apt.conf").into()];
        let mut set = |key: &str, value: &Path| {
            options.extend([
                "-o".into(),
                OsString::from_iter([key.as_ref(), "=".as_ref(), value.as_os_str()]),
            ])
        };
        for (key, name) in [
            ("Dir::State", ""),
            ("Dir::State::lists", "lists"),
            ("Dir::State::status", "status"),
            ("Dir::Cache", "cache"),
            ("Dir::Cache::archives", "cache/archives"),
            ("Dir::Cache::pkgcache", "cache/pkgcache.bin"),
            ("Dir::Etc::sourcelist", "sources.list"),
            ("Dir::Etc::sourceparts", "empty"),
            ("Dir::Etc::preferences", "status"),
            ("Dir::Etc::preferencesparts", "empty"),
        ] {
            set(key, &state.join(name));
        }
        set("Dir::Cache::srcpkgcache", Path::new(""));
        set("APT::Architecture", Path::new(architecture));
        set("APT::Architectures::", Path::new(architecture));
        set("Dir::Etc::trusted", keyring.unwrap_or(Path::new(DEBIAN_KEYRING)));
        if keyring.is_some() {
            set("Dir::Etc::trustedparts", &state.join("empty"));
        }
        Ok(Apt { state, options, _lock: lock, _temporary: None })
    }

    /// Fetches and verifies the suite's index, and gives its text.
    pub fn index(&self) -> Result<String, String> {
        self.run("apt-get", &["update"], &self.state).map_err(explain_update)?;
        self.run("apt-cache", &["dumpavail"], &self.state)
    }

    /// Downloads each `NAME=VERSION` into `folder`.
    pub fn download(&self, packages: &[String], folder: &Path) -> Result<(), String> {
        let arguments: Vec<&str> =
            ["download", "--"].into_iter().chain(packages.iter().map(String::as_str)).collect();
        self.run("apt-get", &arguments, folder).map(drop)
    }

    fn run(&self, program: &str, arguments: &[&str], folder: &Path) -> Result<String, String> {
        output_of(Command::new(program).args(&self.options).args(arguments).current_dir(folder))
    }
}

fn remove_old_states(states: &Path) {
    for (state, _) in cache::newest_first(states).into_iter().skip(KEPT_STATES) {
        if let Ok(lock) = File::open(state.join(LOCK))
            && lock.try_lock().is_ok()
        {
            let _ = fs::remove_dir_all(state);
        }
    }
}

fn explain_update(complaint: String) -> String {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| complaint.contains(phrase));
    let cause =
        if says(&["signature", "is not signed", "no longer signed", "NO_PUBKEY", "GPG error"]) {
            "its signature cannot be verified; for a key that apt does not trust, give --keyring"
        } else if says(&["Failed to fetch"]) && !says(&["404", "File not found"]) {
            "the mirror cannot be reached"
        } else if says(&["have a Release file", "has a Release file"]) {
            "the mirror has no such suite"
        } else {
            return complaint;
        };
    format!("{cause} ({complaint})")
}

/// The first Debian mirror among the system's own sources.
pub fn system_mirror() -> Result<String, String> {
    let targets = |arguments: &[&str]| {
        output_of(
            Command::new("apt-get")
                .arg("indextargets")
                .args(arguments)
                .args(["--format", "$(REPO_URI)"]),
        )
    };
    // Before the first `apt-get update`, only the address tells whose archive it is.
    let (labelled, all) =
        (targets(&["Origin: Debian", "Label: Debian"])?, targets(&["--no-release-info"])?);
    let mirror = labelled.lines().chain(all.lines().filter(|uri| uri.ends_with("/debian/"))).next();
    mirror
        .map(str::to_owned)
        .ok_or_else(|| "this system's apt has no Debian source; give --mirror".to_owned())
}

pub fn native_architecture() -> Result<String, String> {
    let arguments = ["dump", "--format", "%v", "APT::Architecture"];
    output_of(Command::new("apt-config").args(arguments))
}

fn output_of(command: &mut Command) -> Result<String, String> {
    let program = command.get_program().display().to_string();
    let output = command.env("LC_ALL", "C").stdin(Stdio::null()).output().map_err(|cause| {
        match cause.kind() {
            ErrorKind::NotFound => format!("--suite needs apt, and {program} is not installed"),
            _ => format!("cannot run {program}: {cause}"),
        }
    })?;
    if output.status.success() {
        return Ok(lossy(&output.stdout));
    }
    let stderr = lossy(&output.stderr);
    let is_telling = |line: &&str| {
        !line.trim().is_empty() && !line.starts_with("N: ") && !line.contains("unsandboxed")
    };
    Err(format!("{program}: {}", joined(stderr.lines().filter(is_telling).take(3), " ")))
}
