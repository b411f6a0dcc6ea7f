//! Asks apt what an installation needs and in which order, from indexes that were verified already.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use super::Suites;
use super::apt::{self, option, output_of};
use crate::facts::Control;
use crate::formats::lossy;
use crate::formats::packaging::index::Index;
use crate::input::cache;
use crate::scratch::Directory;

/// The given files pose as a repository. apt names its index after its address.
const GIVEN_SOURCE: &str = "deb [trusted=yes] file:/given ./\n";
const GIVEN_INDEX: &str = "_given_._Packages";
/// Left to itself, apt counts as Essential, and brings its libraries into every root.
const SETTINGS: [&str; 6] = [
    "pkgCacheGen::ForceEssential=,",
    "Debug::NoLocking=1",
    "Acquire::ForceHash=SHA256",
    "APT::Install-Recommends=false",
    "APT::Install-Suggests=false",
    "APT::Immediate-Configure=false",
];
const WITHOUT_SOURCES: [&str; 3] =
    ["Dir::Etc::sourcelist=/dev/null", "Dir::Cache::pkgcache=", "Dir::Cache::srcpkgcache="];
/// Without usr-is-merged, Debian 12 would bring Perl's modules into every root.
const ESSENTIAL: &str =
    "?or(?essential,?and(?exact-name(usr-is-merged),?reverse-depends(?essential)))";

/// How the reason starts for which there is no plan.
pub const UNSATISFIABLE: &str = "apt cannot install it";

/// All the layers of the suites, for one architecture.
#[derive(Clone)]
pub struct Archive {
    pub architecture: String,
    options: Vec<OsString>,
    states: Vec<PathBuf>,
}

/// A version that apt must take, if it takes that package at all.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub name: String,
    pub version: String,
    /// `None` for a version that the archive has.
    pub file: Option<PathBuf>,
}

/// An [`Archive`] with some versions chosen, in a state of its own.
pub struct Resolver {
    pub architecture: String,
    options: Vec<OsString>,
    chosen: Vec<Version>,
    /// What every root has, as apt takes it.
    pub essential: Vec<String>,
    /// By what was wanted. apt takes a second for each.
    plans: Mutex<BTreeMap<Vec<String>, Result<Plan, String>>>,
    _state: Directory,
}

/// A package that apt would install.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Download {
    pub name: String,
    pub version: String,
    pub origin: Origin,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    Given(PathBuf),
    Mirror { address: String, sha256: String },
}

/// What dpkg is told to do with a package.
#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Unpack,
    Configure,
    Remove,
}

/// With the name of its package.
type Step = (Action, String);
/// By name.
type Packages = BTreeMap<String, Download>;

#[derive(Clone)]
pub struct Plan {
    /// In apt's order.
    pub steps: Vec<Step>,
    pub packages: Packages,
}

impl Suites<'_> {
    /// Fetches the indexes, and lists nothing.
    pub fn open_archives(&mut self) -> Result<Vec<Archive>, crate::error::Error> {
        self.choice.architectures.clone().iter().try_for_each(|it| self.packages(it).map(drop))?;
        Ok(self.archives())
    }

    pub fn archives(&self) -> Vec<Archive> {
        let archive = |architecture: &String| {
            let is_own = |(suite, own): &(String, String)| {
                own == architecture && self.layers.iter().any(|it| it.name == *suite)
            };
            let states = self.state_names.iter().zip(&self.states).filter(|(name, _)| is_own(name));
            let states = Vec::from_iter(states.map(|(_, apt)| apt));
            Some(Archive {
                architecture: architecture.clone(),
                options: states.first()?.options.clone(),
                states: states.iter().map(|it| it.state.clone()).collect(),
            })
        };
        self.choice.architectures.iter().filter_map(archive).collect()
    }
}

impl Archive {
    pub fn native_architecture() -> Result<String, String> {
        apt::native_architecture()
    }

    /// With the suites of another too.
    pub fn and(&self, other: &Archive) -> Archive {
        let more = other.states.iter().filter(|it| !self.states.contains(it));
        Archive { states: self.states.iter().chain(more).cloned().collect(), ..self.clone() }
    }

    pub fn resolver(&self, chosen: Vec<Version>) -> Result<Resolver, String> {
        let mut index = String::new();
        for (number, file) in chosen.iter().filter_map(|it| it.file.as_ref()).enumerate() {
            let (control, _) =
                output_of(Command::new("dpkg-deb").args(["--field", "--"]).arg(file))?;
            index += &format!("{}\nFilename: {number}.deb\nSize: 1\n\n", control.trim_end());
        }
        let state =
            self.state(&index, &chosen).map_err(|cause| format!("cannot prepare apt: {cause}"))?;
        let mut options = self.options.clone();
        options.extend(settings(&SETTINGS));
        for (key, name) in [
            ("Dir::State", ""),
            ("Dir::State::lists", "lists"),
            ("Dir::State::status", "status"),
            ("Dir::Etc::sourcelist", "sources.list"),
            ("Dir::Etc::preferences", "preferences"),
            ("Dir::Cache::archives", "archives"),
            ("Dir::Cache::srcpkgcache", "indexes.bin"),
            ("Dir::Cache::pkgcache", "all.bin"),
        ] {
            options.extend(option(key, &state.path().join(name)));
        }
        output_of(Command::new("apt-cache").args(&options).arg("gencaches"))?;
        Ok(Resolver {
            architecture: self.architecture.clone(),
            options,
            chosen,
            essential: vec![ESSENTIAL.to_owned()],
            plans: Mutex::default(),
            _state: state,
        })
    }

