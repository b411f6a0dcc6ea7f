//! Chooses the probes for each subject, and makes findings of those that fail.

use std::collections::BTreeMap;
use std::ffi::OsString;

use serde::Serialize;

use super::Outcome;
use super::confirm::quoted;
use crate::facts::{file_name, stem};
use crate::fault::{FailedRun, Fault, Found, Level, Thing, Topic, Wording};
use crate::phrases::{Lists, joined};
use crate::policy::Probe;
use crate::policy::pattern::with_major;
use crate::resolve::Closure;
use crate::rules::World;
use crate::rules::{Check, declared};
use crate::run::{Attempt, Job, Runner, Verdict};
use crate::severity::Severity;
use crate::stack::Member;
use std::rc::Rc;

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
    world: &World<'a>,
    closure: &Closure<'a>,
    probe: &'a Probe,
    runner: &Runner,
) -> Option<Result<Job<'a>, String>> {
    let (root, inventory) = (closure.root, world.stack.inventory);
    world
        .ledger
        .unrecorded(|| declared::selects(probe.select.get_ref(), closure, world))
        .then_some(())?;
    let major = world.ledger.unrecorded(|| {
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
    world: &World<'a>,
    before: Option<&World<'a>>,
    probes: &'a [Probe],
    runner: &Runner,
    outcomes: &mut [Outcome<'a>],
) -> Vec<ProbeResult> {
    let Some(own) = world.rules.iter().position(|it| matches!(it.run, [Check::Probes])) else {
        return Vec::new();
    };
    let (stack, mut tried, mut jobs) = (world.stack, Vec::new(), Vec::new());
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
                probes.iter().filter_map(|it| Some((it, job(world, &closure, it, runner)?)))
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
        let old = world.predecessor(root);
        match old.and_then(|it| job(before, &before.stack.closure(it, architecture), probe, runner))
        {
            Some(job) => again.push((position, job)),
            None => {
                novelty[position] =
                    (world.has_pair(root) && old.is_none_or(Member::is_read)).then_some(true)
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
                let run = Rc::new(failed_run(root, probe, &needs, &attempt));
                let mut faults = faults(root, probe, &attempt);
                let message = crate::fault::word(&Vec::from_iter(&faults)).message;
                for found in &mut faults {
                    (found.is_new, found.shown_by) = (new, Some(Rc::clone(&run)));
                }
                let known = outcomes
                    .iter_mut()
                    .filter(|it| probe.confirms.iter().any(|id| id == it.rule.id));
                let mut is_known = false;
                for found in known
                    .flat_map(|it| &mut it.found)
                    .filter(|it| is_the_failure(it, root, &attempt, new))
                {
                    found.fault.level = Level { usual: Some(Severity::Error), ..Level::default() };
                    (found.shown_by, is_known) = (Some(Rc::clone(&run)), true);
                }
                if !is_known {
                    outcomes[own].add_faults(faults);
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

fn faults<'a>(root: &'a Member<'a>, probe: &'a Probe, attempt: &Attempt) -> Vec<Found<'a>> {
    let mut things = Vec::from_iter(attempt.items.iter().cloned().map(Thing::Named));
    things.resize(things.len().max(1), Thing::Itself);
    let topic = Topic::about(root).key(format!("{} {}", stem(root.name()), probe.id));
    topic.with(things.into_iter().map(|it| (Fault::of(it.clone()), it)), move |things| {
        let mut lists = Lists::default();
        let items = if things == [Thing::Itself] {
            String::new()
        } else {
            format!(": {}", lists.abridged(things, 8))
        };
        Wording::new(format!("{} {}{items}", root.name(), probe.failure))
            .breaks(&probe.failure)
            .lists(lists)
    })
}

fn failed_run(root: &Member, probe: &Probe, needs: &[String], attempt: &Attempt) -> FailedRun {
    let command = attempt.command.as_ref().unwrap_or(&probe.script).trim();
    let lead = format!("the probe {} failed: {}", probe.id, joined(command.lines(), "; "));
    let packages =
        joined([root.name()].into_iter().chain(needs.iter().map(String::as_str)).map(quoted), " ");
    FailedRun {
        package: root.name().to_owned(),
        evidence: [lead].into_iter().chain(attempt.output.iter().cloned()).collect(),
        repeat: vec![
            format!("apt-get install --no-install-recommends {packages}"),
            format!("sh -c {}", quoted(command)),
        ],
    }
}

/// Whether a rule's fault is the one that a probe failed of: it involves the root, is as new, and
/// the output names its thing. A failure that names a further file is another fault.
fn is_the_failure(known: &Found, root: &Member, attempt: &Attempt, is_new: Option<bool>) -> bool {
    let (output, thing) =
        (joined(attempt.output.iter().chain(&attempt.items), "\n"), known.fault.thing.to_string());
    known.fault.level.usual != Some(Severity::Info)
        && known.topic().involved.contains(&root.into())
        && known.is_new == is_new
        && attempt.items.len() <= 1
        && output.contains(file_name(thing.rsplit(' ').next().unwrap_or_default()))
}
