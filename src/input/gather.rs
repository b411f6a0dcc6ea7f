//! Brings the user's selection together into one inventory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ring::digest::{SHA256, digest};
use serde::Serialize;

use super::named::Named;
use super::paths::Collector;
use super::reader::Reader;
use super::source_tree::{self, OverrideFile};
use super::suite::{AUTO, Archive, Interest, SuiteChoice, Suites};
use super::{Progress as _, Selection, after_upload, baseline, cache, installed};
use crate::error::Error;
use crate::facts::{Baseline, BaselineKind, Input, Inventory, Namesakes, Package, Shard, Sweep};
use crate::formats::packaging::architecture::{ALL, LOOSE_FILE};
use crate::phrases::{joined, listed};
use crate::policy::Catalogue;
use crate::scratch::Directory;
use crate::stack::{Listings, Wanted};

pub struct Gathered<'a> {
    pub inventory: Inventory,
    /// The override files of the source trees, or else of the one that the user is in.
    pub overrides: Vec<OverrideFile>,
    reader: &'a Reader,
    suites: Option<Suites<'a>>,
    catalogue: &'a Catalogue,
    /// What was listed after the start.
    listed: Listings,
    /// Holds the files of the inputs that were given by name, if those are needed.
    downloads: Option<Directory>,
}

impl<'a> Gathered<'a> {
    pub fn new(selection: &Selection, catalogue: &'a Catalogue, reader: &'a Reader) -> Self {
        let here = source_tree::around(Path::new(""));
        let is_bare = selection.inputs.is_empty() && selection.installed.is_none();
        let own_tree =
            here.as_deref().filter(|_| is_bare && !selection.all && !selection.suite_only);
        let takes_names = selection.suite.is_some() || selection.installed.is_some();
        let named = |it: &Path| Named::of(it).filter(|_| takes_names);
        let paths =
            Vec::from_iter(selection.inputs.iter().filter(|it| named(it).is_none()).cloned());
        let subjects =
            own_tree.map_or_else(|| Collector::of(&paths), Collector::of_tree_and_last_build);
        let (mut inventory, mut overrides) = subjects.finish(reader);
        if inventory.inputs.iter().all(|input| input.kind != "source tree") && overrides.is_empty()
        {
            overrides.extend(here.as_deref().and_then(source_tree::overrides));
        }
        inventory.errors.extend(missing_shards(&inventory));
        inventory.absorb(Collector::of(&selection.context).finish(reader).0.into_context());
        inventory.asked_a_suite = selection.suite.is_some();
        let mut gathered = Gathered {
            inventory,
            overrides,
            reader,
            suites: None,
            catalogue,
            listed: Listings::default(),
            downloads: selection.runs.then(|| Directory::new().ok()).flatten(),
        };
        for (named, choice) in
            selection.inputs.iter().filter_map(|it| named(it).zip(selection.suite.as_ref()))
        {
            let read = gathered
                .completed(choice)
                .and_then(|it| named.read(&it, catalogue, reader, gathered.downloads.as_ref()));
            let refused = |error| Inventory { errors: vec![error], ..Inventory::default() };
            gathered.inventory.absorb(read.unwrap_or_else(refused));
        }
        gathered.add_baseline(selection);
        let of_system = selection
            .inputs
            .iter()
            .filter_map(|it| named(it))
            .filter(|_| selection.suite.is_none());
        let from_system = selection
            .installed
            .as_ref()
            .map(|root| gathered.add_installed(root, &Vec::from_iter(of_system)));
        let judges_suite = selection.all || (is_bare && own_tree.is_none());
        let from_suites = selection
            .suite
            .as_ref()
            .map(|choice| gathered.add_suites(choice, selection, judges_suite, catalogue));
        gathered
            .inventory
            .errors
            .extend(from_system.into_iter().chain(from_suites).filter_map(Result::err));
        let Inventory { subjects, baseline, .. } = &mut gathered.inventory;
        if baseline.kind != BaselineKind::Suite {
            let newest = Vec::from_iter(subjects.iter().filter(|it| !it.is_earlier_build));
            let chosen = baseline::choose(&newest, &baseline.packages, baseline.kind);
            let all = std::mem::replace(&mut baseline.packages, chosen);
            // Another suite is no upload to the old side's, so each keeps its own context.
            if let Some(old) = selection
                .old_side
                .as_ref()
                .filter(|_| subjects.iter().all(|it| it.listed.is_some()))
            {
                let chosen = Namesakes::of(&baseline.packages);
                let others = all.into_iter().filter(|it| !chosen.include(it));
                baseline.context = Some(others.chain(old.context.iter().cloned()).collect());
            }
        }
        after_upload::apply(&mut gathered.inventory);
        gathered.inventory.inputs.extend(reader.published_input());
        gathered.inventory.settle();
        gathered
    }

