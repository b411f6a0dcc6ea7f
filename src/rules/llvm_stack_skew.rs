use std::collections::{BTreeMap, BTreeSet};

use super::llvm_symbols_exported::exports_a_copy;
use super::{
    Check, Fact, Observation, PackageRef, PackagingFile, Reads, Rule, RuleContext, RuleOutput,
    Scope,
};
use crate::facts::file_name;
use crate::formats::Major;
use crate::formats::packaging::relations::compare_versions;
use crate::policy::Role;
use crate::severity::Severity;
use crate::stack::{Library, Member, Need};
use crate::words::listed;

pub const RULE: Rule = Rule {
    id: "llvm-stack-skew",
    severity: Severity::Warning,
    summary: "the drivers of one architecture run different LLVM majors",
    breaks: "drivers run different LLVM majors",
    checks: "The drivers of one architecture run different majors. It is one finding for each architecture, and \
        an error under the `strict` policy. It says which drivers cannot be installed together, and which bring \
        LLVM's or clang's symbols without versions. An override that names any of the drivers holds.",
    harm: "The ICD loader opens every installed driver, so one process holds several LLVMs. That is harmless \
        until a program puts one with unversioned symbols into global scope. Debian's releases ship this way.",
    seen: "Seen to be harmless through the ICD loader, and to crash with unversioned symbols in global scope.",
    fix: "Version or hide the LLVM and clang symbols that a driver brings. Moving to one major helps only if no \
        driver holds a static clang: see `llvm-option-clash`.",
    example: "",
    fixed_in: PackagingFile::Control,
    confirm: "dpkg-deb -f {deb} Depends Provides",
    references: "https://github.com/pocl/pocl/issues/46",
    reads: Reads::own(Scope::Drivers, &[Fact::HostCode]),
    check: Check::Packages(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    for &architecture in &context.stack.graph.architectures {
        let is_present = |member: &&Member| {
            member.is(Role::Driver) && member.is_on(architecture) && !member.is_superseded
        };
        let (pinned, unpinned): (Vec<&Member>, _) = context
            .stack
            .members
            .iter()
            .filter(is_present)
            .partition(|driver| driver.major.is_some());
        let mut pinned = one_major_for_each_driver(pinned);
        // It is reported on a driver with unversioned symbols, and else on the oldest LLVM.
        let unversioned = unversioned_symbols(context, &pinned, architecture);
        pinned.sort_by_key(|driver| (!unversioned.contains_key(&driver.index), driver.major));
        let involved = || pinned.iter().map(|&driver| PackageRef::from(driver)).collect();
        output.lacks(involved(), unpinned.into_iter().filter_map(Need::of).collect());
        let mut by_major: BTreeMap<Major, BTreeSet<&str>> = BTreeMap::new();
        for (major, driver) in pinned.iter().filter_map(|driver| Some((driver.major?, driver))) {
            by_major.entry(major).or_default().insert(driver.name());
        }
        if by_major.len() > 1 {
            let message =
                format!("the drivers on {architecture} run LLVM {}", listed(by_major.keys()));
            let evidence =
                by_major.iter().map(|(major, names)| format!("LLVM {major}: {}", listed(names)));
            let carriers = unversioned.iter().map(|(&driver, library)| {
                format!(
                    "{} brings unversioned symbols in {library}",
                    context.stack.members[driver].name()
                )
            });
            let observation = Observation::new(involved(), message)
                .evidence(evidence)
                .evidence([coinstallability(&pinned)])
                .evidence(carriers)
                .in_package(pinned[0]);
            output
                .observe(Observation { stack_wide: Some(architecture.to_owned()), ..observation });
        }
    }
}

/// Two versions of a driver are never installed together, and two majors within one version are
/// `llvm-major-mismatch`. So each source counts with the best pin of its newest version.
fn one_major_for_each_driver<'a>(mut packages: Vec<&'a Member<'a>>) -> Vec<&'a Member<'a>> {
    let best_pin = |member: &Member| member.pins.first().map(|pin| pin.origin);
    packages.sort_by(|one, other| {
        compare_versions(&other.package.source_version, &one.package.source_version)
            .then(best_pin(one).cmp(&best_pin(other)))
    });
    let mut majors = BTreeMap::new();
    packages.retain(|member| {
        let driver = (&member.package.source, member.component.map(|component| &component.name));
        *majors.entry(driver).or_insert(member.major) == member.major
    });
    packages
}

/// For each driver, by index, a library of its own or one that it needs with such symbols.
fn unversioned_symbols<'a>(
    context: &RuleContext<'a>,
    drivers: &[&'a Member<'a>],
    architecture: &'a str,
) -> BTreeMap<usize, &'a str> {
    let carried = |&driver: &&'a Member<'a>| {
        let (closure, own) =
            (context.stack.closure(driver, architecture), &driver.package.contents().binaries);
        let names =
            own.iter().flat_map(|user| user.elf.needed.iter().map(move |name| (name, user)));
        let needed = names.filter(|(name, _)| context.catalogue.major_of_soname(name).is_some());
        let needed =
            needed.filter_map(|(name, user)| match closure.library(name, driver, Some(user)) {
                Library::Found(_, library) => library,
                _ => None,
            });
        let library = own
            .iter()
            .chain(needed)
            .find(|it| exports_a_copy(it) && !it.elf.versions_its_symbols())?;
        Some((driver.index, file_name(&library.path)))
    };
    drivers.iter().filter_map(carried).collect()
}

fn coinstallability(drivers: &[&Member]) -> String {
    let excluding = drivers.iter().filter(|driver| !driver.package.excludes.is_empty());
    let pairs = excluding.flat_map(|one| drivers.iter().map(move |other| (one, other)));
    let clashes: BTreeSet<String> = pairs
        .filter(|(one, other)| one.major != other.major && one.package.clashes_with(other.package))
        .map(|(one, other)| {
            format!("{} with {}", one.name().min(other.name()), one.name().max(other.name()))
        })
        .collect();
    match clashes.is_empty() {
        true => "all of them can be installed together".to_owned(),
        false => format!("they can be installed together, except {}", listed(clashes)),
    }
}
