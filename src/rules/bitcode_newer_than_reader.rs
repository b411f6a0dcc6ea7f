use super::llvm_major_mismatch::is_bound;
use super::prelude::*;

pub const RULE: Rule = Rule {
    id: "bitcode-newer-than-reader",
    severity: Severity::Error,
    summary: "bitcode is from a newer LLVM than the one that reads it",
    breaks: "kernels may fail to build: bitcode is too new",
    checks: "A driver or hipcc pulls in bitcode that a newer LLVM wrote than the one that it runs. It also \
        fires if a package that is for one LLVM ships bitcode of a newer one.",
    exceptions: "Older bitcode is fine.",
    harm: "LLVM reads older bitcode, and may refuse newer. Kernels then fail to build with an error that names a \
        `Producer:` and a `Reader:`, or with features that the back end does not know.",
    seen: "Reported in pocl issue 1179.",
    fix: "Build the bitcode with the driver's clang, or make the driver depend on a device library of its own \
        major in debian/control.",
    example: "Build-Depends: llvm-19-dev, clang-19, libclc-19-dev",
    confirm: "{module} | llvm-bcanalyzer-{llvm} --dump | grep -m1 'record string'",
    references: "https://github.com/pocl/pocl/issues/1179",
    run: &[Check::Closure(check_driver), Check::Package(check_package)],
    supplied_by: Some(|_, closure, member| {
        is_bound(closure, member) && !member.bitcode().is_empty()
    }),
    ..DEFAULTS
};

fn check_driver<'a>(world: &World<'a>, closure: &Closure<'a>, output: &mut Output<'a>) {
    let root = closure.root;
    if !root.reads_bitcode() {
        return;
    }
    let reader = closure.llvm_user().map(|(_, major)| major);
    let mut holders = closure.bound_to_llvm(reader);
    // A toolchain package is named for its major, and holds nothing newer.
    holders
        .retain(|it| (closure.is_judged_in_full() || it.is_subject) && !it.is_known_by_its_name());
    let Some(reader) = reader else {
        let has_any = world.ledger.certain(|| {
            closure.llvm_user().is_none() && holders.iter().any(|it| !it.bitcode().is_empty())
        });
        if has_any == Some(true) && world.llvm_user_of(closure).is_none() {
            output.undecided(format!("nothing says which LLVM {} runs", root.name()));
        }
        return;
    };

    for holder in holders {
        report_newer(world, topic(root, holder).in_closure(closure), root, reader, holder, output);
    }
}

/// One fault is one finding, so a package that a driver's finding names gets none of its own.
fn check_package<'a>(world: &World<'a>, member: &'a Member<'a>, output: &mut Output<'a>) {
    if !member.bitcode().is_empty()
        && let Some(own) = member.major()
    {
        report_newer(world, topic(member, member).yielding(), member, own, member, output);
    }
}

fn topic(user: &Member, holder: &Member) -> Topic {
    Topic::new(vec![user.into(), holder.into()]).key(format!(
        "{} {}",
        stem(user.name()),
        stem(holder.name())
    ))
}

fn report_newer<'a>(
    world: &World<'a>,
    topic: Topic,
    user: &'a Member<'a>,
    reader: Major,
    holder: &'a Member<'a>,
    output: &mut Output<'a>,
) {
    let all = holder.bitcode();
    let (count, pin) = (all.len(), world.ledger.unrecorded(|| user.pins().first()));
    let newer = all.into_iter().filter(|module| module.written_by() > Some(reader));
    let faults = newer.map(|it| (Fault::of_package().at(&it.place).with(holder.name()), it));
    output.report(topic, faults, move |newer| {
        let message = match user.reads_bitcode() {
            true => format!(
                "{} runs LLVM {reader} and cannot read newer bitcode in {}",
                user.name(),
                holder.name()
            ),
            false => format!("{} is for LLVM {reader} and holds newer bitcode", user.name()),
        };
        let producers = BTreeSet::from_iter(newer.iter().filter_map(|module| module.producer()));
        Wording::new(message)
            .evidence([format!(
                "{} wrote {}",
                listed(producers),
                share(newer.len(), count, "module")
            )])
            .evidence(pin)
            .in_package(holder)
            .with_tools_for(newer[0])
    });
}
