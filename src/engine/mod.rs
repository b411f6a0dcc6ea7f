//! Runs the rules, and applies the policy's severities and the overrides.

mod comparison;
mod confirm;
mod context;
mod coverage;
mod fallout;
mod finding;
mod gpus;
mod observation;
mod outcome;
mod output;
mod overriding;
mod probing;
pub mod trial;

mod world;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::civil::Date;

pub use self::confirm::generic_commands;
pub use self::context::RuleContext;
pub use self::fallout::Fallout;
pub use self::finding::{Finding, Unchecked, fingerprint};
pub use self::gpus::Judgement;
pub use self::observation::{Basis, Location, Observation, PackageRef, Sample};
use self::outcome::{Outcome, Undecided};
pub use self::output::{RuleOutput, reported_on, root_and};
use self::overriding::Overrides;
pub use self::probing::ProbeResult;
use crate::error::Error;
use crate::facts::Inventory;
use crate::formats::Major;
use crate::policy::Policy;
use crate::policy::overrides::Override;
use crate::rules::{self, Check, Rule};
use crate::run::Runner;
use crate::severity::Severity;
use crate::stack::Stack;
pub use crate::stack::Wanted;
use crate::summary::{AuditSummary, BaselineSummary};

/// What packages are judged by.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub policy: &'a Policy,
    pub expected_llvm: Option<Major>,
    pub overrides: &'a [Override],
    /// For overrides that expire.
    pub today: Date,
    /// The report is a side of a diff.
    pub is_compared: bool,
    /// The report says which packages work on each AMD GPU.
    pub shows_gpus: bool,
    /// With `--run`.
    pub runner: Option<&'a Runner<'a>>,
}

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
    pub summary: String,
    pub harm: String,
    pub fix: String,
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

    pub(crate) fn set_harmless_aside(&mut self) {
        self.aside.extend(self.findings.extract_if(.., |it| it.needs_no_fix));
    }

    pub(crate) fn live_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| !finding.overridden)
    }
}

/// The rules that are on, each with the severity that the policy gives it.
pub fn enabled(policy: &Policy) -> Vec<Rule<'_>> {
    let rules = rules::all(policy).into_iter();
    rules
        .filter_map(|rule| {
            let severity = policy.severity(rule.id, rule.severity)?;
            Some(Rule { severity, has_one_severity: policy.sets_severity(rule.id), ..rule })
        })
        .collect()
}

/// Judges the inventory. If `can_supply` says that a suite has something which the rules want, it
/// gives that in place of a report.
pub fn judge_or_ask(
    inventory: &Inventory,
    settings: Settings,
    can_supply: impl Fn(&Wanted) -> bool,
) -> Result<Report, Wanted> {
    let mut stack = Stack::new(inventory, &settings.policy.catalogue);
    let (before, older, rules) = (stack.before(), stack.older(), enabled(settings.policy));
    stack.former = before.as_ref();
    let uploads = stack.uploads();
    let world = |stack, uploads| {
        let mut context = RuleContext::new(stack, &rules, uploads);
        (context.expected_llvm, context.older) = (settings.expected_llvm, older.as_ref());
        context
    };
    let (context, earlier) = (world(&stack, &uploads), before.as_ref().map(|it| world(it, &[])));
    let mut outputs = world::judge(&context, earlier.as_ref());
    let mut on_gpus =
        if settings.shows_gpus { Judgement::of_every_gpu(&context) } else { Judgement::default() };
    let mut wanted = std::mem::take(&mut on_gpus.wanted);
    outputs.iter_mut().for_each(|output| wanted.extend(std::mem::take(&mut output.wanted)));
    if can_supply(&wanted) {
        return Err(wanted);
    }
    let probe = |runner| {
        probing::probe(&context, earlier.as_ref(), &settings.policy.probes, runner, &mut outputs)
    };
    let probes = settings.runner.map(probe).unwrap_or_default();
    let mut overrides = Overrides::new(settings.overrides, settings.today);
    let mut report = Report {
        aside: Vec::new(),
        summary: AuditSummary::of(&stack, inventory),
        baseline: BaselineSummary::of(&uploads, &stack, inventory),
        findings: Vec::new(),
        unchecked: Vec::new(),
        rules: Vec::new(),
        probes,
    };
    report.summary.add_verdicts(on_gpus.verdicts);
    if settings.is_compared || report.baseline.is_some() {
        report.summary.add_layouts(&stack);
    }
    for (rule, mut output) in rules.iter().zip(outputs) {
        coverage::mark(rule, &context, inventory, &mut output);
        let mut subjects = rule.subjects(&context, inventory);
        if matches!(rule.run, [Check::Probes]) {
            let probed = stack
                .subjects()
                .iter()
                .filter(|it| report.probes.iter().any(|probe| probe.package == it.name()));
            subjects.extend(probed.map(PackageRef::from));
        }
        let same = report.rules.iter().map(|run| &run.subjects).find(|other| ***other == *subjects);
        let subjects = same.map_or_else(|| subjects.into(), Arc::clone);
        report.findings.extend(
            output.observations.into_iter().map(|observation| overrides.apply(rule, observation)),
        );
        overrides.note_judged(rule, &subjects, &output.undecided);
        report
            .unchecked
            .extend(output.undecided.into_iter().map(|item| Unchecked::new(rule, item)));
        report.rules.push(RuleRun {
            id: rule.id.to_owned(),
            severity: rule.severity,
            summary: rule.summary.to_owned(),
            harm: rule.harm.to_owned(),
            fix: rule.fix.to_owned(),
            subjects,
        });
    }
    if let Some(rule) = rules.iter().find(|rule| matches!(rule.run, [Check::Overrides])) {
        report.findings.extend(
            overrides.unused().into_iter().map(|observation| overrides.apply(rule, observation)),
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
    Ok(report)
}
