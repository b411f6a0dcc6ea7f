//! What the files of a package hold.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::probes;
use crate::formats::Major;
use crate::formats::bitcode::Module;
use crate::formats::elf::Elf;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    pub files: BTreeSet<String>,
    /// Each link with its target.
    pub links: BTreeMap<String, String>,
    pub modules: Vec<StoredModule>,
    pub binaries: Vec<Binary>,
    /// The start of each ICD file and linker search list.
    pub texts: BTreeMap<String, String>,
    /// Files that start as bitcode or SPIR-V and are cut short or malformed.
    pub unreadable: Vec<Damage>,
    /// Other files that could not be read in full.
    pub gaps: Vec<Damage>,
    /// The names of the strings that ELF files were searched for.
    pub searched: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredModule {
    pub path: String,
    pub format: ModuleFormat,
    /// Where an embedded module lies in its file.
    pub offset: Option<u64>,
    pub size: Option<u64>,
    pub spirv_version: Option<String>,
    /// Of SPIR-V, only the generator and the triple are filled in.
    pub code: Module,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ModuleFormat {
    LlvmBitcode,
    Spirv,
}

/// An ELF file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Binary {
    pub path: String,
    pub elf: Elf,
    /// What each probe found.
    pub strings: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Damage {
    pub path: String,
    pub cause: String,
}

pub fn is_icd(path: &str) -> bool {
    path.contains("OpenCL/vendors/") && path.ends_with(".icd")
}

pub fn is_linker_search_list(path: &str) -> bool {
    path.starts_with("etc/ld.so.conf.d/") && path.ends_with(".conf")
}

impl Contents {
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().chain(self.links.keys()).map(String::as_str)
    }

    pub fn bitcode(&self) -> impl Iterator<Item = &StoredModule> {
        self.modules.iter().filter(|module| module.format == ModuleFormat::LlvmBitcode)
    }

    /// The files that could not be read in full, for whichever cause.
    pub fn damage(&self) -> impl Iterator<Item = &Damage> {
        self.unreadable.iter().chain(&self.gaps)
    }

    /// Whether anything lies below `folder`.
    pub fn has_folder(&self, folder: &str) -> bool {
        let prefix = format!("{folder}/");
        let next = [
            self.files.range(prefix.clone()..).next(),
            self.links.range(prefix.clone()..).next().map(|(path, _)| path),
        ];
        next.into_iter().flatten().any(|path| path.starts_with(&prefix))
    }
}

impl StoredModule {
    pub fn triple(&self) -> &str {
        self.code.triple.as_deref().unwrap_or_default()
    }

    /// The major that wrote it, if upstream's writer or a build of it did.
    pub fn written_by(&self) -> Option<Major> {
        let version = self.code.producer.as_ref()?.strip_prefix("LLVM")?;
        Major::in_version(version).filter(|_| self.format == ModuleFormat::LlvmBitcode)
    }
}

impl Binary {
    pub fn found(&self, probe: &str) -> impl Iterator<Item = &str> {
        self.strings.get(probe).into_iter().flatten().map(String::as_str)
    }

    /// For a libLLVM, whether its ABI-breaking checks are on.
    pub fn abi_checks(&self) -> Option<bool> {
        let [on, off] = [probes::ABI_CHECKS_ON, probes::ABI_CHECKS_OFF]
            .map(|symbol| self.elf.exports.contains(symbol));
        (on != off).then_some(on)
    }

    /// Whether the dynamic linker would take this file for `name`.
    pub fn answers_to(&self, name: &str) -> bool {
        self.elf.soname.as_deref() == Some(name) || super::file_name(&self.path) == name
    }
}
