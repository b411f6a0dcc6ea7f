//! The packages outside an upload that it can affect.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Pair, Upload};
use crate::graph::walk;
use crate::resolve::Closure;
use crate::stack::{Member, Stack};

/// One package of an upload that is added, altered or dropped.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub upload: &'a Upload<'a>,
    pub pair: &'a Pair<'a>,
}

/// One package that stays as it is, in the two views.
#[derive(Clone, Copy)]
pub struct Dependent<'a> {
    pub before: &'a Member<'a>,
    pub after: &'a Member<'a>,
    /// A package of the upload that it does not depend on, and whose library it gets once both are installed.
    pub beside: Option<Change<'a>>,
}

/// Those of one architecture, any number of steps away.
#[derive(Default)]
pub struct Dependents<'a> {
    /// By their indices after the upload.
    all: BTreeMap<usize, Dependent<'a>>,
    /// By the index of the old package, if that leaves the archive.
    by_old: HashMap<usize, Change<'a>>,
    /// By the index of the new package.
    by_new: HashMap<usize, Change<'a>>,
}

impl<'a> Dependents<'a> {
    pub fn of(uploads: &'a [Upload<'a>], architecture: &str) -> Self {
        let uploads = Vec::from_iter(uploads.iter().filter(|it| it.architecture == architecture));
        let changes = Vec::from_iter(uploads.iter().flat_map(|&upload| upload.changes()));
        let mut found = Dependents::default();
        let Some(Change { upload: first, .. }) = changes.first() else { return found };
        let (before, after) = (first.before, first.after);
        for &change @ Change { upload, pair } in &changes {
            let leaves = |old: &&Member| {
                upload.ends_old_version(pair) && upload.left_as_cruft(old).is_none()
            };
            found.by_old.extend(pair.old.filter(leaves).map(|it| (it.index, change)));
            found.by_new.extend(pair.new.map(|it| (it.index, change)));
        }

        let earlier = before.graph.reaching(found.by_old.keys().copied(), first.old_architecture());
        let earlier = earlier.into_iter().filter_map(|it| after.same_as(before.graph.packages[it]));
        let later = after.graph.reaching(found.by_new.keys().copied(), architecture);
        let mut candidates = Vec::from_iter(
            earlier.chain(later.into_iter().map(|it| &after.members[it])).map(|it| (it, None)),
        );
        let users = after.graph.dependents(architecture);
        for &change in &changes {
            candidates.extend(change.neighbours(&users).into_iter().map(|it| (it, Some(change))));
        }

        let own = uploads.iter().flat_map(|it| it.new_packages().chain(it.old.iter().copied()));
        let sources = HashSet::<&str>::from_iter(own.map(|it| it.package.source.as_str()));
        for (member, beside) in candidates {
            let is_replaced =
                member.is_superseded || sources.contains(member.package.source.as_str());
            let is_needed_cruft =
                member.is_dropped || (member.package.is_cruft() && !users[member.index].is_empty());
            if !member.is_subject
                && member.is_on(architecture)
                && (is_needed_cruft || !is_replaced)
                && let Some(before) = before.same_as(after.package_of(member))
            {
                found.all.entry(member.index).or_insert(Dependent {
                    before,
                    after: member,
                    beside,
                });
            }
        }
        found
    }

    pub fn all(&self) -> impl Iterator<Item = &Dependent<'a>> {
        self.all.values()
    }

    pub fn contains(&self, member: &Member) -> bool {
        self.all.contains_key(&member.index)
    }

    /// The changes among what a package pulls in, in any way to install it before or after the upload.
    /// The nearest come first.
    pub fn changes_below(&self, before: &[Closure], after: &[Closure]) -> Vec<Change<'a>> {
        let old =
            before.iter().flat_map(Closure::members).filter_map(|it| self.by_old.get(&it.index));
        let new =
            after.iter().flat_map(Closure::members).filter_map(|it| self.by_new.get(&it.index));
        old.chain(new).copied().collect()
    }
}

impl<'a> Change<'a> {
    /// Tells it from every other.
    pub fn id(&self) -> *const Pair<'a> {
        self.pair
    }

    /// The names of the packages whose libraries the new one hides from ld.so, and the old one did not.
    pub fn newly_shadowed(&self) -> Vec<String> {
        let Change { upload, pair } = self;
        let owners = |view: &'a Stack<'a>, member: Option<&'a Member<'a>>, architecture| {
            let shadows =
                member.into_iter().flat_map(|it| view.closure(it, architecture).shadows());
            Vec::from_iter(shadows.map(|it| it.owner))
        };
        let mut names = owners(upload.after, pair.new, upload.architecture);
        if !names.is_empty() {
            let earlier = owners(upload.before, pair.old, upload.old_architecture());
            names.retain(|it| !earlier.contains(it));
        }
        names
    }

    /// The packages that get a library of the new one without depending on it: those that open it,
    /// and the users of one that it hides. `users` are those of each package after the upload.
    fn neighbours(&self, users: &[Vec<usize>]) -> Vec<&'a Member<'a>> {
        let Change { upload, pair } = self;
        let after = upload.after;
        let shadowed = after.ledger.unrecorded(|| self.newly_shadowed());
        let owners = shadowed.iter().flat_map(|name| after.named(name, upload.architecture));
        let of_owners =
            owners.flat_map(|owner| walk([owner.index], |it| users[it].clone()).skip(1));
        let openers = pair.new.into_iter().flat_map(|it| openers(after, it));
        of_owners.map(|it| &after.members[it]).chain(openers).collect()
    }
}

/// The packages that are named for a library which, by the policy's `[[dlopen]]`, cannot work without
/// opening one of `holder`.
fn openers<'a>(stack: &'a Stack<'a>, holder: &Member) -> Vec<&'a Member<'a>> {
    let sonames =
        || holder.known_contents().binaries.iter().filter_map(|it| it.elf.soname.as_ref());
    let entries = stack.catalogue.dlopens.iter();
    let mut found = Vec::new();
    for entry in entries.filter(|it| !it.optional && sonames().any(|name| it.sonames.matches(name)))
    {
        let opens = |it: &&Member| {
            let library = it
                .name()
                .trim_end_matches("t64")
                .trim_end_matches(|it: char| !it.is_ascii_alphabetic());
            entry.named_in.matches(&format!("usr/lib/{library}.so"))
        };
        found.extend(stack.packages().iter().filter(opens));
    }
    found
}
