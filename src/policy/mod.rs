//! Policy and override files: first as they are written, then validated.

mod catalogue;
mod complaint;
mod declared;
mod merge;
mod one_or_many;
pub mod overrides;
pub mod pattern;
mod probe;
mod probe_files;
mod raw;
mod rewording;
mod symptom;
mod targets;
mod transition;

use std::collections::{BTreeMap, BTreeSet};

pub use self::catalogue::{
    Catalogue, Component, Dlopen, Flag, GpuData, ICD, List, LlvmLibraryKind, PinList, Role,
    RuntimeFile,
};
pub use self::complaint::{ComplaintForm, Problem};
pub use self::declared::{Cause, DeclaredRule, PackagingFile, Selector};
pub use self::probe::{Compiler, DPKG_STEPS, Each, Kernels, Probe};
pub use self::probe_files::{BUILTINS, PROBE_FILES, builtin_of};
pub use self::raw::PolicyText;
pub use self::symptom::{LinePatterns, Symptom, Thing, log_pattern};
pub use self::targets::{Serving, Target, Targets};
pub use self::transition::TransitionHold;
use crate::error::Error;
use crate::severity::Severity;

macro_rules! embedded {
    ($name:literal) => {
        PolicyText { name: $name, text: include_str!(concat!("../../policies/", $name)) }
    };
}

pub const DEFAULT: &str = "default";
const DEFAULT_FILES: [PolicyText; 11] = [
    embedded!("default.toml"),
    embedded!("flags.toml"),
    embedded!("targets.toml"),
    embedded!("runtime.toml"),
    embedded!("known-issues.toml"),
    embedded!("compilers.toml"),
    embedded!("kernels.toml"),
    embedded!("probes.toml"),
    embedded!("symptoms.toml"),
    embedded!("complaints.toml"),
    embedded!("transition.toml"),
];
const STRICT: PolicyText = embedded!("strict.toml");

#[derive(Default)]
pub struct Policy {
    pub catalogue: Catalogue,
    pub rules: Vec<DeclaredRule>,
    pub probes: Vec<Probe>,
    pub compilers: Vec<Compiler>,
    pub kernels: Vec<Kernels>,
    pub symptoms: Vec<Symptom>,
    pub causes: Vec<Cause>,
    pub complaints: Vec<ComplaintForm>,
    /// The files that it is made of, one after the other.
    pub text: String,
    /// `None` switches a rule off.
    severities: BTreeMap<String, Option<Severity>>,
    /// The ids of the built-in and the declared rules.
    rule_ids: BTreeSet<String>,
    /// From the key `former_messages`: a rule's id, and what it once said.
    former_messages: Vec<(String, String)>,
    ids_in_file: BTreeSet<(String, String)>,
}

impl Policy {
    /// The embedded policy of that name, or `None`. `built_in` are the ids of the rules in Rust.
    pub fn embedded(name: &str, built_in: &[&str]) -> Option<Result<Policy, Error>> {
        let extra = match name.to_ascii_lowercase().as_str() {
            DEFAULT => None,
            "strict" => Some(STRICT),
            _ => return None,
        };
        let mut policy = Policy {
            rule_ids: built_in.iter().map(|id| id.to_string()).collect(),
            ..Policy::default()
        };
        let merged = DEFAULT_FILES
            .into_iter()
            .chain(extra)
            .try_for_each(|source| policy.merge(source.parse()?, source));
        Some(merged.map(|()| policy))
    }

    /// A file that extends nothing extends the default: without its catalogue every package would pass.
    pub fn from_file(source: PolicyText, built_in: &[&str]) -> Result<Policy, Error> {
        let mut file = source.parse()?;
        let base =
            file.extends.take().unwrap_or_else(|| toml::Spanned::new(0..0, DEFAULT.to_owned()));
        let mut policy = Policy::embedded(base.get_ref(), built_in).ok_or_else(|| {
            source.error(
                base.span(),
                format!("cannot extend `{}`, expected default or strict", base.get_ref()),
            )
        })??;
        symptom::check_patterns(&file, &policy.catalogue, source)?;
        policy.merge(file, source)?;
        Ok(policy)
    }

    /// `None` if the rule is switched off.
    pub fn severity(&self, rule: &str, default: Severity) -> Option<Severity> {
        self.severities.get(rule).copied().unwrap_or(Some(default))
    }

    /// Whether `[severity]` speaks of the rule, and so of each of its findings.
    pub fn sets_severity(&self, rule: &str) -> bool {
        self.severities.contains_key(rule)
    }

    /// The id that a user means by `written`, or what is wrong with it.
    pub fn rule_id(&self, written: &str) -> Result<String, String> {
        let id = written.to_ascii_lowercase();
        if self.rule_ids.contains(&id) {
            return Ok(id);
        }
        let distance = |known: &&String| strsim::damerau_levenshtein(&id, known);
        let nearest = self.rule_ids.iter().min_by_key(distance).filter(|it| distance(it) <= 3);
        Err(
            match nearest
                .or_else(|| self.rule_ids.iter().find(|it| id.len() > 3 && it.contains(&id)))
            {
                Some(known) => format!("unknown rule `{written}`; the nearest is `{known}`"),
                None => {
                    format!("unknown rule `{written}`, expected one that `ocl-audit explain` lists")
                }
            },
        )
    }

    pub fn compiler_of(&self, probe: &Probe) -> Option<&Compiler> {
        self.compilers.iter().find(|it| Some(&it.id) == probe.compiler.as_ref())
    }

    /// What `--probe` takes.
    pub fn probe_ids(&self) -> impl Iterator<Item = &str> {
        DPKG_STEPS.into_iter().chain(self.probes.iter().map(|it| it.id.as_str()))
    }

    /// The strings that declared rules look for in ELF files.
    pub fn markers(&self) -> BTreeSet<&str> {
        let selectors = self.rules.iter().flat_map(|rule| rule.select.iter().chain(&rule.unless));
        let selectors =
            selectors.chain(self.probes.iter().flat_map(|it| it.select.get_ref().iter()));
        let nested =
            |it| std::iter::successors(Some(it), |outer: &&Selector| outer.pulls_in.as_deref());
        selectors
            .flat_map(nested)
            .flat_map(|selector| selector.marker.iter())
            .map(String::as_str)
            .collect()
    }
}
