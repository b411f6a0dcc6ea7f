//! One policy file as it is written, before it is checked against the policy that it extends.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;

use serde::Deserialize;
use toml::Spanned;

use super::catalogue::{Component, Dlopen, Flag, GpuData, List, LlvmLibrary, PinList, RuntimeFile};
use super::declared::{PackagingFile, Selector};
use super::one_or_many::OneOrMany;
use super::pattern::{Patterns, PinPatterns};
use super::symptom::Symptom;
use super::targets::{Architecture, HipRelease};
use super::transition::TransitionHold;
use crate::error::Error;
use crate::formats::Major;

const FORMAT: i64 = 1;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    format: Option<i64>,
    pub extends: Option<Spanned<String>>,
    pub severity: BTreeMap<Spanned<String>, Spanned<String>>,
    pub component: Vec<Component>,
    pub patterns: BTreeMap<List, Patterns>,
    pub pins: BTreeMap<PinList, PinPatterns>,
    pub kernel_variants: BTreeMap<String, Vec<String>>,
    pub llvm_library: Vec<LlvmLibrary>,
    pub runtime_file: Vec<Spanned<RuntimeFile>>,
    pub dlopen: Vec<Dlopen>,
    pub gpu_data: Vec<GpuData>,
    pub hip_release: Vec<HipRelease>,
    pub architecture: BTreeMap<String, Architecture>,
    pub gpu_processors: BTreeMap<String, u8>,
    pub gpu_families: BTreeMap<String, Vec<String>>,
    pub gpu_cards: BTreeMap<String, Vec<String>>,
    pub hip_for_code_object: BTreeMap<u8, String>,
    pub device_library_abi: BTreeMap<Major, u16>,
    pub transition_hold: Vec<TransitionHold>,
    pub cause: Vec<Cause>,
    pub flag: Vec<Flag>,
    pub rule: Vec<Rule>,
    pub compiler: Vec<super::Compiler>,
    pub kernels: Vec<super::Kernels>,
    pub probe: Vec<Spanned<super::Probe>>,
    pub symptom: Vec<Spanned<Symptom>>,
    pub complaint: Vec<Spanned<super::ComplaintForm>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub id: Spanned<String>,
    pub severity: Spanned<String>,
    pub summary: String,
    #[serde(default)]
    pub message: Option<String>,
    #[serde(default)]
    pub former_messages: Vec<String>,
    #[serde(default)]
    pub harm: String,
    #[serde(default)]
    pub seen: String,
    #[serde(default)]
    pub fixed_in: PackagingFile,
    #[serde(default)]
    pub fix: String,
    #[serde(default)]
    pub confirm: String,
    #[serde(default)]
    pub references: OneOrMany<String>,
    pub select: Spanned<OneOrMany<Selector>>,
    pub unless: Option<Spanned<OneOrMany<Selector>>>,
    #[serde(default)]
    pub symptom: Vec<Spanned<Symptom>>,
}

/// A fault that `triage` can name and no rule checks.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cause {
    pub id: String,
    pub summary: String,
    pub fix: String,
    #[serde(default)]
    pub references: OneOrMany<String>,
    pub symptom: Vec<Spanned<Symptom>>,
}

/// The text of a policy, with the name by which errors call it.
#[derive(Clone, Copy)]
pub struct PolicyText<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl PolicyText<'_> {
    pub fn parse(self) -> Result<File, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            format: Option<Spanned<i64>>,
        }
        let file = toml::from_str::<File>(self.text);
        // A later format may have keys that this release does not know, so it is blamed first.
        if !matches!(file, Ok(File { format: None | Some(FORMAT), .. }))
            && let Ok(Versioned { format: Some(format) }) = toml::from_str(self.text)
            && *format.get_ref() != FORMAT
        {
            let message = format!(
                "policy format {} is unknown to this release; expected {FORMAT}",
                format.get_ref()
            );
            return Err(self.error(format.span(), message));
        }
        file.map_err(|error| self.error(error.span().unwrap_or_default(), error.message()))
    }

    pub fn error(self, span: Range<usize>, message: impl Display) -> Error {
        let newlines = self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
        Error::at_line(self.name, newlines + 1, message)
    }
}
