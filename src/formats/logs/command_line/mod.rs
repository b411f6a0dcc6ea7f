//! A compiler's command line, from a build log or recorded in a file.

use std::collections::{BTreeMap, BTreeSet};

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
const NO_OFFLOAD: &[&str] =
    &["--offload-host-only", "--cuda-host-only", "-cc1", "-fc1", "-foffload=disable"];
const RESUME_OFFLOAD: &[&str] = &[
    "--offload-host-device",
    "--offload-device-only",
    "--cuda-compile-host-device",
    "--cuda-device-only",
];
const COMPILE_ONLY: &[&str] = &["-c", "-S", "-emit-llvm", "-emit-llvm-bc", "-emit-obj", "--genco"];
const NO_CODE: &[&str] = &["-E", "-M", "-MM", "-fsyntax-only"];
const OPTION_FILES: &[&str] = &["--config", "--options-file", "-optf"];
const SOURCE_SUFFIXES: &str = "c cc cpp cxx c++ cl clcpp cu hip ll f for ftn f90 f95 f03 f08";
const OFFLOAD_OPTIONS: &[&str] = &[
    "--offload",
    "--offload-arch",
    "--offload-targets",
    "--cuda-gpu-arch",
    "--amdgpu-target",
    "-fsycl-targets",
    "-fopenmp-targets",
];
/// These take a GPU's name only together with HIP, CUDA, SYCL, OpenMP or OpenACC.
const PLAIN_COMPILERS: &[&str] =
    &["clang", "clang++", "amdclang", "amdclang++", "gcc", "g++", "gfortran"];
/// These make code for the host alone, unless the line shows otherwise.
const GCCS: &[&str] = &["cc", "c++", "gcc", "g++", "gfortran"];
const COMPILERS: &str =
    "cc c++ gcc g++ gfortran clang clang++ flang amdclang amdclang++ hipcc nvcc icpx icx";
/// These print or pass on a command line, and compile nothing themselves.
const NO_COMPILERS: &[&str] =
    &["cmake", "meson", "configure", "dh_auto_configure", "clang-tidy", "echo"];

/// What one compiler run is told about the code that it makes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Invocation {
    /// The triple that is asked for, if any.
    pub target: Option<String>,
    /// The GPUs or GPU languages for which a host compilation also makes code.
    pub offload: BTreeSet<String>,
    /// The options that shape code, in order, without those that go to the host side alone.
    pub options: Vec<String>,
    /// The same for each GPU, if `-Xarch_GPU` gives some of them options of their own.
    pub options_by_gpu: BTreeMap<String, Vec<String>>,
    /// More options are in a file that the line names, or come from the shell.
    pub has_response_file: bool,
}

/// An invocation while its words are read.
#[derive(Default)]
struct Draft<'a> {
    invocation: Invocation,
    gpus: BTreeSet<String>,
    /// Each option, with the one GPU that it is for.
    options: Vec<(Option<&'a str>, String)>,
    has_openmp: bool,
}

impl Invocation {
    pub fn recorded(line: &str) -> Self {
        Invocation::of_arguments("", &shell::words(line))
    }

    /// The compilations among the commands of a shell line. Links are not compilations.
    pub fn in_shell_line(line: &str) -> Vec<Self> {
        let mut invocations = Vec::new();
        shell::for_each_command(line, &mut |command| {
            invocations.extend(Invocation::of_command(command));
        });
        invocations
    }

