//! The stack packages of a Debian suite: known from its index, and fetched when they are needed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use super::apt::{self, Apt, Source};
use super::changes::Listing;
use super::reader::{PackageFile, Reader};
use super::{Progress, cache};
use crate::error::{Error, InFile};
use crate::facts::Package;
use crate::formats::{Fault, control};
use crate::policy::Catalogue;
use crate::scratch::Folder;
use crate::words::{counted, without_credentials};

const POLL: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub struct Suite {
    pub name: String,
    pub architectures: Vec<String>,
    pub mirror: Option<String>,
    pub keyring: Option<PathBuf>,
}

pub struct Archive {
    suite: String,
    states: Vec<Apt>,
    /// By SHA-256: the state that lists a package, and its size. A package leaves when it is fetched.
    offers: HashMap<String, (usize, u64)>,
}

impl Archive {
    /// Gives the stack packages, unread. Without architectures, it takes the system's own.
    pub fn open(
        suite: &Suite,
        catalogue: &Catalogue,
        reader: &Reader,
    ) -> Result<(Archive, Vec<Package>), Error> {
        let refusal = |cause: String| {
            Error::new(format!("suite {}", suite.name), without_credentials(&cause))
        };
        let mirror =
            suite.mirror.as_deref().map_or_else(apt::system_mirror, as_uri).map_err(refusal)?;
        let keyring =
            suite.keyring.as_deref().map(|path| path.canonicalize().in_file(path)).transpose()?;
        let mut architectures = suite.architectures.clone();
        if architectures.is_empty() {
            architectures.push(apt::native_architecture().map_err(refusal)?);
        }
        // Two runs that lock their states in the same order cannot wait for each other.
        architectures.sort();
        architectures.dedup();
        let mut archive =
            Archive { suite: suite.name.clone(), states: Vec::new(), offers: HashMap::new() };
        let mut packages = Vec::new();
        for architecture in &architectures {
            reader
                .progress
                .begin(&format!("Fetching the index of {} for {architecture}", suite.name), 0);
            let source = Source {
                mirror: &mirror,
                suite: &suite.name,
                architecture,
                keyring: keyring.as_deref(),
            };
            let listed = archive.add_index(&source, catalogue, reader);
            reader.progress.end();
            packages.extend(listed.map_err(refusal)?);
        }
        Ok((archive, packages))
    }

    fn add_index(
        &mut self,
        source: &Source,
        catalogue: &Catalogue,
        reader: &Reader,
    ) -> Result<Vec<Package>, String> {
        // Each goes into a line of apt's sources, where these characters would add options.
        if let Some(word) = [source.mirror, source.suite, source.architecture].iter().find(|word| {
            word.is_empty()
                || word.contains(|c: char| c.is_whitespace() || "#\"".contains(c))
                || word.starts_with('[')
                || word.ends_with(']')
        }) {
            return Err(format!("`{word}` cannot stand in apt's sources"));
        }
        let apt = Apt::new(source, reader.cache.as_ref())
            .map_err(|cause| format!("cannot make a folder for apt: {cause}"))?;
        let index = apt.index()?;
        if index.trim().is_empty() {
            return Err(format!("it has no package for the architecture {}", source.architecture));
        }
        let damaged = |fault: Fault| format!("its index is damaged: {fault}");
        let mut packages = Vec::new();
        for stanza in control::parse_index(&index, |name| catalogue.component_of(name).is_some())
            .map_err(damaged)?
        {
            let sha256 = stanza.require("SHA256").map_err(damaged)?.to_ascii_lowercase();
            let size = stanza.get("Size").and_then(|size| size.parse().ok()).unwrap_or_default();
            // A package for all architectures is in the index of each.
            if !self.offers.contains_key(&sha256) {
                self.offers.insert(sha256.clone(), (self.states.len(), size));
                packages.push(Package {
                    sha256: Some(sha256),
                    ..Package::from_fields(|name| stanza.get(name)).map_err(damaged)?
                });
            }
        }
        self.states.push(apt);
        Ok(packages)
    }

