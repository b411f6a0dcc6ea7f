//! Runs apt in a state directory of its own, for one index of one suite.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use crate::formats::{ReadError, lossy};
use crate::input::cache::{self, Cache};
use crate::phrases::joined;
use crate::scratch::Directory;

pub const HELPER: &str = "/usr/lib/apt/apt-helper";
/// Each holds an index of some tens of megabytes.
const KEPT_STATES: usize = 40;
const LOCK: &str = "in-use";
const STAMP: &str = "stamp";
const INLINE_KEYS: &str = "inline.asc";
/// To verify a Release file, apt copies it and the keys to `TMPDIR`. This is room enough.
const ROOM_TO_VERIFY: usize = 2 << 20;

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
Acquire::IndexTargets::deb::SuiteContents {
  MetaKey "Contents-$(ARCHITECTURE)";
  ShortDescription "Contents-$(ARCHITECTURE)";
  Description "$(RELEASE) $(ARCHITECTURE) Contents";
  KeepCompressed "true";
};
"#;

/// Each is named as apt's configuration names it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Packages,
    Sources,
    Contents,
    /// One index for all components, as Ubuntu has.
    SuiteContents,
}

/// The keys that may sign a suite.
#[derive(Clone, Default)]
pub struct Keyrings {
    pub files: Vec<PathBuf>,
    /// Armoured keys that stand in a source's `Signed-By` itself.
    pub inline: String,
}

pub struct AptSource<'a> {
    pub mirror: &'a str,
    pub keyrings: &'a Keyrings,
    pub suite: &'a str,
    pub components: &'a [String],
    pub architecture: &'a str,
    pub target: Target,
}

pub struct Apt {
    pub state: PathBuf,
    pub options: Vec<OsString>,
    /// Held alone while the state is changed, and shared while it is read.
    lock: File,
    _temporary: Option<Directory>,
}

/// A path as one word of apt's sources.
pub fn escaped(path: &Path) -> String {
    let spell = |&byte: &u8| match byte.is_ascii_alphanumeric() || b"/._-+~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02x}"),
    };
    path.as_os_str().as_encoded_bytes().iter().map(spell).collect()
}

impl AptSource<'_> {
    fn check(&self) -> Result<(), String> {
        // In a line of apt's sources, these characters would add options.
        let is_odd = |word: &&str| {
            word.is_empty()
                || word.contains(|c: char| c.is_whitespace() || "#\"".contains(c))
                || word.starts_with('[')
                || word.ends_with(']')
        };
        let mut words = [self.mirror, self.suite, self.architecture]
            .into_iter()
            .chain(self.components.iter().map(String::as_str));
        words
            .find(is_odd)
            .map_or(Ok(()), |word| Err(format!("`{word}` cannot stand in apt's sources")))
    }

    fn line(&self, state: &Path) -> String {
        let AptSource { mirror, keyrings, suite, components, architecture, target } = *self;
        let mut options = vec![format!("target={target:?}")];
        options.extend((target != Target::Sources).then(|| format!("arch={architecture}")));
        let inline = (!keyrings.inline.is_empty()).then(|| state.join(INLINE_KEYS));
        let keys = joined(keyrings.files.iter().chain(&inline).map(|it| escaped(it)), ",");
        options.extend((!keys.is_empty()).then(|| format!("signed-by={keys}")));
        let kind = if target == Target::Sources { "deb-src" } else { "deb" };
        // apt would list the one index again for each component.
        let count = if target == Target::SuiteContents { 1 } else { components.len() };
        let components = joined(components.iter().take(count), " ");
        format!("{kind} [{}] {mirror} {suite} {components}\n", options.join(" "))
    }
}

