//! What is tried of each package, and the task for that with the upload and without.

use std::cell::OnceCell;

use super::Probing;
use super::candidates::{Candidate, Candidates, Earlier};
use super::sites::Sites;

use crate::policy::{BUILTINS, DPKG_STEPS, Each, Policy, Probe};
use crate::resolve::Closure;
use crate::rules::{World, declared};
use crate::run::{Arguments, Attempt, Corpus, Kernel, Runs, Script, Task, Trial, Verdict, Work};
use crate::stack::Member;

/// The builtins are tried in this many runs, so that several cores share them.
const BUILTIN_RUNS: usize = 4;

#[derive(Clone, Copy)]
pub enum Kind<'a> {
    Install,
    Upgrade,
    Remove,
    Probe(&'a Probe),
}

/// One probe, or one step of dpkg, for one candidate.
pub struct Case<'c, 'a> {
    pub candidate: &'c Candidate<'a>,
    pub kind: Kind<'a>,
    /// Whether the probe selects the old version too.
    fits_the_baseline: bool,
}

impl<'a> Case<'_, 'a> {
    pub fn id(&self) -> &'a str {
        let [install, upgrade, remove] = DPKG_STEPS;
        match self.kind {
            Kind::Install => install,
            Kind::Upgrade => upgrade,
            Kind::Remove => remove,
            Kind::Probe(probe) => &probe.id,
        }
    }

    pub fn probe(&self) -> Option<&'a Probe> {
        if let Kind::Probe(probe) = self.kind { Some(probe) } else { None }
    }

    /// `None` for a step of dpkg.
    pub fn each(&self) -> Option<Each<'a>> {
        self.probe().map(Probe::each)
    }
}

pub fn all<'c, 'a>(
    candidates: &'c Candidates<'a>,
    (world, before): (&World<'a>, Option<&World<'a>>),
    policy: &'a Policy,
    probing: &Probing,
) -> Vec<Case<'c, 'a>> {
    let selects = |world: &World<'a>, probe: &Probe, closure: &Closure<'a>| {
        world.ledger.unrecorded(|| declared::selects(probe.select.get_ref(), closure, world))
    };
    let mut cases = Vec::new();
    for candidate in &candidates.all {
        let old = before.zip(candidate.closures().nth(1));
        if probing.installed.is_none() {
            cases.extend(steps_of_dpkg(candidate).map(|kind| Case {
                candidate,
                kind,
                fits_the_baseline: true,
            }));
        }
        // The archive's kernels are fetched, and an installed system has no archive.
        let possible = policy
            .probes
            .iter()
            .filter(|it| probing.installed.is_none() || !matches!(it.each(), Each::Kernel));
        for probe in possible.filter(|it| selects(world, it, &candidate.now)) {
            let fits_the_baseline = old.is_some_and(|(before, old)| selects(before, probe, old));
            cases.push(Case { candidate, kind: Kind::Probe(probe), fits_the_baseline });
        }
    }
    cases.retain(|case| probing.only.is_empty() || probing.only.iter().any(|it| it == case.id()));
    cases
}

fn steps_of_dpkg<'a>(candidate: &Candidate) -> impl Iterator<Item = Kind<'a>> + use<'a> {
    let Closure { root, stack, architecture, .. } = candidate.now;
    let is_upgrade = matches!(&candidate.before, Earlier::Was(old) if old.root.package.sha256 != root.package.sha256);
    let is_removable = root.is_subject && !stack.is_essential(root.name(), architecture);
    [Some(Kind::Install), is_upgrade.then_some(Kind::Upgrade), is_removable.then_some(Kind::Remove)]
        .into_iter()
        .flatten()
}

/// Makes the tasks of cases.
pub struct Tasks<'p> {
    policy: &'p Policy,
    probing: &'p Probing<'p>,
    sites: Sites<'p>,
    corpus: OnceCell<Result<Corpus, String>>,
}

impl<'p> Tasks<'p> {
    pub fn new(candidates: &Candidates, policy: &'p Policy, probing: &'p Probing<'p>) -> Self {
        let closures = Vec::from_iter(candidates.all.iter().flat_map(Candidate::closures));
        Tasks { policy, probing, sites: Sites::new(&closures, probing), corpus: OnceCell::new() }
    }

