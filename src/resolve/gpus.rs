//! Which AMD GPUs a package serves: by its code, its data and the libraries that it loads.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::Closure;
use super::{File, Library};
use crate::facts::{Binary, DeviceCode, Place, distinct};
use crate::formats::device::Format;
use crate::graph::walk;
use crate::policy::{GpuData, List, Role, Serving, Target};
use crate::stack::{Member, Stack};

/// A library that another package's file loads, with the targets of its code.
pub struct Supplier<'a> {
    pub file: File<'a>,
    pub targets: BTreeSet<Target>,
    /// Its first code object, or else the library itself.
    pub sample: Place,
}

impl Stack<'_> {
    /// A runtime or compiler carries code for every GPU that it knows, which says nothing of libraries.
    pub fn serves_every_gpu(&self, member: &Member) -> bool {
        member.is(Role::Driver)
            || member.is(Role::Toolchain)
            || self.catalogue.is_gpu_runtime(member.name())
    }
}

impl<'a> Closure<'a> {
    /// The HIP runtime that the root's programs use.
    pub fn hip_runtime(&self) -> Option<&'a Member<'a>> {
        let runtimes = self.stack.catalogue.patterns(List::HipRuntime);
        let linking = self.linking();
        let linked = linking
            .objects
            .iter()
            .find(|it| it.binary.elf.soname.as_ref().is_some_and(|name| runtimes.matches(name)));
        let is_runtime = |member: &&Member| {
            let sonames =
                member.known_contents().binaries.iter().filter_map(|it| it.elf.soname.as_deref());
            sonames.chain([member.name()]).any(|name| runtimes.matches(name))
        };
        // The root's own runtime counts, though it is unread and a library loads another.
        let own = Vec::from_iter(self.dependencies_of(self.root).filter(is_runtime));
        linked
            .map(|object| object.member)
            .filter(|member| own.is_empty() || own.iter().any(|it| it.index == member.index))
            .or_else(|| self.members().find(is_runtime))
    }

