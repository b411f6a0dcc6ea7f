//! Findings and unchecked rules, as reports and library users see them.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::confirm;
use crate::rules::{Basis, Doubt, Location, Observation, Party, Rule};
use crate::severity::Severity;

/// One cause of trouble in one package.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The rule's id, such as `gpu-bitcode-hardening`.
    pub rule: String,
    /// The severity that the policy gives the rule.
    pub severity: Severity,
    /// The audited package that answers for it.
    pub package: String,
    /// That package's architecture, or `source`.
    pub architecture: String,
    /// What is wrong. It holds text from the package, unescaped.
    pub message: String,
    /// The files concerned, without a leading `/`.
    pub paths: Vec<String>,
    /// Whether an override covers it.
    pub overridden: bool,
    pub(crate) override_reason: Option<String>,
    pub(crate) version: String,
    pub(crate) source: String,
    pub(crate) source_version: String,
    /// Every package that it involves.
    pub(crate) involves: BTreeSet<String>,
    pub(crate) basis: Basis,
    pub(crate) evidence: Vec<String>,
    pub(crate) location: Option<Location>,
    pub(crate) fix: String,
    pub(crate) confirm: Vec<String>,
    pub(crate) references: Vec<String>,
    pub(crate) fingerprint: String,
    #[serde(skip)]
    pub(crate) key: String,
    #[serde(skip)]
    pub(crate) is_stack_wide: bool,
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
    /// What was lacking, such as the packages that were not at hand.
    pub reason: String,
    pub(crate) needs: BTreeSet<String>,
}

fn answering(parties: &[Party]) -> Party {
    parties.iter().find(|party| party.is_subject).cloned().unwrap_or_default()
}

impl Finding {
    pub(super) fn new(rule: &Rule, observation: Observation) -> Self {
        let party = answering(&observation.parties);
        let is_stack_wide = observation.stack_wide.is_some();
        let architecture = observation.stack_wide.unwrap_or(party.architecture);
        let owner = if is_stack_wide { "" } else { &party.package };
        Finding {
            fingerprint: fingerprint(&[rule.id, owner, &architecture, &observation.key]),
            rule: rule.id.to_owned(),
            severity: rule.severity,
            package: party.package,
            architecture,
            message: observation.message,
            paths: observation.paths.into_iter().collect(),
            overridden: false,
            override_reason: None,
            version: party.version,
            source: party.source,
            source_version: party.source_version,
            involves: observation.parties.into_iter().map(|party| party.package).collect(),
            basis: observation.basis,
            evidence: observation.evidence,
            location: observation.location,
            fix: rule.fix.to_owned(),
            confirm: confirm::commands(rule.confirm, &observation.sample),
            references: rule.references.lines().map(str::to_owned).collect(),
            key: observation.key,
            is_stack_wide,
        }
    }

    pub(super) fn order(&self) -> [String; 6] {
        [&self.package, &self.architecture, &self.rule, &self.key, &self.version, &self.message]
            .map(String::clone)
    }
}

impl Unchecked {
    pub(super) fn new(rule: &Rule, doubt: Doubt) -> Self {
        let Party { package, architecture, .. } = answering(&doubt.parties);
        Unchecked {
            package,
            architecture,
            rule: rule.id.to_owned(),
            reason: doubt.reason,
            needs: doubt.needs,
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
    hex::encode(&Sha256::digest(parts.join("\0"))[..16])
}
