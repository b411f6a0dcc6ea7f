//! A compiler's command line, from a build log or recorded in a file.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// Options whose value is the next word, and which read the same with `=` in between.
const SEPARATE_VALUE: &[&str] =
    &["-target", "--target", "-triple", "-x", "-stack-protector", "--offload-arch"];
/// The next word is not for the compilation of device code.
const NOT_FOR_DEVICE: &[&str] = &[
    "-Xarch_host",
    "-Xcompiler",
    "--compiler-options",
    "-Xlinker",
    "-Xassembler",
    "-o",
    "-MF",
    "-MT",
    "-MQ",
];
const HOST_ONLY: &[&str] = &["--offload-host-only", "--cuda-host-only"];
const COMPILE_ONLY: &[&str] = &["-c", "-S", "-emit-llvm", "-emit-llvm-bc", "-emit-obj", "--genco"];
const SOURCE_SUFFIXES: &[&str] =
    &[".c", ".cc", ".cpp", ".cxx", ".cl", ".clcpp", ".cu", ".hip", ".ll"];
const OFFLOAD_OPTIONS: &[&str] =
    &["--offload-arch", "--cuda-gpu-arch", "--amdgpu-target", "-fsycl-targets"];

/// What one compiler run is told about the code that it makes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Invocation {
    /// The triple that is asked for, if any.
    pub target: Option<String>,
    /// The GPUs or GPU languages for which a host compilation also makes code.
    pub offload: BTreeSet<String>,
    /// The options that shape code, in order, without those that go to the host side alone.
    pub options: Vec<String>,
}

/// Splits as a shell would. Recorded lines are not always quoted well, and then split at spaces.
pub fn words(line: &str) -> Vec<String> {
    // To shlex a word that starts with `#` opens a comment, as in the `#12 0.5` of a log prefix.
    shlex::split(line.replace(" #", " \\#").trim_start_matches('#'))
        .unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect())
}

impl Invocation {
    pub fn recorded(line: &str) -> Self {
        Invocation::of_arguments(&words(line))
    }

    /// The compilations among the commands of a shell line. Links are not compilations.
    pub fn in_shell_line(line: &str) -> Vec<Self> {
        let words = words(line);
        let mut invocations = Vec::new();
        for command in words.split_inclusive(|word| {
            word.ends_with(';') || ["&&", "||", "|"].contains(&word.as_str())
        }) {
            let Some(start) = command.iter().position(|word| compiler_prefix(word).is_some())
            else {
                continue;
            };
            let arguments = &command[start + 1..];
            let is_source =
                |word: &str| SOURCE_SUFFIXES.iter().any(|suffix| word.ends_with(suffix));
            if arguments.iter().any(|word| COMPILE_ONLY.contains(&word.as_str()) || is_source(word))
            {
                let mut invocation = Invocation::of_arguments(arguments);
                let prefix = compiler_prefix(&command[start]).filter(|prefix| !prefix.is_empty());
                invocation.target = invocation.target.or(prefix.map(str::to_owned));
                invocations.push(invocation);
            }
        }
        invocations
    }

    fn of_arguments(arguments: &[String]) -> Self {
        let mut invocation = Invocation::default();
        let mut host_only = false;
        let mut words = arguments
            .iter()
            .map(|word| word.trim_end_matches(';'))
            .filter(|word| *word != "-Xclang");
        while let Some(word) = words.next() {
            if NOT_FOR_DEVICE.contains(&word) {
                words.next();
            } else if SEPARATE_VALUE.contains(&word) {
                invocation.take(&format!("{word}={}", words.next().unwrap_or_default()));
            } else {
                host_only |= HOST_ONLY.contains(&word);
                invocation.take(word);
            }
        }
        if host_only {
            invocation.offload.clear();
        }
        invocation
    }

    fn take(&mut self, word: &str) {
        let (name, value) = word.split_once('=').unwrap_or((word, ""));
        match (name, value) {
            ("-target" | "--target" | "-triple", _) => self.target = Some(value.to_owned()),
            ("-x", "hip" | "cuda") => drop(self.offload.insert(value.to_owned())),
            ("-xhip" | "-xcuda" | "-fsycl", _) => drop(self.offload.insert(name[2..].to_owned())),
            _ if OFFLOAD_OPTIONS.contains(&name) => {
                self.offload.extend(value.split(',').map(str::to_owned))
            }
            _ if name.ends_with("-map") || name.ends_with("-dir") || name.ends_with("-name") => {}
            _ if ["-f", "-m", "-O", "-g", "-cl-", "-stack-", "-D_", "-U_", "-Wp,"]
                .iter()
                .any(|start| name.starts_with(start)) =>
            {
                self.options.push(word.to_owned());
            }
            _ => {}
        }
    }
}

/// For a compiler's path, the triple in front of its name: `amdgcn-amd-amdhsa-clang++-19`.
fn compiler_prefix(word: &str) -> Option<&str> {
    let name = word.rsplit('/').next().filter(|_| !word.starts_with('-') && !word.contains('='))?;
    let name =
        name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').trim_end_matches('-');
    let (prefix, program) = name.rsplit_once('-').unwrap_or(("", name));
    let is_compiler = [
        "cc",
        "c++",
        "gcc",
        "g++",
        "clang",
        "clang++",
        "amdclang",
        "amdclang++",
        "hipcc",
        "nvcc",
        "icpx",
        "icx",
    ]
    .contains(&program);
    is_compiler.then_some(prefix)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn only(line: &str) -> Invocation {
        let [invocation] = Invocation::in_shell_line(line).try_into().unwrap();
        invocation
    }

    #[test]
    fn finds_the_compiler_behind_prefixes_and_wrappers() {
        for line in [
            "[3/90] cd /b/clang && ccache /usr/bin/clang-19 -target nvptx64-- -O2 -c a.cl",
            "#12 4.5 \"/usr/lib/llvm-19/bin/clang\" -cc1 -triple nvptx64-- -O2 -emit-llvm-bc a.cl",
            "libtool: compile: nvptx64---clang++ -O2 -c 'a b.cl; echo done",
        ] {
            let invocation = only(line);
            assert_eq!(invocation.target.unwrap(), "nvptx64--", "{line}");
            assert_eq!(invocation.options, ["-O2"], "{line}");
        }
    }

    #[test]
    fn each_command_of_a_line_keeps_its_own_options() {
        let both = Invocation::in_shell_line("cc -fA -c a.c; clang --target=spir -fB -c b.cl");
        assert_eq!(both.iter().map(|one| one.options.concat()).collect::<Vec<_>>(), ["-fA", "-fB"]);
    }

    #[test]
    fn host_options_do_not_reach_the_device() {
        let invocation = only(
            "clang++ -x hip --offload-arch=gfx90a,gfx906 -Xarch_host -fA -Xarch_device -fB -c a.cpp",
        );
        assert_eq!(invocation.options, ["-fB"]);
        assert_eq!(invocation.offload.len(), 3);
        assert!(only("clang++ -x cuda --cuda-host-only -c a.cu").offload.is_empty());
    }

    #[test]
    fn links_and_prose_are_no_compilations() {
        for line in [
            "hipcc --offload-arch=gfx906 -fA a.o -o a",
            "Setting up clang-19 (1:19.1.7-3) ...",
            "cmake -DCC=/bin/clang a.c",
        ] {
            assert_eq!(Invocation::in_shell_line(line), [], "{line}");
        }
    }
}
