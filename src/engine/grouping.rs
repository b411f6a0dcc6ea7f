//! Puts faults together into findings, once it is known which are new and which are overridden.

use std::collections::{BTreeMap, BTreeSet};

use super::Finding;
use super::overriding::{Overrides, Ruling};
use crate::fault::{self, Found};
use crate::rules::Rule;

/// A topic is one finding, apart from the faults that each override accepts.
pub fn findings(rule: &Rule, all: &[Found], overrides: &mut Overrides) -> Vec<Finding> {
    let mut findings = Vec::new();
    for faults in fault::by_topic(all) {
        let rulings = overrides.rule_on(rule, &faults);
        let (mut live, mut accepted, mut expired) = (Vec::new(), BTreeMap::new(), BTreeSet::new());
        for (found, ruling) in faults.into_iter().zip(rulings) {
            match ruling {
                Ruling::Live => live.push(found),
                Ruling::Accepted(by) => {
                    accepted.entry(&by.reason).or_insert(Vec::new()).push(found)
                }
                Ruling::Expired(by) => {
                    live.push(found);
                    expired.extend(by.expires.map(|day| (by.line, day)));
                }
            }
        }
        for part in apart_if_the_old_are_graver(rule, live) {
            let mut finding = Finding::new(rule, &part);
            let notes = expired
                .iter()
                .map(|(line, day)| format!("the override on line {line} expired on {day}"));
            finding.explanation.evidence.extend(notes);
            findings.push(finding);
        }
        for (reason, part) in accepted {
            let override_reason = Some(reason.clone());
            findings.push(Finding {
                overridden: true,
                override_reason,
                ..Finding::new(rule, &part)
            });
        }
    }
    findings
}

/// A finding is new if any of its faults is, and as severe as its gravest. So a new warning must
/// not share one with an old error. No part is empty.
fn apart_if_the_old_are_graver<'f, 'a>(
    rule: &Rule,
    all: Vec<&'f Found<'a>>,
) -> Vec<Vec<&'f Found<'a>>> {
    let (old, others): (Vec<_>, Vec<_>) = all.iter().partition(|it| it.is_new == Some(false));
    let gravest = |part: &[&Found]| part.iter().map(|it| rule.severity_of(it)).max();
    let parts = if gravest(&old) > gravest(&others) { vec![others, old] } else { vec![all] };
    parts.into_iter().filter(|it| !it.is_empty()).collect()
}
