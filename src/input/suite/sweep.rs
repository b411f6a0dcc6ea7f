//! The packages that may hold GPU code, bitcode or LLVM, as far as a suite's indexes tell.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Layer, Suites, contents, select};
use crate::error::Error;
use crate::facts::{BUILT_USING, DEPENDS};
use crate::formats::packaging::architecture::ALL;
use crate::formats::packaging::index::{Entry, Index};
use crate::formats::packaging::upload::BUILD_DEPENDS;
use crate::input::cache::checksum;
use crate::phrases::joined;
use crate::policy::pattern::{Patterns, compile};
use crate::policy::{Catalogue, List, Role};

#[derive(Default)]
pub struct Candidates {
    /// The sources that build with LLVM or a GPU compiler, or that build a driver, loader or runtime.
    sources: HashSet<String>,
    /// The packages that Contents shows with a telling file.
    holders: HashSet<String>,
    has_sources: bool,
    has_contents: bool,
    /// Whether a dependency on each name makes a candidate. An index repeats the names many times.
    telling: RefCell<HashMap<String, bool>>,
}

impl Candidates {
    pub fn of(
        suites: &Suites,
        indexes: &[Index],
        architecture: &str,
        catalogue: &Catalogue,
    ) -> Result<Self, Error> {
        let mut found = Candidates::default();
        let is_core = |it: &&Entry| {
            select::is_driver_or_library(it, catalogue)
                || catalogue.is_gpu_package_by_name(it.name, std::iter::empty())
        };
        let core = indexes.iter().flat_map(|it| &it.entries).filter(is_core);
        found.sources.extend(core.map(|it| it.source().to_owned()));
        for layer in suites.layers.iter().filter(|layer| layer.is_named) {
            let sources = builders(suites, layer, catalogue)?;
            found.has_sources |= sources.0;
            found.sources.extend(sources.1);
            // Many mirrors carry no Contents, and the report says whether there were any.
            let paths = expressions(catalogue.patterns(List::SweepPaths));
            let holders = suites.read_contents(layer, architecture, &paths, |lines| {
                let (telling, mut holders) =
                    (compile(&paths).map_err(std::io::Error::other)?, BTreeSet::new());
                contents::each_line(lines, |path, packages| {
                    if telling.is_match(path) {
                        holders.extend(contents::package_names(packages));
                    }
                })?;
                Ok(holders)
            })?;
            found.has_contents |= holders.is_some();
            found.holders.extend(holders.into_iter().flatten());
        }
        Ok(found)
    }

    pub fn include(&self, entry: &Entry, catalogue: &Catalogue) -> bool {
        let is_telling = |name: &str| {
            let known = self.telling.borrow().get(name).copied();
            known.unwrap_or_else(|| {
                let is_telling = catalogue.is_llvm_library(name)
                    || catalogue.patterns(List::SweepRelations).matches(name)
                    || catalogue.role_of(name) == Some(Role::Driver);
                self.telling.borrow_mut().insert(name.to_owned(), is_telling);
                is_telling
            })
        };
        let by_source = self.sources.contains(entry.source())
            && (entry.get("Architecture") != Some(ALL) || entry.name.ends_with("-dev"))
            && !catalogue.patterns(List::SweepExcluded).matches(entry.name);
        by_source
            || self.holders.contains(entry.name)
            || entry
                .names_in(DEPENDS)
                .chain(
                    entry
                        .names_in(&["Breaks"])
                        .filter(|it| is_telling(it) && !catalogue.is_in_stack(it)),
                )
                .any(is_telling)
            || entry.names_in(BUILT_USING).any(|name| {
                catalogue.is_in_stack(name)
                    || catalogue.patterns(List::ToolchainSources).matches(name)
            })
    }

    /// How the candidates were chosen, each in words that follow "Each package that".
    pub fn criteria(&self) -> Vec<String> {
        let criteria = [
            (true, "is from the source of a driver, loader, runtime or device library"),
            (true, "depends on an LLVM library, a driver or a GPU runtime"),
            (true, "names LLVM in Built-Using"),
            (
                self.has_sources,
                "has machine code or is a -dev package, and is built with LLVM's headers, a GPU \
                 compiler or device libraries",
            ),
            (
                self.has_contents,
                "ships a file named as bitcode, SPIR-V, GPU code or an ICD, by Contents",
            ),
        ];
        criteria
            .iter()
            .filter(|(was_used, _)| *was_used)
            .map(|(_, text)| text.to_string())
            .collect()
    }
}

/// Differs between two policies whose patterns choose differently.
pub fn digest_of_patterns(catalogue: &Catalogue) -> String {
    let lists = [
        List::SweepBuildDepends,
        List::SweepPaths,
        List::SweepRelations,
        List::SweepExcluded,
        List::ToolchainSources,
        List::Loaders,
    ];
    checksum(lists.map(|list| expressions(catalogue.patterns(list))).join("\n").as_bytes())
}

/// Whether the layer has a Sources index, and its sources that build with LLVM or a GPU compiler.
pub fn builders(
    suites: &Suites,
    layer: &Layer,
    catalogue: &Catalogue,
) -> Result<(bool, Vec<String>), Error> {
    let wanted = catalogue.patterns(List::SweepBuildDepends);
    suites.read_sources(layer, &expressions(wanted), |index| {
        let builders = index
            .entries
            .iter()
            .filter(|it| it.names_in(BUILD_DEPENDS).any(|name| wanted.matches(name)));
        (!index.entries.is_empty(), Vec::from_iter(builders.map(|source| source.name.to_owned())))
    })
}

fn expressions(patterns: &Patterns) -> String {
    format!("^(?:{})$", joined(patterns.iter().map(|it| it.without_names()), "|"))
}
