//! The debian directory of a source tree.

use std::fmt::Display;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::read_text;
use crate::error::Error;
use crate::facts::{BinaryStanza, SourceTree};
use crate::formats::packaging::control::{self, Stanza};
use crate::formats::packaging::includes::Makefiles;
use crate::formats::packaging::makefile::{self, RULES};
use crate::formats::packaging::relations;
use crate::formats::packaging::upload::{self, BUILD_DEPENDS};
use crate::formats::{self, ReadError};

const CONTROL: &str = "debian/control";
const CHANGELOG: &str = "debian/changelog";
const OVERRIDES: &str = "debian/ocl-audit-overrides";

/// The files of a source tree, by their paths from its top.
pub trait Files: Makefiles {
    /// For messages.
    fn name(&self, path: &str) -> String;

    /// `None` if there is no such file, and otherwise its text or why that cannot be read.
    fn text(&self, path: &str) -> Option<Result<String, String>>;

    /// Whether a sound debian/rules may be out of reach. One that cannot be read is then a gap.
    fn is_partial(&self) -> bool {
        false
    }
}

struct Directory<'a>(&'a Path);

pub struct Packaging {
    pub tree: SourceTree,
    pub overrides: Option<OverrideFile>,
}

/// A file that cannot be read matters only if the user names no other.
pub struct OverrideFile {
    pub name: String,
    pub text: Result<String, Error>,
}

pub fn is_one(directory: &Path) -> bool {
    directory.join("debian/control").is_file()
}

/// The source tree that `directory` is, or is in.
pub fn around(directory: &Path) -> Option<PathBuf> {
    let depth = Path::new(".").join(directory).canonicalize().ok()?.ancestors().position(is_one)?;
    Some((0..depth).fold(directory.to_owned(), |path, _| path.join("..")))
}

pub fn read(directory: &Path) -> Result<Packaging, Error> {
    Packaging::new(&Directory(directory))
}

pub fn overrides(directory: &Path) -> Option<OverrideFile> {
    override_file(&Directory(directory))
}

fn override_file(files: &impl Files) -> Option<OverrideFile> {
    let name = files.name(OVERRIDES);
    let text = files.text(OVERRIDES)?.map_err(|cause| Error::new(&name, cause));
    Some(OverrideFile { name, text })
}

impl Files for Directory<'_> {
    fn name(&self, path: &str) -> String {
        self.0.join(path).display().to_string()
    }

    fn text(&self, path: &str) -> Option<Result<String, String>> {
        let path = self.0.join(path);
        if path.symlink_metadata().is_err_and(|cause| cause.kind() == ErrorKind::NotFound) {
            return None;
        }
        // A pipe would block.
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Some(Err("not a regular file".to_owned()));
        }
        Some(read_text(&path).map_err(|error| error.message))
    }
}

impl Makefiles for Directory<'_> {
    /// Lines of a makefile go into reports, so no link may lead an include out of the tree.
    fn makefile(&self, path: &str) -> Option<Result<String, String>> {
        let real = |path: &str| Path::new(".").join(self.0).join(path).canonicalize();
        match (real(""), real(path)) {
            (Ok(top), Ok(file)) if path != RULES && !file.starts_with(&top) => {
                Some(Err("it leads out of the source tree".to_owned()))
            }
            _ => self.text(path),
        }
    }

    fn names_in(&self, directory: &str) -> Option<Vec<String>> {
        match fs::read_dir(Path::new(".").join(self.0).join(directory)) {
            Ok(entries) => {
                entries.map(|entry| entry.ok()?.file_name().into_string().ok()).collect()
            }
            Err(cause) => (cause.kind() == ErrorKind::NotFound).then(Vec::new),
        }
    }
}

impl Packaging {
    pub fn new(files: &impl Files) -> Result<Self, Error> {
        let refusal = |path: &str, cause: &dyn Display| Error::new(files.name(path), cause);
        let text = |path| files.text(path).transpose().map_err(|cause| refusal(path, &cause));
        let control = text(CONTROL)?.ok_or_else(|| refusal(CONTROL, &"there is no such file"))?;
        let mut tree = from_control(&control).map_err(|fault| refusal(CONTROL, &fault))?;
        match files.makefile(RULES) {
            Some(Ok(text)) => {
                let rules = makefile::read(&text, files).map_err(|fault| refusal(RULES, &fault))?;
                (tree.rules, tree.unread_makefiles) = (rules.lines, rules.unread);
            }
            Some(Err(cause)) if files.is_partial() => {
                tree.unread_makefiles.push(format!("{RULES} was not read: {cause}"));
            }
            Some(Err(cause)) => return Err(refusal(RULES, &cause)),
            None => {}
        }
        if let Some(changelog) = text(CHANGELOG)? {
            (tree.version, tree.distribution) =
                upload::changelog(&changelog).map_err(|fault| refusal(CHANGELOG, &fault))?;
        }
        Ok(Packaging { tree, overrides: override_file(files) })
    }
}

pub fn from_control(text: &str) -> formats::Result<SourceTree> {
    let stanzas = control::parse(text)?;
    let (source, binaries) =
        stanzas.split_first().ok_or_else(|| ReadError::invalid("it has no fields"))?;
    let name = source.require("Source")?.to_ascii_lowercase();
    if binaries.iter().any(|binary| BUILD_DEPENDS.iter().any(|field| binary.field(field).is_some()))
    {
        return Err(ReadError::invalid(
            "a blank line separates Build-Depends from the Source field",
        ));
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
        section: source.get("Section").unwrap_or_default(),
        architectures,
        build_depends,
        independent_lines: source
            .field("Build-Depends-Indep")
            .iter()
            .flat_map(|it| &it.lines)
            .map(|(line, _)| *line)
            .collect(),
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
