//! What a scan looks for in ELF files. Saved facts keep the results under these names.

use std::collections::BTreeSet;

use regex::bytes::Regex;

use crate::facts::Binary;
use crate::policy::pattern::{Pattern, Patterns, compile};
use crate::policy::{Dlopen, List, PinList, Policy, RuntimeFile};
use crate::words::joined;

pub const STATIC_LLVM: &str = "static-llvm";
pub const STATIC_CLANG: &str = "static-clang";
pub const LLVM_OPTIONS: &str = "llvm-options";
pub const CONFIGURATION: &str = "configuration";
/// libclc's SPIR-V, and the paths of each `[[runtime_file]]` that any file may name.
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

pub fn dlopen(entry: &Dlopen) -> String {
    format!("dlopen:{}", entry.name)
}

/// For a libLLVM, whether its ABI-breaking checks are on.
pub fn abi_checks(library: &Binary) -> Option<bool> {
    let [on, off] =
        [ABI_CHECKS_ON, ABI_CHECKS_OFF].map(|symbol| library.elf.exports.contains(symbol));
    (on != off).then_some(on)
}

/// All that a policy contributes to the facts of a package: as text, or compiled.
#[derive(Debug)]
pub struct Searches<R> {
    strings: Vec<StringProbe<R>>,
    pub listed_symbols: R,
    pub counted_symbols: R,
    pub device_triples: R,
    pub searched: BTreeSet<String>,
}

#[derive(Debug)]
struct StringProbe<R> {
    name: String,
    pattern: R,
    /// The paths of the only files that are searched.
    only_in: Option<R>,
}

pub type Plan = Searches<String>;
pub type Probes = Searches<Regex>;

impl Plan {
    pub fn of(policy: &Policy) -> Self {
        let catalogue = &policy.catalogue;
        let list = |list| any_of(catalogue.patterns(list).iter());
        let mut strings = Vec::new();
        let mut add = |name: &str, pattern: String, only_in: &Patterns| {
            let only_in = (!only_in.is_empty()).then(|| whole(&any_of(only_in.iter())));
            strings.extend((!pattern.is_empty()).then(|| StringProbe {
                name: name.to_owned(),
                pattern,
                only_in,
            }));
        };
        let anywhere = &Patterns::NONE;
        for pattern in catalogue.pins(PinList::StaticStrings).iter() {
            add(STATIC_LLVM, pattern.expression().to_owned(), anywhere);
        }
        add(STATIC_CLANG, list(List::ClangOptions), anywhere);
        add(LLVM_OPTIONS, list(List::LlvmOptions), anywhere);
        add(CONFIGURATION, list(List::Configurations), anywhere);
        let (general, particular): (Vec<&RuntimeFile>, _) =
            catalogue.runtime_files.iter().partition(|file| file.named_in.is_empty());
        let paths = general.iter().flat_map(|file| file.paths.iter());
        add(
            RUNTIME_PATHS,
            any_of(paths.chain(catalogue.patterns(List::LibclcSpirv).iter())),
            anywhere,
        );
        for file in particular {
            add(&runtime_file(file), any_of(file.paths.iter()), &file.named_in);
        }
        for entry in &catalogue.dlopens {
            add(&dlopen(entry), any_of(entry.sonames.iter()), &entry.named_in);
        }
        policy.markers().iter().for_each(|text| add(&marker(text), regex::escape(text), anywhere));
        let flag_symbols = any_of(catalogue.flags.iter().flat_map(|flag| flag.symbols.iter()));
        let names = strings.iter().map(|probe| probe.name.clone());
        Plan {
            searched: names.chain(catalogue.runtime_files.iter().map(runtime_file)).collect(),
            strings,
            listed_symbols: whole(&format!("{ABI_CHECKS_ON}|{ABI_CHECKS_OFF}|{flag_symbols}")),
            counted_symbols: whole(&list(List::LlvmSymbols)),
            device_triples: whole(&list(List::DeviceTriples)),
        }
    }

    pub fn compile(&self) -> Result<Probes, String> {
        let probe = |probe: &StringProbe<String>| {
            Ok(StringProbe {
                name: probe.name.clone(),
                pattern: compile(&probe.pattern)?,
                only_in: probe.only_in.as_deref().map(compile).transpose()?,
            })
        };
        Ok(Probes {
            strings: self.strings.iter().map(probe).collect::<Result<_, String>>()?,
            listed_symbols: compile(&self.listed_symbols)?,
            counted_symbols: compile(&self.counted_symbols)?,
            device_triples: compile(&self.device_triples)?,
            searched: self.searched.clone(),
        })
    }
}

impl Probes {
    /// The name and pattern of each search that the file at `path` gets.
    pub fn strings_for(&self, path: &str) -> impl Iterator<Item = (&String, &Regex)> {
        let applies = |probe: &&StringProbe<Regex>| {
            probe.only_in.as_ref().is_none_or(|paths| paths.is_match(path.as_bytes()))
        };
        self.strings.iter().filter(applies).map(|probe| (&probe.name, &probe.pattern))
    }
}

fn any_of<'a>(patterns: impl Iterator<Item = &'a Pattern>) -> String {
    joined(patterns.map(|pattern| format!("(?:{})", pattern.without_names())), "|")
}

fn whole(expression: &str) -> String {
    format!("^(?:{expression})$")
}
