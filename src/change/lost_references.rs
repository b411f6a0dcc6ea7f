//! The references that reading alone cannot call wrong: unversioned symbols, and what headers
//! include. Each is wrong if it led somewhere in the former view, and no longer does.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::without_versions;
use crate::facts::{Binary, Fact, file_name, stem};
use crate::formats::references::{Kind as Text, Named, includes};
use crate::resolve::Closure;
use crate::resolve::files::Files;
use crate::resolve::{Cause, Kind, Library, Linking, Object, Reference, Unresolved};
use crate::stack::Member;
use crate::system::search_paths::asked_for_as;

impl<'a> Closure<'a> {
    /// Whether this is either side of a comparison. Both read the root, so that a root which is not
    /// read is missed in both alike.
    fn has_baseline(&self) -> bool {
        self.stack.former.is_some() || self.stack.inventory.baseline.origin.is_some()
    }

    /// The other versions of a library that is loaded.
    fn former_libraries(&self, loaded: &Object<'a>) -> Vec<&'a Binary> {
        let (Some(former), Some(soname)) = (self.stack.former, &loaded.binary.elf.soname) else {
            return Vec::new();
        };
        if former.same_as(self.stack.package_of(loaded.member)).is_some() {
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
    pub fn broken_imports(&self) -> Vec<Unresolved<'a>> {
        let mut all = Vec::new();
        if !self.has_baseline() || !self.root.has_symbols() || self.stack.former.is_none() {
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
                if !lost.is_empty()
                    && library.member.has_symbols()
                    && self.knows_new_libraries(&linking, library, &earlier)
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

    /// The imports of the root's programs and public libraries that only a library defines which `old`
    /// linked and they do not. A plugin may take them from its host, and is left out.
    pub fn no_longer_linked(&self, old: &'a Member<'a>) -> Vec<Unresolved<'a>> {
        let Some((former, architecture)) =
            self.stack.former.and_then(|it| Some((it, it.view_for(self.architecture)?)))
        else {
            return Vec::new();
        };
        let (linking, earlier, mut all) =
            (self.linking(), former.closure(old, architecture), Vec::new());
        for (position, object) in linking.of(self.root) {
            let Binary { path, elf, .. } = object.binary;
            let is_public = !elf.is_library || asked_for_as(path).is_some();
            let Some(imported) = elf.symbols.imported.get("").filter(|_| is_public) else {
                continue;
            };
            let Some(was) = old.binaries().iter().find(|it| is_version_of(it, object.binary))
            else {
                continue;
            };
            let loaded = Vec::from_iter(linking.loaded_by(position));
            let needed = loaded.iter().flat_map(|it| &it.binary.elf.needed);
            let needed = LazyCell::new(|| {
                HashSet::<String>::from_iter(needed.map(|it| without_versions(it)))
            });
            let is_still_needed = |soname: &String| {
                elf.needed.contains(soname) || needed.contains(&without_versions(soname))
            };
            for soname in was.elf.needed.iter().filter(|it| !is_still_needed(it)) {
                let Some(library) = earlier.tables_of(earlier.dlopen(soname, None)) else {
                    continue;
                };
                let names = imported.unpack();
                let is_lost = |name: &&str| {
                    library.elf.symbols.defines(name, "")
                        && loaded.iter().all(|it| !it.binary.elf.symbols.defines(name, ""))
                };
                let lost = Vec::from_iter(names.iter().filter(is_lost));
                if !lost.is_empty() && self.knows_new_libraries(&linking, object, &[was]) {
                    all.extend(lost.into_iter().map(|name| Unresolved {
                        reference: Reference::certain(Kind::Symbol, name, path),
                        cause: Cause::NotLinked(soname),
                    }));
                }
            }
        }
        all
    }

    /// Those of a library that is found. If its package is not read, that is recorded.
    fn tables_of(&self, library: Library<'a>) -> Option<&'a Binary> {
        match library {
            Library::Found(file) => {
                file.member.binary(file.path).filter(|_| file.member.has_symbols())
            }
            Library::InUnread(member) => {
                member.require();
                None
            }
            _ => None,
        }
    }

    /// Whether the symbols are known of each library that `object` needs and its `earlier` versions
    /// did not. A symbol that seems lost may have moved there.
    fn knows_new_libraries(
        &self,
        linking: &Linking<'a>,
        object: &Object<'a>,
        earlier: &[&Binary],
    ) -> bool {
        let is_new =
            |name: &str| earlier.iter().all(|it| it.elf.needed.iter().all(|it| it != name));
        let new = self.needed(linking, object).filter(|(name, _)| is_new(name));
        let is_known =
            |library| matches!(library, Library::Assumed) || self.tables_of(library).is_some();
        new.into_iter().all(|(_, library)| is_known(library()))
    }

    /// The includes of one kind that led to a header of the baseline, and now lead nowhere.
    pub fn lost_headers(&self, kind: Text) -> Vec<Unresolved<'a>> {
        let mut all = Vec::new();
        if !self.has_baseline() {
            return all;
        }
        let (root, references) = (self.root, &self.root.read(&[Fact::Includes]).references);
        let Some(former) = self.stack.former else { return all };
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

/// A library is told by its soname without the number, and a program by its path.
fn is_version_of(old: &Binary, new: &Binary) -> bool {
    let name = |it: &'_ Binary| it.elf.soname.as_deref().map_or(it.path.clone(), without_versions);
    old.path == new.path || name(old) == name(new)
}

/// A name with a directory may be below any that `-I` gives. A bare one could be the C library's.
fn may_be_included(include: &Named, path: &str) -> bool {
    (include.name.contains('/') && path.ends_with(&format!("/{}", include.name)))
        || includes::likely_paths(include)
            .iter()
            .any(|it| without_versions(it) == without_versions(path))
}
