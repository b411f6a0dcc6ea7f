//! Finds a path among the packages of a closure, as the kernel would once they are installed.

use std::collections::HashSet;

use super::{Closure, Contents, Member, is_linker_search_list};
use crate::formats::tarball::normalise;
use crate::limits;

/// Each is a link into `usr`, so a package may ship a file under either name.
const MERGED_INTO_USR: &[&str] = &["bin/", "sbin/", "lib/", "lib32/", "lib64/"];

pub enum Lookup<'a> {
    /// The package that ships the file, and its path there.
    File(&'a Member<'a>, &'a str),
    Folder,
    /// What the path led to.
    Missing(String),
    /// More links than the kernel follows.
    Circle,
}

impl Lookup<'_> {
    pub fn exists(&self) -> bool {
        matches!(self, Lookup::File(..) | Lookup::Folder)
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `usr/lib`, or a multiarch folder directly in it.
fn is_library_folder(folder: &str) -> bool {
    match folder.strip_prefix("usr/").unwrap_or(folder).split('/').collect::<Vec<_>>()[..] {
        ["lib"] => true,
        ["lib", triplet] => triplet.contains("-linux-") || triplet.ends_with("-gnu"),
        _ => false,
    }
}

impl<'a> Closure<'a> {
    pub fn find(&self, path: &str) -> Lookup<'a> {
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
                _ => walked.push(part),
            }
            let here = walked.join("/");
            if let Some((_, target)) = self.first(&here, |contents, path| contents.links.get(path))
            {
                links_followed += 1;
                if limits::LINKS_FOLLOWED.check(links_followed).is_err() {
                    return Lookup::Circle;
                }
                walked.truncate(if target.starts_with('/') { 0 } else { walked.len() - 1 });
                ahead.extend(target.rsplit('/'));
            } else if let Some((member, file)) =
                self.first(&here, |contents, path| contents.files.get(path))
                && ahead.is_empty()
            {
                return Lookup::File(member, file);
            } else if !self.has_folder(&here) {
                walked.extend(ahead.iter().rev());
                return Lookup::Missing(walked.join("/"));
            }
        }
        Lookup::Folder
    }

    pub fn has_file(&self, path: &str) -> bool {
        matches!(self.find(path), Lookup::File(..))
    }

    /// The bare names that `dlopen` would find.
    pub fn library_names(&self) -> HashSet<&'a str> {
        let contents = || self.members.iter().map(|member| member.package.contents());
        let lists = contents()
            .flat_map(|contents| &contents.texts)
            .filter(|(path, _)| is_linker_search_list(path));
        let listed: HashSet<String> =
            lists.flat_map(|(_, text)| text.lines()).map(|line| normalise(line.trim())).collect();
        let is_searched = |path: &str| {
            let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
            is_library_folder(folder) || listed.contains(folder)
        };
        let by_name = contents().flat_map(Contents::paths).map(|path| (file_name(path), path));
        // ldconfig makes the link for a soname, if the package has not.
        let binaries = contents().flat_map(|contents| &contents.binaries);
        let by_soname = binaries
            .filter_map(|binary| Some((binary.elf.soname.as_deref()?, binary.path.as_str())));
        let found =
            by_name.chain(by_soname).filter(|(_, path)| is_searched(path) && self.has_file(path));
        found.map(|(name, _)| name).collect()
    }

    fn has_folder(&self, path: &str) -> bool {
        let name = format!("{}/", path.strip_prefix("usr/").unwrap_or(path));
        path == "usr"
            || MERGED_INTO_USR.contains(&name.as_str())
            || self.first(path, |contents, path| contents.has_folder(path).then_some(())).is_some()
    }

    /// The first member for which `get` finds something, under either spelling of `path`.
    fn first<T>(
        &self,
        path: &str,
        get: impl Fn(&'a Contents, &str) -> Option<T>,
    ) -> Option<(&'a Member<'a>, T)> {
        let bare = path.strip_prefix("usr/").unwrap_or(path);
        let is_merged = MERGED_INTO_USR.iter().any(|folder| bare.starts_with(folder));
        let other =
            is_merged.then(|| if bare == path { format!("usr/{path}") } else { bare.to_owned() });
        self.members.iter().find_map(|&member| {
            let contents = member.package.contents();
            Some((member, get(contents, path).or_else(|| get(contents, other.as_ref()?))?))
        })
    }
}
