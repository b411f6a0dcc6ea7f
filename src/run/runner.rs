//! Plans the roots of many tasks together, and carries the tasks out on all cores.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::dpkg::Trouble;
use super::home_cache::HomeCache;
use super::installed;
use super::narrowing::narrow;
use super::roots::{self, Root};
use super::sandbox::Sandbox;
use super::script::{Arguments, Build, Files, Place, Script};
use super::verdict::{Attempt, Verdict};
use super::workshop::{Part, Workshop};
use crate::input::archive::{Plan, Resolver};
use crate::input::{Progress as _, Reader, pool};
use crate::phrases::counted;

/// Where the packages of a task come from.
#[derive(Clone, Copy)]
pub enum Site<'a> {
    /// A root is made with them.
    Archive(&'a Resolver),
    /// They are installed under this directory already, for this architecture.
    Installed(&'a Path, &'a str),
}

pub struct Task<'a> {
    pub site: Site<'a>,
    /// The names of the packages to install. The first is the one that is tried.
    pub packages: Vec<String>,
    /// Tasks of one family are likely to need the same packages, and share their roots.
    pub family: &'a str,
    pub work: Work<'a>,
}

pub enum Work<'a> {
    Install,
    /// From the root of these packages in another archive. `shared` are dependencies that both
    /// versions are likely to have, so that those are installed only once.
    Upgrade {
        from: &'a Resolver,
        old: Vec<String>,
        shared: Vec<String>,
    },
    Remove,
    Script(Runs<'a>),
}

pub struct Runs<'a> {
    pub script: Script,
    /// The paths of the package, as `dpkg -L` prints them.
    pub listing: String,
    pub inputs: Option<&'a Path>,
    /// The script runs once with each.
    pub arguments: Vec<Arguments>,
    /// Whether the words are builtins, and a failure is to be narrowed down to some of them.
    pub narrows: bool,
    /// Where the tools for its build come from, if not from the task's site.
    pub tools: Option<&'a Resolver>,
}

/// One run of a script, or one step of dpkg.
#[derive(Clone)]
pub struct Trial {
    /// Those of its task, or the part of them to which a failure was narrowed down.
    pub arguments: Arguments,
    pub attempt: Attempt,
    /// The package whose installation, upgrade or removal has failed.
    pub culprit: Option<String>,
}

impl From<Attempt> for Trial {
    fn from(attempt: Attempt) -> Self {
        Trial { arguments: Arguments::default(), attempt, culprit: None }
    }
}

pub struct Runner<'a> {
    pub workshop: Workshop<'a>,
    /// By architecture.
    sandboxes: Mutex<BTreeMap<String, Result<Sandbox, String>>>,
    /// The roots that nearly every task starts from: the Essential packages, and the tools for building.
    kept: Mutex<Vec<Arc<Root>>>,
}

/// One piece of work for one core. It holds on to its root, which goes with the last such piece.
struct Piece {
    task: usize,
    position: usize,
    root: Option<Result<Arc<Root>, String>>,
}

/// What tells the prepared sources of one script from another's.
type Recipe<'t> = (usize, &'t Option<Build>, &'t BTreeMap<String, String>);

impl<'a> Runner<'a> {
    pub fn new(reader: &'a Reader) -> Result<Self, String> {
        Ok(Runner {
            workshop: Workshop::new(reader)?,
            sandboxes: Mutex::default(),
            kept: Mutex::default(),
        })
    }

    /// Fails if nothing can be run for that architecture.
    pub fn sandbox(&self, architecture: &str) -> Result<Sandbox, String> {
        let mut all = self.sandboxes.lock().unwrap_or_else(PoisonError::into_inner);
        all.entry(architecture.to_owned()).or_insert_with(|| Sandbox::of(architecture)).clone()
    }

    /// The trials of each task. `title` says in the progress what they are for.
    pub fn run(&self, title: &str, tasks: &[Task]) -> Vec<Vec<Trial>> {
        let (reader, mut pieces) = (self.workshop.reader, Vec::new());
        for (task, root) in self.plan(tasks).into_iter().enumerate() {
            let count =
                if let Work::Script(runs) = &tasks[task].work { runs.arguments.len() } else { 1 };
            pieces.extend((0..count).map(|position| Piece { task, position, root: root.clone() }));
        }
        pieces.sort_by_key(|it| (tasks[it.task].family, tasks[it.task].work.turn()));
        let prepared = BTreeMap::from_iter(
            tasks.iter().filter_map(|it| Some((it.recipe()?, OnceLock::new()))),
        );
        let pieces = Vec::from_iter(pieces.into_iter().map(|it| Mutex::new(Some(it))));

        reader
            .progress
            .begin_counting(&format!("{title}: {}", counted(pieces.len(), "trial")), pieces.len());
        let done = pool::run(&vec![0; pieces.len()], reader.jobs, |index, _| {
            let Piece { task, position, root } = pieces[index].lock().ok()?.take()?;
            let sources = tasks[task].recipe().map(|it| &prepared[&it]);
            let trials = self.carry_out(&tasks[task], position, root, sources);
            reader.progress.advance(1);
            Some((task, trials))
        });
        reader.progress.end();
        let mut all = vec![Vec::new(); tasks.len()];
        done.into_iter().flatten().for_each(|(task, trials)| all[task].extend(trials));
        all
    }

