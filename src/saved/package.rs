//! A binary package, as it is saved.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::contents::Contents;
use crate::facts;
use crate::formats::packaging::relations::Dependency;

#[derive(Serialize, Deserialize)]
pub struct Package {
    name: String,
    version: String,
    architecture: String,
    source: String,
    source_version: String,
    section: String,
    synopsis: String,
    relations: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    excludes: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    is_foreign: bool,
    #[serde(default)]
    refuses_any: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    install_fields: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    profiles: Vec<String>,
    #[serde(default)]
    other_relations: BTreeMap<String, Vec<String>>,
    declared_gpus: Option<Vec<String>>,
    listed: Option<facts::Listed>,
    sha256: Option<String>,
    contents: Option<Contents>,
}

impl Package {
    /// Its SHA-256 and the scan that read it, if it was read from a package file.
    pub fn origin(&self) -> Option<(&str, &str)> {
        Some((self.sha256.as_deref()?, self.contents.as_ref()?.scan.as_deref()?))
    }
}

pub fn texts(relations: &[Dependency]) -> Vec<String> {
    relations.iter().map(Dependency::to_string).collect()
}

pub fn relation(text: &str) -> Result<Dependency, String> {
    text.parse().map_err(|fault: crate::formats::ReadError| fault.to_string())
}

pub fn relations(texts: &[String]) -> Result<Vec<Dependency>, String> {
    texts.iter().map(|text| relation(text)).collect()
}

impl From<&facts::Package> for Package {
    fn from(package: &facts::Package) -> Self {
        let by_field = |fields: &BTreeMap<String, Vec<Dependency>>| {
            fields.iter().map(|(field, items)| (field.clone(), texts(items))).collect()
        };
        Package {
            name: package.name.clone(),
            version: package.version.clone(),
            architecture: package.architecture.clone(),
            source: package.source.clone(),
            source_version: package.source_version.clone(),
            section: package.section.clone(),
            synopsis: package.synopsis.clone(),
            relations: by_field(&package.relations),
            excludes: by_field(&package.excludes),
            is_foreign: package.is_foreign,
            refuses_any: package.refuses_any,
            install_fields: package.install_fields.clone(),
            profiles: package.profiles.clone(),
            other_relations: by_field(&package.other_relations),
            declared_gpus: package.declared_gpus.clone(),
            listed: package.listed.clone(),
            sha256: package.sha256.clone(),
            contents: package.contents.as_ref().map(Contents::from),
        }
    }
}

impl TryFrom<Package> for facts::Package {
    type Error = String;

    fn try_from(saved: Package) -> Result<Self, String> {
        let by_field = |fields: BTreeMap<String, Vec<String>>| -> Result<_, String> {
            fields.into_iter().map(|(field, items)| Ok((field, relations(&items)?))).collect()
        };
        let control = facts::Control {
            name: saved.name,
            version: saved.version,
            architecture: saved.architecture,
            source: saved.source,
            source_version: saved.source_version,
            section: saved.section,
            synopsis: saved.synopsis,
            relations: by_field(saved.relations)?,
            excludes: by_field(saved.excludes)?,
            is_foreign: saved.is_foreign,
            refuses_any: saved.refuses_any,
            install_fields: saved.install_fields,
            profiles: saved.profiles,
            other_relations: by_field(saved.other_relations)?,
            declared_gpus: saved.declared_gpus,
            listed: saved.listed,
            sha256: saved.sha256,
            is_earlier_build: false,
        };
        Ok(facts::Package { control, contents: saved.contents.map(TryInto::try_into).transpose()? })
    }
}
