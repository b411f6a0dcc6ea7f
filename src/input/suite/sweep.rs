//! The packages that may hold GPU code, bitcode or LLVM, as far as a suite's indexes tell.

use std::collections::HashSet;
use std::io::BufRead;

use super::Suites;
use super::apt::Target;
use crate::error::Error;
use crate::facts::{BUILT_USING, DEPENDS, file_name};
use crate::formats::lossy;
use crate::formats::packaging::architecture::ALL;
use crate::formats::packaging::index::{Entry, Index};
use crate::formats::packaging::upload::BUILD_DEPENDS;
use crate::policy::pattern::compile;
use crate::policy::{Catalogue, List, Role};
use crate::words::joined;

#[derive(Default)]
pub struct Candidates {
    /// The sources that build with LLVM or a GPU compiler.
    sources: HashSet<String>,
    /// The packages that Contents shows with a telling file.
    holders: HashSet<String>,
    has_sources: bool,
    has_contents: bool,
}

impl Candidates {
    pub fn of(suites: &Suites, architecture: &str, catalogue: &Catalogue) -> Result<Self, Error> {
        let mut found = Candidates::default();
        let wanted = catalogue.patterns(List::SweepBuildDepends);
        for layer in suites.layers.iter().filter(|layer| layer.is_named) {
            let text = suites.sources(layer)?;
            found.has_sources |= !text.trim().is_empty();
            let mut sources = Index::new(&text).entries;
            sources
                .retain(|source| source.names_in(BUILD_DEPENDS).any(|name| wanted.matches(name)));
            found.sources.extend(sources.iter().map(|source| source.name.to_owned()));
            // Many mirrors carry no Contents, and the report says whether there were any.
            if let Ok(apt) = suites.updated(layer, architecture, Target::Contents) {
                let read = apt.read(|lines| found.read_contents(lines, catalogue));
                read.map_err(|cause| super::refusal(&layer.name, &cause))?;
            }
        }
        Ok(found)
    }

    /// Each line is a path, white space, and a list of `section/package`.
    fn read_contents(
        &mut self,
        lines: &mut dyn BufRead,
        catalogue: &Catalogue,
    ) -> std::io::Result<()> {
        let patterns = catalogue.patterns(List::SweepPaths).iter().map(|it| it.without_names());
        let telling =
            compile(&format!("^(?:{})$", joined(patterns, "|"))).map_err(std::io::Error::other)?;
        let mut line = Vec::new();
        while lines.read_until(b'\n', &mut line)? > 0 {
            self.has_contents = true;
            let entry = line.trim_ascii_end();
            let (path, packages) =
                entry.split_at(memchr::memrchr2(b' ', b'\t', entry).unwrap_or(0));
            if telling.is_match(path.trim_ascii_end()) {
                self.holders
                    .extend(lossy(packages).trim().split(',').map(|it| file_name(it).to_owned()));
            }
            line.clear();
        }
        Ok(())
    }

    pub fn include(&self, entry: &Entry, catalogue: &Catalogue) -> bool {
        let is_telling = |name: &str| {
            catalogue.is_llvm_library(name)
                || catalogue.patterns(List::SweepRelations).matches(name)
                || catalogue.role_of(name) == Some(Role::Driver)
        };
        let by_source = self.sources.contains(entry.source())
            && entry.get("Architecture") != Some(ALL)
            && !catalogue.patterns(List::SweepExcluded).matches(entry.name);
        by_source
            || self.holders.contains(entry.name)
            || entry
                .names_in(DEPENDS)
                .chain(entry.names_in(&["Breaks"]).filter(|it| !catalogue.is_in_stack(it)))
                .any(is_telling)
            || entry.names_in(BUILT_USING).any(|name| {
                catalogue.is_in_stack(name)
                    || catalogue.patterns(List::ToolchainSources).matches(name)
            })
    }

    /// How the candidates were chosen, each in words that follow "Each package that".
    pub fn criteria(&self) -> Vec<String> {
        let criteria = [
            (true, "is a driver or device library"),
            (true, "depends on an LLVM library, a driver or a GPU runtime"),
            (true, "names LLVM in Built-Using"),
            (
                self.has_sources,
                "is built for one architecture with LLVM's headers, a GPU compiler or device libraries",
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
