//! What a driver keeps in `~/.cache`. Without it, rusticl converts libclc at each start, for some seconds.

use std::fs;
use std::path::Path;
use std::sync::OnceLock;

use super::watch::size_of;
use super::workshop::Part;

/// Where a script sees it.
pub const PLACE: &str = "/tmp/.cache";
/// A larger one would take a script's room in /tmp.
const MOST_BYTES: u64 = 64 << 20;

/// That of the first run in a root that left any. Each later run gets a copy.
#[derive(Default)]
pub struct HomeCache(OnceLock<Part>);

impl HomeCache {
    pub fn get(&self) -> Option<&Path> {
        self.0.get().map(Part::path)
    }

    pub fn offer(&self, left: Part) {
        let has_files = fs::read_dir(left.path()).is_ok_and(|mut it| it.next().is_some());
        if has_files && size_of(left.path()) <= MOST_BYTES {
            self.0.get_or_init(|| left);
        }
    }
}
