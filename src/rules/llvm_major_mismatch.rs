use std::collections::BTreeSet;

use super::{Case, Check, Observation, Party, Rule, Verdicts};
use crate::facts::{Closure, Member, Need, stem};
use crate::formats::Major;
use crate::policy::Kind;
use crate::severity::Severity;
use crate::words::joined;

pub const RULE: Rule = Rule {
    id: "llvm-major-mismatch",
    severity: Severity::Error,
    summary: "one driver or device library is tied to two LLVM majors",
    checks: "The pins of one driver or device library disagree, or a driver's closure holds two majors. Pins are \
        names, paths, relations, sonames, symbol versions, a static LLVM and pocl's configuration. The producer \
        of bitcode is not a pin, and what a toolchain package itself depends on does not count.",
    harm: "The driver gets a library, header or device library that was made for another LLVM. Kernels then fail \
        to build, or two LLVMs meet in one process.",
    fix: "Take every versioned name in debian/control from one major, through a substitution variable, and rebuild.",
    example: "Depends: libclc-${llvm:Version}, ${shlibs:Depends}\n\n\
        override_dh_gencontrol:\n\tdh_gencontrol -- -Vllvm:Version=$(LLVM_VERSION)",
    confirm: "dpkg-deb -f {deb} Depends Provides Built-Using\nreadelf -d {file} | grep NEEDED",
    references: "deb-substvars(5)",
    check: Check::Packages(check),
};

fn check(case: &Case, verdicts: &mut Verdicts) {
    for closure in &case.closures {
        let root = closure.root;
        if !root.is(Kind::Driver) && !root.is(Kind::DeviceLibrary) {
            continue;
        }
        let Some((runner, major)) = closure.runner() else {
            verdicts.lacks(vec![root.into()], unpinned_needs(case, closure, &closure.share(None)));
            continue;
        };
        let share = if root.is(Kind::Driver) { closure.share(Some(major)) } else { Vec::new() };
        let is_odd = |member: &&Member| member.major.is_some_and(|other| other != major);
        let mut odd: Vec<&Member> = share.iter().copied().filter(is_odd).collect();
        let own_pins_agree = root.pins.iter().all(|pin| pin.majors.contains(&major));
        // What a device library's relations name is at fault with it.
        odd.extend(
            closure
                .direct_dependencies()
                .iter()
                .copied()
                .filter(|member| share.is_empty() && is_odd(member)),
        );
        if own_pins_agree && (odd.is_empty() || !root.is(Kind::Driver)) {
            verdicts.lacks(vec![root.into()], unpinned_needs(case, closure, &share));
        } else {
            verdicts.observe(observation(root, (runner, major), &odd));
        }
    }
}

/// A package that is not at hand is no loss to this rule if its name or index entry gives its major.
fn unpinned_needs<'a>(
    case: &Case,
    closure: &Closure<'a>,
    share: &[&'a Member<'a>],
) -> Vec<Need<'a>> {
    let needs = share
        .iter()
        .filter(|member| !member.is(Kind::Toolchain))
        .flat_map(|member| closure.needs_of(member));
    let major_of = |need: &Need| {
        need.listed
            .map_or_else(|| case.catalogue.major_of_package(&need.name), |listed| listed.major)
    };
    needs.filter(|need| major_of(need).is_none()).collect()
}

fn observation(root: &Member, (runner, major): (&Member, Major), odd: &[&Member]) -> Observation {
    let stray_pins = || root.pins.iter().filter(|pin| !pin.majors.contains(&major));
    let others: BTreeSet<Major> = stray_pins()
        .flat_map(|pin| pin.majors.clone())
        .chain(odd.iter().filter_map(|member| member.major))
        .collect();
    let deciding = runner.pins.iter().find(|pin| pin.majors.contains(&major));
    let pins = || deciding.into_iter().chain(stray_pins());
    let in_closure = odd.iter().filter_map(|member| {
        Some(format!("LLVM {}: {}, which it pulls in", member.major?, member.name()))
    });
    let parties = [root].iter().chain(odd).map(|&member| Party::from(member)).collect();
    let message = format!(
        "{} is on LLVM {major} and also tied to LLVM {}",
        root.name(),
        joined(others, " and ")
    );
    let own_files = pins().filter(|pin| pin.origin.is_linked() && runner.index == root.index);
    Observation::new(parties, message)
        .key(stem(root.name()))
        .evidence(pins())
        .evidence(in_closure)
        .in_package(root)
        .files(own_files.filter_map(|pin| pin.path.as_ref()))
}
