//! What a script's status and output say.

use super::watch::{End, Ended};

/// As for autopkgtest.
const SKIPPED: i32 = 77;
const SIGNALS: std::ops::Range<i32> = 129..160;
const KILLED: i32 = 137;
const SHOWN_LINES: usize = 8;
const DUMP_LINES: usize = 14;
const LONGEST_LINE: usize = 300;
/// The first line with one of these is likely to name the cause.
const TELLING_WORDS: [&str; 7] =
    ["error", "cannot", "not found", "undefined", "can't", "no such", "expected"];

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Passed,
    Failed,
    /// With the number of the signal.
    Crashed(i32),
    /// It was killed. Only a comparison can tell whether the package or the machine is at fault.
    OverLimit(String),
    DoesNotApply(String),
    /// The machine or the archive did not allow it.
    NotTried(String),
}

#[derive(Clone)]
pub struct Attempt {
    pub verdict: Verdict,
    pub output: String,
}

impl Verdict {
    /// How it ended, if there is more to say than that it failed.
    pub fn ending(&self) -> Option<String> {
        match self {
            Verdict::Crashed(signal) => Some(format!("it died of {}", signal_name(*signal))),
            Verdict::OverLimit(reason) => Some(reason.clone()),
            _ => None,
        }
    }

    pub fn is_failure(&self) -> bool {
        matches!(self, Verdict::Failed | Verdict::Crashed(_))
    }
}

impl From<Verdict> for Attempt {
    fn from(verdict: Verdict) -> Self {
        Attempt { verdict, output: String::new() }
    }
}

impl Attempt {
    pub fn not_tried(reason: String) -> Self {
        Verdict::NotTried(reason).into()
    }

    pub(super) fn of(ended: Result<Ended, String>) -> Self {
        let ended = match ended {
            Ok(ended) => ended,
            Err(reason) => return Attempt::not_tried(reason),
        };
        let verdict = match ended.end {
            End::Status(0) => Verdict::Passed,
            End::Status(SKIPPED) => Verdict::DoesNotApply(cut(ended.reason())),
            End::Status(KILLED) => {
                Verdict::OverLimit("it was killed, perhaps for want of memory".to_owned())
            }
            End::Status(status) if SIGNALS.contains(&status) => Verdict::Crashed(status - 128),
            End::Status(_) => Verdict::Failed,
            End::OverLimit(reason) => Verdict::OverLimit(reason),
        };
        Attempt { verdict, output: ended.output }
    }

    /// The lines of the output that say most: LLVM's stack dump, those around the first complaint, or else the last.
    pub fn telling_lines(&self) -> Vec<String> {
        let mut lines =
            Vec::from_iter(self.output.lines().filter(|it| !it.trim().is_empty()).map(cut));
        lines.dedup();
        let dump = lines.iter().position(|it| it == "Stack dump:");
        if let Some(start) = dump {
            let complaint = lines[start.saturating_sub(3)..start]
                .iter()
                .filter(|it| !it.starts_with("PLEASE submit"));
            return complaint.chain(lines[start..].iter().take(DUMP_LINES)).cloned().collect();
        }
        let is_telling =
            |line: &String| TELLING_WORDS.iter().any(|it| line.to_ascii_lowercase().contains(it));
        let last = lines.len().saturating_sub(SHOWN_LINES);
        let start =
            lines.iter().position(is_telling).map_or(last, |it| it.saturating_sub(2).min(last));
        lines.into_iter().skip(start).take(SHOWN_LINES).collect()
    }
}

fn cut(line: &str) -> String {
    line.trim().chars().take(LONGEST_LINE).collect()
}

/// `SIGSEGV` for 11.
fn signal_name(number: i32) -> String {
    signal_hook::low_level::signal_name(number).map_or(format!("signal {number}"), str::to_owned)
}
