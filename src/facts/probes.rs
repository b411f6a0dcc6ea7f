//! What a scan looks for in ELF files. Saved facts keep the results under these names.

use std::collections::BTreeSet;

use regex::bytes::Regex;

use crate::policy::pattern::{Pattern, compile};
use crate::policy::{List, PinList, Policy, RuntimeFile};
use crate::words::joined;

pub const STATIC_LLVM: &str = "static-llvm";
pub const CONFIGURATION: &str = "configuration";
/// The paths of every `[[runtime_file]]` and of libclc's SPIR-V, found in one pass.
pub const RUNTIME_PATHS: &str = "runtime-paths";

/// Of these two, libLLVM defines the one that says how it was built, and its users import it.
pub const ABI_CHECKS_ON: &str = "_ZN4llvm23EnableABIBreakingChecksE";
pub const ABI_CHECKS_OFF: &str = "_ZN4llvm24DisableABIBreakingChecksE";

pub fn marker(text: &str) -> String {
    format!("marker:{text}")
}

pub fn runtime_file(file: &RuntimeFile) -> String {
    format!("runtime-file:{}", file.name)
}

/// All that a policy contributes to the facts of a package, as regular expressions.
#[derive(Debug)]
pub struct Plan {
    strings: Vec<(String, String)>,
    listed_symbols: String,
    counted_symbols: String,
    searched: BTreeSet<String>,
}

pub struct Probes {
    pub strings: Vec<(String, Regex)>,
    pub listed_symbols: Regex,
    pub counted_symbols: Regex,
    pub searched: BTreeSet<String>,
}

impl Plan {
    pub fn of(policy: &Policy) -> Self {
        let catalogue = &policy.catalogue;
        let static_strings = catalogue.pins(PinList::StaticStrings).iter();
        let mut strings: Vec<_> = static_strings
            .map(|pattern| (STATIC_LLVM.to_owned(), pattern.expression().to_owned()))
            .collect();
        strings.push((
            CONFIGURATION.to_owned(),
            any_of(catalogue.patterns(List::Configurations).iter()),
        ));
        let runtime_paths = catalogue.runtime_files.iter().flat_map(|file| file.paths.iter());
        strings.push((
            RUNTIME_PATHS.to_owned(),
            any_of(runtime_paths.chain(catalogue.patterns(List::LibclcSpirv).iter())),
        ));
        strings
            .extend(policy.markers().into_iter().map(|text| (marker(text), regex::escape(text))));
        let flag_symbols = any_of(catalogue.flags.iter().flat_map(|flag| flag.symbols.iter()));
        let names = strings.iter().map(|(name, _)| name.clone());
        Plan {
            searched: names.chain(catalogue.runtime_files.iter().map(runtime_file)).collect(),
            strings,
            listed_symbols: format!("^(?:{ABI_CHECKS_ON}|{ABI_CHECKS_OFF}|{flag_symbols})$"),
            counted_symbols: format!(
                "^(?:{})$",
                any_of(catalogue.patterns(List::LlvmSymbols).iter())
            ),
        }
    }

    pub fn compile(&self) -> Result<Probes, String> {
        let strings =
            self.strings.iter().map(|(name, expression)| Ok((name.clone(), compile(expression)?)));
        Ok(Probes {
            strings: strings.collect::<Result<_, String>>()?,
            listed_symbols: compile(&self.listed_symbols)?,
            counted_symbols: compile(&self.counted_symbols)?,
            searched: self.searched.clone(),
        })
    }
}

fn any_of<'a>(patterns: impl Iterator<Item = &'a Pattern>) -> String {
    joined(patterns.map(|pattern| format!("(?:{})", pattern.expression())), "|")
}
