//! Finds the builtins for which a probe fails, by trying ever fewer of them.

use std::time::{Duration, Instant};

use super::verdict::{Attempt, Verdict};
use crate::input::pool;
use crate::limits::NARROWING_SECONDS;

/// The argument for which a script tries a kernel with no builtin.
pub const NOTHING: &str = "nothing";

/// Each failure with the fewest builtins that are known to cause it. When the time is up, a failing
/// list is given as it is. `all` has failed with `first`.
pub fn narrow(
    all: Vec<String>,
    first: Attempt,
    jobs: usize,
    run: impl Fn(&[String]) -> Attempt + Sync,
) -> Vec<(Vec<String>, Attempt)> {
    let end = Instant::now() + Duration::from_secs(NARROWING_SECONDS.value());
    let nothing = vec![NOTHING.to_owned()];
    let bare = run(&nothing);
    if bare.verdict != Verdict::Passed {
        return vec![(nothing, if bare.verdict.is_failure() { bare } else { first })];
    }
    let (mut failing, mut narrowest) = (vec![(all, first)], Vec::new());
    while !failing.is_empty() {
        let halves = |index: usize, _| {
            let (names, attempt): &(Vec<String>, Attempt) = &failing[index];
            let parts =
                (names.len() > 1).then(|| split(names, &attempt.output)).into_iter().flatten();
            // A list is given up only for parts that were all tried.
            let tried: Option<Vec<_>> =
                parts.map(|part| (Instant::now() < end).then(|| (run(&part), part))).collect();
            Vec::from_iter(
                tried
                    .into_iter()
                    .flatten()
                    .filter(|(it, _)| it.verdict.is_failure())
                    .map(|(it, part)| (part, it)),
            )
        };
        let results = pool::run(&vec![0; failing.len()], jobs, halves);
        for (whole, parts) in std::mem::take(&mut failing).into_iter().zip(results) {
            if parts.is_empty() { narrowest.push(whole) } else { failing.extend(parts) }
        }
    }
    narrowest.sort_by(|one, other| one.0.cmp(&other.0));
    narrowest
}

/// Those that the output names and the others, or else two halves.
fn split(names: &[String], output: &str) -> [Vec<String>; 2] {
    let words = Vec::from_iter(output.split(|it: char| !it.is_ascii_alphanumeric() && it != '_'));
    let (named, others): (Vec<_>, Vec<_>) =
        names.iter().cloned().partition(|it| words.contains(&it.as_str()));
    match named.is_empty() || others.is_empty() {
        true => [names[..names.len() / 2].to_vec(), names[names.len() / 2..].to_vec()],
        false => [named, others],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failures(is_failing: impl Fn(&[String]) -> bool + Sync) -> Vec<String> {
        let run = |names: &[String]| {
            Attempt::from(if is_failing(names) { Verdict::Failed } else { Verdict::Passed })
        };
        let all = Vec::from_iter(('a'..='z').map(String::from));
        narrow(all, Verdict::Failed.into(), 2, run)
            .into_iter()
            .map(|(names, _)| names.concat())
            .collect()
    }

    #[test]
    fn each_failing_builtin_is_found_and_those_that_fail_only_together_stay_together() {
        let has = |names: &[String], name: &str| names.iter().any(|it| it == name);
        assert_eq!(failures(|it| has(it, "c") || has(it, "x")), ["c", "x"]);
        assert_eq!(failures(|it| has(it, "a") && has(it, "b")), ["abc"]);
        assert_eq!(failures(|_| true), [NOTHING]);
    }
}