    fn state(&self, given_index: &str, chosen: &[Version]) -> io::Result<Directory> {
        let directory = Directory::new()?;
        let (lists, mut sources) = (directory.path().join("lists"), GIVEN_SOURCE.to_owned());
        fs::create_dir_all(directory.path().join("archives/partial"))?;
        fs::create_dir_all(lists.join("partial"))?;
        fs::write(lists.join(GIVEN_INDEX), given_index)?;
        for state in &self.states {
            sources += &fs::read_to_string(state.join("sources.list"))?;
            for (file, _) in cache::newest_first(&state.join("lists")) {
                let link = lists.join(file.file_name().unwrap_or_default());
                if file.is_file() && !file.ends_with("lock") && !link.exists() {
                    std::os::unix::fs::symlink(&file, link)?;
                }
            }
        }
        let pin = |Version { name, version, .. }: &Version| {
            format!("Package: {name}\nPin: version {version}\nPin-Priority: 1001\n\n")
        };
        fs::write(directory.path().join("preferences"), String::from_iter(chosen.iter().map(pin)))?;
        fs::write(directory.path().join("status"), "")?;
        fs::write(directory.path().join("sources.list"), sources).map(|()| directory)
    }
}

impl Resolver {
    /// For a new root with the Essential packages, `wanted`, and what those depend on.
    pub fn plan(&self, wanted: &[String]) -> Result<Plan, String> {
        let plans = || self.plans.lock().unwrap_or_else(PoisonError::into_inner);
        let known = plans().get(wanted).cloned();
        let plan =
            known.unwrap_or_else(|| self.plan_with(&[], &[&self.essential, wanted].concat()));
        plans().entry(wanted.to_vec()).or_insert(plan).clone()
    }

    /// For a root whose packages are listed in the file `status`, as dpkg keeps it.
    pub fn plan_upgrade(&self, wanted: &[String], status: &Path) -> Result<Plan, String> {
        let mut options = Vec::from_iter(option("Dir::State::status", status));
        options.extend(
            ["-o", "Dir::Cache::pkgcache=", "--reinstall", "--allow-downgrades"]
                .map(OsString::from),
        );
        self.plan_with(&options, wanted)
    }

    fn plan_with(&self, options: &[OsString], wanted: &[String]) -> Result<Plan, String> {
        let uris = self.apt_get(options, &["install", "--print-uris"], wanted)?;
        let downloads = uris.lines().filter_map(|it| self.download_in(it));
        let packages = downloads.map(|it| (it.name.clone(), it)).collect();
        Ok(Plan { steps: self.steps(options, &packages)?, packages })
    }

    /// apt looks at every package that it knows after each step. So it is shown only these.
    fn steps(&self, options: &[OsString], packages: &Packages) -> Result<Vec<Step>, String> {
        let (index, entries) =
            (tempfile::NamedTempFile::with_suffix("_Packages"), self.entries(packages)?);
        let index = index.and_then(|it| fs::write(&it, entries).map(|()| it));
        let index = index.map_err(|cause| format!("cannot prepare apt: {cause}"))?;
        let mut options = options.to_vec();
        options.extend(
            settings(&WITHOUT_SOURCES).chain(["--with-source".into(), index.path().into()]),
        );
        let step = |line: &str| {
            let mut words = line.split([' ', ':']);
            let action = match words.next()? {
                "Inst" => Action::Unpack,
                "Conf" => Action::Configure,
                "Remv" => Action::Remove,
                _ => return None,
            };
            Some((action, words.next()?.to_owned()))
        };
        let simulation =
            self.apt_get(&options, &["install", "--simulate"], &with_versions(packages))?;
        Ok(simulation.lines().filter_map(step).collect())
    }

    /// What the indexes say of these.
    fn entries(&self, packages: &Packages) -> Result<String, String> {
        let mut show = Command::new("apt-cache");
        show.args(&self.options).args(["show", "--"]).args(with_versions(packages));
        output_of(&mut show).map(|(text, _)| text)
    }

    pub fn has_chosen(&self, name: &str) -> bool {
        self.chosen.iter().any(|it| it.name == name)
    }

    /// One package by itself. `None` if the archive lacks it.
    pub fn download_of(&self, name: &str) -> Option<Download> {
        let uris = self.apt_get(&[], &["download", "--print-uris"], &[name.to_owned()]).ok()?;
        uris.lines().find_map(|it| self.download_in(it))
    }

