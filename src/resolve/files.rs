//! The files of a closure, as they are once its packages are installed.

use std::rc::Rc;

use wildmatch::WildMatch;

use super::Closure;
use crate::facts::{Fact, directory, file_name};
use crate::stack::Member;
use crate::stack::{Answer, Question};
use crate::stack::{MERGED_INTO_USR, merged};
use crate::system::{self, Entry, FileSystem, Header, Libraries, Machine, Object, Resolved};

#[derive(Clone, Copy)]
pub struct File<'a> {
    pub member: &'a Member<'a>,
    /// As its package has it.
    pub path: &'a str,
}

/// Which of the packages that are not read could hold a file.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// Those that [`Closure::may_be_in_stack`]. They are fetched.
    Stack,
    /// Any. A suite's Contents index answers for them, if it has one.
    Any,
}

/// What is known of a closure's files. It records nothing.
pub struct Files<'c, 'a>(pub &'c Closure<'a>);

impl<'a> Files<'_, 'a> {
    pub fn named(&self, name: &str) -> Vec<File<'a>> {
        self.among(self.0.stack.path_index().named(name))
    }

    /// Those that are in the closure, the root's first.
    fn among(&self, paths: Vec<(usize, &'a str)>) -> Vec<File<'a>> {
        let in_closure = paths.into_iter().filter(|(member, _)| self.0.contains(*member));
        let mut files = Vec::from_iter(
            in_closure.map(|(member, path)| File { member: self.0.member(member), path }),
        );
        files.sort_by_key(|file| file.member.index != self.0.root.index);
        files
    }
}

impl<'a> FileSystem for Files<'_, 'a> {
    type File = File<'a>;

    fn entry(&self, path: &str) -> Option<Entry<File<'a>>> {
        // The merge into `usr` is assumed, whatever links a package ships for it.
        if MERGED_INTO_USR.contains(&merged(path)) {
            return (!path.starts_with("usr/")).then(|| Entry::Link(format!("usr/{path}")));
        }
        let mut link = None;
        for file in self.among(self.0.stack.path_index().at(path)) {
            let contents = file.member.known_contents();
            // A link from one name of a file to the other is gone once they are merged.
            match contents.links.get(file.path).or(contents.alternatives.get(file.path)) {
                Some(target) if target.is_empty() => {}
                Some(target) => link = link.or(Some(target)),
                None => return Some(Entry::File(file)),
            }
        }
        link.map(|target| Entry::Link(target.clone()))
    }

    fn is_directory(&self, path: &str) -> bool {
        let bare = merged(path);
        let has_it = |member: &Member, path: &str| {
            let contents = member.known_contents();
            contents.below(path).next().is_some() || contents.empty_directories.contains(path)
        };
        ["usr", "etc", "opt", "usr/include", "usr/share"].contains(&path)
            || MERGED_INTO_USR.contains(&bare)
            || self
                .0
                .members()
                .any(|it| it.is_read() && (has_it(it, path) || (bare != path && has_it(it, bare))))
            || !self.among(self.0.stack.path_index().at(&format!("{path}/"))).is_empty()
    }
}

impl<'a> Libraries for Files<'_, 'a> {
    fn object(&self, file: &File<'a>) -> Object {
        match file.member.known_contents().binary(file.path) {
            Some(binary) => Object::Elf(Header {
                soname: binary.elf.soname.clone(),
                machine: Machine::of(&binary.elf),
            }),
            None if self.0.stack.ledger.may_hold(|| file.member.binary(file.path).is_some())
                || !file.member.is_read() =>
            {
                Object::Unread
            }
            None => Object::NotElf,
        }
    }

    fn may_have_hwcaps(&self) -> bool {
        self.0.stack.path_index().has_hwcaps
    }

    fn candidates(&self, wanted: &str, soname: &str) -> Vec<String> {
        let holders = self.0.stack.path_index().sonames.get(soname).into_iter().flatten();
        let mut names = Vec::new();
        for holder in holders
            .filter(|&&index| self.0.contains(index))
            .map(|&index| self.0.member(index).known_contents())
        {
            let libraries =
                holder.binaries.iter().filter(|it| it.elf.soname.as_deref() == Some(soname));
            let links =
                holder.links.keys().filter(|link| merged(directory(link)) == merged(wanted));
            names.extend(
                libraries.map(|it| &it.path).chain(links).map(|path| file_name(path).to_owned()),
            );
        }
        names
    }
}

