//! The architectures for which the suite's version of a source builds each package.

use std::collections::{BTreeMap, BTreeSet};

use super::Suites;
use crate::error::Error;
use crate::facts::SourceTree;
use crate::formats::packaging::architecture;
use crate::formats::packaging::index::Index;
use crate::formats::packaging::relations::compare_versions;

impl Suites<'_> {
    /// By the name of the binary package. The first layer that has a source answers for it.
    pub fn architectures_of(
        &self,
        trees: &[SourceTree],
    ) -> Result<BTreeMap<String, BTreeSet<String>>, Error> {
        let mut all = BTreeMap::new();
        for (tree, layer) in
            trees.iter().flat_map(|tree| self.layers.iter().map(move |layer| (tree, layer)))
        {
            let lists = self.read_sources(layer, &("Package-List", &tree.name), |index| {
                package_list(index, &tree.name)
            })?;
            let of_suite = &self.releases[&layer.name].architectures;
            for (package, list) in lists {
                let built = of_suite.iter().filter(|it| architecture::list_matches(&list, it));
                all.entry(package).or_insert_with(|| built.cloned().collect());
            }
        }
        Ok(all)
    }
}

/// Each package of the newest version, from lines such as `NAME deb libs optional arch=amd64,arm64`.
fn package_list(index: &Index, source: &str) -> Vec<(String, Vec<String>)> {
    let versions = index.named(source).filter(|it| it.name == source);
    let newest = versions.max_by(|one, other| compare_versions(one.version(), other.version()));
    let package = |line: &str| {
        let list = line.split_whitespace().find_map(|it| it.strip_prefix("arch="))?;
        Some((
            line.split_whitespace().next()?.to_owned(),
            list.split(',').map(str::to_owned).collect(),
        ))
    };
    newest
        .and_then(|it| it.get("Package-List"))
        .unwrap_or_default()
        .lines()
        .filter_map(package)
        .collect()
}