impl Apt {
    /// With its index fetched and verified. If the state in the cache fails, a temporary one is used.
    pub fn updated(source: &AptSource, cache: Option<&Cache>) -> Result<Apt, String> {
        source.check()?;
        let kept = cache.and_then(|cache| {
            let states = cache.directory("apt").ok()?;
            let identity = source.line(Path::new("")) + &source.keyrings.inline;
            let state = states.join(&cache::checksum(identity.as_bytes())[..16]);
            let (apt, is_alone) = Apt::in_state(state, source).ok()?;
            remove_old_states(&states);
            // A state that another run reads will do only as it is.
            let is_ready = if is_alone { apt.refresh().is_ok() } else { apt.is_current() };
            (is_ready && apt.lock.lock_shared().is_ok()).then_some(apt)
        });
        if let Some(apt) = kept {
            return Ok(apt);
        }
        let temporary = || -> io::Result<Apt> {
            let directory = Directory::new()?;
            let (apt, _) = Apt::in_state(directory.path().to_owned(), source)?;
            Ok(Apt { _temporary: Some(directory), ..apt })
        };
        let apt = temporary().map_err(|cause| ReadError::NoRoom(cause).to_string())?;
        apt.update().map(|()| apt)
    }

    /// apt does not check a stored index again, and keeps its Release file if the mirror's is older.
    /// So the state is made anew unless it is untouched and ends up with the mirror's Release file.
    fn refresh(&self) -> Result<(), String> {
        if self.is_untouched() {
            let current = self.release_of_mirror()?;
            if current == self.release() || (self.update().is_ok() && current == self.release()) {
                return Ok(());
            }
        }
        self.clear().map_err(|cause| cause.to_string())?;
        self.update()
    }

    fn is_untouched(&self) -> bool {
        fs::read_to_string(self.state.join(STAMP)).is_ok_and(|stamp| stamp == self.stamp())
    }

    fn is_current(&self) -> bool {
        self.is_untouched() && self.release_of_mirror().is_ok_and(|it| it == self.release())
    }

    /// Verified, and without any index: no language is asked for, so there are no translations.
    fn release_of_mirror(&self) -> Result<String, String> {
        let prepare = || -> io::Result<Directory> {
            let directory = Directory::new()?;
            let line = fs::read_to_string(self.state.join("sources.list"))?;
            let (start, rest) = line.split_once("target=").unwrap_or_default();
            let rest = rest.trim_start_matches(char::is_alphabetic);
            fs::write(
                directory.path().join("sources.list"),
                format!("{start}target=Translations{rest}"),
            )?;
            fs::create_dir_all(directory.path().join("lists/partial")).map(|()| directory)
        };
        let directory = prepare().map_err(|cause| cause.to_string())?;
        let mut command = Command::new("apt-get");
        command.args(&self.options).args(["-o", "Dir::Cache::pkgcache="]);
        command.args(option("Dir::State::lists", &directory.path().join("lists")));
        command.args(option("Dir::Etc::sourcelist", &directory.path().join("sources.list")));
        output_of(command.arg("update"))?;
        Ok(release_in(directory.path()))
    }

    fn clear(&self) -> io::Result<()> {
        for directory in ["lists", "cache"] {
            fs::remove_dir_all(self.state.join(directory))?;
        }
        ["lists/partial", "cache/archives/partial"]
            .iter()
            .try_for_each(|it| fs::create_dir_all(self.state.join(it)))
    }

    /// The text of the suite's Release file. Empty if it cannot be read.
    pub fn release(&self) -> String {
        release_in(&self.state)
    }

    /// Stands for the files that apt has stored, so that a change to one shows.
    fn stamp(&self) -> String {
        let lists = cache::newest_first(&self.state.join("lists"))
            .into_iter()
            .filter(|(path, _)| path.is_file());
        let mut stamps = Vec::from_iter(lists.filter(|(_, size)| *size > 0).map(|(path, size)| {
            let changed =
                path.metadata().map(|it| (it.mtime(), it.mtime_nsec())).unwrap_or_default();
            format!("{} {size} {} {}", path.display(), changed.0, changed.1)
        }));
        stamps.sort();
        stamps.join("\n")
    }

