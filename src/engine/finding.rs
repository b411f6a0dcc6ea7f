//! Findings and unchecked rules, as reports and library users see them.

use std::collections::{BTreeSet, HashMap};

use std::sync::Arc;

use ring::digest::{SHA256, digest};
use serde::Serialize;

use super::Undecided;
use super::confirm;
use crate::fault::{self, Basis, FailedRun, Found, Location, PackageRef, Wording, reported_on};
use crate::phrases::Lists;
use crate::rules::Rule;
use crate::severity::Severity;

/// The faults of one cause in one package.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Finding {
    /// The rule's id, such as `gpu-bitcode-hardening`.
    pub rule: String,
    /// Its severity under the policy.
    pub severity: Severity,
    /// The audited package that it is reported on.
    pub package: String,
    /// That package's architecture, or `source`.
    pub architecture: String,
    /// What is wrong. It holds text from the package, unescaped.
    pub message: String,
    /// The files concerned, without a leading `/`.
    pub paths: Vec<String>,
    /// Whether an override covers it.
    pub overridden: bool,
    /// Whether the baseline lacks it. `None` if there is no baseline, or nothing in it to compare.
    pub new: Option<bool>,
    pub(crate) override_reason: Option<Arc<str>>,
    /// The package that it is reported on, in full.
    pub(crate) subject: PackageRef,
    /// The names of all the packages that it involves.
    pub(crate) involves: BTreeSet<String>,
    /// Whether it is about all the drivers of its architecture.
    pub(crate) is_stack_wide: bool,

    /// Tells it from the rule's other findings for that package, in every version.
    pub(crate) key: String,
    pub(crate) fingerprint: String,
    pub(crate) explanation: Explanation,
}

/// What a finding says besides its message.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Explanation {
    /// What breaks, in words that follow the package's name.
    pub breaks: String,
    pub basis: Basis,
    pub evidence: Vec<String>,
    /// Those that the message and the evidence abridge.
    pub lists: Lists,
    pub location: Option<Location>,
    pub fix: String,
    /// The fix is the rule's own, and holds no text from a package.
    pub has_general_fix: bool,
    /// The reader is offered the override that accepts it.
    pub may_be_intended: bool,
    /// The requests for rebuilds that belong to the fix.
    pub nmu: Vec<String>,
    /// It is true and does no harm.
    pub needs_no_fix: bool,
    /// Commands that show it without this tool, and the one that fetches what they read.
    pub confirm: Vec<String>,
    pub download: Option<String>,
    /// The probe that showed it. Then `confirm` is the script of its reproducer.
    pub run: Option<FailedRun>,
    pub references: Vec<String>,
}

/// A rule that could neither pass nor fail a package.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Unchecked {
    /// The audited package.
    pub package: String,
    /// That package's architecture, or `source`.
    pub architecture: String,
    /// The rule's id.
    pub rule: String,
    /// What was lacking, such as the packages that were not available.
    pub reason: String,
    pub(crate) needs: BTreeSet<String>,
}

impl Finding {
    /// `faults` are of one topic, and at least one.
    pub(super) fn new(rule: &Rule, faults: &[&Found]) -> Self {
        let (topic, mut wording) = (faults[0].topic(), fault::word(faults));
        let severity = faults.iter().map(|it| rule.severity_of(it)).max().unwrap_or(rule.severity);
        let new = novelty(faults);
        if new == Some(true) && faults.iter().any(|it| it.is_new == Some(false)) {
            let added =
                Vec::from_iter(faults.iter().copied().filter(|it| it.is_new != Some(false)));
            wording
                .evidence
                .insert(0, format!("new in this version: {}", fault::word(&added).message));
        }
        let subject = reported_on(&topic.involved).cloned().unwrap_or_default();
        let architecture = topic.stack_wide.clone().unwrap_or_else(|| subject.architecture.clone());
        let owner = if topic.stack_wide.is_some() { "" } else { &subject.package };
        let paths = BTreeSet::from_iter(faults.iter().filter_map(|it| it.fault.path()));
        let probed = faults.iter().filter_map(|it| it.shown_by.as_ref()).map(|it| &it.package);
        Finding {
            rule: rule.id.to_owned(),
            severity,
            package: subject.package.clone(),
            message: wording.message.clone(),
            paths: paths.into_iter().map(str::to_owned).collect(),
            overridden: false,
            new,
            override_reason: None,
            involves: topic.involved.iter().map(|it| &it.package).chain(probed).cloned().collect(),
            is_stack_wide: topic.stack_wide.is_some(),

            key: topic.key.clone(),
            fingerprint: fingerprint(&[rule.id, owner, &architecture, &topic.key]),
            explanation: Explanation::new(rule, wording, &subject, severity),
            architecture,
            subject,
        }
    }

    /// Whether it can fail the audit.
    pub(crate) fn counts(&self, only_new: bool) -> bool {
        !(self.overridden || self.explanation.needs_no_fix || (only_new && self.new == Some(false)))
    }

    pub(super) fn order(&self) -> [String; 6] {
        [
            &self.package,
            &self.architecture,
            &self.rule,
            &self.key,
            &self.subject.version,
            &self.message,
        ]
        .map(String::clone)
    }
}

/// New if any fault is, and not new only if none may be.
fn novelty(faults: &[&Found]) -> Option<bool> {
    let is_any = |value| faults.iter().any(|it| it.is_new == value);
    if is_any(Some(true)) { Some(true) } else { (!is_any(None)).then_some(false) }
}

impl Explanation {
    fn new(rule: &Rule, wording: Wording, subject: &PackageRef, severity: Severity) -> Self {
        Explanation {
            confirm: match &wording.run {
                Some(run) => run.reproducer.script.clone(),
                None => confirm::commands(rule.confirm, &wording.sample),
            },
            download: confirm::download_command(&wording.sample, subject)
                .filter(|_| wording.run.is_none()),
            run: wording.run,
            breaks: wording.breaks.unwrap_or_else(|| rule.breaks.to_owned()),
            basis: wording.basis,
            evidence: wording.evidence,
            lists: wording.lists,
            location: wording.location,
            may_be_intended: rule.may_be_intended,
            has_general_fix: wording.fix.is_none(),
            fix: wording.fix.unwrap_or_else(|| rule.fix.to_owned()),
            nmu: wording.nmu,
            needs_no_fix: wording.needs_no_fix && severity == Severity::Info,
            references: rule.references.lines().map(str::to_owned).collect(),
        }
    }
}

impl Unchecked {
    pub(super) fn new(rule: &Rule, undecided: Undecided) -> Self {
        let PackageRef { package, architecture, .. } =
            reported_on(&undecided.involved).cloned().unwrap_or_default();
        Unchecked {
            package,
            architecture,
            rule: rule.id.to_owned(),
            reason: undecided.reason,
            needs: undecided.needs,
        }
    }
}

/// CI services drop a finding whose fingerprint they have seen, as for two versions of one package.
pub(super) fn keep_fingerprints_apart(findings: &mut [Finding]) {
    let mut uses: HashMap<String, usize> = HashMap::new();
    for finding in findings {
        let earlier = uses.entry(finding.fingerprint.clone()).or_default();
        if *earlier > 0 {
            finding.fingerprint = fingerprint(&[&finding.fingerprint, &earlier.to_string()]);
        }
        *earlier += 1;
    }
}

pub fn fingerprint(parts: &[&str]) -> String {
    hex::encode(&digest(&SHA256, parts.join("\0").as_bytes()).as_ref()[..16])
}
