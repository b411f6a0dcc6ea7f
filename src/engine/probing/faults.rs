//! Makes faults of failures, or finds that a rule has reported them already.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::cases::{Case, Kind, Tasks};
use super::weighing::Failure;
use crate::engine::Outcome;
use crate::engine::overriding::{Overrides, Ruling};
use crate::facts::{file_name, stem};
use crate::fault::{self, FailedRun, Fault, Found, Level, Thing, Topic, Wording};
use crate::phrases::{Lists, joined, listed, with_and};
use crate::policy::{Each, Probe};
use crate::run::{NOTHING, Repeat, Verdict};
use crate::severity::Severity;

/// What the wording needs to know of one failure.
#[derive(Clone)]
struct Detail {
    /// Empty if the probe fails as a whole.
    name: String,
    /// Whose kernel it is.
    application: Option<String>,
    is_new: Option<bool>,
    /// How it ended, unless by a status.
    ending: Option<String>,
}

/// Adds the failures of a case to the outcomes, of which `own` is that of the rule for probes.
/// Gives what there is to say of them all, if there are any.
pub fn add<'a>(
    case: &Case<'_, 'a>,
    failures: Vec<Failure>,
    tasks: &Tasks,
    own: usize,
    outcomes: &mut [Outcome<'a>],
    overrides: &mut Overrides,
) -> Option<String> {
    failures.first()?;
    let (root, words) = (case.candidate.now.root, Words::of(case));
    let topic = Topic::about(root).involving(case.candidate.cause).key(format!(
        "{} {}",
        stem(root.name()),
        case.id()
    ));
    let mut faults = topic
        .with(failures.iter().map(|it| fault_of(case, it, tasks)), move |details| {
            words.for_all(details)
        });
    let message = fault::word(&Vec::from_iter(&faults)).message;
    for (mut found, failure) in faults.drain(..).zip(&failures) {
        let run = Rc::new(failed_run(case, failure, tasks));
        (found.is_new, found.shown_by) = (failure.is_new, Some(Rc::clone(&run)));
        if !confirm(case, failure, &found.fault, &run, outcomes, overrides) {
            outcomes[own].add_faults([found]);
        }
    }
    Some(message)
}

fn fault_of(case: &Case, failure: &Failure, tasks: &Tasks) -> (Fault, Detail) {
    let (words, kernel) = (&failure.trial.arguments.words, tasks.kernel_of(&failure.trial));
    let fault = match (case.each(), kernel, &failure.cause, &words[..]) {
        (_, Some(kernel), _, _) => {
            Fault::of(Thing::File(kernel.path.clone())).with(&kernel.package)
        }
        (_, _, Some(cause), _) => Fault::of(Thing::Named(cause.clone())),
        (Some(Each::File(_)), _, _, [file]) => {
            Fault::of(Thing::Named(file_name(file).to_owned())).in_file(&file[1..])
        }
        (Some(Each::Gpu(_)), _, _, [gpu]) => Fault::of(Thing::Gpu(gpu.clone())),
        (_, _, _, [first, ..]) if first != NOTHING => {
            Fault::of(Thing::Function(joined(words, " ")))
        }
        _ => Fault::of_package(),
    };
    let name = match words.len() {
        count @ 4.. if kernel.is_none() => {
            format!("some of the {count} from {} to {}", words[0], words[count - 1])
        }
        2.. if kernel.is_none() => format!("some of {}", joined(words, "/")),
        _ => fault.thing.to_string(),
    };
    let (application, ending) =
        (kernel.map(|it| it.application.clone()), failure.trial.attempt.verdict.ending());
    (fault, Detail { name, application, is_new: failure.is_new, ending })
}

/// The parts of a message that all the failures of a case share.
struct Words {
    package: String,
    failure: String,
    /// The package of the upload that it uses.
    with: String,
    is_dpkg: bool,
}

impl Words {
    fn of(case: &Case) -> Self {
        let failure = match case.kind {
            Kind::Install => "cannot be installed",
            Kind::Upgrade => "cannot be upgraded from the old version",
            Kind::Remove => "cannot be removed",
            Kind::Probe(probe) => &probe.failure,
        };
        Words {
            package: case.candidate.now.root.name().to_owned(),
            failure: failure.to_owned(),
            with: case
                .candidate
                .cause
                .map_or(String::new(), |it| format!(" with this {}", it.name())),
            is_dpkg: case.probe().is_none(),
        }
    }

    fn for_all(&self, details: &[Detail]) -> Wording {
        let (Words { package, failure, with, .. }, mut lists) = (self, Lists::default());
        let names =
            Vec::from_iter(details.iter().map(|it| it.name.as_str()).filter(|it| !it.is_empty()));
        let applications =
            BTreeSet::from_iter(details.iter().filter_map(|it| it.application.as_ref()));
        let message = match (applications.len(), &names[..]) {
            (0, []) => format!("{package} {failure}{with}"),
            (0, [script]) if self.is_dpkg => {
                format!("{package} {failure}{with}: the {script} fails")
            }
            (0, _) => format!("{package} {failure}{with}: {}", lists.abridged(&names, 8)),
            _ if details.iter().all(|it| it.is_new.is_none()) => {
                format!("{package} crashes on kernels of {}", with_and(&applications))
            }
            (1, _) => {
                format!("{} no longer builds its kernels with {package}", listed(&applications))
            }
            _ => {
                format!("{} no longer build their kernels with {package}", with_and(&applications))
            }
        };
        let line = |it: &Detail| match (&it.ending, it.name.as_str()) {
            (Some(ending), "") => Some(ending.clone()),
            (Some(ending), name) => Some(format!("{name}: {ending}")),
            (None, name) => it.application.as_ref().map(|_| format!("{name} does not build")),
        };
        let breaks = if with.is_empty() {
            failure.clone()
        } else {
            format!("breaks {package}, which then {failure}")
        };
        Wording::new(message).breaks(breaks).evidence(details.iter().filter_map(line)).lists(lists)
    }
}

