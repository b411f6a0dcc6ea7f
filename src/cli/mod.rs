//! The `ocl-audit` command: arguments in, text and an exit status out.

pub(crate) mod arguments;
mod completions;
mod formats;
mod output;
mod progress;
mod sides;
mod signals;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;

use self::arguments::{Arguments, Command, Comparing, Inputs, Judging, Reading, Running, Trying};
use self::output::Console;
use crate::commands::audit::{Audit, load_policy};
use crate::commands::diff::Diff;
use crate::commands::triage::Triage;
use crate::commands::trying::{Cell, Request, Subject, Trials};
use crate::engine::{Finding, Unchecked, Verdict};
use crate::error::{Error, InFile};
use crate::fault::Reproducer;

use crate::input::{self, Selection, SuiteChoice};
use crate::{report, rules};

/// The numbers are lintian's.
#[derive(Clone, Copy)]
enum Status {
    Clean = 0,
    CouldNotAudit = 1,
    Findings = 2,
}

/// Runs the command with the arguments of this process.
pub fn run() -> ExitCode {
    let status = match Arguments::try_parse() {
        Ok(arguments) => {
            signals::clean_up_on_interrupt();
            let is_verbose = matches!(
                arguments.command,
                Command::Check { verbose: true, .. } | Command::Inspect { verbose: true, .. }
            );
            execute(arguments.command, &Console::new(is_verbose))
                .unwrap_or_else(|error| complain([&error]))
        }
        Err(message) => {
            let _ = message.print();
            if message.use_stderr() { Status::CouldNotAudit } else { Status::Clean }
        }
    };
    ExitCode::from(status as u8)
}

