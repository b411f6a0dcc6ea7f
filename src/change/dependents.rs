//! The packages that depend on an upload, and which of them could use what it lost.

use std::collections::{HashMap, HashSet};

use super::{Pair, Upload};
use crate::facts::{directory, file_name};
use crate::formats::packaging::architecture::ALL;
use crate::graph::walk;
use crate::policy::{List, Role};
use crate::resolve::Closure;
use crate::stack::{Member, Stack};

/// Those of one architecture.
#[derive(Default)]
pub struct Dependents<'u, 'a> {
    /// By their indices after the upload. They are of other sources, and may be any number of steps away.
    all: HashSet<usize>,
    /// The pairs that differ, by the index of the old package and by that of the new one.
    changed: [HashMap<usize, (&'u Upload<'a>, &'u Pair<'a>)>; 2],
    /// For each package before the upload, those that depend on it directly.
    direct: Vec<Vec<usize>>,
    /// Those among `all` that only open a library of the pair, by the policy's `[[dlopen]]`.
    openers: HashMap<usize, &'u Pair<'a>>,
}

/// What one package of an upload lost, as far as that decides who must be read.
struct Losses<'a> {
    has_lost_code: bool,
    has_lost_gpus: bool,
    paths: Vec<&'a str>,
}

impl<'u, 'a> Dependents<'u, 'a> {
    pub fn of(uploads: &'u [Upload<'a>], architecture: &str) -> Self {
        let uploads = Vec::from_iter(uploads.iter().filter(|it| it.architecture == architecture));
        let mut found = Dependents::default();
        for &upload in &uploads {
            for pair in upload.pairs.iter().filter(|it| it.old.is_none() || it.changed().is_some())
            {
                let old = pair.old.filter(|_| upload.displaces(pair));
                for (changed, member) in found.changed.iter_mut().zip([old, pair.new]) {
                    changed.extend(member.map(|it| (it.index, (upload, pair))));
                }
            }
        }
        let Some(&first) =
            uploads.first().filter(|_| found.changed.iter().any(|it| !it.is_empty()))
        else {
            return found;
        };
        let (before, after) = (first.before, first.after);
        found.direct = before.graph.dependents(first.old_architecture());
        let earlier = walk(found.changed[0].keys().copied(), |index| found.direct[index].clone());
        let earlier = earlier.filter_map(|index| after.graph.node_of(before.graph.packages[index]));
        let sources: HashSet<&str> = uploads
            .iter()
            .flat_map(|it| it.new_packages().chain(it.old.iter().copied()))
            .map(|it| it.package.source.as_str())
            .collect();
        found.all = earlier
            .chain(after.graph.reaching(found.changed[1].keys().copied(), architecture))
            .collect();
        for pair in uploads.iter().flat_map(|it| &it.pairs).filter(|it| it.changed().is_some()) {
            let openers = pair.new.into_iter().flat_map(|it| openers(after, it));
            found.openers.extend(openers.filter(|it| found.all.insert(*it)).map(|it| (it, pair)));
        }
        found.all.retain(|&index| {
            let member = &after.members[index];
            !member.is_subject
                && !member.is_superseded
                && member.is_on(architecture)
                && !sources.contains(member.package.source.as_str())
                && before.member_for(after.package_of(member)).is_some()
        });
        found
    }

    pub fn contains(&self, member: &Member) -> bool {
        self.all.contains(&member.index)
    }

    pub fn opened_by(&self, member: &Member) -> Option<&'u Pair<'a>> {
        self.openers.get(&member.index).copied()
    }

    /// Those that could use something that the pair lost, and whether any that are several steps
    /// away could. dpkg-shlibdeps makes the user of a library depend on it, so only GPU packages and
    /// -dev packages are followed further.
    pub fn affected_by(&self, upload: &Upload<'a>, pair: &Pair<'a>) -> (Vec<&'a Member<'a>>, bool) {
        let (before, after) = (upload.before, upload.after);
        let old = pair.changed().filter(|_| pair.answers_to_old_name() && upload.displaces(pair));
        let Some(old) =
            old.filter(|old| self.direct.get(old.index).is_some_and(|it| !it.is_empty()))
        else {
            return (Vec::new(), false);
        };
        let is_dependent = |index: usize| {
            after.member_for(before.graph.packages[index]).filter(|it| self.contains(it))
        };
        let mut reaching = walk([old.index], |index| self.direct[index].clone());
        if !reaching.any(|index| is_dependent(index).is_some()) && after.suites().is_empty() {
            return (Vec::new(), false);
        }
        let Losses { has_lost_code, has_lost_gpus, paths } = Losses::of(upload, pair, old);
        let is_dev = |it: &Member| it.name().ends_with("-dev");
        let is_for_gpus = !old.is(Role::Toolchain) && after.ledger.detail(|| after.shows_gpu(old));
        let has_lost_anything = has_lost_code || has_lost_gpus || !paths.is_empty();
        let reaches_far = has_lost_anything && (is_for_gpus || is_dev(old));
        let near: HashSet<usize> = self.direct[old.index].iter().copied().collect();
        let all = walk([old.index], |index| {
            if reaches_far || index == old.index { self.direct[index].clone() } else { Vec::new() }
        });
        let has_lost_programs = paths.iter().any(|path| directory(path).ends_with("bin"));
        let hip = after.catalogue.patterns(List::HipRuntime);
        let is_affected = |index: usize, user: &Member| {
            let is_near = near.contains(&index);
            let is_in_reach =
                is_near || (is_for_gpus && after.ledger.detail(|| after.shows_gpu(user)));
            let names_files =
                (is_in_reach && user.role.is_some()) || (is_dev(user) && (is_near || is_dev(old)));
            (has_lost_code && is_in_reach && user.package.architecture != ALL)
                || ((has_lost_code || !paths.is_empty()) && names_files)
                || (has_lost_programs && is_near)
                || (has_lost_gpus
                    && (user.is_read()
                        || user.package.depends_on().any(|it| hip.matches(it.name()))))
        };
        (
            all.filter_map(|index| is_dependent(index).filter(|it| is_affected(index, it)))
                .collect(),
            reaches_far,
        )
    }

    /// The pairs that a dependent pulls in, before or after the upload. The nearest come first.
    pub fn pairs_below(&self, after: &Closure<'a>) -> Vec<(&'u Upload<'a>, &'u Pair<'a>)> {
        let earlier = after.stack.former.and_then(|before: &'a Stack<'a>| {
            let root = before.member_for(after.stack.package_of(after.root))?;
            Some(before.closure(root, before.view_for(after.architecture)?))
        });
        let sides = [earlier.as_ref(), Some(after)].into_iter().zip(&self.changed);
        let sides = sides.filter_map(|(closure, changed)| Some((closure?, changed)));
        sides
            .flat_map(|(closure, changed)| {
                closure.members().filter_map(|it| changed.get(&it.index).copied())
            })
            .collect()
    }
}

