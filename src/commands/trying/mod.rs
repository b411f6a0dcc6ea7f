//! `try`: one kernel or command in several suites, and the packages that make the difference.

mod column;
mod culprits;
mod explanation;
mod halving;
mod kernel;
mod rows;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use self::column::Column;
pub use self::explanation::Explanation;
use self::kernel::KernelFile;
use self::rows::{Job, Row};
use super::audit::{Audit, load_policy};
use super::triage::Triage;
use crate::error::Error;
use crate::fault::Reproducer;
use crate::input::Reader;
use crate::policy::Policy;
use crate::run::{Attempt, Repeat, Runner, Verdict};
use crate::summary::AuditSummary;

/// What the user wants tried.
pub enum Subject {
    Kernel { file: PathBuf, compilers: Vec<String>, gpus: Vec<String>, options: Vec<String> },
    Command { packages: Vec<String>, words: Vec<String> },
}

pub struct Request {
    pub subject: Subject,
    /// Packages that are added to the last suite, as a column of their own.
    pub upload: Vec<PathBuf>,
    /// The report has the audit table of the compilers.
    pub wants_audit_table: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Passed,
    Failed,
    Crashed,
    Skipped,
}

/// One compiler and GPU, in one suite and architecture.
#[derive(Serialize)]
pub struct Cell {
    pub suite: String,
    pub architecture: String,
    /// `command` for a command.
    pub compiler: String,
    pub gpu: Option<String>,
    pub result: Ending,
    pub output: String,
    /// The signal, the limit that it passed, or why it was skipped.
    pub reason: Option<String>,
    /// The compiler's package, or the first of `--install`.
    pub package: Option<String>,
    pub version: Option<String>,
    /// What `triage` makes of the output.
    pub causes: Vec<KnownCause>,
    /// The suite lacks a compiler that nobody asked for by name.
    #[serde(skip)]
    pub is_absent: bool,
    #[serde(skip)]
    pub telling_lines: Vec<String>,
    #[serde(skip)]
    pub reproducer: Option<Reproducer>,
}

#[derive(PartialEq, Serialize)]
pub struct KnownCause {
    pub rule: String,
    pub summary: String,
    pub fix: String,
}

pub struct Trials {
    /// The file's name, or the command.
    pub title: String,
    /// Row by row.
    pub cells: Vec<Cell>,
    /// One for each compiler and architecture that passes in one suite and fails in another.
    pub explanations: Vec<Explanation>,
    pub audit_table: Option<AuditSummary>,
}

impl Cell {
    pub fn has_failed(&self) -> bool {
        matches!(self.result, Ending::Failed | Ending::Crashed)
    }

    /// `may_hang` is false if the same trial ends in another column.
    fn new(
        row: &Row,
        column: &Column,
        job: Result<&Job, &Attempt>,
        attempt: Attempt,
        may_hang: bool,
        policy: &Policy,
    ) -> Self {
        let (result, reason) = match &attempt.verdict {
            Verdict::Passed => (Ending::Passed, None),
            Verdict::Failed => (Ending::Failed, None),
            Verdict::Crashed(_) => (Ending::Crashed, attempt.verdict.ending()),
            Verdict::OverLimit(reason) if !may_hang => (Ending::Failed, Some(reason.clone())),
            // A command's status 77 means nothing special.
            Verdict::DoesNotApply(_) if row.compiler.is_none() => (Ending::Failed, None),
            Verdict::OverLimit(reason)
            | Verdict::DoesNotApply(reason)
            | Verdict::NotTried(reason) => (Ending::Skipped, Some(reason.clone())),
        };
        let matches =
            (result != Ending::Passed).then(|| Triage::of(&attempt.output, policy).matches);
        let causes = matches.into_iter().flatten().map(|it| KnownCause {
            rule: it.rule,
            summary: it.summary,
            fix: it.fix,
        });
        Cell {
            suite: column.label.clone(),
            architecture: column.resolver.architecture.clone(),
            compiler: row.name().to_owned(),
            gpu: row.gpu.clone(),
            result,
            reason,
            package: job.ok().map(|it| it.package.name.clone()),
            version: job.ok().map(|it| it.package.version.clone()),
            causes: causes.collect(),
            is_absent: job.is_err_and(|it| matches!(it.verdict, Verdict::DoesNotApply(_))),
            telling_lines: attempt.telling_lines(),
            reproducer: None,
            output: attempt.output,
        }
    }
}

impl Trials {
    /// The names of the source packages that are to blame.
    pub fn culprits(&self) -> BTreeSet<&str> {
        self.explanations.iter().flat_map(|it| &it.culprits).map(|it| it.source.as_str()).collect()
    }

