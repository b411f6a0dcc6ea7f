//! Swaps source packages from a column that fails into one that passes, as far as the relations allow.

use std::collections::{BTreeMap, BTreeSet};

use super::column::Column;
use super::halving;
use super::rows::Job;
use crate::facts::Control;
use crate::input::Progress as _;
use crate::input::archive::{Origin, Version};
use crate::policy::{Catalogue, List};
use crate::run::{Runner, Verdict};

type Sources<'s> = BTreeSet<&'s str>;

/// The root of one cell.
pub struct Side<'a> {
    pub column: &'a Column,
    pub job: &'a Job,
    pub packages: Vec<(Control, Version)>,
}

/// The two cells, and each mix of them.
pub struct Swaps<'a> {
    pub good: Side<'a>,
    pub bad: Side<'a>,
}

impl<'a> Side<'a> {
    pub fn new((column, job): (&'a Column, &'a Job)) -> Result<Self, String> {
        let plan = column.resolver.plan(&job.names())?;
        let with_version = |control: Control| {
            let download = plan.packages.get(&control.name)?;
            let file =
                if let Origin::Given(file) = &download.origin { Some(file.clone()) } else { None };
            Some((
                control,
                Version { name: download.name.clone(), version: download.version.clone(), file },
            ))
        };
        Ok(Side {
            column,
            job,
            packages: column
                .resolver
                .controls(&plan)?
                .into_iter()
                .filter_map(with_version)
                .collect(),
        })
    }

    pub fn controls(&self) -> impl Iterator<Item = &Control> {
        self.packages.iter().map(|(control, _)| control)
    }

    pub fn has_source(&self, source: &str) -> bool {
        self.controls().any(|it| it.source == source)
    }
}

