//! The pairing of an upload's files with those of its baseline. All that asks what became of a file
//! asks here.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::pairing::{match_up, with_any_versions, without_versions};
use super::{Pair, Upload};
use crate::facts::{Fact, directory, file_name};
use crate::policy::List;
use crate::resolve::files::Files;
use crate::stack::{Member, merged};
use crate::system::resolve_file;
use crate::system::search_paths::{asked_for_as, cmake_package_in};

/// For each old path that no package of the upload has, its successor if it has one.
/// Documentation is left out.
pub type Successors<'a> = HashMap<&'a str, Option<&'a str>>;

/// A module is built for each version of Python that the archive supports at the time.
static FOR_ONE_PYTHON: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(cpython-|python)3\.?\d+").expect("a valid pattern"));

impl<'a> Upload<'a> {
    fn pair_files(&self) -> Successors<'a> {
        let documentation = self.after.catalogue.patterns(List::Documentation);
        // An old package that is not read yet is asked for by its own pair.
        let old =
            Vec::from_iter(self.replaced().flat_map(|it| it.known_contents().installed_paths()));
        let new = Vec::from_iter(
            self.new_packages().flat_map(|it| it.read(&[Fact::Files]).installed_paths()),
        );
        let [had, has] =
            [&old, &new].map(|all| HashSet::<&str>::from_iter(all.iter().copied().map(merged)));
        let (kept, mut lost): (Vec<&str>, Vec<&str>) =
            old.into_iter().partition(|it| has.contains(merged(it)));
        lost.retain(|it| !documentation.matches(it));
        if lost.is_empty() {
            return Successors::new();
        }
        let mut gained = Vec::from_iter(new.into_iter().filter(|it| !had.contains(merged(it))));

        // A CMake package includes its other files from beside its configuration.
        let configurations = had.iter().chain(&has).filter(|it| cmake_package_in(it).is_some());
        let configured: HashSet<&str> = configurations.map(|it| directory(it)).collect();
        let as_users_ask = |path: &&str| {
            let is_included =
                path.ends_with(".cmake") && configured.contains(directory(merged(path)));
            Some((asked_for_as(path)?, is_included))
        };
        let mut pairs = match_up(&mut lost, &mut gained, as_users_ask);

        let series = self.series_among(&kept, &lost);
        let outside_series =
            |path: &&str| Some(with_any_versions(path)).filter(|it| !series.contains_key(it));
        pairs.extend(match_up(&mut lost, &mut gained, outside_series));
        if !self.pairs.iter().any(Pair::has_same_upstream) {
            pairs.extend(match_up(&mut lost, &mut gained, |path| {
                outside_series(path).map(|_| without_versions(path))
            }));
        }

        let for_another_python = |path: &str| {
            FOR_ONE_PYTHON.is_match(path).then(|| series.get(&with_any_versions(path)).copied())?
        };
        let renamed = pairs.into_iter().map(|(old, new)| (old, Some(new)));
        renamed.chain(lost.into_iter().map(|old| (old, for_another_python(old)))).collect()
    }

    /// Where a file that stays differs from a lost one only in a number, that number is no version:
    /// the two are of a series. This gives a file of each, by [`with_any_versions`].
    fn series_among(&self, kept: &[&'a str], lost: &[&str]) -> HashMap<String, &'a str> {
        let letters = |path: &str| file_name(path).replace(|c: char| !c.is_ascii_alphabetic(), "");
        let lost: HashSet<String> = lost.iter().map(|it| letters(it)).collect();
        let is_link =
            |path: &str| self.replaced().any(|it| it.known_contents().links.contains_key(path));
        let alike = kept.iter().filter(|it| lost.contains(&letters(it)) && !is_link(it));
        alike.map(|&it| (with_any_versions(it), it)).collect()
    }

    /// Where an old path is now, in whichever package of the upload.
    pub fn successor_of(&self, path: &'a str) -> Option<&'a str> {
        *self.successors().get(path).unwrap_or(&Some(path))
    }

    /// The successor of an old path, if that is another path.
    pub fn renamed(&self, path: &str) -> Option<&'a str> {
        *self.successors().get(path)?
    }

    fn successors(&self) -> &Successors<'a> {
        self.after.ledger.once(&self.successors, || self.pair_files())
    }

    /// The paths of the old package, outside its documentation, that the new one does not have under
    /// the same name. They may be renamed, or in another package.
    pub fn departed_paths(&self, pair: &Pair<'a>) -> Vec<&'a str> {
        let documentation = self.after.catalogue.patterns(List::Documentation);
        let paths_of = |member: &Member<'a>| member.read(&[Fact::Files]).installed_paths();
        let Some(old) = pair.changed() else { return Vec::new() };
        let has = HashSet::<&str>::from_iter(pair.new.into_iter().flat_map(paths_of).map(merged));
        paths_of(old).filter(|it| !has.contains(merged(it)) && !documentation.matches(it)).collect()
    }

    /// The paths that the new package has, and did not have or no longer diverts.
    pub fn gained_paths(&self, pair: &Pair<'a>) -> Vec<&'a str> {
        let (Some(new), old) = (pair.new, pair.old.filter(|_| pair.keeps_its_name())) else {
            return Vec::new();
        };
        let had = self
            .after
            .ledger
            .certain(|| HashSet::<&str>::from_iter(old.into_iter().flat_map(Member::paths)));
        let diverts = |member: &Member, path: &str| {
            member.known_contents().handling.diversions.contains(path)
        };
        let was_diverted =
            |path: &str| old.is_some_and(|it| diverts(it, path)) && !diverts(new, path);
        new.paths()
            .filter(|path| had.as_ref().is_some_and(|it| !it.contains(path) || was_diverted(path)))
            .collect()
    }

    /// Those of [`Self::departed_paths`] that are gone.
    pub fn dropped_paths(&self, pair: &Pair<'a>) -> Vec<&'a str> {
        let (closure, now) =
            (self.after.closure(pair.subject, self.architecture), pair.subject.known_contents());
        let is_behind_a_link = |path: &str| {
            resolve_file(&Files(&closure), path).is_some_and(|it| it.member.is_subject)
        };
        let is_link_turned_directory = |path: &str| {
            pair.old.is_some_and(|it| it.known_contents().links.contains_key(path))
                && now.below(path).next().is_some()
        };
        let may_be_made_by_postinst = |path: &str| now.alternatives.contains_key(file_name(path));
        let mut paths = self.departed_paths(pair);
        paths.retain(|path| {
            self.successor_of(path).is_none()
                && !is_behind_a_link(path)
                && !is_link_turned_directory(path)
                && !may_be_made_by_postinst(path)
        });
        paths
    }
}
