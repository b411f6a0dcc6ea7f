//! The culprits of a failure, with the audits that say what has changed in them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::column::Column;
use super::culprits::{Side, Swaps};
use super::rows::Job;
use crate::commands::audit::Audit;
use crate::engine::Report;
use crate::error::Error;
use crate::facts::{Control, Inventory, stem};
use crate::input::SuiteChoice;
use crate::policy::{Policy, Role};
use crate::run::Runner;
use crate::stack::Stack;
use crate::summary::AuditSummary;

pub struct Explanation {
    /// The position of the cell that fails.
    pub cell: usize,
    /// The label of the column that passes.
    pub passes_in: String,
    /// The one whose swap brought the failure is first.
    pub culprits: Vec<Culprit>,
    pub trials: usize,
    /// Of the culprits' packages, on the passing side and on the failing one.
    pub audits: Result<(Report, Report), Error>,
}

pub struct Culprit {
    pub source: String,
    /// `None` if the passing side has no package of it.
    pub passing_version: Option<String>,
    pub failing_version: String,
    /// Those that the failing side has installed.
    pub packages: Vec<String>,
}

impl Explanation {
    pub(super) fn of(
        cell: usize,
        [good, bad]: [(&Column, &Job); 2],
        audit: &Audit,
        policy: &Policy,
        runner: &Runner,
    ) -> Self {
        let passes_in = good.0.label.clone();
        let swaps = match Side::new(good).and_then(|good| Ok(Swaps { good, bad: Side::new(bad)? }))
        {
            Ok(swaps) => swaps,
            Err(cause) => {
                return Explanation {
                    cell,
                    passes_in,
                    culprits: Vec::new(),
                    trials: 0,
                    audits: Err(Error::new("try", cause)),
                };
            }
        };
        let (sources, trials) = swaps.culprits(&policy.catalogue, runner);
        let culprit = |source: &&str| {
            let version = |side: &Side| {
                side.controls().find(|it| it.source == *source).map(|it| it.source_version.clone())
            };
            Some(Culprit {
                source: (*source).to_owned(),
                passing_version: version(&swaps.good),
                failing_version: version(&swaps.bad)?,
                packages: swaps
                    .bad
                    .controls()
                    .filter(|it| it.source == *source)
                    .map(|it| it.name.clone())
                    .collect(),
            })
        };
        let mut culprits = Vec::from_iter(sources.iter().filter_map(culprit));
        culprits.sort_by_key(|it| it.passing_version.is_none());
        Explanation { cell, passes_in, culprits, trials, audits: audits(&swaps, &sources, audit) }
    }
}

/// As for `diff`. A source of another LLVM major stands for the one that it follows.
fn audits(
    swaps: &Swaps,
    sources: &BTreeSet<&str>,
    audit: &Audit,
) -> Result<(Report, Report), Error> {
    let stems = BTreeSet::from_iter(sources.iter().map(|it| stem(it)));
    let audit_of = |side: &Side, is_wanted: &dyn Fn(&Control) -> bool| {
        let (mut audit, column) = (audit.clone(), side.column);
        let packages = side.packages.iter().filter(|(it, _)| is_wanted(it));
        audit.selection.inputs = packages
            .map(|(_, it)| {
                it.file
                    .clone()
                    .unwrap_or_else(|| PathBuf::from(format!("{}/{}", it.name, column.suite)))
            })
            .collect();
        audit.selection.suite = audit.selection.suite.map(|it| SuiteChoice {
            names: vec![column.suite.clone()],
            architectures: vec![column.archive.architecture.clone()],
            ..it
        });
        // What the change does to other packages is not the question, and would take gigabytes.
        audit.selection.no_baseline = true;
        Audit { is_diff_side: true, ..audit }
    };
    let old = audit_of(&swaps.good, &|it| {
        stems.contains(&stem(&it.source)) || it.name == swaps.good.job.package.name
    });
    let new = audit_of(&swaps.bad, &|it| {
        sources.contains(it.source.as_str()) || it.name == swaps.bad.job.package.name
    });
    Ok((old.check()?, new.check()?))
}

/// Of the drivers, compilers and device libraries in the roots of the jobs.
pub(super) fn audit_table<'a>(
    used: impl Iterator<Item = (&'a Column, &'a Job)>,
    policy: &Policy,
    runner: &Runner,
) -> AuditSummary {
    let mut downloads = BTreeSet::new();
    for (column, job) in used {
        let all =
            column.resolver.plan(&job.names()).into_iter().flat_map(|it| it.packages.into_values());
        let is_in_table =
            |name: &str| policy.catalogue.role_of(name).is_some_and(|it| it != Role::Toolchain);
        downloads.extend(all.filter(|it| is_in_table(&it.name)));
    }
    let mut inventory = Inventory::default();
    for download in &downloads {
        inventory.add_subject(
            runner.workshop.read(download).map_err(|cause| Error::new(&download.name, cause)),
        );
    }
    inventory.settle();
    AuditSummary::of(&Stack::new(&inventory, &policy.catalogue), &inventory)
}
