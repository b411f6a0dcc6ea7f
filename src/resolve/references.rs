//! What the files of a package name, and whether its closure has it.

use std::collections::BTreeSet;

use super::Closure;
use super::files::Files;
use super::{Cause, File, Library, Object, Scope};
use crate::facts::{Binary, directory, file_name, is_icd};
use crate::formats::references::{Kind as Text, Named};
use crate::formats::symbols::HashedNames;
use crate::policy::{List, Role};
use crate::scan::probes;
use crate::stack::Member;
use crate::system::{Machine, Resolved, search_paths};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A NEEDED entry, or a name that is passed to `dlopen`.
    Library,
    /// `NAME`, `NAME@VERSION`, or a version alone.
    Symbol,
    /// The name is the link's own path.
    Link,
    /// A header that embedded kernel source includes.
    Header,
    Text(Text),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference<'a> {
    pub kind: Kind,
    pub name: String,
    /// The file that holds it.
    pub file: &'a str,
    /// False if the file may do without it.
    pub is_certain: bool,
}

impl<'a> Reference<'a> {
    pub fn certain(kind: Kind, name: &str, file: &'a str) -> Self {
        Reference { kind, name: name.to_owned(), file, is_certain: true }
    }
}

#[derive(Clone)]
pub struct Unresolved<'a> {
    pub reference: Reference<'a>,
    pub cause: Cause<'a>,
}

