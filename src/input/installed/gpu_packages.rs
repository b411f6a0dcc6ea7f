//! The installed packages that are for GPUs, as far as dpkg's database tells.

use std::collections::HashSet;
use std::path::Path;

use super::{is_installed, list_of};
use crate::facts::DEPENDS;
use crate::formats::lossy;
use crate::formats::packaging::index::{Entry, Index};
use crate::limits;
use crate::policy::{Catalogue, List};

pub struct GpuPackages<'a> {
    /// The runtimes, those that depend on one or on a driver, and the others of their sources.
    pub certain: HashSet<&'a str>,
    /// Those that depend on a runtime's user, or have a file that is named as device code.
    pub possible: HashSet<&'a str>,
}

impl<'a> GpuPackages<'a> {
    pub fn of(root: &Path, status: &Index<'a>, catalogue: &Catalogue) -> Self {
        let is_of_llvm =
            |entry: &Entry| catalogue.patterns(List::ToolchainSources).matches(entry.source());
        let installed = status.entries.iter().filter(|it| is_installed(it) && !is_of_llvm(it));
        let installed = Vec::from_iter(installed);
        let (mut runtime_users, mut sources) = (HashSet::new(), HashSet::new());
        for entry in &installed {
            if catalogue.uses_gpu_runtime(entry.name, entry.names_in(DEPENDS)) {
                runtime_users.insert(entry.name);
            }
            if catalogue.is_gpu_package_by_name(entry.name, entry.names_in(DEPENDS)) {
                sources.insert(entry.source());
            }
        }
        let (mut certain, mut possible) = (HashSet::new(), HashSet::new());
        for entry in installed {
            if sources.contains(entry.source()) {
                certain.insert(entry.name);
            } else if entry.names_in(DEPENDS).any(|name| runtime_users.contains(name))
                || lists_device_code(root, entry, catalogue)
            {
                possible.insert(entry.name);
            }
        }
        GpuPackages { certain, possible }
    }
}

fn lists_device_code(root: &Path, entry: &Entry, catalogue: &Catalogue) -> bool {
    let list = list_of(root, entry.name, entry.get("Architecture").unwrap_or_default());
    let paths = limits::NAMES.read_file(&list).unwrap_or_default();
    let telling = catalogue.patterns(List::SweepPaths);
    lossy(&paths).lines().any(|path| telling.matches(path.trim_start_matches('/')))
}
