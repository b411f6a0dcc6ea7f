//! Where a closure has one library, by ld.so's search.

use std::sync::LazyLock;

use regex::Regex;

use super::Closure;
use super::files::Files;
use super::{File, Object, Scope};
use crate::facts::{file_name, is_linker_search_list};
use crate::limits;
use crate::policy::List;
use crate::stack::Member;
use crate::system::{self, LdSo, Machine};

/// What may follow the name that Debian Policy gives a library's package, as in `libelf1t64`.
static ABI_SUFFIX: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^([a-z]{1,2}\d*|[-+][a-z].*)?$").expect("a valid pattern"));

pub enum Library<'a> {
    Found(File<'a>),
    /// A base library.
    Assumed,
    /// A direct dependency is named for it, and is not read.
    InUnread(&'a Member<'a>),
    Missing,
    /// The ledger says what could hold it.
    Unknown,
}

impl<'a> Closure<'a> {
    /// The loader of the programs of the closure's architecture, or else of that machine.
    pub(super) fn ld_so(&self, machine: Machine) -> LdSo {
        let known = &self.stack.catalogue.targets.architectures;
        let own = known.get(self.architecture);
        let number = machine.number.or(own.map(|architecture| architecture.machine));
        let mut multiarch: Vec<&str> = match own.filter(|own| Some(own.machine) == number) {
            Some(own) => vec![&own.multiarch],
            None => known
                .values()
                .filter(|it| number.is_none_or(|wanted| it.machine == wanted))
                .map(|it| it.multiarch.as_str())
                .collect(),
        };
        if own.is_none() {
            // The policy does not know this port, so its own files must tell its directory.
            let paths = self
                .members()
                .flat_map(|member| member.known_contents().binaries.iter().map(|it| &it.path));
            let names =
                paths.filter_map(|path| Some(path.strip_prefix("usr/lib/")?.split_once('/')?.0));
            multiarch
                .extend(names.filter(|name| name.contains("-linux-") || name.ends_with("-gnu")));
            multiarch.sort_unstable();
            multiarch.dedup();
        }
        if multiarch.is_empty() {
            multiarch.push("");
        }
        let texts = self.with_search_lists().flat_map(|member| &member.known_contents().texts);
        let lists =
            texts.filter(|(path, _)| is_linker_search_list(path)).map(|(_, text)| text.as_str());
        LdSo::new(
            &Files(self),
            lists,
            multiarch.into_iter().map(str::to_owned).collect(),
            Machine { number, ..machine },
        )
    }

    fn with_search_lists(&self) -> impl Iterator<Item = &'a Member<'a>> {
        let holders = self.stack.path_index().search_lists.iter();
        holders.filter(|&&index| self.contains(index)).map(|&index| self.member(index))
    }

    /// What ld.so finds, or else the file of that name to which a postinst makes a link.
    pub(super) fn find_library(
        &self,
        ld_so: &LdSo,
        name: &str,
        search_path: &[String],
    ) -> Option<(String, File<'a>)> {
        ld_so.find(&Files(self), name, search_path).or_else(|| {
            let (names, files): (Vec<File>, Vec<File>) =
                Files(self).named(name).into_iter().partition(|it| it.path == name);
            let opened = |file: File| {
                Some((file.path.to_owned(), system::resolve_file(&Files(self), file.path)?))
            };
            files.into_iter().filter(|_| !names.is_empty()).find_map(opened)
        })
    }

