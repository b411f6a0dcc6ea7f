//! The packages of an audit, each with its place in the OpenCL stack.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Closure, Inventory, Package, Pin, StoredModule, pins};
use crate::formats::Major;
use crate::formats::architecture::ALL;
use crate::formats::relations::{Alternative, compare_versions};
use crate::policy::{Catalogue, Component, Kind, List};

pub struct Stack<'a> {
    pub inventory: &'a Inventory,
    pub catalogue: &'a Catalogue,
    pub members: Vec<Member<'a>>,
    /// Those of the packages, or `all` if no package has another.
    pub architectures: Vec<&'a str>,
    /// The members that have or provide each name: subjects first, then the newest.
    by_name: HashMap<&'a str, Vec<usize>>,
}

pub struct Member<'a> {
    pub index: usize,
    pub package: &'a Package,
    pub is_subject: bool,
    /// A context package from another version of a subject's source, which the upload will replace.
    pub is_superseded: bool,
    pub component: Option<&'a Component>,
    pub pins: Vec<Pin>,
    /// The major that it links, or else declares. The producer of bitcode is no pin.
    pub major: Option<Major>,
}

impl<'a> Stack<'a> {
    pub fn new(inventory: &'a Inventory, catalogue: &'a Catalogue) -> Self {
        let uploads: HashSet<_> = inventory
            .subjects
            .iter()
            .map(|package| (&package.source, &package.architecture))
            .collect();
        let versions: HashSet<_> = inventory
            .subjects
            .iter()
            .map(|package| (&package.source, &package.source_version))
            .collect();
        let member = |(index, package): (usize, &'a Package)| {
            let component = catalogue.component_of(&package.name);
            let pins = pins::of(package, catalogue);
            Member {
                index,
                package,
                is_subject: index < inventory.subjects.len(),
                is_superseded: uploads.contains(&(&package.source, &package.architecture))
                    && !versions.contains(&(&package.source, &package.source_version)),
                major: major(&pins, component),
                component,
                pins,
            }
        };
        let members: Vec<Member> =
            inventory.subjects.iter().chain(&inventory.context).enumerate().map(member).collect();
        let named: BTreeSet<&str> = members
            .iter()
            .map(|member| member.package.architecture.as_str())
            .filter(|name| *name != ALL)
            .collect();
        let architectures = if named.is_empty() { vec![ALL] } else { named.into_iter().collect() };
        Stack { inventory, catalogue, by_name: index_by_name(&members), members, architectures }
    }

    pub fn subjects(&self) -> &[Member<'a>] {
        &self.members[..self.inventory.subjects.len()]
    }

    /// The closure of `root` on each architecture where it can be installed.
    pub fn closures_of(&'a self, root: &'a Member<'a>) -> impl Iterator<Item = Closure<'a>> {
        let installable = self.architectures.iter().filter(|architecture| root.is_on(architecture));
        installable.map(move |architecture| Closure::new(self, root, architecture))
    }

    /// The members that have or provide the name, whatever their version.
    pub(super) fn named(
        &self,
        wanted: &Alternative,
        architecture: &str,
    ) -> impl Iterator<Item = &Member<'a>> {
        let indices = self.by_name.get(wanted.name()).into_iter().flatten();
        indices.map(|&index| &self.members[index]).filter(move |member| member.is_on(architecture))
    }

    pub fn device_code(&self, member: &Member<'a>) -> impl Iterator<Item = &'a StoredModule> {
        member
            .package
            .contents()
            .modules
            .iter()
            .filter(|module| self.catalogue.is_device(module.triple()))
    }

    /// Whether it is LLVM itself, or another package from LLVM's source.
    pub fn is_built_with_llvm_itself(&self, member: &Member) -> bool {
        self.catalogue.patterns(List::ToolchainSources).matches(&member.package.source)
    }
}

impl Member<'_> {
    pub fn name(&self) -> &str {
        &self.package.name
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.component.is_some_and(|component| component.kind == kind)
    }

    pub fn is_on(&self, architecture: &str) -> bool {
        [architecture, ALL].contains(&self.package.architecture.as_str())
    }
}

fn major(pins: &[Pin], component: Option<&Component>) -> Option<Major> {
    // A toolchain package is what its name says, and may use another major on purpose.
    let is_toolchain = component.is_some_and(|component| component.kind == Kind::Toolchain);
    let named = pins.iter().filter(|pin| is_toolchain && pin.origin == pins::Origin::Name);
    named.chain(pins).find_map(Pin::only_major).or_else(|| {
        // Only alternatives are left. They decide if one major meets them all, or if none does.
        let common =
            pins.iter().map(|pin| pin.majors.clone()).reduce(|common, next| &common & &next)?;
        common.last().or(pins[0].majors.last()).copied().filter(|_| common.len() <= 1)
    })
}

fn index_by_name<'a>(members: &[Member<'a>]) -> HashMap<&'a str, Vec<usize>> {
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    for member in members {
        let package = member.package;
        for name in package.provides().map(Alternative::name).chain([package.name.as_str()]) {
            by_name.entry(name).or_default().push(member.index);
        }
    }
    for indices in by_name.values_mut() {
        indices.sort_by(|&left, &right| {
            let (left, right) = (&members[left], &members[right]);
            right
                .is_subject
                .cmp(&left.is_subject)
                .then_with(|| compare_versions(&right.package.version, &left.package.version))
                .then(right.package.is_read().cmp(&left.package.is_read()))
        });
    }
    by_name
}
