//! The libraries, symbols and GPUs that an old package had and the upload lacks.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Pair, Upload, without_versions};
use crate::facts::Binary;
use crate::formats::symbols::HashedNames;
use crate::policy::{List, Target};
use crate::stack::Member;

/// The libraries of an upload by soname, each with its package.
pub type Libraries<'a> = HashMap<&'a str, Vec<(&'a Member<'a>, &'a Binary)>>;
/// The GPUs of each file, by its path without versions.
pub type GpusByFile = BTreeMap<Option<String>, BTreeSet<Target>>;

/// The exports that a library lost under one soname.
pub struct LostExports<'a> {
    pub library: &'a Binary,
    pub names: Vec<String>,
    /// The hashes of those whose names were not kept.
    pub unnamed: BTreeSet<u32>,
    /// Whether nothing is left.
    pub is_emptied: bool,
}

impl<'a> Upload<'a> {
    fn new_library(&self, soname: &str) -> &[(&'a Member<'a>, &'a Binary)] {
        let all = self.after.ledger.once(&self.libraries, || {
            let mut all = Libraries::new();
            for (member, binary) in self
                .new_packages()
                .flat_map(|member| member.binaries().iter().map(move |it| (member, it)))
            {
                binary
                    .elf
                    .soname
                    .iter()
                    .for_each(|it| all.entry(it).or_default().push((member, binary)));
            }
            all
        });
        all.get(soname).map_or(&[], Vec::as_slice)
    }

    /// The libraries of an old package whose soname no package of the upload has.
    pub fn lost_libraries(&self, pair: &Pair<'a>) -> Vec<&'a Binary> {
        let is_lost = |it: &&Binary| {
            let is_gone = |soname: &String| {
                self.after.ledger.certain(|| self.new_library(soname).is_empty()) == Some(true)
            };
            it.elf.soname.as_ref().is_some_and(is_gone)
        };
        pair.changed().into_iter().flat_map(|old| old.binaries()).filter(is_lost).collect()
    }

    /// Weak symbols come and go with the compiler, and are left out.
    pub fn lost_exports(&self, pair: &Pair<'a>) -> Vec<LostExports<'a>> {
        let Some(old) = pair.changed().filter(|old| old.has_symbols()) else { return Vec::new() };
        let generated = self.after.catalogue.patterns(List::GeneratedSymbols);
        let mut all = Vec::new();
        for library in old.binaries() {
            let successors =
                library.elf.soname.as_deref().map(|it| self.new_library(it)).unwrap_or_default();
            if successors.is_empty() || !successors.iter().all(|(member, _)| member.has_symbols()) {
                continue;
            }
            let is_lost = |&(version, key): &(&str, u32)| {
                successors.iter().all(|(_, it)| !it.elf.symbols.defines_key(key, version))
            };
            let lost = library.elf.symbols.strong_keys().filter(is_lost);
            let mut keys = BTreeSet::from_iter(lost.map(|(_, key)| key));
            let interface = library.elf.symbols.interface.unpack();
            let lost = interface
                .iter()
                .filter(|name| keys.remove(&HashedNames::key(name.as_bytes(), false)));
            let mut names = Vec::from_iter(lost.map(str::to_owned));
            names.retain(|name| !generated.matches(name));
            if !names.is_empty() || !keys.is_empty() {
                let exports_nothing = |it: &Binary| {
                    let symbols = &it.elf.symbols;
                    let count: usize = symbols.exported.values().map(HashedNames::len).sum();
                    let is_filler = |name: &&str| {
                        generated.matches(name) || it.elf.versions_defined.contains(*name)
                    };
                    count <= symbols.interface.unpack().iter().filter(is_filler).count()
                };
                let is_emptied = successors.iter().all(|(_, it)| exports_nothing(it));
                all.push(LostExports { library, names, unnamed: keys, is_emptied });
            }
        }
        all
    }

    /// Whether a library lost a weak export. No rule reports that, and a user may still need it.
    pub fn has_lost_weak_exports(&self, pair: &Pair<'a>) -> bool {
        pair.changed().into_iter().flat_map(|old| old.binaries()).any(|library| {
            let successors =
                library.elf.soname.as_deref().map(|it| self.new_library(it)).unwrap_or_default();
            let is_lost = |(version, key)| {
                successors.iter().all(|(_, it)| !it.elf.symbols.defines_key(key, version))
            };
            !successors.is_empty() && library.elf.symbols.weak_keys().any(is_lost)
        })
    }

    /// The AMD GPUs that a file of the old package had code for and its successor has none for.
    /// Code objects in files of their own count as one file, which has no name.
    pub fn lost_gpus(&self, pair: &Pair<'a>) -> BTreeMap<Target, Option<&'a str>> {
        let Some(old) = pair.changed() else { return BTreeMap::new() };
        let closure = self.after.closure(pair.subject, self.architecture);
        let earlier = closure.gpus_by_file(old);
        if earlier.is_empty() {
            return BTreeMap::new();
        }
        let (now, anywhere) = self.after.ledger.once(&self.gpus, || {
            let mut now = GpusByFile::new();
            for (path, gpus) in self.new_packages().flat_map(|it| closure.gpus_by_file(it)) {
                now.entry(path.map(without_versions)).or_default().extend(gpus);
            }
            let anywhere = now.values().flatten().cloned().collect();
            (now, anywhere)
        });
        let mut lost = BTreeMap::new();
        for (path, gpus) in earlier {
            let successor = now.get(&path.map(without_versions));
            // A program that left with its package has not lost a GPU.
            if successor.is_none() && path.is_some() && pair.new.is_none() {
                continue;
            }
            let (built, serving) = (successor.unwrap_or(anywhere), closure.serving());
            for target in gpus {
                lost.extend(serving.unserved(&target, built).into_iter().map(|gpu| (gpu, path)));
            }
        }
        lost
    }
}