    /// A program of any other name is a compiler if its options ask for a target or a GPU.
    fn of_command(command: &[String]) -> Option<Self> {
        let programs = command.iter().take_while(|word| !word.starts_with('-'));
        // `cmake -E` runs the command that follows.
        let is_launcher =
            command.iter().find(|word| word.starts_with('-')).is_some_and(|it| it == "-E");
        if programs.filter_map(|word| word.rsplit('/').next()).any(|it| NO_COMPILERS.contains(&it))
            && !is_launcher
        {
            return None;
        }
        let named = command
            .iter()
            .enumerate()
            .filter(|&(index, _)| !is_value(command, index))
            .find_map(|(index, word)| Some((compiler(word)?, &command[index + 1..])));
        let ((prefix, program), arguments) = named.unwrap_or((("", ""), command));
        let has = |test: fn(&str) -> bool| arguments.iter().any(|word| test(word));
        let compiles = has(is_source) || has(|word| COMPILE_ONLY.contains(&word));
        // Objects after the options of a link may come from a response file too.
        let may_compile = named.is_some() && has(|word| word.starts_with('@') && word.len() > 1);
        let is_object = |pair: &[String]| {
            pair[0] != "-o" && (pair[1].ends_with(".o") || pair[1].ends_with(".a"))
        };
        let is_link = has(|word| word == "-shared") || command.windows(2).any(is_object);
        let makes_no_code = named.is_some() && has(|word| NO_CODE.contains(&word));
        if makes_no_code || (!compiles && (!may_compile || is_link)) {
            return None;
        }
        let mut invocation = Invocation::of_arguments(program, arguments);
        let is_targeted = invocation.target.is_some() || !invocation.offload.is_empty();
        let has_options = (!invocation.options.is_empty() || invocation.has_response_file)
            && has(|word| word == "-c");
        let is_for_host =
            GCCS.contains(&program) && (prefix.is_empty() || prefix.contains("linux"));
        invocation.has_response_file &= is_targeted || !is_for_host;
        invocation.target = invocation.target.or((!prefix.is_empty()).then(|| prefix.to_owned()));
        (named.is_some() || is_targeted || (has(is_source) && has_options)).then_some(invocation)
    }

    fn of_arguments(program: &str, arguments: &[String]) -> Self {
        let mut draft = Draft::default();
        let (mut may_offload, mut has_language) = (true, false);
        let mut words = arguments.iter().map(String::as_str).filter(|word| *word != "-Xclang");
        while let Some(word) = words.next() {
            may_offload =
                (may_offload || RESUME_OFFLOAD.contains(&word)) && !NO_OFFLOAD.contains(&word);
            draft.invocation.has_response_file |= hides_options(word);
            has_language |= word.starts_with("-x");
            if NOT_FOR_DEVICE.contains(&word) {
                words.next();
            } else if let Some(gpu) = word.strip_prefix("-Xarch_") {
                draft
                    .take(words.next().unwrap_or_default(), Some(gpu).filter(|it| *it != "device"));
            } else if SEPARATE_VALUE.contains(&word) {
                draft.take(&format!("{word}={}", words.next().unwrap_or_default()), None);
            } else if word.starts_with('-') {
                draft.take(word, None);
            } else {
                let language = gpu_language(program, word).filter(|_| !has_language);
                draft.invocation.offload.extend(language.map(str::to_owned));
            }
        }
        let has_language = draft.has_openmp || !draft.invocation.offload.is_empty();
        if !may_offload || (!has_language && PLAIN_COMPILERS.contains(&program)) {
            draft.invocation.offload.clear();
            draft.gpus.clear();
        }
        draft.finish()
    }

    /// Each list of options that some device's code is compiled with.
    pub fn option_lists(&self) -> impl Iterator<Item = &[String]> {
        let common = self.options_by_gpu.is_empty().then_some(&self.options);
        common.into_iter().chain(self.options_by_gpu.values()).map(Vec::as_slice)
    }
}