impl Swaps<'_> {
    /// The fewest sources that make the passing side fail, and the number of trials that it took.
    pub fn culprits(&self, catalogue: &Catalogue, runner: &Runner) -> (Sources<'_>, usize) {
        let is_changed = |(_, version): &&(Control, Version)| {
            self.good.packages.iter().all(|(_, own)| own != version)
        };
        let changed = Sources::from_iter(
            self.bad.packages.iter().filter(is_changed).map(|(it, _)| it.source.as_str()),
        );
        // A source that only the failing side has changes nothing until another asks for it.
        let own_source = self
            .bad
            .controls()
            .find(|it| it.name == self.bad.job.package.name)
            .map(|it| it.source.as_str());
        let mut order = Vec::from_iter(
            changed.into_iter().filter(|it| self.replaces_something(it) || Some(*it) == own_source),
        );
        // What forces another source comes after that, and the GPU stack comes as late as it can.
        let is_of_the_stack = |source: &str| {
            let mut own = self.bad.controls().filter(|it| it.source == source);
            own.any(|it| {
                catalogue.is_in_stack(&it.name)
                    || catalogue.major_of_package(&it.name).is_some()
                    || Some(source) == own_source
            })
        };
        order.sort_by_cached_key(|&it| {
            let forced = self.with_all_they_force(&[it]);
            (forced.iter().any(|it| is_of_the_stack(it)), forced.len())
        });

        let mut tried = BTreeMap::new();
        let found = halving::fewest(&order, |some| {
            let (sources, number) = (self.with_all_they_force(some), tried.len() + 1);
            *tried
                .entry(sources)
                .or_insert_with_key(|it| self.fails_with(it, number, catalogue, runner))
        });
        // What came along is cleared if it was in a mix that passed, unless nothing used it there.
        let has_passed = |source: &str| {
            tried.iter().any(|(it, fails)| *fails == Some(false) && it.contains(source))
        };
        let is_culprit = |source: &&str| {
            found.contains(source)
                || if self.replaces_something(source) {
                    !has_passed(source)
                } else {
                    is_of_the_stack(source)
                }
        };
        (self.with_all_they_force(&found).into_iter().filter(is_culprit).collect(), tried.len())
    }

    /// Whether the passing side has that source, or a package of it under another source's name.
    fn replaces_something(&self, source: &str) -> bool {
        let mut own = self.bad.controls().filter(|it| it.source == source);
        self.good.has_source(source)
            || own.any(|it| self.good.controls().any(|old| old.name == it.name))
    }

    /// The packages of the passing side, with the failing side's for these sources.
    fn mix(&self, sources: &Sources) -> BTreeMap<&str, &(Control, Version)> {
        let swapped =
            self.bad.packages.iter().filter(|(it, _)| sources.contains(it.source.as_str()));
        self.good.packages.iter().chain(swapped).map(|it| (it.0.name.as_str(), it)).collect()
    }

    /// With the sources that must be swapped too, for the relations to hold.
    fn with_all_they_force<'s>(&'s self, sources: &[&'s str]) -> Sources<'s> {
        let mut all = Sources::from_iter(sources.iter().copied());
        loop {
            let mix = Vec::from_iter(self.mix(&all).into_values().map(|(control, _)| control));
            let (swapped, kept): (Vec<&Control>, Vec<_>) =
                mix.iter().partition(|it| all.contains(it.source.as_str()));
            let unmet = |package: &'s Control| {
                package.dependencies().filter(|it| {
                    !it.alternatives.iter().any(|wanted| mix.iter().any(|it| it.satisfies(wanted)))
                })
            };
            let needed = swapped.iter().flat_map(|it| unmet(it)).filter_map(|dependency| {
                self.bad
                    .controls()
                    .find(|it| dependency.alternatives.iter().any(|wanted| it.satisfies(wanted)))
            });
            let broken = kept.iter().copied().filter(|it| {
                unmet(it).next().is_some() || swapped.iter().any(|other| other.clashes_with(it))
            });
            let more = Vec::from_iter(
                needed
                    .chain(broken)
                    .map(|it| it.source.as_str())
                    .filter(|it| !all.contains(it) && self.bad.has_source(it)),
            );
            if more.is_empty() {
                return all;
            }
            all.extend(more);
        }
    }

    /// Each source has the Essential packages of the side that it comes from.
    fn essential_in(&self, sources: &Sources) -> Vec<String> {
        let is_swapped = |it: &&Control| sources.contains(it.source.as_str());
        let all = self
            .good
            .controls()
            .filter(|it| !is_swapped(it))
            .chain(self.bad.controls().filter(is_swapped));
        all.filter(|it| it.is_essential()).map(|it| it.name.clone()).collect()
    }

    fn fails_with(
        &self,
        sources: &Sources,
        number: usize,
        catalogue: &Catalogue,
        runner: &Runner,
    ) -> Option<bool> {
        let versions = self.mix(sources).into_values().map(|(_, it)| it.clone()).collect();
        let skip = |reason: &str| {
            runner
                .workshop
                .reader
                .progress
                .note(&format!("Step {number} cannot be tried: {reason}"))
        };
        let mut resolver = self
            .good
            .column
            .archive
            .and(&self.bad.column.archive)
            .resolver(versions)
            .map_err(|it| skip(&it))
            .ok()?;
        resolver.essential = self.essential_in(sources);
        let is_swapped = self
            .bad
            .controls()
            .any(|it| it.name == self.bad.job.package.name && sources.contains(it.source.as_str()));
        let job = if is_swapped { self.bad.job } else { self.good.job };
        // A mix has no tools that fit together, and what they build must suit its C library.
        let is_libc = |it: &Control| catalogue.patterns(List::Libc).matches(&it.name);
        let has_new_libc =
            self.bad.controls().any(|it| is_libc(it) && sources.contains(it.source.as_str()));
        let tools = &if has_new_libc { &self.bad } else { &self.good }.column.resolver;
        let title = format!("Looking for the culprit, step {number}");
        match runner
            .run(&title, &[job.task_with_tools(&resolver, Some(tools))])
            .concat()
            .pop()?
            .attempt
            .verdict
        {
            Verdict::Passed => Some(false),
            Verdict::Failed | Verdict::Crashed(_) | Verdict::OverLimit(_) => Some(true),
            Verdict::DoesNotApply(reason) | Verdict::NotTried(reason) => {
                skip(&reason);
                None
            }
        }
    }
}
