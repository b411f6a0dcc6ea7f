use std::collections::{BTreeMap, BTreeSet};

use super::{
    Check, Fact, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput, Scope, root_and,
};
use crate::facts::{Binary, file_name, stem};
use crate::scan::probes;
use crate::severity::Severity;
use crate::stack::{Closure, Library, Member};
use crate::words::{abridged, listed};

pub const RULE: Rule = Rule {
    id: "library-unresolved",
    severity: Severity::Error,
    summary: "a library that a file needs or loads is not pulled in",
    breaks: "fails to load a library that it needs",
    checks: "An ELF file of a stack package needs a library, or loads one that the policy lists as required, and \
        ld.so would not find it in the package's closure. Base libraries are assumed, and so is one that a direct \
        dependency is named for and that is not at hand. LLVM's libraries belong to `llvm-dependency-missing`.",
    harm: "Where nothing else has installed the library, the driver fails to load or to compile.",
    seen: "Seen to fail: sid's ocloc cannot compile without libigc and libigdfcl.",
    fix: "Add the library's package to Depends by hand if it is loaded with dlopen, which dh_shlibdeps cannot see. \
        If it is in a private folder, give the file a RUNPATH.",
    example: "Depends: libigc2, libigdfcl2, ${shlibs:Depends}",
    fixed_in: PackagingFile::Control,
    confirm: "grep -aoF -e {text} {file}\nreadelf -d {file} | grep -E 'NEEDED|PATH'\ndpkg-deb -f {deb} Depends",
    references: "ld.so(8)",
    reads: Reads::own(Scope::Stack, &[Fact::HostCode, Fact::Loading]),
    check: Check::Packages(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    for closure in context.closures.iter().filter(|closure| context.is_in_stack(closure)) {
        let root = closure.root;
        // Only a direct dependency can have moved or renamed a library that the root asks for.
        let supplies = |member: &Member| {
            member.package.contents().binaries.iter().any(|binary| binary.elf.soname.is_some())
                && !context.catalogue.is_llvm_library(member.name())
                && closure.direct_dependencies().any(|direct| direct.index == member.index)
        };
        if !output.can_judge(closure, supplies) {
            continue;
        }
        let mut missing: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        // Without its search paths a file cannot be judged, and the audit says so.
        for binary in root.package.contents().binaries.iter().filter(|it| it.elf.loading.is_some())
        {
            for name in wanted_by(binary, root, context, output) {
                if matches!(closure.library(name, root, Some(binary)), Library::Missing) {
                    missing.entry(name).or_default().insert(&binary.path);
                }
            }
        }
        if !missing.is_empty() {
            let is_about_it = |member: &Member| {
                let mut libraries = member
                    .package
                    .contents()
                    .binaries
                    .iter()
                    .filter_map(|it| it.elf.soname.as_ref());
                supplies(member)
                    && libraries.any(|soname| missing.keys().any(|name| same_library(name, soname)))
            };
            let involved = root_and(closure, is_about_it);
            if let Some(list) = closure.loader(None).unread_search_list() {
                output.undecided(involved, format!("{list} may name more folders for ld.so"));
            } else if !output.lacks_likeliest(involved.clone(), closure.all_needs(), |need| {
                missing.keys().any(|name| need.is_named_for(name))
            }) {
                output.observe(observation(closure, involved, &missing));
            }
        }
    }
}

fn wanted_by<'a>(
    binary: &'a Binary,
    root: &Member,
    context: &RuleContext,
    output: &mut RuleOutput,
) -> Vec<&'a str> {
    let mut names: Vec<&str> = binary.elf.needed.iter().map(String::as_str).collect();
    names.retain(|name| context.catalogue.llvm_library(name).is_none());
    for entry in
        context.catalogue.dlopens.iter().filter(|entry| entry.named_in.matches(&binary.path))
    {
        output.lacks_search(root, &probes::dlopen(entry), &entry.name);
        names.extend(binary.found(&probes::dlopen(entry)));
    }
    names
}

/// Whatever their versions.
fn same_library(one: &str, other: &str) -> bool {
    one.split(".so").next() == other.split(".so").next()
}

fn observation(
    closure: &Closure,
    involved: Vec<super::PackageRef>,
    missing: &BTreeMap<&str, BTreeSet<&str>>,
) -> Observation {
    let names = listed(missing.keys());
    let evidence = missing.iter().map(|(name, users)| {
        let mut paths = closure.members().flat_map(|member| member.package.contents().paths());
        let place = match paths.find(|path| file_name(path) == *name) {
            Some(path) => format!("is at /{path}, where the loader does not find it"),
            None => "is in no package that it pulls in".to_owned(),
        };
        format!(
            "{name}, which {} asks for, {place}",
            abridged(users.iter().map(|it| file_name(it)), 3)
        )
    });
    Observation::new(involved, format!("{} cannot load {names}", closure.root.name()))
        .key(stem(closure.root.name()))
        .breaks(Some(format!("fails to load {names}")))
        .evidence(evidence)
        .in_closure(closure)
        .text(missing.keys().next().unwrap_or(&""))
        .files(missing.values().flatten())
}
