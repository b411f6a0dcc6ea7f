//! Whether a library can be loaded in a closure, for every rule that looks for one.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Closure, Member, Need};
use crate::facts::{Binary, file_name, is_icd};
use crate::graph::Loader;
use crate::policy::List;

/// What may follow the name that Debian Policy gives a library's package, as in `libelf1t64`.
static ABI_SUFFIX: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^([a-z]{1,2}\d*|[-+][a-z].*)?$").expect("a valid pattern"));

pub enum Library<'a> {
    /// The member that ships it, and the file if that could be read as ELF.
    Found(&'a Member<'a>, Option<&'a Binary>),
    /// A base library.
    Base,
    /// A direct dependency is named for it, and is not at hand.
    Promised(Need<'a>),
    /// Unless one of the closure's needs ships it.
    Missing,
}

impl<'a> Closure<'a> {
    /// The loader that runs `user`, or with none the programs of the closure's architecture.
    pub fn loader(&self, user: Option<&Binary>) -> Loader<'_, 'a> {
        let known = &self.stack.catalogue.targets.architectures;
        let own = known.get(self.architecture);
        let machine = user.and_then(|user| Some(user.elf.loading.as_ref()?.machine));
        let machine = machine.or(own.map(|architecture| architecture.machine));
        let mut multiarch: Vec<&str> = match own.filter(|own| Some(own.machine) == machine) {
            Some(own) => vec![&own.multiarch],
            None => {
                let fitting =
                    known.values().filter(|it| machine.is_none_or(|wanted| it.machine == wanted));
                fitting.map(|it| it.multiarch.as_str()).collect()
            }
        };
        if own.is_none() {
            // The policy does not know this port, so its own files must tell its folder.
            let paths = self.members().flat_map(|member| member.package.contents().paths());
            let folders = paths.filter_map(|path| path.strip_prefix("usr/lib/")?.split_once('/'));
            multiarch.extend(
                folders
                    .map(|(name, _)| name)
                    .filter(|name| name.contains("-linux-") || name.ends_with("-gnu")),
            );
            multiarch.sort_unstable();
            multiarch.dedup();
        }
        if multiarch.is_empty() {
            multiarch.push("");
        }
        let icds = self.root.package.contents().texts.iter().filter(|(path, _)| is_icd(path));
        let opened = icds.map(|(_, text)| text.trim()).collect();
        Loader { closure: &self.tree, multiarch, machine, opened }
    }

    /// Looks for a library that `user`, a file of `holder`, needs or loads. An ICD file has no user.
    pub fn library(
        &self,
        name: &str,
        holder: &'a Member<'a>,
        user: Option<&Binary>,
    ) -> Library<'a> {
        let loader = self.loader(user);
        let found =
            loader.find(name, user).or_else(|| self.inherited(name, holder, user?, &loader));
        if let Some(found) = found {
            return Library::Found(self.member(found.0), loader.binary(found));
        }
        if self.stack.catalogue.patterns(List::BaseLibraries).matches(name) {
            return Library::Base;
        }
        let unread = self.unread_after(holder, |_, _| true);
        unread
            .into_iter()
            .find(|need| need.is_named_for(name))
            .map_or(Library::Missing, Library::Promised)
    }

    /// A library that another file of its package loads has that file's libraries and RPATH. One
    /// that an ICD file names, or that is in the system's folders, must do without them.
    fn inherited(
        &self,
        name: &str,
        holder: &Member<'a>,
        user: &Binary,
        loader: &Loader<'_, 'a>,
    ) -> Option<(usize, &'a str)> {
        let contents = holder.package.contents();
        let own_name = file_name(&user.path);
        let is_named_by_icd = contents.texts.iter().any(|(path, text)| {
            is_icd(path)
                && loader.find(text.trim(), None).is_some_and(|(_, found)| found == user.path)
        });
        if !user.elf.is_library || is_named_by_icd || loader.find(own_name, None).is_some() {
            return None;
        }
        // Nothing links a plugin, so its host chooses the order, and may load its sibling first.
        let loaders = linking_to(user, &contents.binaries);
        if loaders.is_empty()
            && let Some(sibling) = loader.find(&format!("$ORIGIN/{name}"), Some(user))
        {
            return Some(sibling);
        }
        let has_runpath =
            |it: &Binary| it.elf.loading.as_ref().is_some_and(|it| !it.runpath.is_empty());
        let may_load_it = |other: &&Binary| {
            other.path != user.path && (loaders.is_empty() || loaders.contains(other.path.as_str()))
        };
        contents.binaries.iter().filter(may_load_it).find_map(|other| {
            let has_loaded_it = other.elf.needed.iter().any(|needed| needed == name)
                && other
                    .elf
                    .needed
                    .iter()
                    .take_while(|it| *it != name)
                    .all(|it| !user.answers_to(it) || has_runpath(other));
            let passes_its_path_on = !has_runpath(other) && !has_runpath(user);
            loader.in_search_path(name, other).filter(|_| has_loaded_it || passes_its_path_on)
        })
    }
}

/// The paths of the files that need `library`, directly or through others.
fn linking_to<'a>(library: &'a Binary, all: &'a [Binary]) -> HashSet<&'a str> {
    let (mut found, mut ahead) = (HashSet::new(), vec![library]);
    while let Some(needed) = ahead.pop() {
        let users =
            all.iter().filter(|it| it.elf.needed.iter().any(|name| needed.answers_to(name)));
        ahead.extend(users.filter(|it| found.insert(it.path.as_str())));
    }
    found
}

/// Whether `package` is the name that Debian gives the package of that library.
pub fn is_named_for(package: &str, soname: &str) -> bool {
    let soname = soname.to_ascii_lowercase().replace('_', "-");
    let (stem, version) = match soname.split_once(".so") {
        Some((stem, version)) => (stem, version.trim_start_matches('.')),
        None => return false,
    };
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
