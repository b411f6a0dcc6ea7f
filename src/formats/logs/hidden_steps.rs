//! Finds the steps that a build system announces without showing their commands.

use std::collections::{HashMap, HashSet};

/// Past this many, a log is judged by its counts alone.
const MOST_OUTPUTS: usize = 1 << 20;
const SILENT_COMPILERS: &[&str] = &["CC", "CXX", "FC", "CLANG", "HIPCC", "NVCC"];
const DEVICE_SUFFIXES: &[&str] = &[".bc", ".spv", ".hsaco", ".co", ".ptx", ".cubin"];

/// The files that steps were announced for, and those that some command names.
#[derive(Default)]
pub struct Outputs {
    announced: HashMap<String, usize>,
    shown: HashSet<String>,
}

impl Outputs {
    pub fn note(&mut self, step: &str, line: usize) {
        let is_announcement = announces_a_step(step) || announces_a_module(step);
        if self.announced.len() + self.shown.len() > MOST_OUTPUTS
            || !(is_announcement || step.contains(" -"))
        {
            return;
        }
        for name in step.split([' ', '\t', ',', '"', '\'']).filter_map(output_name) {
            if is_announcement {
                self.announced.entry(name.to_owned()).or_insert(line);
            } else if !is_bookkeeping(step) {
                self.shown.insert(name.to_owned());
            }
        }
    }

    pub fn first_hidden(&self) -> Option<usize> {
        let hidden = self.announced.iter().filter(|(name, _)| !self.shown.contains(*name));
        hidden.map(|(_, &line)| line).min()
    }
}

/// These name a file without making it.
fn is_bookkeeping(step: &str) -> bool {
    ["-- Installing", "-- Up-to-date", "install -", "cp -", "rm -"]
        .iter()
        .any(|start| step.trim_start().starts_with(start))
}

fn output_name(word: &str) -> Option<&str> {
    let name = word.rsplit(['/', '=']).next()?;
    (name.len() <= 255 && (name.ends_with(".o") || name.ends_with(".lo") || is_device_code(name)))
        .then_some(name)
}

fn is_device_code(word: &str) -> bool {
    DEVICE_SUFFIXES.iter().any(|suffix| word.trim_end_matches(',').ends_with(suffix))
}

/// The short form of a compilation, in CMake and meson, or in the silent rules of make. A CI
/// service may have put a time before it.
pub fn announces_a_step(line: &str) -> bool {
    let is_counted = line.contains("] Building ") || line.contains("] Compiling ");
    (is_counted && line.contains(" object "))
        || silent_rule(line).is_some_and(|(tool, _)| SILENT_COMPILERS.contains(&tool))
}

pub fn announces_a_module(line: &str) -> bool {
    let verbs = ["] Generating ", "] Building ", "] Compiling "];
    (verbs.iter().any(|verb| line.contains(verb)) && line.split(' ').any(is_device_code))
        || silent_rule(line).is_some_and(|(tool, file)| tool == "GEN" && is_device_code(file))
}

/// The tool and the output in a line such as `  CC  a.o`.
fn silent_rule(line: &str) -> Option<(&str, &str)> {
    let mut words = line.split_whitespace().rev();
    let (file, tool) = (output_name(words.next()?)?, words.next()?);
    words.all(|prefix| prefix.contains(|it: char| it.is_ascii_digit())).then_some((tool, file))
}