    /// The root of each task that needs one made.
    fn plan(&self, tasks: &[Task]) -> Vec<Option<Result<Arc<Root>, String>>> {
        let mut families: BTreeMap<_, Vec<Request>> = BTreeMap::new();
        for request in tasks.iter().flat_map(Task::requests) {
            let requests =
                families.entry((request.family, &request.resolver.architecture)).or_default();
            requests.extend((!requests.contains(&request)).then_some(request));
        }
        let kept = tasks.iter().flat_map(Task::kept_roots);
        self.ask_apt(tasks.iter().flat_map(Task::requests).chain(kept).collect());

        let mut roots = Vec::new();
        for requests in families.values() {
            roots.extend(requests.iter().zip(self.roots_of(requests)));
        }
        let root_of = |task: &Task| {
            let own = task.requests().into_iter().next()?;
            roots.iter().find(|(it, _)| **it == own).map(|(_, root)| root.clone())
        };
        tasks.iter().map(root_of).collect()
    }

    /// On all cores. Each resolver keeps the answers.
    fn ask_apt(&self, mut requests: Vec<Request>) {
        let (reader, mut seen) = (self.workshop.reader, BTreeSet::new());
        requests.retain(|it| seen.insert((std::ptr::from_ref(it.resolver), it.names.clone())));
        let title = format!("Planning {}", counted(requests.len(), "root"));
        reader.progress.begin_counting(&title, requests.len());
        pool::run(&vec![0; requests.len()], reader.jobs, |index, _| {
            drop(requests[index].plan());
            reader.progress.advance(1);
        });
        reader.progress.end();
    }

    /// For requests of one architecture.
    fn roots_of(&self, requests: &[Request]) -> Vec<Result<Arc<Root>, String>> {
        let mut resolvers = Vec::<&Resolver>::new();
        for request in requests {
            resolvers.extend(
                resolvers
                    .iter()
                    .all(|it| !std::ptr::eq(*it, request.resolver))
                    .then_some(request.resolver),
            );
        }
        let bases =
            resolvers.into_iter().map(|it| self.kept_root(it, &[])).collect::<Result<Vec<_>, _>>();
        let sandbox = self.sandbox(&requests[0].resolver.architecture);
        let (bases, sandbox) = match bases.and_then(|it| Ok((it, sandbox?))) {
            Ok(both) => both,
            Err(reason) => return vec![Err(reason); requests.len()],
        };
        let plans = Vec::from_iter(requests.iter().map(Request::plan));
        let refusals = Vec::from_iter(plans.iter().map(|it| it.as_ref().err().cloned()));
        let mut roots =
            roots::plan_all(plans.into_iter().flatten().collect(), &sandbox, &bases).into_iter();
        refusals.into_iter().filter_map(|it| it.map(Err).or_else(|| roots.next().map(Ok))).collect()
    }

    /// One that stays until the run ends.
    fn kept_root(&self, resolver: &Resolver, names: &[String]) -> Result<Arc<Root>, String> {
        let (sandbox, plan) = (self.sandbox(&resolver.architecture)?, resolver.plan(names)?);
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let root = roots::plan_all(vec![plan], &sandbox, &kept).remove(0);
        kept.push(Arc::clone(&root));
        Ok(root)
    }

    fn carry_out(
        &self,
        task: &Task,
        position: usize,
        root: Option<Result<Arc<Root>, String>>,
        sources: Option<&OnceLock<Result<Part, String>>>,
    ) -> Vec<Trial> {
        let trial = |arguments, attempt| Trial { arguments, attempt, culprit: None };
        let (Work::Script(runs), Some(sources)) = (&task.work, sources) else {
            return vec![match self.change(task, root) {
                Ok(()) => trial(Arguments::default(), Verdict::Passed.into()),
                Err(Trouble { attempt, package }) => {
                    Trial { culprit: package, ..trial(Arguments::default(), attempt) }
                }
            }];
        };
        let arguments = &runs.arguments[position];
        // Meanwhile, another core may be making the root in which the script runs.
        if let Some(tools) = task.tools() {
            sources.get_or_init(|| self.build(&runs.script, &tools));
        }
        let run_all = |place: Place, cache: &HomeCache| -> Result<Vec<Trial>, Attempt> {
            let sources =
                sources.get_or_init(|| runs.script.prepare(place, &self.workshop)).as_ref();
            let sources = sources.map_err(|reason| Attempt::not_tried(reason.clone()))?.path();
            let files = Files { sources, listing: &runs.listing, inputs: runs.inputs, cache };
            let with =
                |words: &[String]| Arguments { words: words.to_vec(), gpu: arguments.gpu.clone() };
            let run =
                |words: &[String]| runs.script.run(place, &files, &with(words), &self.workshop);
            let first = run(&arguments.words);
            if !runs.narrows || !first.verdict.is_failure() {
                return Ok(vec![trial(arguments.clone(), first)]);
            }
            let failures = narrow(arguments.words.clone(), first, self.workshop.reader.jobs, run);
            Ok(failures.into_iter().map(|(words, attempt)| trial(with(&words), attempt)).collect())
        };
        let trials = match (task.site, root) {
            (Site::Installed(directory, architecture), _) => {
                self.in_installed(directory, architecture, &runs.script, |it| {
                    run_all(it, &HomeCache::default())
                })
            }
            (_, Some(Ok(root))) => root
                .get(&self.workshop)
                .map_err(|it| Attempt::not_tried(it.reason()))
                .and_then(|it| run_all(it.into(), &root.cache)),
            (_, refusal) => {
                Err(Attempt::not_tried(refusal.and_then(Result::err).unwrap_or_default()))
            }
        };
        trials.unwrap_or_else(|attempt| vec![trial(arguments.clone(), attempt)])
    }

