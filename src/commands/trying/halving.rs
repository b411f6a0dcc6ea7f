//! Finds the fewest changes that cause a failure, in a number of trials that grows with the logarithm
//! of their number.

/// `fails` says whether a trial with those of the changes fails, and gives `None` if it cannot be made.
/// It must fail with all, and pass with none. The likeliest causes should come last.
///
/// Where trials cannot be made, the result has all that could not be told apart.
pub fn fewest<T: Clone>(changes: &[T], mut fails: impl FnMut(&[T]) -> Option<bool>) -> Vec<T> {
    let (mut found, mut rest) = (Vec::new(), changes);
    while !rest.is_empty() {
        // With `found`, the first `passing` of the rest are known to pass, and the first `failing` to fail.
        let (mut passing, mut failing, mut stride) = (0, rest.len(), 1);
        while failing - passing > 1 {
            let next = failing.saturating_sub(stride).max(passing.midpoint(failing));
            let mut nearby =
                [next, next + 1, next - 1].into_iter().filter(|&it| passing < it && it < failing);
            match nearby.find_map(|count| Some((count, fails(&[&rest[..count], &found].concat())?)))
            {
                Some((count, true)) => (failing, stride) = (count, stride * 4),
                Some((count, false)) => passing = count,
                None => break,
            }
        }
        found.splice(0..0, rest[passing..failing].iter().cloned());
        rest = &rest[..passing];
        if rest.is_empty() || fails(&found) == Some(true) {
            break;
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::fewest;

    #[test]
    fn one_cause_among_a_thousand_takes_under_twenty_trials() {
        let changes = Vec::from_iter(0..1000);
        for cause in 0..1000 {
            let mut trials = 0;
            let found = fewest(&changes, |some| {
                trials += 1;
                Some(some.contains(&cause))
            });
            assert_eq!((found, trials < 20), (vec![cause], true), "{trials} trials");
        }
    }

    #[test]
    fn causes_that_fail_only_together_are_both_found() {
        let found =
            fewest(&Vec::from_iter(0..50), |some| Some(some.contains(&7) && some.contains(&31)));
        assert_eq!(found, [7, 31]);
    }

    #[test]
    fn what_cannot_be_tried_apart_stays_together() {
        let fails =
            |some: &[u8]| (some.contains(&3) == some.contains(&4)).then(|| some.contains(&4));
        assert_eq!(fewest(&[1, 2, 3, 4, 5], fails), [3, 4]);
    }
}
