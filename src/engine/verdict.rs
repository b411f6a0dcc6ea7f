//! Whether an audit passes. The exit status and the first line of a report both come from here.

use super::{Finding, ProbeResult, Report};
use crate::severity::Severity;

/// What fails an audit.
#[derive(Clone, Copy, Default)]
pub struct Gate {
    /// `None` if no finding does.
    pub fail_on: Option<Severity>,
    pub only_new: bool,
    pub fail_on_unchecked: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Pass,
    Fail,
    /// Something that was asked for could not be read or tried.
    Incomplete,
}

impl Gate {
    pub fn is_stopped_by(&self, finding: &Finding) -> bool {
        finding.counts(self.only_new) && self.fail_on.is_some_and(|it| finding.severity >= it)
    }
}

impl Report {
    /// A failure is certain even if another probe could not be tried. An input that could not be read
    /// may be the very thing that a finding misses.
    pub(crate) fn verdict(&self, gate: Gate) -> Verdict {
        if !self.errors().is_empty() || (gate.fail_on_unchecked && !self.unchecked.is_empty()) {
            Verdict::Incomplete
        } else if self.findings.iter().any(|it| gate.is_stopped_by(it)) {
            Verdict::Fail
        } else if self.untried_probes().next().is_some() {
            Verdict::Incomplete
        } else {
            Verdict::Pass
        }
    }

    pub(crate) fn untried_probes(&self) -> impl Iterator<Item = &ProbeResult> {
        self.probes.iter().filter(|it| it.incomplete)
    }
}
