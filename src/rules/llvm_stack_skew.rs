use super::llvm_symbols_exported::exports_a_copy;
use crate::formats::packaging::relations::compare_versions;

use super::prelude::*;
use crate::fault::Level;

pub const RULE: Rule = Rule {
    id: "llvm-stack-skew",
    severity: Severity::Warning,
    summary: "the drivers of one architecture run different LLVM majors",
    breaks: "drivers run different LLVM majors",
    levels: "warning or info",
    checks: "The drivers of one architecture run different LLVM majors. There is one warning for each \
        architecture. It says which drivers cannot be installed together, and which bring LLVM's \
        symbols without versions.",
    exceptions: "It is info if the upload brings no further major.\n\
        It is an error under the `strict` policy.\n\
        An override that names any of the drivers holds.",
    harm: "The ICD loader opens every installed driver, so one process holds several LLVMs. That is harmless \
        until a program puts one with unversioned symbols into global scope. Debian's releases ship this way.",
    seen: "Seen to be harmless through the ICD loader, and to crash with unversioned symbols in global scope.",
    fix: "Version or hide the LLVM and clang symbols that a driver brings. Moving to one major helps only if no \
        driver holds a static clang: see `llvm-option-clash`.",
    confirm: "dpkg-deb -f {deb} Depends Provides",
    references: "https://github.com/pocl/pocl/issues/46",
    run: &[Check::Architecture(check)],
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, architecture: &'a str, output: &mut Output<'a>) {
    let is_present =
        |it: &&Member| it.is(Role::Driver) && it.is_on(architecture) && !it.is_superseded;
    let drivers = Vec::from_iter(world.stack.packages().iter().filter(is_present));
    let may_be_pinned =
        |it: &&&Member| it.is_subject && world.ledger.may_hold(|| it.major().is_some());
    output.involved = drivers.iter().filter(may_be_pinned).map(|&it| it.into()).collect();
    let mut pinned = one_major_for_each_driver(
        world,
        drivers.into_iter().filter_map(|it| Some((it, it.major()?))).collect(),
    );
    let mut by_major: BTreeMap<Major, BTreeSet<&str>> = BTreeMap::new();
    pinned
        .iter()
        .for_each(|(driver, major)| _ = by_major.entry(*major).or_default().insert(driver.name()));
    if by_major.len() < 2 {
        return;
    }
    // It is reported on a driver with unversioned symbols, and else on the oldest LLVM.
    let carried = |&(driver, _): &(&'a Member<'a>, Major)| {
        Some((driver.index, (driver, unversioned_symbols(world, driver, architecture)?)))
    };
    let unversioned =
        world.ledger.unrecorded(|| BTreeMap::from_iter(pinned.iter().filter_map(carried)));
    pinned.sort_by_key(|(driver, major)| (!unversioned.contains_key(&driver.index), *major));
    let message = format!("the drivers on {architecture} run LLVM {}", listed(by_major.keys()));
    let wording = Wording::new(message)
        .evidence(by_major.iter().map(|(major, names)| format!("LLVM {major}: {}", listed(names))))
        .evidence([coinstallability(&pinned)])
        .evidence(unversioned.values().map(|(driver, library)| {
            format!("{} brings unversioned symbols in {library}", driver.name())
        }));
    let topic = Topic::new(pinned.iter().map(|&(it, _)| it.into()).collect())
        .shown_in(pinned[0].0)
        .stack_wide(architecture);
    let level = Level { if_old: Some(Severity::Info), ..Level::default() };
    let faults = by_major.keys().map(|&major| Fault { level, ..Fault::of(Thing::Llvm(major)) });
    output.report_alike(topic, faults, wording);
}

/// Two versions of a driver are never installed together, and two majors within one version are
/// `llvm-major-mismatch`. So each source counts with the best pin of its newest version.
fn one_major_for_each_driver<'a>(
    world: &World,
    mut packages: Vec<(&'a Member<'a>, Major)>,
) -> Vec<(&'a Member<'a>, Major)> {
    let best_pin =
        |member: &Member| world.ledger.unrecorded(|| member.pins().first().map(|pin| pin.origin));
    packages.sort_by(|(one, _), (other, _)| {
        compare_versions(&other.package.source_version, &one.package.source_version)
            .then(best_pin(one).cmp(&best_pin(other)))
    });
    let mut majors = BTreeMap::new();
    packages.retain(|&(member, major)| {
        let driver = (&member.package.source, member.component.map(|component| &component.name));
        *majors.entry(driver).or_insert(major) == major
    });
    packages
}

/// A library of the driver, or one of LLVM's that it loads, with such symbols.
fn unversioned_symbols<'a>(
    world: &World<'a>,
    driver: &'a Member<'a>,
    architecture: &'a str,
) -> Option<&'a str> {
    let linking = world.stack.closure(driver, architecture).linking();
    let is_of_llvm = |it: &Binary| {
        it.elf.soname.as_ref().is_some_and(|name| world.catalogue.major_of_soname(name).is_some())
    };
    let objects = linking
        .objects
        .iter()
        .filter(|it| it.member.index == driver.index || is_of_llvm(it.binary));
    let library = objects
        .map(|it| it.binary)
        .find(|it| exports_a_copy(it) && !it.elf.versions_its_symbols())?;
    Some(file_name(&library.path))
}

fn coinstallability(drivers: &[(&Member, Major)]) -> String {
    let mut clashes = BTreeSet::new();
    for (one, major) in drivers.iter().filter(|(driver, _)| !driver.package.excludes.is_empty()) {
        for (other, _) in drivers
            .iter()
            .filter(|(other, theirs)| theirs != major && one.package.clashes_with(&other.package))
        {
            clashes.insert(format!(
                "{} with {}",
                one.name().min(other.name()),
                one.name().max(other.name())
            ));
        }
    }
    match clashes.is_empty() {
        true => "all of them can be installed together".to_owned(),
        false => format!("they can be installed together, except {}", listed(clashes)),
    }
}
