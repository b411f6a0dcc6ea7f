//! Shares the processor's cores among packages.

use std::cmp::Reverse;
use std::sync::Mutex;
use std::{panic, thread};

/// Each thread of a decoder holds a whole block, so more would cost memory for little.
const MOST_DECODER_THREADS: u64 = 3;

/// Calls `work` with each index of `sizes`, the largest first, and gives the results in index order.
///
/// A plain decoder for each core is the fastest, so `work` is offered more than one thread only
/// for an item that is about two cores' share of the whole.
pub fn run<T: Send>(sizes: &[u64], jobs: usize, work: impl Fn(usize, u32) -> T + Sync) -> Vec<T> {
    let total = sizes.iter().sum::<u64>().max(1);
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by_key(|&index| Reverse(sizes[index]));
    let queue = Mutex::new(order.into_iter());
    let worker = || {
        let next = || queue.lock().ok()?.next();
        let threads = |index: usize| {
            (sizes[index].saturating_mul(jobs as u64).saturating_add(total / 2) / total)
                .clamp(1, MOST_DECODER_THREADS) as u32
        };
        std::iter::from_fn(next)
            .map(|index| (index, work(index, threads(index))))
            .collect::<Vec<_>>()
    };
    let mut results =
        thread::scope(|scope| {
            // If the system grants fewer threads than were asked for, those do all the work.
            let helpers: Vec<_> = (1..jobs.min(sizes.len()))
                .map_while(|_| thread::Builder::new().spawn_scoped(scope, worker).ok())
                .collect();
            let mut results = worker();
            results.extend(helpers.into_iter().flat_map(|helper| {
                helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
            }));
            results
        });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_go_to_packages_first_and_to_blocks_when_cores_are_left() {
        let threads = |sizes: &[u64], jobs| run(sizes, jobs, |_, threads| threads);
        assert_eq!(threads(&[10, 20, 15], 2), [1, 1, 1]);
        assert_eq!(threads(&[1, 100], 2), [1, 2]);
        assert_eq!(threads(&[100], 1), [1]);
        assert_eq!(threads(&[100], 64), [3]);
    }
}