    /// The names of all the real packages.
    pub fn names(&self) -> Result<Vec<String>, String> {
        let (names, _) = output_of(Command::new("apt-cache").args(&self.options).arg("pkgnames"))?;
        Ok(names.lines().map(str::to_owned).collect())
    }

    /// What the indexes say of the packages of a plan.
    pub fn controls(&self, plan: &Plan) -> Result<Vec<Control>, String> {
        let (text, mut all) = (self.entries(&plan.packages)?, BTreeMap::new());
        for entry in Index::new(&text).entries {
            let control = Control::from_fields(|name| entry.get(name).map(str::to_owned));
            all.entry(entry.name).or_insert(control.map_err(|cause| cause.to_string())?);
        }
        Ok(all.into_values().collect())
    }

    fn apt_get(
        &self,
        options: &[OsString],
        command: &[&str],
        names: &[String],
    ) -> Result<String, String> {
        let mut apt = Command::new("apt-get");
        apt.args(&self.options).args(options).args(command).args(["--yes", "--"]).args(names);
        let output = apt
            .env("LC_ALL", "C")
            .output()
            .map_err(|cause| format!("cannot run apt-get: {cause}"))?;
        let [answer, complaint] = [&output.stdout, &output.stderr].map(|it| lossy(it));
        if output.status.success() {
            return Ok(answer);
        }
        let error = complaint.lines().find_map(|it| it.strip_prefix("E: "));
        let cause = unmet_relation_in(&answer).or(error.map(str::to_owned));
        Err(format!("{UNSATISFIABLE}: {}", cause.unwrap_or_default()))
    }

    /// From a line of `--print-uris`: `'ADDRESS' NAME_VERSION_ARCH.deb SIZE SHA256:SUM`.
    fn download_in(&self, line: &str) -> Option<Download> {
        let (address, rest) = line.strip_prefix('\'')?.rsplit_once("' ")?;
        let mut parts = rest.split('_');
        let (name, version) = (parts.next()?.to_owned(), parts.next()?.replace("%3a", ":"));
        let given = self.chosen.iter().find(|it| it.name == name && it.version == version);
        let origin = match given.and_then(|it| it.file.clone()) {
            Some(file) => Origin::Given(file),
            None => {
                let sha256 = rest
                    .split_once(" SHA256:")
                    .map(|(_, it)| it)
                    .filter(|it| hex::decode(it).is_ok());
                Origin::Mirror {
                    address: address.to_owned(),
                    sha256: sha256.unwrap_or_default().to_owned(),
                }
            }
        };
        Some(Download { name, version, origin })
    }
}

/// apt also lists the relations that it merely gave up on, so one on a missing package says most.
fn unmet_relation_in(answer: &str) -> Option<String> {
    let (mut package, mut unmet) = ("", Vec::new());
    for line in answer.lines().filter(|it| it.starts_with(' ') && it.contains(": ")) {
        // Only the first relation of a package has its name.
        let (name, relation) = line.split_once(" : ").unwrap_or((package, line));
        package = name;
        unmet.push(format!("{} : {}", package.trim(), relation.trim()));
    }
    unmet.iter().find(|it| it.ends_with("but it is not installable")).or(unmet.first()).cloned()
}

fn settings<'a>(all: &'a [&str]) -> impl Iterator<Item = OsString> + 'a {
    all.iter().flat_map(|it| ["-o".into(), it.into()])
}

fn with_versions(packages: &Packages) -> Vec<String> {
    packages.values().map(|it| format!("{}={}", it.name, it.version)).collect()
}

/// Fetches a file of the mirror, and verifies its checksum.
pub fn fetch(address: &str, sha256: &str, path: &Path) -> Result<(), String> {
    // For `file:`, apt would only make a link.
    let address =
        address.strip_prefix("file:").map_or(address.to_owned(), |rest| format!("copy:{rest}"));
    let mut command = Command::new(apt::HELPER);
    command.args([
        "-o",
        "APT::Sandbox::User=root",
        "-o",
        "Acquire::Retries=2",
        "download-file",
        &address,
    ]);
    output_of(command.arg(path).arg(format!("SHA256:{sha256}"))).map(drop)
}

#[cfg(test)]
mod tests {
    use super::unmet_relation_in;

    #[test]
    fn the_cause_is_a_missing_package_and_otherwise_the_first_unmet_relation() {
        let given_up = concat!(
            "The following packages have unmet dependencies:\n",
            " a : Depends: b (= 1:2) but it is not going to be installed\n",
            " c : Depends: d but it is not installable or\n",
            "              e but it is not going to be installed\n",
        );
        assert_eq!(
            unmet_relation_in(given_up).unwrap(),
            "a : Depends: b (= 1:2) but it is not going to be installed"
        );
        let missing = format!("{given_up}     Depends: f (>= 7) but it is not installable\n");
        assert_eq!(
            unmet_relation_in(&missing).unwrap(),
            "c : Depends: f (>= 7) but it is not installable"
        );
    }
}
