//! What a policy knows of the stack: its packages, its pins and its flags.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::OnceLock;

use regex::bytes::Regex;

use serde::{Deserialize, Serialize};

use super::one_or_many::OneOrMany;
use super::pattern::{Patterns, PinPatterns};
use super::targets::Targets;
use super::transition::TransitionHold;
use crate::formats::Major;
use crate::formats::device::{Code, Format};
use crate::severity::Severity;

/// The virtual package that every OpenCL driver provides.
pub const ICD: &str = "opencl-icd";

#[derive(Default)]
pub struct Catalogue {
    pub components: Vec<Component>,
    pub flags: Vec<Flag>,
    pub llvm_libraries: Vec<LlvmLibrary>,
    pub runtime_files: Vec<RuntimeFile>,
    pub dlopens: Vec<Dlopen>,
    pub gpu_data: Vec<GpuData>,
    /// Matches whatever any component `ships`.
    shipped: OnceLock<Option<Regex>>,
    pub targets: Targets,
    /// By name.
    pub transition_holds: BTreeMap<String, TransitionHold>,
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
    OtherLlvmPackages,
    UnversionedPackages,
    StableApiSonames,
    LlvmSymbols,
    Configurations,
    GpuLibraries,
    GpuWords,
    GpusInLog,
    PoclLibrary,
    PoclKernels,
    RusticlLibrary,
    LibclcSpirv,
    BaseLibraries,
    Libc,
    ClangOptions,
    LlvmOptions,
    SpirvSupplied,
    RocmDeviceLibrary,
    HipRuntime,
    IcdLoader,
    Loaders,
    BuildTools,
    NumberedSources,
    SweepRelations,
    SweepBuildDepends,
    SweepPaths,
    SweepExcluded,
    KernelCompilers,
    GpuRuntimes,
    Documentation,
    GeneratedSymbols,
    InternalDeviceFunctions,
    InterfacePaths,
    AssumedPaths,
    InstalledKernelHeaders,
    BuiltInKernelHeaders,
    CmakeModules,
    CompilerLibraries,
    ToolNames,
    GccPackages,
    RocmModules,
}

/// The keys of `[pins]`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PinList {
    Packages,
    Relations,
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
pub enum Role {
    Driver,
    DeviceLibrary,
    Toolchain,
    /// Builds programs for a GPU with a clang and device libraries, as hipcc does.
    Compiler,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Component {
    pub name: String,
    pub kind: Role,
    pub packages: Patterns,
    /// Files that make a package of any name a part of the component.
    #[serde(default)]
    pub ships: Patterns,
    /// Phrases that show the component in a crash log.
    #[serde(default)]
    pub seen_as: OneOrMany<String>,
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
    pub kind: Option<LlvmLibraryKind>,
    pub sonames: PinPatterns,
    pub packages: PinPatterns,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LlvmLibraryKind {
    Llvm,
    Clang,
}

/// Files that a library keeps for each GPU that it has code for.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GpuData {
    pub name: String,
    pub named_in: Patterns,
    /// The group `kept` is the GPU. A file without one serves all.
    pub files: Patterns,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuntimeFile {
    pub name: String,
    /// The strings in a driver's file that show the need. Each is the path, unless `opens` is given.
    #[serde(default)]
    pub paths: Patterns,
    /// Libraries that show the need, where no string does.
    #[serde(default)]
    pub links: PinPatterns,
    /// The only files that the entry is for. For those it wins over a general entry.
    #[serde(default)]
    pub named_in: Patterns,
    /// What is then opened. `$ORIGIN`, `{llvm}`, `{name}` and `*` are filled in.
    #[serde(default)]
    pub opens: OneOrMany<String>,
    /// The package that should ship them, with `{llvm}` for the major in the path.
    pub provider: Option<String>,
    pub severity: Option<Severity>,
    /// False for a path that is named and never opened. Its lack is no more than info.
    #[serde(default = "yes")]
    pub opened: bool,
    /// What follows from the lack, in words.
    pub effect: Option<String>,
}

/// Libraries that a file loads by name, and cannot do without unless they are `optional`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dlopen {
    pub name: String,
    pub named_in: Patterns,
    pub sonames: Patterns,
    #[serde(default)]
    pub optional: bool,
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

    /// The components that ship one of these paths.
    pub fn components_shipping(&self, paths: &BTreeSet<String>) -> Vec<&Component> {
        let any = self.shipped.get_or_init(|| {
            let all = self
                .components
                .iter()
                .flat_map(|it| it.ships.iter())
                .map(|it| format!("(?:{})", it.without_names()));
            super::pattern::compile(&format!("^(?:{})$", crate::phrases::joined(all, "|"))).ok()
        });
        let paths = Vec::from_iter(
            paths
                .iter()
                .filter(|path| any.as_ref().is_none_or(|any| any.is_match(path.as_bytes()))),
        );
        self.components
            .iter()
            .filter(|it| paths.iter().any(|path| it.ships.matches(path)))
            .collect()
    }

    /// Whether it is the package or the soname of a runtime through which programs use a GPU.
    pub fn is_gpu_runtime(&self, name: &str) -> bool {
        self.patterns(List::GpuRuntimes).matches(name)
            || self.patterns(List::HipRuntime).matches(name)
    }

    /// Whether a package is a GPU runtime or depends on one.
    pub fn uses_gpu_runtime<'n>(
        &self,
        package: &'n str,
        dependencies: impl Iterator<Item = &'n str>,
    ) -> bool {
        dependencies.chain([package]).any(|name| self.is_gpu_runtime(name))
    }

