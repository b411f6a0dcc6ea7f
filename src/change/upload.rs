//! An upload beside its baseline: which old package became which new one.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::files::Successors;
use super::losses::{GpusByFile, Libraries};
use super::{Change, match_up};
use crate::facts::{BaselineKind, Namesakes, Package, stem};
use crate::formats::packaging::architecture::ALL;
use crate::policy::Target;
use crate::stack::{Kept, Member, Stack};

/// The packages of one source on one architecture.
pub struct Upload<'a> {
    /// The archive as it is. Its subjects are the baseline.
    pub before: &'a Stack<'a>,
    pub after: &'a Stack<'a>,
    pub architecture: &'a str,
    pub pairs: Vec<Pair<'a>>,
    /// All the old packages, also those that the upload is taken to leave alone.
    pub old: Vec<&'a Member<'a>>,
    pulled_in: OnceCell<HashSet<&'a str>>,
    pub(super) successors: Kept<Successors<'a>>,
    pub(super) libraries: Kept<Libraries<'a>>,
    /// With the GPUs of all files.
    pub(super) gpus: Kept<(GpusByFile, BTreeSet<Target>)>,
}

#[derive(Clone, Copy)]
pub struct Pair<'a> {
    /// `None` for a new package.
    pub old: Option<&'a Member<'a>>,
    /// `None` for a package that is no longer built.
    pub new: Option<&'a Member<'a>>,
    /// The new package, or else another of the upload.
    pub subject: &'a Member<'a>,
}

impl<'a> Stack<'a> {
    /// The view without the upload, if there is a baseline.
    pub fn before(&self) -> Option<Stack<'a>> {
        let baseline = Some(&self.inventory.baseline).filter(|it| it.origin.is_some())?;
        let replaced = Namesakes::of(&baseline.packages);
        let sources: HashSet<&str> =
            baseline.packages.iter().map(|it| it.source.as_str()).collect();
        let others = self.inventory.subjects.iter();
        let others =
            others.filter(|it| !sources.contains(it.source.as_str()) && !self.is_new_to_suite(it));
        let context = match &baseline.context {
            Some(own) => own.iter().collect(),
            None => {
                others.chain(&self.inventory.context).filter(|it| !replaced.include(it)).collect()
            }
        };
        Some(self.with(baseline.packages.iter().collect(), context))
    }

    /// Whether it is a file of the user's that is compared with a suite, which has all there is.
    fn is_new_to_suite(&self, package: &Package) -> bool {
        self.inventory.baseline.kind == BaselineKind::Suite && package.listed.is_none()
    }

    /// One for each source and architecture that can be compared.
    pub fn uploads(&'a self) -> Vec<Upload<'a>> {
        let Some(before) = self.former else { return Vec::new() };
        let mut groups: BTreeMap<_, Vec<&Member>> = BTreeMap::new();
        for member in self.subjects().iter().filter(|it| !it.package.is_earlier_build) {
            for &architecture in self.architectures().iter().filter(|it| member.is_on(it)) {
                groups.entry((&member.package.source, architecture)).or_default().push(member);
            }
        }
        let mut uploads = Vec::new();
        for ((source, architecture), new) in groups {
            let Some(old_architecture) = before.view_for(architecture) else { continue };
            let mut old =
                Vec::from_iter(before.subjects().iter().filter(|it| it.is_on(old_architecture)));
            let pairs = self.pair(new, old.clone(), architecture);
            let paired: HashSet<usize> =
                pairs.iter().filter_map(|it| Some(it.old?.index)).collect();
            old.retain(|it| it.package.source == *source || paired.contains(&it.index));
            if !old.is_empty() || self.is_new_to_suite(self.package_of(pairs[0].subject)) {
                let (pulled_in, successors, libraries, gpus) = Default::default();
                uploads.push(Upload {
                    before,
                    after: self,
                    architecture,
                    pairs,
                    old,
                    pulled_in,
                    successors,
                    libraries,
                    gpus,
                });
            }
        }
        uploads
    }

    /// Whether the upload of `member` is known to be whole, or to have no package of that name.
    pub fn upload_lacks(&self, member: &Member, name: &str) -> bool {
        let (inventory, source) = (self.inventory, &member.package.source);
        let tree =
            inventory.sources.iter().find(|it| it.name == *source && !it.binaries.is_empty());
        let has_half = |is_independent| {
            let mut own = self.subjects().iter().filter(|it| it.has_source_of(member));
            own.any(|it| (it.package.architecture == ALL) == is_independent)
        };
        tree.is_some_and(|tree| tree.binaries.iter().all(|it| it.name != name))
            || inventory.baseline.dropped.contains(name)
            || inventory.whole_sources.contains(source)
            || (inventory.builds.iter().any(|it| it.source == *source)
                && !inventory.may_leave_out(source, name)
                && has_half(true)
                && has_half(false))
    }

    /// By name, or else by the name without its version, or with a package whose place it takes.
    fn pair(
        &self,
        mut new: Vec<&'a Member<'a>>,
        mut old: Vec<&'a Member<'a>>,
        architecture: &str,
    ) -> Vec<Pair<'a>> {
        let subject = *new.iter().find(|it| it.role.is_some()).unwrap_or(&new[0]);
        let mut both = match_up(&mut old, &mut new, |it| Some(it.name()));
        // Another source of the inputs may have taken the name.
        old.retain(|it| {
            !self
                .namesake(it.name(), architecture)
                .is_some_and(|it| it.is_subject && !it.is_superseded)
        });
        old.sort_by_key(|it| it.known_major());
        new.sort_by_key(|it| it.known_major());
        both.extend(match_up(&mut old, &mut new, |it| Some(stem(it.name()))));
        let mut pairs = Vec::from_iter(both.into_iter().map(|(old, new)| Pair {
            old: Some(old),
            new: Some(new),
            subject: new,
        }));
        for new in new {
            let mut provided = new.package.provides();
            let place = provided.find_map(|name| {
                old.iter().position(|it| {
                    it.name() == name.name() && new.package.clashes_with(&it.package)
                })
            });
            pairs.push(Pair { old: place.map(|it| old.remove(it)), new: Some(new), subject: new });
        }
        pairs.sort_by_key(|pair| pair.subject.index);
        old.retain(|it| {
            it.has_source_of(subject) && self.inventory.baseline.dropped.contains(it.name())
        });
        pairs.extend(old.into_iter().map(|old| Pair { old: Some(old), new: None, subject }));
        pairs
    }
}

