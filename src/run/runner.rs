//! Plans the roots of many tasks together, and carries the tasks out on all cores.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::dpkg::Trouble;
use super::home_cache::HomeCache;
use super::installed;
use super::roots::{self, Root};
use super::sandbox::Sandbox;
use super::script::{Arguments, Files, Place, Script};
use super::task::{Request, Runs, Site, Task, Trial, Work};
use super::verdict::Attempt;
use super::workshop::{Part, Workshop};
use crate::input::archive::Resolver;
use crate::input::{Progress as _, Reader, pool};
use crate::phrases::counted;

pub struct Runner<'a> {
    pub workshop: Workshop<'a>,
    /// By architecture.
    sandboxes: Mutex<BTreeMap<String, Result<Sandbox, String>>>,
    /// The roots that nearly every task starts from: the Essential packages, and the tools for building.
    kept: Mutex<Vec<Arc<Root>>>,
}

/// A root, or why there can be none.
type Planned = Result<Arc<Root>, String>;

/// One piece of work for one core. It holds on to its root, which goes with the last such piece.
struct Piece {
    task: usize,
    position: usize,
    root: Option<Planned>,
}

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
            let count = tasks[task].runs().map_or(1, |it| it.arguments.len());
            pieces.extend((0..count).map(|position| Piece { task, position, root: root.clone() }));
        }
        pieces.sort_by_key(|it| (tasks[it.task].family, tasks[it.task].work.turn()));
        let recipes = tasks.iter().filter_map(|it| Some(it.runs()?.recipe(it.site)));
        let prepared = BTreeMap::from_iter(recipes.map(|it| (it, OnceLock::new())));
        let pieces = Vec::from_iter(pieces.into_iter().map(|it| Mutex::new(Some(it))));

        reader
            .progress
            .begin_counting(&format!("{title}: {}", counted(pieces.len(), "trial")), pieces.len());
        let done = pool::run(&vec![0; pieces.len()], reader.jobs, |index, _| {
            let Piece { task, position, root } = pieces[index].lock().ok()?.take()?;
            let trials = match &tasks[task].work {
                Work::Script(runs) => {
                    let sources = &prepared[&runs.recipe(tasks[task].site)];
                    self.run_script(&tasks[task], runs, &runs.arguments[position], root, sources)
                }
                _ => vec![self.change(&tasks[task], root).into()],
            };
            reader.progress.advance(1);
            Some((task, trials))
        });
        reader.progress.end();
        let mut all = vec![Vec::new(); tasks.len()];
        done.into_iter().flatten().for_each(|(task, trials)| all[task].extend(trials));
        all
    }

    /// The root of each task that needs one made.
    fn plan(&self, tasks: &[Task]) -> Vec<Option<Planned>> {
        let kept = tasks.iter().flat_map(Task::kept_roots);
        self.ask_apt(tasks.iter().flat_map(Task::requests).chain(kept).collect());

        let mut families: BTreeMap<_, Vec<Request>> = BTreeMap::new();
        for request in tasks.iter().flat_map(Task::requests) {
            let requests =
                families.entry((request.family, &request.resolver.architecture)).or_default();
            requests.extend((!requests.contains(&request)).then_some(request));
        }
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
    fn roots_of(&self, requests: &[Request]) -> Vec<Planned> {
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
    fn kept_root(&self, resolver: &Resolver, names: &[String]) -> Planned {
        let (sandbox, plan) = (self.sandbox(&resolver.architecture)?, resolver.plan(names)?);
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let root = roots::plan_all(vec![plan], &sandbox, &kept).remove(0);
        kept.push(Arc::clone(&root));
        Ok(root)
    }

    /// `sources` are shared by the scripts of one recipe.
    fn run_script(
        &self,
        task: &Task,
        runs: &Runs,
        arguments: &Arguments,
        root: Option<Planned>,
        sources: &OnceLock<Result<Part, String>>,
    ) -> Vec<Trial> {
        let run_in = |place: Place, cache: &HomeCache, sources: &Result<Part, String>| {
            let sources = sources.as_ref().map_err(|it| Attempt::not_tried(it.clone()))?.path();
            let files = Files { sources, listing: &runs.listing, inputs: runs.inputs, cache };
            Ok(runs.trials(place, &files, arguments, &self.workshop))
        };
        let trials = match (task.site, root) {
            (Site::Installed(directory, architecture), _) => {
                self.in_installed(directory, architecture, &runs.script, |place| {
                    let sources =
                        sources.get_or_init(|| runs.script.prepare(place, &self.workshop));
                    run_in(place, &HomeCache::default(), sources)
                })
            }
            (_, Some(Ok(root))) => {
                // Meanwhile, another core may be making the root.
                let sources = sources.get_or_init(|| self.prepare(task, &runs.script));
                let made = root.get(&self.workshop).map_err(|it| Attempt::not_tried(it.reason()));
                made.and_then(|it| run_in(it.into(), &root.cache, sources))
            }
            (_, refusal) => {
                Err(Attempt::not_tried(refusal.and_then(Result::err).unwrap_or_default()))
            }
        };
        trials.unwrap_or_else(|it| vec![Trial { arguments: arguments.clone(), ..it.into() }])
    }

    /// Installs, upgrades or removes.
    fn change(&self, task: &Task, root: Option<Planned>) -> Result<(), Trouble> {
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

    /// The script's sources, built in a root of their own.
    fn prepare(&self, task: &Task, script: &Script) -> Result<Part, String> {
        let Some(tools) = task.tools() else { return script.write_sources(&self.workshop) };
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
