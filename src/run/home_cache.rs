//! What a driver keeps in `~/.cache`. Without it, rusticl converts libclc at each start, for some seconds.

use std::fs;
use std::path::Path;
use std::sync::OnceLock;

use super::watch::size_of;
use super::workshop::Part;
use crate::limits::HOME_CACHE;

/// Where a script sees it.
pub const PLACE: &str = "/tmp/.cache";

/// That of the first run in a root that left any. Each later run gets a copy.
#[derive(Default)]
pub struct HomeCache(OnceLock<Part>);

impl HomeCache {
    pub fn get(&self) -> Option<&Path> {
        self.0.get().map(Part::path)
    }

    /// A large one is not kept, since it would take a script's room in /tmp.
    pub fn offer(&self, left: Part) {
        let has_files = fs::read_dir(left.path()).is_ok_and(|mut it| it.next().is_some());
        if has_files && HOME_CACHE.check(size_of(left.path())).is_ok() {
            self.0.get_or_init(|| left);
        }
    }
}
