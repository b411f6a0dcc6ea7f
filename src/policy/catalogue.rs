//! What a policy knows of the stack: its packages, its pins and its flags.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::many::Many;
use super::pattern::{Patterns, PinPatterns};
use crate::formats::Major;

#[derive(Default)]
pub struct Catalogue {
    pub components: Vec<Component>,
    pub flags: Vec<Flag>,
    pub llvm_libraries: Vec<LlvmLibrary>,
    pub runtime_files: Vec<RuntimeFile>,
    pub kernel_variants: BTreeMap<String, Vec<String>>,
    pub(super) patterns: BTreeMap<List, Patterns>,
    pub(super) pins: BTreeMap<PinList, PinPatterns>,
}

/// The keys of `[patterns]`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum List {
    DeviceTriples,
    CompanionPackages,
    BasePackages,
    ToolchainSources,
    UnversionedPackages,
    StableApiSonames,
    LlvmSymbols,
    Configurations,
    PoclLibrary,
    PoclKernels,
    RusticlLibrary,
    LibclcSpirv,
}

/// The keys of `[pins]`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PinList {
    Packages,
    Paths,
    Sonames,
    SymbolVersions,
    StaticStrings,
    Configurations,
    RulesLiterals,
    LoadedInLog,
    NamedInLog,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Driver,
    DeviceLibrary,
    Toolchain,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Component {
    pub name: String,
    pub kind: Kind,
    pub packages: Patterns,
    /// Phrases that show the component in a crash log.
    #[serde(default)]
    pub seen_as: Many<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flag {
    pub name: String,
    #[serde(default = "yes")]
    pub hardening: bool,
    #[serde(default)]
    pub attributes: Patterns,
    /// Attributes of the functions that the flag leaves alone.
    #[serde(default)]
    pub spares: Patterns,
    #[serde(default)]
    pub module_flags: Patterns,
    #[serde(default)]
    pub symbols: Patterns,
    #[serde(default)]
    pub options: Patterns,
    #[serde(default)]
    pub cancelled_by: Patterns,
}

/// A shared library of LLVM, and the packages that ship it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LlvmLibrary {
    pub sonames: PinPatterns,
    pub packages: PinPatterns,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuntimeFile {
    pub name: String,
    pub paths: Patterns,
    /// The package that should ship them, with `{llvm}` for the major in the path.
    pub provider: String,
}

fn yes() -> bool {
    true
}

impl Catalogue {
    pub fn patterns(&self, list: List) -> &Patterns {
        self.patterns.get(&list).unwrap_or(const { &Patterns::NONE })
    }

    pub fn pins(&self, list: PinList) -> &PinPatterns {
        self.pins.get(&list).unwrap_or(const { &PinPatterns::NONE })
    }

    /// A later component wins, so that a site can move a package to another.
    pub fn component_of(&self, package: &str) -> Option<&Component> {
        self.components.iter().rev().find(|component| component.packages.matches(package))
    }

    pub fn kind_of(&self, package: &str) -> Option<Kind> {
        self.component_of(package).map(|component| component.kind)
    }

    /// Whether the package ships libLLVM itself, which is the first `[[llvm_library]]`.
    pub fn is_libllvm(&self, package: &str) -> bool {
        self.llvm_libraries
            .first()
            .is_some_and(|library| library.packages.major_of(package).is_some())
    }

    pub fn is_device(&self, triple: &str) -> bool {
        self.patterns(List::DeviceTriples).matches(triple)
    }

    pub fn major_of_package(&self, name: &str) -> Option<Major> {
        self.pins(PinList::Packages).major_of(name)
    }

    pub fn llvm_library(&self, soname: &str) -> Option<(&LlvmLibrary, Major)> {
        self.llvm_libraries
            .iter()
            .find_map(|library| Some((library, library.sonames.major_of(soname)?)))
    }

    pub fn major_of_soname(&self, soname: &str) -> Option<Major> {
        let of_library = self.llvm_library(soname).map(|(_, major)| major);
        of_library.or_else(|| self.pins(PinList::Sonames).major_of(soname))
    }
}

impl Flag {
    /// Whether the last option that bears on this flag switches it on.
    pub fn is_set_by(&self, options: &[String]) -> bool {
        let last = options
            .iter()
            .rfind(|option| self.options.matches(option) || self.cancelled_by.matches(option));
        last.is_some_and(|option| !self.cancelled_by.matches(option))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Kind::Driver => "driver",
            Kind::DeviceLibrary => "device library",
            Kind::Toolchain => "toolchain",
        })
    }
}