    /// What a package's name and dependencies tell: it is a GPU runtime or a loader of drivers, or
    /// it depends on a runtime or a driver.
    pub fn is_gpu_package_by_name<'n>(
        &self,
        package: &str,
        mut dependencies: impl Iterator<Item = &'n str>,
    ) -> bool {
        let is_driver = |name: &str| name == ICD || self.role_of(name) == Some(Role::Driver);
        self.is_gpu_runtime(package)
            || self.patterns(List::Loaders).matches(package)
            || dependencies.any(|name| self.is_gpu_runtime(name) || is_driver(name))
    }

    /// Whether it is the package of that library of LLVM.
    pub fn is_package_of(&self, package: &str, soname: &str) -> bool {
        self.llvm_library(soname)
            .is_some_and(|(library, major)| library.packages.major_of(package) == Some(major))
    }

    pub fn llvm_libraries_of(&self, kind: LlvmLibraryKind) -> impl Iterator<Item = &LlvmLibrary> {
        self.llvm_libraries.iter().filter(move |library| library.kind == Some(kind))
    }

    pub fn role_of(&self, package: &str) -> Option<Role> {
        self.component_of(package).map(|component| component.kind)
    }

    /// Whether the policy knows the name as a part of the stack.
    pub fn is_in_stack(&self, package: &str) -> bool {
        self.component_of(package).is_some()
            || self.major_of_package(package).is_some()
            || self.patterns(List::OtherLlvmPackages).matches(package)
    }

    /// Of the base packages, only the ICD loader is absent unless something depends on it.
    pub fn is_always_installed(&self, package: &str) -> bool {
        self.is_base(package) && !self.patterns(List::IcdLoader).matches(package)
    }

    pub fn is_base(&self, package: &str) -> bool {
        self.patterns(List::BasePackages).matches(package)
    }

    /// Whether the package ships one of LLVM's shared libraries.
    pub fn is_llvm_library(&self, package: &str) -> bool {
        self.llvm_libraries.iter().any(|library| library.packages.major_of(package).is_some())
    }

    /// Whether the package ships libLLVM itself.
    pub fn is_libllvm(&self, package: &str) -> bool {
        self.llvm_libraries_of(LlvmLibraryKind::Llvm)
            .any(|library| library.packages.major_of(package).is_some())
    }

    pub fn is_device(&self, triple: &str) -> bool {
        self.patterns(List::DeviceTriples).matches(triple)
    }

    /// Only bitcode can be for anything else.
    pub fn is_for_device(&self, code: &Code) -> bool {
        code.format != Format::LlvmBitcode || self.is_device(code.triple())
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

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Role::Driver => "driver",
            Role::DeviceLibrary => "device library",
            Role::Toolchain => "toolchain",
            Role::Compiler => "compiler",
        })
    }
}
