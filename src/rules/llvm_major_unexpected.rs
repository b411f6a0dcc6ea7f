use crate::stack::source_pins::SourcePins;

use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "llvm-major-unexpected",
    severity: Severity::Error,
    summary: "a driver, device library or source is not on the major given with `--expect-llvm`",
    breaks: "is not on the expected LLVM",
    checks: "With `--expect-llvm`, a driver or hipcc runs another major, or a source tree asks for one. It \
        also fires for a device library among the inputs.",
    exceptions: "A suite's device library that has its major in its name is exempt.",
    harm: "The driver was left behind in a transition, or its build picked up another LLVM than was meant.",
    seen: "It is a demand of the user's. No kernel need fail.",
    fix: "Name the expected major in Build-Depends and debian/rules, and rebuild.",
    confirm: "dpkg-deb -f {deb} Depends Provides\nreadelf -d {file} | grep NEEDED",
    references: "deb-src-control(5)",
    run: &[
        Check::Closure(check_driver),
        Check::Package(check_device_library),
        Check::Source(check_tree),
    ],
    ..DEFAULTS
};

fn check_driver<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let root = closure.root;
    let Some(expected) = world.expected_llvm.filter(|_| root.is_subject && root.reads_bitcode())
    else {
        return;
    };
    match world.ledger.search(|| closure.llvm_user()) {
        // An ICD package is not blamed beside the library that it loads.
        Answer::Found((user, major))
            if major != expected && (user.index == root.index || !user.is_subject) =>
        {
            let pin = world.ledger.unrecorded(|| user.pins().first());
            output.report_alike(
                Topic::about(root),
                Fault::of(Thing::Llvm(major)).in_each(pin.and_then(|pin| pin.path.as_ref())),
                Wording::new(format!("runs LLVM {major}, expected LLVM {expected}"))
                    .evidence(pin)
                    .in_package(user),
            );
        }

        // A damaged file may link another major than the one that is declared.
        Answer::Found((user, _)) => user.require_major(),
        Answer::Missing if !root.bitcode().is_empty() => {
            output.undecided("nothing says which LLVM it runs")
        }
        _ => {}
    }
}

fn check_device_library<'a>(world: &World<'a>, member: &'a Member<'a>, output: &mut Output<'a>) {
    let Some(expected) = world.expected_llvm.filter(|_| member.is(Role::DeviceLibrary)) else {
        return;
    };
    // A suite keeps libclc for several majors side by side.
    if member.package.listed.is_some() && world.catalogue.major_of_package(member.name()).is_some()
    {
        return;
    }
    let written_by = || member.bitcode().iter().filter_map(|it| it.written_by()).max();
    if let Some(major) = member.major().or_else(written_by).filter(|&it| it != expected) {
        let sign = member
            .pins()
            .first()
            .map_or(format!("LLVM {major} wrote its bitcode"), ToString::to_string);
        output.report_alike(
            Topic::about(member),
            [Fault::of(Thing::Llvm(major))],
            Wording::new(format!("is for LLVM {major}, expected LLVM {expected}")).evidence([sign]),
        );
    }
}

fn check_tree<'a>(world: &World<'a>, tree: &'a SourceTree, output: &mut Output<'a>) {
    let is_llvm_itself = world.catalogue.patterns(List::ToolchainSources).matches(&tree.name);
    let Some(expected) = world.expected_llvm.filter(|_| !is_llvm_itself) else { return };
    let pins = SourcePins::new(tree, world.stack);
    let mut all = pins.as_built();
    for (name, pin) in pins.of_compilers() {
        match pin {
            Some(pin) => _ = all.insert(pin),
            None => output.undecided(format!("no available package tells which LLVM {name} is")),
        }
    }
    let (open, other): (Vec<_>, Vec<_>) = all
        .iter()
        .filter(|pin| !pin.majors.contains(&expected))
        .partition(|pin| pin.is_conditional);
    for pin in open {
        output.undecided(format!("only make can tell whether this applies: {pin}"));
    }
    tree.unread_makefiles.iter().for_each(|cause| output.undecided(cause));
    let unversioned = world.catalogue.patterns(List::UnversionedPackages);
    let mut wanted = tree.build_depends.iter().flat_map(|(_, dependency)| &dependency.alternatives);
    if let Some(name) = wanted.find(|it| all.is_empty() && unversioned.matches(it.name())) {
        output.undecided(format!(
            "only a .buildinfo or --suite can tell which LLVM {} is",
            name.name()
        ));
    }
    if let Some((file, line)) = other.first().and_then(|pin| pin.place) {
        let majors = BTreeSet::from_iter(other.iter().flat_map(|pin| pin.majors.clone()));
        let pins = Vec::from_iter(other.into_iter().cloned());
        let faults = majors.into_iter().map(|it| (Fault::of(Thing::Llvm(it)).in_file(file), it));
        output.report(Topic::new(vec![tree.into()]), faults, move |majors| {
            Wording::new(format!(
                "asks for LLVM {}, expected LLVM {expected}",
                joined(majors, " and ")
            ))
            .evidence(&pins)
            .confirmed_by("sed -n {line}p {file}")
            .at(file, line)
        });
    }
}