    /// With whether no other run uses the state. It fails if one is changing it.
    fn in_state(state: PathBuf, source: &AptSource) -> io::Result<(Apt, bool)> {
        for directory in ["lists/partial", "cache/archives/partial", "empty"] {
            fs::create_dir_all(state.join(directory))?;
        }
        let lock = File::create(state.join(LOCK))?;
        let is_alone = lock.try_lock().is_ok();
        if !is_alone {
            lock.try_lock_shared()?;
        }
        File::open(&state)?.set_modified(SystemTime::now())?;
        // apt rebuilds its package cache if one of these is newer, which takes seconds.
        for (name, text) in [
            ("status", ""),
            ("apt.conf", CONFIGURATION),
            ("sources.list", &source.line(&state)),
            (INLINE_KEYS, &source.keyrings.inline),
        ] {
            if !fs::read_to_string(state.join(name)).is_ok_and(|old| old == text) {
                fs::write(state.join(name), text)?;
            }
        }
        let mut options: Vec<OsString> = vec!["-c".into(), state.join("apt.conf").into()];
        let mut set = |key: &str, value: &Path| options.extend(option(key, value));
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
        Ok((Apt { state, options, lock, _temporary: None }, is_alone))
    }

    /// Fetches the index and verifies it.
    fn update(&self) -> Result<(), String> {
        let (_, warnings) = self.apt_get(&["update"], &self.state).map_err(explain_update)?;
        if warnings.contains("doesn't have the component") {
            return Err(format!("it has no such component ({})", telling_lines(&warnings)));
        }
        let _ = fs::write(self.state.join(STAMP), self.stamp());
        Ok(())
    }

    /// Lends the index, decompressed. `None` if the mirror has none.
    pub fn read<T>(
        &self,
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
    ) -> Result<Option<T>, String> {
        let (files, _) = self.apt_get(&["indextargets", "--format", "$(FILENAME)"], &self.state)?;
        if files.trim().is_empty() {
            return Ok(None);
        }
        let print = || -> io::Result<Option<T>> {
            let mut command = Command::new(HELPER);
            command.arg("cat-file").args(files.lines()).stdin(Stdio::null()).stderr(Stdio::null());
            let mut child = command.stdout(Stdio::piped()).spawn()?;
            let result = child
                .stdout
                .take()
                .map(|output| read(&mut BufReader::with_capacity(256 << 10, output)));
            let status = child.wait()?;
            Ok(result.transpose()?.filter(|_| status.success()))
        };
        let result = print().map_err(|cause| format!("cannot read its index: {cause}"))?;
        result.map(Some).ok_or_else(|| "its index is damaged".to_owned())
    }

    pub fn text(&self) -> Result<String, String> {
        let mut bytes = Vec::new();
        self.read(|index| index.read_to_end(&mut bytes))?;
        Ok(String::from_utf8(bytes).unwrap_or_else(|error| lossy(error.as_bytes())))
    }

    /// Downloads `NAME=VERSION` into `directory`.
    pub fn download(&self, package: &str, directory: &Path) -> Result<(), String> {
        self.apt_get(&["download", "--", package], directory).map(drop)
    }

    fn apt_get(&self, arguments: &[&str], directory: &Path) -> Result<(String, String), String> {
        output_of(
            Command::new("apt-get").args(&self.options).args(arguments).current_dir(directory),
        )
    }
}

pub fn option(key: &str, value: &Path) -> [OsString; 2] {
    ["-o".into(), OsString::from_iter([key.as_ref(), "=".as_ref(), value.as_os_str()])]
}

