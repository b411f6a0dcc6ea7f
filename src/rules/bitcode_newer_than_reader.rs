use std::collections::{BTreeSet, HashSet};

use super::{
    Check, Fact, Observation, PackageRef, PackagingFile, Reads, Rule, RuleContext, RuleOutput,
    Scope,
};
use crate::facts::{BitcodeModule, stem};
use crate::formats::Major;
use crate::policy::Role;
use crate::severity::Severity;
use crate::stack::{Closure, Member};
use crate::words::{listed, share};

pub const RULE: Rule = Rule {
    id: "bitcode-newer-than-reader",
    severity: Severity::Error,
    summary: "bitcode is from a newer LLVM than the one that reads it",
    breaks: "kernels may fail to build: bitcode is too new",
    checks: "Bitcode in the closure of a driver or of hipcc, at any depth, was written by a newer major than that \
        runs. Or a package's bitcode is newer than the major that the package itself is pinned to. Older bitcode \
        is fine.",
    harm: "LLVM reads older bitcode, and may refuse newer. Kernels then fail to build with an error that names a \
        `Producer:` and a `Reader:`, or with features that the back end does not know.",
    seen: "Reported in pocl issue 1179.",
    fix: "Build the bitcode with the driver's clang, or make the driver depend on a device library of its own \
        major in debian/control.",
    example: "Build-Depends: llvm-19-dev, clang-19, libclc-19-dev",
    fixed_in: PackagingFile::Control,
    confirm: "{module} | llvm-bcanalyzer-{llvm} --dump | grep -m1 'record string'",
    references: "https://github.com/pocl/pocl/issues/1179",
    reads: Reads {
        of: Scope::Any,
        own: &[Fact::Modules, Fact::HostCode],
        closure: &[Fact::Modules],
    },
    check: Check::Packages(check),
};

fn check(context: &RuleContext, output: &mut RuleOutput) {
    let mut reported = HashSet::new();
    for closure in context.driver_closures() {
        let reader = closure.runner().map(|(_, major)| major);
        let members = closure.share(reader);
        let Some(reader) = reader else {
            note_unknown_reader(context, closure, &members, output);
            continue;
        };
        for holder in members {
            // A toolchain package is named for its major, and holds nothing newer.
            let mut needs = closure.needs_of(holder);
            needs.retain(|need| !holder.is(Role::Toolchain) && !need.is(Role::Toolchain));
            output.lacks(vec![closure.root.into(), holder.into()], needs);
            if let Some(observation) = newer_bitcode(closure.root, reader, holder) {
                reported.insert(holder.index);
                output.observe(observation.evidence(closure.assumption()));
            }
        }
    }
    // One fault is one finding, so a package that a driver's finding names gets none of its own.
    for member in context.subjects().iter().filter(|member| !reported.contains(&member.index)) {
        if let Some(observation) = member.major.and_then(|own| newer_bitcode(member, own, member)) {
            output.observe(observation);
        }
    }
}

/// With no pin at hand, a part of the driver that is not at hand may still hold a static LLVM.
fn note_unknown_reader<'a>(
    context: &RuleContext<'a>,
    closure: &Closure<'a>,
    members: &[&'a Member<'a>],
    output: &mut RuleOutput,
) {
    let drivers = members.iter().filter(|member| member.reads_bitcode());
    let needs = drivers.flat_map(|member| closure.needs_of(member)).collect();
    let holders = || members.iter().filter(|member| !member.package.contents().bitcode.is_empty());
    let involved =
        || [closure.root].into_iter().chain(holders().copied()).map(PackageRef::from).collect();
    if !output.lacks(involved(), needs)
        && holders().next().is_some()
        && context.runner_of(closure).is_none()
    {
        output
            .undecided(involved(), format!("nothing says which LLVM {} runs", closure.root.name()));
    }
}

fn newer_bitcode(user: &Member, reader: Major, holder: &Member) -> Option<Observation> {
    let all = &holder.package.contents().bitcode;
    let newer: Vec<&BitcodeModule> =
        all.iter().filter(|module| module.written_by() > Some(reader)).collect();
    let producers: BTreeSet<&String> =
        newer.iter().filter_map(|module| module.code.producer.as_ref()).collect();
    let message = match user.reads_bitcode() {
        _ if newer.is_empty() => return None,
        true => format!(
            "{} runs LLVM {reader} and cannot read newer bitcode in {}",
            user.name(),
            holder.name()
        ),
        false => format!("{} is for LLVM {reader} and holds newer bitcode", user.name()),
    };
    let written =
        format!("{} wrote {}", listed(producers), share(newer.len(), all.len(), "module"));
    let observation = Observation::new(vec![user.into(), holder.into()], message).key(format!(
        "{} {}",
        stem(user.name()),
        stem(holder.name())
    ));
    Some(
        observation
            .evidence([written])
            .evidence(user.pins.first())
            .in_package(holder)
            .modules(&newer),
    )
}
