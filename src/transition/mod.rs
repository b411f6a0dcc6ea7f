//! Who must move from one LLVM major to another, in which order, and what stands in the way.

mod levels;
mod suite;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use self::suite::Suite;
use crate::error::Error;
use crate::facts::{BUILT_USING, DEPENDS};
use crate::formats::Major;
use crate::formats::packaging::architecture::ALL;
use crate::formats::packaging::index::{Entry, Index};
use crate::formats::packaging::relations::{self, Alternative};
use crate::formats::packaging::upload::BUILD_DEPENDS;
use crate::policy::{Catalogue, List};
use crate::summary::AuditSummary;
use crate::words::{abridged, listed};

#[derive(Serialize)]
pub struct Transition {
    pub suite: String,
    pub architectures: Vec<String>,
    pub from: Major,
    pub to: Option<Major>,
    /// By level, and then by name.
    pub sources: Vec<Source>,
    /// The requests for the rebuilds.
    pub nmu: Vec<String>,
    /// With `--all`, how the packages that were read were chosen.
    pub chosen_by: Vec<String>,
    pub errors: Vec<Error>,
}

#[derive(Serialize)]
pub struct Source {
    pub name: String,
    pub version: String,
    pub level: usize,
    pub action: Action,
    pub reasons: Vec<String>,
    pub blockers: Vec<String>,
    /// The listed sources whose binaries it build-depends on.
    pub after: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Rebuild,
    /// An upload must change a line, or has to make packages for all architectures anew.
    Upload,
    /// A source for the new major takes its place.
    Replace,
}

/// What a transition is worked out from.
pub struct Request<'a> {
    pub suite: &'a str,
    pub from: Major,
    pub to: Option<Major>,
    /// Each suite with its Sources.
    pub sources: &'a [(String, String)],
    /// Each architecture with its Packages.
    pub binaries: &'a [(String, String)],
    /// What `--all` has read.
    pub read: Option<&'a AuditSummary>,
}

impl Transition {
    pub fn new(request: &Request, catalogue: &Catalogue) -> Self {
        let suite = Suite::new(request, catalogue);
        let indexes = Vec::from_iter(
            request.sources.iter().map(|(name, text)| (name.as_str(), Index::new(text))),
        );
        let mut by_binaries = reasons_in_binaries(&suite, request);
        let all = indexes.iter().flat_map(|(_, index)| &index.entries);
        let mut entries =
            suite::newest(all.filter(|entry| entry.get("Extra-Source-Only").is_none()));
        entries.retain(|entry| !catalogue.patterns(List::ToolchainSources).matches(entry.name));
        let described = entries.into_iter().filter_map(|entry| {
            Some((
                entry,
                describe(entry, by_binaries.remove(entry.name).unwrap_or_default(), &suite)?,
            ))
        });
        let (entries, mut sources): (Vec<Entry>, Vec<Source>) = described.unzip();
        let names: BTreeSet<&str> = entries.iter().map(|entry| entry.name).collect();
        for (entry, source) in entries.iter().zip(&mut sources) {
            let builders = entry
                .names_in(BUILD_DEPENDS)
                .flat_map(|name| suite.named(name))
                .map(|it| it.source());
            source.after = builders
                .filter(|it| names.contains(it) && *it != entry.name)
                .map(str::to_owned)
                .collect();
        }
        levels::assign(&mut sources);
        sources.sort_by(|one, other| (one.level, &one.name).cmp(&(other.level, &other.name)));
        let reason = request.to.map_or(format!("Rebuild without LLVM {}", request.from), |to| {
            format!("Rebuild with LLVM {to}")
        });
        let target = |source: &Source| {
            let has_it =
                |index: &Index| index.named(&source.name).any(|it| it.version() == source.version);
            let name = indexes.iter().find(|(_, index)| has_it(index)).map_or("", |(name, _)| name);
            if name == "sid" { "unstable" } else { name }
        };
        let rebuilds = sources.iter().filter(|source| source.action == Action::Rebuild);
        Transition {
            suite: request.suite.to_owned(),
            architectures: request.binaries.iter().map(|(name, _)| name.clone()).collect(),
            from: request.from,
            to: request.to,
            nmu: rebuilds
                .map(|it| {
                    format!(
                        "nmu {}_{} . ANY . {} . -m \"{reason}\"",
                        it.name,
                        it.version,
                        target(it)
                    )
                })
                .collect(),
            sources,
            chosen_by: request.read.iter().flat_map(|read| read.chosen_by.clone()).collect(),
            errors: request.read.iter().flat_map(|read| read.errors.clone()).collect(),
        }
    }
}