impl<'a> Closure<'a> {
    /// Follows every link. `None` if a package that is not read may decide where the path leads.
    pub fn resolve(
        &self,
        path: &str,
        scope: Scope,
        is_likely: impl Fn(&Member) -> bool,
    ) -> Option<Resolved<File<'a>>> {
        let (files, resolved) = (Files(self), system::resolve(&Files(self), path));
        let Resolved::Missing(end) = &resolved else { return Some(resolved) };
        self.stack.ledger.certain(|| {
            // Contents lists a link to a directory as a file, so only its package tells the target.
            let ancestors = end
                .match_indices('/')
                .filter_map(|(at, _)| system::resolve_file(&files, &end[..at]));
            ancestors.for_each(|link| link.member.require());
            self.record_search(vec![end.clone()], scope, is_likely);
        })?;
        Some(resolved)
    }

    /// The file at a path. A directory is not one.
    pub fn file(
        &self,
        path: &str,
        scope: Scope,
        is_likely: impl Fn(&Member) -> bool,
    ) -> Answer<File<'a>> {
        self.stack.ledger.search(|| self.resolve(path, scope, is_likely)?.file())
    }

    /// Whether a path, in which `*` stands for any text, certainly leads nowhere.
    pub fn lacks(&self, pattern: &str, scope: Scope, is_likely: impl Fn(&Member) -> bool) -> bool {
        if !pattern.contains('*') {
            return matches!(
                self.resolve(pattern, scope, is_likely),
                Some(Resolved::Missing(_) | Resolved::Loop)
            );
        }
        let pattern = WildMatch::new(pattern.trim_start_matches('/'));
        self.file_matching(|path| pattern.matches(path), is_likely).is_missing()
    }

    /// The first file of the stack that a matching path leads to.
    pub fn file_matching(
        &self,
        matches: impl Fn(&str) -> bool,
        is_likely: impl Fn(&Member) -> bool,
    ) -> Answer<File<'a>> {
        self.stack.ledger.search(|| {
            self.files_matching(matches, is_likely).into_iter().next().map(|(_, file)| file)
        })
    }

    /// Each matching path in the stack that leads to a file, with that file.
    pub fn files_matching(
        &self,
        matches: impl Fn(&str) -> bool,
        is_likely: impl Fn(&Member) -> bool,
    ) -> Vec<(&'a str, File<'a>)> {
        self.record_search(Vec::new(), Scope::Stack, is_likely);
        let paths = self
            .members()
            .flat_map(|member| member.known_contents().paths())
            .filter(|path| matches(path));
        paths.filter_map(|path| Some((path, system::resolve_file(&Files(self), path)?))).collect()
    }

    /// A file with one of these names, in any directory that `is_wanted`.
    pub fn file_named(
        &self,
        names: &[String],
        is_wanted: impl Fn(&str) -> bool,
    ) -> Answer<File<'a>> {
        self.stack.ledger.search(|| {
            self.record_search(names.to_vec(), Scope::Any, |member| {
                member.has_source_of(self.root)
            });
            names.iter().flat_map(|name| Files(self).named(name)).find(|file| is_wanted(file.path))
        })
    }

    /// Records the members that could hold what was looked for under these keys of Contents.
    pub(super) fn record_search(
        &self,
        keys: Vec<String>,
        scope: Scope,
        is_likely: impl Fn(&Member) -> bool,
    ) {
        for &index in
            self.stack.path_index().incomplete.iter().filter(|&&index| self.contains(index))
        {
            let is_sought = |path: &str| {
                keys.is_empty() || keys.iter().any(|key| file_name(key) == file_name(path))
            };
            self.member(index).read_where(&[Fact::Files], is_sought);
        }
        let listed = self.stack.inventory.file_indexes.get(self.architecture);
        let is_answered = !keys.is_empty()
            && listed.is_some_and(|it| keys.iter().all(|key| it.asked.contains(key)));
        let stems = Vec::from_iter(keys.iter().filter_map(|key| alternative_stem(key)));
        let question = (scope == Scope::Any)
            .then(|| Rc::new(Question { architecture: self.architecture.to_owned(), keys }));
        for member in self.members().filter(|member| !member.is_read()) {
            let is_indexed = self.stack.is_in_contents(member);
            let is_known = is_answered && is_indexed;
            let mut names = member.package.provides().map(|it| it.name()).chain([member.name()]);
            if is_known
                && !stems.is_empty()
                && names.any(|name| stems.iter().any(|it| name.contains(it)))
            {
                // Contents lacks what update-alternatives makes, and only the package's postinst tells.
                member.require();
            } else if !is_known && (scope == Scope::Any || self.may_be_in_stack(member)) {
                member.record_unread(is_likely(member), question.as_ref().filter(|_| is_indexed));
            }
        }
    }
}

/// What the name of a package would hold that makes this file as an alternative: `blas` for
/// `libblas.so.3` or `blas.pc`, and `mpi` for `mpicc`. Headers and CMake files are never made so.
fn alternative_stem(key: &str) -> Option<String> {
    let name = file_name(key).to_ascii_lowercase();
    let (stem, extension) =
        name.strip_prefix("lib").unwrap_or(&name).split_once('.').unwrap_or((&name, ""));
    let is_alternative = ["", "pc", "a", "so"].contains(&extension.split('.').next()?);
    let word = stem.split(|c: char| !c.is_ascii_alphabetic()).next()?;
    let word = if extension.is_empty() { word.get(..3)? } else { word };
    (is_alternative && word.len() > 1).then(|| word.to_owned())
}
