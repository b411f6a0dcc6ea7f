//! Paths under a root folder. A link is followed inside the root, never out of it.

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use crate::formats::containers::tarball::path_text;
use crate::limits;

/// Where `path` is, with the links among its folders followed.
pub fn locate(root: &Path, path: &Path) -> io::Result<PathBuf> {
    let steps = |path: &Path| {
        path.components().rev().map(|step| PathBuf::from(step.as_os_str())).collect::<Vec<_>>()
    };
    let (mut ahead, mut walked, mut links_followed) = (steps(path), PathBuf::new(), 0);
    while let Some(step) = ahead.pop() {
        match step.components().next() {
            Some(Component::RootDir) => walked.clear(),
            Some(Component::ParentDir) => drop(walked.pop()),
            Some(Component::Normal(name)) => match fs::read_link(root.join(&walked).join(name)) {
                Ok(target) if !ahead.is_empty() => {
                    links_followed += 1;
                    limits::LINKS_FOLLOWED.check(links_followed)?;
                    ahead.extend(steps(&target));
                }
                _ => walked.push(name),
            },
            _ => {}
        }
    }
    Ok(root.join(walked))
}

/// With a link at its end followed too.
fn resolve(root: &Path, path: &Path) -> Option<PathBuf> {
    Some(locate(root, &path.join("child")).ok()?.parent()?.to_owned())
}

/// The regular file that `path` leads to.
pub fn follow(root: &Path, path: &Path) -> Option<PathBuf> {
    resolve(root, path).filter(|file| file.is_file())
}

/// The paths in a folder, in order.
pub fn list(root: &Path, folder: &str) -> Vec<String> {
    let entries = resolve(root, Path::new(folder)).and_then(|real| fs::read_dir(real).ok());
    let names = entries
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| path_text(entry.file_name().as_bytes()));
    let mut paths: Vec<String> = names.map(|name| format!("{folder}/{name}")).collect();
    paths.sort();
    paths
}
