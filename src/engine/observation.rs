//! What a rule has seen, before the policy gives it a severity and overrides are applied.

use std::collections::BTreeSet;
use std::fmt::Display;

use serde::Serialize;

use crate::facts::{DeviceCode, IcdFile, Log, Place, SourceTree, file_name};
use crate::formats::Major;
use crate::formats::packaging::architecture::SOURCE;
use crate::phrases::Lists;
use crate::resolve::Closure;
use crate::severity::Severity;
use crate::stack::Member;

/// A package, source tree or log that something is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PackageRef {
    pub package: String,
    pub architecture: String,
    pub version: String,
    pub source: String,
    pub source_version: String,
    /// The suite that it was fetched from.
    pub suite: Option<String>,
    pub is_subject: bool,
    /// It is to be removed from its suite, not fixed.
    pub is_cruft: bool,
}

#[derive(Default)]
pub struct Observation {
    /// It is reported on the first subject among them.
    pub involved: Vec<PackageRef>,
    /// Tells it from the rule's other findings for that package, and holds no version.
    pub key: String,
    /// The architecture, if it is about all the drivers of one.
    pub stack_wide: Option<String>,
    /// In place of the rule's, unless the policy sets that.
    pub severity: Option<Severity>,
    pub message: String,
    /// Whether the baseline's world lacks it. `None` if that is not known.
    pub new: Option<bool>,
    /// In place of the severity, if it is not new.
    pub severity_if_old: Option<Severity>,
    /// It is left out if an earlier finding of the rule names one of its files.
    pub yields: bool,
    /// It is the doing of a package that the root depends on, even if the root is a subject.
    pub is_fallout: bool,
    /// The names that it is about, each a fault of its own. With none, the key tells it apart.
    pub items: BTreeSet<String>,
    /// In place of the rule's, where the cause is known.
    pub fix: Option<String>,
    /// What breaks, if that can be said more exactly than the rule does.
    pub breaks: Option<String>,
    pub evidence: Vec<String>,
    /// Those that the message and the evidence abridge.
    pub lists: Lists,
    /// It is true and does no harm, so only --verbose and JSON have it.
    pub needs_no_fix: bool,
    pub basis: Basis,
    pub paths: BTreeSet<String>,
    pub location: Option<Location>,
    pub sample: Sample,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// The files state it.
    #[default]
    Recorded,
    /// It is concluded from traces.
    Inferred,
    /// A probe failed.
    Run,
}

/// A line of a file in the packaging.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Location {
    pub path: String,
    pub line: usize,
}

/// What a rule's confirming commands are run on.
#[derive(Default)]
pub struct Sample {
    /// `{deb}` is its file, and `{package}` its name.
    pub package: Option<PackageRef>,
    /// `{file}` is its path, inside that package if there is one. `{module}` is a command that prints it.
    pub place: Option<Place>,
    /// `{llvm}`
    pub llvm: Option<Major>,
    /// `{line}`
    pub line: Option<usize>,
    /// `{text}`, such as the name of a library.
    pub text: Option<String>,
    /// In place of the rule's commands.
    pub commands: Option<String>,
    /// In place of any commands, as they are.
    pub repeat: Vec<String>,
    /// The other side of the claim: `{other_deb}`, `{other_file}` and `{other_module}`.
    pub other: Option<(PackageRef, Option<Place>)>,
}

impl Observation {
    pub fn new(involved: Vec<PackageRef>, message: impl Display) -> Self {
        Observation { involved, message: message.to_string(), ..Observation::default() }
    }

    /// About one package alone.
    pub fn about(member: &Member, message: impl Display) -> Self {
        Observation::new(vec![member.into()], message).in_package(member)
    }

    pub fn key(self, key: impl Display) -> Self {
        Observation { key: key.to_string(), ..self }
    }

    pub fn severity(self, severity: Option<Severity>) -> Self {
        Observation { severity, ..self }
    }

    pub fn breaks(self, what: Option<String>) -> Self {
        Observation { breaks: what, ..self }
    }

    pub fn fix(self, fix: Option<String>) -> Self {
        Observation { fix, ..self }
    }

