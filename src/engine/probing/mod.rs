//! `--run`: tries the packages, and makes faults of what fails.
//!
//! `candidates` says which packages are tried, `cases` what is tried of each, and `sites` where apt
//! gets them. What fails is tried again on the baseline, `weighing` compares the two, and `faults`
//! adds the result to the rules' outcomes.

mod candidates;
mod cases;
mod faults;
mod sites;
mod weighing;

use std::path::Path;

use serde::Serialize;

pub use self::candidates::Candidates;
use self::candidates::Earlier;
use self::cases::{Kind, Tasks};
use self::weighing::{Tried, Weighed};
use super::Outcome;
use super::overriding::Overrides;
use crate::input::Archive;
use crate::policy::Policy;
use crate::rules::{Check, World};
use crate::run::{Attempt, Runner, Task, Trial};

/// How packages are tried.
pub struct Probing<'a> {
    pub runner: Runner<'a>,
    /// One for each architecture.
    pub archives: Vec<Archive>,
    /// The root of `--installed`, which stands in for them.
    pub installed: Option<&'a Path>,
    /// The ids of `--probe`. Empty for all.
    pub only: &'a [String],
}

/// One probe on one package, as JSON has it.
#[derive(Serialize)]
pub struct ProbeResult {
    pub package: String,
    pub architecture: String,
    pub probe: String,
    pub result: Conclusion,
    pub reason: Option<String>,
    /// It applies, and some of it could not be tried.
    pub incomplete: bool,
    pub not_counted: Vec<NotCounted>,
}

/// A failure that is not known to be the upload's, such as a kernel that the baseline cannot build either.
#[derive(Serialize)]
pub struct NotCounted {
    /// The kernel, or what else the script was given.
    pub name: String,
    pub output: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Conclusion {
    Passed,
    Failed,
    Skipped,
}

impl NotCounted {
    fn of(trial: &Trial, tasks: &Tasks) -> Self {
        let name = tasks.kernel_of(trial).map(|it| it.path.clone());
        let ending = trial.attempt.verdict.ending();
        NotCounted {
            name: name.unwrap_or_else(|| trial.arguments.words.join(" ")),
            output: trial.attempt.telling_lines().into_iter().chain(ending).collect(),
        }
    }
}

impl Probing<'_> {
    /// `outcomes` has one for each rule.
    pub(super) fn probe<'a>(
        &self,
        candidates: &Candidates<'a>,
        worlds: (&World<'a>, Option<&World<'a>>),
        policy: &'a Policy,
        outcomes: &mut [Outcome<'a>],
        overrides: &mut Overrides,
    ) -> Vec<ProbeResult> {
        let Some(own) = outcomes.iter().position(|it| matches!(it.rule.run, [Check::Probes]))
        else {
            return Vec::new();
        };
        for (cause, reason) in candidates.left_out() {
            outcomes[own].leave_open(cause.into(), reason);
        }
        let cases = cases::all(candidates, worlds, policy, self);
        if let Some(subject) = worlds.0.stack.subjects().first().filter(|_| cases.is_empty()) {
            outcomes[own].leave_open(subject.into(), "no probe applies, so nothing was run");
        }
        let tasks = Tasks::new(candidates, policy, self);
        let now = self.run("Trying the packages", cases.iter().map(|it| tasks.of(it)).collect());
        let mut all =
            Vec::from_iter(cases.iter().zip(now).map(|(case, trials)| Tried::new(case, trials)));
        weighing::put_down_to_installation(&mut all);

        let mut again = Vec::new();
        for (position, tried) in all.iter().enumerate() {
            for (index, trial) in tried.suspicious() {
                again.push(((position, index), tasks.on_the_baseline(tried.case, trial, worlds.0)));
            }
        }
        let (mut places, mut earlier_tasks) = (Vec::new(), Vec::new());
        for ((position, index), earlier) in again {
            match earlier {
                Earlier::Unknown => {}
                Earlier::Absent => all[position].earlier[index] = Earlier::Absent,
                Earlier::Was(task) => {
                    places.push((position, index));
                    earlier_tasks.push(task);
                }
            }
        }
        for ((position, index), mut trials) in
            places.into_iter().zip(self.run("Trying the baseline", earlier_tasks))
        {
            all[position].earlier[index] =
                trials.pop().map_or(Earlier::Unknown, |it| Earlier::Was(it.attempt));
        }

        let mut results = Vec::new();
        for tried in all {
            let (case, Weighed { failures, passes, not_counted, skip, not_tried, remark }) =
                (tried.case, tried.weigh());
            let message = faults::add(case, failures, &tasks, own, outcomes, overrides);
            let result = match (&message, &not_tried) {
                (Some(_), _) => Conclusion::Failed,
                (None, None) if passes > 0 => Conclusion::Passed,
                (None, _) => Conclusion::Skipped,
            };
            let skip = skip.filter(|_| result == Conclusion::Skipped);
            let (root, cause) = (case.candidate.now.root, case.candidate.cause);
            let whose = cause.map_or(String::new(), |_| format!(" of {}", root.name()));
            // What does not apply to a user of the upload, or to dpkg, leaves nothing open.
            let open_skip =
                skip.as_ref().filter(|_| cause.is_none() && matches!(case.kind, Kind::Probe(_)));
            for reason in not_tried.iter().chain(open_skip).take(1).chain(&remark) {
                outcomes[own].leave_open(
                    cause.unwrap_or(root).into(),
                    format!("the probe {}{whose}: {reason}", case.id()),
                );
            }
            results.push(ProbeResult {
                package: root.name().to_owned(),
                architecture: case.candidate.now.architecture.to_owned(),
                probe: case.id().to_owned(),
                result,
                incomplete: not_tried.is_some(),
                reason: message.or(not_tried).or(skip),
                not_counted: not_counted.iter().map(|it| NotCounted::of(it, &tasks)).collect(),
            });
        }
        results
    }

    /// The trials of each. One that could not even be set up has a single trial that says why.
    fn run(&self, title: &str, all: Vec<Result<Task, Attempt>>) -> Vec<Vec<Trial>> {
        let refusals = Vec::from_iter(all.iter().map(|it| it.as_ref().err().cloned()));
        let mut made =
            self.runner.run(title, &Vec::from_iter(all.into_iter().flatten())).into_iter();
        refusals
            .into_iter()
            .filter_map(|it| it.map(|it| vec![it.into()]).or_else(|| made.next()))
            .collect()
    }
}
