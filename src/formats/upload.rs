//! The files that describe a build: .changes, .buildinfo and debian/changelog.

use std::collections::BTreeSet;

use debian_control::pgp::strip_pgp_signature;
use serde::{Deserialize, Serialize};

use super::control::{self, Stanza};
use super::relations::{self, Dependency};
use super::{Fault, Result};

pub struct ListedFile {
    pub name: String,
    pub size: u64,
    pub sha256: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Buildinfo {
    pub source: String,
    pub version: String,
    pub architecture: String,
    pub installed: Vec<Dependency>,
}

/// The files that a .changes lists.
pub fn changes(text: &str) -> Result<Vec<ListedFile>> {
    let stanza = unsigned_stanza(text)?;
    let listed = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [sha256, size, name] if !name.contains('/') => Some(ListedFile {
            name: name.to_owned(),
            size: size.parse().ok()?,
            sha256: sha256.to_ascii_lowercase(),
        }),
        _ => None,
    };
    let files: Vec<ListedFile> = stanza
        .require("Checksums-Sha256")?
        .lines()
        .map(|line| {
            listed(line).ok_or_else(|| {
                Fault::invalid(format!("expected a checksum, size and bare file name in `{line}`"))
            })
        })
        .collect::<Result<_>>()?;
    // Files comes last, so this also notices a .changes that is cut short.
    let names: BTreeSet<&str> = files.iter().map(|file| file.name.as_str()).collect();
    let also_listed = stanza.require("Files")?;
    if names != also_listed.lines().filter_map(|line| line.split_whitespace().last()).collect() {
        return Err(Fault::invalid("Files and Checksums-Sha256 do not list the same files"));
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

/// The version of the newest entry.
pub fn changelog_version(text: &str) -> Result<String> {
    let heading = text
        .lines()
        .find(|line| !line.trim().is_empty() && !line.starts_with('#'))
        .unwrap_or_default();
    heading.split_once(')').and_then(|(head, _)| control::name_and_version(head).1).ok_or_else(
        || Fault::invalid("expected `source (version) suite; urgency=...` on its first line"),
    )
}

/// The signature is dropped and not verified: an audit comes before signing.
fn unsigned_stanza(text: &str) -> Result<Stanza> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let (payload, _) = strip_pgp_signature(text)
        .map_err(|cause| Fault::invalid(format!("damaged signature: {cause}")))?;
    control::parse_one(&payload)
}