    /// Reads those of `wanted` that this archive lists and has not been asked for before.
    pub fn fetch<'p>(
        &mut self,
        wanted: impl IntoIterator<Item = &'p Package>,
        reader: &Reader,
    ) -> Vec<Result<Package, Error>> {
        let mut results = Vec::new();
        let mut downloads: Vec<Vec<(&Package, Listing)>> = vec![Vec::new(); self.states.len()];
        for package in wanted {
            let Some((sha256, (state, size))) =
                package.sha256.as_ref().and_then(|sum| self.offers.remove_entry(sum))
            else {
                continue;
            };
            match reader.cache.as_ref().and_then(|cache| cache.get(&sha256)) {
                Some(cached) => results.push(Ok(cached)),
                None => downloads[state]
                    .push((package, Listing { size, sha256, by: "the index".to_owned() })),
            }
        }
        for (apt, packages) in
            self.states.iter().zip(downloads).filter(|(_, packages)| !packages.is_empty())
        {
            match Folder::new() {
                Ok(folder) => {
                    results.extend(self.download_and_read(apt, &packages, folder.path(), reader))
                }
                Err(cause) => results.push(Err(Error::new(
                    format!("suite {}", self.suite),
                    format!("cannot make a temporary folder: {cause}"),
                ))),
            }
        }
        results
    }

    fn download_and_read(
        &self,
        apt: &Apt,
        packages: &[(&Package, Listing)],
        folder: &Path,
        reader: &Reader,
    ) -> Vec<Result<Package, Error>> {
        let names: Vec<String> = packages
            .iter()
            .map(|(package, _)| format!("{}={}", package.name, package.version))
            .collect();
        reader.progress.begin(
            &format!("Downloading {}", counted(names.len(), "package")),
            packages.iter().map(|(_, listing)| listing.size).sum(),
        );
        let downloaded = watch(folder, &reader.progress, || apt.download(&names, folder));
        reader.progress.end();
        let arrived = cache::newest_first(folder);
        let file = |(package, listing): &(&Package, Listing)| {
            let is_it = |path: &&PathBuf| {
                path.file_name().is_some_and(|name| {
                    name.as_encoded_bytes().starts_with(format!("{}_", package.name).as_bytes())
                })
            };
            let path = arrived.iter().map(|(path, _)| path).find(is_it);
            PackageFile {
                path: path.cloned().unwrap_or_else(|| folder.join(package.file_name())),
                listings: vec![listing.clone()],
            }
        };
        let files: Vec<PackageFile> = packages.iter().map(file).collect();
        let refusal = |package: &Package, error: Error| {
            let cause = downloaded
                .as_ref()
                .err()
                .map_or(error.message, |complaint| without_credentials(complaint));
            Error::new(format!("{} from suite {}", package.file_name(), self.suite), cause)
        };
        reader
            .read_all(&files)
            .into_iter()
            .zip(packages)
            .map(|(read, (package, _))| read.map_err(|error| refusal(package, error)))
            .collect()
    }
}

/// A mirror may be given as a folder.
fn as_uri(mirror: &str) -> Result<String, String> {
    if mirror.contains(':') && !Path::new(mirror).is_dir() {
        return Ok(mirror.to_owned());
    }
    let folder =
        Path::new(mirror).canonicalize().map_err(|cause| format!("mirror {mirror}: {cause}"))?;
    Ok(format!("file:{}", folder.display()).replace('%', "%25").replace(' ', "%20"))
}

/// Reports the growth of `folder` while `download` runs.
fn watch<T: Send>(
    folder: &Path,
    progress: &dyn Progress,
    download: impl FnOnce() -> T + Send,
) -> T {
    thread::scope(|scope| {
        let running = scope.spawn(download);
        let mut reported = 0;
        while !running.is_finished() {
            let bytes: u64 = cache::newest_first(folder).iter().map(|(_, size)| size).sum();
            progress.advance(bytes.saturating_sub(reported));
            reported = reported.max(bytes);
            thread::sleep(POLL);
        }
        running.join().unwrap_or_else(|cause| std::panic::resume_unwind(cause))
    })
}