impl<'a> Draft<'a> {
    fn take(&mut self, word: &str, gpu: Option<&'a str>) {
        let (name, value) = word.split_once('=').unwrap_or((word, ""));
        let languages = &mut self.invocation.offload;
        self.has_openmp |=
            matches!(name, "-fopenmp" | "-fiopenmp" | "-fopenmp-targets" | "-fopenacc");
        match (name, value) {
            ("-target" | "--target" | "-triple", _) => {
                self.invocation.target = Some(value.to_owned())
            }
            ("-x", "hip" | "cuda") => drop(languages.insert(value.to_owned())),
            ("-xhip" | "-xcuda" | "-fsycl", _) => drop(languages.insert(name[2..].to_owned())),
            ("-fno-sycl", _) => drop(languages.remove("sycl")),
            ("-foffload" | "-foffload-options", _) => self.take_for_gcc(value),
            _ if OFFLOAD_OPTIONS.contains(&name) => {
                // OpenMP can offload to the CPU too.
                self.gpus
                    .extend(value.split(',').filter(|it| !it.contains("-linux")).map(str::to_owned))
            }
            ("--no-offload-arch" | "--no-cuda-gpu-arch", _) => {
                self.gpus.retain(|gpu| !value.split(',').any(|it| it == gpu || it == "all"))
            }
            _ if name.ends_with("-map") || name.ends_with("-dir") || name.ends_with("-name") => {}
            _ if ["-f", "-m", "-O", "-g", "-cl-", "-stack-", "-D_", "-U_", "-Wp,"]
                .iter()
                .any(|start| name.starts_with(start)) =>
            {
                self.options.push((gpu, word.to_owned()));
            }
            _ => {}
        }
    }

    /// gcc's `TARGETS`, `OPTIONS` or `TARGETS=OPTIONS`.
    fn take_for_gcc(&mut self, value: &str) {
        let (targets, options) = match value.starts_with('-') {
            true => ("default", value),
            false => value.split_once('=').unwrap_or((value, "")),
        };
        self.gpus.extend(targets.split(',').map(str::to_owned));
        // The host's stack protector is in the code before these options are read.
        let options = options.split_whitespace().filter(|word| *word != "-fno-stack-protector");
        // They follow the host's options, wherever they stand on the line.
        self.options.extend(options.map(|word| (Some(""), word.to_owned())));
    }

    fn finish(mut self) -> Invocation {
        self.options.sort_by_key(|(only, _)| *only == Some(""));
        let for_gpu = |gpu: &str| {
            let processor = gpu.split(':').next().unwrap_or(gpu);
            // `-Xarch_amdgcn` names every processor of that target.
            let family = if processor.starts_with("gfx") { "amdgcn" } else { "nvptx64" };
            let names = ["", gpu, processor, family];
            let applies =
                |only: &str| names.contains(&only) && (only.is_empty() || !gpu.is_empty());
            let options = self.options.iter().filter(|(only, _)| only.is_none_or(applies));
            options.map(|(_, option)| option.clone()).collect()
        };
        let differs = self.options.iter().any(|(only, _)| only.is_some_and(|gpu| !gpu.is_empty()));
        let by_gpu = self.gpus.iter().filter(|_| differs).map(|gpu| (gpu.clone(), for_gpu(gpu)));
        let (options, options_by_gpu) = (for_gpu(""), by_gpu.collect());
        self.invocation.offload.append(&mut self.gpus);
        Invocation { options, options_by_gpu, ..self.invocation }
    }
}

/// Whether a word belongs to the option before it, as in `-x c++` or `-I /opt/gcc`.
fn is_value(command: &[String], index: usize) -> bool {
    let before = index.checked_sub(1).map(|index| command[index].as_str());
    before.is_some_and(|word| word.starts_with('-') && word != "--" && !word.contains('='))
}

fn hides_options(word: &str) -> bool {
    word.starts_with('@')
        || OPTION_FILES.contains(&word.split_once('=').map_or(word, |(name, _)| name))
        || (word.starts_with('$') && word.contains("FLAGS"))
        || word.trim_start_matches('`') == "dpkg-buildflags"
}

fn is_source(word: &str) -> bool {
    let suffix = word.rsplit_once('.').filter(|_| !word.starts_with('-')).map(|(_, end)| end);
    suffix
        .is_some_and(|end| SOURCE_SUFFIXES.split(' ').any(|known| end.eq_ignore_ascii_case(known)))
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
mod tests;
