//! The files of an upload beside those of its baseline, and which of them others rely on.

use std::collections::{HashMap, HashSet};

use super::pairing::{match_up, with_any_versions, without_versions};
use super::{Pair, Upload};
use crate::facts::{directory, file_name, is_icd};
use crate::formats::references::includes::is_header;
use crate::policy::{Catalogue, List, Role};
use crate::resolve::files::Files;
use crate::resolve::is_named_for;
use crate::stack::Member;
use crate::stack::merged;
use crate::system::resolve_file;
use crate::system::search_paths::{asked_for_as, cmake_package_in};

/// For each old path that no package of the upload has, its successor if it has one.
/// Documentation is left out.
pub type Successors<'a> = HashMap<&'a str, Option<&'a str>>;

impl<'a> Upload<'a> {
    fn pair_files(&self) -> Successors<'a> {
        let documentation = self.after.catalogue.patterns(List::Documentation);
        // Each old package is asked for by its own pair.
        let earlier = || self.replaced().flat_map(|it| it.known_contents().paths());
        let mut gained = Vec::from_iter(self.new_packages().flat_map(Member::paths));
        let now: HashSet<&str> = gained.iter().copied().map(merged).collect();
        let mut lost = Vec::from_iter(
            earlier().filter(|it| !now.contains(merged(it)) && !documentation.matches(it)),
        );
        if lost.is_empty() {
            return Successors::new();
        }
        let had: HashSet<&str> = earlier().map(merged).collect();
        gained.retain(|path| !had.contains(merged(path)));

        // Where a file that stays differs from a lost one only in a number, the number is no version.
        let unnumbered =
            |path: &str| file_name(path).replace(|c: char| !c.is_ascii_alphabetic(), "");
        let lost_names: HashSet<String> = lost.iter().map(|it| unnumbered(it)).collect();
        let kept = self.replaced().flat_map(|it| &it.known_contents().files);
        let kept =
            kept.filter(|it| now.contains(merged(it)) && lost_names.contains(&unnumbered(it)));
        let series: HashSet<String> = kept.map(|it| with_any_versions(it)).collect();
        let outside_series =
            |path: &&str| Some(with_any_versions(path)).filter(|it| !series.contains(it));

        // A CMake package includes its other files from beside its configuration.
        let configs = had.iter().chain(&now).filter(|it| cmake_package_in(it).is_some());
        let configured: HashSet<&str> = configs.map(|it| directory(it)).collect();
        let mut pairs = match_up(&mut lost, &mut gained, |path| {
            Some((
                asked_for_as(path)?,
                path.ends_with(".cmake") && configured.contains(directory(merged(path))),
            ))
        });
        pairs.extend(match_up(&mut lost, &mut gained, outside_series));
        if !self.pairs.iter().any(Pair::has_same_upstream) {
            pairs.extend(match_up(&mut lost, &mut gained, |path| {
                outside_series(path).map(|_| without_versions(path))
            }));
        }
        let renamed = pairs.into_iter().map(|(old, new)| (old, Some(new)));
        renamed.chain(lost.into_iter().map(|old| (old, None))).collect()
    }

    /// Where an old path is now, in whichever package of the upload.
    pub fn successor_of(&self, path: &'a str) -> Option<&'a str> {
        let successors = self.after.ledger.once(&self.successors, || self.pair_files());
        *successors.get(path).unwrap_or(&Some(path))
    }

    /// The paths of the old package that have no successor.
    pub fn dropped_paths(&self, pair: &Pair<'a>) -> Vec<&'a str> {
        let paths = pair.changed().into_iter().flat_map(Member::paths);
        let closure = self.after.closure(pair.subject, self.architecture);
        // A directory that became a link still has its files, and so has a link that became one.
        let was_link =
            |path: &str| pair.old.is_some_and(|it| it.known_contents().links.contains_key(path));
        let is_reached = |path: &str| {
            resolve_file(&Files(&closure), path).is_some_and(|it| it.member.is_subject)
                || (was_link(path) && pair.subject.known_contents().below(path).next().is_some())
        };
        paths.filter(|path| self.successor_of(path).is_none() && !is_reached(path)).collect()
    }
}

fn is_module(holder: &Member, path: &str) -> bool {
    holder.role.is_some() && [".bc", ".spv"].iter().any(|it| path.ends_with(it))
}

fn is_soname(holder: &Member, name: &str) -> bool {
    holder.binaries().iter().any(|it| it.elf.soname.as_deref() == Some(name))
}

/// Whether users of the package ask for the file by its name: an ICD, soname, library for the
/// linker, program, header, device module, CMake or pkg-config file, in a place where they look.
pub fn is_interface(holder: &Member, path: &str) -> bool {
    let name = file_name(path);
    is_module(holder, path)
        || (is_header(path) && path.contains("/include/"))
        || (asked_for_as(path).is_some()
            && !name.ends_with(".a")
            && (!name.contains(".so.") || is_soname(holder, name)))
}

/// Whether a new upstream release should still have the file. Single headers come and go, except
/// those that a driver compiles its kernels with. A library's package has no program but its helpers.
pub fn is_kept_by_upstream(holder: &Member, path: &str, catalogue: &Catalogue) -> bool {
    let has_own_soname = || {
        holder
            .binaries()
            .iter()
            .flat_map(|it| &it.elf.soname)
            .any(|it| is_named_for(holder.name(), it))
    };
    is_icd(path)
        || is_module(holder, path)
        || catalogue.patterns(List::InterfacePaths).matches(path)
        || (is_header(path) && holder.is(Role::Driver) && !holder.name().ends_with("-dev"))
        || holder.binary(path).is_some_and(|it| it.elf.is_library || has_own_soname())
        || (path.contains(".so.") && is_soname(holder, file_name(path)))
        || (path.ends_with(".so") && holder.name().ends_with("-dev"))
}