    pub fn items(mut self, names: impl IntoIterator<Item = impl Display>) -> Self {
        self.items.extend(names.into_iter().map(|name| name.to_string()));
        self
    }

    pub fn lists(self, lists: Lists) -> Self {
        Observation { lists, ..self }
    }

    pub fn against(mut self, other: &Member, place: Option<Place>) -> Self {
        self.sample.other = Some((other.into(), place));
        self
    }

    pub fn yielding(self) -> Self {
        Observation { yields: true, ..self }
    }

    pub fn inferred(self) -> Self {
        Observation { basis: Basis::Inferred, ..self }
    }

    pub fn evidence(mut self, lines: impl IntoIterator<Item = impl Display>) -> Self {
        self.evidence.extend(lines.into_iter().map(|line| line.to_string()));
        self
    }

    pub fn in_package(mut self, member: &Member) -> Self {
        self.sample.package = Some(member.into());
        self.sample.llvm = member.known_major();
        self
    }

    /// About the root of a closure, installed in that way.
    pub fn in_closure(self, closure: &Closure) -> Self {
        self.in_package(closure.root).evidence(closure.assumption())
    }

    pub fn text(mut self, text: impl Display) -> Self {
        self.sample.text = Some(text.to_string());
        self
    }

    pub fn confirmed_by(mut self, commands: &str) -> Self {
        self.sample.commands = Some(commands.to_owned());
        self
    }

    /// The first file or place that is given becomes the sample.
    pub fn files(mut self, paths: impl IntoIterator<Item = impl Display>) -> Self {
        for path in paths {
            self.sample.place.get_or_insert_with(|| Place::of(path.to_string()));
            self.paths.insert(path.to_string());
        }
        self
    }

    /// About a file of the installed system.
    pub fn in_system_file(mut self, path: &str) -> Self {
        self.sample.place = Some(Place::of(format!("/{path}")));
        self.files([path])
    }

    pub fn places<'p>(mut self, places: impl IntoIterator<Item = &'p Place>) -> Self {
        for place in places {
            if self.sample.place.is_none() {
                self.evidence.extend(
                    (!place.steps.is_empty()).then(|| format!("the first such code is in {place}")),
                );
                self.sample.place = Some(place.clone());
            }
            self.paths.insert(place.path.clone());
        }
        self
    }

    pub fn modules(mut self, modules: &[&DeviceCode]) -> Self {
        if let Some(first) = modules.first() {
            self.sample.llvm = first.written_by();
        }
        self.places(modules.iter().map(|module| &module.place))
    }

    pub fn at(mut self, path: &str, line: usize) -> Self {
        self.sample.line = Some(line);
        Observation { location: Some(Location { path: path.to_owned(), line }), ..self }
    }
}

impl From<&Member<'_>> for PackageRef {
    fn from(member: &Member) -> Self {
        let package = &member.package;
        PackageRef {
            package: package.name.clone(),
            architecture: package.architecture.clone(),
            version: package.version.clone(),
            source: package.source.clone(),
            source_version: package.source_version.clone(),
            suite: package.listed.as_ref().map(|listed| listed.suite.clone()),
            is_subject: member.is_subject,
            is_cruft: package.listed.as_ref().is_some_and(|listed| listed.is_cruft),
        }
    }
}

impl PackageRef {
    pub fn of_source(name: &str, version: &str, architecture: &str) -> Self {
        PackageRef {
            package: name.to_owned(),
            architecture: architecture.to_owned(),
            version: version.to_owned(),
            source: name.to_owned(),
            source_version: version.to_owned(),
            suite: None,
            is_subject: true,
            is_cruft: false,
        }
    }
}

impl From<&SourceTree> for PackageRef {
    fn from(tree: &SourceTree) -> Self {
        PackageRef::of_source(&tree.name, &tree.version, SOURCE)
    }
}

impl From<&Log> for PackageRef {
    fn from(log: &Log) -> Self {
        PackageRef::of_source(&log.source, &log.version, &log.architecture)
    }
}

impl From<&IcdFile> for PackageRef {
    fn from(icd: &IcdFile) -> Self {
        PackageRef::of_source(icd.owner.as_deref().unwrap_or(file_name(&icd.path)), "", "system")
    }
}
