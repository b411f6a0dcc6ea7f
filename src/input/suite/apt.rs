//! Runs apt in a state folder of its own, for one index of one suite.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use crate::formats::lossy;
use crate::input::cache::{self, Cache};
use crate::scratch::Folder;
use crate::words::joined;

const HELPER: &str = "/usr/lib/apt/apt-helper";
/// Each holds an index of some tens of megabytes.
const KEPT_STATES: usize = 40;
const LOCK: &str = "in-use";

/// Read after the system's configuration. Its proxies and logins stay, and its hooks and laxness go.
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
Acquire::IndexTargets::deb::Contents {
  MetaKey "$(COMPONENT)/Contents-$(ARCHITECTURE)";
  ShortDescription "Contents-$(ARCHITECTURE)";
  Description "$(RELEASE)/$(COMPONENT) $(ARCHITECTURE) Contents";
  KeepCompressed "true";
};
"#;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Packages,
    Sources,
    Contents,
}

pub struct Source<'a> {
    pub mirror: &'a str,
    pub keyrings: &'a [PathBuf],
    pub suite: &'a str,
    pub components: &'a [String],
    pub architecture: &'a str,
    pub target: Target,
}

pub struct Apt {
    state: PathBuf,
    options: Vec<OsString>,
    /// Another run with the same state waits for this one.
    _lock: File,
    _temporary: Option<Folder>,
}

/// A path as one word of apt's sources.
pub fn escaped(path: &Path) -> String {
    let spell = |&byte: &u8| match byte.is_ascii_alphanumeric() || b"/._-+~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02x}"),
    };
    path.as_os_str().as_encoded_bytes().iter().map(spell).collect()
}

impl Source<'_> {
    fn line(&self) -> Result<String, String> {
        let Source { mirror, keyrings, suite, components, architecture, target } = *self;
        // In a line of apt's sources, these characters would add options.
        let is_odd = |word: &&str| {
            word.is_empty()
                || word.contains(|c: char| c.is_whitespace() || "#\"".contains(c))
                || word.starts_with('[')
                || word.ends_with(']')
        };
        if let Some(word) = [mirror, suite, architecture]
            .into_iter()
            .chain(components.iter().map(String::as_str))
            .find(is_odd)
        {
            return Err(format!("`{word}` cannot stand in apt's sources"));
        }
        let mut options = vec![format!("target={target:?}")];
        options.extend((target != Target::Sources).then(|| format!("arch={architecture}")));
        options.extend(
            (!keyrings.is_empty()).then(|| {
                format!("signed-by={}", joined(keyrings.iter().map(|it| escaped(it)), ","))
            }),
        );
        let kind = if target == Target::Sources { "deb-src" } else { "deb" };
        Ok(format!("{kind} [{}] {mirror} {suite} {}\n", options.join(" "), components.join(" ")))
    }
}

impl Apt {
    pub fn new(source: &Source, cache: Option<&Cache>) -> Result<Apt, String> {
        let line = source.line()?;
        let kept = cache.and_then(|cache| {
            let states = cache.folder("apt").ok()?;
            let apt =
                Apt::in_state(states.join(&cache::checksum(line.as_bytes())[..16]), source, &line)
                    .ok();
            remove_old_states(&states);
            apt
        });
        let temporary = || -> io::Result<Apt> {
            let folder = Folder::new()?;
            let apt = Apt::in_state(folder.path().to_owned(), source, &line)?;
            Ok(Apt { _temporary: Some(folder), ..apt })
        };
        kept.map_or_else(temporary, Ok)
            .map_err(|cause| format!("cannot make a folder for apt: {cause}"))
    }

    fn in_state(state: PathBuf, source: &Source, line: &str) -> io::Result<Apt> {
        for folder in ["lists/partial", "cache/archives/partial", "empty"] {
            fs::create_dir_all(state.join(folder))?;
        }
        let lock = File::create(state.join(LOCK))?;
        lock.lock()?;
        File::open(&state)?.set_modified(SystemTime::now())?;
        fs::write(state.join("status"), "")?;
        fs::write(state.join("apt.conf"), CONFIGURATION)?;
        fs::write(state.join("sources.list"), line)?;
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
        if source.target != Target::Sources {
            set("APT::Architecture", Path::new(source.architecture));
            set("APT::Architectures::", Path::new(source.architecture));
        }
        Ok(Apt { state, options, _lock: lock, _temporary: None })
    }

    /// Fetches the index and verifies it.
    pub fn update(&self) -> Result<(), String> {
        let (_, warnings) = self.apt_get(&["update"], &self.state).map_err(explain_update)?;
        match warnings.contains("doesn't have the component") {
            true => Err(format!("it has no such component ({})", telling_lines(&warnings))),
            false => Ok(()),
        }
    }

