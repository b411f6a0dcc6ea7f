//! The command line. The man pages and completions are generated from it.

use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};

use super::formats::{
    self, OfCheck, OfDiff, OfGpu, OfInspect, OfTransition, OfTriage, OfTry, Offer,
};
use crate::engine::Gate;
use crate::facts::Shard;
use crate::formats::Major;
use crate::report::Format;
use crate::severity::Severity;

/// Check an upload of a Debian GPU package, and find out why a kernel fails
///
/// ocl-audit looks inside the packages of pocl, libclc, Mesa, ROCm and their users: at their bitcode,
/// the LLVM that they load, and what an upload does to the packages that depend on them. Run it beside
/// lintian, whose checks it does not repeat. It needs no LLVM, no GPU and no root. It runs what it
/// audits only under `check --run` and `try`: in a sandbox, unless you give `--installed`.
#[derive(Parser)]
#[command(name = "ocl-audit", bin_name = "ocl-audit", version, max_term_width = 100)]
#[command(after_long_help = include_str!("help/main.txt"))]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Check an upload, packages or a suite, and give a verdict
    #[command(after_long_help = include_str!("help/check.txt"))]
    Check {
        #[command(flatten)]
        inputs: Inputs,
        #[command(flatten)]
        comparing: Comparing,
        #[command(flatten)]
        judging: Judging,
        #[command(flatten)]
        output: Output<OfCheck>,
        #[command(flatten)]
        running: Running,
        /// Show every finding, the table of packages, and each list in full
        #[arg(short, long)]
        verbose: bool,
    },
    /// Show the LLVM versions, build flags and GPUs of packages or files, with no verdict
    #[command(after_long_help = include_str!("help/inspect.txt"))]
    Inspect {
        #[command(flatten)]
        inputs: Inputs,
        #[command(flatten)]
        output: Output<OfInspect>,
        /// Show each list in full, and in Markdown every installed package with its evidence
        #[arg(short, long)]
        verbose: bool,
    },
    /// Show what changed in LLVM versions, flags, relations, files and findings
    #[command(mut_args(for_suite_sides))]
    #[command(after_long_help = include_str!("help/diff.txt"))]
    Diff {
        /// The input that worked, or suite:NAME
        old: PathBuf,
        /// The input to compare with it, or suite:NAME
        new: PathBuf,
        #[command(flatten)]
        context: Context,
        #[command(flatten)]
        reading: Reading,
        #[command(flatten)]
        judging: Judging,
        #[command(flatten)]
        output: Output<OfDiff>,
    },
    /// Show who must move from one LLVM major to another, in which order, and what blocks it
    #[command(after_long_help = include_str!("help/transition.txt"))]
    #[command(mut_arg("suite", |suite| suite.required(true).help("The Debian suites")))]
    Transition {
        /// The major to leave
        #[arg(long, value_name = "N")]
        from: Major,
        /// The major to move to
        #[arg(long, value_name = "M")]
        to: Option<Major>,
        /// Also read the packages, to find those that hold N without saying so
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        reading: Reading,
        #[command(flatten)]
        output: Output<OfTransition>,
    },
    /// Show which packages work on an AMD GPU, and what the others lack
    #[command(after_long_help = include_str!("help/gpu.txt"))]
    #[command(mut_arg("suite", |suite| suite.help("The Debian suites, each in a column").long_help(None::<&str>)))]
    Gpu {
        /// A GPU such as gfx1151, gfx90a:xnack+ or "RX 7900 XTX", or a .deb, .changes, directory or JSON from inspect
        #[arg(value_name = "GPU|INPUT")]
        words: Vec<PathBuf>,
        /// Read what dpkg has installed; with no GPU named, take this machine's
        #[arg(long)]
        installed: bool,
        /// Read what is installed under DIR, and the GPUs in DIR/sys; implies --installed
        #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
        root: Option<PathBuf>,
        #[command(flatten)]
        context: Context,
        #[command(flatten)]
        reading: Reading,
        #[command(flatten)]
        output: Output<OfGpu>,
    },
    /// Name the cause of the errors in a log, and the packages behind it
    #[command(after_long_help = include_str!("help/triage.txt"))]
    #[command(mut_arg("suite", |suite| suite.help("Look up what the log lacks in these Debian suites").long_help(None)))]
    #[command(mut_arg("arch", |arch| arch.help("The suite's architectures [default: this system's]")))]
    Triage {
        /// A backtrace, clinfo output, compiler error or mail; standard input if it is - or absent
        log: Option<PathBuf>,
        /// Look up what the log lacks in what dpkg has installed
        #[arg(long)]
        installed: bool,
        /// Look it up in what is installed under DIR; implies --installed
        #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
        root: Option<PathBuf>,
        #[command(flatten)]
        reading: Reading,
        #[command(flatten)]
        output: Output<OfTriage>,
    },
    /// Build a kernel or run a command in several suites, and find the package that breaks it
    #[command(after_long_help = include_str!("help/try.txt"))]
    #[command(mut_arg("suite", |suite| suite.required(true).help("The Debian suites, each in a column").long_help(None::<&str>)))]
    #[command(mut_arg("arch", |arch| arch.help("The architectures, each in a column [default: this system's]")))]
    Try {
        #[command(flatten)]
        trying: Trying,
        #[command(flatten)]
        reading: Reading,
        #[command(flatten)]
        output: Output<OfTry>,
    },
    /// List the rules, or explain one in full
    #[command(after_long_help = include_str!("help/explain.txt"))]
    Explain {
        /// The id of a rule, or of a cause that triage names
        rule: Option<String>,
        #[command(flatten)]
        policy: PolicyChoice,
    },
    /// Print a shell's completion script
    #[command(after_long_help = include_str!("help/completions.txt"))]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Inputs {
    /// A .deb, .ddeb, .udeb, .changes, .dsc, .buildinfo, build log, source tree, directory, JSON from inspect, or a file of code
    ///
    /// With --suite, also NAME[/SUITE] for a package of the archive, and src:NAME[/SUITE] for those of
    /// a source. With --installed, NAME and src:NAME choose among the installed packages.
    /// With no INPUT inside a source tree, it takes that tree and its newest build.
    #[arg(value_name = "INPUT")]
    pub paths: Vec<PathBuf>,
    /// Read what dpkg has installed
    #[arg(long)]
    pub installed: bool,
    /// Read what is installed under DIR; implies --installed
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub root: Option<PathBuf>,
    /// Read every package of the suite that may hold GPU code, bitcode or LLVM
    #[arg(long, requires = "suite")]
    pub all: bool,
    /// Read only part I of N of those packages
    #[arg(long, value_name = "I/N", requires = "all", value_parser = shard)]
    pub shard: Option<Shard>,
    #[command(flatten)]
    pub context: Context,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Comparing {
    /// Compare with this old version: packages, a .changes, a directory or saved JSON; repeatable
    ///
    /// With --suite, the default is that suite's packages of the same source.
    #[arg(long, value_name = "PATH")]
    pub baseline: Vec<PathBuf>,
    /// Compare with no old version
    #[arg(long, conflicts_with = "baseline")]
    pub no_baseline: bool,
    /// Fail only on findings that the baseline lacks
    ///
    /// The others are still reported. Without a baseline, all count.
    #[arg(long)]
    pub only_new: bool,
    /// Also judge each mix with this suite's versions that the relations allow
    #[arg(long, value_name = "SUITE", requires = "suite")]
    pub upgrade_from: Option<String>,
}

