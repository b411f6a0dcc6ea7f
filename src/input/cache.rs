//! Facts kept by the checksum of their package. No failure here stops an audit.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufReader, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;
use std::{env, io};

use sha2::{Digest, Sha256};

use crate::facts::Package;
use crate::saved;
use crate::scan::FACTS_VERSION;
use crate::scan::probes::Plan;
use crate::scratch;

const FACTS: &str = "facts";
const MOST_BYTES: u64 = 512 << 20;

pub struct Cache {
    root: PathBuf,
    /// A digest of all else that shapes facts.
    variant: String,
    /// Of the packages that it held at the first look.
    sizes: OnceLock<HashSet<u64>>,
    has_grown: AtomicBool,
}

impl Cache {
    pub fn open(plan: &Plan) -> Option<Self> {
        let absolute =
            |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let home = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?;
        let variant = checksum(format!("{FACTS_VERSION} {plan:?}").as_bytes());
        let root = home.join("ocl-audit");
        Some(Cache { root, variant, sizes: OnceLock::new(), has_grown: AtomicBool::new(false) })
    }

    pub fn folder(&self, name: &str) -> io::Result<PathBuf> {
        let folder = self.root.join(name);
        fs::create_dir_all(&folder).map(|()| folder)
    }

    fn entry(&self, size: u64, sha256: &str) -> PathBuf {
        let digest = checksum(format!("{sha256} {}", self.variant).as_bytes());
        self.root.join(FACTS).join(format!("{size}.{digest}"))
    }

    /// Whether it is worth hashing a package of this size to look it up.
    pub fn may_hold(&self, size: u64) -> bool {
        let sizes = self.sizes.get_or_init(|| {
            let entries = fs::read_dir(self.root.join(FACTS)).into_iter().flatten().flatten();
            entries.filter_map(|entry| entry.path().file_stem()?.to_str()?.parse().ok()).collect()
        });
        sizes.contains(&size)
    }

    /// An entry is JSON in a zstd frame with a checksum.
    pub fn get(&self, size: u64, sha256: &str) -> Option<Package> {
        let entry = File::open(self.entry(size, sha256)).ok()?;
        let json = BufReader::new(zstd::Decoder::new(&entry).ok()?);
        let package =
            Package::try_from(serde_json::from_reader::<_, saved::Package>(json).ok()?).ok()?;
        let _ = entry.set_modified(SystemTime::now());
        (package.sha256.as_deref() == Some(sha256)).then_some(package)
    }

    pub fn put(&self, size: u64, package: &Package) {
        let compressed = || -> io::Result<Vec<u8>> {
            let mut encoder = zstd::Encoder::new(Vec::new(), 1)?;
            encoder.include_checksum(true)?;
            serde_json::to_writer(BufWriter::new(&mut encoder), &saved::Package::from(package))?;
            encoder.finish()
        };
        if let (Some(sha256), Ok(bytes), Ok(_)) =
            (&package.sha256, compressed(), self.folder(FACTS))
        {
            let _ =
                scratch::write_atomically(&self.entry(size, sha256), |file| file.write_all(&bytes));
            self.has_grown.store(true, Ordering::Relaxed);
        }
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        if *self.has_grown.get_mut() {
            evict(&self.root.join(FACTS), MOST_BYTES);
        }
    }
}

pub fn checksum(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The entries of a folder with their sizes, the most recently used first.
pub fn newest_first(folder: &Path) -> Vec<(PathBuf, u64)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> =
        entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))).collect();
    entries.sort_by_key(|(_, metadata)| Reverse(metadata.modified().ok()));
    entries.into_iter().map(|(path, metadata)| (path, metadata.len())).collect()
}

fn evict(folder: &Path, most_bytes: u64) {
    const DISK_BLOCK: u64 = 4096;
    let mut total = 0;
    for (path, size) in newest_first(folder) {
        total += size.next_multiple_of(DISK_BLOCK);
        if total > most_bytes {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn eviction_keeps_the_most_recently_used() {
        let folder = tempfile::tempdir().unwrap();
        for (name, age) in [("old", 30), ("new", 10), ("middle", 20)] {
            let file = File::create(folder.path().join(name)).unwrap();
            file.set_len(4096).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        }
        evict(folder.path(), 8192);
        assert_eq!(
            ["old", "middle", "new"].map(|name| folder.path().join(name).exists()),
            [false, true, true]
        );
    }
}
