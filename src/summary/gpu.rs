//! The digest of a package's code for particular GPUs.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::AuditSummary;
use super::Verdict;
use crate::facts::Contents;
use crate::formats::device::Format;
use crate::policy::Targets;

/// Like code objects of one file.
#[derive(Clone, Debug, Serialize)]
pub struct CodeObjectGroup {
    pub path: String,
    pub format: Format,
    pub target: String,
    pub version: Option<u8>,
    pub count: usize,
    pub producers: BTreeSet<String>,
}

pub fn groups(contents: &Contents, targets: &Targets) -> Vec<CodeObjectGroup> {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for object in contents.code.iter().filter(|it| !it.format.is_module()) {
        let version = object.amd().and_then(|detail| detail.version);
        let key = (
            &object.place.path,
            targets.processor_of(object),
            object.format,
            version,
            &object.producers,
        );
        *counts.entry(key).or_default() += 1;
    }
    let mut groups = Vec::new();
    for ((path, target, format, version, producers), count) in counts {
        groups.push(CodeObjectGroup {
            path: path.clone(),
            format,
            target,
            version,
            count,
            producers: producers.clone(),
        });
    }
    groups
}

impl AuditSummary {
    /// The verdicts are for each of [`Self::gpus`].
    pub fn add_verdicts(&mut self, all: Vec<(usize, Vec<Verdict>)>) {
        for (index, verdicts) in all {
            self.packages[index].on_gpus = verdicts;
        }
    }
}

/// The versions of clang among the producers.
pub fn compilers(groups: &[CodeObjectGroup]) -> BTreeSet<String> {
    let producers = groups.iter().flat_map(|group| &group.producers);
    let versions =
        producers.filter_map(|text| text.split_once("clang version ")?.1.split(' ').next());
    versions.map(str::to_owned).collect()
}

/// Processors by generation, so that gfx906 comes before gfx1030.
pub fn in_order<'a>(targets: impl IntoIterator<Item = &'a String>) -> Vec<&'a str> {
    let mut targets =
        Vec::from_iter(targets.into_iter().map(String::as_str).collect::<BTreeSet<_>>());
    targets.sort_by_key(|name| (name.get(..2), name.len()));
    targets
}
