//! What the files of a package hold.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Fact, Gap, Place, directory, file_name};
use crate::formats::device::Code;
use crate::formats::host::elf::Elf;
use crate::formats::references::Named;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Contents {
    pub files: BTreeSet<String>,
    /// Each link with its target.
    pub links: BTreeMap<String, String>,
    /// The directories with no file or link below them.
    pub empty_directories: BTreeSet<String>,
    /// The links that its postinst makes. One with an empty target is only a file name: the script
    /// computes where the link is.
    pub alternatives: BTreeMap<String, String>,
    pub handling: Handling,
    pub flaws: BTreeMap<String, Flaw>,
    pub code: Vec<DeviceCode>,
    /// The ELF files for the host whose tables could be read, in the order of their paths.
    pub binaries: Vec<Binary>,
    /// The start of each ICD file and of each file in ld.so.conf.d.
    pub texts: BTreeMap<String, String>,
    /// What its CMake files, pkg-config files and scripts require.
    pub references: Vec<Named>,
    /// Files that start as bitcode or SPIR-V and are cut short or malformed. Each is a gap too.
    pub unreadable: Vec<Damage>,
    pub gaps: Vec<Gap>,
    /// The names of the strings that ELF files were searched for.
    pub searched: BTreeSet<String>,
    /// Names the scanner and the searches that read it from its package file, if that is known.
    pub scan: Option<String>,
}

/// The paths that dpkg is told to treat in a special way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Handling {
    pub conffiles: BTreeSet<String>,
    /// Those in /etc that a maintainer script names, or that are marked `remove-on-upgrade`.
    pub retired_conffiles: BTreeSet<String>,
    /// Those that its preinst diverts. An empty one stands for any that the shell computes.
    pub diversions: BTreeSet<String>,
}

/// What makes a file useless, unless it is meant to be so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Flaw {
    Empty,
    /// An ELF file that ends before its section table.
    Truncated,
    /// By other users than its owner and group.
    NotReadable,
    /// The same, for a file in bin, sbin or libexec.
    NotExecutable,
    /// It does not start as a file of its name and place does.
    WrongFormat,
    /// A table of an ELF file, or an AMD code object or offload bundle, breaks its format.
    Malformed,
    /// A script in bin, sbin or libexec whose first line ends in one.
    CarriageReturn,
}

/// A module or code object of any format. Bitcode may also be for a CPU.
#[derive(Clone, Debug, PartialEq)]
pub struct DeviceCode {
    pub place: Place,
    /// Shared among the places of a package that read alike.
    pub code: Arc<Code>,
}

/// An ELF file for the host.
#[derive(Clone, Debug, PartialEq)]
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

/// Whether it is meant as an ICD file. See [`is_registered_icd`].
pub fn is_icd(path: &str) -> bool {
    path.contains("OpenCL/vendors/") && path.ends_with(".icd")
}

/// The ICD loader reads one directory.
pub fn is_registered_icd(path: &str) -> bool {
    is_icd(path) && directory(path) == "etc/OpenCL/vendors" && !path.ends_with("/.icd")
}

pub fn is_linker_search_list(path: &str) -> bool {
    path.strip_prefix("etc/ld.so.conf.d/")
        .is_some_and(|name| name.ends_with(".conf") && !name.contains('/'))
}

/// Each distinct record with the places that hold it, so that it need be judged only once.
pub fn distinct<'a>(
    all: impl IntoIterator<Item = &'a DeviceCode>,
) -> Vec<(&'a Code, Vec<&'a DeviceCode>)> {
    let mut groups: Vec<(&Code, Vec<_>)> = Vec::new();
    let mut positions = HashMap::new();
    for stored in all {
        let position = *positions.entry(Arc::as_ptr(&stored.code)).or_insert_with(|| {
            groups.push((&stored.code, Vec::new()));
            groups.len() - 1
        });
        groups[position].1.push(stored);
    }
    groups
}

impl Contents {
    /// Those of a package that was not read.
    pub fn none() -> &'static Contents {
        static NONE: std::sync::LazyLock<Contents> = std::sync::LazyLock::new(Contents::default);
        &NONE
    }
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().chain(self.links.keys()).map(String::as_str)
    }

    /// Its files and links, and the links that its postinst makes with update-alternatives.
    pub fn installed_paths(&self) -> impl Iterator<Item = &str> {
        let made = self.alternatives.iter().filter(|(_, target)| !target.is_empty());
        self.paths().chain(made.map(|(path, _)| path.as_str()))
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains(path) || self.links.contains_key(path)
    }

    /// The files and links at any depth below a directory.
    pub fn below(&self, directory: &str) -> impl Iterator<Item = &str> + use<'_> {
        // `0` follows `/` in ASCII.
        let range = format!("{directory}/")..format!("{directory}0");
        let links = self.links.range(range.clone()).map(|(path, _)| path);
        self.files.range(range).chain(links).map(String::as_str)
    }

    pub fn is_complete(&self, facts: &[Fact]) -> bool {
        !self.gaps.iter().any(|gap| gap.hides(facts))
    }

    /// Of two entries with one name, dpkg keeps the later.
    pub fn binary(&self, path: &str) -> Option<&Binary> {
        let end = self.binaries.partition_point(|binary| binary.path.as_str() <= path);
        self.binaries[..end].last().filter(|binary| binary.path == path)
    }
}

impl std::ops::Deref for DeviceCode {
    type Target = Code;

    fn deref(&self) -> &Code {
        &self.code
    }
}

impl Binary {
    pub fn found(&self, probe: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.strings.get(probe).into_iter().flatten().map(String::as_str)
    }

    /// Whether `name` is its soname or its file name.
    pub fn answers_to(&self, name: &str) -> bool {
        self.elf.soname.as_deref() == Some(name) || file_name(&self.path) == name
    }
}
