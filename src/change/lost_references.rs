//! The references that reading alone cannot call wrong: unversioned symbols, and what headers
//! include. Each is wrong if it led somewhere in the former view, and no longer does.

use std::collections::HashSet;

use super::without_versions;
use crate::facts::{Binary, Fact, file_name, stem};
use crate::formats::references::{Kind as Text, Named, includes};
use crate::resolve::Closure;
use crate::resolve::files::Files;
use crate::resolve::{Cause, Kind, Library, Object, Reference, Unresolved};
use crate::stack::Member;
use crate::system::search_paths::asked_for_as;

impl<'a> Closure<'a> {
    /// A dependent is read only if the upload lost something that it could use.
    fn has_to_compare(&self, facts: &[Fact]) -> bool {
        if !self.is_dependent {
            self.root.read(facts);
        }
        self.root.is_read()
    }

    /// The other versions of a library that is loaded.
    fn former_libraries(&self, loaded: &Object<'a>) -> Vec<&'a Binary> {
        let (Some(former), Some(soname)) = (self.stack.former, &loaded.binary.elf.soname) else {
            return Vec::new();
        };
        if former.member_for(self.stack.package_of(loaded.member)).is_some() {
            return Vec::new();
        }
        let holders = former.path_index().sonames.get(soname.as_str()).into_iter().flatten();
        let holders =
            holders.map(|&index| &former.members[index]).filter(|it| it.is_on(self.architecture));
        let holders = holders.chain(former.namesake(loaded.member.name(), self.architecture));
        let binaries = holders.filter(|it| it.has_symbols()).flat_map(|it| it.binaries());
        binaries.filter(|it| it.elf.soname.as_ref() == Some(soname)).collect()
    }

    /// The unversioned imports that another version of a library defines, and this one does not.
    pub fn lost_symbols(&self) -> Vec<Unresolved<'a>> {
        let mut all = Vec::new();
        if self.stack.former.is_none() || !self.has_to_compare(&[Fact::HostCode, Fact::Symbols]) {
            return all;
        }
        let linking = self.linking();
        for (position, object) in linking.of(self.root) {
            let Some(imported) = object.binary.elf.symbols.imported.get("") else { continue };
            let (names, loaded) = (imported.unpack(), Vec::from_iter(linking.loaded_by(position)));
            for &library in &loaded[1..] {
                let earlier = self.former_libraries(library);
                let defines = |binary: &Binary, name: &str| binary.elf.symbols.defines(name, "");
                // A plugin's host may have loaded any other library of the source.
                let siblings =
                    self.stack.subjects().iter().filter(|it| it.has_source_of(object.member));
                let hosts = siblings
                    .flat_map(|it| &it.known_contents().binaries)
                    .filter(|_| object.binary.elf.is_library);
                let others = loaded.iter().map(|it| it.binary).chain(hosts);
                let lost = Vec::from_iter(names.iter().filter(|name| {
                    earlier.iter().any(|it| defines(it, name))
                        && !others.clone().any(|it| defines(it, name))
                }));
                // The symbol may have moved to a library that this one newly needs.
                let is_known = |(name, needed): (&str, _)| {
                    let needed: &dyn Fn() -> Library<'a> = &needed;
                    earlier.iter().any(|it| it.elf.needed.iter().any(|it| it == name))
                        || match needed() {
                            Library::Found(file) => {
                                file.member.has_symbols() && file.member.is_read()
                            }
                            Library::InUnread(member) => member.has_symbols() && member.is_read(),
                            Library::Assumed => true,
                            Library::Missing | Library::Unknown => false,
                        }
                };
                if !lost.is_empty()
                    && library.member.has_symbols()
                    && self.needed(&linking, library).all(is_known)
                {
                    all.extend(lost.into_iter().map(|name| Unresolved {
                        reference: Reference::certain(Kind::Symbol, name, &object.binary.path),
                        cause: Cause::OldLibrary(library.file()),
                    }));
                }
            }
        }
        all
    }

    /// The includes of one kind that led to a header of the baseline, and now lead nowhere.
    pub fn lost_headers(&self, kind: Text) -> Vec<Unresolved<'a>> {
        let mut all = Vec::new();
        let Some(former) = self.stack.former.filter(|_| self.has_to_compare(&[Fact::Includes]))
        else {
            return all;
        };
        let (root, references) = (self.root, &self.root.known_contents().references);
        let includes = Vec::from_iter(references.iter().filter(|it| it.kind == kind));
        let renamed = || former.subjects().iter().find(|it| stem(it.name()) == stem(root.name()));
        let (false, Some(architecture)) = (includes.is_empty(), former.view_for(self.architecture))
        else {
            return all;
        };
        let Some(old) = former.namesake(root.name(), architecture).or_else(renamed) else {
            return all;
        };
        let earlier = former.closure(old, architecture);
        let kept: HashSet<String> = self.members().map(|it| stem(it.name())).collect();
        let is_dropped = |it: &&Member| {
            it.name().ends_with("-dev") && !it.is_unmet() && !kept.contains(&stem(it.name()))
        };
        let dropped = earlier.dependencies_of(old).filter(is_dropped);
        let holders = earlier.members().filter(|it| it.is_subject).chain(dropped);
        let holders: HashSet<usize> =
            holders.filter(|it| it.paths().next().is_some()).map(|it| it.index).collect();
        for include in includes {
            let name = file_name(&include.name);
            let is_it = |path: &str| may_be_included(include, path);
            let mut had = former.path_index().named(name).into_iter();
            let Some((holder, was)) =
                had.find(|&(holder, path)| holders.contains(&holder) && is_it(path))
            else {
                continue;
            };
            // A header that stays in /usr/include is not told of one that leaves it.
            let stays = old.known_contents().has(&include.path) && asked_for_as(was).is_some();
            let is_it = |path: &str| is_it(path) && (!stays || asked_for_as(path).is_some());
            if !Files(self).named(name).iter().any(|it| is_it(it.path))
                && crate::system::resolve_file(&Files(self), was).is_none()
                && self.file_named(&[name.to_owned()], is_it).is_missing()
            {
                let cause = match self.cause_for_names(&[name.to_owned()], is_it) {
                    Cause::NotShipped(_) => Cause::Lost(&former.members[holder]),
                    cause => cause,
                };
                let reference = Reference::certain(Kind::Text(kind), &include.name, &include.path);
                let is_certain = kind == Text::Include;
                all.push(Unresolved { reference: Reference { is_certain, ..reference }, cause });
            }
        }
        all
    }
}

/// A name with a directory may be below any that `-I` gives. A bare one could be the C library's.
fn may_be_included(include: &Named, path: &str) -> bool {
    (include.name.contains('/') && path.ends_with(&format!("/{}", include.name)))
        || includes::likely_paths(include)
            .iter()
            .any(|it| without_versions(it) == without_versions(path))
}