fn execute(command: Command, console: &Console) -> Result<Status, Error> {
    match command {
        Command::Check { inputs, comparing, judging, output, running, verbose } => {
            let gate = judging.gate(comparing.only_new);
            let mut audit =
                running_too(compared(judged(audit_of(inputs), &judging), comparing), &running)?;
            audit.shows_gpus = output.has(report::Format::Html);
            let mut report = audit.check()?;
            if !verbose {
                report.set_harmless_aside();
            }
            complain(report.errors());
            console.emit(&output, |format, run, out| {
                report::check(&report, format, report::Run { gate, ..run }, out)
            })?;
            let runs = report.findings.iter().filter_map(|it| it.explanation.run.as_ref());
            write_reproducers(runs.map(|it| &it.reproducer), running.reproducer.as_deref())?;
            Ok(match report.verdict(gate) {
                Verdict::Pass => Status::Clean,
                Verdict::Fail => Status::Findings,
                Verdict::Incomplete => {
                    complain(&report::what_else_is_missing(&report, gate));
                    Status::CouldNotAudit
                }
            })
        }
        Command::Inspect { inputs, output, .. } => {
            let (summary, inventory) =
                Audit { shows_gpus: output.has(report::Format::Html), ..audit_of(inputs) }
                    .inspect()?;
            let status = complain(&summary.errors);
            console.emit(&output, |format, run, out| {
                report::inspect(&summary, &inventory, format, run, out)
            })?;
            Ok(status)
        }
        Command::Diff { old, new, context, reading, judging, output } => {
            let archive = suite_choice(&reading);
            let mut audit = judged(audit_with(reading, false), &judging);
            audit.selection.context = context.context;
            let (old, new) = sides::check_both(audit, &archive, [old, new])?;
            let diff = Diff::between(&old, &new);
            let status = status(
                diff.errors.iter().copied(),
                diff.new_findings.iter().copied(),
                diff.unchecked,
                &judging,
            );
            console
                .emit(&output, |format, run, out| report::diff::render(&diff, format, run, out))?;
            Ok(status)
        }
        Command::Transition { from, to, all, reading, output } => {
            if to == Some(from) {
                return Err(Error::new("transition", "--from and --to are the same major"));
            }
            let audit = audit_with(reading, all);
            let transition =
                audit.transition(&audit.selection.suite.clone().unwrap_or_default(), from, to)?;
            let status = complain(&transition.errors);
            console.emit(&output, |format, run, out| {
                report::transition::render(&transition, format, run, out)
            })?;
            Ok(status)
        }
        Command::Gpu { words, installed, root, context, reading, output } => {
            let mut audit = audit_with(reading, false);
            audit.selection.progress = progress::on_standard_error(audit.selection.suite.is_some());
            audit.selection.inputs = words;
            audit.selection.context = context.context;
            audit.selection.installed = root.or(installed.then(|| PathBuf::from("/")));
            let answer = audit.gpu()?;
            let status = complain(&answer.errors);
            console
                .emit(&output, |format, run, out| report::gpu::render(&answer, format, run, out))?;
            Ok(status)
        }
        Command::Triage { log, installed, root, reading, output } => {
            let mut audit = audit_with(reading, false);
            audit.selection.installed = root.or(installed.then(|| PathBuf::from("/")));
            let policy = load_policy(audit.policy.as_deref())?;
            let mut triage = Triage::of(&input::read_crash_log(log.as_deref())?, &policy);
            let status = complain(&triage.look_up(&audit.selection, &policy));
            console.emit(&output, |format, run, out| {
                report::triage::render(&triage, format, run, out)
            })?;
            Ok(status)
        }
        Command::Try { trying, reading, output } => {
            let wants_audit_table =
                output.has(report::Format::Markdown) || output.has(report::Format::Bts);
            let request =
                Request { subject: subject_of(&trying)?, upload: trying.upload, wants_audit_table };
            let mut audit = audit_with(reading, false);
            audit.selection.progress = progress::on_standard_error(true);
            let trials = Trials::make(&request, &audit)?;
            console.emit(&output, |format, run, out| {
                report::trying::render(&trials, format, run, out)
            })?;
            write_reproducers(
                trials.cells.iter().filter_map(|it| it.reproducer.as_ref()),
                trying.reproducer.as_deref(),
            )?;
            let not_made = trials.not_made().next().map(|it| {
                Error::new(
                    format!("{} in {}", it.compiler, it.suite),
                    it.reason.as_deref().unwrap_or_default(),
                )
            });
            Ok(if trials.cells.iter().any(Cell::has_failed) {
                Status::Findings
            } else {
                complain(&not_made)
            })
        }
        Command::Explain { rule, policy } => explain(rule, policy.policy.as_deref(), console),
        Command::Completions { shell } => {
            output::print(&completions::script(shell, &load_policy(None)?)).map(|()| Status::Clean)
        }
    }
}

fn explain(id: Option<String>, policy: Option<&Path>, console: &Console) -> Result<Status, Error> {
    let policy = load_policy(policy)?;
    let mut causes = policy.causes.iter();
    if let Some(cause) = id.as_ref().and_then(|id| causes.find(|it| it.id.eq_ignore_ascii_case(id)))
    {
        return output::print(&report::explain::cause(cause, console.style))
            .map(|()| Status::Clean);
    }
    let id = id
        .map(|id| policy.rule_id(&id))
        .transpose()
        .map_err(|message| Error::new("explain", message))?;
    let text = match rules::all(&policy).iter().find(|rule| Some(rule.id) == id.as_deref()) {
        Some(rule) => report::explain::one(rule, &policy, console.style),
        None => report::explain::list(&policy, console.style),
    };
    output::print(&text).map(|()| Status::Clean)
}

fn audit_of(inputs: Inputs) -> Audit {
    let mut audit = audit_with(inputs.reading, inputs.all);
    audit.selection.context = inputs.context.context;
    audit.selection.shard = inputs.shard;
    audit.selection.inputs = inputs.paths;
    audit.selection.installed = inputs.root.or(inputs.installed.then(|| PathBuf::from("/")));
    audit
}

fn suite_choice(reading: &Reading) -> SuiteChoice {
    let trimmed =
        |names: &[String]| Vec::from_iter(names.iter().map(|name| name.trim().to_owned()));

    SuiteChoice {
        names: trimmed(&reading.suite),
        architectures: lowered(&reading.arch),
        components: trimmed(&reading.component),
        mirror: reading.mirror.clone(),
        keyring: reading.keyring.clone(),
        only_gpu_users: false,
    }
}