impl<'a> Closure<'a> {
    /// The root's references of one kind that certainly lead nowhere.
    pub fn unresolved(&self, kind: Kind) -> Vec<Unresolved<'a>> {
        let mut all = Vec::new();
        let mut add = |name: &str, file, is_certain, cause| {
            all.push(Unresolved {
                reference: Reference { kind, name: name.to_owned(), file, is_certain },
                cause,
            });
        };
        match kind {
            Kind::Library => self.libraries(&mut add),
            Kind::Symbol => self.symbols(&mut add),
            Kind::Link => self.links(&mut add),
            Kind::Header => self.headers(&mut add),
            Kind::Text(kind) => {
                for named in self.root.named_in_texts().iter().filter(|named| named.kind == kind) {
                    if let Some(cause) = self.lack_of(named) {
                        add(&named.name, &named.path, true, cause);
                    }
                }
            }
        }
        all.sort_by(|one, other| one.reference.cmp(&other.reference));
        all.dedup_by(|one, other| one.reference == other.reference);
        all
    }

    fn libraries(&self, add: &mut impl FnMut(&str, &'a str, bool, Cause<'a>)) {
        let (linking, root, catalogue) = (self.linking(), self.root, self.stack.catalogue);
        for (_, object) in linking.of(root).filter(|(_, it)| it.binary.elf.loading.is_some()) {
            let binary = object.binary;
            let own = File { member: root, path: &binary.path };
            for (name, library) in self.needed(&linking, object) {
                match catalogue.llvm_library(name).is_none().then(library) {
                    Some(Library::Missing) if !self.is_for_this_machine(own) => {
                        add(name, &binary.path, true, Cause::NotLoadable(own))
                    }
                    Some(Library::Missing) => {
                        add(name, &binary.path, true, self.cause_for_library(name))
                    }
                    Some(Library::InUnread(member)) if !self.is_trusted(member) => member.require(),
                    _ => {}
                }
            }
            let mut required = BTreeSet::new();
            for entry in catalogue
                .dlopens
                .iter()
                .filter(|it| !it.optional && it.named_in.matches(&binary.path))
            {
                required.extend(root.found(binary, &probes::dlopen(entry), &entry.name));
            }
            let probed = self.probed_libraries(object, &required);
            for name in required.iter().chain(&probed) {
                if matches!(self.dlopen(name, Some(object)), Library::Missing) {
                    add(name, &binary.path, required.contains(name), self.cause_for_dlopen(name));
                }
            }
        }
    }

    /// The sonames of GPU packages that a file holds as strings, unless it can do without them: the
    /// policy says so, its package recommends theirs, or it finds another version of the library.
    fn probed_libraries(&self, object: &Object<'a>, required: &BTreeSet<&str>) -> Vec<&'a str> {
        let (catalogue, binary) = (self.stack.catalogue, object.binary);
        let all = Vec::from_iter(binary.found(probes::SONAMES));
        let stem = |name: &'a str| name.split(".so").next();
        let mut names = all.clone();
        names.retain(|name| {
            !required.contains(name)
                && name.contains(".so.")
                && catalogue.llvm_library(name).is_none()
        });
        names.retain(|name| {
            let mut optional = catalogue.dlopens.iter().filter(|entry| entry.optional);
            !optional
                .any(|entry| entry.named_in.matches(&binary.path) && entry.sonames.matches(name))
        });
        names.retain(|name| {
            let holders = self.stack.packages_with_soname(name, self.architecture);
            let mut suggested = self.root.package.optional_relations();
            let is_gpu = self
                .stack
                .ledger
                .unrecorded(|| holders.iter().any(|it| self.stack.is_gpu_package(it)));
            (is_gpu || catalogue.is_gpu_runtime(name))
                && !suggested.any(|it| {
                    super::is_named_for(it.name(), name)
                        || holders.iter().any(|holder| holder.package.satisfies(it))
                })
        });
        names.retain(|name| {
            let is_found = |other: &&str| {
                matches!(self.dlopen(other, Some(object)), Library::Found(_) | Library::InUnread(_))
            };
            let is_linked = binary.elf.needed.iter().any(|needed| stem(needed) == stem(name));
            !is_linked
                && !self
                    .stack
                    .ledger
                    .unrecorded(|| all.iter().filter(|it| stem(it) == stem(name)).any(is_found))
        });
        names
    }

    /// dpkg-shlibdeps has checked a suite's library outside the GPU packages, so it is not fetched.
    fn is_trusted(&self, member: &Member) -> bool {
        !member.is_read() && !member.is_unmet() && !self.stack.is_gpu_package(member)
    }

    /// The library behind a NEEDED entry, if its symbols are to be compared.
    pub fn library_to_compare(&self, library: Library<'a>) -> Option<File<'a>> {
        match library {
            Library::Found(file) if !self.is_trusted(file.member) && file.member.has_symbols() => {
                Some(file)
            }
            Library::InUnread(member) if !self.is_trusted(member) => {
                member.require();
                None
            }
            _ => None,
        }
    }

    fn symbols(&self, add: &mut impl FnMut(&str, &'a str, bool, Cause<'a>)) {
        let linking = self.linking();
        if !self.root.has_symbols() {
            return;
        }
        for (position, object) in linking.of(self.root) {
            let (symbols, path) = (&object.binary.elf.symbols, object.binary.path.as_str());
            let loaded = std::cell::LazyCell::new(|| Vec::from_iter(linking.loaded_by(position)));
            for (name, library) in self.needed(&linking, object) {
                let Some(versions) = symbols.versions_required.get(name) else { continue };
                let Some(file) = self.library_to_compare(library()) else { continue };
                let Some(library) = file.member.binary(file.path) else { continue };
                for version in versions {
                    if !library.elf.versions_defined.contains(version) {
                        // ld.so only warns about a library that has no versions at all.
                        add(
                            version,
                            path,
                            !library.elf.versions_defined.is_empty(),
                            Cause::OldLibrary(file),
                        );
                        if !library.elf.versions_defined.is_empty() {
                            continue;
                        }
                    }
                    let Some(imported) = symbols.imported.get(version) else { continue };
                    for symbol in imported.unpack().iter() {
                        let key = HashedNames::key(symbol.as_bytes(), false);
                        let defines = |it: &Binary| it.elf.symbols.defines_key(key, version);
                        // ld.so takes a symbol from any library that has its version.
                        if !defines(library) && !loaded.iter().any(|it| defines(it.binary)) {
                            add(
                                &format!("{symbol}@{version}"),
                                path,
                                true,
                                Cause::OldLibrary(file),
                            );
                        }
                    }
                }
            }
        }
    }

    /// A link is certain if a library or an ICD is loaded through it.
    fn links(&self, add: &mut impl FnMut(&str, &'a str, bool, Cause<'a>)) {
        let (root, catalogue) = (self.root, self.stack.catalogue);
        let ld_so = std::cell::LazyCell::new(|| self.ld_so(Machine::default()));
        let is_judged = |path: &&String| {
            !path.ends_with(".bc") && !catalogue.patterns(List::Documentation).matches(path)
        };
        for link in root.links().keys().filter(is_judged) {
            let is_mended =
                |end: &str| [link, end].iter().any(|it| ld_so.makes_link(&Files(self), it));
            let Some(cause) = self.lack_of_path(link, is_mended) else { continue };
            let name = file_name(link);
            let is_soname =
                name.split_once(".so.").is_some_and(|(_, version)| !version.contains('.'));
            let contents = root.known_contents();
            let is_named = contents
                .texts
                .iter()
                .any(|(path, text)| is_icd(path) && file_name(text.trim()) == name)
                || contents
                    .binaries
                    .iter()
                    .any(|it| it.elf.needed.iter().any(|needed| needed == name));
            add(
                link,
                link,
                is_icd(link) || is_named || (is_soname && ld_so.caches(directory(link))),
                cause,
            );
        }
    }

    /// Why a path leads nowhere, if it certainly does. `is_mended` is given where it ends.
    fn lack_of_path(&self, path: &str, is_mended: impl Fn(&str) -> bool) -> Option<Cause<'a>> {
        match crate::system::resolve(&Files(self), path) {
            Resolved::Loop => Some(Cause::LinkLoop),
            Resolved::Missing(end) if !self.is_made_later(&end) && !is_mended(&end) => self
                .lacks(&end, Scope::Any, |it| it.has_source_of(self.root))
                .then(|| self.cause_for_path(&end))
                .filter(|it| !matches!(it, Cause::NotDependedOn(owner) if self.stack.is_essential(owner, self.architecture))),
            _ => None,
        }
    }

    /// Whether the base system has the path, or something other than a package makes it.
    fn is_made_later(&self, path: &str) -> bool {
        let (catalogue, name) = (self.stack.catalogue, file_name(path));
        catalogue.patterns(List::AssumedPaths).matches(path)
            || (catalogue.patterns(List::BaseLibraries).matches(name)
                && !self.members().any(|it| it.is_base && it.is_subject))
            || Files(self).named(name).iter().any(|file| file.path == name)
    }

    fn headers(&self, add: &mut impl FnMut(&str, &'a str, bool, Cause<'a>)) {
        let built_in = self.stack.catalogue.patterns(List::BuiltInKernelHeaders);
        let installed = self.stack.catalogue.patterns(List::InstalledKernelHeaders);
        for binary in self.root.binaries() {
            for header in binary.found(probes::INCLUDES).filter(|it| !built_in.matches(it)) {
                // The file may carry the header itself, or include it only for the host. So one that
                // the policy does not list counts only if it is another GPU package's.
                let cause = std::cell::LazyCell::new(|| {
                    self.cause_for_path(&format!("usr/include/{header}"))
                });
                let is_for_gpus = |owner: &str| {
                    let owner = self.stack.namesake(owner, self.architecture);
                    owner.is_some_and(|it| {
                        !it.has_source_of(self.root)
                            && !it.is(Role::Toolchain)
                            && self.stack.ledger.unrecorded(|| self.stack.is_gpu_package(it))
                    })
                };
                if !installed.matches(header)
                    && !matches!(&*cause, Cause::NotDependedOn(owner) if is_for_gpus(owner))
                {
                    continue;
                }
                let is_it = |path: &str| {
                    path.strip_suffix(header).is_some_and(|start| start.ends_with('/'))
                };
                if self.file_named(&[file_name(header).to_owned()], is_it).is_missing() {
                    add(
                        header,
                        &binary.path,
                        false,
                        self.cause_for_path(&format!("usr/include/{header}")),
                    );
                }
            }
        }
    }

    fn lack_of(&self, Named { kind, name, path }: &Named) -> Option<Cause<'a>> {
        let catalogue = self.stack.catalogue;
        let names = match kind {
            Text::BuildFile | Text::Program => return self.lack_of_path(name, |_| false),
            Text::CmakePackage if !catalogue.patterns(List::CmakeModules).matches(name) => {
                [&search_paths::cmake_file_names(name)[..], &[format!("Find{name}.cmake")]].concat()
            }
            Text::PkgConfigPackage => vec![format!("{name}.pc")],
            Text::LinkLibrary if !catalogue.patterns(List::CompilerLibraries).matches(name) => {
                vec![format!("lib{name}.so"), format!("lib{name}.a")]
            }
            _ => return None,
        };
        let is_found =
            |found: &str| *kind != Text::CmakePackage || self.cmake_finds(name, found, path);
        self.file_named(&names, is_found).is_missing().then(|| {
            let elsewhere = names.iter().flat_map(|name| Files(self).named(name)).next();
            elsewhere.map_or_else(|| self.cause_for_names(&names, is_found), Cause::OffCmakePath)
        })
    }

    /// Whether `find_package(package)` in the file `user` may get to `path`.
    fn cmake_finds(&self, package: &str, path: &str, user: &str) -> bool {
        let is_searched = |directory: &str| search_paths::cmake_looks_in(directory, package);
        let holders = Files(self).named(file_name(path));
        // A link may lead there, and Contents does not show where one leads.
        let may_be_linked = |it: &File| {
            let mut links = it.member.known_contents().links.keys();
            let is_linked =
                links.any(|link| is_searched(link) || is_searched(&format!("{link}/cmake")));
            is_linked || !it.member.is_read()
        };
        // Whoever finds a configuration off the search path has given CMake its prefix.
        let has_prefix = search_paths::asked_for_as(user).is_none();
        file_name(path).starts_with("Find")
            || is_searched(directory(path))
            || has_prefix
            || holders.iter().any(may_be_linked)
    }
}
