use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "llvm-major-mismatch",
    severity: Severity::Error,
    summary: "one driver or device library is tied to two LLVM majors",
    breaks: "mixes parts of two LLVM majors",
    checks: "One driver or device library is tied to two LLVM majors, by itself or by what it pulls in. \
        Names, paths, relations, sonames, symbol versions, a static LLVM and pocl's configuration each \
        tie a package to a major.",
    exceptions: "The LLVM that wrote its bitcode does not count.\n\
        Nor does what LLVM's own packages depend on.",
    harm: "The driver gets a library, header or device library that was made for another LLVM. Kernels then fail \
        to build, or two LLVMs meet in one process.",
    seen: "Inferred.",
    fix: "Take every versioned name in debian/control from one major, through a substitution variable, and rebuild.",
    example: "Depends: libclc-${llvm:Version}, ${shlibs:Depends}\n\n\
        override_dh_gencontrol:\n\tdh_gencontrol -- -Vllvm:Version=$(LLVM_VERSION)",
    confirm: "dpkg-deb -f {deb} Depends Provides Built-Using\nreadelf -d {file} | grep NEEDED",
    references: "deb-substvars(5)",
    run: &[Check::Closure(check)],
    supplied_by: Some(|_, closure, member| is_bound(closure, member)),
    ..DEFAULTS
};

/// Whether a member must suit the LLVM of the root.
pub fn is_bound(closure: &Closure, member: &Member) -> bool {
    let major = || closure.llvm_user().map(|(_, major)| major);
    closure.root.role.is_some_and(|it| it != Role::Toolchain)
        && closure
            .stack
            .ledger
            .unrecorded(|| closure.bound_to_llvm(major()))
            .iter()
            .any(|it| it.index == member.index)
}

fn check<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let root = closure.root;
    if !root.reads_bitcode() && !root.is(Role::DeviceLibrary) {
        return;
    }
    let user = closure.llvm_user();
    let mut bound = closure.bound_to_llvm(user.map(|(_, major)| major));
    if !root.is_subject {
        bound.retain(|it| it.is_subject || it.known_major().is_some());
    }
    let Some((user, major)) = user else {
        // A package that is not read may be the one with the pin.
        return bound.iter().for_each(|member| member.require_major());
    };
    // A device library is only named with its direct dependencies, and is not at fault for them.
    if !root.reads_bitcode() {
        bound = closure
            .dependencies_of(root)
            .filter(|it| it.role.is_some() && world.ledger.unrecorded(|| it.major()).is_some())
            .collect();
    }
    // For a dependency that nothing meets, the relation is the pin.
    bound.retain(|member| member.major().is_some_and(|other| other != major) && !member.is_unmet());
    let pins = world.ledger.unrecorded(|| root.pins());
    let stray = Vec::from_iter(pins.iter().filter(|pin| !pin.majors.contains(&major)));
    if stray.is_empty() && (bound.is_empty() || !root.reads_bitcode()) {
        return;
    }
    let odd = Vec::from_iter(bound.iter().filter_map(|&member| Some((member, member.major()?))));
    let others: BTreeSet<Major> = stray
        .iter()
        .flat_map(|pin| pin.majors.clone())
        .chain(odd.iter().map(|(_, it)| *it))
        .collect();

    let deciding =
        world.ledger.unrecorded(|| user.pins()).iter().find(|pin| pin.majors.contains(&major));
    let own_files = deciding
        .iter()
        .chain(&stray)
        .filter(|pin| pin.origin.is_linked() && user.index == root.index);
    let own_files = BTreeSet::from_iter(own_files.filter_map(|pin| pin.path.as_ref()));
    let faults = others.into_iter().flat_map(|other| {
        Fault::of(Thing::Llvm(other)).in_each(&own_files).into_iter().map(move |it| (it, other))
    });
    let topic = Topic::new([root].iter().chain(&bound).map(|&it| it.into()).collect())
        .key(stem(root.name()))
        .in_closure(closure);
    output.report(topic, faults, move |others| {
        let names = joined(BTreeSet::from_iter(others), " and ");
        let odd = odd.iter().filter(|(_, major)| others.contains(major));
        Wording::new(format!("{} is on LLVM {major} and also tied to LLVM {names}", root.name()))
            .evidence(deciding)
            .evidence(stray.iter().filter(|pin| others.iter().any(|it| pin.majors.contains(it))))
            .evidence(odd.map(|(member, major)| {
                format!("LLVM {major}: {}, which it pulls in", member.name())
            }))
    });
}
