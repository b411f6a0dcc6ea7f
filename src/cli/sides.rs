//! The two sides of `diff`, each an input or a suite.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::commands::audit::Audit;
use crate::engine::Report;
use crate::error::Error;
use crate::facts::Inventory;
use crate::input::SuiteChoice;

/// These need no `suite:` before them, unless a file has the name.
pub const SUITES: &[&str] = &[
    "oldstable",
    "stable",
    "testing",
    "unstable",
    "experimental",
    "sid",
    "bookworm",
    "trixie",
    "forky",
    "duke",
];

fn suite_named(side: &Path) -> Option<&str> {
    let text = side.to_str().filter(|_| !side.exists())?;
    text.strip_prefix("suite:").or(SUITES.contains(&text).then_some(text))
}

/// `archive` gives the mirror and components of a side that is a suite.
pub fn check_both(
    mut audit: Audit,
    archive: &SuiteChoice,
    [old, new]: [PathBuf; 2],
) -> Result<(Report, Report), Error> {
    audit.is_diff_side = true;
    let side = |path: &Path, other: Option<&Inventory>| match suite_named(path) {
        Some(name) => of_suite(audit.clone(), archive, name, other),
        None => audit.clone().input(path),
    };
    let mut second = side(&new, None);
    let is_upload = suite_named(&new).is_none() && suite_named(&old).is_some();
    let upload = is_upload.then(|| second.read()).transpose()?;
    let mut first = side(&old, upload.as_ref());
    first.selection.no_baseline = true;
    let (report, inventory) = first.check_and_keep()?;
    if suite_named(&old).is_none() {
        second = side(&new, Some(&inventory));
    } else if upload.is_some_and(|it| it.suites.is_empty()) && second.selection.suite.is_none() {
        second.selection.suite = first.selection.suite;
    }
    second.selection.old_side = Some(Arc::new(inventory));
    Ok((report, second.check()?))
}

/// A suite stands for what the other side has: a sweep, some sources, or else its stack.
fn of_suite(
    mut audit: Audit,
    archive: &SuiteChoice,
    name: &str,
    other: Option<&Inventory>,
) -> Audit {
    let mut choice = SuiteChoice { names: vec![name.to_owned()], ..archive.clone() };
    if let Some(other) = other {
        audit.selection.all = other.sweep.is_some();
        let packages = other.subjects.iter();
        let sources = BTreeSet::from_iter(
            packages.clone().filter(|_| !audit.selection.all).map(|it| it.source.clone()),
        );
        audit.selection.only = sources.into_iter().collect();
        if choice.architectures.is_empty() {
            choice
                .architectures
                .extend(packages.map(|it| it.architecture.clone()).filter(|it| it != "all"));
        }
    }
    audit.selection.suite = Some(choice);
    audit.selection.suite_only = true;
    audit
}
