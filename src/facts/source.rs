//! What a source tree, a .changes and a build log say.

use serde::{Deserialize, Serialize};

use crate::formats::logs::build_log::BuildLog;
use crate::formats::packaging::relations::Dependency;
use crate::formats::packaging::{architecture, makefile};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SourceTree {
    pub name: String,
    /// Empty if the tree has no changelog.
    pub version: String,
    /// With its component, outside main.
    pub section: String,
    /// The names and wildcards in the Architecture fields of its binary packages.
    pub architectures: Vec<String>,
    /// Each with its line in debian/control.
    pub build_depends: Vec<(usize, Dependency)>,
    /// The lines of Build-Depends-Indep.
    pub independent_lines: Vec<usize>,
    /// With the lines of the makefiles that it includes.
    pub rules: Vec<makefile::Line>,
    /// Why each makefile that may be in effect was not read.
    pub unread_makefiles: Vec<String>,
    /// The packages that a build with no build profile makes.
    pub binaries: Vec<BinaryStanza>,
    /// The suite that its changelog names.
    pub distribution: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BinaryStanza {
    pub name: String,
    pub architectures: Vec<String>,
}

/// A source package that an upload lists, and whose packaging could not be read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnreadSource {
    pub name: String,
    pub cause: String,
}

/// A binary .changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Build {
    pub source: String,
    pub distribution: Option<String>,
    /// It has only packages for all architectures.
    pub is_independent: bool,
    /// Those of Built-For-Profiles.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub profiles: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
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
