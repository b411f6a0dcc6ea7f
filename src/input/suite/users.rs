//! The reverse dependencies of a package in a suite's index, at any depth.

use std::collections::{HashMap, HashSet};

use crate::facts::{DEPENDS, PROVIDES, Users};
use crate::formats::packaging::index::{Entry, Index};
use crate::graph::walk;
use crate::limits::{DIRECT_USERS, FEW_USERS};
use crate::policy::{Catalogue, Role};

pub struct ReverseIndex<'a> {
    entries: Vec<Entry<'a>>,
    /// The positions of the entries that depend on each name.
    by_name: HashMap<&'a str, Vec<usize>>,
}

impl<'a> ReverseIndex<'a> {
    pub fn new(indexes: &[Index<'a>]) -> Self {
        let entries = Vec::from_iter(indexes.iter().flat_map(|index| &index.entries).copied());
        let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
        for (position, entry) in entries.iter().enumerate() {
            entry
                .names_in(DEPENDS)
                .for_each(|name| by_name.entry(name).or_default().push(position));
        }
        ReverseIndex { entries, by_name }
    }

    /// All are chosen if they are few. Otherwise the direct ones are, and those further away that are
    /// most likely to use the package by themselves.
    pub fn add_users_of(&self, name: &str, catalogue: &Catalogue, users: &mut Users) {
        let own =
            Vec::from_iter((0..self.entries.len()).filter(|&it| self.entries[it].name == name));
        let is_foreign = |user: &usize| {
            own.iter().all(|&it| self.entries[it].source() != self.entries[*user].source())
        };
        let all =
            Vec::from_iter(walk(own.iter().copied(), |it| self.direct(it)).filter(is_foreign));
        let direct = HashSet::<usize>::from_iter(own.iter().flat_map(|&it| self.direct(it)));

        let is_toolchain = catalogue.role_of(name) == Some(Role::Toolchain);
        let is_chosen = |position: usize| {
            let user = &self.entries[position];
            FEW_USERS.check(all.len()).is_ok()
                || (direct.contains(&position) && DIRECT_USERS.check(direct.len()).is_ok())
                || (name.ends_with("-dev") && user.name.ends_with("-dev"))
                || (!is_toolchain
                    && catalogue.is_gpu_package_by_name(user.name, user.names_in(DEPENDS)))
        };
        for &position in &all {
            let names = if is_chosen(position) { &mut users.chosen } else { &mut users.left_out };
            names.insert(self.entries[position].name.to_owned());
        }
    }

    fn direct(&self, position: usize) -> Vec<usize> {
        let entry = &self.entries[position];
        let offered = entry.names_in(PROVIDES).chain([entry.name]);
        offered.filter_map(|name| self.by_name.get(name)).flatten().copied().collect()
    }
}
