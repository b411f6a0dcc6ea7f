//! What a policy knows of the processors that code is built for.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::pattern::Patterns;
use crate::facts::DeviceCode;
use crate::formats::Major;
use crate::formats::packaging::relations::compare_versions;

#[derive(Default)]
pub struct Targets {
    pub architectures: BTreeMap<String, Architecture>,
    pub(super) processors: BTreeMap<u8, String>,
    /// The processor of each product.
    pub cards: BTreeMap<String, String>,
    pub(super) families: BTreeMap<String, Vec<String>>,
    pub(super) hip_for_code_object: BTreeMap<u8, String>,
    pub(super) device_library_abi: BTreeMap<Major, u16>,
    pub(super) hip_releases: Vec<HipRelease>,
}

/// How some versions of the HIP runtime differ from the rule.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HipRelease {
    from: Option<String>,
    below: Option<String>,
    /// The processors on which it loads no generic code.
    no_generic_code_on: Vec<String>,
    /// For a processor, the others on which it runs that one's code.
    relatives: BTreeMap<String, Vec<String>>,
    no_compressed_bundles: bool,
}

/// A processor or generic family, with the settings that code for it requires.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub processor: String,
    /// Such as `xnack+`.
    pub features: Vec<String>,
}

/// Says which code runs on which GPU, under one HIP runtime.
pub struct Serving<'a> {
    targets: &'a Targets,
    releases: Vec<&'a HipRelease>,
}

impl Target {
    /// From a target id, such as `gfx90a:xnack-`.
    pub fn named(id: &str) -> Self {
        let mut parts = id.split(':').map(str::to_owned);
        Target { processor: parts.next().unwrap_or_default(), features: parts.collect() }
    }

    /// Whether its code runs on a GPU with these settings. A GPU has xnack off unless it is told
    /// otherwise, and sramecc as it comes.
    fn allows(&self, settings: &[String]) -> bool {
        let has = |setting: &str| settings.iter().any(|it| it == setting);
        self.features.iter().all(|feature| match feature.as_str() {
            "xnack+" => has("xnack+"),
            "xnack-" => !has("xnack+"),
            "sramecc+" => !has("sramecc-"),
            _ => !has("sramecc+"),
        })
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.processor)?;
        self.features.iter().try_for_each(|feature| write!(f, ":{feature}"))
    }
}

impl Serving<'_> {
    /// The target among `built` whose code runs on `gpu`: its own before any other.
    pub fn via<'t>(&self, gpu: &Target, built: &'t BTreeSet<Target>) -> Option<&'t Target> {
        let name = &gpu.processor;
        let takes_generic = !self.releases.iter().any(|it| it.no_generic_code_on.contains(name));
        let runs = |code: &&Target| {
            let mut relatives =
                self.releases.iter().filter_map(|it| it.relatives.get(&code.processor));
            (takes_generic && self.targets.members(&code.processor).contains(name))
                || relatives.any(|it| it.contains(name))
        };
        let mut allowed = built.iter().filter(|code| code.allows(&gpu.features));
        allowed.clone().find(|code| code.processor == *name).or_else(|| allowed.find(runs))
    }

    /// The GPUs that run code for `wanted` and find none among `built`. A family that is missing
    /// as a whole goes by its own name.
    pub fn unserved(&self, wanted: &Target, built: &BTreeSet<Target>) -> Vec<Target> {
        if self.via(wanted, built).is_some() {
            return Vec::new();
        }
        let own = BTreeSet::from([wanted.clone()]);
        let members = self
            .targets
            .members(&wanted.processor)
            .iter()
            .map(|name| Target { processor: name.clone(), ..wanted.clone() });
        let (served, lacking): (Vec<_>, Vec<_>) = members
            .filter(|gpu| self.via(gpu, &own).is_some())
            .partition(|gpu| self.via(gpu, built).is_some());
        if served.is_empty() { vec![wanted.clone()] } else { lacking }
    }

    pub fn opens_compressed_bundles(&self) -> bool {
        !self.releases.iter().any(|release| release.no_compressed_bundles)
    }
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
    pub fn processor_of(&self, object: &DeviceCode) -> String {
        let Some(number) = object.amd().map(|detail| detail.processor) else {
            return object.processor.clone().unwrap_or_else(|| "unnamed".to_owned());
        };
        let in_bundle = || {
            let id = object.place.image()?;
            id[id.find("gfx")?..].split(':').next()
        };
        let name = self.processors.get(&number).map(String::as_str).or_else(in_bundle);
        name.map_or_else(|| format!("amdgcn-{number:#04x}"), str::to_owned)
    }

    pub fn target_of(&self, object: &DeviceCode) -> Target {
        Target {
            processor: self.processor_of(object),
            features: object.amd().map(|it| it.features.clone()).unwrap_or_default(),
        }
    }

    /// The processors that are not generic families, by generation.
    pub fn gpus(&self) -> Vec<&str> {
        let names = self.processors.values().filter(|name| !self.families.contains_key(*name));
        let mut names = Vec::from_iter(names.map(String::as_str));
        names.sort_by_key(|name| (name.len(), *name));
        names
    }

    /// The processors of a generic family. Empty for any other name.
    pub fn members(&self, family: &str) -> &[String] {
        self.families.get(family).map_or(&[], Vec::as_slice)
    }

    /// Under that upstream version of HIP, or with none by LLVM's rules alone.
    pub fn serving(&self, hip: Option<&str>) -> Serving<'_> {
        let is_before = |bound: &String| {
            hip.is_some_and(|hip| compare_versions(hip, &format!("{bound}~")).is_lt())
        };
        let applies = |it: &&HipRelease| {
            hip.is_some()
                && !it.from.as_ref().is_some_and(is_before)
                && it.below.as_ref().is_none_or(is_before)
        };
        Serving { targets: self, releases: self.hip_releases.iter().filter(applies).collect() }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debians_hip_5_7_runs_code_on_its_relatives() {
        let policy = crate::commands::audit::load_policy(None).unwrap();
        let targets = &policy.catalogue.targets;
        let served = |hip, code| {
            let (serving, built) = (targets.serving(Some(hip)), [Target::named(code)].into());
            let gpus = targets.gpus().into_iter();
            Vec::from_iter(gpus.filter(|gpu| serving.via(&Target::named(gpu), &built).is_some()))
        };
        for code in ["gfx900", "gfx902", "gfx909", "gfx90c"] {
            assert_eq!(served("5.7.1", code), ["gfx900", "gfx902", "gfx906", "gfx909", "gfx90c"]);
        }
        let family = targets.members("gfx10-3-generic");
        family.iter().for_each(|code| assert_eq!(served("5.7.1", code), family));
        for (hip, code) in [("5.7.1", "gfx906"), ("5.7.1", "gfx1011"), ("6.1.2", "gfx1031")] {
            assert_eq!(served(hip, code), [code]);
        }
    }
}
