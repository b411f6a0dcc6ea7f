//! One audit from start to end: the policy, then the inputs, then the rules.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::audit::{self, Report, Terms};
use crate::error::Error;
use crate::facts::{Inventory, Stack, Survey};
use crate::formats::Major;
use crate::input::{self, Gathered, Selection};
use crate::policy::overrides::{self, Override};
use crate::policy::{self, Policy, Source};
use crate::rules;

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
}

impl Audit {
    /// An audit by the default policy. Until it has an input, it takes the source tree that is the
    /// current folder, and the last build of that.
    pub fn new() -> Self {
        Audit::default()
    }

    /// Adds a package, .changes, .buildinfo, build log, source tree, folder or saved JSON to judge.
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

    /// Neither reads nor writes the cache.
    pub fn no_cache(mut self) -> Self {
        self.selection.no_cache = true;
        self
    }

    /// Reads the inputs and judges them.
    ///
    /// # Errors
    ///
    /// Fails if the policy or the overrides cannot be used. An input that cannot be read does not
    /// stop the others, and is among [`Report::errors`].
    pub fn check(&self) -> Result<Report, Error> {
        let policy = load_policy(self.policy.as_deref())?;
        // A mistake in a file that the user names shows before the long part of the work.
        let given = self
            .overrides
            .as_ref()
            .map(|file| load_overrides(std::slice::from_ref(file), &policy))
            .transpose()?;
        let Gathered { mut inventory, overrides_files, .. } = self.gather(&policy);
        let overrides = given.map_or_else(|| load_overrides(&overrides_files, &policy), Ok)?;
        if inventory.has_nothing_to_judge() {
            self.refuse_empty(&mut inventory);
        }
        Ok(audit::judge(&inventory, self.terms(&policy, &overrides)))
    }

    pub(crate) fn inspect(&self) -> Result<(Survey, Inventory), Error> {
        let policy = load_policy(self.policy.as_deref())?;
        let mut inventory = self.gather(&policy).inventory;
        if inventory.has_nothing_to_judge() && inventory.builds.is_empty() {
            self.refuse_empty(&mut inventory);
        }
        Ok((Survey::of(&Stack::new(&inventory, &policy.catalogue)), inventory))
    }

    /// The rules decide what is fetched from the archive, and what is fetched may make them want more.
    fn gather(&self, policy: &Policy) -> Gathered {
        let mut gathered = Gathered::new(&self.selection, policy);
        while gathered.can_fetch()
            && gathered.fetch(&audit::wanted(&gathered.inventory, self.terms(policy, &[])))
        {
        }
        gathered
    }

    fn terms<'a>(&self, policy: &'a Policy, overrides: &'a [Override]) -> Terms<'a> {
        let today = Timestamp::now().to_zoned(TimeZone::UTC).date();
        Terms { policy, overrides, expected_llvm: self.expected_llvm, today }
    }

    fn refuse_empty(&self, inventory: &mut Inventory) {
        if inventory.errors.is_empty() {
            inventory.errors.push(match self.selection.inputs.first() {
                Some(input) => Error::new(input.display(), "nothing to audit: give packages, a source tree or a build log with it"),
                None => Error::new(".", "nothing to audit: this is no source tree; give an INPUT, --suite or --installed"),
            });
        }
    }
}

pub fn load_policy(choice: Option<&Path>) -> Result<Policy, Error> {
    let choice = choice.unwrap_or(Path::new(policy::DEFAULT));
    let (name, built_in) = (choice.display().to_string(), rules::built_in_ids());
    Policy::embedded(&name, &built_in).unwrap_or_else(|| {
        if !choice.exists() {
            return Err(Error::new(&name, "no such policy; expected default, strict or a file"));
        }
        Policy::from_file(Source { name: &name, text: &input::read_text(choice)? }, &built_in)
    })
}

fn load_overrides(files: &[PathBuf], policy: &Policy) -> Result<Vec<Override>, Error> {
    let mut all = Vec::new();
    for file in files {
        all.extend(overrides::parse(
            &file.display().to_string(),
            &input::read_text(file)?,
            policy,
        )?);
    }
    Ok(all)
}
