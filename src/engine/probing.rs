//! Chooses the probes for each subject, and makes findings of those that fail.

use std::collections::BTreeMap;
use std::ffi::OsString;

use serde::Serialize;

use super::confirm::quoted;
use super::{Basis, Observation, Outcome, PackageRef, RuleContext};
use crate::facts::{file_name, stem};
use crate::phrases::{Lists, joined};
use crate::policy::Probe;
use crate::policy::pattern::with_major;
use crate::resolve::Closure;
use crate::rules::{Check, declared};
use crate::run::{Attempt, Job, Runner, Verdict};
use crate::severity::Severity;
use crate::stack::Member;

/// One probe on one subject, as JSON has it.
#[derive(Serialize)]
pub struct ProbeResult {
    pub package: String,
    pub architecture: String,
    pub probe: String,
    pub result: Verdict,
    pub reason: Option<String>,
}

/// `None` if the probe does not fit the root, and an error if it cannot be tried.
fn job<'a>(
    world: &RuleContext<'a>,
    closure: &Closure<'a>,
    probe: &'a Probe,
    runner: &Runner,
) -> Option<Result<Job<'a>, String>> {
    let (root, inventory) = (closure.root, world.stack.inventory);
    world
        .ledger
        .detail(|| declared::selects(probe.select.get_ref(), closure, world))
        .then_some(())?;
    let major = world.ledger.detail(|| {
        root.major().or_else(|| root.bitcode().iter().filter_map(|it| it.written_by()).max())
    });
    let major =
        major.or_else(|| crate::formats::Major::in_version(root.package.upstream_version()));
    if runner.is_installed() && root.package.sha256.is_some() {
        return Some(Err(
            "it is not the installed package; leave out --installed and give --suite".to_owned(),
        ));
    }
    let mut chosen = BTreeMap::new();
    for member in closure.members().filter(|it| !it.is_unmet() && !runner.is_installed()) {
        let package = &member.package;
        let source =
            match (&package.listed, package.sha256.as_ref().and_then(|it| inventory.files.get(it)))
            {
                (Some(listed), _) if listed.is_preferred && member.index != root.index => continue,
                (Some(_), _) => OsString::from(format!("{}={}", package.name, package.version)),
                (None, Some(file)) => file.into(),
                (None, None) => {
                    return Some(Err(format!("the file of {} was not given", package.name)));
                }
            };
        chosen.entry(member.name()).or_insert(source);
    }
    Some(Ok(Job {
        probe,
        architecture: closure.architecture,
        package: root.name(),
        paths: root.known_contents().paths().collect(),
        llvm: major.map(|it| it.to_string()).unwrap_or_default(),
        needs: probe.needs.iter().map(|it| with_major(it, major)).collect(),
        chosen,
    }))
}

/// An attempt for each, in order.
fn attempts(runner: &Runner, all: Vec<Result<Job, String>>) -> Vec<Attempt> {
    let reasons = Vec::from_iter(all.iter().map(|it| it.as_ref().err().cloned()));
    let mut made = runner.run(&Vec::from_iter(all.into_iter().flatten())).into_iter();
    reasons
        .into_iter()
        .filter_map(|reason| reason.map(|it| Attempt::skipped(&it)).or_else(|| made.next()))
        .collect()
}

