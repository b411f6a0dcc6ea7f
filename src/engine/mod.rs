//! From facts to a report, in this order:
//!
//! 1. `judge` applies the rules to the world with the upload and to the one without, and so finds
//!    faults and which of them are new. `dependents` does it for the packages that use a subject.
//! 2. If a suite can supply something that was missed, the caller fetches it and starts again.
//! 3. `probing` adds the faults of `--run`.
//! 4. `overriding` accepts faults, and `grouping` makes findings of them.

mod affected;
mod confirm;
mod coverage;
mod dependents;
mod fallout;
mod finding;
mod gpus;
mod grouping;
mod judge;
mod outcome;
mod override_index;
mod overriding;
mod probing;
mod report;
mod verdict;

use jiff::civil::Date;

pub use self::confirm::generic_commands;
pub use self::finding::{Finding, Unchecked, fingerprint};
pub use self::gpus::Judgement;
use self::outcome::{Outcome, Undecided};
use self::overriding::Overrides;
use self::probing::Candidates;
pub use self::probing::{Conclusion, ProbeResult, Probing};
pub use self::report::Report;
pub use self::verdict::{Gate, Verdict};
use crate::facts::Inventory;
use crate::fault::PackageRef;
use crate::formats::Major;
use crate::policy::Policy;
use crate::policy::overrides::Override;
use crate::rules::{self, Check, Rule, World};

use crate::stack::{Stack, Wanted};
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
    pub is_diff_side: bool,
    /// The report says which packages work on each AMD GPU.
    pub shows_gpus: bool,
    /// With `--run`.
    pub probing: Option<&'a Probing<'a>>,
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
    let world_of = |stack, uploads| {
        let mut world = World::new(stack, &rules, uploads);
        (world.expected_llvm, world.older) = (settings.expected_llvm, older.as_ref());
        world
    };
    let (world, earlier) =
        (world_of(&stack, &uploads), before.as_ref().map(|it| world_of(it, &[])));

    let (mut outcomes, mut wanted) = judge::judge(&world, earlier.as_ref());
    let on_gpus =
        if settings.shows_gpus { Judgement::of_every_gpu(&world) } else { Judgement::default() };
    wanted.extend(on_gpus.wanted);
    let candidates = settings
        .probing
        .map_or_else(Candidates::default, |_| Candidates::of(&world, earlier.as_ref()));
    wanted.extend(candidates.wanted());
    if can_supply(&wanted) {
        return Err(wanted);
    }

    let mut overrides = Overrides::new(settings.overrides, settings.today);
    let probe = |probing: &Probing| {
        probing.probe(
            &candidates,
            (&world, earlier.as_ref()),
            settings.policy,
            &mut outcomes,
            &mut overrides,
        )
    };
    let mut report = Report {
        probes: settings.probing.map(probe).unwrap_or_default(),
        summary: AuditSummary::of(&stack, inventory),
        baseline: BaselineSummary::of(&uploads, &stack, inventory),
        findings: Vec::new(),
        aside: Vec::new(),
        unchecked: Vec::new(),
        rules: Vec::new(),
    };
    report.summary.add_verdicts(on_gpus.verdicts);
    if settings.is_diff_side || report.baseline.is_some() {
        report.summary.add_layouts(&stack);
    }
    add_outcomes(&mut report, outcomes, &world, overrides);
    report.settle();
    Ok(report)
}

fn add_outcomes(
    report: &mut Report,
    outcomes: Vec<Outcome>,
    world: &World,
    mut overrides: Overrides,
) {
    for mut outcome in outcomes {
        coverage::mark(world, &mut outcome);
        let Outcome { rule, found, undecided, .. } = outcome;
        let mut subjects = rule.subjects(world);
        if matches!(rule.run, [Check::Probes]) {
            let is_probed = |name: &str| report.probes.iter().any(|it| it.package == name);
            subjects.extend(
                world
                    .stack
                    .subjects()
                    .iter()
                    .filter(|it| is_probed(it.name()))
                    .map(PackageRef::from),
            );
        }
        report.findings.extend(grouping::findings(rule, &found, &mut overrides));
        overrides.note_judged(rule, &subjects, &undecided);
        report.unchecked.extend(undecided.into_iter().map(|it| Unchecked::new(rule, it)));
        report.add_rule(rule, subjects);
    }
    if let Some(rule) = world.rules.iter().find(|rule| matches!(rule.run, [Check::Overrides])) {
        report.findings.extend(grouping::findings(rule, &overrides.unused(), &mut overrides));
    }
}
