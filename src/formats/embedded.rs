//! Searches a binary for the modules and strings inside it, a chunk at a time.

use std::collections::BTreeSet;
use std::ops::Range;

use memchr::memmem;
use regex::bytes::Regex;

use super::{Fault, Region, Result, bitcode, lossy, spirv};
use crate::limits;

/// Small enough to stay in the processor's cache while every pattern passes over it.
const CHUNK: u64 = 256 << 10;
/// The longest string or preamble that is seen whole when it starts at the end of a chunk.
const OVERLAP: u64 = 4096;
/// Damaged modules may overlap. Reading them stops at this multiple of the file's size.
const REREADS: u64 = 16;

pub const KEPT_GROUP: &str = "kept";

pub enum Found {
    Bitcode {
        offset: u64,
        size: u64,
        modules: Vec<bitcode::Module>,
    },
    Spirv {
        offset: u64,
        header: spirv::Header,
    },
    /// Something that opens exactly like bitcode and cannot be read.
    Damaged(Fault),
}

/// Reports each module in `binary`, and gives for each pattern its matches outside the modules.
/// A match is what the pattern's group [`KEPT_GROUP`] holds, or without one all of it.
pub fn search(
    binary: Region,
    patterns: &[&Regex],
    mut report: impl FnMut(Found) -> Result<()>,
) -> Result<Vec<BTreeSet<String>>> {
    let mut strings = vec![BTreeSet::new(); patterns.len()];
    let mut resume_at = vec![0; patterns.len()];
    let mut rereads_left = binary.len().saturating_mul(REREADS);
    let mut start = 0;
    while start < binary.len() {
        let chunk = binary.peek(start, CHUNK + OVERLAP)?;
        let owned = chunk.len().min(CHUNK as usize);
        let modules = bitcode_in(binary, start, &chunk, &mut rereads_left, &mut report)?;
        let outside = |at: usize| {
            let next = modules.partition_point(|module| module.end <= at as u64);
            at < owned && modules.get(next).is_none_or(|module| (at as u64) < module.start)
        };
        for magic in [spirv::MAGIC_LITTLE, spirv::MAGIC_BIG] {
            for at in memmem::find_iter(&chunk, magic).filter(|&at| outside(at)) {
                if let Some(header) = spirv::preamble(&chunk[at..]) {
                    report(Found::Spirv { offset: binary.start() + start + at as u64, header })?;
                }
            }
        }
        for ((pattern, found), resume_at) in patterns.iter().zip(&mut strings).zip(&mut resume_at) {
            for groups in pattern.captures_iter(&chunk) {
                let whole = groups.get_match();
                // The rest of a match that began in the last chunk is no match of its own.
                if outside(whole.start()) && start + whole.start() as u64 >= *resume_at {
                    *resume_at = start + whole.end() as u64;
                    found.insert(lossy(groups.name(KEPT_GROUP).unwrap_or(whole).as_bytes()));
                    limits::DISTINCT_STRINGS.check(found.len())?;
                }
            }
        }
        start += modules.last().map_or(0, |module| module.end).max(owned as u64);
    }
    Ok(strings)
}

/// Reads the bitcode that starts in `chunk`, and gives the ranges it fills, from the chunk's start.
fn bitcode_in(
    binary: Region,
    start: u64,
    chunk: &[u8],
    rereads_left: &mut u64,
    report: &mut impl FnMut(Found) -> Result<()>,
) -> Result<Vec<Range<u64>>> {
    let mut ranges: Vec<Range<u64>> = Vec::new();
    for at in memmem::find_iter(chunk, bitcode::MAGIC).take_while(|&at| (at as u64) < CHUNK) {
        let inside_last = ranges.last().is_some_and(|last| last.contains(&(at as u64)));
        if inside_last || *rereads_left == 0 || !bitcode::opens_like_a_module(&chunk[at..]) {
            continue;
        }
        let candidate = binary.tail(start + at as u64)?;
        match bitcode::read_embedded(candidate) {
            Ok((modules, size)) => {
                ranges.push(at as u64..at as u64 + size);
                report(Found::Bitcode { offset: candidate.start(), size, modules })?;
            }
            Err(fault @ Fault::Malformed { offset, .. }) => {
                *rereads_left =
                    rereads_left.saturating_sub(offset.saturating_sub(candidate.start()));
                report(Found::Damaged(fault))?;
            }
            Err(refusal) => return Err(refusal),
        }
    }
    Ok(ranges)
}