    pub fn not_made(&self) -> impl Iterator<Item = &Cell> {
        self.cells.iter().filter(|it| it.result == Ending::Skipped && !it.is_absent)
    }

    /// `audit` has the suites and the policy.
    pub fn make(request: &Request, audit: &Audit) -> Result<Self, Error> {
        let policy = load_policy(audit.policy.as_deref())?;
        let reader = Reader::new(&audit.selection, &policy)?;
        let runner = Runner::new(&reader).map_err(|cause| Error::new("try", cause))?;
        let (rows, kernel) = rows::of(&request.subject, &policy, &runner.workshop)?;
        let (columns, _suites) = column::all(audit, &request.upload, &runner)?;
        let jobs = rows::jobs(&rows, &columns, &policy, &runner)?;

        let places = Vec::from_iter(
            rows.iter().flat_map(|row| columns.iter().map(move |column| (row, column))),
        );
        let tasks = Vec::from_iter(
            jobs.iter()
                .zip(&places)
                .filter_map(|(job, (_, column))| Some(job.as_ref().ok()?.task(&column.resolver))),
        );
        let mut made = runner.run("Trying", &tasks).into_iter().flatten().map(|it| it.attempt);
        let attempts = Vec::from_iter(
            jobs.iter().filter_map(|job| job.as_ref().err().cloned().or_else(|| made.next())),
        );

        let mut cells = Vec::new();
        for (position, (&(row, column), job)) in places.iter().zip(&jobs).enumerate() {
            let mut neighbours = attempts
                .iter()
                .zip(&places)
                .filter(|(_, (own, other))| std::ptr::eq(*own, row) && other.is_like(column));
            let may_hang = !neighbours.any(|(it, _)| it.verdict == Verdict::Passed);
            let mut cell =
                Cell::new(row, column, job.as_ref(), attempts[position].clone(), may_hang, &policy);
            if let (true, Ok(job)) = (cell.has_failed(), job) {
                cell.reproducer = Some(reproducer(&cell, job, column, kernel.as_ref()));
            }
            cells.push(cell);
        }

        let mut explanations = Vec::new();
        for [good, bad] in contrasts(&cells) {
            let [Ok(good_job), Ok(bad_job)] = [good, bad].map(|it| &jobs[it]) else { continue };
            let sides = [(places[good].1, good_job), (places[bad].1, bad_job)];
            explanations.push(Explanation::of(bad, sides, audit, &policy, &runner));
        }
        let used = jobs
            .iter()
            .zip(&places)
            .filter_map(|(job, (_, column))| Some((*column, job.as_ref().ok()?)));
        let audit_table =
            request.wants_audit_table.then(|| explanation::audit_table(used, &policy, &runner));
        let title = match (&request.subject, &kernel) {
            (Subject::Command { words, .. }, _) => words.join(" "),
            (_, kernel) => kernel.iter().map(|it| it.name.as_str()).collect(),
        };
        Ok(Trials { title, cells, explanations, audit_table })
    }
}

fn reproducer(cell: &Cell, job: &Job, column: &Column, kernel: Option<&KernelFile>) -> Reproducer {
    let repeat = Repeat {
        task: &job.task(&column.resolver),
        arguments: &job.arguments,
        system: format!("{} ({})", column.suite, cell.architecture),
        command: None,
        inputs: kernel.map_or(Vec::new(), |it| it.sources.clone()),
        unpacked: None,
    };
    let parts = [&cell.suite, &cell.architecture, &cell.compiler].into_iter().chain(&cell.gpu);
    repeat.reproducer(&crate::phrases::joined(parts, "_"))
}

/// For each compiler and architecture, the positions of a cell that passes and of one that fails.
/// Of several suites, the nearest two are taken.
fn contrasts(cells: &[Cell]) -> Vec<[usize; 2]> {
    let is_contrast = |&[good, bad]: &[usize; 2]| {
        let (good, bad) = (&cells[good], &cells[bad]);
        good.result == Ending::Passed
            && bad.has_failed()
            && (&good.compiler, &good.gpu, &good.architecture)
                == (&bad.compiler, &bad.gpu, &bad.architecture)
    };
    let all = (0..cells.len()).flat_map(|bad| (0..cells.len()).map(move |good| [good, bad]));
    let (mut pairs, mut seen) = (Vec::from_iter(all.filter(is_contrast)), BTreeSet::new());
    pairs.sort_by_key(|[good, bad]| good.abs_diff(*bad));
    pairs.retain(|&[_, bad]| seen.insert((&cells[bad].compiler, &cells[bad].architecture)));
    pairs.sort_by_key(|[_, bad]| *bad);
    pairs
}
