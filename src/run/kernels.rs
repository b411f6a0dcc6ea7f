//! The kernels that the archive's applications ship, and a few that call all that those call.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Component, Path};

use super::script::INPUTS;
use super::workshop::{Part, Workshop};
use crate::formats::containers::tarball::Entry;
use crate::formats::packaging::deb::Deb;
use crate::formats::{self, lossy};
use crate::input::archive::Resolver;
use crate::input::pool;
use crate::limits;
use crate::policy::{Kernels, builtin_of};

/// A kernel may include any of these.
const EXTENSIONS: [&str; 4] = [".cl", ".h", ".clh", ".inc"];

/// To start a compiler takes about as long as to build so many bytes.
const START: usize = 10_000;

#[derive(Clone)]
pub struct Kernel {
    pub application: String,
    pub package: String,
    /// In its package.
    pub path: String,
    pub options: Vec<String>,
    builtins: BTreeSet<&'static str>,
    size: usize,
}

pub struct Corpus {
    /// Each package's files are in a directory of its name.
    pub files: Part,
    pub kernels: Vec<Kernel>,
}

impl Kernel {
    /// The arguments of a compiler's script.
    pub fn arguments(&self) -> Vec<String> {
        [format!("{INPUTS}/{}/{}", self.package, self.path)]
            .into_iter()
            .chain(self.options.clone())
            .collect()
    }
}

impl Corpus {
    /// Of those packages that the archive has.
    pub fn fetch(
        all: &[Kernels],
        resolver: &Resolver,
        workshop: &Workshop,
    ) -> Result<Self, String> {
        let (files, debs) = (workshop.part()?, workshop.part()?);
        let fetch = |index: usize, _| {
            let (entry, deb) = (&all[index], debs.path().join(format!("{index}.deb")));
            let Some(download) = resolver.download_of(&entry.package) else {
                return Ok(Vec::new());
            };
            workshop.debs.stage(&download, &deb)?;
            unpack(entry, &deb, &files.path().join(&download.name))
                .map_err(|cause| format!("cannot unpack {}: {cause}", entry.package))
        };
        let kernels = pool::run(&vec![0; all.len()], workshop.reader.jobs, fetch)
            .into_iter()
            .collect::<Result<Vec<_>, String>>()?;
        Ok(Corpus { files, kernels: kernels.concat() })
    }

    /// The kernel of each application that calls most builtins for its size, and then others until every
    /// builtin that any kernel calls is among them. The largest come first, since they take longest.
    pub fn selection(&self) -> Vec<&Kernel> {
        let by_application =
            self.kernels.chunk_by(|one, other| one.application == other.application);
        let mut chosen =
            Vec::from_iter(by_application.filter_map(|all| best(all, &BTreeSet::new())));
        let mut covered =
            BTreeSet::from_iter(chosen.iter().flat_map(|it| it.builtins.iter().copied()));
        while let Some(next) =
            best(&self.kernels, &covered).filter(|it| !it.builtins.is_subset(&covered))
        {
            covered.extend(&next.builtins);
            chosen.push(next);
        }
        chosen.sort_by_key(|it| Reverse(it.size));
        chosen
    }

    /// One of each application.
    pub fn smallest(&self) -> Vec<&Kernel> {
        let by_application =
            self.kernels.chunk_by(|one, other| one.application == other.application);
        by_application.filter_map(|all| all.iter().min_by_key(|it| it.size)).collect()
    }
}

/// The one that adds most builtins for the time that it takes to build.
fn best<'k>(all: &'k [Kernel], covered: &BTreeSet<&'static str>) -> Option<&'k Kernel> {
    let gain =
        |it: &Kernel| it.builtins.difference(covered).count() as f64 / (START + it.size) as f64;
    all.iter().max_by(|one, other| gain(one).total_cmp(&gain(other)))
}

/// Writes the package's sources into `directory`, and gives those that define a kernel.
fn unpack(entry: &Kernels, deb: &Path, directory: &Path) -> formats::Result<Vec<Kernel>> {
    let (mut deb, mut kernels) = (Deb::open(BufReader::new(File::open(deb)?))?, Vec::new());
    deb.control(|_, _| Ok(()))?;
    deb.data(1, |path, file| {
        let is_inside = Path::new(&path).components().all(|it| matches!(it, Component::Normal(_)));
        let is_source =
            entry.files.matches(&path) || EXTENSIONS.iter().any(|it| path.ends_with(it));
        let (Entry::File { content, .. }, true) = (file, is_inside && is_source) else {
            return Ok(());
        };
        let (bytes, file) = (limits::TEXT_FILE.read_all(content)?, directory.join(&path));
        fs::create_dir_all(file.parent().unwrap_or(directory))?;
        fs::write(file, &bytes)?;
        let text = lossy(&bytes);
        let defines_a_kernel = words(&text).any(|it| it == "kernel" || it == "__kernel");
        if entry.files.matches(&path) && defines_a_kernel {
            kernels.push(Kernel {
                application: entry.application.clone(),
                package: entry.package.clone(),
                path,
                options: entry.options.clone(),
                builtins: builtins_called_in(&text),
                size: text.len(),
            });
        }
        Ok(())
    })?;
    Ok(kernels)
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_')
}

fn builtins_called_in(text: &str) -> BTreeSet<&'static str> {
    let before_each_parenthesis = text.rsplit('(').skip(1);
    let called = before_each_parenthesis.filter_map(|it| words(it.trim_end()).next_back());
    BTreeSet::from_iter(called).into_iter().filter_map(builtin_of).collect()
}

#[cfg(test)]
mod tests {
    use super::builtins_called_in;

    #[test]
    fn a_builtin_counts_where_it_is_called_and_not_where_its_name_only_occurs() {
        let text = "float step = asin (my_cos(x)) * vload_half4(0, p).x; int length";
        assert_eq!(Vec::from_iter(builtins_called_in(text)), ["asin", "vload_half*"]);
    }
}
