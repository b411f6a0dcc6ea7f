//! What a log shows when a rule or a cause is at fault.

use std::fmt;

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::catalogue::{Catalogue, List, Role};
use super::one_or_many::OneOrMany;
use super::pattern::{self, Pattern};
use super::raw::{self, PolicyText};
use crate::error::Error;
use crate::formats::Major;
use crate::formats::logs::crash_log::is_quotation_mark;
use crate::phrases::joined;

/// All the conditions that are given must hold.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Symptom {
    /// Filled in for a symptom that stands inside its rule.
    pub rule: Option<Spanned<String>>,
    /// Literal phrases, anywhere in the log.
    pub all: OneOrMany<String>,
    pub any: OneOrMany<String>,
    pub none: OneOrMany<String>,
    /// The kinds of thing that a tool must complain of.
    pub missing: OneOrMany<Thing>,
    pub too_old: OneOrMany<Thing>,
    pub doubled: OneOrMany<Thing>,
    /// Matches the whole name in that complaint, or its last component.
    pub name: LinePatterns,
    /// Found in a line: in that of the complaint, if one is required.
    pub line: LinePatterns,
    /// Rules out the line in which it is found, and no other.
    pub unless: LinePatterns,
    /// Found anywhere in the log.
    pub context: LinePatterns,
    /// Takes only the messages that no other symptom matches.
    pub general: bool,
    /// Counts only if nothing else in the log matches.
    pub last_resort: bool,
    /// A log that names only other majors does not match.
    pub llvm: OneOrMany<Major>,
    pub two_llvms: bool,
    pub newer_producer: bool,
    pub note: Option<String>,
}

/// The kinds of thing that a tool's message can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Thing {
    Library,
    /// The `NAME` of `-lNAME`.
    LinkLibrary,
    /// A symbol or a symbol version.
    Symbol,
    Header,
    File,
    Program,
    CmakePackage,
    PkgConfigPackage,
    Package,
    /// Code or data for a GPU.
    Gpu,
    /// A compiler's support for a processor.
    Processor,
    LlvmOption,
}

/// Alternative regular expressions for a log. Only `triage` pays for compiling them.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct LinePatterns(OneOrMany<String>);

impl Symptom {
    pub fn rule(&self) -> &str {
        self.rule.as_ref().map_or("", |rule| rule.get_ref())
    }

    pub fn requires_complaint(&self) -> bool {
        !(self.missing.is_empty() && self.too_old.is_empty() && self.doubled.is_empty())
    }

    pub(super) fn is_empty(&self) -> bool {
        let mut texts = self.all.iter().chain(self.any.iter()).chain(self.line.0.iter()).peekable();
        let has_texts = texts.peek().is_some();
        texts.any(|text| text.trim().is_empty())
            || !(has_texts || self.requires_complaint() || self.two_llvms || self.newer_producer)
    }

    /// What is wrong with its patterns.
    fn check(&self, catalogue: &Catalogue) -> Result<(), String> {
        if !self.name.is_empty() && !self.requires_complaint() {
            return Err("expected `missing`, `too_old` or `doubled` with `name`".to_owned());
        }
        if !self.unless.is_empty() && self.line.is_empty() && !self.requires_complaint() {
            return Err("expected a `line` with `unless`; `none` rules out phrases".to_owned());
        }
        for patterns in [&self.name, &self.line, &self.unless, &self.context] {
            if let Some(expression) = patterns.expression(catalogue) {
                log_pattern(&expression)?;
            }
        }
        Ok(())
    }
}

impl LinePatterns {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// One expression for all, with the policy's lists in place of their placeholders.
    pub fn expression(&self, catalogue: &Catalogue) -> Option<String> {
        if self.is_empty() {
            return None;
        }
        let mut expression = any_of(self.0.iter().cloned());
        for (placeholder, alternatives) in PLACEHOLDERS {
            if expression.contains(placeholder) {
                expression = expression.replace(placeholder, &any_of(alternatives(catalogue)));
            }
        }
        Some(expression)
    }
}