    /// What code serves which GPU under the closure's HIP runtime.
    pub fn serving(&self) -> Serving<'a> {
        let runtime =
            self.stack.ledger.unrecorded(|| self.hip_runtime()).filter(|it| !it.is_unmet());
        self.stack.catalogue.targets.serving(runtime.map(|it| it.package.upstream_version()))
    }

    /// A package's code objects by file. Those that are a file of their own, or in a bundle that is
    /// one, have no file: any of its ELF files may load them.
    pub fn code_by_file(
        &self,
        member: &'a Member<'a>,
    ) -> BTreeMap<Option<&'a str>, Vec<&'a DeviceCode>> {
        let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for code in member.code_in(&[Format::AmdCodeObject]) {
            let path = code.place.path.as_str();
            by_file
                .entry(member.known_contents().binary(path).map(|_| path))
                .or_default()
                .push(code);
        }
        for (_, code) in by_file.iter_mut().filter(|(path, _)| path.is_some()) {
            self.keep_gpus_of_most_bundles(code);
        }
        by_file
    }

    /// Each offload bundle holds the kernels of one source file, and HIP needs the GPU in each that
    /// it loads. A few bundles for a further GPU do not make the library work there.
    fn keep_gpus_of_most_bundles(&self, code: &mut Vec<&'a DeviceCode>) {
        let targets = &self.stack.catalogue.targets;
        let is_bundled = |it: &DeviceCode| it.place.image().is_some();
        let mut counts: BTreeMap<Target, usize> = BTreeMap::new();
        for (_, places) in distinct(code.iter().copied().filter(|it| is_bundled(it))) {
            *counts.entry(targets.target_of(places[0])).or_default() += places.len();
        }
        let most = counts.values().copied().max().unwrap_or_default();
        // Generic code fills in for its family.
        let bundles_for = |processor: &String| -> usize {
            let serves = |other: &String| {
                other == processor
                    || targets.members(other).contains(processor)
                    || targets.members(processor).contains(other)
            };
            counts
                .iter()
                .filter(|(other, _)| serves(&other.processor))
                .map(|(_, count)| count)
                .sum()
        };
        let rare = Vec::from_iter(
            counts.keys().map(|it| &it.processor).filter(|it| bundles_for(it) * 2 < most),
        );
        if !rare.is_empty() {
            code.retain(|it| !is_bundled(it) || !rare.contains(&&targets.processor_of(it)));
        }
    }

    /// The targets of [`Self::code_by_file`].
    pub fn gpus_by_file(
        &self,
        member: &'a Member<'a>,
    ) -> BTreeMap<Option<&'a str>, BTreeSet<Target>> {
        self.code_by_file(member)
            .into_iter()
            .map(|(path, code)| (path, self.targets_of(&code)))
            .collect()
    }

    pub fn targets_of(&self, code: &[&DeviceCode]) -> BTreeSet<Target> {
        code.iter().map(|code| self.stack.catalogue.targets.target_of(code)).collect()
    }

    /// The libraries with GPU code that a file of the root loads, or with none any of its files.
    /// Those that serve every GPU are left out.
    pub fn suppliers(&self, user: Option<&str>) -> Vec<Supplier<'a>> {
        let (linking, stack) = (self.linking(), self.stack);
        let is_runtime = |member: &Member| stack.serves_every_gpu(member);
        let starts =
            linking.of(self.root).filter(|(_, it)| user.is_none_or(|path| it.binary.path == path));
        let successors = |index: usize| {
            let mut next = linking.objects[index].successors();
            next.retain(|&it| !is_runtime(linking.objects[it].member));
            next
        };
        let (mut suppliers, mut seen) = (Vec::new(), HashSet::new());
        for object in
            walk(starts.map(|(index, _)| index), successors).map(|index| &linking.objects[index])
        {
            for (_, library) in self
                .needed(&linking, object)
                .filter(|(name, _)| !stack.catalogue.is_gpu_runtime(name))
            {
                let is_outside =
                    object.member.index != self.root.index && !stack.is_gpu_package(object.member);
                let file =
                    match if is_outside { stack.ledger.unrecorded(&library) } else { library() } {
                        Library::Found(file) if file.member.is_read() => file,
                        Library::Found(File { member, .. }) | Library::InUnread(member) => {
                            if !is_runtime(member) && self.may_hold_gpu_code(member) {
                                member.require();
                            }
                            continue;
                        }
                        _ => continue,
                    };
                if !is_runtime(file.member) && seen.insert((file.member.index, file.path)) {
                    file.member.require_file(file.path);
                    let targets = self.targets_of_library(file);
                    let mut places = file.member.known_contents().code.iter().map(|it| &it.place);
                    let sample = places
                        .find(|it| it.path == file.path)
                        .map_or_else(|| Place::of(file.path), Place::clone);
                    suppliers.extend((!targets.is_empty()).then_some(Supplier {
                        file,
                        targets,
                        sample,
                    }));
                }
            }
        }
        suppliers
    }

    /// Its own code, or without any that of the files beside it and in its data packages.
    fn targets_of_library(&self, library: File<'a>) -> BTreeSet<Target> {
        let mut by_file = self.code_by_file(library.member);
        if let Some(own) = by_file.remove(&Some(library.path)) {
            return self.targets_of(&own);
        }
        let is_data = |_, to: &Member| {
            to.has_source_of(library.member) && to.known_contents().binaries.is_empty()
        };
        let holders = self
            .members_along(library.member, is_data)
            .filter(|it| it.is_read() || self.stack.is_gpu_package(library.member));
        self.targets_of(&Vec::from_iter(
            holders.flat_map(|it| self.code_by_file(it).remove(&None)).flatten(),
        ))
    }

    /// A listed package shows it by its dependencies. Of an unmet one, only the name is known.
    fn may_hold_gpu_code(&self, member: &'a Member<'a>) -> bool {
        let runtimes = self.stack.catalogue.patterns(List::HipRuntime);
        match member.is_unmet() {
            true => !member.is_absent(),
            false => self.members_along(member, |_, _| true).any(|it| runtimes.matches(it.name())),
        }
    }

    /// For each kind of data that a library keeps for each GPU: the GPUs that it has that data for.
    /// A kind with a file for all GPUs is left out, and so is one that could not be listed.
    pub fn data_of(
        &self,
        member: &'a Member<'a>,
        library: &Binary,
    ) -> Vec<(&'a GpuData, BTreeSet<Target>)> {
        let mut all = Vec::new();
        for data in
            self.stack.catalogue.gpu_data.iter().filter(|it| it.named_in.matches(&library.path))
        {
            let holders = self.members_along(member, |_, to| to.has_source_of(member));
            let files = self.stack.ledger.certain(|| {
                Vec::from_iter(
                    holders.flat_map(|it| it.paths()).filter(|path| data.files.matches(path)),
                )
            });
            let gpus = files.and_then(|files| {
                files.iter().map(|path| Some(Target::named(data.files.kept_in(path)?))).collect()
            });
            all.extend(gpus.map(|gpus| (data, gpus)));
        }
        all
    }
}
