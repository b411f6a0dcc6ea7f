//! The view of the packages that rules have: their roles, majors and dependencies.
//! Whatever is read through it and is incomplete is recorded in its [`Ledger`].

pub mod flags;
mod ledger;
mod member;
mod path_index;
mod pins;
pub mod source_pins;
mod wanted;

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

pub use self::ledger::{Account, Answer, Kept, Ledger, Miss, Question};
pub use self::member::Member;
pub use self::path_index::{MERGED_INTO_USR, PathIndex, merged};
pub use self::pins::{Origin, Pin, majors_of_alternatives};
pub use self::source_pins::llvm_packages;
pub use self::wanted::{Listings, Wanted};
use crate::facts::{Inventory, Package, SuiteRead};
use crate::formats::packaging::architecture::ALL;
use crate::formats::packaging::relations::Alternative;
use crate::graph::{Edge, Graph, walk};
pub use crate::policy::ICD;
use crate::policy::{Catalogue, List, Role};

/// For each package that cannot be installed, the dependency that nothing installable meets.
pub type Uninstallable<'a> = HashMap<usize, &'a Edge<'a>>;

pub struct Stack<'a> {
    pub catalogue: &'a Catalogue,
    pub ledger: Rc<Ledger>,
    pub inventory: &'a Inventory,
    pub graph: Graph<'a>,
    /// One for each node of the graph.
    pub members: Vec<Member<'a>>,
    /// The view with the other versions of these packages. What those had and these lack is lost.
    pub former: Option<&'a Stack<'a>>,
    paths: OnceCell<PathIndex<'a>>,
    /// By architecture.
    pub uninstallable: OnceCell<HashMap<&'a str, Uninstallable<'a>>>,
    gpu_sources: OnceCell<HashSet<&'a str>>,
}

impl<'a> Stack<'a> {
    pub fn new(inventory: &'a Inventory, catalogue: &'a Catalogue) -> Self {
        let (subjects, context) =
            (inventory.subjects.iter().collect(), inventory.context.iter().collect());
        Stack::of(subjects, context, inventory, catalogue, Rc::default())
    }

    /// A view of other packages, which records in the same ledger.
    pub fn with(&self, subjects: Vec<&'a Package>, context: Vec<&'a Package>) -> Self {
        Stack::of(subjects, context, self.inventory, self.catalogue, Rc::clone(&self.ledger))
    }

    pub fn of(
        subjects: Vec<&'a Package>,
        context: Vec<&'a Package>,
        inventory: &'a Inventory,
        catalogue: &'a Catalogue,
        ledger: Rc<Ledger>,
    ) -> Self {
        let uploads: HashSet<_> =
            subjects.iter().map(|it| (&it.source, &it.architecture)).collect();
        let versions: HashSet<_> =
            subjects.iter().map(|it| (&it.source, &it.source_version)).collect();
        let graph = Graph::new(subjects, context, &inventory.suites);
        let mut members = Vec::new();
        for &package in &graph.packages {
            let mut member = Member::of(members.len(), package, catalogue, &ledger);
            let is_uploaded_anew = uploads.contains(&(&package.source, &package.architecture))
                && !versions.contains(&(&package.source, &package.source_version));
            member.is_subject = member.index < graph.subjects;
            member.is_dropped = !member.is_subject
                && inventory.baseline.dropped.contains(&package.name)
                && !inventory.baseline.leaves_alone(package);
            member.is_superseded = is_uploaded_anew
                || member.is_dropped
                || package.is_earlier_build
                || package.listed.as_ref().is_some_and(|it| !it.is_newest);
            members.push(member);
        }
        for unmet in &graph.unmet {
            members.push(Member::unmet(members.len(), unmet, catalogue, &ledger));
        }
        Stack {
            catalogue,
            ledger,
            inventory,
            graph,
            members,
            former: None,
            paths: OnceCell::new(),
            uninstallable: OnceCell::new(),
            gpu_sources: OnceCell::new(),
        }
    }

    pub fn subjects(&self) -> &[Member<'a>] {
        &self.members[..self.graph.subjects]
    }

    /// The subjects, then the context.
    pub fn packages(&self) -> &[Member<'a>] {
        &self.members[..self.graph.packages.len()]
    }

