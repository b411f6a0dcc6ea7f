//! The paths of all packages by their file names, which spares a walk through each closure.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::Stack;
use crate::facts::{Fact, directory, file_name, is_linker_search_list};

/// Each is a link into `usr`, so a package may ship a file under either name.
pub const MERGED_INTO_USR: &[&str] = &["bin", "sbin", "lib", "lib32", "lib64"];

#[derive(Default)]
pub struct PathIndex<'a> {
    /// The key of a path, a member, and that path. A directory that only Contents shows ends in `/`.
    entries: Vec<([u32; 2], u32, &'a str)>,
    /// The members that ship a library with each soname.
    pub sonames: HashMap<&'a str, Vec<usize>>,
    /// The members with a file in ld.so.conf.d.
    pub search_lists: Vec<usize>,
    /// The members with a file that should be there and could not be opened.
    pub incomplete: Vec<usize>,
    /// Whether any path is in a `glibc-hwcaps` directory.
    pub has_hwcaps: bool,
}

/// The same for both names of a path that is merged into `usr`.
pub fn merged(path: &str) -> &str {
    let is_merged =
        |rest: &&str| MERGED_INTO_USR.contains(&rest.split('/').next().unwrap_or_default());
    path.strip_prefix("usr/").filter(is_merged).unwrap_or(path)
}

fn hash(name: &str) -> u32 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(name) as u32
}

fn key(path: &str) -> [u32; 2] {
    let path = merged(path.trim_end_matches('/'));
    [hash(file_name(path)), hash(directory(path))]
}

impl<'a> PathIndex<'a> {
    pub fn new(stack: &Stack<'a>) -> Self {
        let mut index = PathIndex::default();
        let mut add = |member: usize, path: &'a str| {
            index.entries.push((key(path), member as u32, path));
        };
        for member in stack.packages() {
            let contents = member.known_contents();
            contents
                .paths()
                .chain(contents.alternatives.keys().map(String::as_str))
                .for_each(|path| add(member.index, path));
            for soname in contents.binaries.iter().filter_map(|binary| binary.elf.soname.as_ref()) {
                index.sonames.entry(soname).or_default().push(member.index);
            }
            if contents
                .texts
                .keys()
                .chain(contents.links.keys())
                .any(|it| is_linker_search_list(it))
            {
                index.search_lists.push(member.index);
            }
            index
                .incomplete
                .extend((!contents.is_complete(&[Fact::Files])).then_some(member.index));
        }
        for (architecture, listed) in &stack.inventory.file_indexes {
            for (path, package) in &listed.owners {
                let is_it = |member: &&crate::stack::Member| {
                    member.name() == package && !member.is_read() && member.package.listed.is_some()
                };
                stack
                    .named(package, architecture)
                    .into_iter()
                    .filter(is_it)
                    .for_each(|it| add(it.index, path));
            }
        }
        index.has_hwcaps = index.entries.iter().any(|(.., path)| path.contains("/glibc-hwcaps"));
        index.entries.sort_unstable_by_key(|&(hash, member, _)| (hash, member));
        index
    }

    /// Each path with that file name, and its member. Subjects come first.
    pub fn named(&self, name: &str) -> Vec<(usize, &'a str)> {
        let mut found = Vec::from_iter(self.starting_with(&[hash(name)]));
        found.retain(|(_, path)| file_name(path.trim_end_matches('/')) == name);
        found.sort_unstable();
        found
    }

    /// Each member with that path, and how it spells the path. Subjects come first.
    pub fn at(&self, path: &str) -> Vec<(usize, &'a str)> {
        self.starting_with(&key(path)).filter(|(_, own)| merged(own) == merged(path)).collect()
    }

    fn starting_with(&self, prefix: &[u32]) -> impl Iterator<Item = (usize, &'a str)> {
        let start = self.entries.partition_point(|(key, ..)| key[..prefix.len()] < *prefix);
        let found =
            self.entries[start..].iter().take_while(move |(key, ..)| key.starts_with(prefix));
        found.map(|&(_, member, path)| (member as usize, path))
    }
}
