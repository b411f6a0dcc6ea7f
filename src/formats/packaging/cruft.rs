//! Cruft: binary packages that a newer version of their source has left behind.

use std::collections::HashMap;

use super::relations::newest;

/// What a binary package says of the build that made it.
#[derive(Clone, Copy)]
pub struct Built<'a> {
    pub source: &'a str,
    pub source_version: &'a str,
    pub architecture: &'a str,
}

/// The newest version of each source on each architecture, since one may lag behind another.
pub struct NewestBuilds<'a>(HashMap<(&'a str, &'a str), &'a str>);

impl<'a> NewestBuilds<'a> {
    pub fn of(packages: impl Iterator<Item = Built<'a>>) -> Self {
        NewestBuilds(newest(packages.map(|it| ((it.source, it.architecture), it.source_version))))
    }

    pub fn is_cruft(&self, package: Built<'a>) -> bool {
        let newest = self.0.get(&(package.source, package.architecture));
        newest.is_some_and(|&it| it != package.source_version)
    }
}
