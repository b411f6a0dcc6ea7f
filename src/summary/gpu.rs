//! The digest of a package's AMD code objects.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::facts::Contents;
use crate::policy::Targets;

/// Like code objects of one file.
#[derive(Clone, Debug, Serialize)]
pub struct CodeObjectGroup {
    pub path: String,
    pub target: String,
    pub version: Option<u8>,
    pub count: usize,
    pub producers: BTreeSet<String>,
}

pub fn groups(contents: &Contents, targets: &Targets) -> Vec<CodeObjectGroup> {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for object in &contents.code_objects {
        let code = &object.code;
        *counts
            .entry((
                &object.place.path,
                targets.processor_of(object),
                code.version,
                &code.producers,
            ))
            .or_default() += 1;
    }
    let group =
        |((path, target, version, producers), count): ((&String, _, _, &BTreeSet<_>), _)| {
            CodeObjectGroup {
                path: path.clone(),
                target,
                version,
                count,
                producers: producers.clone(),
            }
        };
    counts.into_iter().map(group).collect()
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
    targets.sort_by_key(|name| name.len());
    targets
}
