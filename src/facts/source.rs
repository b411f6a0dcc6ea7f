//! What a source tree, a .buildinfo and a build log say.

use serde::{Deserialize, Serialize};

use crate::formats::build_log::BuildLog;
use crate::formats::relations::{Alternative, Dependency};
use crate::formats::upload::Buildinfo;
use crate::formats::{architecture, makefile};
use crate::policy::{Catalogue, Kind};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceTree {
    pub name: String,
    /// Empty if the tree has no changelog.
    pub version: String,
    /// The names and wildcards in the Architecture fields of its binary packages.
    pub architectures: Vec<String>,
    /// Each with its line in debian/control.
    pub build_depends: Vec<(usize, Dependency)>,
    pub rules: Vec<makefile::Line>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Log {
    pub file_name: String,
    /// These three are taken from the file's name, as sbuild and debuild form it.
    pub source: String,
    pub version: String,
    pub architecture: String,
    pub content: BuildLog,
}

impl SourceTree {
    /// The architectures on which it is built. One that makes only `Architecture: all` may be built on any.
    pub fn built_on(&self) -> impl Iterator<Item = &'static str> {
        let specific: Vec<String> =
            self.architectures.iter().filter(|name| *name != architecture::ALL).cloned().collect();
        architecture::known().filter(move |name| architecture::list_matches(&specific, name))
    }
}

/// The toolchain packages that were installed for a build, each with its exact version.
pub fn llvm_packages<'a>(
    build: &'a Buildinfo,
    catalogue: &Catalogue,
) -> impl Iterator<Item = &'a Alternative> {
    let installed = build.installed.iter().flat_map(|dependency| &dependency.alternatives);
    installed.filter(|package| {
        catalogue.kind_of(package.name()).is_some_and(|kind| kind != Kind::Driver)
    })
}
