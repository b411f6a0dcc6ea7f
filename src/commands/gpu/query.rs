//! One run of `gpu`: which GPUs are meant, and which sets of packages are read for them.

use std::path::{Path, PathBuf};

use super::GpuSupport;
use super::names::{gpu_named, is_gpu_name, processor_of_card};
use crate::engine::{self, Judgement};
use crate::error::Error;
use crate::input::{self, Gathered, Reader, Selection, SuiteChoice};
use crate::phrases::joined;
use crate::policy::{Policy, Target, Targets};
use crate::rules::World;
use crate::stack::Stack;

const INSTALLED: &str = "installed";
const GIVEN: &str = "given";
/// In words, as `AMD Radeon AI PRO R9700`.
const LONGEST_NAME: usize = 5;

impl GpuSupport {
    /// The GPUs are among the inputs of `selection`, or else those of its installed system.
    pub fn query(selection: &Selection, policy: &Policy) -> Result<Self, Error> {
        let mut selection = selection.clone();
        let gpus = take_gpus(&mut selection, &policy.catalogue.targets)?;
        Self::of(&gpus, &selection, &Reader::new(&selection, policy)?, policy)
    }

    pub fn of(
        gpus: &[Target],
        selection: &Selection,
        reader: &Reader,
        policy: &Policy,
    ) -> Result<Self, Error> {
        let mut answer =
            GpuSupport { gpus: gpus.iter().map(Target::to_string).collect(), ..Self::default() };
        for (origin, selection) in origins(selection) {
            let suite = selection.suite.as_ref().map(|choice| choice.names[0].as_str());
            let mut gathered = Gathered::new(&selection, &policy.catalogue, reader);
            gathered.fetch_for(&("gpu", &policy.text), |inventory, can_supply| {
                let (stack, rules) =
                    (Stack::new(inventory, &policy.catalogue), engine::enabled(policy));
                let judgement = Judgement::of(&World::new(&stack, &rules, &[]), gpus, usize::MAX);
                if can_supply(&judgement.wanted) {
                    return Err(judgement.wanted);
                }
                // What could not be read at all must not look like a suite without GPU packages.
                if !inventory.subjects.is_empty() || inventory.errors.is_empty() {
                    answer.add(&origin, suite, &stack, judgement);
                }
                Ok(())
            });
            let inventory = gathered.inventory;
            if inventory.subjects.is_empty() && inventory.errors.is_empty() && !selection.all {
                let message = "no package to read; give an INPUT, --suite or --installed";
                return Err(Error::new("gpu", message));
            }
            answer.errors.extend(inventory.errors);
        }
        answer.errors.sort();
        answer.errors.dedup();
        Ok(answer)
    }
}

fn take_gpus(selection: &mut Selection, targets: &Targets) -> Result<Vec<Target>, Error> {
    let (mut names, mut paths) = (Vec::new(), Vec::<PathBuf>::new());
    let mut rest = selection.inputs.as_slice();
    while let Some(path) = rest.first() {
        // A card's name that is not quoted comes as several words.
        let words = |count: usize| joined(rest[..count].iter().map(|it| it.display()), " ");
        let counts = (2..=rest.len().min(LONGEST_NAME)).rev();
        let count = counts.into_iter().find(|&it| processor_of_card(&words(it), targets).is_some());
        match path.to_str().filter(|word| is_gpu_name(word, Path::new(word).exists(), targets)) {
            Some(_) => names.push(words(count.unwrap_or(1))),
            None => paths.push(path.clone()),
        }
        rest = &rest[count.filter(|_| paths.last() != Some(path)).unwrap_or(1)..];
    }
    selection.inputs = paths;
    if names.is_empty() {
        let message = "name a GPU, such as gfx1100, or pass --installed for this machine's";
        let root = selection.installed.as_ref().ok_or_else(|| Error::new("gpu", message))?;
        names = input::installed_gpus(root)?;
    }
    let mut gpus = Vec::new();
    for name in names {
        let gpu = gpu_named(&name, targets)?;
        if !gpus.contains(&gpu) {
            gpus.push(gpu);
        }
    }
    Ok(gpus)
}

/// The sets of packages that are judged apart, each with its name: the installed system, and each
/// suite. The inputs take the place of their namesakes in each.
fn origins(selection: &Selection) -> Vec<(String, Selection)> {
    let mut origins = Vec::new();
    if selection.installed.is_some() || selection.suite.is_none() {
        let name = if selection.installed.is_some() { INSTALLED } else { GIVEN };
        origins.push((name.to_owned(), Selection { suite: None, ..selection.clone() }));
    }
    let Some(choice) = &selection.suite else { return origins };
    let judges_suite = selection.inputs.is_empty();
    for suite in &choice.names {
        let name = if judges_suite { suite.clone() } else { format!("{GIVEN}, with {suite}") };
        let choice =
            SuiteChoice { names: vec![suite.clone()], only_gpu_users: true, ..choice.clone() };
        if origins.iter().all(|(other, _)| *other != name) {
            let (suite, all) = (Some(choice), judges_suite);
            origins.push((name, Selection { suite, all, installed: None, ..selection.clone() }));
        }
    }
    origins
}
