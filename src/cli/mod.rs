//! The `ocl-audit` command: arguments in, text and an exit status out.

pub(crate) mod arguments;
mod output;
mod progress;
mod signals;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::arguments::{Arguments, Command, Inputs, Judging, Reading};
use self::output::Console;
use crate::audit::Finding;
use crate::diff::Diff;
use crate::error::Error;
use crate::formats::lossy;
use crate::input::{self, Selection, Suite};
use crate::report;
use crate::request::{Audit, load_policy};
use crate::rules;
use crate::triage::Triage;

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
            execute(arguments.command, &Console::new()).unwrap_or_else(|error| complain([&error]))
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
        Command::Check { inputs, judging, output } => {
            let report = judged(audit_of(inputs), &judging).check()?;
            let status = status(report.errors(), report.live_findings(), &judging);
            console.emit(&output, |format, run| {
                report::check(
                    &report,
                    format,
                    report::Run { fail_on: judging.fail_on.threshold(), ..run },
                )
            })?;
            Ok(status)
        }
        Command::Inspect { inputs, output } => {
            let (survey, inventory) = audit_of(inputs).inspect()?;
            let status = complain(&survey.errors);
            console
                .emit(&output, |format, run| report::inspect(&survey, &inventory, format, run))?;
            Ok(status)
        }
        Command::Diff { old, new, reading, judging, output } => {
            let audit = judged(audit_with(reading), &judging);
            let (old, new) = (audit.clone().input(old).check()?, audit.input(new).check()?);
            let diff = Diff::between(&old, &new);
            let status =
                status(diff.errors.iter().copied(), diff.new_findings.iter().copied(), &judging);
            console.emit(&output, |format, run| report::diff::render(&diff, format, run))?;
            Ok(status)
        }
        Command::Triage { log, policy, output } => {
            let policy = load_policy(policy.policy.as_deref())?;
            let triage = Triage::of(&input::read_crash_log(log.as_deref())?, &policy);
            console
                .emit(&output, |format, run| report::triage::render(&triage, format, run.style))?;
            Ok(Status::Clean)
        }
        Command::Explain { rule, policy } => explain(rule, policy.policy.as_deref(), console),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), report::TOOL, &mut script);
            output::print(&lossy(&script)).map(|()| Status::Clean)
        }
    }
}

fn explain(id: Option<String>, policy: Option<&Path>, console: &Console) -> Result<Status, Error> {
    let policy = load_policy(policy)?;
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
    let mut audit = audit_with(inputs.reading);
    audit.selection.inputs = inputs.paths;
    audit.selection.installed = inputs.root.or(inputs.installed.then(|| PathBuf::from("/")));
    audit
}

fn audit_with(reading: Reading) -> Audit {
    let Reading { context, suite, arch, mirror, keyring, policy, jobs, no_cache } = reading;
    let architectures = arch
        .iter()
        .map(|name| name.trim().to_ascii_lowercase())
        .filter(|name| !name.is_empty())
        .collect();
    let suite = suite.map(|name| Suite { name, architectures, mirror, keyring });
    let selection = Selection {
        context,
        suite,
        jobs,
        no_cache,
        progress: progress::on_terminal(),
        ..Selection::default()
    };
    Audit { selection, policy: policy.policy, ..Audit::default() }
}

fn judged(audit: Audit, judging: &Judging) -> Audit {
    Audit { overrides: judging.overrides.clone(), expected_llvm: judging.expect_llvm, ..audit }
}

fn status<'a>(
    errors: impl IntoIterator<Item = &'a Error>,
    mut findings: impl Iterator<Item = &'a Finding>,
    judging: &Judging,
) -> Status {
    let fails = judging
        .fail_on
        .threshold()
        .is_some_and(|threshold| findings.any(|finding| finding.severity >= threshold));
    match complain(errors) {
        Status::Clean if fails => Status::Findings,
        status => status,
    }
}

/// One line on standard error for each.
fn complain<'a>(errors: impl IntoIterator<Item = &'a Error>) -> Status {
    errors.into_iter().fold(Status::Clean, |_, error| {
        let _ = writeln!(io::stderr(), "{}: {}", report::TOOL, report::plain(&error.to_string()));
        Status::CouldNotAudit
    })
}
