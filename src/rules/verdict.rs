//! What a rule gives back: observations, and what it could not decide.

use std::collections::BTreeSet;
use std::fmt::Display;

use serde::Serialize;

use crate::facts::{Log, Member, Need, SourceTree, StoredModule};
use crate::formats::Major;
use crate::formats::architecture::SOURCE;
use crate::words::listed;

#[derive(Default)]
pub struct Verdicts {
    pub observations: Vec<Observation>,
    pub doubts: Vec<Doubt>,
    /// The unread members, by index, that would settle something if they were fetched.
    pub wanted: BTreeSet<usize>,
}

/// A package, source tree or log that something is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Party {
    pub package: String,
    pub architecture: String,
    pub version: String,
    pub source: String,
    pub source_version: String,
    #[serde(skip)]
    pub is_subject: bool,
}

/// A finding, before the policy gives it a severity and overrides are applied.
#[derive(Default)]
pub struct Observation {
    /// The first subject among them answers for it.
    pub parties: Vec<Party>,
    /// Tells it from the rule's other findings for that party, and holds no version.
    pub key: String,
    /// Set if it is about all of one architecture, whoever answers for it.
    pub stack_wide: Option<String>,
    pub message: String,
    pub evidence: Vec<String>,
    pub basis: Basis,
    pub paths: BTreeSet<String>,
    pub location: Option<Location>,
    pub sample: Sample,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// The files say it in so many words.
    #[default]
    Recorded,
    /// It is concluded from traces.
    Inferred,
}

/// A line of a file in the packaging.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Location {
    pub path: String,
    pub line: usize,
}

/// What a rule's confirming command is run on.
#[derive(Default)]
pub struct Sample {
    /// `{deb}`
    pub deb: Option<String>,
    /// `{file}`, inside that package if there is one. `{module}` is a command that prints it.
    pub file: Option<String>,
    /// The offset and size of an embedded `{module}`.
    pub span: Option<(u64, u64)>,
    /// `{llvm}`
    pub llvm: Option<Major>,
    /// `{line}`
    pub line: Option<usize>,
}

/// Something that is neither a pass nor a finding.
pub struct Doubt {
    pub parties: Vec<Party>,
    pub reason: String,
    /// The packages that were not at hand.
    pub needs: BTreeSet<String>,
}

impl Verdicts {
    pub fn observe(&mut self, observation: Observation) {
        if involves_a_subject(&observation.parties) {
            self.observations.push(observation);
        }
    }

    pub fn doubt(&mut self, parties: Vec<Party>, reason: impl Display) {
        if involves_a_subject(&parties) {
            self.doubts.push(Doubt { parties, reason: reason.to_string(), needs: BTreeSet::new() });
        }
    }

    /// Notes that a verdict needs these packages. Gives false, and notes nothing, if there are none.
    pub fn lacks(&mut self, parties: Vec<Party>, needs: Vec<Need>) -> bool {
        self.lacks_likeliest(parties, needs, |_| true)
    }

    /// As [`Self::lacks`], but while some likely package can be fetched, no other is asked for.
    pub fn lacks_likeliest(
        &mut self,
        parties: Vec<Party>,
        needs: Vec<Need>,
        is_likely: impl Fn(&Member) -> bool,
    ) -> bool {
        if !needs.is_empty() && involves_a_subject(&parties) {
            self.wish_for(&needs, is_likely);
            let described: BTreeSet<&str> =
                needs.iter().map(|need| need.description.as_str()).collect();
            let reason = format!("not at hand: {}", listed(described));
            self.doubts.push(Doubt {
                parties,
                reason,
                needs: needs.iter().map(|need| need.name.clone()).collect(),
            });
        }
        !needs.is_empty()
    }

    pub fn wish_for(&mut self, needs: &[Need], is_likely: impl Fn(&Member) -> bool) {
        let (likely, others): (Vec<&Member>, _) =
            needs.iter().filter_map(|need| need.listed).partition(|member| is_likely(member));
        self.wanted.extend(
            if likely.is_empty() { others } else { likely }.iter().map(|member| member.index),
        );
    }
}

fn involves_a_subject(parties: &[Party]) -> bool {
    parties.iter().any(|party| party.is_subject)
}

impl Observation {
    pub fn new(parties: Vec<Party>, message: impl Display) -> Self {
        Observation { parties, message: message.to_string(), ..Observation::default() }
    }

    /// About one package alone.
    pub fn about(member: &Member, message: impl Display) -> Self {
        Observation::new(vec![member.into()], message).in_package(member)
    }

    pub fn key(self, key: impl Display) -> Self {
        Observation { key: key.to_string(), ..self }
    }

    pub fn inferred(self) -> Self {
        Observation { basis: Basis::Inferred, ..self }
    }

    pub fn evidence(mut self, lines: impl IntoIterator<Item = impl Display>) -> Self {
        self.evidence.extend(lines.into_iter().map(|line| line.to_string()));
        self
    }

    pub fn in_package(mut self, member: &Member) -> Self {
        self.sample.deb = Some(member.package.file_name());
        self.sample.llvm = member.major;
        self
    }

    /// The first file that is given becomes the sample.
    pub fn files(mut self, paths: impl IntoIterator<Item = impl Display>) -> Self {
        for path in paths {
            self.sample.file.get_or_insert_with(|| path.to_string());
            self.paths.insert(path.to_string());
        }
        self
    }

    pub fn modules(mut self, modules: &[&StoredModule]) -> Self {
        if let Some(first) = modules.first() {
            self.sample.span = first.offset.zip(first.size);
            self.sample.llvm = first.written_by();
        }
        self.files(modules.iter().map(|module| &module.path))
    }

    pub fn at(mut self, path: &str, line: usize) -> Self {
        self.sample.line = Some(line);
        Observation { location: Some(Location { path: path.to_owned(), line }), ..self }
    }
}

impl From<&Member<'_>> for Party {
    fn from(member: &Member) -> Self {
        let package = member.package;
        Party {
            package: package.name.clone(),
            architecture: package.architecture.clone(),
            version: package.version.clone(),
            source: package.source.clone(),
            source_version: package.source_version.clone(),
            is_subject: member.is_subject,
        }
    }
}

impl Party {
    fn of_source(name: &str, version: &str, architecture: &str) -> Self {
        Party {
            package: name.to_owned(),
            architecture: architecture.to_owned(),
            version: version.to_owned(),
            source: name.to_owned(),
            source_version: version.to_owned(),
            is_subject: true,
        }
    }
}

impl From<&SourceTree> for Party {
    fn from(tree: &SourceTree) -> Self {
        Party::of_source(&tree.name, &tree.version, SOURCE)
    }
}

impl From<&Log> for Party {
    fn from(log: &Log) -> Self {
        Party::of_source(&log.source, &log.version, &log.architecture)
    }
}
