use std::collections::{BTreeMap, BTreeSet};

use super::{Case, Check, Observation, Rule, Verdicts};
use crate::facts::SourceTree;
use crate::facts::claims::{Claim, Claims};
use crate::formats::Major;
use crate::policy::List;
use crate::severity::Severity;
use crate::words::{joined, listed};

pub const RULE: Rule = Rule {
    id: "source-llvm-pins-disagree",
    severity: Severity::Error,
    summary: "debian/control, debian/rules and the build name different majors",
    checks: "Build-Depends, a literal in debian/rules and the built packages name different majors for one \
        architecture. Architecture lists and tests of `DEB_HOST_ARCH` are honoured, and a .buildinfo resolves an \
        unversioned `llvm-dev`. debian/rules is never run, so a literal under any other condition is unchecked \
        if it differs. LLVM's own source packages are exempt.",
    harm: "A clean build fails, or silently uses another LLVM than the one that was tested.",
    fix: "Name the major once, and derive the other places from it. If the packages are from an older build, rebuild.",
    example: "LLVM_VERSION := $(shell sed -nE 's/.*\\bllvm-([0-9]+)-dev.*/\\1/p' debian/control)",
    confirm: "grep -niE '(llvm|clang|libclc)[a-z_ :?=-]*[0-9]' debian/control debian/rules",
    references: "deb-src-control(5)",
    check: Check::Sources(check),
};

fn check(case: &Case, verdicts: &mut Verdicts) {
    let is_judged =
        |tree: &&SourceTree| !case.catalogue.patterns(List::ToolchainSources).matches(&tree.name);
    for tree in case.stack.inventory.sources.iter().filter(is_judged) {
        let claims = Claims::new(tree, case.stack);
        let mut disagreeing: BTreeMap<&str, Vec<Claim>> = BTreeMap::new();
        for architecture in tree.built_on() {
            let (undecided, decided): (Vec<Claim>, _) =
                claims.on(architecture).into_iter().partition(|claim| claim.is_conditional);
            match common(&decided) {
                Some(majors) if majors.is_empty() => {
                    drop(disagreeing.insert(architecture, decided))
                }
                Some(majors) => {
                    for claim in undecided.iter().filter(|claim| claim.majors.is_disjoint(&majors))
                    {
                        verdicts.doubt(
                            vec![tree.into()],
                            format!("only make can tell whether this applies: {claim}"),
                        );
                    }
                }
                None => {}
            }
        }
        if !disagreeing.is_empty() {
            verdicts.observe(observation(tree, &disagreeing));
        }
    }
}

/// The majors that meet every claim. `None` if there is no claim.
fn common(claims: &[Claim]) -> Option<BTreeSet<Major>> {
    claims.iter().map(|claim| claim.majors.clone()).reduce(|common, majors| &common & &majors)
}

fn observation(tree: &SourceTree, disagreeing: &BTreeMap<&str, Vec<Claim>>) -> Observation {
    let claims: BTreeSet<&Claim> = disagreeing.values().flatten().collect();
    // The likeliest mistake is the line with which the fewest others agree.
    let mut support: BTreeMap<Major, usize> = BTreeMap::new();
    claims
        .iter()
        .flat_map(|claim| &claim.majors)
        .for_each(|&major| *support.entry(major).or_default() += 1);
    let mut ranked: Vec<&Claim> = claims.into_iter().collect();
    ranked.sort_by_cached_key(|claim| claim.majors.iter().map(|major| support[major]).max());

    let scope = if disagreeing.len() == tree.built_on().count() {
        String::new()
    } else {
        format!(" on {}", listed(disagreeing.keys()))
    };
    let message = format!("the packaging names LLVM {}{scope}", joined(support.keys(), " and "));
    let places = || ranked.iter().filter_map(|claim| claim.place);
    let observation = Observation::new(vec![tree.into()], message)
        .evidence(&ranked)
        .files(places().map(|(file, _)| file));
    match places().next() {
        Some((file, line)) => observation.at(file, line),
        None => observation,
    }
}
