//! The packages of a closure whose contents are not at hand.

use super::libraries::is_named_for;
use super::{Closure, Member};
use crate::graph::{Choice, Edge};
use crate::policy::Role;
use crate::words::joined;

#[derive(Clone)]
pub struct Need<'a> {
    pub name: &'a str,
    /// How to name it to the user.
    pub description: String,
    pub role: Option<Role>,
    /// Its entry in a suite's index, from which it can be fetched.
    pub listed: Option<&'a Member<'a>>,
    /// A suite was read, and lacks it.
    pub is_absent: bool,
}

impl<'a> Need<'a> {
    /// `None` if the member has been read.
    pub fn of(member: &'a Member<'a>) -> Option<Self> {
        let name = &member.package.name;
        (!member.package.is_read()).then(|| Need {
            name,
            description: name.clone(),
            role: member.role,
            listed: Some(member),
            is_absent: false,
        })
    }

    pub fn is_named_for(&self, soname: &str) -> bool {
        is_named_for(self.name, soname)
    }

    pub fn is(&self, role: Role) -> bool {
        self.role == Some(role)
    }
}

impl<'a> Closure<'a> {
    /// Those that may hold a driver's files: packages of the stack or of the root's source.
    pub fn needs(&self) -> Vec<Need<'a>> {
        self.members().flat_map(|member| self.needs_of(member)).collect()
    }

    /// The same, of one member and its direct dependencies.
    pub fn needs_of(&self, member: &'a Member<'a>) -> Vec<Need<'a>> {
        let catalogue = self.stack.catalogue;
        let root = self.root;
        // A device library, or a package that the policy does not know, may keep its files in any
        // dependency that is not there for a library which it links.
        let is_any_wanted = member.index == root.index
            && (root.component.is_none() || root.is(Role::DeviceLibrary));
        let is_wanted =
            |edge: &Edge, choice: Choice| match choice.package.map(|index| self.member(index)) {
                Some(found) => found.role.is_some() || found.has_source_of(root),
                None => edge.dependency.alternatives.iter().any(|wanted| {
                    let is_in_step =
                        wanted.exact_version().is_some_and(|it| it == member.package.version);
                    catalogue.component_of(wanted.name()).is_some()
                        || wanted.name().starts_with(&format!("{}-", root.package.source))
                        || (is_in_step && member.has_source_of(root))
                }),
            };
        let own = Need::of(member).filter(|_| member.index == root.index);
        let is_linked = |choice: Choice| {
            let mut sonames = root.package.contents().binaries.iter().flat_map(|it| &it.elf.needed);
            sonames.any(|soname| is_named_for(choice.wanted.name(), soname))
        };
        let unread = self.unread_after(member, |edge, it| {
            is_wanted(edge, it) || (is_any_wanted && !is_linked(it))
        });
        own.into_iter().chain(unread).collect()
    }

    /// Every package that is not at hand, other than the base system's. Any may hold a library.
    pub fn all_needs(&self) -> Vec<Need<'a>> {
        let outside_base = |_, to| !self.stack.catalogue.is_base(self.member(to).name());
        let members = self.tree.indices_along(self.root.index, outside_base);
        members.flat_map(|index| self.unread_after(self.member(index), |_, _| true)).collect()
    }

    /// The needs that ship libLLVM itself.
    pub fn libllvm_needs(&self) -> Vec<Need<'a>> {
        self.needs().into_iter().filter(|need| self.stack.catalogue.is_libllvm(need.name)).collect()
    }

    /// The dependencies of `member` that are not read, other than the base system's.
    pub(super) fn unread_after(
        &self,
        member: &Member,
        is_wanted: impl Fn(&Edge, Choice) -> bool,
    ) -> Vec<Need<'a>> {
        let dependencies = self.tree.dependencies(member.index);
        let unread = dependencies.filter_map(|(edge, choice)| {
            let need = match choice.package {
                Some(index) => Need::of(self.member(index))?,
                None => self.unmet(edge, choice),
            };
            (!self.stack.catalogue.is_base(need.name) && is_wanted(edge, choice)).then_some(need)
        });
        unread.collect()
    }

    fn unmet(&self, edge: &Edge, choice: Choice<'a>) -> Need<'a> {
        let name = choice.wanted.name();
        let unmet = edge.options.iter().filter(|option| option.package.is_none());
        let description = match self.stack.graph.named(name, self.architecture).is_empty() {
            true => joined(unmet.map(|option| option.wanted.name()), " | "),
            false => choice.wanted.to_string(),
        };
        let is_absent = self.stack.inventory.knows_all_of(self.architecture);
        Need {
            name,
            description,
            role: self.stack.catalogue.role_of(name),
            listed: None,
            is_absent,
        }
    }
}
