//! Everything that was read for one audit. `inspect` saves it, and reads it back.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Build, Log, Package, SourceTree, UnreadSource};
use crate::error::Error;
use crate::formats::packaging::architecture::{self, ALL};
use crate::formats::packaging::relations::{Alternative, Dependency};
use crate::formats::packaging::upload::Buildinfo;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inventory {
    pub subjects: Vec<Package>,
    pub context: Vec<Package>,
    pub sources: Vec<SourceTree>,
    pub unread_sources: Vec<UnreadSource>,
    pub builds: Vec<Build>,
    /// The sources that were given by name, with all that they build.
    pub whole_sources: BTreeSet<String>,
    pub buildinfos: Vec<Buildinfo>,
    pub logs: Vec<Log>,
    /// Where the packages that no suite lists are, by SHA-256. It is not saved.
    pub files: HashMap<String, PathBuf>,
    /// The inputs that were refused.
    pub errors: Vec<Error>,
    /// All that was read, found or given.
    pub inputs: Vec<Input>,
    /// The suites whose indexes were read. They lack whatever no known package provides.
    pub suites: Vec<SuiteRead>,
    pub asked_a_suite: bool,
    /// By architecture.
    pub file_indexes: BTreeMap<String, FileIndex>,
    /// The suites were asked for Contents, and have none.
    pub why_no_contents: Option<String>,
    /// For each package whose reverse dependencies were asked of the suites.
    pub users: BTreeMap<String, Users>,
    pub sweep: Option<Sweep>,
    pub baseline: Baseline,
    pub older: Option<OlderSuite>,
    /// Those of an installed system.
    pub icds: Vec<IcdFile>,
    pub machine: Option<Machine>,
}

/// What a bug report should say of an installed system, beside its GPU packages.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub system: Option<String>,
    pub kernel: Option<String>,
    pub gpus: Vec<String>,
    /// These two are packages with their versions.
    pub libdrm: Vec<String>,
    pub loaders: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IcdFile {
    pub path: String,
    /// The name on its first line, and the file that this leads to.
    pub library: String,
    pub resolves_to: Option<String>,
    pub owner: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Input {
    pub path: String,
    pub kind: &'static str,
    /// Whether another input led to it, as a .changes does to its packages, or it is context.
    #[serde(skip)]
    pub is_part: bool,
}

impl Input {
    /// The kind of a file given with `--facts`.
    pub const FACTS: &str = "published facts";
    /// That of one in which this release and policy can use nothing.
    pub const UNUSABLE_FACTS: &str = "unusable facts";
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SuiteRead {
    pub name: String,
    pub architectures: Vec<String>,
    /// Empty if they are not known.
    #[serde(default)]
    pub components: Vec<String>,
    /// As its Release file gives it.
    pub date: Option<String>,
}

/// The part of a suite's Contents index that rules have asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileIndex {
    /// File names, and paths. A path stands for its ancestors and for what is below it too.
    pub asked: BTreeSet<String>,
    /// Each path that answers one of those, with its package. A directory ends in `/`.
    pub owners: BTreeSet<(String, String)>,
}

/// The packages of other sources that depend on one, at any depth.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Users {
    /// The names of those that are worth reading.
    pub chosen: BTreeSet<String>,
    pub left_out: BTreeSet<String>,
}

/// The versions that the subjects are compared with.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Baseline {
    /// Where they are from, in words. `None` if nothing is compared.
    pub origin: Option<String>,
    pub kind: BaselineKind,
    pub packages: Vec<Package>,
    /// What they are installed with, if that is not the subjects' context.
    pub context: Option<Vec<Package>>,
    /// The suites that the upload does not enter, since it is for an overlay such as backports.
    pub untouched_suites: Vec<String>,
    /// The names of those that their source no longer builds.
    pub dropped: BTreeSet<String>,
    /// The build dependencies of other sources that name one of the packages.
    pub build_dependencies: Vec<BuildDependency>,
    /// For each binary package of the source trees, the suite's architectures that the archive's version builds it for.
    pub architectures: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum BaselineKind {
    /// A source that it lacks is new.
    #[default]
    Suite,
    /// The user named it, so it should have each source.
    Given,
    /// The old side of a diff.
    Side,
}

impl Baseline {
    /// The build dependencies of one architecture, each with the alternatives that count. Autobuilders
    /// take only the first, except for an overlay.
    pub fn builders_on(&self, architecture: &str) -> Vec<(&BuildDependency, Vec<&Alternative>)> {
        let only_first = self.untouched_suites.is_empty();
        let applying = self
            .build_dependencies
            .iter()
            .filter(|it| architecture::list_matches(&it.architectures, architecture));
        applying.map(|it| (it, it.dependency.for_build(architecture, only_first))).collect()
    }

    /// Whether a package stays in its suite, whatever the upload does.
    pub fn leaves_alone(&self, package: &Package) -> bool {
        package.listed.as_ref().is_some_and(|it| self.untouched_suites.contains(&it.suite))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct BuildDependency {
    pub source: String,
    pub version: String,
    /// The names and wildcards of the architectures whose builds need it. Empty for any.
    pub architectures: Vec<String>,
    pub dependency: Dependency,
}

/// The suite of `--upgrade-from`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OlderSuite {
    pub name: String,
    pub packages: Vec<Package>,
}

/// How `--all` chose its packages.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sweep {
    pub chosen_by: Vec<String>,
    /// A digest of the policy's patterns that chose them. `None` if it is not known.
    pub patterns: Option<String>,
    /// Empty if it was done in one run.
    pub shards: Vec<Shard>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    /// From 1.
    pub number: usize,
    pub of: usize,
}