#[derive(Args)]
pub struct Running {
    /// Also try the packages: install, upgrade and remove them, and use what they ship
    ///
    /// With --suite, dpkg installs each with only its dependencies in a throwaway root, in a sandbox.
    /// With --installed, the probes run on this system. It needs no GPU and no root.
    #[arg(long)]
    pub run: bool,
    /// Run only these probes; implies --run
    ///
    /// A probe of the archive's kernels then builds them all, and not just a selection.
    #[arg(long, value_name = "ID[,ID]", value_delimiter = ',')]
    pub probe: Vec<String>,
    /// For each failure, write a directory into DIR with a script that repeats it; implies --run
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub reproducer: Option<PathBuf>,
}

#[derive(Args)]
pub struct Trying {
    /// A kernel: OpenCL C (.cl), HIP (.hip) or SPIR-V (.spv)
    #[arg(required_unless_present = "install", conflicts_with = "install", value_hint = ValueHint::FilePath)]
    pub file: Option<PathBuf>,
    /// pocl, rusticl, libclc, rocm, comgr, ocloc, hipcc or hiprtc [default: all that take the file]
    #[arg(long, value_name = "ID[,ID]", value_delimiter = ',', conflicts_with = "install")]
    pub compiler: Vec<String>,
    /// Build for these GPUs, such as gfx1100 or dg2 [default: one for each compiler]
    #[arg(long, value_name = "A[,B]", value_delimiter = ',', conflicts_with = "install")]
    pub gpu: Vec<String>,
    /// Options for the compiler, such as --options='-g -DREAL=float'
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true, conflicts_with = "install")]
    pub options: Vec<String>,
    /// In place of building a file, install these packages and run COMMAND
    #[arg(long, value_name = "PACKAGE[,..]", value_delimiter = ',', requires = "command")]
    pub install: Vec<String>,
    /// Add a column with these packages in the last suite: a .deb, .changes or directory; repeatable
    #[arg(long, value_name = "PATH")]
    pub upload: Vec<PathBuf>,
    /// For each failure, write a directory into DIR with a script that repeats it
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub reproducer: Option<PathBuf>,
    /// The command for --install. It passes with status 0
    #[arg(last = true, requires = "install", conflicts_with = "file")]
    pub command: Vec<String>,
}

