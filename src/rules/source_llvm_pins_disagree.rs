use super::prelude::*;
use crate::stack::source_pins::{SourcePin, SourcePins, common};

pub const RULE: Rule = Rule {
    id: "source-llvm-pins-disagree",
    severity: Severity::Error,
    summary: "debian/control, debian/rules and the build name different majors",
    breaks: "its packaging names two LLVM majors",
    checks: "Build-Depends, debian/rules and the built packages name different LLVM majors for one \
        architecture. The makefiles that debian/rules includes count too, and a .buildinfo tells which \
        major `llvm-dev` was.",
    exceptions: "Architecture lists and tests of `DEB_HOST_ARCH` are honoured.\n\
        debian/rules is never run, so a major under any other condition is unchecked if it differs.\n\
        LLVM's own source packages are exempt.",
    harm: "A clean build fails, or silently uses another LLVM than the one that was tested.",
    seen: "Inferred.",
    fix: "Name the major once, and derive the other places from it. If the packages are from an older build, rebuild.",
    example: "LLVM_VERSION := $(shell sed -nE 's/.*\\bllvm-([0-9]+)-dev.*/\\1/p' debian/control)",
    fixed_in: PackagingFile::Rules,
    confirm: "grep -niE '(llvm|clang|libclc)[a-z_ :?=-]*[0-9]' debian/control debian/rules",
    references: "deb-src-control(5)",
    run: &[Check::Source(check)],
    ..DEFAULTS
};

fn check<'a>(world: &World<'a>, tree: &'a SourceTree, output: &mut Output<'a>) {
    if world.catalogue.patterns(List::ToolchainSources).matches(&tree.name) {
        return;
    }
    tree.unread_makefiles.iter().for_each(|cause| output.undecided(cause));
    let pins = SourcePins::new(tree, world.stack);
    let mut disagreeing: BTreeMap<&str, Vec<SourcePin>> = BTreeMap::new();
    for architecture in tree.built_on() {
        let (conditional, decided): (Vec<SourcePin>, _) =
            pins.on(architecture).into_iter().partition(|pin| pin.is_conditional);
        let Some(majors) = common(&decided) else { continue };
        if majors.is_empty() {
            disagreeing.insert(architecture, decided);
            continue;
        }
        for pin in conditional.iter().filter(|pin| pin.majors.is_disjoint(&majors)) {
            output.undecided(format!("only make can tell whether this applies: {pin}"));
        }
    }
    if !disagreeing.is_empty() {
        report(tree, &disagreeing, output);
    }
}

fn report(tree: &SourceTree, disagreeing: &BTreeMap<&str, Vec<SourcePin>>, output: &mut Output) {
    let pins: BTreeSet<&SourcePin> = disagreeing.values().flatten().collect();
    // The likeliest mistake is the line with which the fewest others agree.
    let mut support: BTreeMap<Major, usize> = BTreeMap::new();
    pins.iter()
        .flat_map(|pin| &pin.majors)
        .for_each(|&major| *support.entry(major).or_default() += 1);
    let mut ranked: Vec<&SourcePin> = pins.into_iter().collect();
    ranked.sort_by_cached_key(|pin| pin.majors.iter().map(|major| support[major]).max());

    let scope = if disagreeing.len() == tree.built_on().count() {
        String::new()
    } else {
        format!(" on {}", listed(disagreeing.keys()))
    };
    let message = format!("the packaging names LLVM {}{scope}", joined(support.keys(), " and "));
    let places = || ranked.iter().filter_map(|pin| pin.place);
    let mut wording = Wording::new(message).evidence(&ranked);
    if let Some((file, line)) = places().next() {
        wording = wording.at(file, line);
    }
    let faults = Fault::of_package().in_each(places().map(|(file, _)| file));
    output.report_alike(Topic::new(vec![tree.into()]), faults, wording);
}
