//! The order in which sources can move.

use std::collections::{HashMap, HashSet};

use super::Source;
use crate::graph::walk;

/// Puts each source on the level after all that it builds with. The members of a cycle share one.
pub fn assign(sources: &mut [Source]) {
    let position: HashMap<&str, usize> =
        sources.iter().enumerate().map(|(index, it)| (it.name.as_str(), index)).collect();
    let before =
        |index: usize| sources[index].after.iter().map(|name| position[name.as_str()]).collect();
    let reached: Vec<HashSet<usize>> =
        (0..sources.len()).map(|index| walk([index], before).collect()).collect();
    // A source reaches more than any that it follows, unless both are in one cycle.
    let mut order = Vec::from_iter(0..sources.len());
    order.sort_by_key(|&index| reached[index].len());
    for index in order {
        let earlier = reached[index].iter().filter(|&&other| !reached[other].contains(&index));
        sources[index].level = earlier.map(|&other| sources[other].level).max().unwrap_or(0) + 1;
    }
}
