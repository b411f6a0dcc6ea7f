//! The findings and the unchecked rules, with nothing left out.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::{Value, context};

use crate::engine::{Finding, Report, Unchecked};

use crate::phrases::listed;
use crate::report::wording::{self, Cluster};

pub fn level(finding: &Finding) -> String {
    if finding.overridden { "overridden".to_owned() } else { finding.severity.to_string() }
}

pub fn by_rule(rules: &[Vec<Cluster>], report: &Report) -> Vec<Value> {
    let mut sections = Vec::new();
    for clusters in rules {
        let first = clusters[0].first();
        let has_one_fix =
            clusters.iter().all(|it| it.first().explanation.fix == first.explanation.fix);
        sections.push(context! {
            id => first.rule,
            // Overridden findings of one rule may differ in severity.
            anchor => match first.overridden {
                true => format!("overridden-{}-{}", first.severity, first.rule),
                false => format!("{}-{}", first.severity, first.rule),
            },
            level => level(first),
            harm => report.rules.iter().find(|rule| rule.id == first.rule).map(|rule| &rule.harm),
            fix => has_one_fix.then_some(&first.explanation.fix),
            references => wording::bug_reports(first),
            findings => Vec::from_iter(clusters.iter().map(|it| finding(it, !has_one_fix))),
        });
    }
    sections
}

fn finding(cluster: &Cluster, has_own_fix: bool) -> Value {
    let first = cluster.first();
    let run = first.explanation.run.as_ref();
    let (mut evidence, mut paths) = (Vec::new(), BTreeSet::new());
    for finding in &cluster.0 {
        let known = evidence.len();
        for item in &finding.explanation.evidence {
            if !evidence[..known].contains(&item) {
                evidence.push(item);
            }
        }
        paths.extend(&finding.paths);
    }
    let involves: BTreeSet<&String> = cluster.0.iter().flat_map(|it| &it.involves).collect();
    let versions: BTreeSet<&String> = cluster.0.iter().map(|it| &it.subject.version).collect();
    context! {
                id => first.fingerprint,
                count => cluster.0.len(),
                package => first.package,
                source => first.subject.source,
                version => listed(versions),
                architectures => cluster.architectures(),
                novelty => wording::novelty(first),
                message => first.message,
                override_reason => first.override_reason.as_deref(),
                involves => Vec::from_iter(involves.into_iter().filter(|it| **it != first.package)),
                basis => wording::label_of_evidence(first),
        output => run.map(|it| &it.output),
        evidence,
                paths,
                fix => Vec::from_iter(has_own_fix.then_some(&first.explanation.fix)),
                override_lead => wording::OVERRIDE_LEAD,
    override_line => wording::override_line(first),
    nmu => first.explanation.nmu,
                confirm_lead => run.map_or(wording::confirm_lead(first), |it| crate::report::runs::lead(&it.reproducer)),
                confirm => Vec::from_iter(first.explanation.download.iter().chain(&first.explanation.confirm)),
            }
}

/// Each reason once, with the rules that it held up and their architectures.
pub fn reasons<'a>(unchecked: impl IntoIterator<Item = &'a Unchecked>) -> Vec<String> {
    let mut by_reason: BTreeMap<&str, [BTreeSet<&str>; 2]> = BTreeMap::new();
    for item in unchecked {
        let [rules, architectures] = by_reason.entry(&item.reason).or_default();
        rules.insert(&item.rule);
        architectures.insert(&item.architecture);
    }
    let line = |(reason, [rules, architectures]): (&str, [BTreeSet<&str>; 2])| {
        format!("{reason} ({}): {}", listed(architectures), listed(rules))
    };
    by_reason.into_iter().map(line).collect()
}

pub fn unchecked(report: &Report) -> Vec<Value> {
    let mut packages = Vec::new();
    for items in report.unchecked.chunk_by(|one, other| one.package == other.package) {
        let name = &items[0].package;
        let package = report.summary.packages.iter().find(|it| it.name == *name);
        let source = package.map_or(name, |it| &it.source);
        packages.push(context! { name, source, reasons => reasons(items) });
    }
    packages
}
