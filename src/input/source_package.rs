//! The packaging inside a .dsc.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use super::source_tree::{FILES, Packaging};
use super::{changes, listing, read_text, text_of};
use crate::error::{Error, InFile};
use crate::formats::containers::compression::Compression;
use crate::formats::containers::tarball::{self, Entry};
use crate::formats::packaging::upload;
use crate::formats::{Result as Read, lossy};
use crate::limits;

/// The text of each of [`FILES`] that there is.
type Texts = HashMap<String, String>;

pub fn read(dsc: &Path) -> Result<Packaging, Error> {
    let mut files = upload::source_files(&read_text(dsc)?).in_file(dsc)?;
    let has = |file: &upload::ListedFile, part| file.filename.contains(part);
    files.retain(|file| !has(file, ".orig") && !file.filename.ends_with(".asc"));
    let file = files
        .iter()
        .find(|file| has(file, ".debian.tar") || has(file, ".diff.") || has(file, ".tar"));
    let file =
        file.ok_or_else(|| Error::new(dsc.display(), "it lists no file that holds debian/"))?;
    let (path, listing) = changes::beside(dsc, file);
    listing::verify(&path, listing)?;
    let texts = unpack(&path, has(file, ".diff."), has(file, ".debian.tar")).in_file(&path)?;
    Packaging::new(|name| {
        (format!("{}: debian/{name}", dsc.display()), texts.get(name).cloned().map(Ok))
    })
}

fn unpack(path: &Path, is_diff: bool, is_debian_only: bool) -> Read<Texts> {
    let suffix = path.extension().map(|it| format!(".{}", it.display())).unwrap_or_default();
    let compression = Compression::of_suffix(&suffix).unwrap_or(Compression::None);
    let input = compression.decoder(BufReader::new(File::open(path)?), 1, limits::WINDOW)?;
    if is_diff {
        return Ok(added_by(&lossy(&limits::CRASH_LOG.read_all(input)?)));
    }
    let mut texts = Texts::new();
    tarball::walk(input, limits::DATA_MEMBER, |path, entry| {
        // A native package has a top folder of its own.
        let below_top = if is_debian_only { None } else { in_debian(&path) };
        if let (Some(name), Entry::File { content, .. }) =
            (path.strip_prefix("debian/").or(below_top), entry)
            && FILES.contains(&name)
        {
            texts.insert(name.to_owned(), text_of(content, limits::TEXT_FILE)?);
        }
        Ok(())
    })?;
    Ok(texts)
}

/// The rest of `TOP/debian/...`.
fn in_debian(path: &str) -> Option<&str> {
    path.split_once('/')?.1.strip_prefix("debian/")
}

/// The files that a diff of source format 1.0 creates.
fn added_by(diff: &str) -> Texts {
    let mut texts = Texts::new();
    for patch in format!("\n{diff}").split("\n+++ ").skip(1) {
        let mut lines = patch.lines();
        let name = lines.next().and_then(|line| in_debian(line.split('\t').next()?));
        if let Some(name) = name.filter(|name| FILES.contains(name))
            && lines.next().is_some_and(|hunk| hunk.starts_with("@@ -0,0 "))
        {
            texts.insert(
                name.to_owned(),
                lines.filter_map(|line| line.strip_prefix('+')).flat_map(|it| [it, "\n"]).collect(),
            );
        }
    }
    texts
}