    /// To build another view from, or a summary. Rules read a package through its member.
    pub fn package_of(&self, member: &Member) -> &'a Package {
        self.graph.packages[member.index]
    }

    /// Whether a suite's Contents index can be asked in place of a download.
    pub fn has_contents(&self) -> bool {
        self.inventory.why_no_contents.is_none()
    }

    /// Whether it is known which packages of the suites have these paths. If not, Contents is asked.
    pub fn knows_owners_of(&self, paths: &[&str], architecture: &str) -> bool {
        let index = self.inventory.file_indexes.get(architecture);
        let is_known = self.suites().is_empty()
            || paths.iter().all(|path| index.is_some_and(|it| it.asked.contains(*path)));
        if !is_known {
            let keys = paths.iter().map(|&it| it.to_owned()).collect();
            self.ledger.ask(Question { architecture: architecture.to_owned(), keys });
        }
        is_known
    }

    pub fn is_in_contents(&self, member: &Member) -> bool {
        member
            .package
            .listed
            .as_ref()
            .is_some_and(|listed| self.suites().iter().any(|it| it.name == listed.suite))
    }

    pub fn architectures(&self) -> &[&'a str] {
        &self.graph.architectures
    }

    pub fn suites(&self) -> &'a [SuiteRead] {
        &self.inventory.suites
    }

    /// The packages that have or provide the name, whatever their version.
    pub fn named(&self, name: &str, architecture: &str) -> Vec<&Member<'a>> {
        self.graph.named(name, architecture).into_iter().map(|index| &self.members[index]).collect()
    }

    /// The packages that could be installed for `wanted`.
    pub fn meeting(&self, wanted: &Alternative, architecture: &str) -> Vec<&Member<'a>> {
        self.graph
            .meeting(wanted, architecture)
            .into_iter()
            .map(|index| &self.members[index])
            .collect()
    }

    /// The member that is this very package.
    pub fn member_for(&self, package: &Package) -> Option<&Member<'a>> {
        self.graph.node_of(package).map(|index| &self.members[index])
    }

    /// The member for a package of another view. The baseline has its own copy of an old package.
    pub fn same_as(&self, package: &Package) -> Option<&Member<'a>> {
        let mut namesakes =
            self.graph.having(&package.name).iter().map(|&index| &self.members[index]);
        self.member_for(package).or_else(|| namesakes.find(|it| *it.package == package.control))
    }

    /// The package of that name which apt prefers.
    pub fn namesake(&self, name: &str, architecture: &str) -> Option<&Member<'a>> {
        self.named(name, architecture).into_iter().find(|it| it.name() == name)
    }

    /// The architecture of this view that stands for one of another view.
    pub fn view_for(&self, architecture: &str) -> Option<&'a str> {
        let mut own = self.architectures().iter().copied();
        own.clone()
            .find(|it| *it == architecture)
            .or_else(|| own.find(|it| *it == ALL || architecture == ALL))
    }

    /// The indices of what the subjects pull in, short of what the toolchain does.
    pub fn pulled_in_by_subjects(&self) -> HashSet<usize> {
        let mut all = HashSet::new();
        for architecture in self.architectures() {
            all.extend(walk(0..self.graph.subjects, |index| {
                let edges = self
                    .graph
                    .edges(index, architecture)
                    .iter()
                    .filter(|_| !self.members[index].is(Role::Toolchain));
                edges
                    .filter_map(|edge| {
                        edge.options
                            .iter()
                            .map(|it| it.node)
                            .find(|&it| !self.members[it].is_unmet())
                    })
                    .collect()
            }));
        }
        all
    }

    /// Whether every system has it: it is Essential, or an Essential package depends on it.
    pub fn is_essential(&self, name: &str, architecture: &str) -> bool {
        let essential = self.packages().iter().filter(|it| it.package.is_essential());
        let first_choices = |from| {
            self.graph.edges(from, architecture).iter().map(|it| it.options[0].node).collect()
        };
        walk(essential.map(|it| it.index), first_choices)
            .any(|index| self.members[index].name() == name)
    }

    /// Whether it is LLVM itself, or another package from LLVM's source.
    pub fn is_built_with_llvm_itself(&self, member: &Member) -> bool {
        self.catalogue.patterns(List::ToolchainSources).matches(&member.package.source)
    }

    /// Whether it or another package of its source has a role, is a GPU runtime or uses one, or
    /// holds device code. A package that is only listed is judged by its relations.
    pub fn is_gpu_package(&self, member: &Member) -> bool {
        let sources = self.gpu_sources.get_or_init(|| {
            let mut sources = HashSet::new();
            let former = self.former.map_or(&[][..], Stack::subjects);
            for (stack, members) in [(self, self.packages()), (self.former.unwrap_or(self), former)]
            {
                for member in members {
                    let source = stack.package_of(member).source.as_str();
                    if !sources.contains(source)
                        && self.ledger.unrecorded(|| self.shows_gpu(member))
                    {
                        sources.insert(source);
                    }
                }
            }
            sources
        });
        sources.contains(member.package.source.as_str())
            || (!member.is_base && self.shows_gpu(member))
    }

    /// As [`Self::is_gpu_package`], without regard to the other packages of its source.
    pub fn shows_gpu(&self, member: &Member) -> bool {
        let is_runtime = |name: &str| self.catalogue.is_gpu_runtime(name);
        let has_code = || !member.device_code().is_empty();
        let links_runtime =
            || member.binaries().iter().flat_map(|it| &it.elf.needed).any(|name| is_runtime(name));
        let dependencies = member.package.depends_on().map(Alternative::name);
        let in_control = member.role.is_some()
            || self.catalogue.is_gpu_package_by_name(member.name(), dependencies);
        let in_files = || {
            self.ledger.search(|| (has_code() || links_runtime()).then_some(())).found().is_some()
        };
        in_control || (member.is_read() && in_files())
    }

    pub fn path_index(&self) -> &PathIndex<'a> {
        self.paths.get_or_init(|| PathIndex::new(self))
    }
}
