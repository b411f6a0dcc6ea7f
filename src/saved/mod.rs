//! The facts that `inspect --format json` saves and the cache keeps.
//!
//! These types, and those in `facts` that derive `Deserialize`, are the file format. A field is never
//! renamed or removed. One that is added is optional, and its absence means "not known".

mod binary;
mod contents;
mod device;
mod package;
mod place;
mod source;
mod upgrade;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};

pub use self::package::Package;
use crate::facts;

pub const SCHEMA: u32 = 1;
pub const KIND: &str = "inspect";

/// `P` is a list of packages, which need not be in memory while it is written.
#[derive(Serialize, Deserialize)]
pub struct Inventory<P> {
    subjects: P,
    context: P,
    sources: Vec<source::Tree>,
    builds: Vec<source::Buildinfo>,
    logs: Vec<source::Log>,
    errors: Vec<Error>,
    #[serde(default)]
    uploads: Vec<facts::Build>,
    #[serde(default)]
    unread_sources: Vec<facts::UnreadSource>,
    #[serde(default)]
    suites: Vec<facts::SuiteRead>,
    #[serde(default)]
    file_indexes: BTreeMap<String, facts::FileIndex>,
    sweep: Option<Sweep>,
    #[serde(default)]
    icds: Vec<facts::IcdFile>,
    #[serde(skip_serializing_if = "Option::is_none")]
    machine: Option<facts::Machine>,
}

#[derive(Serialize, Deserialize)]
struct Error {
    input: String,
    message: String,
}

#[derive(Serialize, Deserialize)]
struct Sweep {
    chosen_by: Vec<String>,
    patterns: Option<String>,
    /// Each with its number and the number of all.
    shards: Vec<(usize, usize)>,
}

/// Converts each package as it is written.
pub struct Packages<'a>(&'a [facts::Package]);

impl Serialize for Packages<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(Package::from))
    }
}

fn each<'a, T: 'a, U: From<&'a T>>(items: impl IntoIterator<Item = &'a T>) -> Vec<U> {
    items.into_iter().map(U::from).collect()
}

fn try_each<T, U: TryFrom<T, Error = String>>(items: Vec<T>) -> Result<Vec<U>, String> {
    let mut converted = items.into_iter().map(U::try_from).collect::<Result<Vec<_>, _>>()?;
    converted.shrink_to_fit();
    Ok(converted)
}

impl<'a> From<&'a facts::Inventory> for Inventory<Packages<'a>> {
    fn from(facts: &'a facts::Inventory) -> Self {
        let error = |it: &crate::error::Error| Error {
            input: it.input.clone(),
            message: it.message.clone(),
        };
        Inventory {
            icds: facts.icds.clone(),
            machine: facts.machine.clone(),
            subjects: Packages(&facts.subjects),
            context: Packages(&facts.context),
            sources: each(&facts.sources),
            builds: each(&facts.buildinfos),
            logs: each(&facts.logs),
            errors: facts.errors.iter().map(error).collect(),
            uploads: facts.builds.clone(),
            unread_sources: facts.unread_sources.clone(),
            suites: facts.suites.clone(),
            file_indexes: facts.file_indexes.clone(),
            sweep: facts.sweep.as_ref().map(|sweep| Sweep {
                chosen_by: sweep.chosen_by.clone(),
                patterns: sweep.patterns.clone(),
                shards: sweep.shards.iter().map(|shard| (shard.number, shard.of)).collect(),
            }),
        }
    }
}

impl TryFrom<Inventory<Vec<Package>>> for facts::Inventory {
    type Error = String;

    fn try_from(saved: Inventory<Vec<Package>>) -> Result<Self, String> {
        Ok(facts::Inventory {
            icds: saved.icds,
            machine: saved.machine,
            subjects: try_each(saved.subjects)?,
            context: try_each(saved.context)?,
            sources: try_each(saved.sources)?,
            buildinfos: try_each(saved.builds)?,
            logs: saved.logs.into_iter().map(Into::into).collect(),
            errors: saved
                .errors
                .iter()
                .map(|it| crate::error::Error::new(&it.input, &it.message))
                .collect(),
            builds: saved.uploads,
            unread_sources: saved.unread_sources,
            suites: saved.suites,
            file_indexes: saved.file_indexes,
            sweep: saved.sweep.map(|Sweep { chosen_by, patterns, shards }| facts::Sweep {
                chosen_by,
                patterns,
                shards: shards
                    .into_iter()
                    .map(|(number, of)| facts::Shard { number, of })
                    .collect(),
            }),
            ..facts::Inventory::default()
        })
    }
}

/// `None` for JSON that is not from `inspect`.
pub fn parse(json: &[u8]) -> Result<Option<facts::Inventory>, String> {
    #[derive(Deserialize)]
    struct Header {
        #[serde(default)]
        schema: serde_json::Value,
        kind: String,
    }
    #[derive(Deserialize)]
    struct Document {
        facts: Inventory<Vec<Package>>,
    }
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let damaged = |cause: &dyn std::fmt::Display| format!("damaged JSON: {cause}");
    let header: Header = match serde_json::from_slice(json) {
        Ok(header) => header,
        // Saved facts that are empty or cut short must not be passed over as someone else's JSON.
        Err(cause) if !cause.is_data() => return Err(damaged(&cause)),
        Err(_) => return Ok(None),
    };
    if header.kind != KIND {
        return Ok(None);
    }
    if header.schema != SCHEMA {
        return Err(format!(
            "schema {} is unknown to this release; expected {SCHEMA}",
            header.schema
        ));
    }
    let Document { facts } = serde_json::from_slice(json).map_err(|cause| damaged(&cause))?;
    let facts = facts::Inventory::try_from(facts).map_err(|cause| damaged(&cause))?;
    match facts.subjects.iter().find(|package| !package.is_read()) {
        Some(package) => Err(damaged(&format!("{} has no contents", package.name))),
        None => Ok(Some(facts)),
    }
}
