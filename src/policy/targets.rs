//! What a policy knows of the processors that code is built for.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::pattern::Patterns;
use crate::facts::StoredCodeObject;
use crate::formats::Major;

#[derive(Default)]
pub struct Targets {
    pub architectures: BTreeMap<String, Architecture>,
    pub(super) processors: BTreeMap<u8, String>,
    pub(super) families: BTreeMap<String, Vec<String>>,
    pub(super) hip_for_code_object: BTreeMap<u8, String>,
    pub(super) device_library_abi: BTreeMap<Major, u16>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Architecture {
    pub multiarch: String,
    pub machine: u16,
    triples: Patterns,
    #[serde(default)]
    except: Patterns,
    stack: Stack,
}

/// Which libraries ask for an executable stack by mistake.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stack {
    Marked,
    Unmarked,
    None,
}

impl Targets {
    /// The architectures that run code for `triple`. Empty unless it is for a Linux CPU.
    pub fn architectures_of(&self, triple: &str) -> Vec<&str> {
        let runs = |it: &Architecture| it.triples.matches(triple) && !it.except.matches(triple);
        self.architectures
            .iter()
            .filter(|(_, it)| runs(it))
            .map(|(name, _)| name.as_str())
            .collect()
    }

    /// `mark` is what the library's `PT_GNU_STACK` says, if it has one.
    pub fn has_executable_stack(&self, architecture: &str, mark: Option<bool>) -> bool {
        match self.architectures.get(architecture).map(|known| &known.stack) {
            Some(Stack::None) => false,
            Some(Stack::Unmarked) => mark.unwrap_or(true),
            Some(Stack::Marked) | None => mark.unwrap_or(false),
        }
    }

    /// Its processor, without features. One that the policy does not know is named by its bundle.
    pub fn processor_of(&self, object: &StoredCodeObject) -> String {
        let in_bundle = || {
            let id = object.place.image()?;
            id[id.find("gfx")?..].split(':').next()
        };
        let name =
            self.processors.get(&object.code.processor).map(String::as_str).or_else(in_bundle);
        name.map_or_else(|| format!("amdgcn-{:#04x}", object.code.processor), str::to_owned)
    }

    /// Whether some GPU runs both the code for `one` and the code for `other`.
    pub fn overlap(&self, one: &str, other: &str) -> bool {
        let holds = |family: &str, processor: &str| {
            self.families.get(family).is_some_and(|all| all.iter().any(|it| it == processor))
        };
        one == other || holds(one, other) || holds(other, one)
    }

    /// The GPUs that run code for `wanted` and find none among `built`. A family that is missing
    /// as a whole goes by its own name.
    pub fn unserved<'a>(&'a self, wanted: &'a str, built: &BTreeSet<String>) -> Vec<&'a str> {
        let lacks = |processor: &&str| !built.iter().any(|target| self.overlap(target, processor));
        match lacks(&wanted) {
            true => vec![wanted],
            false => self
                .families
                .get(wanted)
                .into_iter()
                .flatten()
                .map(String::as_str)
                .filter(lacks)
                .collect(),
        }
    }

    /// The oldest HIP runtime that loads a code object of this version, if some cannot.
    pub fn hip_for(&self, version: u8) -> Option<&str> {
        self.hip_for_code_object.range(..=version).next_back().map(|(_, hip)| hip.as_str())
    }

    /// The `oclc_abi_version` that this clang cannot do without.
    pub fn device_library_abi(&self, clang: Major) -> Option<u16> {
        self.device_library_abi.range(..=clang).next_back().map(|(_, &abi)| abi)
    }
}
