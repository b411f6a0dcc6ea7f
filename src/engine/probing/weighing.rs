//! Decides what the trials of a case show, given the baseline's.

use std::ptr;

use super::candidates::Earlier;
use super::cases::{Case, Kind};
use crate::input::archive::UNSATISFIABLE;
use crate::phrases::counted;
use crate::policy::Each;
use crate::run::{Attempt, Trial, Verdict, failed_script};

pub struct Tried<'t, 'c, 'a> {
    pub case: &'t Case<'c, 'a>,
    trials: Vec<Trial>,
    /// One for each trial.
    pub earlier: Vec<Earlier<Attempt>>,
}

/// A failure that counts.
#[derive(Clone)]
pub struct Failure {
    pub trial: Trial,
    /// What the output names as its cause: a maintainer script, or a line `FAIL: NAME`.
    pub cause: Option<String>,
    pub is_new: Option<bool>,
}

#[derive(Default)]
pub struct Weighed {
    pub failures: Vec<Failure>,
    pub passes: usize,
    /// Failures that count only as regressions, and are none.
    pub not_counted: Vec<Trial>,
    /// The first reason of each kind.
    pub skip: Option<String>,
    pub not_tried: Option<String>,
    /// What stays unknown, though it was tried.
    pub remark: Option<String>,
}

/// Of a package that dpkg refuses, nothing else can be tried, and only that is its fault.
pub fn put_down_to_installation(all: &mut [Tried]) {
    let is_refused =
        |it: &&Tried| matches!(it.case.kind, Kind::Install) && it.suspicious().next().is_some();
    let refused = Vec::from_iter(all.iter().filter(is_refused).map(|it| it.case.candidate));
    for tried in all.iter_mut().filter(|it| !matches!(it.case.kind, Kind::Install)) {
        if refused.iter().any(|it| ptr::eq(*it, tried.case.candidate)) {
            *tried = Tried::new(
                tried.case,
                vec![Attempt::not_tried("the package cannot be installed".to_owned()).into()],
            );
        }
    }
}

impl<'t, 'c, 'a> Tried<'t, 'c, 'a> {
    pub fn new(case: &'t Case<'c, 'a>, trials: Vec<Trial>) -> Self {
        Tried { case, earlier: vec![Earlier::Unknown; trials.len()], trials }
    }

    /// The trials that are worth repeating on the baseline, with their positions.
    pub fn suspicious(&self) -> impl Iterator<Item = (usize, &Trial)> {
        let is_suspicious = |it: &Verdict| it.is_failure() || matches!(it, Verdict::OverLimit(_));
        self.trials.iter().enumerate().filter(move |(_, it)| is_suspicious(&it.attempt.verdict))
    }

    pub fn weigh(self) -> Weighed {
        let (case, mut all) = (self.case, Weighed::default());
        let is_user = case.candidate.cause.is_some();
        for (trial, earlier) in self.trials.into_iter().zip(self.earlier) {
            match &trial.attempt.verdict {
                Verdict::Passed => all.passes += 1,
                Verdict::DoesNotApply(reason) => all.skip = all.skip.or(Some(reason.clone())),
                // The rules say whether the upload is to blame for that.
                Verdict::NotTried(reason) if is_user && reason.starts_with(UNSATISFIABLE) => {
                    all.skip = all.skip.or(Some(reason.clone()));
                    all.remark.clone_from(&all.skip);
                }
                Verdict::NotTried(reason) => all.not_tried = all.not_tried.or(Some(reason.clone())),
                Verdict::Failed | Verdict::Crashed(_) | Verdict::OverLimit(_) => {
                    all.add_failure(case, trial, &earlier)
                }
            }
        }
        all
    }
}