#[derive(Args)]
pub struct Context {
    /// Consult these packages and do not judge them; repeatable
    #[arg(long, value_name = "PATH")]
    pub context: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Reading {
    /// Take context from these Debian suites; with nothing else to read, audit their stack
    ///
    /// `auto` is the suite that the .changes or the changelog names. An overlay, such as experimental
    /// or trixie-backports, brings its base.
    #[arg(long, value_name = "A[,B]", value_delimiter = ',')]
    pub suite: Vec<String>,
    /// The suite's components
    #[arg(
        long,
        value_name = "C[,D]",
        value_delimiter = ',',
        default_value = "main",
        requires = "suite"
    )]
    pub component: Vec<String>,
    /// The suite's architectures [default: those of the inputs, or else this system's]
    #[arg(long, value_name = "A[,B]", value_delimiter = ',', requires = "suite")]
    pub arch: Vec<String>,
    /// The suite's mirror [default: the Debian mirror in this system's apt sources]
    #[arg(long, value_name = "URL", requires = "suite", value_hint = ValueHint::Url)]
    pub mirror: Option<String>,
    /// Trust only these keys for the suite [default: Debian's, and those that apt trusts]
    #[arg(long, value_name = "FILE", requires = "suite")]
    pub keyring: Option<PathBuf>,
    #[command(flatten)]
    pub policy: PolicyChoice,
    /// Use this many cores [default: all]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Neither read nor write the cache in $XDG_CACHE_HOME/ocl-audit
    #[arg(long)]
    pub no_cache: bool,
    /// Take the facts of each package whose SHA-256 matches from this saved sweep, compressed or not
    #[arg(long, value_name = "FILE")]
    pub facts: Option<PathBuf>,
}

#[derive(Args)]
pub struct PolicyChoice {
    /// default, strict, or a policy file
    #[arg(long, value_name = "NAME|FILE")]
    pub policy: Option<PathBuf>,
}

#[derive(Args)]
pub struct Judging {
    /// The override file [default: debian/ocl-audit-overrides of the source tree]
    #[arg(long, value_name = "FILE")]
    pub overrides: Option<PathBuf>,
    /// Demand that each driver, device library and source tree is on this LLVM major
    #[arg(long, value_name = "N")]
    pub expect_llvm: Option<Major>,
    /// Exit with status 2 for a finding of this level or above
    #[arg(long, value_name = "LEVEL", default_value = "error", ignore_case = true)]
    pub fail_on: FailOn,
    /// Exit with status 1 if anything is unchecked
    #[arg(long)]
    pub fail_on_unchecked: bool,
}

impl Judging {
    pub fn gate(&self, only_new: bool) -> Gate {
        Gate {
            fail_on: self.fail_on.threshold(),
            only_new,
            fail_on_unchecked: self.fail_on_unchecked,
        }
    }
}

#[derive(Args)]
pub struct Output<O: Offer> {
    /// The format of standard output
    #[arg(long, value_name = "F", default_value = "table", ignore_case = true, value_parser = formats::parser::<O>())]
    pub format: Format,
    /// Also write format F to FILE, from the same scan; repeatable
    #[arg(long, value_name = "F=FILE", value_parser = formats::report_file::<O>)]
    pub report: Vec<(Format, PathBuf)>,
    #[arg(skip)]
    offer: PhantomData<O>,
}

impl<O: Offer> Output<O> {
    pub fn has(&self, format: Format) -> bool {
        self.format == format || self.report.iter().any(|(it, _)| *it == format)
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FailOn {
    Error,
    Warning,
    Info,
    None,
}

impl FailOn {
    fn threshold(self) -> Option<Severity> {
        match self {
            FailOn::Error => Some(Severity::Error),
            FailOn::Warning => Some(Severity::Warning),
            FailOn::Info => Some(Severity::Info),
            FailOn::None => None,
        }
    }
}

/// A side of a diff may be a suite, so these options stand without `--suite`.
fn for_suite_sides(argument: clap::Arg) -> clap::Arg {
    argument.requires(clap::builder::Resettable::Reset)
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    let numbers = text.split_once('/').and_then(|(number, of)| {
        Some((number.trim().parse::<u16>().ok()?, of.trim().parse::<u16>().ok()?))
    });
    let valid = numbers.filter(|(number, of)| (1..=*of).contains(number));
    valid
        .map(|(number, of)| Shard { number: number.into(), of: of.into() })
        .ok_or("expected I/N, where I is from 1 to N")
}
