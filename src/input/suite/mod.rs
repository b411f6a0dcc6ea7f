//! The packages of Debian suites: known from their indexes, and fetched when they are needed.

mod apt;
mod download;
mod mirror;
mod overlay;
mod select;
mod sweep;

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use self::apt::{Apt, Source, Target};
use self::download::Offer;
use self::mirror::Mirror;
use self::overlay::Layer;
use super::reader::Reader;
use crate::error::Error;
use crate::facts::{Inventory, Package, SuiteRead};
use crate::formats::packaging::index::Index;
use crate::input::Progress as _;
use crate::policy::Catalogue;
use crate::words::{joined, without_credentials};

pub const AUTO: &str = "auto";

/// The suites that the user names, and where they are.
#[derive(Clone, Default)]
pub struct SuiteChoice {
    pub names: Vec<String>,
    pub architectures: Vec<String>,
    pub components: Vec<String>,
    pub mirror: Option<String>,
    pub keyring: Option<PathBuf>,
}

pub struct Suites<'a> {
    choice: SuiteChoice,
    layers: Vec<Layer>,
    mirror: Mirror,
    reader: &'a Reader,
    states: Vec<Apt>,
    /// By SHA-256. A package leaves when it is fetched.
    offers: HashMap<String, Offer>,
}

/// The index entries that bear on an audit.
#[derive(Default)]
pub struct Listing {
    pub packages: Vec<Package>,
    /// The SHA-256 of those that an audit of the suites themselves judges.
    pub judged: BTreeSet<String>,
    /// With `--all`, how those were chosen.
    pub chosen_by: Vec<String>,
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
        // Two runs that lock their states in the same order cannot wait for each other.
        choice.architectures.sort();
        choice.architectures.dedup();
        let layers = overlay::layers(&choice.names);
        Ok(Suites { choice, layers, mirror, reader, states: Vec::new(), offers: HashMap::new() })
    }

    pub fn what_was_read(&self) -> Vec<SuiteRead> {
        let read = |layer: &Layer| SuiteRead {
            name: layer.name.clone(),
            architectures: self.choice.architectures.clone(),
        };
        self.layers.iter().map(read).collect()
    }

    /// The stack's packages and all that they and `given` depend on, unread. With `sweeps`, also
    /// each package that may hold GPU code, bitcode or LLVM.
    pub fn list(
        &mut self,
        given: &Inventory,
        catalogue: &Catalogue,
        sweeps: bool,
    ) -> Result<Listing, Error> {
        let mut listing = Listing::default();
        for architecture in self.choice.architectures.clone() {
            let mut candidates = sweep::Candidates::default();
            if sweeps {
                candidates = sweep::Candidates::of(self, &architecture, catalogue)?;
                listing.chosen_by = candidates.criteria();
            }
            let first_state = self.states.len();
            let texts = self.packages(&architecture)?;
            let indexes: Vec<Index> = texts.iter().map(|text| Index::new(text)).collect();
            let is_judged = |entry: &_| {
                select::is_driver_or_library(entry, catalogue)
                    || (sweeps && candidates.include(entry, catalogue))
            };
            for chosen in select::entries(&indexes, &self.layers, given, catalogue, is_judged) {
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

    pub fn indexes(mut self) -> Result<Indexes, Error> {
        let mut binaries = Vec::new();
        for architecture in self.choice.architectures.clone() {
            let texts = self.packages(&architecture)?;
            binaries.push((architecture, texts.join("\n\n")));
        }
        let sources =
            self.layers.iter().map(|layer| Ok((layer.name.clone(), self.sources(layer)?)));
        Ok(Indexes { sources: sources.collect::<Result<_, Error>>()?, binaries })
    }

    /// The Packages of each layer. Their states are kept, for downloads.
    fn packages(&mut self, architecture: &str) -> Result<Vec<String>, Error> {
        let mut texts = Vec::new();
        for layer in &self.layers {
            let apt = self.updated(layer, architecture, Target::Packages)?;
            texts.push(apt.text().map_err(|cause| refusal(&layer.name, &cause))?);
            self.states.push(apt);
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

    fn updated(&self, layer: &Layer, architecture: &str, target: Target) -> Result<Apt, Error> {
        let source = Source {
            mirror: &self.mirror.address_of(layer),
            keyrings: &self.mirror.keyrings,
            suite: &layer.name,
            components: &self.choice.components,
            architecture,
            target,
        };
        let progress = &self.reader.progress;
        progress.begin(&format!("Fetching the index of {} for {architecture}", layer.name), 0);
        let apt = Apt::new(&source, self.reader.cache.as_ref())
            .and_then(|apt| apt.update().map(|()| apt));
        progress.end();
        apt.map_err(|cause| refusal(&layer.name, &cause))
    }
}

fn refusal(suite: &str, cause: &str) -> Error {
    Error::new(format!("suite {suite}"), without_credentials(cause))
}
