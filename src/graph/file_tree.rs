//! Finds a path among the packages of a closure, as the kernel would once they are installed.

use std::collections::{HashMap, HashSet};

use wildmatch::WildMatch;

use super::{Closure, Graph};
use crate::facts::{Contents, is_linker_search_list};
use crate::limits;

/// Each is a link into `usr`, so a package may ship a file under either name.
const MERGED_INTO_USR: &[&str] = &["bin", "sbin", "lib", "lib32", "lib64"];

pub enum Lookup<'a> {
    /// The file's path in the package that ships it.
    File(&'a str),
    Folder,
    /// What the path led to.
    Missing(String),
    /// More links than the kernel follows.
    Circle,
}

/// What any package of the graph ships, which spares most walks through a closure.
#[derive(Default)]
pub struct PathIndex<'a> {
    files: HashSet<&'a str>,
    links: HashSet<&'a str>,
    pub sonames: HashMap<&'a str, HashSet<&'a str>>,
    pub has_search_lists: bool,
}

impl Lookup<'_> {
    pub fn exists(&self) -> bool {
        matches!(self, Lookup::File(..) | Lookup::Folder)
    }
}

impl<'a> Graph<'a> {
    pub(super) fn path_index(&self) -> &PathIndex<'a> {
        self.paths.get_or_init(|| {
            let mut index = PathIndex::default();
            for contents in self.packages.iter().map(|package| package.contents()) {
                index.files.extend(contents.files.iter().map(String::as_str));
                // The merge into `usr` is assumed, so its own links are not followed again.
                let links = contents.links.keys().map(String::as_str);
                index.links.extend(links.filter(|path| !MERGED_INTO_USR.contains(path)));
                index.has_search_lists |=
                    contents.texts.keys().any(|path| is_linker_search_list(path));
                for binary in &contents.binaries {
                    if let Some(soname) = &binary.elf.soname {
                        index.sonames.entry(soname).or_default().insert(&binary.path);
                    }
                }
            }
            index
        })
    }
}

/// The path, and its other name if it is below a folder that is merged into `usr`.
fn spellings(path: &str) -> Vec<String> {
    let bare = path.strip_prefix("usr/").unwrap_or(path);
    match MERGED_INTO_USR.contains(&bare.split('/').next().unwrap_or_default()) {
        true => vec![format!("usr/{bare}"), bare.to_owned()],
        false => vec![path.to_owned()],
    }
}

impl<'a> Closure<'a> {
    pub fn find(&self, path: &str) -> Lookup<'a> {
        let Some(real) = self.real_path(path) else { return Lookup::Circle };
        let files = &self.graph.path_index().files;
        match self.first(&real, files, |contents, path| contents.files.get(path)) {
            Some((_, file)) => Lookup::File(file),
            None if self.has_folder(&real) => Lookup::Folder,
            None => Lookup::Missing(real),
        }
    }

    /// The package that ships the file at `path`, and its path there.
    pub fn find_file(&self, path: &str) -> Option<(usize, &'a str)> {
        let files = &self.graph.path_index().files;
        self.first(&self.real_path(path)?, files, |contents, path| {
            contents.files.get(path).map(String::as_str)
        })
    }

    /// Whether anything is at a path in which `*` stands for any text.
    pub fn has(&self, pattern: &str) -> bool {
        if !pattern.contains('*') {
            return self.find(pattern).exists();
        }
        let pattern = WildMatch::new(pattern.trim_start_matches('/'));
        let mut paths = self.packages().flat_map(|(_, package)| package.contents().paths());
        paths.any(|path| pattern.matches(path) && self.find(path).exists())
    }

    /// The path with every link followed, in its spelling below `usr`. `None` for a circle.
    pub fn real_path(&self, path: &str) -> Option<String> {
        let PathIndex { links, files, .. } = self.graph.path_index();
        let mut ahead: Vec<&str> = path.rsplit('/').collect();
        let mut walked: Vec<&str> = Vec::new();
        let mut links_followed = 0;
        while let Some(part) = ahead.pop() {
            match part {
                "" | "." => continue,
                ".." => {
                    walked.pop();
                    continue;
                }
                _ if walked.is_empty() && MERGED_INTO_USR.contains(&part) => {
                    walked.extend(["usr", part])
                }
                _ => walked.push(part),
            }
            let path = walked.join("/");
            // A link from one spelling of a file to the other is gone once they are merged.
            if let Some((_, target)) = self.first(&path, links, |it, path| it.links.get(path))
                && self.first(&path, files, |it, path| it.files.get(path)).is_none()
            {
                links_followed += 1;
                limits::LINKS_FOLLOWED.check(links_followed).ok()?;
                walked.truncate(if target.starts_with('/') { 0 } else { walked.len() - 1 });
                ahead.extend(target.rsplit('/'));
            }
        }
        Some(walked.join("/"))
    }

    fn has_folder(&self, path: &str) -> bool {
        let names = spellings(path);
        ["", "usr"].contains(&path)
            || MERGED_INTO_USR.contains(&path.trim_start_matches("usr/"))
            || self
                .packages()
                .any(|(_, it)| names.iter().any(|name| it.contents().has_folder(name)))
    }

    /// The first package for which `get` finds something, under either spelling of `path`.
    fn first<T>(
        &self,
        path: &str,
        anywhere: &HashSet<&str>,
        get: impl Fn(&'a Contents, &str) -> Option<T>,
    ) -> Option<(usize, T)> {
        spellings(path).iter().filter(|name| anywhere.contains(name.as_str())).find_map(|name| {
            self.packages()
                .find_map(|(index, package)| Some((index, get(package.contents(), name)?)))
        })
    }
}