    fn add_baseline(&mut self, selection: &Selection) {
        let (kind, origin, packages) = match (&selection.old_side, &selection.baseline[..]) {
            (Some(old), _) => (BaselineKind::Side, "the old side".to_owned(), old.subjects.clone()),
            (None, []) => return,
            (None, paths) => {
                let (old, _) = Collector::of(paths).finish(self.reader);
                let origin = listed(paths.iter().map(|path| path.display()));
                if old.subjects.is_empty() && old.errors.is_empty() {
                    self.inventory
                        .errors
                        .push(Error::new(&origin, "the baseline has no binary package"));
                }
                self.inventory.errors.extend(old.errors);
                self.inventory.files.extend(old.files);
                (BaselineKind::Given, origin, old.subjects)
            }
        };
        baseline::mark_earlier_builds(&mut self.inventory);
        self.inventory.baseline =
            Baseline { origin: Some(origin), kind, packages, ..Baseline::default() };
    }

    fn add_installed(&mut self, root: &Path, named: &[Named]) -> Result<(), Error> {
        let mut installed = installed::read(root, named, self.catalogue, self.reader)?;
        let given = Namesakes::of(&self.inventory.subjects);
        installed.subjects.retain(|package| !given.include(package));
        installed.inputs.push(Input {
            path: root.display().to_string(),
            kind: "installed system",
            is_part: false,
        });
        self.inventory.absorb(installed);
        Ok(())
    }

    fn add_suites(
        &mut self,
        choice: &SuiteChoice,
        selection: &Selection,
        judges_suite: bool,
        catalogue: &Catalogue,
    ) -> Result<(), Error> {
        let choice = self.completed(choice)?;
        let mut suites = Suites::new(&choice, self.reader)?;
        let compares = !selection.no_baseline && selection.installed.is_none();
        if compares {
            baseline::mark_earlier_builds(&mut self.inventory);
        }
        let is_uploaded = |it: &&Package| compares && it.listed.is_none() && !it.is_earlier_build;
        let uploaded = Vec::from_iter(self.inventory.subjects.iter().filter(is_uploaded));
        let interest =
            Interest { sweeps: selection.all, only: &selection.only, uploaded: &uploaded };
        let mut listing = suites.list(&self.inventory, catalogue, &interest)?;
        // A source tree without its build is compared too, so that the report says what that lacks.
        if !uploaded.is_empty() || (compares && !self.inventory.sources.is_empty()) {
            let in_suite = baseline::choose(&uploaded, &listing.packages, BaselineKind::Suite);
            let old = &mut self.inventory.baseline;
            old.build_dependencies = suites.build_dependencies(&in_suite)?;
            old.architectures = suites.architectures_of(&self.inventory.sources)?;
            old.untouched_suites = suites.below_an_overlay();
            if old.kind == BaselineKind::Suite {
                old.origin = Some(format!("the suite {}", joined(&choice.names, ",")));
                old.packages = in_suite;
            }
        }
        let given = Namesakes::of(
            self.inventory
                .subjects
                .iter()
                .chain(&self.inventory.context)
                .filter(|it| it.listed.is_none()),
        );
        let in_context =
            Namesakes::of(self.inventory.context.iter().filter(|it| it.listed.is_none()));
        let stays =
            |it: &Package| self.inventory.baseline.leaves_alone(it) && !in_context.include(it);
        listing.packages.retain(|package| !given.include(package) || stays(package));
        if judges_suite {
            let is_judged = |package: &&Package| {
                package.sha256.as_ref().is_some_and(|it| listing.judged.contains(it))
            };
            let (own, others): (Vec<_>, Vec<_>) = listing
                .packages
                .iter()
                .filter(is_judged)
                .partition(|package| is_in(selection.shard, package));
            if own.is_empty() && others.is_empty() && !choice.only_gpu_users {
                let name = format!("suite {}", joined(&choice.names, ","));
                let lacking = match &selection.only[..] {
                    [] => "OpenCL driver or device library".to_owned(),
                    sources => format!("package of {}", listed(sources)),
                };
                return Err(Error::new(name, format!("nothing to audit: it has no {lacking}")));
            }
            suites.withhold(others.iter().filter_map(|it| it.sha256.as_ref()));
            suites
                .fetch(own, selection.all)
                .into_iter()
                .for_each(|read| self.inventory.add_subject(read));
        }
        let read = suites.what_was_read();
        self.inventory.absorb(Inventory {
            context: listing.packages,
            inputs: read
                .iter()
                .map(|suite| Input { path: suite.name.clone(), kind: "suite", is_part: false })
                .collect(),
            suites: read,
            sweep: selection.all.then(|| Sweep {
                chosen_by: listing.chosen_by,
                patterns: listing.patterns,
                shards: Vec::from_iter(selection.shard),
            }),
            ..Inventory::default()
        });
        let older = selection
            .upgrade_from
            .as_ref()
            .map(|name| suites.list_older(name, &self.inventory, catalogue));
        self.suites = Some(suites);
        self.inventory.older = older.transpose()?;
        let named = selection.upgrade_from.iter().cloned();
        self.inventory.inputs.extend(named.map(|path| Input {
            path,
            kind: "older suite",
            is_part: false,
        }));
        Ok(())
    }

