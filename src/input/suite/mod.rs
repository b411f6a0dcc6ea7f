//! The packages of Debian suites: known from their indexes, and fetched when they are needed.

mod apt;
pub mod archive;
mod built_for;
mod contents;
mod download;
mod gpu_users;
mod mirror;
mod overlay;
mod related;
mod release;
mod select;
mod sweep;
mod users;

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use self::apt::{Apt, AptSource, Target};
pub use self::archive::Archive;
use self::download::Offer;
use self::mirror::Mirror;
use self::overlay::Layer;
use self::release::Release;
use super::reader::Reader;
use crate::error::Error;
use crate::facts::{Inventory, Package, SuiteRead, stem};
use crate::formats::packaging::index::{self, Index};
use crate::input::Progress as _;
use crate::phrases::{joined, without_credentials};
use crate::policy::Catalogue;

pub const AUTO: &str = "auto";

/// The suites that the user names, and where they are.
#[derive(Clone, Default)]
pub struct SuiteChoice {
    pub names: Vec<String>,
    pub architectures: Vec<String>,
    pub components: Vec<String>,
    pub mirror: Option<String>,
    pub keyring: Option<PathBuf>,
    /// A sweep takes the users of a GPU runtime, and nothing else.
    pub only_gpu_users: bool,
}

pub struct Suites<'a> {
    choice: SuiteChoice,
    layers: Vec<Layer>,
    mirror: Mirror,
    reader: &'a Reader,
    states: Vec<Apt>,
    /// The suite and architecture of each state.
    state_names: Vec<(String, String)>,
    /// By the layer's name.
    releases: HashMap<String, Release>,
    /// By SHA-256. A package leaves when it is fetched.
    offers: HashMap<String, Offer>,
}

/// What to list besides the stack.
#[derive(Default)]
pub struct Interest<'a> {
    /// Each package that may hold GPU code, bitcode or LLVM.
    pub sweeps: bool,
    /// Sources, or packages by their stem. If there are any, nothing else is judged.
    pub only: &'a [String],
    /// The packages of their sources are listed, and the reverse dependencies of those.
    pub uploaded: &'a [&'a Package],
}

/// The index entries that bear on an audit.
#[derive(Default)]
pub struct Listing {
    pub packages: Vec<Package>,
    /// The SHA-256 of those that an audit of the suites themselves judges.
    pub judged: BTreeSet<String>,
    /// With `--all`, how those were chosen.
    pub chosen_by: Vec<String>,
    pub patterns: Option<String>,
}

/// The indexes of the suites as text, for a transition.
pub struct Indexes {
    /// Each suite with its Sources.
    pub sources: Vec<(String, String)>,
    /// Each architecture with its Packages.
    pub binaries: Vec<(String, String)>,
}

impl<'a> Suites<'a> {
    /// Without architectures, it takes the system's own.
    pub fn new(choice: &SuiteChoice, reader: &'a Reader) -> Result<Self, Error> {
        let mut choice = choice.clone();
        let name = joined(&choice.names, ",");
        let mirror = Mirror::new(choice.mirror.as_deref(), choice.keyring.as_deref());
        let mirror = mirror.map_err(|cause| refusal(&name, &cause))?;
        if choice.architectures.is_empty() {
            choice
                .architectures
                .push(apt::native_architecture().map_err(|it| refusal(&name, &it))?);
        }
        choice.architectures.sort();
        choice.architectures.dedup();
        let layers = overlay::layers(&choice.names);
        Ok(Suites {
            choice,
            layers,
            mirror,
            reader,
            states: Vec::new(),
            state_names: Vec::new(),
            releases: HashMap::new(),
            offers: HashMap::new(),
        })
    }

    pub fn what_was_read(&self) -> Vec<SuiteRead> {
        let read = |layer: &Layer| SuiteRead {
            name: layer.name.clone(),
            architectures: self.choice.architectures.clone(),
            components: self.choice.components.clone(),
            date: self.releases.get(&layer.name).and_then(|release| release.date.clone()),
        };
        self.layers.iter().map(read).collect()
    }

    /// The suites whose packages stay as they are, since an upload goes to an overlay beside them.
    pub fn below_an_overlay(&self) -> Vec<String> {
        let has_overlay = self.layers.iter().any(|it| !it.is_preferred);
        let bases = self.layers.iter().filter(|it| has_overlay && it.is_preferred && !it.is_named);
        bases.map(|it| it.name.clone()).collect()
    }