/// The packages that are named for a library which cannot work without opening one of `holder`.
fn openers(stack: &Stack, holder: &Member) -> Vec<usize> {
    let sonames =
        || holder.known_contents().binaries.iter().filter_map(|it| it.elf.soname.as_ref());
    let mut found = Vec::new();
    for entry in stack
        .catalogue
        .dlopens
        .iter()
        .filter(|it| !it.optional && sonames().any(|name| it.sonames.matches(name)))
    {
        let opens = |it: &&Member| {
            let library = it
                .name()
                .trim_end_matches("t64")
                .trim_end_matches(|it: char| !it.is_ascii_alphabetic());
            entry.named_in.matches(&format!("usr/lib/{library}.so"))
        };
        found.extend(stack.packages().iter().filter(opens).map(|it| it.index));
    }
    found
}

impl<'a> Losses<'a> {
    fn of(upload: &Upload<'a>, pair: &Pair<'a>, old: &'a Member<'a>) -> Self {
        let catalogue = upload.after.catalogue;
        let kept: HashSet<&str> = pair.subject.paths().collect();
        // A library's own file is opened only through its soname.
        let is_real_name = |path: &str| {
            old.binary(path)
                .is_some_and(|it| it.elf.soname.as_deref().is_some_and(|it| it != file_name(path)))
        };
        let is_used = |path: &str| {
            !catalogue.patterns(List::Documentation).matches(path) && !is_real_name(path)
        };
        let paths = Vec::from_iter(old.paths().filter(|it| !kept.contains(it) && is_used(it)));
        let libraries = |member: &Member<'a>| {
            let libraries = member.binaries().iter().filter(|it| it.elf.is_library);
            HashSet::<_>::from_iter(
                libraries.filter_map(|it| Some((it.elf.soname.as_ref()?, directory(&it.path)))),
            )
        };
        Losses {
            has_lost_code: !libraries(old).is_subset(&libraries(pair.subject))
                || paths.iter().any(|path| path.contains(".so."))
                || !upload.lost_symbols(pair).is_empty(),
            has_lost_gpus: !upload.after.serves_every_gpu(old)
                && !upload.lost_gpus(pair).is_empty(),
            paths,
        }
    }
}