/// `outcomes` has one for each rule of `context`.
pub fn probe<'a>(
    context: &RuleContext<'a>,
    before: Option<&RuleContext<'a>>,
    probes: &'a [Probe],
    runner: &Runner,
    outcomes: &mut [Outcome],
) -> Vec<ProbeResult> {
    let Some(own) = context.rules.iter().position(|it| matches!(it.run, [Check::Probes])) else {
        return Vec::new();
    };
    let (stack, mut tried, mut jobs) = (context.stack, Vec::new(), Vec::new());
    let mut subjects =
        Vec::from_iter(stack.subjects().iter().filter(|it| !it.package.is_earlier_build));
    // Packages of one source need much the same, which is then unpacked for a shorter time.
    subjects.sort_by_key(|it| &it.package.source);
    for &architecture in stack.architectures() {
        for closure in subjects
            .iter()
            .filter(|it| it.is_on(architecture))
            .map(|it| stack.closure(it, architecture))
        {
            for (probe, job) in
                probes.iter().filter_map(|it| Some((it, job(context, &closure, it, runner)?)))
            {
                tried.push((
                    closure.root,
                    architecture,
                    probe,
                    job.as_ref().map(|it| it.needs.clone()).unwrap_or_default(),
                ));
                jobs.push(job);
            }
        }
    }
    let made = attempts(runner, jobs);

    let (mut again, mut novelty) = (Vec::new(), vec![None; made.len()]);
    for (position, &(root, architecture, probe, _)) in
        tried.iter().enumerate().filter(|(at, _)| made[*at].verdict == Verdict::Failed)
    {
        let Some((before, architecture)) =
            before.and_then(|it| Some((it, it.stack.view_for(architecture)?)))
        else {
            continue;
        };
        let old = context.predecessor(root);
        match old.and_then(|it| job(before, &before.stack.closure(it, architecture), probe, runner))
        {
            Some(job) => again.push((position, job)),
            None => {
                novelty[position] =
                    (context.is_compared(root) && old.is_none_or(Member::is_read)).then_some(true)
            }
        }
    }
    let (positions, again): (Vec<_>, Vec<_>) = again.into_iter().unzip();
    for (position, earlier) in positions.into_iter().zip(attempts(runner, again)) {
        let has_more = made[position].items.iter().any(|it| !earlier.items.contains(it));
        novelty[position] = (earlier.verdict != Verdict::Skipped)
            .then_some(earlier.verdict == Verdict::Passed || has_more);
    }

    let mut results = Vec::new();
    for (((root, architecture, probe, needs), attempt), new) in
        tried.into_iter().zip(made).zip(novelty)
    {
        let reason = match attempt.verdict {
            Verdict::Passed => None,
            Verdict::Skipped => {
                outcomes[own]
                    .leave_open(root.into(), format!("the probe {}: {}", probe.id, attempt.reason));
                Some(attempt.reason)
            }
            Verdict::Failed => {
                let failure = Observation { new, ..failure(root, probe, &needs, &attempt) };
                let message = failure.message.clone();
                let explains = |(rule, _): &(&crate::rules::Rule, _)| {
                    probe.confirms.iter().any(|it| it == rule.id)
                };
                let known = context
                    .rules
                    .iter()
                    .zip(&mut *outcomes)
                    .filter(explains)
                    .flat_map(|(_, it)| &mut it.observations);
                let closure = stack.closure(root, architecture);
                if let Some(known) =
                    known.into_iter().find(|it| is_shown_by(it, &closure, &attempt))
                {
                    confirm(known, failure);
                } else {
                    outcomes[own].observe(failure);
                }
                Some(message)
            }
        };
        let (package, architecture) = (root.name().to_owned(), architecture.to_owned());
        results.push(ProbeResult {
            package,
            architecture,
            probe: probe.id.clone(),
            result: attempt.verdict,
            reason,
        });
    }
    results
}

fn failure(root: &Member, probe: &Probe, needs: &[String], attempt: &Attempt) -> Observation {
    let mut lists = Lists::default();
    let items = if attempt.items.is_empty() {
        String::new()
    } else {
        format!(": {}", lists.abridged(&attempt.items, 8))
    };
    let command = attempt.command.as_ref().unwrap_or(&probe.script).trim();
    let mut observation =
        Observation::about(root, format!("{} {}{items}", root.name(), probe.failure))
            .key(format!("{} {}", stem(root.name()), probe.id))
            .breaks(Some(probe.failure.clone()))
            .items(&attempt.items)
            .lists(lists)
            .evidence([format!("the probe {} failed: {}", probe.id, joined(command.lines(), "; "))])
            .evidence(&attempt.output);
    let packages =
        joined([root.name()].into_iter().chain(needs.iter().map(String::as_str)).map(quoted), " ");
    observation.sample.repeat = vec![
        format!("apt-get install --no-install-recommends {packages}"),
        format!("sh -c {}", quoted(command)),
    ];
    Observation { basis: Basis::Run, ..observation }
}

/// Whether a finding involves the root, and names nothing or something that the output names too;
/// or is about a dependency, and says that what fails will.
fn is_shown_by(known: &Observation, closure: &Closure, attempt: &Attempt) -> bool {
    let output = joined(attempt.output.iter().chain(&attempt.items), "\n");
    let mut names = known
        .items
        .iter()
        .map(|it| file_name(it.rsplit(' ').next().unwrap_or(it)))
        .map(|it| it.strip_prefix("-l").unwrap_or(it));
    let foretells = |item: &String| {
        let mut words = known.breaks.iter().flat_map(|it| it.split([' ', ',']));
        words.any(|word| item.split('(').next() == Some(word))
    };
    let involves = |member: &Member| known.involved.contains(&PackageRef::from(member));
    known.severity != Some(Severity::Info)
        && match involves(closure.root) {
            true => known.items.is_empty() || names.any(|it| output.contains(it)),
            false => attempt.items.iter().any(foretells) && closure.members().any(involves),
        }
}

fn confirm(known: &mut Observation, failure: Observation) {
    known.new = [known.new, failure.new].into_iter().flatten().max();
    known.involved.extend(Vec::from_iter(
        failure.involved.into_iter().filter(|it| !known.involved.contains(it)),
    ));
    if known.basis != Basis::Run {
        (known.basis, known.severity) = (Basis::Run, Some(Severity::Error));
        known.evidence.splice(0..0, failure.evidence.into_iter().take(3));
        known.sample.repeat = failure.sample.repeat;
    }
}
