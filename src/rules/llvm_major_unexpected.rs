use std::collections::BTreeSet;

use super::{Check, Fact, Observation, PackagingFile, Reads, Rule, RuleContext, RuleOutput, Scope};
use crate::facts::BitcodeModule;
use crate::formats::Major;
use crate::policy::{List, Role};
use crate::severity::Severity;
use crate::stack::source_pins::SourcePins;
use crate::words::joined;

pub const RULE: Rule = Rule {
    id: "llvm-major-unexpected",
    severity: Severity::Error,
    summary: "a driver, device library or source is not on the major given with `--expect-llvm`",
    breaks: "is not on the expected LLVM",
    checks: "`--expect-llvm` is given, and a driver or hipcc runs another major, or a source tree asks \
        for one. So does a device library among the inputs, unless a suite lists it under a name with its major.",
    harm: "The driver was left behind in a transition, or its build picked up another LLVM than was meant.",
    seen: "It is a demand of the user's. No kernel need fail.",
    fix: "Name the expected major in Build-Depends and debian/rules, and rebuild.",
    example: "",
    fixed_in: PackagingFile::Control,
    confirm: "dpkg-deb -f {deb} Depends Provides\nreadelf -d {file} | grep NEEDED",
    references: "deb-src-control(5)",
    reads: Reads::own(Scope::Stack, &[Fact::HostCode]),
    check: Check::PackagesAndSources(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    let Some(expected) = context.expected_llvm else { return };
    check_device_libraries(context, expected, output);
    check_trees(context, expected, output);
    for closure in context.subject_closures().filter(|closure| closure.root.reads_bitcode()) {
        let root = closure.root;
        let Some((runner, major)) = closure.runner() else {
            if !output.lacks(vec![root.into()], closure.needs())
                && !root.package.contents().bitcode.is_empty()
            {
                output.undecided(vec![root.into()], "nothing says which LLVM it runs");
            }
            continue;
        };
        // An ICD package is not blamed beside the library that it loads.
        if major != expected && (runner.index == root.index || !runner.is_subject) {
            let pin = runner.pins.first();
            let observation =
                Observation::about(root, format!("runs LLVM {major}, expected LLVM {expected}"));
            output.observe(
                observation
                    .evidence(pin)
                    .in_package(runner)
                    .files(pin.and_then(|pin| pin.path.as_ref())),
            );
        }
    }
}

fn check_device_libraries(context: &RuleContext, expected: Major, output: &mut RuleOutput) {
    for member in context.subjects().iter().filter(|member| member.is(Role::DeviceLibrary)) {
        // A suite keeps libclc for several majors side by side.
        let is_one_of_many = member.package.listed.is_some()
            && context.catalogue.major_of_package(member.name()).is_some();
        let written_by =
            || member.package.contents().bitcode.iter().filter_map(BitcodeModule::written_by).max();
        if let Some(major) =
            member.major.or_else(written_by).filter(|&it| it != expected && !is_one_of_many)
        {
            let sign = member
                .pins
                .first()
                .map_or(format!("LLVM {major} wrote its bitcode"), ToString::to_string);
            output.observe(
                Observation::about(
                    member,
                    format!("is for LLVM {major}, expected LLVM {expected}"),
                )
                .evidence([sign]),
            );
        }
    }
}

fn check_trees(context: &RuleContext, expected: Major, output: &mut RuleOutput) {
    let own_sources = context.catalogue.patterns(List::ToolchainSources);
    let unversioned = context.catalogue.patterns(List::UnversionedPackages);
    for tree in
        context.stack.inventory.sources.iter().filter(|tree| !own_sources.matches(&tree.name))
    {
        let pins = SourcePins::new(tree, context.stack);
        let mut all = pins.as_built();
        for (name, pin) in pins.of_compilers() {
            match pin {
                Some(pin) => _ = all.insert(pin),
                None => output.undecided(
                    vec![tree.into()],
                    format!("nothing at hand tells which LLVM {name} is"),
                ),
            }
        }
        let (open, other): (Vec<_>, Vec<_>) = all
            .iter()
            .filter(|pin| !pin.majors.contains(&expected))
            .partition(|pin| pin.is_conditional);
        open.iter().for_each(|pin| {
            output.undecided(
                vec![tree.into()],
                format!("only make can tell whether this applies: {pin}"),
            )
        });
        let mut wanted =
            tree.build_depends.iter().flat_map(|(_, dependency)| &dependency.alternatives);
        if let Some(name) = wanted.find(|it| all.is_empty() && unversioned.matches(it.name())) {
            output.undecided(
                vec![tree.into()],
                format!("only a .buildinfo or --suite can tell which LLVM {} is", name.name()),
            );
        }
        if let Some((file, line)) = other.first().and_then(|pin| pin.place) {
            let majors: BTreeSet<&Major> = other.iter().flat_map(|pin| &pin.majors).collect();
            let message =
                format!("asks for LLVM {}, expected LLVM {expected}", joined(majors, " and "));
            let observation =
                Observation::new(vec![tree.into()], message).evidence(other).files([file]);
            output.observe(observation.confirmed_by("sed -n {line}p {file}").at(file, line));
        }
    }
}
