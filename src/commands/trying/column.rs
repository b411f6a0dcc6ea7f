//! The columns of `try`: a suite on one architecture, perhaps with an upload.

use std::path::PathBuf;

use crate::commands::audit::Audit;
use crate::error::Error;
use crate::facts::{Control, Package};
use crate::input::archive::{Resolver, Version};
use crate::input::{Archive, SuiteChoice, Suites};
use crate::run::Runner;

pub struct Column {
    /// The suite, or `upload`.
    pub label: String,
    pub suite: String,
    pub archive: Archive,
    /// The packages of the upload.
    pub given: Vec<Version>,
    pub resolver: Resolver,
    /// Of all its packages.
    pub names: Vec<String>,
}

impl Column {
    fn new(
        label: &str,
        suite: &str,
        archive: Archive,
        given: Vec<Version>,
    ) -> Result<Self, String> {
        let resolver = archive.resolver(given.clone())?;
        Ok(Column {
            label: label.to_owned(),
            suite: suite.to_owned(),
            names: resolver.names()?,
            archive,
            given,
            resolver,
        })
    }

    /// Whether packages can be swapped between the two.
    pub fn is_like(&self, other: &Column) -> bool {
        self.archive.architecture == other.archive.architecture
    }
}

/// In the order of the suites. Their indexes last as long as the second result.
pub fn all<'r>(
    audit: &Audit,
    upload: &[PathBuf],
    runner: &Runner<'r>,
) -> Result<(Vec<Column>, Vec<Suites<'r>>), Error> {
    let (choice, refusal) =
        (audit.selection.suite.clone().unwrap_or_default(), |cause| Error::new("try", cause));
    let uploaded = (!upload.is_empty()).then(|| uploaded(audit, upload)).transpose()?;
    let (mut columns, mut kept) = (Vec::<Column>::new(), Vec::new());
    for name in &choice.names {
        let mut suites = Suites::new(
            &SuiteChoice { names: vec![name.clone()], ..choice.clone() },
            runner.workshop.reader,
        )?;
        if columns.iter().all(|it| it.suite != *name) {
            for archive in suites.open_archives()? {
                runner.sandbox(&archive.architecture).map_err(refusal)?;
                columns.push(Column::new(name, name, archive, Vec::new()).map_err(refusal)?);
            }
        }
        kept.push(suites);
    }
    let (Some(uploaded), Some(last)) = (uploaded, choice.names.last()) else {
        return Ok((columns, kept));
    };
    let archives =
        Vec::from_iter(columns.iter().filter(|it| it.suite == *last).map(|it| it.archive.clone()));
    let before = columns.len();
    for archive in archives {
        let own = uploaded.iter().filter(|(it, _)| it.is_on(&archive.architecture));
        let given = Vec::from_iter(own.map(|(_, version)| version.clone()));
        if !given.is_empty() {
            columns.push(Column::new("upload", last, archive, given).map_err(refusal)?);
        }
    }
    if columns.len() == before {
        return Err(Error::new(
            "--upload",
            "it has no package for the architectures that are tried; give --arch",
        ));
    }
    Ok((columns, kept))
}

fn uploaded(audit: &Audit, paths: &[PathBuf]) -> Result<Vec<(Control, Version)>, Error> {
    let mut audit = audit.clone();
    (audit.selection.inputs, audit.selection.suite) = (paths.to_vec(), None);
    let mut inventory = audit.read()?;
    inventory.errors.pop().map_or(Ok(()), Err)?;
    let with_file = |package: Package| {
        let file = package.sha256.as_ref().and_then(|it| inventory.files.get(it));
        let file = file.ok_or_else(|| {
            Error::new("--upload", format!("the file of {} was not given", package.name))
        })?;
        let version = Version {
            name: package.name.clone(),
            version: package.version.clone(),
            file: Some(file.clone()),
        };
        Ok((package.control, version))
    };
    std::mem::take(&mut inventory.subjects).into_iter().map(with_file).collect()
}
