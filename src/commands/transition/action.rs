//! What has to be done with an affected source.

use std::collections::BTreeSet;

use super::affected::Affected;
use super::build_depends::why_not_autobuilt;
use super::plan::{Action, Cause};
use super::suite::{Suite, is_independent};
use crate::formats::packaging::wanna_build::{is_package_name, is_version};
use crate::phrases::listed;

/// The action, with a note where the source's reasons do not explain it.
pub fn choose(affected: &Affected, suite: &Suite) -> (Action, Option<String>) {
    let name = affected.name();
    if !affected.is_required() {
        return (Action::None, None);
    }
    if suite.is_old(name) || (affected.names_old_major() && suite.ends_with(name, suite.from)) {
        let successor = suite.renamed(name).filter(|it| suite.sources.contains_key(it.as_str()));
        let note = |it| format!("{it} is in the suite: remove this source when nothing uses it");
        return (Action::Replace, successor.map(note));
    }
    if affected.names_old_major() || affected.causes.contains(&Cause::VersionBound) {
        return (Action::Upload, Some(what_to_change(affected, suite)));
    }
    match why_no_binnmu(affected, suite) {
        Some(reason) => (Action::Upload, Some(format!("no binNMU: {reason}"))),
        None => (Action::Rebuild, None),
    }
}

fn what_to_change(affected: &Affected, suite: &Suite) -> String {
    let old = affected.build_depends.iter().filter(|it| suite.is_old(it.wanted.name()));
    let changes = BTreeSet::from_iter(old.map(|it| {
        let name = it.wanted.name();
        let new = suite.counterpart(name, it.architecture).map(|it| it.name.to_owned());
        new.or_else(|| suite.renamed(name))
            .map_or(name.to_owned(), |new| format!("{name} to {new}"))
    }));
    match changes.is_empty() {
        true => "change the version bound in Build-Depends".to_owned(),
        false => format!("in Build-Depends, change {}", listed(changes)),
    }
}

fn why_no_binnmu(affected: &Affected, suite: &Suite) -> Option<String> {
    let source = &affected.source.entry;
    if let Some((_, package)) = affected.tied_packages.iter().find(|(_, it)| is_independent(it)) {
        return Some(format!("{} is Architecture: all", package.name));
    }
    let mut build_depends = affected.build_depends.iter().map(|it| it.wanted.name());
    let builds_with_llvm =
        !affected.wrappers.is_empty() || build_depends.any(|it| suite.catalogue.is_in_stack(it));
    if affected.depends_on_tool && !builds_with_llvm {
        return Some("no build dependency brings LLVM, so the source must name the major".into());
    }
    if !is_package_name(source.name) || !is_version(source.version()) {
        return Some("its name or version is not valid".to_owned());
    }
    why_not_autobuilt(source, &affected.build_depends).map(|it| format!("not autobuilt, as {it}"))
}
