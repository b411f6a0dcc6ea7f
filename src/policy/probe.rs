//! What `--run` and `try` run: probes, compilers, and the archive's kernels.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use super::Selector;
use super::one_or_many::OneOrMany;
use super::pattern::Patterns;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    pub id: String,
    /// What does not work if it fails, in words that follow the package's name.
    pub failure: String,
    pub select: Spanned<OneOrMany<Selector>>,
    /// Installed beside the subject. `{llvm}` is the subject's major.
    #[serde(default)]
    pub needs: Vec<String>,
    /// Runs first, in a root without the subject, so that its tools hide no missing dependency.
    pub build: Option<String>,
    #[serde(default)]
    pub build_needs: Vec<String>,
    pub script: String,
    /// Further files for its directory, by name.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// The rules whose faults it may confirm.
    #[serde(default)]
    pub confirms: Vec<String>,
    /// The id of the compiler that the script gets as `$COMPILE`.
    pub compiler: Option<String>,
    #[serde(default)]
    each_file: Patterns,
    #[serde(default)]
    each_gpu: Vec<String>,
    each: Option<NamedSet>,
}

/// The values of the key `each`.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum NamedSet {
    Builtin,
    Kernel,
}

/// What the script of a probe is run for.
#[derive(Clone, Copy)]
pub enum Each<'p> {
    Package,
    File(&'p Patterns),
    Gpu(&'p [String]),
    Builtin,
    Kernel,
}

/// A way to build a file down to machine code.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Compiler {
    pub id: String,
    /// The name of the package that it is.
    pub package: Patterns,
    /// The extensions of the files that it takes.
    pub languages: Vec<String>,
    /// The default ones. A driver for the CPU has none.
    #[serde(default)]
    pub gpus: Vec<String>,
    /// All the GPUs that it may take.
    #[serde(default)]
    pub gpu_pattern: Patterns,
    #[serde(default)]
    pub needs: Vec<String>,
    pub build: Option<String>,
    #[serde(default)]
    pub build_needs: Vec<String>,
    /// A command, to which the file and its options are added.
    pub script: String,
}

/// The kernels that one package of the archive ships.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kernels {
    /// As its users know it.
    pub application: String,
    pub package: String,
    pub files: Patterns,
    #[serde(default)]
    pub options: Vec<String>,
    /// Headers that the kernels include and the application strips. They are made empty, in the working directory.
    #[serde(default)]
    pub stubs: Vec<String>,
}

/// The steps of dpkg that `--run` tries. Their names stand beside the ids of the probes.
pub const DPKG_STEPS: [&str; 3] = ["install", "upgrade", "remove"];

impl Probe {
    pub fn each(&self) -> Each<'_> {
        self.each_as_written().next().unwrap_or(Each::Package)
    }

    fn each_as_written(&self) -> impl Iterator<Item = Each<'_>> {
        let named = self.each.map(|it| match it {
            NamedSet::Builtin => Each::Builtin,
            NamedSet::Kernel => Each::Kernel,
        });
        let file = (!self.each_file.is_empty()).then_some(Each::File(&self.each_file));
        let gpu = (!self.each_gpu.is_empty()).then_some(Each::Gpu(&self.each_gpu));
        [named, file, gpu].into_iter().flatten()
    }

    /// What is wrong with it, besides its selectors and rules.
    pub(super) fn mistake(&self, compilers: &[Compiler]) -> Option<String> {
        if let Some(name) = self.files.keys().find(|it| it.contains('/')) {
            Some(format!("expected a plain file name, not `{name}`"))
        } else if self.each_as_written().count() > 1 {
            Some("expected only one of `each`, `each_file` and `each_gpu`".to_owned())
        } else {
            let unknown =
                self.compiler.as_ref().filter(|id| compilers.iter().all(|it| it.id != **id));
            unknown.map(|id| format!("unknown compiler `{id}`"))
        }
    }
}
