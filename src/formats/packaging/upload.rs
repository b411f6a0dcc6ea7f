//! The files that describe a build: .changes, .dsc, .buildinfo and debian/changelog.

use std::collections::BTreeSet;

use debian_control::fields::Sha256Checksum;
use debian_control::pgp::strip_pgp_signature;

use super::control::{self, Stanza};
use super::relations::{self, Dependency};
use crate::formats::{ReadError, Result};
use crate::phrases::joined;

pub const BUILD_DEPENDS: &[&str] = &["Build-Depends", "Build-Depends-Arch", "Build-Depends-Indep"];

pub type ListedFile = Sha256Checksum;

pub struct Changes {
    pub source: Option<String>,
    pub distribution: Option<String>,
    pub profiles: Vec<String>,
    pub files: Vec<ListedFile>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Buildinfo {
    pub source: String,
    pub version: String,
    pub architecture: String,
    pub installed: Vec<Dependency>,
}

pub fn changes(text: &str) -> Result<Changes> {
    let stanza = unsigned_stanza(text)?;
    let profiles = stanza.get("Built-For-Profiles").unwrap_or_default();
    Ok(Changes {
        profiles: profiles.split_whitespace().map(str::to_owned).collect(),
        source: stanza.get("Source").map(|source| control::name_and_version(&source).0),
        distribution: stanza.get("Distribution").and_then(|names| released_to(&names)),
        files: files(&stanza)?,
    })
}

/// The files that a .dsc lists.
pub fn source_files(text: &str) -> Result<Vec<ListedFile>> {
    files(&unsigned_stanza(text)?)
}

fn files(stanza: &Stanza) -> Result<Vec<ListedFile>> {
    let listed = |line: &str| {
        let file = line
            .parse()
            .ok()
            .filter(|it: &ListedFile| !it.filename.contains('/') && line.ends_with(&it.filename));
        file.ok_or_else(|| {
            ReadError::invalid(format!("expected a checksum, size and bare file name in `{line}`"))
        })
    };
    let files: Vec<ListedFile> =
        stanza.require("Checksums-Sha256")?.lines().map(listed).collect::<Result<_>>()?;
    // Files comes last, so this also notices a .changes that is cut short.
    let names: BTreeSet<&str> = files.iter().map(|file| file.filename.as_str()).collect();
    let also_listed = stanza.require("Files")?;
    if names != also_listed.lines().filter_map(|line| line.split_whitespace().last()).collect() {
        return Err(ReadError::invalid("Files and Checksums-Sha256 do not list the same files"));
    }
    Ok(files)
}

pub fn buildinfo(text: &str) -> Result<Buildinfo> {
    let stanza = unsigned_stanza(text)?;
    let (source, source_version) = control::name_and_version(&stanza.require("Source")?);
    let built_for = stanza.get("Architecture").unwrap_or_default();
    let host = built_for.split_whitespace().find(|name| !["all", "source"].contains(name));
    Ok(Buildinfo {
        source,
        version: source_version.map_or_else(|| stanza.require("Version"), Ok)?,
        architecture: host
            .map_or_else(|| stanza.require("Build-Architecture"), |host| Ok(host.to_owned()))?,
        installed: relations::parse(&stanza.require("Installed-Build-Depends")?)?,
    })
}

/// The version of the newest entry, and the suite of the newest that was released.
pub fn changelog(text: &str) -> Result<(String, Option<String>)> {
    let is_heading = |line: &&str| !line.trim().is_empty() && !line.starts_with('#');
    let heading = text.lines().find(is_heading).unwrap_or_default();
    let version = heading.split_once(')').and_then(|(head, _)| control::name_and_version(head).1);
    let version = version.ok_or_else(|| {
        ReadError::invalid("expected `source (version) suite; urgency=...` on its first line")
    })?;
    let older = text.lines().filter(|line| !line.starts_with([' ', '\t', '#']));
    let suite = [heading]
        .into_iter()
        .chain(older)
        .find_map(|line| released_to(line.split_once(')')?.1.split_once(';')?.0));
    Ok((version, suite))
}

fn released_to(distributions: &str) -> Option<String> {
    let first = distributions.split_whitespace().next()?.to_ascii_lowercase();
    (!first.starts_with("unreleased")).then_some(first)
}

/// The signature is dropped and not verified: an audit comes before signing. The getters of
/// debian-control's own types for these files panic on a bad version or relation.
fn unsigned_stanza(text: &str) -> Result<Stanza> {
    let text = joined(text.trim_start_matches('\u{feff}').trim().lines().map(str::trim_end), "\n");
    let (payload, _) = strip_pgp_signature(&text)
        .map_err(|cause| ReadError::invalid(format!("damaged signature: {cause}")))?;
    control::parse_one(&payload)
}
