//! Makes apt install the very versions that the rules judged.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ptr;

use super::Probing;
use crate::formats::packaging::architecture::ALL;
use crate::input::archive::{Resolver, Version};
use crate::resolve::Closure;
use crate::run::Site;
use crate::stack::Member;

/// An architecture, and the versions that apt must take.
type Choice = (String, Vec<Version>);

pub struct Sites<'p> {
    probing: &'p Probing<'p>,
    /// For each closure, by its address.
    choices: BTreeMap<usize, Result<Choice, String>>,
    resolvers: BTreeMap<Choice, OnceCell<Result<Resolver, String>>>,
}

impl<'p> Sites<'p> {
    /// The closures of one world share their versions as far as they agree. So they can share roots,
    /// and a probe's tools come from the upload if that has them.
    pub fn new(closures: &[&Closure], probing: &'p Probing<'p>) -> Self {
        let world_of = |it: &Closure| (ptr::from_ref(it.stack).addr(), it.architecture.to_owned());
        let mut shared: BTreeMap<_, BTreeMap<String, Version>> = BTreeMap::new();
        for closure in closures {
            let versions = shared.entry(world_of(closure)).or_insert_with(|| {
                let is_given = |it: &&Member| {
                    (it.is_subject || it.package.listed.is_none()) && !it.package.is_earlier_build
                };
                let given = closure
                    .stack
                    .packages()
                    .iter()
                    .filter(|it| it.is_on(closure.architecture))
                    .filter(is_given);
                given
                    .rev()
                    .filter_map(|it| version_of(it, closure).ok()?)
                    .map(|it| (it.name.clone(), it))
                    .collect()
            });
            for version in own_versions(closure).into_iter().flatten() {
                versions.entry(version.name.clone()).or_insert(version);
            }
        }
        let choice = |closure: &Closure| {
            let mut versions = shared[&world_of(closure)].clone();
            versions
                .extend(own_versions(closure)?.into_iter().rev().map(|it| (it.name.clone(), it)));
            Ok((closure.architecture.to_owned(), versions.into_values().collect()))
        };
        let choices =
            BTreeMap::from_iter(closures.iter().map(|&it| (ptr::from_ref(it).addr(), choice(it))));
        let resolvers =
            choices.values().flatten().map(|it: &Choice| (it.clone(), OnceCell::new())).collect();
        Sites { probing, choices, resolvers }
    }

    /// `closure` is one of those that it was made with.
    pub fn of<'s, 'a: 's>(&'s self, closure: &Closure<'a>) -> Result<Site<'s>, String> {
        match self.probing.installed {
            Some(_) if closure.root.package.sha256.is_some() => {
                Err("it is not the installed package; leave out --installed and give --suite"
                    .to_owned())
            }
            Some(root) => Ok(Site::Installed(root, closure.architecture)),
            None => self.resolver(closure).map(Site::Archive),
        }
    }

    pub fn resolver(&self, closure: &Closure) -> Result<&Resolver, String> {
        let choice @ (architecture, versions) =
            self.choices[&ptr::from_ref(closure).addr()].as_ref()?;
        let make = || {
            let mut archives = self.probing.archives.iter();
            let archive =
                archives.find(|it| [&it.architecture, ALL].contains(&architecture.as_str()));
            archive
                .ok_or_else(|| format!("no suite was read for {architecture}"))?
                .resolver(versions.clone())
        };
        self.resolvers[choice].get_or_init(make).as_ref().map_err(String::clone)
    }
}

fn own_versions(closure: &Closure) -> Result<Vec<Version>, String> {
    let members = closure.members().filter(|it| !it.is_unmet());
    members.filter_map(|it| version_of(it, closure).transpose()).collect()
}

/// `None` for one that apt would take by itself.
fn version_of(member: &Member, closure: &Closure) -> Result<Option<Version>, String> {
    let package = &member.package;
    let file = match &package.listed {
        Some(listed) if listed.is_preferred && !member.is_subject => return Ok(None),
        Some(_) => None,
        None => {
            let file = package.sha256.as_ref().and_then(|it| closure.stack.inventory.files.get(it));
            Some(
                file.cloned()
                    .ok_or_else(|| format!("the file of {} was not given", package.name))?,
            )
        }
    };
    Ok(Some(Version { name: package.name.clone(), version: package.version.clone(), file }))
}