type Alternatives = fn(&Catalogue) -> Vec<String>;

const PLACEHOLDERS: [(&str, Alternatives); 6] = [
    ("{driver}", drivers),
    ("{device_triple}", |catalogue| list(catalogue, List::DeviceTriples)),
    ("{hip_runtime}", |catalogue| list(catalogue, List::HipRuntime)),
    ("{llvm_library}", |catalogue| {
        let sonames = catalogue.llvm_libraries.iter().flat_map(|it| it.sonames.iter());
        sonames.map(|it| it.without_names()).collect()
    }),
    ("{stack_package}", stack_packages),
    ("{gpu_stack}", |catalogue| {
        let libraries = any_of(list(catalogue, List::GpuLibraries));
        let packages = any_of(stack_packages(catalogue));
        let mut all = vec![format!("(?i:{libraries})"), format!(r"\b{packages}\b")];
        all.extend(drivers(catalogue));
        all.extend(list(catalogue, List::GpuWords));
        all
    }),
];

fn drivers(catalogue: &Catalogue) -> Vec<String> {
    let drivers = catalogue.components.iter().filter(|it| it.kind == Role::Driver);
    drivers.flat_map(|it| it.seen_as.iter()).map(|phrase| regex::escape(phrase)).collect()
}

fn stack_packages(catalogue: &Catalogue) -> Vec<String> {
    let packages = catalogue.components.iter().flat_map(|it| it.packages.iter());
    packages.map(Pattern::without_names).collect()
}

fn list(catalogue: &Catalogue, list: List) -> Vec<String> {
    catalogue.patterns(list).iter().map(Pattern::without_names).collect()
}

fn any_of(alternatives: impl IntoIterator<Item = String>) -> String {
    format!("(?:{})", joined(alternatives.into_iter().map(|it| format!("(?:{it})")), "|"))
}

/// Compiles an expression for the plain form of a log. A space matches a line break too, since mail
/// wraps lines, and quotation marks are ignored. `^`, `$` and `.` go by lines.
pub fn log_pattern(expression: &str) -> Result<Regex, String> {
    let expression = expression.replace(is_quotation_mark, "").replace(' ', r"\s");
    let built = RegexBuilder::new(&expression).unicode(false).multi_line(true).build();
    built.map_err(|error| pattern::compile(&expression).err().unwrap_or(error.to_string()))
}

/// Refuses a user's file with a pattern that `triage` could not compile.
pub(super) fn check_patterns(
    file: &raw::File,
    catalogue: &Catalogue,
    source: PolicyText,
) -> Result<(), Error> {
    let of_rules = file.rule.iter().flat_map(|rule| &rule.symptom);
    let of_causes = file.cause.iter().flat_map(|cause| &cause.symptom);
    for symptom in file.symptom.iter().chain(of_rules).chain(of_causes) {
        symptom.get_ref().check(catalogue).map_err(|it| source.error(symptom.span(), it))?;
    }
    for form in &file.complaint {
        form.get_ref().pattern().map_err(|it| source.error(form.span(), it))?;
    }
    Ok(())
}

impl fmt::Display for Thing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Thing::Library => "library",
            Thing::LinkLibrary => "link library",
            Thing::Symbol => "symbol",
            Thing::Header => "header",
            Thing::File => "file",
            Thing::Program => "program",
            Thing::CmakePackage => "CMake package",
            Thing::PkgConfigPackage => "pkg-config package",
            Thing::Package => "package",
            Thing::Gpu => "code or data for",
            Thing::Processor => "compiler's support for",
            Thing::LlvmOption => "LLVM option",
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_pattern_of_the_default_policy_compiles() {
        let policy = crate::commands::audit::load_policy(None).unwrap();
        for symptom in
            policy.symptoms.iter().chain(policy.causes.iter().flat_map(|it| &it.symptoms))
        {
            assert_eq!(symptom.check(&policy.catalogue), Ok(()));
        }
        policy.complaints.iter().for_each(|form| assert_eq!(form.pattern().err(), None));
    }
}
