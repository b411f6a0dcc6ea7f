//! The OpenCL view of the dependency graph: each package's role and LLVM major.

mod closure;
pub mod flags;
mod libraries;
mod needs;
mod pins;
pub mod source_pins;

use std::collections::{BTreeSet, HashSet};

pub use self::closure::Closure;
pub use self::libraries::Library;
pub use self::needs::Need;
pub use self::pins::{Origin, Pin, majors_of_alternatives};
pub use self::source_pins::llvm_packages;
use crate::facts::{BitcodeModule, Inventory, Package, is_icd};
use crate::formats::Major;
use crate::formats::device::bitcode::Module;
use crate::graph::Graph;
use crate::policy::{Catalogue, Component, List, Role};

/// The virtual package of every OpenCL driver.
pub const ICD: &str = "opencl-icd";

pub struct Stack<'a> {
    pub inventory: &'a Inventory,
    pub catalogue: &'a Catalogue,
    pub graph: Graph<'a>,
    /// In the order of the graph's packages.
    pub members: Vec<Member<'a>>,
}

pub struct Member<'a> {
    pub index: usize,
    pub package: &'a Package,
    pub is_subject: bool,
    /// A context package that an upload or a newer version in its suite replaces.
    pub is_superseded: bool,
    pub component: Option<&'a Component>,
    pub role: Option<Role>,
    pub pins: Vec<Pin>,
    /// The major that it links, or else declares. The producer of bitcode is no pin.
    pub major: Option<Major>,
}

impl<'a> Stack<'a> {
    pub fn new(inventory: &'a Inventory, catalogue: &'a Catalogue) -> Self {
        let graph = Graph::new(inventory);
        let subjects = || inventory.subjects.iter();
        let uploads: HashSet<_> = subjects().map(|it| (&it.source, &it.architecture)).collect();
        let versions: HashSet<_> = subjects().map(|it| (&it.source, &it.source_version)).collect();
        let member = |(index, &package): (usize, &&'a Package)| {
            let (component, role) = place_in_stack(package, catalogue);
            let pins = pins::of(package, catalogue);
            let is_uploaded_anew = uploads.contains(&(&package.source, &package.architecture))
                && !versions.contains(&(&package.source, &package.source_version));
            Member {
                index,
                package,
                is_subject: index < inventory.subjects.len(),
                is_superseded: is_uploaded_anew
                    || package.listed.as_ref().is_some_and(|it| !it.is_newest),
                major: major(&pins, role),
                component,
                role,
                pins,
            }
        };
        let members = graph.packages.iter().enumerate().map(member).collect();
        Stack { inventory, catalogue, graph, members }
    }

    pub fn subjects(&self) -> &[Member<'a>] {
        &self.members[..self.inventory.subjects.len()]
    }

    /// Each distinct module for a GPU or SPIR, with the places that hold it.
    pub fn device_bitcode(&self, member: &Member<'a>) -> Vec<(&'a Module, Vec<&'a BitcodeModule>)> {
        let mut groups = member.package.contents().distinct_bitcode();
        groups.retain(|(code, _)| self.catalogue.is_device(code.triple()));
        groups
    }

    /// How many of its modules, bitcode or SPIR-V, are device code.
    pub fn device_modules(&self, member: &Member<'a>) -> usize {
        let bitcode: usize =
            self.device_bitcode(member).iter().map(|(_, places)| places.len()).sum();
        bitcode + member.package.contents().spirv.len()
    }

    pub fn has_device_code(&self, member: &Member<'a>) -> bool {
        self.device_modules(member) + member.package.contents().code_objects.len() > 0
    }

    /// The processors of its code objects.
    pub fn gpu_targets(&self, member: &Member) -> BTreeSet<String> {
        let objects = member.package.contents().code_objects.iter();
        objects.map(|object| self.catalogue.targets.processor_of(object)).collect()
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

    pub fn is(&self, role: Role) -> bool {
        self.role == Some(role)
    }

    /// Whether it hands bitcode to an LLVM.
    pub fn reads_bitcode(&self) -> bool {
        self.is(Role::Driver) || self.is(Role::Compiler)
    }

    pub fn is_on(&self, architecture: &str) -> bool {
        self.package.is_on(architecture)
    }

    pub fn has_source_of(&self, other: &Member) -> bool {
        self.package.source == other.package.source
    }
}

/// By its name if the policy knows that, and else by what it holds.
fn place_in_stack<'a>(
    package: &Package,
    catalogue: &'a Catalogue,
) -> (Option<&'a Component>, Option<Role>) {
    let contents = package.contents();
    let has_icd = contents.paths().any(is_icd) || package.provides().any(|it| it.name() == ICD);
    let by_content = || {
        let holds = |component: &&Component| {
            !component.ships.is_empty()
                && (!has_icd || component.kind == Role::Driver)
                && contents.files.iter().any(|path| component.ships.matches(path))
        };
        catalogue.components.iter().filter(holds).min_by_key(|component| component.kind)
    };
    let component = catalogue.component_of(&package.name).or_else(by_content);
    (component, if has_icd { Some(Role::Driver) } else { component.map(|it| it.kind) })
}

fn major(pins: &[Pin], role: Option<Role>) -> Option<Major> {
    // A toolchain package is what its name says, and may use another major on purpose.
    let named =
        pins.iter().filter(|pin| role == Some(Role::Toolchain) && pin.origin == Origin::Name);
    named.chain(pins).find_map(Pin::only_major).or_else(|| {
        // Only alternatives are left. They decide if one major meets them all, or if none does.
        let common =
            pins.iter().map(|pin| pin.majors.clone()).reduce(|common, next| &common & &next)?;
        common.last().or(pins[0].majors.last()).copied().filter(|_| common.len() <= 1)
    })
}
