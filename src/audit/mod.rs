//! Runs the rules, and applies the policy's severities and the overrides.

mod confirm;
mod finding;
mod overriding;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::civil::Date;

pub use self::confirm::generic_commands;
pub use self::finding::{Finding, Unchecked, fingerprint};
use self::overriding::Overrides;
use crate::error::Error;
use crate::facts::{Inventory, Stack, Survey};
use crate::formats::Major;
use crate::policy::Policy;
use crate::policy::overrides::Override;
use crate::rules::{self, Case, Check, Party, Rule};
use crate::severity::Severity;

/// What packages are judged by.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub policy: &'a Policy,
    pub expected_llvm: Option<Major>,
    pub overrides: &'a [Override],
    /// For overrides that expire.
    pub today: Date,
}

/// The outcome of an audit.
///
/// It is clean only if [`errors`](Self::errors) is empty too, and it says nothing of what is
/// [`unchecked`](Self::unchecked).
pub struct Report {
    pub(crate) survey: Survey,
    pub(crate) findings: Vec<Finding>,
    pub(crate) unchecked: Vec<Unchecked>,
    pub(crate) rules: Vec<RuleRun>,
}

/// A rule that was switched on, and what it judged.
pub struct RuleRun {
    pub id: String,
    pub severity: Severity,
    pub summary: String,
    pub harm: String,
    pub fix: String,
    pub parties: Vec<Party>,
}

impl Report {
    /// The findings, the most severe first. Overridden ones are among them.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The checks that could not be made.
    pub fn unchecked(&self) -> &[Unchecked] {
        &self.unchecked
    }

    /// The inputs that were refused.
    pub fn errors(&self) -> &[Error] {
        &self.survey.errors
    }

    pub(crate) fn live_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| !finding.overridden)
    }
}

/// The rules that are on, each with the severity that the policy gives it.
fn enabled(policy: &Policy) -> Vec<Rule<'_>> {
    let rules = rules::all(policy).into_iter();
    rules
        .filter_map(|rule| {
            Some(Rule { severity: policy.severity(rule.id, rule.severity)?, ..rule })
        })
        .collect()
}

/// The unread context packages that some rule needs, as indices into the context.
pub fn wanted(inventory: &Inventory, terms: Terms) -> BTreeSet<usize> {
    let stack = Stack::new(inventory, &terms.policy.catalogue);
    let case = Case::new(&stack, terms.expected_llvm);
    let members = enabled(terms.policy).into_iter().flat_map(|rule| rule.run(&case).wanted);
    members.filter_map(|index| index.checked_sub(inventory.subjects.len())).collect()
}

pub fn judge(inventory: &Inventory, terms: Terms) -> Report {
    let stack = Stack::new(inventory, &terms.policy.catalogue);
    let case = Case::new(&stack, terms.expected_llvm);
    let rules = enabled(terms.policy);
    let mut overrides = Overrides::new(terms.overrides, terms.today);
    let mut report = Report {
        survey: Survey::of(&stack),
        findings: Vec::new(),
        unchecked: Vec::new(),
        rules: Vec::new(),
    };
    for rule in &rules {
        let verdicts = rule.run(&case);
        let parties = rule.parties(&case);
        report.findings.extend(
            verdicts.observations.into_iter().map(|observation| overrides.apply(rule, observation)),
        );
        overrides.note_judged(rule, &parties, &verdicts.doubts);
        report
            .unchecked
            .extend(verdicts.doubts.into_iter().map(|doubt| Unchecked::new(rule, doubt)));
        report.rules.push(RuleRun {
            id: rule.id.to_owned(),
            severity: rule.severity,
            summary: rule.summary.to_owned(),
            harm: rule.harm.to_owned(),
            fix: rule.fix.to_owned(),
            parties,
        });
    }
    if let Some(rule) = rules.iter().find(|rule| matches!(rule.check, Check::Overrides)) {
        report.findings.extend(
            overrides.unused().into_iter().map(|observation| overrides.apply(rule, observation)),
        );
    }
    report.findings.sort_by_cached_key(|finding| {
        (finding.overridden, Reverse(finding.severity), finding.order())
    });
    // A package for all architectures is judged on each, mostly with the same result.
    report.findings.dedup();
    finding::keep_fingerprints_apart(&mut report.findings);
    report.unchecked.sort();
    report.unchecked.dedup();
    report
}