fn failed_run(case: &Case, failure: &Failure, tasks: &Tasks) -> FailedRun {
    let (closure, attempt) = (&case.candidate.now, &failure.trial.attempt);
    let suite = closure.stack.suites().first().map_or("Debian", |it| &it.name);
    let reproducer = tasks.of(case).map(|task| {
        let repeat = Repeat {
            task: &task,
            arguments: &failure.trial.arguments,
            system: format!("{suite} ({})", closure.architecture),
            command: case.probe().and_then(|it| own_command(it, &attempt.output)),
            inputs: Vec::new(),
            unpacked: tasks.kernel_of(&failure.trial).map(|it| it.package.as_str()),
        };
        repeat.reproducer(&format!(
            "{}_{}_{}",
            closure.root.name(),
            closure.architecture,
            case.id()
        ))
    });
    FailedRun {
        package: closure.root.name().to_owned(),
        probe: case.id().to_owned(),
        output: attempt.telling_lines(),
        reproducer: reproducer.unwrap_or_default(),
    }
}

/// That of a line `REPEAT: COMMAND`. The package could print such a line too, so the probe's own
/// text must spell the command out, and what it fills in must be plain words.
fn own_command<'o>(probe: &Probe, output: &'o str) -> Option<&'o str> {
    const LEAD: &str = "REPEAT: ";
    let texts = [&probe.script].into_iter().chain(probe.files.values());
    let written = Vec::from_iter(
        texts.flat_map(|it| it.lines()).filter_map(|it| Some(it.split_once(LEAD)?.1)),
    );
    let is_plain = |it: char| it.is_ascii_alphanumeric() || " %+,-./:=@_".contains(it);
    let is_own = |command: &&str| {
        written.iter().any(|text| match text.split_once(['$', '%']) {
            _ if text.strip_prefix(*command).is_some_and(|rest| {
                rest.is_empty() || rest.starts_with(['"', '\'', ';', '\\'])
            }) =>
            {
                true
            }
            Some((start, _)) => command
                .strip_prefix(start.trim_end_matches(['"', '\'']))
                .is_some_and(|it| it.chars().all(is_plain)),
            None => false,
        })
    };
    output.lines().filter_map(|it| it.strip_prefix(LEAD)).map(str::trim).rfind(is_own)
}

/// How well a rule's fault accounts for a failure.
#[derive(PartialEq)]
enum Likeness {
    /// The output names its thing.
    Same,
    /// It would cause such a failure, and the output names nothing else.
    Plausible,
}

/// Makes errors of the rules' faults that a failure shows, and says whether there are any. An
/// overridden one must be the same, so that its override accepts nothing else.
fn confirm(
    case: &Case,
    failure: &Failure,
    own: &Fault,
    run: &Rc<FailedRun>,
    outcomes: &mut [Outcome],
    overrides: &mut Overrides,
) -> bool {
    let confirms = case.probe().map_or(&[][..], |it| &it.confirms);
    let mut is_known = false;
    for Outcome { rule, found, .. } in
        outcomes.iter_mut().filter(|it| confirms.iter().any(|id| id == it.rule.id))
    {
        let mut accepted = Vec::new();
        for faults in fault::by_topic(found.iter()) {
            let rulings = overrides.rule_on(rule, &faults).into_iter().zip(faults);
            accepted.extend(
                rulings
                    .filter(|(it, _)| matches!(it, Ruling::Accepted(_)))
                    .map(|(_, it)| it.fault.clone()),
            );
        }
        for known in found.iter_mut() {
            match likeness(case, failure, own, known) {
                Some(Likeness::Plausible) if accepted.contains(&known.fault) => {}
                Some(_) => {
                    known.fault.level = Level { usual: Some(Severity::Error), ..Level::default() };
                    known.shown_by.get_or_insert_with(|| Rc::clone(run));
                    is_known = true;
                }
                None => {}
            }
        }
    }
    is_known
}

fn likeness(case: &Case, failure: &Failure, own: &Fault, known: &Found) -> Option<Likeness> {
    let (root, attempt) = (case.candidate.now.root, &failure.trial.attempt);
    let is_comparable = known.fault.level.usual != Some(Severity::Info)
        && known.topic().involved.contains(&root.into())
        && known.is_new == failure.is_new
        && !matches!(attempt.verdict, Verdict::OverLimit(_));
    // A soname's link has the start of its library's name.
    let is_its_file = |path: &str| {
        own.path().is_none_or(|own| path == own || path.starts_with(&format!("{own}.")))
    };
    if !is_comparable || !known.fault.path().is_none_or(is_its_file) {
        return None;
    }
    let thing = known.fault.thing.to_string();
    let name = file_name(thing.rsplit(' ').next().unwrap_or_default())
        .split('@')
        .next()
        .unwrap_or_default();
    let text = failure.cause.as_ref().unwrap_or(&attempt.output);
    let mut words = text.split(|it: char| !it.is_ascii_alphanumeric() && !"_+-.".contains(it));
    if !name.is_empty() && words.any(|it| it.trim_end_matches('.') == name) {
        return Some(Likeness::Same);
    }
    let names_another = failure.cause.is_some()
        || (matches!(case.each(), Some(Each::Builtin)) && own.thing != Thing::Itself);
    (!names_another && own.path().is_none_or(|_| known.fault.path().is_some()))
        .then_some(Likeness::Plausible)
}