    /// With the upload.
    pub fn of<'t>(&'t self, case: &Case<'t, '_>) -> Result<Task<'t>, Attempt> {
        let Candidate { now, before, .. } = case.candidate;
        let work = match (case.kind, before) {
            (Kind::Upgrade, Earlier::Was(old)) => {
                // Saved facts are a baseline too, and hold no package to upgrade from.
                let from = self.sites.resolver(old).map_err(Verdict::DoesNotApply)?;
                Work::Upgrade { from, old: names_of(old), shared: shared_dependencies(now, old) }
            }
            (Kind::Install | Kind::Upgrade, _) => Work::Install,
            (Kind::Remove, _) => Work::Remove,
            (Kind::Probe(probe), _) => {
                let arguments = self.arguments(probe, now)?;
                Work::Script(Runs {
                    narrows: matches!(probe.each(), Each::Builtin),
                    ..self.runs(probe, now, arguments)
                })
            }
        };
        self.task(now, work)
    }

    /// The very trial again, without the upload.
    pub fn on_the_baseline<'t, 'a>(
        &'t self,
        case: &Case<'t, 'a>,
        trial: &Trial,
        world: &World<'a>,
    ) -> Earlier<Result<Task<'t>, Attempt>> {
        let old = match &case.candidate.before {
            Earlier::Was(old) if old.root.is_read() => old,
            Earlier::Absent => return Earlier::Absent,
            _ => return Earlier::Unknown,
        };
        let work = match case.kind {
            Kind::Install => Work::Install,
            Kind::Remove => Work::Remove,
            Kind::Upgrade => return Earlier::Absent,
            Kind::Probe(_) if !case.fits_the_baseline => return Earlier::Absent,
            Kind::Probe(probe) => {
                let mut arguments = trial.arguments.clone();
                if let (Each::File(_), [file]) = (probe.each(), &mut arguments.words[..]) {
                    let is_it =
                        |path: &&str| world.renamed(path).as_deref().unwrap_or(path) == &file[1..];
                    let Some(path) = old.root.known_contents().paths().find(is_it) else {
                        return Earlier::Absent;
                    };
                    *file = format!("/{path}");
                }
                Work::Script(self.runs(probe, old, vec![arguments]))
            }
        };
        Earlier::Was(self.task(old, work))
    }

    /// The kernel of a trial, if its probe builds the archive's.
    pub fn kernel_of(&self, trial: &Trial) -> Option<&Kernel> {
        self.corpus
            .get()?
            .as_ref()
            .ok()?
            .kernels
            .iter()
            .find(|it| it.arguments() == trial.arguments.words)
    }

    fn task<'t>(&'t self, closure: &'t Closure, work: Work<'t>) -> Result<Task<'t>, Attempt> {
        let site = self.sites.of(closure).map_err(Attempt::not_tried)?;
        Ok(Task { site, packages: names_of(closure), family: &closure.root.package.source, work })
    }

    fn runs(&self, probe: &Probe, closure: &Closure, arguments: Vec<Arguments>) -> Runs<'_> {
        let (root, builds_kernels) = (closure.root, matches!(probe.each(), Each::Kernel));
        let corpus = self.corpus.get().and_then(|it| it.as_ref().ok()).filter(|_| builds_kernels);
        let llvm = closure.stack.ledger.unrecorded(|| root.major_of_its_tools());
        let mut script = Script::of_probe(probe, self.policy.compiler_of(probe), root.name(), llvm);
        let stubs = self
            .policy
            .kernels
            .iter()
            .flat_map(|it| &it.stubs)
            .filter(|it| builds_kernels && !it.contains('/'));
        script.files.extend(stubs.map(|it| (it.clone(), String::new())));
        Runs {
            script,
            listing: root.known_contents().paths().map(|it| format!("/{it}\n")).collect(),
            inputs: corpus.map(|it| it.files.path()),
            arguments,
            narrows: false,
            tools: None,
        }
    }

    /// One for each run of the probe's script.
    fn arguments(&self, probe: &Probe, closure: &Closure) -> Result<Vec<Arguments>, Attempt> {
        let usual_gpu = self.policy.compiler_of(probe).and_then(|it| it.gpus.first());
        let with = |words| Arguments { words, gpu: usual_gpu.cloned() };
        let all = match probe.each() {
            Each::Builtin => {
                let all = Vec::from_iter(BUILTINS.iter().map(|&it| it.to_owned()));
                all.chunks(all.len().div_ceil(BUILTIN_RUNS)).map(|it| with(it.to_vec())).collect()
            }
            Each::Kernel => {
                self.kernels(probe, closure)?.iter().map(|it| with(it.arguments())).collect()
            }
            Each::Gpu(gpus) => gpus
                .iter()
                .map(|it| Arguments { words: vec![it.clone()], gpu: Some(it.clone()) })
                .collect(),
            Each::File(pattern) => {
                let paths = closure.root.known_contents().paths().filter(|it| pattern.matches(it));
                paths.map(|it| with(vec![format!("/{it}")])).collect()
            }
            Each::Package => vec![with(Vec::new())],
        };
        if all.is_empty() {
            Err(Verdict::DoesNotApply("there is nothing to try it on".to_owned()).into())
        } else {
            Ok(all)
        }
    }

    /// All if the probe is named. Under emulation, even a selection would take a quarter of an hour.
    fn kernels(&self, probe: &Probe, closure: &Closure) -> Result<Vec<&Kernel>, Attempt> {
        let runner = &self.probing.runner;
        let fetch =
            || Corpus::fetch(&self.policy.kernels, self.sites.resolver(closure)?, &runner.workshop);
        let corpus =
            self.corpus.get_or_init(fetch).as_ref().map_err(|it| Attempt::not_tried(it.clone()))?;
        Ok(if self.probing.only.contains(&probe.id) {
            corpus.kernels.iter().collect()
        } else if runner.sandbox(closure.architecture).is_ok_and(|it| it.is_emulated) {
            corpus.smallest()
        } else {
            corpus.selection()
        })
    }
}

fn names_of(closure: &Closure) -> Vec<String> {
    [closure.root].into_iter().chain(closure.beside).map(|it| it.name().to_owned()).collect()
}

/// What the subjects in a closure depend on in both versions, short of anything that leads to a subject.
fn shared_dependencies(now: &Closure, old: &Closure) -> Vec<String> {
    let direct = now.members().filter(|it| it.is_subject).flat_map(|it| now.dependencies_of(it));
    let is_shared = |member: &&Member| {
        old.members().any(|it| it.name() == member.name() && !it.is_unmet())
            && now.members_along(member, |_, _| true).all(|it| !it.is_subject)
    };
    let names = std::collections::BTreeSet::from_iter(direct.filter(is_shared).map(Member::name));
    names.into_iter().map(str::to_owned).collect()
}