    /// Lends the index, as apt has stored it and undone of its compression.
    pub fn read(
        &self,
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<()>,
    ) -> Result<(), String> {
        let (files, _) = self.apt_get(&["indextargets", "--format", "$(FILENAME)"], &self.state)?;
        let print = || -> io::Result<bool> {
            let mut command = Command::new(HELPER);
            command.arg("cat-file").args(files.lines()).stdin(Stdio::null()).stderr(Stdio::null());
            let mut child = command.stdout(Stdio::piped()).spawn()?;
            let result = child.stdout.take().map(|output| read(&mut BufReader::new(output)));
            let status = child.wait()?;
            result.transpose().map(|_| status.success())
        };
        match files.trim().is_empty()
            || print().map_err(|cause| format!("cannot read its index: {cause}"))?
        {
            true => Ok(()),
            false => Err("its index is damaged".to_owned()),
        }
    }

    pub fn text(&self) -> Result<String, String> {
        let mut bytes = Vec::new();
        self.read(|index| index.read_to_end(&mut bytes).map(drop))?;
        Ok(String::from_utf8(bytes).unwrap_or_else(|error| lossy(error.as_bytes())))
    }

    /// Downloads `NAME=VERSION` into `folder`.
    pub fn download(&self, package: &str, folder: &Path) -> Result<(), String> {
        self.apt_get(&["download", "--", package], folder).map(drop)
    }

    fn apt_get(&self, arguments: &[&str], folder: &Path) -> Result<(String, String), String> {
        output_of(Command::new("apt-get").args(&self.options).args(arguments).current_dir(folder))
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
    let cause = match () {
        () if says(&[" 401  "]) => {
            "the mirror wants a login (HTTP 401); put it into apt's auth.conf"
        }
        () if says(&[" 403  "]) => "the mirror or a proxy forbids access (HTTP 403)",
        () if says(&["is expired", "not valid yet"]) => {
            "its Release file is out of date, or this machine's clock is wrong"
        }
        () if says(&[
            "signature",
            "is not signed",
            "no longer signed",
            "NO_PUBKEY",
            "GPG error",
        ]) =>
        {
            "its signature cannot be verified; for a key that apt does not trust, give --keyring"
        }
        () if says(&["Failed to fetch"]) && !says(&["404", "File not found"]) => {
            "the mirror cannot be reached"
        }
        () if says(&["have a Release file", "has a Release file"]) => {
            "the mirror has no such suite"
        }
        () => return complaint,
    };
    format!("{cause} ({complaint})")
}

/// The first of the system's own sources with that label, or else with an address that ends so.
pub fn system_mirror(label: &str, ending: &str) -> Result<Option<String>, String> {
    let targets = |arguments: &[&str]| {
        let mut command = Command::new("apt-get");
        output_of(command.arg("indextargets").args(arguments).args(["--format", "$(REPO_URI)"]))
            .map(|(uris, _)| uris)
    };
    // Before the first `apt-get update`, only the address tells whose archive it is.
    let (labelled, all) = (
        targets(&["Origin: Debian", &format!("Label: {label}")])?,
        targets(&["--no-release-info"])?,
    );
    Ok(labelled
        .lines()
        .chain(all.lines().filter(|uri| uri.ends_with(ending)))
        .next()
        .map(str::to_owned))
}

pub fn native_architecture() -> Result<String, String> {
    let arguments = ["dump", "--format", "%v", "APT::Architecture"];
    output_of(Command::new("apt-config").args(arguments)).map(|(name, _)| name)
}

pub fn trusted_folder() -> Option<PathBuf> {
    let (assignment, _) =
        output_of(Command::new("apt-config").args(["shell", "F", "Dir::Etc::trustedparts/d"]))
            .ok()?;
    Some(shlex::split(assignment.strip_prefix("F=")?)?.pop()?.into())
}

/// Standard output and standard error.
fn output_of(command: &mut Command) -> Result<(String, String), String> {
    let program = command.get_program().display().to_string();
    let output = command.env("LC_ALL", "C").stdin(Stdio::null()).output().map_err(|cause| {
        match cause.kind() {
            ErrorKind::NotFound => format!("--suite needs apt, and {program} is not installed"),
            _ => format!("cannot run {program}: {cause}"),
        }
    })?;
    match (output.status.success(), lossy(&output.stderr)) {
        (true, stderr) => Ok((lossy(&output.stdout), stderr)),
        (false, stderr) => Err(format!("{program}: {}", telling_lines(&stderr))),
    }
}

fn telling_lines(stderr: &str) -> String {
    let is_telling = |line: &&str| {
        !line.trim().is_empty() && !line.starts_with("N: ") && !line.contains("unsandboxed")
    };
    joined(stderr.lines().filter(is_telling).take(3), " ")
}
