//! What the files of a package hold.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::{Fact, Gap, Place, file_name};
use crate::formats::Major;
use crate::formats::device::bitcode::Module;
use crate::formats::device::code_object::CodeObject;
use crate::formats::device::spirv::{self, Callers};
use crate::formats::host::elf::Elf;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Contents {
    pub files: BTreeSet<String>,
    /// Each link with its target.
    pub links: BTreeMap<String, String>,
    pub bitcode: Vec<BitcodeModule>,
    pub spirv: Vec<SpirvModule>,
    pub code_objects: Vec<StoredCodeObject>,
    /// The ELF files for the host whose tables could be read.
    pub binaries: Vec<Binary>,
    /// The start of each ICD file and linker search list.
    pub texts: BTreeMap<String, String>,
    /// Files that start as bitcode or SPIR-V and are cut short or malformed. Each is a gap too.
    pub unreadable: Vec<Damage>,
    pub gaps: Vec<Gap>,
    /// The names of the strings that ELF files were searched for.
    pub searched: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BitcodeModule {
    pub place: Place,
    /// Shared among the modules of a package that read alike.
    pub code: Arc<Module>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SpirvModule {
    pub place: Place,
    pub header: spirv::Header,
    /// `None` for an embedded module, whose end is not known.
    pub imports: Option<BTreeMap<String, Callers>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredCodeObject {
    pub place: Place,
    /// Shared among the code objects of a package that read alike.
    pub code: Arc<CodeObject>,
}

/// An ELF file for the host.
#[derive(Clone, Debug, PartialEq)]
pub struct Binary {
    pub path: String,
    pub elf: Elf,
    /// What each probe found.
    pub strings: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Clone, Debug, PartialEq)]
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

    /// Each distinct module with the places that hold it, so that it need be judged only once.
    pub fn distinct_bitcode(&self) -> Vec<(&Module, Vec<&BitcodeModule>)> {
        let mut groups: Vec<(&Module, Vec<_>)> = Vec::new();
        let mut positions = HashMap::new();
        for module in &self.bitcode {
            let position = *positions.entry(Arc::as_ptr(&module.code)).or_insert_with(|| {
                groups.push((&module.code, Vec::new()));
                groups.len() - 1
            });
            groups[position].1.push(module);
        }
        groups
    }

    pub fn gaps_in(&self, facts: &[Fact]) -> impl Iterator<Item = &Gap> {
        self.gaps.iter().filter(|gap| gap.hides(facts))
    }

    pub fn is_complete(&self, facts: &[Fact]) -> bool {
        self.gaps_in(facts).next().is_none()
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

    pub fn binary(&self, path: &str) -> Option<&Binary> {
        self.binaries.iter().rfind(|binary| binary.path == path)
    }
}

impl BitcodeModule {
    pub fn triple(&self) -> &str {
        self.code.triple()
    }

    /// The major that wrote it, if upstream's writer or a build of it did.
    pub fn written_by(&self) -> Option<Major> {
        Major::in_version(self.code.producer.as_ref()?.strip_prefix("LLVM")?)
    }
}

impl Binary {
    pub fn found(&self, probe: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.strings.get(probe).into_iter().flatten().map(String::as_str)
    }

    /// Whether the dynamic linker would take this file for `name`.
    pub fn answers_to(&self, name: &str) -> bool {
        self.elf.soname.as_deref() == Some(name) || file_name(&self.path) == name
    }
}