impl<'a> Pair<'a> {
    /// The old package, unless the new one is the very same file.
    pub fn changed(&self) -> Option<&'a Member<'a>> {
        let is_same = |old: &Member| {
            old.package.sha256.is_some()
                && self.new.is_some_and(|new| new.package.sha256 == old.package.sha256)
        };
        self.old.filter(|old| !is_same(old))
    }

    pub fn has_same_upstream(&self) -> bool {
        self.old.is_some_and(|old| old.package.has_upstream_of(&self.subject.package))
    }

    pub fn keeps_its_name(&self) -> bool {
        self.old.zip(self.new).is_some_and(|(old, new)| old.name() == new.name())
    }

    /// Whether the new package has or provides the old name, so that the old one's users get it.
    pub fn answers_to_old_name(&self) -> bool {
        self.keeps_its_name()
            || self
                .old
                .zip(self.new)
                .is_some_and(|(old, new)| new.package.provides().any(|it| it.name() == old.name()))
    }

    pub fn name(&self) -> &'a str {
        self.new.or(self.old).unwrap_or(self.subject).name()
    }
}

impl<'a> Upload<'a> {
    pub fn new_packages(&self) -> impl Iterator<Item = &'a Member<'a>> {
        self.pairs.iter().filter_map(|pair| pair.new)
    }

    /// The pairs that differ.
    pub fn changes(&'a self) -> impl Iterator<Item = Change<'a>> {
        let differing = self.pairs.iter().filter(|it| it.old.is_none() || it.changed().is_some());
        differing.map(move |pair| Change { upload: self, pair })
    }

    /// An old package in the archive after the upload, if it is dropped and something still needs it.
    pub fn left_as_cruft(&self, old: &Member) -> Option<&'a Member<'a>> {
        self.after.same_as(self.before.package_of(old)).filter(|it| it.is_dropped)
    }

    /// The old packages that the upload replaces or removes.
    pub fn replaced(&self) -> impl Iterator<Item = &'a Member<'a>> {
        self.pairs.iter().filter_map(|pair| pair.old)
    }

    /// The names of all that the replaced packages pull in.
    pub fn pulled_in_before(&self) -> &HashSet<&'a str> {
        self.pulled_in.get_or_init(|| {
            let closures =
                self.replaced().map(|old| self.before.closure(old, self.old_architecture()));
            closures.flat_map(|it| Vec::from_iter(it.members())).map(Member::name).collect()
        })
    }

    pub fn old_architecture(&self) -> &'a str {
        self.before.view_for(self.architecture).unwrap_or(ALL)
    }

    /// Whether the source stops building the old package of a pair, or its old contents.
    pub fn ends_old_version(&self, pair: &Pair) -> bool {
        pair.keeps_its_name()
            || pair
                .old
                .is_some_and(|old| self.after.inventory.baseline.dropped.contains(old.name()))
    }
}
