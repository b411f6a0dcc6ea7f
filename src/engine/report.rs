//! The result of an audit, from which every format is made.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::finding::keep_fingerprints_apart;
use super::{Finding, ProbeResult, Unchecked};
use crate::error::Error;
use crate::fault::PackageRef;
use crate::policy::PackagingFile;
use crate::rules::Rule;
use crate::severity::Severity;
use crate::summary::{AuditSummary, BaselineSummary};

/// The outcome of an audit.
///
/// It is clean only if [`errors`](Self::errors) is empty too, and it says nothing of what is
/// [`unchecked`](Self::unchecked).
pub struct Report {
    pub(crate) summary: AuditSummary,
    pub(crate) baseline: Option<BaselineSummary>,
    pub(crate) findings: Vec<Finding>,
    /// Findings that only JSON has.
    pub(crate) aside: Vec<Finding>,
    pub(crate) unchecked: Vec<Unchecked>,
    pub(crate) rules: Vec<RuleRun>,
    pub(crate) probes: Vec<ProbeResult>,
}

/// A rule that was switched on, and what it judged.
pub struct RuleRun {
    pub id: String,
    pub severity: Severity,
    /// The policy makes errors of what would be less.
    pub is_raised: bool,
    pub summary: String,
    pub breaks: String,
    pub harm: String,
    pub fix: String,
    pub fixed_in: PackagingFile,
    /// As Debian's bug tracking system names it, for an error.
    pub bug_severity: String,
    /// Shared among the rules that judged the same.
    pub subjects: Arc<[PackageRef]>,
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

    /// The rule of one of its findings.
    pub(crate) fn rule_of(&self, finding: &Finding) -> &RuleRun {
        self.rules
            .iter()
            .find(|it| it.id == finding.rule)
            .expect("only a rule that ran has findings")
    }

    pub(super) fn add_rule(&mut self, rule: &Rule, subjects: Vec<PackageRef>) {
        let same = self.rules.iter().map(|run| &run.subjects).find(|other| ***other == *subjects);
        self.rules.push(RuleRun {
            id: rule.id.to_owned(),
            severity: rule.severity,
            is_raised: rule.severity > rule.default_severity(),
            summary: rule.summary.to_owned(),
            breaks: rule.breaks.to_owned(),
            harm: rule.harm.to_owned(),
            fix: rule.fix.to_owned(),
            fixed_in: rule.fixed_in,
            bug_severity: rule.bug_severity.to_owned(),
            subjects: same.map_or_else(|| subjects.into(), Arc::clone),
        });
    }

    /// Puts its lists in their order, once they are complete.
    pub(super) fn settle(&mut self) {
        self.findings.sort_by_cached_key(|it| (it.overridden, Reverse(it.severity), it.order()));
        keep_fingerprints_apart(&mut self.findings);
        let involved = BTreeSet::from_iter(self.findings.iter().flat_map(|it| &it.involves));
        for package in &mut self.summary.context {
            package.bears_on_subjects |= involved.contains(&package.name);
        }
        self.unchecked.sort();
        self.unchecked.dedup();
    }

    pub(crate) fn set_harmless_aside(&mut self) {
        self.aside.extend(self.findings.extract_if(.., |it| it.explanation.needs_no_fix));
    }

    pub(crate) fn live_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| !finding.overridden)
    }
}