fn audit_with(reading: Reading, all: bool) -> Audit {
    let choice = suite_choice(&reading);
    let Reading { policy, jobs, no_cache, facts, .. } = reading;
    let selection = Selection {
        suite: Some(choice).filter(|choice| !choice.names.is_empty()),
        all,
        jobs,
        no_cache,
        facts,
        progress: progress::on_standard_error(all),
        ..Selection::default()
    };
    Audit { selection, policy: policy.policy, ..Audit::default() }
}

fn judged(audit: Audit, judging: &Judging) -> Audit {
    Audit { overrides: judging.overrides.clone(), expected_llvm: judging.expect_llvm, ..audit }
}

fn compared(mut audit: Audit, comparing: Comparing) -> Audit {
    audit.selection.baseline = comparing.baseline;
    audit.selection.no_baseline = comparing.no_baseline;
    audit.selection.upgrade_from = comparing.upgrade_from.map(|name| name.trim().to_owned());
    audit
}

fn running_too(mut audit: Audit, running: &Running) -> Result<Audit, Error> {
    let selection = &mut audit.selection;
    selection.runs = running.run || !running.probe.is_empty() || running.reproducer.is_some();
    if selection.runs && selection.suite.is_none() && selection.installed.is_none() {
        return Err(Error::new("--run", "give --suite for the dependencies, or --installed"));
    }
    Ok(Audit { probes: lowered(&running.probe), ..audit })
}

fn subject_of(trying: &Trying) -> Result<Subject, Error> {
    let Some(file) = trying.file.clone() else {
        let packages = lowered(&trying.install);
        let words = trying.command.clone();
        return if packages.is_empty() {
            Err(Error::new("--install", "it names no package"))
        } else {
            Ok(Subject::Command { packages, words })
        };
    };
    let options = shlex::split(&trying.options.join(" "))
        .ok_or_else(|| Error::new("--options", "a quote is not closed"))?;
    let mut seen = std::collections::HashSet::new();
    let gpus = lowered(&trying.gpu).into_iter().filter(|it| seen.insert(it.clone())).collect();
    Ok(Subject::Kernel { file, compilers: lowered(&trying.compiler), gpus, options })
}

/// The items of a list, as they were meant.
fn lowered(items: &[String]) -> Vec<String> {
    items.iter().map(|it| it.trim().to_ascii_lowercase()).filter(|it| !it.is_empty()).collect()
}

/// Those of one name get a number.
fn write_reproducers<'a>(
    all: impl Iterator<Item = &'a Reproducer>,
    directory: Option<&Path>,
) -> Result<(), Error> {
    let Some(directory) = directory else { return Ok(()) };
    let mut written = Vec::<&Reproducer>::new();
    for one in all {
        if !written.contains(&one) {
            let name = match written.iter().filter(|it| it.name == one.name).count() {
                0 => one.name.clone(),
                count => format!("{}_{}", one.name, count + 1),
            };
            one.write(&directory.join(name)).in_file(directory)?;
            written.push(one);
        }
    }
    Ok(())
}

/// For a diff.
fn status<'a>(
    errors: impl IntoIterator<Item = &'a Error>,
    mut findings: impl Iterator<Item = &'a Finding>,
    unchecked: &[Unchecked],
    judging: &Judging,
) -> Status {
    let gate = judging.gate(false);
    match (complain(errors), report::refusal_of_unchecked(unchecked, gate)) {
        (Status::Clean, Some(refusal)) => complain([&refusal]),
        (Status::Clean, None) if findings.any(|it| gate.is_stopped_by(it)) => Status::Findings,
        (status, _) => status,
    }
}

/// One line on standard error for each.
fn complain<'a>(errors: impl IntoIterator<Item = &'a Error>) -> Status {
    errors.into_iter().fold(Status::Clean, |_, error| {
        let _ = writeln!(io::stderr(), "{}: {}", report::TOOL, report::plain(&error.to_string()));
        Status::CouldNotAudit
    })
}