    /// With what the inputs tell: their architectures, and the suite that `auto` stands for.
    fn completed(&self, choice: &SuiteChoice) -> Result<SuiteChoice, Error> {
        let (mut choice, inventory) = (choice.clone(), &self.inventory);
        if choice.architectures.is_empty() {
            let own = inventory.subjects.iter().map(|package| package.architecture.clone());
            choice.architectures.extend(own.filter(|it| it != ALL && it != LOOSE_FILE));
        }
        if choice.names.iter().any(|name| name == AUTO) {
            let builds = inventory.builds.iter().map(|build| &build.distribution);
            let mut named =
                builds.chain(inventory.sources.iter().map(|tree| &tree.distribution)).flatten();
            let is_unreleased = !inventory.builds.is_empty()
                || inventory.sources.iter().any(|it| !it.version.is_empty());
            let suite = named.next().map(String::as_str).or(is_unreleased.then_some("unstable"));
            let suite = suite.ok_or_else(|| {
                Error::new("suite auto", "no changelog or .changes names a suite")
            })?;
            choice
                .names
                .iter_mut()
                .filter(|name| *name == AUTO)
                .for_each(|name| suite.clone_into(name));
        }
        Ok(choice)
    }

    /// What apt needs to install from the suites, for each architecture.
    pub fn archives(&self) -> Vec<Archive> {
        self.suites.as_ref().map(Suites::archives).unwrap_or_default()
    }

    /// Calls `judge` until it gives a result. In place of one it gives what it wants from the suites,
    /// if the test that it is handed says that they have something new of that. `question` is all
    /// that decides its wants, besides the packages.
    pub fn fetch_for<T>(
        &mut self,
        question: &impl Serialize,
        mut judge: impl FnMut(&Inventory, &dyn Fn(&Wanted) -> bool) -> Result<T, Wanted>,
    ) -> T {
        let cache = self.reader.cache.as_ref().filter(|_| self.suites.is_some());
        let key = cache.map(|_| self.key(question));
        // What an earlier run wanted comes first, so that the rules need to run only once.
        let mut rounds: Vec<Wanted> = cache.and_then(|it| it.get_answer(&key)).unwrap_or_default();
        rounds.iter().for_each(|wanted| self.supply(wanted));
        let known = rounds.len();
        let result = loop {
            match judge(&self.inventory, &|wanted| self.can_supply(wanted)) {
                Ok(result) => break result,
                Err(wanted) => {
                    self.supply(&wanted);
                    rounds.push(wanted);
                }
            }
        };
        // After a failed download, or without Contents, the rules want other packages.
        let Inventory { errors, why_no_contents, .. } = &self.inventory;
        if let Some(cache) =
            cache.filter(|_| rounds.len() > known && errors.is_empty() && why_no_contents.is_none())
        {
            cache.put_answer(&key, &rounds);
        }
        result
    }

