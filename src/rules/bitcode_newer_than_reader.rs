use std::collections::BTreeSet;

use super::{Case, Check, Observation, Party, Rule, Verdicts};
use crate::facts::{Closure, Member, Need, StoredModule, stem};
use crate::formats::Major;
use crate::policy::Kind;
use crate::severity::Severity;
use crate::words::{listed, share};

pub const RULE: Rule = Rule {
    id: "bitcode-newer-than-reader",
    severity: Severity::Error,
    summary: "a driver is given bitcode from a newer LLVM than it runs",
    checks: "Bitcode in a driver's closure, stand-alone or embedded, was written by a newer major than the driver \
        runs. Older bitcode is fine.",
    harm: "LLVM reads older bitcode and not newer. Kernels fail to build with an error that names a `Producer:` \
        and a `Reader:`, or with features that the back end does not know.",
    fix: "Build the bitcode with the driver's clang, or make the driver depend on a device library of its own \
        major in debian/control.",
    example: "Build-Depends: llvm-19-dev, clang-19, libclc-19-dev",
    confirm: "{module} | llvm-bcanalyzer-{llvm} --dump | grep -m1 'record string'",
    references: "https://github.com/pocl/pocl/issues/1179",
    check: Check::Packages(check),
};

fn check(case: &Case, verdicts: &mut Verdicts) {
    for closure in case.driver_closures() {
        let reader = closure.runner().map(|(_, major)| major);
        let members = closure.share(reader);
        let Some(reader) = reader else {
            doubt_the_reader(case, closure, &members, verdicts);
            continue;
        };
        for &holder in &members {
            let parties = || vec![Party::from(closure.root), holder.into()];
            verdicts.lacks(parties(), may_hold_bitcode(case, closure, holder));
            if let Some(damage) = holder.package.contents().damage().next() {
                verdicts.doubt(
                    parties(),
                    format!("could not read all of {} in {}", damage.path, holder.name()),
                );
            }
            let bitcode = || holder.package.contents().bitcode();
            let newer: Vec<&StoredModule> =
                bitcode().filter(|module| module.written_by() > Some(reader)).collect();
            if !newer.is_empty() {
                let extent = share(newer.len(), bitcode().count(), "module");
                verdicts.observe(observation(
                    parties(),
                    closure.root,
                    reader,
                    holder,
                    &newer,
                    &extent,
                ));
            }
        }
    }
}

/// A toolchain package is named for its major, and holds nothing newer.
fn may_hold_bitcode<'a>(
    case: &Case,
    closure: &Closure<'a>,
    holder: &'a Member<'a>,
) -> Vec<Need<'a>> {
    let is_toolchain = |name: &str| case.catalogue.kind_of(name) == Some(Kind::Toolchain);
    let mut needs = closure.needs_of(holder);
    needs.retain(|need| !holder.is(Kind::Toolchain) && !is_toolchain(&need.name));
    needs
}

/// Without a pin at hand, a driver that is not may still hold a static LLVM.
fn doubt_the_reader<'a>(
    case: &Case<'a>,
    closure: &Closure<'a>,
    members: &[&'a Member<'a>],
    verdicts: &mut Verdicts,
) {
    let drivers = members.iter().filter(|member| member.is(Kind::Driver));
    let needs = drivers.flat_map(|member| closure.needs_of(member)).collect();
    let holders: Vec<&Member> = members
        .iter()
        .copied()
        .filter(|member| member.package.contents().bitcode().next().is_some())
        .collect();
    let parties =
        || [closure.root].iter().chain(&holders).map(|&member| Party::from(member)).collect();
    if !verdicts.lacks(parties(), needs) && !holders.is_empty() && case.runner_of(closure).is_none()
    {
        verdicts.doubt(parties(), format!("nothing says which LLVM {} runs", closure.root.name()));
    }
}

fn observation(
    parties: Vec<Party>,
    driver: &Member,
    reader: Major,
    holder: &Member,
    newer: &[&StoredModule],
    extent: &str,
) -> Observation {
    let producers: BTreeSet<&String> =
        newer.iter().filter_map(|module| module.code.producer.as_ref()).collect();
    let message = format!(
        "{} runs LLVM {reader} and cannot read newer bitcode in {}",
        driver.name(),
        holder.name()
    );
    let written = format!("{} wrote {extent}", listed(producers));
    Observation::new(parties, message)
        .key(format!("{} {}", stem(driver.name()), stem(holder.name())))
        .evidence([written])
        .evidence(driver.pins.first())
        .in_package(holder)
        .modules(newer)
}