impl SuiteRead {
    /// By name, for those that have one.
    pub fn dates(suites: &[SuiteRead]) -> BTreeMap<String, String> {
        suites.iter().filter_map(|it| Some((it.name.clone(), it.date.clone()?))).collect()
    }
}

impl Inventory {
    pub fn absorb(&mut self, other: Inventory) {
        self.subjects.extend(other.subjects);
        self.context.extend(other.context);
        extend_distinct(&mut self.sources, other.sources);
        extend_distinct(&mut self.builds, other.builds);
        extend_distinct(&mut self.buildinfos, other.buildinfos);
        extend_distinct(&mut self.unread_sources, other.unread_sources);
        extend_distinct(&mut self.suites, other.suites);
        extend_distinct(&mut self.icds, other.icds);
        self.machine = self.machine.take().or(other.machine);
        self.inputs.extend(other.inputs);
        self.files.extend(other.files);
        self.whole_sources.extend(other.whole_sources);
        self.users.extend(other.users);
        for (architecture, FileIndex { asked, owners }) in other.file_indexes {
            let index = self.file_indexes.entry(architecture).or_default();
            index.asked.extend(asked);
            index.owners.extend(owners);
        }
        if let Some(Sweep { chosen_by, patterns, shards }) = other.sweep {
            let sweep = self.sweep.get_or_insert_default();
            sweep.patterns = sweep.patterns.take().or(patterns);
            extend_distinct(&mut sweep.chosen_by, chosen_by);
            extend_distinct(&mut sweep.shards, shards);
        }
        extend_distinct(&mut self.logs, other.logs);
        extend_distinct(&mut self.errors, other.errors);
    }

    pub fn add_subject(&mut self, read: Result<Package, Error>) {
        match read {
            Ok(package) => self.subjects.push(package),
            Err(error) => self.errors.push(error),
        }
    }

    /// Only what can be consulted: its packages and builds, and what could not be read.
    pub fn into_context(mut self) -> Inventory {
        self.context.append(&mut self.subjects);
        self.inputs.iter_mut().for_each(|input| input.is_part = true);
        let Inventory { context, buildinfos, errors, inputs, files, .. } = self;
        Inventory { context, buildinfos, errors, inputs, files, ..Inventory::default() }
    }

    /// The subjects, then the context.
    pub fn packages(&self) -> impl Iterator<Item = &Package> {
        self.subjects.iter().chain(&self.context)
    }

    /// Whether the build profiles of the upload of `source` can explain that it lacks a package.
    pub fn may_leave_out(&self, source: &str, package: &str) -> bool {
        let of_builds = self.builds.iter().filter(|it| it.source == source).map(|it| &it.profiles);
        let of_package = self.subjects.iter().find(|it| it.source == source).map(|it| &it.profiles);
        of_builds.chain(of_package).flatten().any(|profile| match profile.as_str() {
            "nocheck" | "noudeb" | "cross" => false,
            "nodoc" => package.split('-').any(|it| ["doc", "docs", "examples"].contains(&it)),
            _ => true,
        })
    }

    pub fn has_nothing_to_judge(&self) -> bool {
        self.subjects.is_empty()
            && self.sources.is_empty()
            && self.logs.is_empty()
            && self.icds.is_empty()
            && self.sweep.is_none()
    }

    /// Puts everything in a fixed order, each package once, and lets subjects replace their namesakes.
    pub fn settle(&mut self) {
        for packages in [&mut self.subjects, &mut self.context] {
            packages.sort_by_cached_key(|package| (identity(package), !package.is_read()));
            packages.dedup_by(|later, earlier| {
                identity(later) == identity(earlier) && (later.sha256.is_some() || later == earlier)
            });
        }
        // Another version in a suite stays beside a subject from that suite, since some may need it.
        let replaced = Namesakes::of(self.subjects.iter().filter(|it| it.listed.is_none()));
        let judged: HashSet<_> = self.subjects.iter().map(identity).collect();
        let is_replaced = |it: &Package| replaced.include(it) && !self.baseline.leaves_alone(it);
        self.context
            .retain(|package| !is_replaced(package) && !judged.contains(&identity(package)));
        let mut seen = HashSet::new();
        self.inputs.retain(|input| seen.insert((input.path.clone(), input.kind)));
        self.errors.sort();
        self.errors.dedup();
    }
}

/// The names that some packages hold on each architecture.
pub struct Namesakes(HashMap<String, HashSet<String>>);

impl Namesakes {
    pub fn of<'a>(packages: impl IntoIterator<Item = &'a Package>) -> Self {
        let mut names: HashMap<String, HashSet<String>> = HashMap::new();
        for package in packages {
            names.entry(package.name.clone()).or_default().insert(package.architecture.clone());
        }
        Namesakes(names)
    }

    pub fn include(&self, package: &Package) -> bool {
        self.0.get(&package.name).is_some_and(|architectures| {
            package.architecture == ALL
                || architectures.contains(ALL)
                || architectures.contains(&package.architecture)
        })
    }
}

fn identity(package: &Package) -> (String, String, String, Option<String>) {
    (
        package.name.clone(),
        package.architecture.clone(),
        package.version.clone(),
        package.sha256.clone(),
    )
}

fn extend_distinct<T: PartialEq>(items: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !items.contains(&item) {
            items.push(item);
        }
    }
}
