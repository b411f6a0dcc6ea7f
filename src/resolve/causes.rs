//! Why something that a package names is not there, so that the advice can follow the cause.

use super::Closure;
use super::files::Files;
use super::{File, is_named_for};
use crate::facts::{Binary, file_name};
use crate::stack::merged;
use crate::stack::{Member, Question, Stack};
use crate::system::{self, Resolved};

#[derive(Clone)]
pub enum Cause<'a> {
    /// A package outside the closure ships it.
    NotDependedOn(String),
    /// The same for a library that is loaded by name, which dh_shlibdeps cannot see.
    NotDependedOnForDlopen(Option<String>),
    /// The closure has a library of that name where ld.so does not look.
    OffSearchPath(File<'a>),
    /// The closure has a CMake configuration of that name where CMake does not look.
    OffCmakePath(File<'a>),
    /// The former version of this package had it.
    Lost(&'a Member<'a>),
    /// The file of that name, or the one that needs it, is no ELF file for this machine.
    NotLoadable(File<'a>),
    /// The closure has the library under another soname.
    OtherSoname(&'a Member<'a>, &'a str),
    /// The closure has a link of that name, which leads nowhere.
    BrokenLink(File<'a>),
    LinkLoop,
    /// The library with this soname has it, and only the former version of the file linked that.
    NotLinked(&'a str),
    /// The library that is found lacks a symbol or a version.
    OldLibrary(File<'a>),
    /// No known package ships it. For a path, this is where it ends.
    NotShipped(Option<String>),
}

impl<'a> Cause<'a> {
    /// The member of the closure that has something else than what is named.
    pub fn member(&self) -> Option<&'a Member<'a>> {
        match self {
            Cause::OffSearchPath(file)
            | Cause::OffCmakePath(file)
            | Cause::NotLoadable(file)
            | Cause::BrokenLink(file)
            | Cause::OldLibrary(file) => Some(file.member),
            Cause::OtherSoname(member, _) => Some(member),
            _ => None,
        }
    }
}

impl<'a> Stack<'a> {
    /// Those that ship the soname, or that are listed under the name for it.
    pub(super) fn packages_with_soname(
        &self,
        soname: &str,
        architecture: &str,
    ) -> Vec<&Member<'a>> {
        let read = self
            .path_index()
            .sonames
            .get(soname)
            .into_iter()
            .flatten()
            .map(|&index| &self.members[index]);
        let name = soname.to_ascii_lowercase().replace('_', "-");
        let spellings = [name.replace(".so.", ""), name.replace(".so.", "-")];
        let spellings = spellings.iter().flat_map(|name| [name.clone(), format!("{name}t64")]);
        let listed = spellings.flat_map(|name| self.named(&name, architecture));
        read.chain(listed.filter(|it| !it.is_read() && is_named_for(it.name(), soname)))
            .filter(|it| it.is_on(architecture))
            .collect()
    }
}

impl<'a> Closure<'a> {
    /// A package outside the closure, among the inputs or in the suite, with a file of one of these
    /// names at a path that `is_wanted`. `key` is what Contents is asked.
    fn package_with(&self, keys: &[String], is_wanted: impl Fn(&str) -> bool) -> Option<String> {
        let listed = self.stack.inventory.file_indexes.get(self.architecture);
        let names = || keys.iter().map(|key| file_name(key));
        let read = names().flat_map(|name| self.stack.path_index().named(name));
        let read = read.filter(|&(index, path)| {
            !self.contains(index) && self.member(index).is_on(self.architecture) && is_wanted(path)
        });
        let in_suite = listed.into_iter().flat_map(|it| &it.owners).filter(|(path, package)| {
            let path = path.trim_end_matches('/');
            names().any(|name| file_name(path) == name)
                && is_wanted(path)
                && self.members().all(|it| it.name() != package)
        });
        let found = read
            .map(|(index, _)| self.member(index).name())
            .chain(in_suite.map(|(_, package)| package.as_str()))
            // Of a package and its variants, the plain one has the shortest name.
            .min_by_key(|name| {
                (!self.root.package.suggests(name), self.is_for_another_llvm(name), name.len())
            });
        if found.is_none()
            && !listed.is_some_and(|it| keys.iter().all(|key| it.asked.contains(key)))
        {
            self.stack
                .ledger
                .ask(Question { architecture: self.architecture.to_owned(), keys: keys.to_vec() });
        }
        found.map(str::to_owned)
    }

    fn is_for_another_llvm(&self, package: &str) -> bool {
        let major = self.stack.catalogue.major_of_package(package);
        major.is_some() && major != self.root.known_major()
    }

    pub fn cause_for_path(&self, path: &str) -> Cause<'a> {
        let path = path.trim_start_matches('/');
        let owner = self.package_with(&[path.to_owned()], |other| {
            merged(other.trim_end_matches('/')) == merged(path)
        });
        owner.map_or_else(|| Cause::NotShipped(Some(path.to_owned())), Cause::NotDependedOn)
    }

    pub fn cause_for_names(&self, names: &[String], is_wanted: impl Fn(&str) -> bool) -> Cause<'a> {
        self.package_with(names, is_wanted).map_or(Cause::NotShipped(None), Cause::NotDependedOn)
    }

    pub(super) fn is_for_this_machine(&self, file: File) -> bool {
        let own = self.stack.catalogue.targets.architectures.get(self.architecture);
        let fits = |it: &Binary| {
            it.elf
                .loading
                .as_ref()
                .zip(own)
                .is_none_or(|(loading, own)| loading.machine == own.machine)
        };
        !file.member.is_read() || file.member.known_contents().binary(file.path).is_some_and(fits)
    }

    pub fn cause_for_library(&self, name: &str) -> Cause<'a> {
        let name = file_name(name);
        // What a postinst may link has a bare name and no path.
        if let Some(&file) = Files(self).named(name).iter().find(|file| file.path != name) {
            return match system::resolve(&Files(self), file.path) {
                Resolved::File(real) if !self.is_for_this_machine(real) => Cause::NotLoadable(real),
                Resolved::File(_) => Cause::OffSearchPath(file),
                _ => Cause::BrokenLink(file),
            };
        }
        let stem = |soname: &'_ str| soname.split(".so").next().map(str::to_owned);
        let is_soname = name.contains(".so.");
        let holders = self.stack.packages_with_soname(name, self.architecture);
        let outside =
            holders.iter().find(|it| !self.contains(it.index)).map(|it| it.name().to_owned());
        for member in self.members().filter(|_| is_soname && outside.is_none()) {
            let mut sonames =
                member.known_contents().binaries.iter().filter_map(|it| it.elf.soname.as_deref());
            if let Some(other) = sonames.find(|other| *other != name && stem(other) == stem(name)) {
                return Cause::OtherSoname(member, other);
            }
        }
        outside.map_or_else(
            || self.cause_for_names(&[name.to_owned()], |_| true),
            Cause::NotDependedOn,
        )
    }

    pub(super) fn cause_for_dlopen(&self, name: &str) -> Cause<'a> {
        match self.cause_for_library(name) {
            Cause::NotDependedOn(package) => Cause::NotDependedOnForDlopen(Some(package)),
            Cause::NotShipped(_) => Cause::NotDependedOnForDlopen(None),
            cause => cause,
        }
    }
}
