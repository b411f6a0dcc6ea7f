//! One audit from start to end: the policy, then the inputs, then the rules.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::gpu::GpuSupport;
use super::transition::{Request, Texts, Transition};
use crate::engine::{self, Judgement, Probing, Report, Settings};
use crate::error::Error;
use crate::facts::{Inventory, SuiteRead};
use crate::formats::Major;
use crate::formats::packaging::architecture::ALL;
use crate::input::{self, Gathered, Reader, Selection, SuiteChoice, Suites};
use crate::phrases::listed;
use crate::policy::overrides::{self, Override};
use crate::policy::{self, Policy, PolicyText};
use crate::rules;
use crate::rules::World;
use crate::run::Runner;
use crate::stack::Stack;
use crate::summary::AuditSummary;

/// What to audit, and by which policy.
///
/// Each method stands for the option of `ocl-audit check` that has its name.
#[derive(Clone, Default)]
#[must_use]
pub struct Audit {
    pub(crate) selection: Selection,
    pub(crate) policy: Option<PathBuf>,
    pub(crate) overrides: Option<PathBuf>,
    pub(crate) expected_llvm: Option<Major>,
    pub(crate) is_diff_side: bool,
    pub(crate) shows_gpus: bool,
    /// The ids of `--probe`.
    pub(crate) probes: Vec<String>,
}

impl Audit {
    /// An audit by the default policy. Until it has an input, it takes the source tree around the
    /// current directory, and the last build of that.
    pub fn new() -> Self {
        Audit::default()
    }

    /// Adds a package, .changes, .dsc, .buildinfo, build log, source tree, directory or saved JSON to judge.
    pub fn input(mut self, path: impl Into<PathBuf>) -> Self {
        self.selection.inputs.push(path.into());
        self
    }

    /// Adds packages that are consulted and not judged.
    pub fn context(mut self, path: impl Into<PathBuf>) -> Self {
        self.selection.context.push(path.into());
        self
    }

    /// Chooses `default`, `strict` or a policy file.
    pub fn policy(mut self, name_or_file: impl Into<PathBuf>) -> Self {
        self.policy = Some(name_or_file.into());
        self
    }

    /// Chooses the override file, in place of the source tree's.
    pub fn overrides(mut self, file: impl Into<PathBuf>) -> Self {
        self.overrides = Some(file.into());
        self
    }

    /// Takes the facts of each package that a saved sweep holds from that file.
    pub fn facts(mut self, file: impl Into<PathBuf>) -> Self {
        self.selection.facts = Some(file.into());
        self
    }

    /// Neither reads nor writes the cache.
    pub fn no_cache(mut self) -> Self {
        self.selection.no_cache = true;
        self
    }

    /// Reads the inputs and judges them.
    ///
    /// # Errors
    ///
    /// Fails if the policy, the overrides or the file of facts cannot be used. An input that cannot
    /// be read does not stop the others, and is among [`Report::errors`].
    pub fn check(&self) -> Result<Report, Error> {
        Ok(self.check_and_keep()?.0)
    }

    /// What the inputs hold, before anything is fetched for the rules.
    pub(crate) fn read(&self) -> Result<Inventory, Error> {
        let policy = load_policy(self.policy.as_deref())?;
        let reader = Reader::new(&self.selection, &policy)?;
        Ok(Gathered::new(&self.selection, &policy.catalogue, &reader).inventory)
    }

    /// With all that was read for it.
    pub(crate) fn check_and_keep(&self) -> Result<(Report, Inventory), Error> {
        let policy = load_policy(self.policy.as_deref())?;
        // A mistake in a file that the user names shows before the long part of the work.
        let given = self.overrides.as_ref().map(|file| {
            overrides::parse(&file.display().to_string(), &input::read_text(file)?, &policy)
        });
        let given = given.transpose()?;
        if let Some(id) = self.probes.iter().find(|id| policy.probe_ids().all(|it| it != *id)) {
            return Err(Error::new(
                "--probe",
                format!("no probe is called `{id}`; there are {}", listed(policy.probe_ids())),
            ));
        }
        let reader = Reader::new(&self.selection, &policy)?;
        let mut gathered = Gathered::new(&self.selection, &policy.catalogue, &reader);
        let files = std::mem::take(&mut gathered.overrides);
        let of_trees = || {
            let parsed =
                files.into_iter().map(|file| overrides::parse(&file.name, &file.text?, &policy));
            parsed
                .collect::<Result<Vec<_>, Error>>()
                .map(|lists| lists.into_iter().flatten().collect())
        };
        let overrides = given.map_or_else(of_trees, Ok)?;
        if gathered.inventory.has_nothing_to_judge() {
            self.refuse_empty(&mut gathered.inventory);
        }
        let probing = self.selection.runs.then(|| self.probing(&gathered, &reader)).transpose()?;
        let settings = Settings { probing: probing.as_ref(), ..self.settings(&policy, &overrides) };
        Ok((judge(&mut gathered, settings), gathered.inventory))
    }

