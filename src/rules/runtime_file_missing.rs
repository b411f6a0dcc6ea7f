use std::collections::{BTreeMap, BTreeSet};

use super::{
    Check, Fact, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput, Scope, root_and,
};
use crate::facts::{Binary, file_name, stem};
use crate::formats::Major;
use crate::policy::pattern::with_major;
use crate::policy::{PinList, Role, RuntimeFile};
use crate::scan::probes;
use crate::severity::Severity;
use crate::stack::{Closure, Member, Need};

pub const RULE: Rule = Rule {
    id: "runtime-file-missing",
    severity: Severity::Warning,
    summary: "a driver opens a header, tool or module that is not shipped",
    breaks: "lacks a file that it opens at run time",
    checks: "A driver opens a file that its closure does not ship. Links are followed, across packages. The \
        policy's entry for the file gives the level: an error for `opencl-c-base.h` with comgr or rusticl and for \
        pocl's CPU devices and headers, and info for Clover's resource folder and the `opt` of pocl's level0 device.",
    harm: "When the driver comes to open the file, the kernel fails to build. It goes unnoticed on a developer's \
        machine, which has the whole toolchain.",
    seen: "Seen to fail for comgr's header. That pocl and rusticl open the other files of error level was seen with strace. The rest is inferred.",
    fix: "Add the package that ships the file to Depends. If that package has moved the file, rebuild against it, \
        or compile in a path without the point release.",
    example: "Depends: libclang-common-${llvm:Version}-dev, ${shlibs:Depends}",
    fixed_in: PackagingFile::Control,
    confirm: "grep -aoF -e {text} {file} | sort -u\n\
        apt-cache depends --recurse --important {package} | grep -E '^(lib)?(clang|llvm|lld|pocl|clc)' | sort",
    references: "https://github.com/pocl/pocl/issues/747\nhttps://bugs.debian.org/1120886",
    reads: Reads::own(Scope::Drivers, &[Fact::HostCode]),
    check: Check::Packages(check),
};

/// The paths that one package should ship and nothing does.
#[derive(Default)]
struct Missing<'a> {
    paths: BTreeSet<String>,
    /// The files that ask for them, each with the string that shows it.
    named_by: BTreeMap<&'a str, &'a str>,
}

fn check(context: &RuleContext, output: &mut RuleOutput) {
    for closure in context
        .closures
        .iter()
        .filter(|it| it.root.reads_bitcode() || context.owner_of(it).is_some())
    {
        for entry in &context.catalogue.runtime_files {
            if output.can_judge(closure, |member| supplies(entry, closure, member)) {
                check_entry(context, closure, entry, output);
            }
        }
    }
}

fn supplies(entry: &RuntimeFile, closure: &Closure, member: &Member) -> bool {
    match &entry.provider {
        Some(provider) => member.name() == with_major(provider, member.major),
        None => member.has_source_of(closure.root),
    }
}

/// The strings in `binary` by which `entry` applies, each with the major that it names.
fn signs<'a>(
    entry: &RuntimeFile,
    binary: &'a Binary,
    context: &RuleContext,
) -> Vec<(&'a str, Option<Major>)> {
    let catalogue = context.catalogue;
    let is_for_it = |entry: &RuntimeFile| entry.named_in.matches(&binary.path);
    let has_own_entry = |text: &str| {
        catalogue.runtime_files.iter().any(|it| is_for_it(it) && it.paths.matches(text))
    };
    let mut texts: BTreeSet<&str> = binary.found(probes::RUNTIME_PATHS).collect();
    match entry.named_in.is_empty() {
        true => texts.retain(|text| !has_own_entry(text)),
        false if is_for_it(entry) => texts.extend(binary.found(&probes::runtime_file(entry))),
        false => return Vec::new(),
    }
    let major_in = |text: &str| {
        let own = entry.paths.iter().find_map(|pattern| pattern.major_of(text));
        own.or_else(|| catalogue.pins(PinList::Paths).major_of(text.trim_start_matches('/')))
    };
    let named = texts
        .into_iter()
        .filter(|text| entry.paths.matches(text))
        .map(|text| (text, major_in(text)));
    let linked = binary
        .elf
        .needed
        .iter()
        .filter_map(|name| Some((name.as_str(), Some(entry.links.major_of(name)?))));
    named.chain(linked).collect()
}

fn check_entry(
    context: &RuleContext,
    closure: &Closure,
    entry: &RuntimeFile,
    output: &mut RuleOutput,
) {
    let root = closure.root;
    let binaries = &root.package.contents().binaries;
    if entry.named_in.is_empty()
        || binaries.iter().any(|binary| entry.named_in.matches(&binary.path))
    {
        output.lacks_search(root, &probes::runtime_file(entry), &entry.name);
    }
    let mut by_major: BTreeMap<Option<Major>, Missing> = BTreeMap::new();
    for binary in binaries {
        for (sign, major) in signs(entry, binary, context) {
            let major = major.or(root.major);
            let opened = entry
                .opens
                .iter()
                .map(|path| with_major(path, major).replace("{name}", file_name(sign)));
            let opened =
                opened.flat_map(|path| closure.loader(Some(binary)).expanded(&path, Some(binary)));
            for path in opened.chain(entry.opens.is_empty().then(|| sign.to_owned())) {
                if !closure.tree.has(&path) {
                    let missing = by_major.entry(major).or_default();
                    missing.paths.insert(path);
                    missing.named_by.entry(&binary.path).or_insert(sign);
                }
            }
        }
    }
    for (major, missing) in by_major {
        let provider = entry.provider.as_ref().map(|provider| with_major(provider, major));
        let is_provider = |name: &str| provider.as_ref().is_none_or(|provider| provider == name);
        let involved = root_and(closure, |member| {
            supplies(entry, closure, member) && is_provider(member.name())
        });
        let is_likely = |need: &Need| {
            if provider.is_some() { is_provider(need.name) } else { need.is(Role::Driver) }
        };
        if output.lacks_likeliest(involved.clone(), closure.needs(), is_likely) {
            continue;
        }
        let message = match &provider {
            Some(provider) if involved.len() > 1 => {
                format!("{} names a path that {provider} does not ship", root.name())
            }
            Some(provider) => {
                format!("{} names a path from {provider} and does not pull it in", root.name())
            }
            None => format!("{} opens files that are not shipped ({})", root.name(), entry.name),
        };
        // Entries for one provider are one fault, and keep the key that the first release gave it.
        let general = context
            .catalogue
            .runtime_files
            .iter()
            .find(|it| it.named_in.is_empty() && it.provider == entry.provider);
        let kind = general.filter(|_| !entry.named_in.is_empty()).unwrap_or(entry);
        output.observe(
            Observation::new(involved, message)
                .key(format!("{} {}", stem(root.name()), kind.name))
                .severity(entry.severity)
                .breaks(entry.effect.clone())
                .inferred()
                .evidence(missing.paths.iter().map(|path| format!("not shipped: {path}")))
                .in_closure(closure)
                .text(missing.named_by.values().next().unwrap_or(&""))
                .files(missing.named_by.keys()),
        );
    }
}
