//! From the traces in code back to the flags that leave them.

use std::collections::BTreeSet;
use std::fmt;

use crate::facts::Binary;
use crate::formats::device::{Carriers, Code};
use crate::formats::logs::command_line::Invocation;
use crate::phrases::listed;
use crate::policy::{Catalogue, Flag};

#[derive(Clone)]
pub struct Trace<'a> {
    pub flag: &'a Flag,
    pub mark: Mark<'a>,
    /// The functions that carry an attribute.
    pub carriers: Option<&'a Carriers>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark<'a> {
    Attribute(&'a str),
    ModuleFlag(&'a str, &'a str),
    Symbol(&'a str),
}

impl fmt::Display for Mark<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Mark::Attribute(name) => write!(f, "attribute {name}"),
            Mark::ModuleFlag(name, value) => write!(f, "module flag {name}={value}"),
            Mark::Symbol(name) => write!(f, "reference to {name}"),
        }
    }
}

/// The flags whose effects show in a module.
pub fn traces<'a>(module: &'a Code, catalogue: &'a Catalogue) -> Vec<Trace<'a>> {
    let mut traces = Vec::new();
    for flag in &catalogue.flags {
        let is_telling = |carriers| flag.hardening || is_throughout(carriers, flag, module);
        for (name, carriers) in &module.attributes {
            if flag.attributes.matches(name) && is_telling(carriers) {
                traces.push(Trace { flag, mark: Mark::Attribute(name), carriers: Some(carriers) });
            }
        }
        let flags = module
            .flags
            .iter()
            .filter(|(name, value)| flag.module_flags.matches(&format!("{name}={value}")));
        let symbols = module.needed.iter().filter(|name| flag.symbols.matches(name));
        let marks = flags
            .map(|(name, value)| Mark::ModuleFlag(name, value))
            .chain(symbols.map(|name| Mark::Symbol(name)));
        traces.extend(marks.map(|mark| Trace { flag, mark, carriers: None }));
    }
    traces
}

/// Source code can ask for `optnone` and its like, so they betray a flag only on nearly all the
/// functions that it would mark.
fn is_throughout(carriers: &Carriers, flag: &Flag, module: &Code) -> bool {
    let spared = module.attributes.iter().filter(|(name, _)| flag.spares.matches(name));
    let markable =
        spared.fold(module.functions, |rest, (_, spared)| rest.saturating_sub(spared.count));
    carriers.count >= markable - markable / 10
}

pub fn hardening_traces<'a>(
    module: &'a Code,
    catalogue: &'a Catalogue,
) -> impl Iterator<Item = Trace<'a>> {
    traces(module, catalogue).into_iter().filter(|trace| trace.flag.hardening)
}

/// The hardening flags that a command line leaves switched on, for any of its devices.
pub fn hardening_in<'a>(invocation: &Invocation, catalogue: &'a Catalogue) -> BTreeSet<&'a str> {
    let set = catalogue.flags.iter().filter(|flag| {
        flag.hardening && invocation.option_lists().any(|options| flag.is_set_by(options))
    });
    set.map(|flag| flag.name.as_str()).collect()
}

/// The options on recorded command lines, each once and in their order.
pub fn recorded<'a>(command_lines: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let options = command_lines.into_iter().flat_map(|line| Invocation::recorded(line).options);
    options.filter(|option| seen.insert(option.clone())).collect()
}

/// The hardening that shows in an ELF file, where it belongs.
pub fn host_hardening<'a>(
    binary: &'a Binary,
    catalogue: &'a Catalogue,
) -> impl Iterator<Item = &'a str> {
    let imported =
        |flag: &&Flag| binary.elf.imports.iter().any(|symbol| flag.symbols.matches(symbol));
    let flags = catalogue.flags.iter().filter(imported).map(|flag| &flag.name);
    flags.chain(&binary.elf.marks).map(String::as_str)
}

/// The device that a compilation makes code for, if any.
pub fn device_of(invocation: &Invocation, catalogue: &Catalogue) -> Option<String> {
    let target = invocation.target.clone().filter(|triple| catalogue.is_device(triple));
    target.or_else(|| (!invocation.offload.is_empty()).then(|| listed(&invocation.offload)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inferred(functions: usize, attributes: &[(&str, usize)]) -> Vec<String> {
        let carried = |&(name, count): &(&str, usize)| {
            (name.to_owned(), Carriers { count, examples: Vec::new() })
        };
        let attributes = attributes.iter().map(carried).collect();
        let module = Code { functions, attributes, ..Code::default() };
        let policy = crate::commands::audit::load_policy(None).unwrap();
        traces(&module, &policy.catalogue).iter().map(|trace| trace.flag.name.clone()).collect()
    }

    #[test]
    fn optnone_betrays_o0_only_on_nearly_all_functions_that_can_have_it() {
        assert_eq!(inferred(100, &[("optnone", 100)]), ["-O0"]);
        assert_eq!(inferred(100, &[("optnone", 27), ("alwaysinline", 72)]), ["-O0"]);
        assert!(inferred(100, &[("optnone", 80)]).is_empty());
        assert!(inferred(100, &[("optnone", 1), ("alwaysinline", 72)]).is_empty());
    }

    #[test]
    fn one_function_betrays_hardening() {
        assert_eq!(inferred(100, &[("sspstrong", 1)]), ["-fstack-protector-strong"]);
    }
}
