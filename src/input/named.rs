//! Inputs that are no file: `NAME[/SUITE]` for a package, and `src:NAME[/SUITE]` for those of a source.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::kind::InputKind;
use super::{Reader, SuiteChoice, Suites};
use crate::error::Error;
use crate::facts::{Input, Inventory};
use crate::policy::Catalogue;
use crate::scratch::Directory;

static FORM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(src:)?([a-z0-9][a-z0-9+.-]+)(?:/([a-z][a-z0-9-]*))?$").expect("a valid pattern")
});

pub struct Named {
    written: String,
    pub name: String,
    pub is_source: bool,
    suite: Option<String>,
}

impl Named {
    /// `None` for what is a file, or is named as one.
    pub fn of(input: &Path) -> Option<Self> {
        let is_file = input.symlink_metadata().is_ok()
            || InputKind::by_name(input).is_some()
            || input.parent().is_some_and(Path::is_dir);
        let parts = FORM.captures(input.to_str().filter(|_| !is_file)?)?;
        let suite = parts.get(3).map(|it| it.as_str().to_owned());
        Some(Named {
            written: parts[0].to_owned(),
            name: parts[2].to_owned(),
            is_source: parts.get(1).is_some(),
            suite,
        })
    }

    /// The packages as subjects. Those of another suite than `choice` stand for an upload to it, and
    /// with `keep_in` their files are put there.
    pub fn read(
        &self,
        choice: &SuiteChoice,
        catalogue: &Catalogue,
        reader: &Reader,
        keep_in: Option<&Directory>,
    ) -> Result<Inventory, Error> {
        let other = self.suite.clone().filter(|it| !choice.names.contains(it));
        let names = self.suite.clone().map_or_else(|| choice.names.clone(), |it| vec![it]);
        let mut suites =
            Suites::new(&SuiteChoice { names: names.clone(), ..choice.clone() }, reader)?;
        let listed = suites.list_named(self, catalogue)?;
        if listed.is_empty() {
            let kind = if self.is_source { "source" } else { "package" };
            return Err(Error::new(
                &self.written,
                format!("no such file, and {} has no {kind} {}", names.join(","), self.name),
            ));
        }
        let mut inventory = Inventory::default();
        if let Some(directory) = keep_in.filter(|_| other.is_some()) {
            for package in &listed {
                inventory
                    .files
                    .extend(package.sha256.clone().zip(Some(suites.keep(package, directory)?)));
            }
        }
        suites.fetch(&listed, false).into_iter().for_each(|read| inventory.add_subject(read));
        inventory.subjects.iter_mut().filter(|_| other.is_some()).for_each(|it| it.listed = None);
        inventory.whole_sources.extend(self.is_source.then(|| self.name.clone()));
        inventory.inputs.push(Input { path: self.written.clone(), kind: "name", is_part: false });
        Ok(inventory)
    }
}