    fn key(&self, question: &impl Serialize) -> String {
        let Inventory { subjects, context, baseline, older, .. } = &self.inventory;
        let older = older.as_ref().map_or(&[][..], |it| &it.packages);
        let packages = [subjects, context, &baseline.packages, older].map(|packages| {
            Vec::from_iter(packages.iter().map(|it| (&it.name, &it.version, &it.sha256)))
        });
        let all = (
            env!("CARGO_PKG_VERSION"),
            question,
            packages,
            baseline.origin.is_some(),
            &baseline.dropped,
        );
        cache::checksum(&serde_json::to_vec(&all).unwrap_or_default())
    }

    /// Whether a suite has something of it that was not tried yet.
    fn can_supply(&self, wanted: &Wanted) -> bool {
        self.suites.as_ref().is_some_and(|suites| {
            wanted.packages.iter().any(|it| suites.offers(it))
                || !self.new_keys(wanted).is_empty()
                || !self.listed.cover(&wanted.listings)
        })
    }

    /// What Contents has not been asked yet, by architecture.
    fn new_keys(&self, wanted: &Wanted) -> BTreeMap<String, BTreeSet<String>> {
        let mut keys: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for question in &wanted.questions {
            let index = self.inventory.file_indexes.get(&question.architecture);
            for key in
                question.keys.iter().filter(|key| index.is_none_or(|it| !it.asked.contains(*key)))
            {
                keys.entry(question.architecture.clone()).or_default().insert(key.clone());
            }
        }
        keys
    }

    /// Lists and reads those packages, and puts those questions to Contents.
    fn supply(&mut self, wanted: &Wanted) {
        let keys = self.new_keys(wanted);
        let (Some(suites), inventory) = (&mut self.suites, &mut self.inventory) else { return };
        let mut supplied = Inventory::default();
        if !self.listed.cover(&wanted.listings) {
            self.listed.extend(wanted.listings.clone());
            match suites.list_more(&wanted.listings, inventory, self.catalogue) {
                Ok(more) => supplied = more,
                Err(error) => supplied.errors.push(error),
            }
        }
        for (architecture, keys) in keys {
            match suites.ask_contents(&architecture, keys) {
                Ok(Some(index)) => _ = supplied.file_indexes.insert(architecture, index),
                // The packages themselves give the same answer, at the cost of their download.
                Ok(None) => {
                    inventory.why_no_contents = Some("its Release file lists none".to_owned())
                }
                Err(error) => {
                    self.reader.progress.note(&format!("Going on without Contents: {error}"));
                    inventory.why_no_contents = Some(error.message);
                }
            }
        }
        let is_wanted =
            |it: &&mut Package| it.sha256.as_ref().is_some_and(|sum| wanted.packages.contains(sum));
        let older = inventory.older.iter_mut().flat_map(|it| &mut it.packages);
        let all = inventory.context.iter_mut().chain(&mut inventory.baseline.packages).chain(older);
        let mut packages = Vec::from_iter(all.filter(is_wanted));
        for result in suites.fetch(packages.iter().map(|it| &**it), false) {
            match result {
                Ok(read) => {
                    let mut entries =
                        Vec::from_iter(packages.iter_mut().filter(|it| it.sha256 == read.sha256));
                    let last = entries.pop();
                    entries.into_iter().for_each(|entry| entry.contents.clone_from(&read.contents));
                    if let Some(entry) = last {
                        entry.contents = read.contents;
                    }
                }
                Err(error) => supplied.errors.push(error),
            }
        }
        suites.withhold(wanted.packages.iter());
        inventory.absorb(supplied);
        inventory.errors.sort();
    }
}

/// By the name alone, so that jobs agree even if the index changes between them.
fn is_in(shard: Option<Shard>, package: &Package) -> bool {
    let sum = digest(&SHA256, package.name.as_bytes());
    let number = usize::from(u16::from_le_bytes([sum.as_ref()[0], sum.as_ref()[1]]));
    shard.is_none_or(|shard| number % shard.of + 1 == shard.number)
}

/// Saved parts of a sweep must not pass for the whole.
fn missing_shards(inventory: &Inventory) -> Option<Error> {
    let shards = &inventory.sweep.as_ref()?.shards;
    let of = shards.first()?.of.min(usize::from(u16::MAX));
    let missing = (1..=of)
        .filter(|&number| !shards.contains(&Shard { number, of }))
        .map(|it| format!("{it}/{of}"));
    let missing = listed(missing.take(20));
    (!missing.is_empty()).then(|| Error::new("saved shards", format!("not given: {missing}")))
}
