//! Runs the rules, and applies the policy's severities and the overrides.

mod confirm;
mod coverage;
mod finding;
mod overriding;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::civil::Date;

pub use self::confirm::generic_commands;
pub use self::finding::{Finding, Unchecked, fingerprint};
use self::overriding::Overrides;
use crate::error::Error;
use crate::facts::Inventory;
use crate::formats::Major;
use crate::policy::Policy;
use crate::policy::overrides::Override;
use crate::rules::{self, Check, PackageRef, Rule, RuleContext};
use crate::severity::Severity;
use crate::stack::Stack;
use crate::summary::AuditSummary;

/// What packages are judged by.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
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
    pub(crate) summary: AuditSummary,
    pub(crate) findings: Vec<Finding>,
    pub(crate) unchecked: Vec<Unchecked>,
    pub(crate) rules: Vec<RuleRun>,
}

/// A rule that was switched on, and what it judged.
pub struct RuleRun {
    pub id: String,
    pub severity: Severity,
    pub summary: String,
    pub breaks: String,
    pub harm: String,
    pub fix: String,
    pub subjects: Vec<PackageRef>,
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
        &self.summary.errors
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
pub fn wanted(inventory: &Inventory, settings: Settings) -> BTreeSet<usize> {
    let stack = Stack::new(inventory, &settings.policy.catalogue);
    let context = RuleContext::new(&stack, settings.expected_llvm);
    let members = enabled(settings.policy).into_iter().flat_map(|rule| rule.run(&context).wanted);
    members.filter_map(|index| index.checked_sub(inventory.subjects.len())).collect()
}

pub fn judge(inventory: &Inventory, settings: Settings) -> Report {
    let stack = Stack::new(inventory, &settings.policy.catalogue);
    let context = RuleContext::new(&stack, settings.expected_llvm);
    let rules = enabled(settings.policy);
    let mut overrides = Overrides::new(settings.overrides, settings.today);
    let mut report = Report {
        summary: AuditSummary::of(&stack),
        findings: Vec::new(),
        unchecked: Vec::new(),
        rules: Vec::new(),
    };
    for rule in &rules {
        let mut output = rule.run(&context);
        coverage::mark(rule, &context, &mut output);
        let subjects = rule.subjects(&context);
        let sets_severity = settings.policy.sets_severity(rule.id);
        report.findings.extend(
            output
                .observations
                .into_iter()
                .map(|observation| overrides.apply(rule, observation, sets_severity)),
        );
        overrides.note_judged(rule, &subjects, &output.undecided);
        report
            .unchecked
            .extend(output.undecided.into_iter().map(|item| Unchecked::new(rule, item)));
        report.rules.push(RuleRun {
            id: rule.id.to_owned(),
            severity: rule.severity,
            summary: rule.summary.to_owned(),
            breaks: rule.breaks.to_owned(),
            harm: rule.harm.to_owned(),
            fix: rule.fix.to_owned(),
            subjects,
        });
    }
    if let Some(rule) = rules.iter().find(|rule| matches!(rule.check, Check::Overrides)) {
        report.findings.extend(
            overrides
                .unused()
                .into_iter()
                .map(|observation| overrides.apply(rule, observation, true)),
        );
    }
    report.findings.sort_by_cached_key(|finding| {
        (finding.overridden, Reverse(finding.severity), finding.order())
    });
    finding::keep_fingerprints_apart(&mut report.findings);
    let involved: BTreeSet<&String> =
        report.findings.iter().flat_map(|finding| &finding.involves).collect();
    for package in &mut report.summary.context {
        package.bears_on_subjects |= involved.contains(&package.name);
    }
    report.unchecked.sort();
    report.unchecked.dedup();
    report
}