    /// Fails if nothing can be run here.
    fn probing<'a>(
        &'a self,
        gathered: &Gathered,
        reader: &'a Reader,
    ) -> Result<Probing<'a>, Error> {
        let refusal = |cause| Error::new("--run", cause);
        let (runner, archives) = (Runner::new(reader).map_err(refusal)?, gathered.archives());
        let installed = self.selection.installed.as_deref();
        for archive in archives.iter().filter(|_| installed.is_none()) {
            runner.sandbox(&archive.architecture).map_err(refusal)?;
        }
        if installed.is_some_and(|it| it != Path::new("/")) {
            runner.sandbox(ALL).map_err(refusal)?;
        }
        Ok(Probing { runner, archives, installed, only: &self.probes })
    }

    pub(crate) fn inspect(&self) -> Result<(AuditSummary, Inventory), Error> {
        let policy = load_policy(self.policy.as_deref())?;
        let reader = Reader::new(&self.selection, &policy)?;
        let selection = Selection { no_baseline: true, ..self.selection.clone() };
        let mut gathered = Gathered::new(&selection, &policy.catalogue, &reader);
        // Saved facts hold all that a later check needs.
        if self.selection.suite.is_some() {
            judge(&mut gathered, Settings { shows_gpus: true, ..self.settings(&policy, &[]) });
        }
        let mut inventory = gathered.inventory;
        if inventory.has_nothing_to_judge() && inventory.buildinfos.is_empty() {
            self.refuse_empty(&mut inventory);
        }
        let summary = {
            let (stack, rules) =
                (Stack::new(&inventory, &policy.catalogue), engine::enabled(&policy));
            let mut summary = AuditSummary::of(&stack, &inventory);
            if self.shows_gpus {
                summary.add_verdicts(
                    Judgement::of_every_gpu(&World::new(&stack, &rules, &[])).verdicts,
                );
            }
            summary
        };
        Ok((summary, inventory))
    }

    pub(crate) fn transition(
        &self,
        choice: &SuiteChoice,
        from: Major,
        to: Option<Major>,
    ) -> Result<Transition, Error> {
        let policy = load_policy(self.policy.as_deref())?;
        let reader = Reader::new(&self.selection, &policy)?;
        let read = self.selection.all.then(|| {
            let inventory = Gathered::new(&self.selection, &policy.catalogue, &reader).inventory;
            AuditSummary::of(&Stack::new(&inventory, &policy.catalogue), &inventory)
        });
        let mut suites = Suites::new(choice, &reader)?;
        let indexes = suites.indexes()?;
        let suite = &choice.names.join(",");
        if indexes.sources.iter().all(|(_, text)| text.trim().is_empty()) {
            return Err(Error::new(format!("suite {suite}"), "it has no Sources index"));
        }
        let experimental = suites.experimental_indexes();
        let request = Request {
            suite,
            from,
            to,
            sources: &indexes.sources,
            binaries: &indexes.binaries,
            experimental: experimental.as_ref().map(|result| {
                result.as_ref().map(|it| Texts { sources: &it.sources, binaries: &it.binaries })
            }),
            read: read.as_ref(),
        };
        let release_dates = SuiteRead::dates(&suites.what_was_read());
        Ok(Transition { release_dates, ..Transition::new(&request, &policy.catalogue) })
    }

    pub(crate) fn gpu(&self) -> Result<GpuSupport, Error> {
        GpuSupport::query(&self.selection, &load_policy(self.policy.as_deref())?)
    }

    fn settings<'a>(&self, policy: &'a Policy, overrides: &'a [Override]) -> Settings<'a> {
        let today = Timestamp::now().to_zoned(TimeZone::UTC).date();
        Settings {
            policy,
            overrides,
            expected_llvm: self.expected_llvm,
            today,
            is_diff_side: self.is_diff_side,
            shows_gpus: self.shows_gpus,
            probing: None,
        }
    }

    fn refuse_empty(&self, inventory: &mut Inventory) {
        if inventory.errors.is_empty() {
            inventory.errors.push(match self.selection.inputs.first() {
                Some(input) => Error::new(
                    input.display(),
                    "nothing to audit: give packages, a source tree or a build log with it",
                ),
                None => Error::new(
                    ".",
                    "nothing to audit: this is no source tree; give an INPUT, --suite or \
                     --installed",
                ),
            });
        }
    }
}

/// The rules decide what is fetched from a suite, and what is fetched may make them want more.
fn judge(gathered: &mut Gathered, settings: Settings) -> Report {
    let expected_llvm = settings.expected_llvm.map(|major| major.to_string());
    let question =
        (&settings.policy.text, expected_llvm, settings.shows_gpus, settings.probing.is_some());
    gathered.fetch_for(&question, |inventory, can_supply| {
        engine::judge_or_ask(inventory, settings, can_supply)
    })
}

pub fn load_policy(choice: Option<&Path>) -> Result<Policy, Error> {
    let choice = choice.unwrap_or(Path::new(policy::DEFAULT));
    let (name, built_in) = (choice.display().to_string(), rules::built_in_ids());
    Policy::embedded(&name, &built_in).unwrap_or_else(|| {
        if !choice.exists() {
            return Err(Error::new(&name, "no such policy; expected default, strict or a file"));
        }
        Policy::from_file(PolicyText { name: &name, text: &input::read_text(choice)? }, &built_in)
    })
}