    /// Installs, upgrades or removes.
    fn change(&self, task: &Task, root: Option<Result<Arc<Root>, String>>) -> Result<(), Trouble> {
        let (Site::Archive(resolver), Some(root)) = (task.site, root) else {
            return Err("--installed changes nothing".to_owned().into());
        };
        match &task.work {
            Work::Upgrade { .. } => {
                let old = root.map_err(Trouble::from).and_then(|it| it.take(&self.workshop));
                old.map_err(|it| it.of_the_old_version())?.upgrade(
                    resolver,
                    &task.packages,
                    &self.workshop,
                )
            }
            Work::Remove => {
                root?.take(&self.workshop).map_err(|it| it.reason())?.purge(&task.packages[0])
            }
            Work::Install | Work::Script(_) => root?.get(&self.workshop).map(drop),
        }
    }

    fn build(&self, script: &Script, tools: &Request) -> Result<Part, String> {
        let root = self.kept_root(tools.resolver, &tools.names)?;
        script.prepare(root.get(&self.workshop).map_err(|it| it.reason())?.into(), &self.workshop)
    }

    fn in_installed<T>(
        &self,
        directory: &Path,
        architecture: &str,
        script: &Script,
        run: impl Fn(Place) -> Result<T, Attempt>,
    ) -> Result<T, Attempt> {
        let tools = script.needs.iter().chain(script.build.iter().flat_map(|it| &it.needs));
        installed::require(directory, tools)?;
        match directory == Path::new("/") {
            true => run(Place::Host),
            false => run(Place::Root(
                &self.sandbox(architecture).map_err(Attempt::not_tried)?,
                directory,
            )),
        }
    }
}

impl Work<'_> {
    /// Installations come first, since several can be made at once. A package is removed last, so that
    /// its root need not be copied for that.
    fn turn(&self) -> u8 {
        match self {
            Work::Install | Work::Upgrade { .. } => 0,
            Work::Script(_) => 1,
            Work::Remove => 2,
        }
    }
}

/// Packages to be planned for one root.
struct Request<'t> {
    resolver: &'t Resolver,
    family: &'t str,
    names: Vec<String>,
}

impl Request<'_> {
    fn plan(&self) -> Result<Plan, String> {
        self.resolver.plan(&self.names)
    }
}

impl PartialEq for Request<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.resolver, other.resolver)
            && (self.family, &self.names) == (other.family, &other.names)
    }
}

impl Task<'_> {
    /// The first is for its own root.
    fn requests(&self) -> Vec<Request<'_>> {
        let Site::Archive(own) = self.site else { return Vec::new() };
        let request = |resolver, names| Request { resolver, family: self.family, names };
        match &self.work {
            Work::Install | Work::Remove => vec![request(own, self.packages.clone())],
            Work::Upgrade { from, old, shared } => {
                vec![request(from, old.clone()), request(own, shared.clone())]
            }
            Work::Script(runs) => {
                vec![request(own, [&self.packages[..], &runs.script.needs].concat())]
            }
        }
    }

    /// The Essential packages for each of its requests, and the tools for its build.
    fn kept_roots(&self) -> Vec<Request<'_>> {
        let essential = self.requests().into_iter().map(|it| Request { names: Vec::new(), ..it });
        essential.chain(self.tools()).collect()
    }

    /// The root of its script's build. An installed system has none.
    fn tools(&self) -> Option<Request<'_>> {
        let (Site::Archive(own), Work::Script(runs)) = (self.site, &self.work) else { return None };
        let names = runs.script.build.as_ref()?.needs.clone();
        Some(Request { resolver: runs.tools.unwrap_or(own), family: self.family, names })
    }

    fn recipe(&self) -> Option<Recipe<'_>> {
        let Work::Script(Runs { script, .. }) = &self.work else { return None };
        let site = match self.site {
            Site::Archive(resolver) => std::ptr::from_ref(resolver).addr(),
            Site::Installed(..) => 0,
        };
        Some((site, &script.build, &script.files))
    }
}