/// What the binaries of one source show.
#[derive(Default)]
struct Binaries {
    /// Each reason with the packages that it holds for.
    reasons: BTreeMap<String, BTreeSet<String>>,
    /// A rebuild does not make a package for all architectures anew.
    has_independent: bool,
}

fn reasons_in_binaries<'a>(
    suite: &Suite<'a>,
    request: &Request<'a>,
) -> BTreeMap<&'a str, Binaries> {
    let mut by_source: BTreeMap<&str, Binaries> = BTreeMap::new();
    let mut add = |source: &'a str, package: &str, architecture: &str, reason: String| {
        let binaries = by_source.entry(source).or_default();
        binaries.has_independent |= architecture == ALL;
        binaries.reasons.entry(reason).or_default().insert(package.to_owned());
    };
    for entry in suite.binaries.iter().flat_map(|(_, index)| suite::newest(&index.entries)) {
        for field in DEPENDS.iter().chain(BUILT_USING) {
            let items = entry
                .get(field)
                .unwrap_or_default()
                .split(',')
                .filter(|item| suite.is_named_in(item));
            for item in items.filter_map(|item| item.parse::<relations::Dependency>().ok()) {
                // One that the new major meets as well does not hold anything back.
                if !item
                    .alternatives
                    .iter()
                    .any(|it| request.to.is_some() && suite.major_of(it.name()) == request.to)
                {
                    let names = listed(
                        item.alternatives
                            .iter()
                            .map(Alternative::name)
                            .filter(|it| suite.is_old(it)),
                    );
                    add(
                        entry.source(),
                        entry.name,
                        entry.get("Architecture").unwrap_or_default(),
                        format!("{field} {names}"),
                    );
                }
            }
        }
    }
    for package in request.read.iter().flat_map(|read| &read.packages) {
        let does_not_say = !package
            .pins
            .iter()
            .any(|pin| pin.field.is_some() && pin.majors.contains(&request.from));
        for reason in package.traces_of(request.from).into_iter().filter(|_| does_not_say) {
            add(&package.source, &package.name, &package.architecture, reason);
        }
    }
    by_source
}

/// `None` if the source has nothing to do with the old major.
fn describe(entry: Entry, binaries: Binaries, suite: &Suite) -> Option<Source> {
    let (mut reasons, mut blockers, mut needs_upload) =
        (Vec::new(), BTreeSet::new(), binaries.has_independent);
    let mut is_only_for_all = binaries.reasons.is_empty();
    let is_of_interest = entry
        .names_in(BUILD_DEPENDS)
        .any(|name| suite.is_old(name) || suite.stands_for_old(name).is_some());
    for field in BUILD_DEPENDS.iter().filter(|_| is_of_interest) {
        let items = entry
            .get(field)
            .unwrap_or_default()
            .split(',')
            .filter_map(|it| it.parse::<relations::Dependency>().ok());
        for item in items {
            // Autobuilders see only the first alternative that applies.
            for (wanted, architectures) in suite.first_alternatives(entry, &item) {
                let known = reasons.len();
                if suite.is_old(wanted.name()) {
                    needs_upload = true;
                    reasons.push(format!("{field}: {wanted}"));
                    blockers.extend(suite.lack_of_counterpart(wanted.name(), &architectures));
                } else if let Some(front) = suite.stands_for_old(wanted.name()) {
                    reasons.push(format!(
                        "{field}: {}, which brings {}",
                        wanted.name(),
                        front.brings
                    ));
                    blockers.extend(front.is_llvms_own.then(|| {
                        format!("{} still stands for LLVM {}", wanted.name(), suite.from)
                    }));
                    blockers.extend(suite.lack_of_counterpart(front.brings, &architectures));
                    needs_upload |=
                        ["(<", "(="].iter().any(|bound| wanted.to_string().contains(bound));
                }
                is_only_for_all &= reasons.len() == known || field.ends_with("-Indep");
            }
        }
    }
    reasons.extend(
        binaries
            .reasons
            .iter()
            .map(|(reason, packages)| format!("{}: {reason}", abridged(packages, 3))),
    );
    let action = match () {
        () if reasons.is_empty() => return None,
        () if suite.is_in_name(entry.name, needs_upload) => Action::Replace,
        // A binNMU does not rebuild the packages for all architectures.
        () if needs_upload || is_only_for_all || entry.get("Architecture") == Some(ALL) => {
            Action::Upload
        }
        () => Action::Rebuild,
    };
    let (name, version) = (entry.name.to_owned(), entry.version().to_owned());
    Some(Source {
        name,
        version,
        level: 1,
        action,
        reasons,
        blockers: Vec::from_iter(blockers),
        after: BTreeSet::new(),
    })
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Action::Rebuild => "rebuild",
            Action::Upload => "upload",
            Action::Replace => "replace",
        }
    }
}
