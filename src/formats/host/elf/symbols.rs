//! The symbols that an ELF file imports and exports.

use std::collections::{BTreeMap, BTreeSet};

use crate::formats::symbols::{HashedNames, PackedNames};

/// Precedes the version of exports that only an import of that very version gets.
pub const HIDDEN: &str = "@";

/// The version of a symbol that has none is the empty string.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Symbols {
    /// For each library, the versions that are required of it.
    pub versions_required: BTreeMap<String, BTreeSet<String>>,
    /// By version. Weak imports are left out, since they may stay undefined.
    pub imported: BTreeMap<String, PackedNames>,
    /// By version. Only a library has any.
    pub exported: BTreeMap<String, HashedNames>,
    /// The names of its strong exports, as far as they are few enough to keep.
    pub interface: PackedNames,
}

impl Symbols {
    /// Whether ld.so would bind an import to one of the exports.
    pub fn defines(&self, name: &str, version: &str) -> bool {
        self.defines_key(HashedNames::key(name.as_bytes(), false), version)
    }

    pub fn defines_key(&self, key: u32, version: &str) -> bool {
        let has = |own: &str| self.exported.get(own).is_some_and(|it| it.contains_key(key));
        match version {
            "" => self
                .exported
                .iter()
                .any(|(own, names)| !own.starts_with(HIDDEN) && names.contains_key(key)),
            _ => has(version) || has("") || has(&format!("{HIDDEN}{version}")),
        }
    }

    /// The strong exports, each with its version.
    pub fn strong_keys(&self) -> impl Iterator<Item = (&str, u32)> {
        self.keys().filter(|(_, key)| !HashedNames::is_weak(*key))
    }

    pub fn weak_keys(&self) -> impl Iterator<Item = (&str, u32)> {
        self.keys().filter(|(_, key)| HashedNames::is_weak(*key))
    }

    fn keys(&self) -> impl Iterator<Item = (&str, u32)> {
        self.exported.iter().flat_map(|(version, names)| {
            names.keys().map(|key| (version.trim_start_matches(HIDDEN), key))
        })
    }

    /// Roughly the bytes that it takes in memory.
    pub fn size(&self) -> usize {
        let imported: usize = self.imported.values().map(PackedNames::size).sum();
        let exported: usize = self.exported.values().map(|names| names.len() * 4).sum();
        imported + exported + self.interface.size()
    }
}