impl Weighed {
    fn add_failure(&mut self, case: &Case, trial: Trial, earlier: &Earlier<Attempt>) {
        let before =
            if let Earlier::Was(attempt) = earlier { Some(&attempt.verdict) } else { None };
        let is_regression = before == Some(&Verdict::Passed) || matches!(case.kind, Kind::Upgrade);
        let is_crash = matches!(trial.attempt.verdict, Verdict::Crashed(_));
        let other_culprit =
            trial.culprit.as_ref().filter(|it| *it != case.candidate.now.root.name());
        // Some failures may be the machine's, the archive's or the kernel's own, and count only as regressions.
        let is_in_doubt = case.candidate.cause.is_some()
            || (matches!(case.each(), Some(Each::Kernel)) && !(is_crash && before.is_none()));
        // Builtins that there was no time to tell apart may hide a new failure behind an old one.
        let count = trial.arguments.words.len();
        let is_of_several = matches!(case.each(), Some(Each::Builtin)) && count > 1;
        if is_of_several && before.is_some_and(Verdict::is_failure) {
            let builtins = counted(count, "builtin");
            self.remark = Some(format!("a failure among {builtins} was not narrowed down"));
        }
        match (&trial.attempt.verdict, before, other_culprit) {
            _ if is_regression => {}
            (_, Some(Verdict::NotTried(reason)), _)
                if is_in_doubt && !reason.starts_with(UNSATISFIABLE) =>
            {
                return self.not_tried =
                    self.not_tried.take().or(Some(format!("for the baseline: {reason}")));
            }
            _ if is_in_doubt => {
                let reason = if before.is_some() {
                    "it fails without the upload too"
                } else {
                    "nothing builds, and there is no baseline"
                };
                self.not_counted.push(trial);
                return self.skip = self.skip.take().or(Some(reason.to_owned()));
            }
            (Verdict::OverLimit(reason), _, _) => {
                return self.not_tried = self.not_tried.take().or(Some(reason.clone()));
            }
            // The package itself is gone by the time that another's trigger runs.
            (_, _, Some(package)) if matches!(case.kind, Kind::Remove) => {
                self.passes += 1;
                return self.remark =
                    Some(format!("it is removed, and then a trigger of {package} fails"));
            }
            (_, _, Some(package)) => {
                return self.not_tried = self
                    .not_tried
                    .take()
                    .or(Some(format!("dpkg fails for {package}, which it depends on")));
            }
            _ => {}
        }
        for cause in causes(case, &trial.attempt) {
            let mut is_new = is_new(case, &trial.attempt, &cause, earlier);
            if let (Some(false), Earlier::Was(old), true) = (is_new, earlier, is_of_several) {
                is_new = (old.telling_lines() == trial.attempt.telling_lines()).then_some(false);
            }
            self.failures.push(Failure { trial: trial.clone(), cause, is_new });
        }
    }
}

/// At least one.
fn causes(case: &Case, attempt: &Attempt) -> Vec<Option<String>> {
    let Some(probe) = case.probe() else { return vec![failed_script(&attempt.output)] };
    let named = attempt
        .output
        .lines()
        .filter_map(|it| it.strip_prefix("FAIL: "))
        .filter(|_| matches!(probe.each(), Each::Package));
    let mut all = Vec::from_iter(
        named.map(|it| Some(it.trim().to_owned())).collect::<std::collections::BTreeSet<_>>(),
    );
    all.resize(all.len().max(1), None);
    all
}

fn is_new(
    case: &Case,
    now: &Attempt,
    cause: &Option<String>,
    earlier: &Earlier<Attempt>,
) -> Option<bool> {
    let before = match earlier {
        Earlier::Unknown => return None,
        Earlier::Absent => return Some(true),
        Earlier::Was(attempt) => attempt,
    };
    match (&before.verdict, &now.verdict) {
        (Verdict::NotTried(_) | Verdict::OverLimit(_), _) => None,
        (Verdict::Passed | Verdict::DoesNotApply(_), _)
        | (Verdict::Failed, Verdict::Crashed(_)) => Some(true),
        (Verdict::Failed | Verdict::Crashed(_), _) => Some(!causes(case, before).contains(cause)),
    }
}
