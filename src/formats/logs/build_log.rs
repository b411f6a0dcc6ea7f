//! The compile lines of a build log from sbuild, make, ninja or meson.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::command_line::Invocation;
use super::hidden_steps::{Outputs, announces_a_module, announces_a_step};
use crate::formats::containers::compression::Compression;
use crate::formats::{ReadError, Result, lossy};
use crate::limits;

static COLOUR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\x1b\[[0-9;]*[A-Za-z]").expect("a valid pattern"));

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BuildLog {
    pub compile_lines: usize,
    /// Steps that the build system announced, such as `Building C object`, which may hide a command.
    pub announced_steps: usize,
    /// Custom steps that it announced as making bitcode or SPIR-V.
    pub announced_modules: usize,
    /// The first line that announces a step whose command is not shown.
    pub hidden_step: Option<usize>,
    /// The first compile line that takes options from a response file and may be for a GPU.
    pub response_file: Option<usize>,
    /// The compile lines that name a target or a GPU, with like ones counted together.
    pub targeted: Vec<Compilations>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Compilations {
    pub invocation: Invocation,
    pub first_line: usize,
    pub count: usize,
}

/// Reads a log, plain or compressed.
pub fn read(mut input: impl BufRead) -> Result<BuildLog> {
    let decoder = Compression::of_content(input.fill_buf()?).decoder(input, 1, limits::WINDOW)?;
    let mut input = BufReader::new(limits::BUILD_LOG.guard(decoder));
    match input.fill_buf()? {
        [] => return Err(ReadError::invalid("the file is empty")),
        head if head[..head.len().min(256)].contains(&0) => {
            return Err(ReadError::invalid("neither a package nor UTF-8 text"));
        }
        head if is_web_page(head) => {
            return Err(ReadError::invalid("a web page, not a build log; save the raw log"));
        }
        _ => {}
    }
    let mut log = BuildLog::default();
    let mut targeted = BTreeMap::new();
    let mut kept_bytes = 0;
    let mut line = Vec::new();
    let mut first_line = 1;
    let mut outputs = Outputs::default();
    while let physical_lines @ 1.. = read_logical_line(&mut input, &mut line)? {
        let text = lossy(&COLOUR.replace_all(&line, b"")).replace("\\\r", " ");
        // A progress display starts each step with a carriage return alone.
        let steps = || text.trim_start_matches('\u{feff}').split('\r');
        log.announced_steps += steps().filter(|step| announces_a_step(step)).count();
        log.announced_modules += steps().filter(|step| announces_a_module(step)).count();
        let has_options =
            |step: &&str| [" -", "\"-", "\t-"].iter().any(|start| step.contains(start));
        steps().for_each(|step| outputs.note(step, first_line));
        for invocation in steps().filter(has_options).flat_map(Invocation::in_shell_line) {
            log.compile_lines += 1;
            // The file may hold the target too.
            if invocation.has_response_file {
                log.response_file.get_or_insert(first_line);
            }
            if invocation.target.is_some() || !invocation.offload.is_empty() {
                let (_, count) = targeted.entry(invocation).or_insert_with_key(|new| {
                    kept_bytes += new
                        .option_lists()
                        .flatten()
                        .chain(&new.offload)
                        .chain(&new.target)
                        .map(|word| word.len() + size_of::<String>())
                        .sum::<usize>();
                    (first_line, 0)
                });
                *count += 1;
                limits::COMPILE_LINES.check(kept_bytes)?;
            }
        }
        first_line += physical_lines;
    }
    log.hidden_step = outputs.first_hidden();
    log.targeted = targeted
        .into_iter()
        .map(|(invocation, (first_line, count))| Compilations { invocation, first_line, count })
        .collect();
    log.targeted.sort_by_key(|compilations| compilations.first_line);
    Ok(log)
}

/// Reads one command, joining lines that end in a backslash, and gives the number of lines.
fn read_logical_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> Result<usize> {
    line.clear();
    let mut lines = 0;
    while input.by_ref().take(limits::LOG_LINE.value() + 1).read_until(b'\n', line)? > 0 {
        lines += 1;
        limits::LOG_LINE.check(line.len())?;
        line.truncate(line.trim_ascii_end().len());
        if line.pop_if(|last| *last == b'\\').is_none() {
            break;
        }
        line.push(b' ');
    }
    Ok(lines)
}

fn is_web_page(head: &[u8]) -> bool {
    let start = lossy(&head[..head.len().min(256)]).trim_start().to_ascii_lowercase();
    start.starts_with("<!doctype html") || start.starts_with("<html")
}