    /// What `dlopen` gives to a file of the root, or with none to any program.
    pub fn dlopen(&self, name: &str, user: Option<&Object>) -> Library<'a> {
        let ld_so = self.ld_so(user.map(|it| Machine::of(&it.binary.elf)).unwrap_or_default());
        match self.find_library(&ld_so, name, user.map_or(&[], |it| &it.search_path)) {
            Some((_, file)) => Library::Found(file),
            None => self.not_found(name, self.root),
        }
    }

    /// Whether a member has the name of the package of that library.
    pub fn is_named_for(&self, member: &Member, soname: &str) -> bool {
        is_named_for(member.name(), soname)
            || self.stack.catalogue.is_package_of(member.name(), soname)
    }

    pub(super) fn not_found(&self, name: &str, holder: &Member) -> Library<'a> {
        let catalogue = self.stack.catalogue;
        let loader = catalogue.patterns(List::IcdLoader);
        let is_unread_loader = |it: &Member| !it.is_read() && loader.matches(it.name());
        if catalogue.patterns(List::BaseLibraries).matches(name)
            && (!loader.matches(name) || self.members().any(is_unread_loader))
        {
            return Library::Assumed;
        }
        let is_named = |member: &Member| self.is_named_for(member, name);
        if let Some(member) = self.dependencies_of(holder).find(|it| !it.is_read() && is_named(it))
        {
            return Library::InUnread(member);
        }
        // A library package that the suite lacks was wanted for some soname, whatever its name.
        let is_unexplained = |member: &Member| {
            let mut needed = holder.known_contents().binaries.iter().flat_map(|it| &it.elf.needed);
            member.is_absent()
                && member.name().starts_with("lib")
                && self.dependencies_of(holder).any(|it| it.index == member.index)
                && !needed.any(|soname| self.is_named_for(member, soname))
        };
        let is_certain = self.stack.ledger.certain(|| {
            self.record_search(vec![file_name(name).to_owned()], Scope::Any, |it| {
                is_named(it) || it.has_source_of(holder) || is_unexplained(it)
            });
            // Contents shows the name, and only the package tells whether ld.so gets there.
            Files(self).named(file_name(name)).iter().for_each(|file| {
                file.member.require();
                // A helper of its source may link it into place, as nvidia-alternative does in a trigger.
                let helpers =
                    self.dependencies_of(file.member).filter(|it| it.has_source_of(file.member));
                helpers.for_each(Member::require);
            });
            for member in self.with_search_lists() {
                let contents = member.known_contents();
                let is_partial = |text: &str| {
                    text.len() as u64 >= limits::PATH.value()
                        || text.lines().any(|line| line.trim_start().starts_with("include"))
                };
                let partial = contents
                    .texts
                    .iter()
                    .filter(|(_, text)| is_partial(text))
                    .chain(&contents.links);
                for (path, _) in partial.filter(|(path, _)| is_linker_search_list(path)) {
                    member.record_gap(format!("{path} may name more directories for ld.so"));
                }
            }
            // A library that could not be read may have that soname.
            for member in self.members().filter(|member| member.is_read()) {
                member.read_where(&[crate::facts::Fact::HostCode], |path| {
                    file_name(path).starts_with(name)
                });
            }
        });
        if is_certain.is_some() { Library::Missing } else { Library::Unknown }
    }
}

/// Whether `package` is the name that Debian gives the package of that library.
pub fn is_named_for(package: &str, soname: &str) -> bool {
    let soname = soname.to_ascii_lowercase().replace('_', "-");
    let Some((stem, version)) = soname.split_once(".so") else { return false };
    let version = version.trim_start_matches('.');
    let stems = [
        stem.to_owned(),
        stem.rsplitn(2, '-').fold(String::new(), |tail, part| format!("{part}{tail}")),
    ];
    let mut names =
        stems.iter().flat_map(|stem| [format!("{stem}{version}"), format!("{stem}-{version}")]);
    names.any(|name| package.strip_prefix(&name).is_some_and(|rest| ABI_SUFFIX.is_match(rest)))
        && !package.ends_with("-dev")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_is_named_for_a_soname_as_debian_names_it() {
        for (name, soname, expected) in [
            ("libelf1t64", "libelf.so.1", true),
            ("libdrm-amdgpu1", "libdrm_amdgpu.so.1", true),
            ("libhsa-runtime64-1", "libhsa-runtime64.so.1", true),
            ("libllvm14", "libLLVM-14.so.1", false),
            ("libfoo2.1", "libfoo-2.1.so", true),
            ("libtinfo6", "libtinfo.so.5", false),
            ("libhwloc15", "libhwloc.so.1", false),
            ("libfoo1-dev", "libfoo.so.1", false),
        ] {
            assert_eq!(is_named_for(name, soname), expected, "{name}");
        }
    }
}
