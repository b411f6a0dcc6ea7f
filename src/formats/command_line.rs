//! A compiler's command line, from a build log or recorded in a file.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::shell;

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
/// With `-cc1`, one run makes code for one triple, whatever its language.
const NO_OFFLOAD: &[&str] = &["--offload-host-only", "--cuda-host-only", "-cc1"];
const COMPILE_ONLY: &[&str] = &["-c", "-S", "-emit-llvm", "-emit-llvm-bc", "-emit-obj", "--genco"];
const SOURCE_SUFFIXES: &[&str] =
    &[".c", ".cc", ".cpp", ".cxx", ".cl", ".clcpp", ".cu", ".hip", ".ll"];
const OFFLOAD_OPTIONS: &[&str] =
    &["--offload-arch", "--cuda-gpu-arch", "--amdgpu-target", "-fsycl-targets", "-fopenmp-targets"];
const COMPILERS: &str = "cc c++ gcc g++ clang clang++ amdclang amdclang++ hipcc nvcc icpx icx";

/// What one compiler run is told about the code that it makes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Invocation {
    /// The triple that is asked for, if any.
    pub target: Option<String>,
    /// The GPUs or GPU languages for which a host compilation also makes code.
    pub offload: BTreeSet<String>,
    /// The options that shape code, in order, without those that go to the host side alone.
    pub options: Vec<String>,
    /// More options are in a file that the line names with `@`.
    pub has_response_file: bool,
}

impl Invocation {
    pub fn recorded(line: &str) -> Self {
        Invocation::of_arguments("", &shell::words(line))
    }

    /// The compilations among the commands of a shell line. Links are not compilations.
    pub fn in_shell_line(line: &str) -> Vec<Self> {
        let compiles = |word: &String| {
            COMPILE_ONLY.contains(&word.as_str())
                || SOURCE_SUFFIXES.iter().any(|suffix| word.ends_with(suffix))
        };
        let mut invocations = Vec::new();
        shell::for_each_command(line, &mut |command| {
            let found = command
                .iter()
                .enumerate()
                .find_map(|(index, word)| Some((compiler(word)?, &command[index + 1..])));
            if let Some(((prefix, program), arguments)) = found
                && arguments.iter().any(compiles)
            {
                let mut invocation = Invocation::of_arguments(program, arguments);
                invocation.target =
                    invocation.target.or((!prefix.is_empty()).then(|| prefix.to_owned()));
                invocations.push(invocation);
            }
        });
        invocations
    }

    fn of_arguments(program: &str, arguments: &[String]) -> Self {
        let mut invocation = Invocation::default();
        let (mut may_offload, mut has_language) = (true, false);
        let mut words = arguments.iter().map(String::as_str).filter(|word| *word != "-Xclang");
        while let Some(word) = words.next() {
            may_offload &= !NO_OFFLOAD.contains(&word);
            has_language |= word.starts_with("-x");
            if NOT_FOR_DEVICE.contains(&word) {
                words.next();
            } else if SEPARATE_VALUE.contains(&word) {
                invocation.take(&format!("{word}={}", words.next().unwrap_or_default()));
            } else if word.starts_with('-') {
                invocation.take(word);
            } else {
                invocation.has_response_file |= word.starts_with('@');
                invocation.offload.extend(
                    gpu_language(program, word).filter(|_| !has_language).map(str::to_owned),
                );
            }
        }
        if !may_offload {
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

/// The language that a source file's name implies. hipcc takes C++ for HIP.
fn gpu_language(program: &str, file: &str) -> Option<&'static str> {
    match (program, file.rsplit_once('.')?.1) {
        (_, "hip") | ("hipcc", "cpp" | "cc" | "cxx" | "cu") => Some("hip"),
        (_, "cu") => Some("cuda"),
        _ => None,
    }
}

/// For a compiler's path, the triple in front of its name, and that name: `amdgcn-amd-amdhsa-clang++-19`.
fn compiler(word: &str) -> Option<(&str, &str)> {
    let name = word.rsplit('/').next().filter(|_| !word.starts_with('-') && !word.contains('='))?;
    let name =
        name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').trim_end_matches('-');
    Some(name.rsplit_once('-').unwrap_or(("", name)))
        .filter(|(_, program)| COMPILERS.split(' ').any(|known| known == *program))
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
            "(cd x;clang -c a.cl -target nvptx64-- -O2)>log 2>&1",
            "cd /b && /bin/sh -ec \"clang -target nvptx64-- -O2 -DA='a;b' -c a.cl\"",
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
    fn a_gpu_language_shows_in_the_file_the_program_or_an_option() {
        for line in [
            "clang++ -c a.hip",
            "hipcc -c a.cpp",
            "clang++ -c a.cu",
            "clang -fopenmp-targets=amdgcn-amd-amdhsa -c a.c",
        ] {
            assert_eq!(only(line).offload.len(), 1, "{line}");
        }
        for line in [
            "hipcc -c a.c",
            "hipcc -x c++ -c a.cpp",
            "clang++ -c a.cpp -o a.hip",
            "clang -cc1 -triple x86_64-linux-gnu -x hip a.hip",
        ] {
            assert!(only(line).offload.is_empty(), "{line}");
        }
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
