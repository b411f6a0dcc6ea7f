//! Who must move from one LLVM major to another, in which order, and what stands in the way.

mod action;
mod affected;
mod ben;
mod build_depends;
mod experimental;
mod levels;
mod obstacles;
mod order;
mod plan;
mod planner;
mod reasons;
mod rebuilds;
mod steps;
mod suite;
#[cfg(test)]
mod tests;
mod wrappers;

pub use self::plan::{
    Action, Cause, ExperimentalIndexes, PlannedSource, RebuildGroup, State, Step, Transition,
};
use self::planner::Planner;
use self::suite::Suite;
use crate::error::Error;
use crate::formats::Major;
use crate::policy::Catalogue;
use crate::summary::AuditSummary;

/// What a transition is worked out from.
pub struct Request<'a> {
    pub suite: &'a str,
    pub from: Major,
    pub to: Option<Major>,
    /// Each suite with its Sources.
    pub sources: &'a [(String, String)],
    /// Each architecture with its Packages.
    pub binaries: &'a [(String, String)],
    /// `None` if experimental does not lie over the suite.
    pub experimental: Option<Result<Texts<'a>, &'a Error>>,
    /// What `--all` has read.
    pub read: Option<&'a AuditSummary>,
}

/// A suite's indexes, as in [`Request`].
#[derive(Clone, Copy)]
pub struct Texts<'a> {
    pub sources: &'a [(String, String)],
    pub binaries: &'a [(String, String)],
}

impl Transition {
    pub fn new(request: &Request, catalogue: &Catalogue) -> Self {
        let texts = Texts { sources: request.sources, binaries: request.binaries };
        let suite = Suite::new(texts, request.from, request.to, catalogue);
        let (experimental, status) = match request.experimental {
            Some(Ok(texts)) => (Some(suite.overlay(texts)), ExperimentalIndexes::Read),
            Some(Err(error)) => {
                (None, ExperimentalIndexes::Unavailable { reason: error.message.clone() })
            }
            None => (None, ExperimentalIndexes::NotApplicable),
        };
        let affected = affected::find(&suite, experimental.as_ref(), request.read);
        let planner = Planner::new(&affected, &suite, experimental.as_ref());
        let (steps, sources) = planner.steps_and_sources();
        let (rebuilds, nmu) = planner.rebuilds();
        Transition {
            suite: request.suite.to_owned(),
            architectures: request.binaries.iter().map(|(name, _)| name.clone()).collect(),
            from: request.from,
            to: request.to,
            steps,
            sources,
            cycles: planner.cycles,
            rebuilds,
            nmu,
            ben: ben::file(&affected, &suite),
            experimental: status,
            release_dates: Default::default(),
            chosen_by: request.read.iter().flat_map(|read| read.chosen_by.clone()).collect(),
            errors: request.read.iter().flat_map(|read| read.errors.clone()).collect(),
        }
    }
}
