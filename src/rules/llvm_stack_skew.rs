use std::collections::{BTreeMap, BTreeSet};

use super::{Case, Check, Observation, Party, Rule, Verdicts};
use crate::facts::{Member, Need};
use crate::formats::Major;
use crate::formats::relations::compare_versions;
use crate::policy::Kind;
use crate::severity::Severity;
use crate::words::listed;

pub const RULE: Rule = Rule {
    id: "llvm-stack-skew",
    severity: Severity::Warning,
    summary: "the drivers of one architecture run different LLVM majors",
    checks: "The drivers of one architecture run different majors. It is one finding for each architecture, and \
        an error under the `strict` policy.",
    harm: "The ICD loader opens every installed driver, so one process holds several LLVMs. That works only while \
        their symbols stay apart. Debian's releases ship this way, which is why it is a warning.",
    fix: "Move the driver to the major of the others in Build-Depends, where upstream supports it.",
    example: "",
    confirm: "dpkg-deb -f {deb} Depends Provides",
    references: "https://github.com/pocl/pocl/issues/46",
    check: Check::Packages(check),
};

fn check(case: &Case, verdicts: &mut Verdicts) {
    for &architecture in &case.stack.architectures {
        let is_present = |member: &&Member| {
            member.is(Kind::Driver) && member.is_on(architecture) && !member.is_superseded
        };
        let (pinned, unpinned): (Vec<&Member>, _) =
            case.stack.members.iter().filter(is_present).partition(|driver| driver.major.is_some());
        let mut pinned = one_major_for_each_driver(pinned);
        // The one that lags furthest answers for it.
        pinned.sort_by_key(|driver| driver.major);
        let parties = || pinned.iter().map(|&driver| Party::from(driver)).collect();
        verdicts.lacks(parties(), unpinned.into_iter().filter_map(Need::of).collect());
        let mut by_major: BTreeMap<Major, BTreeSet<&str>> = BTreeMap::new();
        for (major, driver) in pinned.iter().filter_map(|driver| Some((driver.major?, driver))) {
            by_major.entry(major).or_default().insert(driver.name());
        }
        if by_major.len() > 1 {
            let message =
                format!("the drivers on {architecture} run LLVM {}", listed(by_major.keys()));
            let evidence =
                by_major.iter().map(|(major, names)| format!("LLVM {major}: {}", listed(names)));
            let observation =
                Observation::new(parties(), message).evidence(evidence).in_package(pinned[0]);
            verdicts
                .observe(Observation { stack_wide: Some(architecture.to_owned()), ..observation });
        }
    }
}

/// Two versions of a driver are never installed together, and two majors within one version are
/// `llvm-major-mismatch`. So the newest speaks for each source, by its best pin.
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
