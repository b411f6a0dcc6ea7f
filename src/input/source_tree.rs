//! A source tree, and the last build of it.

use std::fs;
use std::path::{Path, PathBuf};

use super::kind::Kind;
use super::read_text;
use crate::error::{Error, InFile};
use crate::facts::SourceTree;
use crate::formats::{self, Fault, control, makefile, relations, upload};

const BUILD_DEPENDS: &[&str] = &["Build-Depends", "Build-Depends-Arch", "Build-Depends-Indep"];
/// Where lintian looks, in its order.
const BUILD_FOLDERS: &[&str] = &["..", "../build-area", "/var/cache/pbuilder/result"];

pub fn is_one(folder: &Path) -> bool {
    folder.join("debian/control").is_file()
}

pub fn overrides_file(folder: &Path) -> Option<PathBuf> {
    Some(folder.join("debian/ocl-audit-overrides")).filter(|file| file.symlink_metadata().is_ok())
}

pub fn read(folder: &Path) -> Result<SourceTree, Error> {
    let [control, rules, changelog] =
        ["control", "rules", "changelog"].map(|name| folder.join("debian").join(name));
    let mut tree = from_control(&read_text(&control)?).in_file(&control)?;
    if rules.exists() {
        tree.rules = makefile::read(&read_text(&rules)?).in_file(&rules)?;
    }
    if changelog.exists() {
        tree.version = upload::changelog_version(&read_text(&changelog)?).in_file(&changelog)?;
    }
    Ok(tree)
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
    let lists = binaries.iter().filter_map(|binary| binary.get("Architecture"));
    let mut architectures: Vec<String> = lists
        .flat_map(|list| list.split_whitespace().map(str::to_ascii_lowercase).collect::<Vec<_>>())
        .collect();
    architectures.sort();
    architectures.dedup();
    Ok(SourceTree { name, version: String::new(), architectures, build_depends, rules: Vec::new() })
}

/// The binary .changes of the tree's version, and the logs beside them.
pub fn last_build(folder: &Path, tree: &SourceTree) -> Result<Vec<PathBuf>, Error> {
    let prefix = format!("{}_{}_", tree.name, relations::without_epoch(&tree.version));
    let is_binary_changes = |path: &PathBuf| {
        let name = path
            .file_name()
            .and_then(|name| name.to_str()?.strip_prefix(&prefix)?.strip_suffix(".changes"));
        name.is_some_and(|architecture| architecture != formats::architecture::SOURCE)
    };
    for candidate in BUILD_FOLDERS {
        let entries = fs::read_dir(folder.join(candidate)).into_iter().flatten().flatten();
        let files: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
        let mut found: Vec<PathBuf> =
            files.iter().filter(|path| is_binary_changes(path)).cloned().collect();
        let logs: Vec<PathBuf> =
            found.iter().map(|changes| changes.with_extension("build")).collect();
        let is_its_log = |path: &&PathBuf| {
            Kind::by_name(path) == Some(Kind::BuildLog)
                && (logs.contains(path) || logs.contains(&path.with_extension("")))
        };
        if !found.is_empty() {
            found.extend(files.iter().filter(is_its_log).cloned());
            found.sort();
            return Ok(found);
        }
    }
    let message = format!(
        "no build to audit: {prefix}ARCH.changes is not in {}; to check the packaging alone, give `.` as the input",
        BUILD_FOLDERS.join(", ")
    );
    Err(Error::new(format!("{} {}", tree.name, tree.version), message))
}