    /// The stack's packages and all that they and `given` depend on, unread.
    pub fn list(
        &mut self,
        given: &Inventory,
        catalogue: &Catalogue,
        &Interest { sweeps, only, uploaded }: &Interest,
    ) -> Result<Listing, Error> {
        let mut listing = Listing::default();
        for architecture in self.choice.architectures.clone() {
            let first_state = self.states.len();
            let texts = self.packages(&architecture)?;
            let indexes: Vec<Index> = texts.iter().map(|text| Index::new(text)).collect();
            let mut candidates = sweep::Candidates::default();
            if sweeps && !self.choice.only_gpu_users {
                candidates = sweep::Candidates::of(self, &indexes, &architecture, catalogue)?;
                listing.chosen_by = candidates.criteria();
                listing.patterns = Some(sweep::digest_of_patterns(catalogue));
            }
            let gpu_users = (sweeps && self.choice.only_gpu_users && only.is_empty())
                .then(|| gpu_users::of(self, &indexes, catalogue))
                .transpose()?;
            let is_judged = |entry: &index::Entry| {
                if !only.is_empty() {
                    return only
                        .iter()
                        .any(|name| name == entry.source() || *name == stem(entry.name));
                }
                if let Some(users) = &gpu_users {
                    return users.contains(entry.name);
                }
                select::is_driver_or_library(entry, catalogue)
                    || (sweeps && candidates.include(entry, catalogue))
            };
            let mut names = related::to_upload(&indexes, uploaded);
            names.extend(select::wanted_by(given));
            for chosen in select::entries(&indexes, &self.layers, names, catalogue, is_judged) {
                let layer = &self.layers[chosen.layer];
                let (package, size) = chosen.parse(layer).map_err(|fault| {
                    refusal(&layer.name, &format!("its index is damaged: {fault}"))
                })?;
                let sha256 = package.sha256.clone().unwrap_or_default();
                listing.judged.extend(chosen.is_judged.then(|| sha256.clone()));
                // A package for all architectures is in the index of each.
                if let Entry::Vacant(free) = self.offers.entry(sha256) {
                    free.insert(Offer { state: first_state + chosen.layer, size });
                    listing.packages.push(package);
                }
            }
        }
        Ok(listing)
    }

    pub fn indexes(&mut self) -> Result<Indexes, Error> {
        let mut binaries = Vec::new();
        for architecture in self.choice.architectures.clone() {
            let texts = self.packages(&architecture)?;
            binaries.push((architecture, texts.join("\n\n")));
        }
        let sources =
            self.layers.iter().map(|layer| Ok((layer.name.clone(), self.sources(layer)?)));
        Ok(Indexes { sources: sources.collect::<Result<_, Error>>()?, binaries })
    }

    /// `None` unless the suite is sid alone, since experimental lies over no other.
    pub fn experimental_indexes(&self) -> Option<Result<Indexes, Error>> {
        let is_sid = |layer: &Layer| ["sid", "unstable"].contains(&layer.name.as_str());
        let layer = Layer { name: "experimental".to_owned(), is_named: false, is_preferred: false };
        self.layers.iter().all(is_sid).then(|| {
            let sources = vec![(layer.name.clone(), self.sources(&layer)?)];
            let mut binaries = Vec::new();
            for architecture in &self.choice.architectures {
                let text = self.updated(&layer, architecture, Target::Packages)?.text();
                binaries
                    .push((architecture.clone(), text.map_err(|it| refusal(&layer.name, &it))?));
            }
            Ok(Indexes { sources, binaries })
        })
    }

    /// The Packages of each layer. Their states are kept, for downloads.
    fn packages(&mut self, architecture: &str) -> Result<Vec<String>, Error> {
        let mut texts = Vec::new();
        for layer in &self.layers {
            let apt = self.updated(layer, architecture, Target::Packages)?;
            texts.push(apt.text().map_err(|cause| refusal(&layer.name, &cause))?);
            self.releases.insert(layer.name.clone(), Release::parse(&apt.release()));
            self.states.push(apt);
            self.state_names.push((layer.name.clone(), architecture.to_owned()));
        }
        match texts.iter().all(|text| text.trim().is_empty()) {
            true => Err(refusal(
                &self.layers[0].name,
                &format!("it has no package for the architecture {architecture}"),
            )),
            false => Ok(texts),
        }
    }

    fn sources(&self, layer: &Layer) -> Result<String, Error> {
        let text = self.updated(layer, "source", Target::Sources)?.text();
        text.map_err(|cause| refusal(&layer.name, &cause))
    }

    /// What `read` makes of a layer's Sources. It is kept in the cache under the index's checksums and `question`.
    fn read_sources<T: Serialize + DeserializeOwned>(
        &self,
        layer: &Layer,
        question: &impl Serialize,
        read: impl FnOnce(&Index) -> T,
    ) -> Result<T, Error> {
        let checksums = self.releases[&layer.name].sources_of(&self.choice.components);
        let (cache, key) = (self.reader.cache.as_ref(), (&checksums, question));
        if checksums.is_empty() {
            return Ok(read(&Index::new("")));
        }
        if let Some(answer) = cache.and_then(|cache| cache.get_answer(&key)) {
            return Ok(answer);
        }
        let answer = read(&Index::new(&self.sources(layer)?));
        cache.inspect(|cache| cache.put_answer(&key, &answer));
        Ok(answer)
    }

    fn updated(&self, layer: &Layer, architecture: &str, target: Target) -> Result<Apt, Error> {
        let address = self.mirror.address_of(layer);
        let source = AptSource {
            mirror: &address,
            keyrings: &self.mirror.keyrings_of(&address),
            suite: &layer.name,
            components: &self.choice.components,
            architecture,
            target,
        };
        let progress = &self.reader.progress;
        progress.begin(&format!("Fetching the index of {} for {architecture}", layer.name), 0);
        let apt = Apt::updated(&source, self.reader.cache.as_ref());
        progress.end();
        apt.map_err(|cause| refusal(&layer.name, &cause))
    }
}

fn refusal(suite: &str, cause: &str) -> Error {
    Error::new(format!("suite {suite}"), without_credentials(cause))
}