fn release_in(state: &Path) -> String {
    let files = cache::newest_first(&state.join("lists")).into_iter().map(|(path, _)| path);
    let mut releases = files.filter(|it| it.as_os_str().as_encoded_bytes().ends_with(b"Release"));
    lossy(&releases.find_map(|it| crate::limits::TEXT_FILE.read_file(&it).ok()).unwrap_or_default())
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
        () if says(&["unexpected size", "Hash Sum mismatch"]) => {
            "an index on the mirror differs from what its Release file lists"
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

/// Spares apt half a second of building its cache.
const WITHOUT_INDEXES: &[&str] = &[
    "--no-release-info",
    "-oDir::State::lists=/nonexistent",
    "-oDir::State::status=/dev/null",
    "-oDir::Cache::pkgcache=",
    "-oDir::Cache::srcpkgcache=",
];

/// The first of the system's own sources with that label, or else with an address that ends so.
pub fn system_mirror(label: &str, ending: &str) -> Result<Option<String>, String> {
    let targets = |arguments: &[&str]| {
        let mut command = Command::new("apt-get");
        output_of(command.arg("indextargets").args(arguments).args(["--format", "$(REPO_URI)"]))
            .map(|(uris, _)| uris)
    };
    // Labels need apt's cache, which a container builds anew each time. Before the first
    // `apt-get update` there are none, and only the address tells whose archive it is.
    let all = targets(WITHOUT_INDEXES)?;
    let is_official =
        all.lines().next().is_some_and(|it| it.ends_with(&format!(".debian.org{ending}")));
    let labelled = if is_official {
        String::new()
    } else {
        targets(&["Origin: Debian", &format!("Label: {label}")])?
    };
    Ok(labelled
        .lines()
        .chain(all.lines().filter(|uri| uri.ends_with(ending)))
        .next()
        .map(str::to_owned))
}

/// The address of each of the system's sources, with its file and its line or stanza there.
pub fn system_sources() -> Vec<(String, PathBuf, usize)> {
    let mut command = Command::new("apt-get");
    command
        .arg("indextargets")
        .args(WITHOUT_INDEXES)
        .args(["--format", "$(REPO_URI) $(SOURCESENTRY)"]);
    let (lines, _) = output_of(&mut command).unwrap_or_default();
    let source = |line: &str| {
        let (address, place) = line.split_once(' ')?;
        let (file, number) = place.rsplit_once(':')?;
        Some((address.to_owned(), file.into(), number.parse().ok()?))
    };
    let mut sources = Vec::from_iter(lines.lines().filter_map(source));
    sources.dedup();
    sources
}

pub fn native_architecture() -> Result<String, String> {
    let arguments = ["dump", "--format", "%v", "APT::Architecture"];
    output_of(Command::new("apt-config").args(arguments)).map(|(name, _)| name)
}

pub fn trusted_directory() -> Option<PathBuf> {
    let (assignment, _) =
        output_of(Command::new("apt-config").args(["shell", "F", "Dir::Etc::trustedparts/d"]))
            .ok()?;
    Some(shlex::split(assignment.strip_prefix("F=")?)?.pop()?.into())
}

/// Standard output and standard error.
pub fn output_of(command: &mut Command) -> Result<(String, String), String> {
    let program = command.get_program().display().to_string();
    let output = command.env("LC_ALL", "C").stdin(Stdio::null()).output().map_err(|cause| {
        match cause.kind() {
            ErrorKind::NotFound => format!("--suite needs apt, and {program} is not installed"),
            _ => format!("cannot run {program}: {cause}"),
        }
    })?;
    match (output.status.success(), lossy(&output.stderr)) {
        (true, stderr) => Ok((lossy(&output.stdout), stderr)),
        (false, stderr) => Err(match lack_of_room(&stderr) {
            Some(cause) => ReadError::NoRoom(cause).to_string(),
            None => format!("{program}: {}", telling_lines(&stderr)),
        }),
    }
}

/// Without room, apt may blame the signature or the mirror, and not say why.
fn lack_of_room(stderr: &str) -> Option<io::Error> {
    let probe = tempfile::tempfile().and_then(|mut file| file.write_all(&vec![0; ROOM_TO_VERIFY]));
    probe.err().or_else(|| stderr.contains("No space left").then(|| ErrorKind::StorageFull.into()))
}

fn telling_lines(stderr: &str) -> String {
    let is_telling = |line: &&str| {
        !line.trim().is_empty() && !line.starts_with("N: ") && !line.contains("unsandboxed")
    };
    joined(stderr.lines().filter(is_telling).take(3), " ")
}
