//! The debian folder of a source tree.

use std::path::{Path, PathBuf};

use super::read_text;
use crate::error::Error;
use crate::facts::{BinaryStanza, SourceTree};
use crate::formats::packaging::control::{self, Stanza};
use crate::formats::packaging::upload::{self, BUILD_DEPENDS};
use crate::formats::packaging::{makefile, relations};
use crate::formats::{self, Fault};

const OVERRIDES: &str = "ocl-audit-overrides";
/// The files of the folder that are read.
pub const FILES: [&str; 4] = ["control", "rules", "changelog", OVERRIDES];

pub struct Packaging {
    pub tree: SourceTree,
    pub overrides: Option<OverrideFile>,
}

/// A file that cannot be read matters only if the user names no other.
pub struct OverrideFile {
    pub name: String,
    pub text: Result<String, Error>,
}

pub fn is_one(folder: &Path) -> bool {
    folder.join("debian/control").is_file()
}

/// The source tree that `folder` is, or is in.
pub fn around(folder: &Path) -> Option<PathBuf> {
    let depth = Path::new(".").join(folder).canonicalize().ok()?.ancestors().position(is_one)?;
    Some((0..depth).fold(folder.to_owned(), |path, _| path.join("..")))
}

pub fn read(folder: &Path) -> Result<Packaging, Error> {
    Packaging::new(|name| in_folder(folder, name))
}

pub fn overrides(folder: &Path) -> Option<OverrideFile> {
    let (name, text) = in_folder(folder, OVERRIDES);
    Some(OverrideFile { name, text: text? })
}

fn in_folder(folder: &Path, name: &str) -> (String, Option<Result<String, Error>>) {
    let path = folder.join("debian").join(name);
    (path.display().to_string(), path.symlink_metadata().is_ok().then(|| read_text(&path)))
}

impl Packaging {
    /// `file` gives for each of [`FILES`] its name in messages, and its text if it exists.
    pub fn new(
        file: impl Fn(&str) -> (String, Option<Result<String, Error>>),
    ) -> Result<Self, Error> {
        fn parsed<T>(
            (name, text): (String, Option<Result<String, Error>>),
            parse: fn(&str) -> formats::Result<T>,
        ) -> Result<Option<T>, Error> {
            text.map(|text| parse(&text?).map_err(|fault| Error::new(name, fault))).transpose()
        }
        let absent = || Error::new(file("control").0, "there is no such file");
        let mut tree = parsed(file("control"), from_control)?.ok_or_else(absent)?;
        tree.rules = parsed(file("rules"), makefile::read)?.unwrap_or_default();
        (tree.version, tree.distribution) =
            parsed(file("changelog"), upload::changelog)?.unwrap_or_default();
        let (name, text) = file(OVERRIDES);
        Ok(Packaging { tree, overrides: text.map(|text| OverrideFile { name, text }) })
    }
}

pub fn from_control(text: &str) -> formats::Result<SourceTree> {
    let stanzas = control::parse(text)?;
    let (source, binaries) =
        stanzas.split_first().ok_or_else(|| Fault::invalid("it has no fields"))?;
    let name = source.require("Source")?.to_ascii_lowercase();
    if binaries.iter().any(|binary| BUILD_DEPENDS.iter().any(|field| binary.field(field).is_some()))
    {
        return Err(Fault::invalid("a blank line parts Build-Depends from the Source field"));
    }
    let mut build_depends = Vec::new();
    for field in BUILD_DEPENDS.iter().filter_map(|name| source.field(name)) {
        build_depends.extend(relations::parse_located(field)?);
    }
    let mut architectures: Vec<String> = binaries.iter().flat_map(architectures_of).collect();
    architectures.sort();
    architectures.dedup();
    let built = binaries.iter().filter(|binary| is_built_by_default(binary)).filter_map(|binary| {
        Some(BinaryStanza {
            name: binary.get("Package")?.to_ascii_lowercase(),
            architectures: architectures_of(binary),
        })
    });
    Ok(SourceTree {
        name,
        architectures,
        build_depends,
        binaries: built.collect(),
        ..SourceTree::default()
    })
}

fn architectures_of(binary: &Stanza) -> Vec<String> {
    binary
        .get("Architecture")
        .unwrap_or_default()
        .split_whitespace()
        .map(str::to_ascii_lowercase)
        .collect()
}

/// Whether some list of its Build-Profiles holds with no profile on.
fn is_built_by_default(binary: &Stanza) -> bool {
    binary.get("Build-Profiles").is_none_or(|lists| {
        let mut lists = lists.split('<').skip(1);
        lists
            .any(|list| list.replace('>', " ").split_whitespace().all(|term| term.starts_with('!')))
    })
}
