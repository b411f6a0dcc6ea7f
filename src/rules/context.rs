//! What a rule is given to judge.

use std::cell::OnceCell;
use std::collections::HashMap;

use crate::formats::Major;
use crate::policy::{Catalogue, Role};
use crate::stack::{Closure, Member, Stack};

pub struct RuleContext<'a> {
    pub stack: &'a Stack<'a>,
    pub catalogue: &'a Catalogue,
    pub expected_llvm: Option<Major>,
    /// The closures that may hold a subject, as their root or as a dependency. A root has one for
    /// each architecture, and one more for each other way to meet a dependency.
    pub closures: Vec<Closure<'a>>,
    /// For each package that a driver of its own source pulls in, the position of that closure.
    owners: OnceCell<HashMap<(usize, &'a str), usize>>,
}

impl<'a> RuleContext<'a> {
    pub fn new(stack: &'a Stack<'a>, expected_llvm: Option<Major>) -> Self {
        let mut closures = Vec::new();
        for &architecture in &stack.graph.architectures {
            let involved = stack.graph.reaching_a_subject(architecture);
            let has_choices = stack.has_choices(architecture);
            let is_root = |member: &&Member| {
                member.is_on(architecture)
                    && involved.contains(&member.index)
                    && (member.is_subject
                        || (!member.is_superseded
                            && (member.role.is_some() || member.package.is_read())))
            };
            for root in stack.members.iter().filter(is_root) {
                let likeliest = stack.closure(root, architecture);
                let variants = if has_choices { likeliest.variants() } else { Vec::new() };
                closures.extend([likeliest].into_iter().chain(variants));
            }
        }
        RuleContext {
            stack,
            catalogue: stack.catalogue,
            expected_llvm,
            closures,
            owners: OnceCell::new(),
        }
    }

    pub fn subjects(&self) -> &'a [Member<'a>] {
        self.stack.subjects()
    }

    pub fn subject_closures(&self) -> impl Iterator<Item = &Closure<'a>> {
        self.closures.iter().filter(|closure| closure.root.is_subject)
    }

    /// The closures of drivers and compilers.
    pub fn driver_closures(&self) -> impl Iterator<Item = &Closure<'a>> {
        self.closures.iter().filter(|closure| closure.root.reads_bitcode())
    }

    /// The closure of the driver whose part a package is: one that pulls it in, and is of its source
    /// or names its library in an ICD file.
    pub fn owner_of(&self, closure: &Closure<'a>) -> Option<&Closure<'a>> {
        let owners = self.owners.get_or_init(|| {
            let mut owners = HashMap::new();
            let mut drivers: Vec<_> = self.closures.iter().enumerate().collect();
            drivers.retain(|(_, outer)| outer.root.is(Role::Driver));
            drivers.sort_by_key(|(_, outer)| outer.root.major.is_none());
            for (position, outer) in drivers {
                let loader = outer.loader(None);
                let named: Vec<_> = loader
                    .opened
                    .iter()
                    .filter_map(|name| Some(loader.find(name, None)?.0))
                    .collect();
                let is_part = |_, to| {
                    let part = outer.member(to);
                    (part.has_source_of(outer.root) || named.contains(&to))
                        && (part.major.is_none() || part.role.is_none())
                };
                for part in outer.tree.indices_along(outer.root.index, is_part).skip(1) {
                    owners.entry((part, outer.architecture)).or_insert(position);
                }
            }
            owners
        });
        Some(&self.closures[*owners.get(&(closure.root.index, closure.architecture))?])
    }

    /// Whether the root has a role in the stack, or is a part of a driver.
    pub fn is_in_stack(&self, closure: &Closure<'a>) -> bool {
        closure.root.role.is_some() || self.owner_of(closure).is_some()
    }

    /// The member that tells which LLVM a package is used with. For a driver's data package with no
    /// pin, that is the part of the driver which pulls it in.
    pub fn runner_of(&self, closure: &Closure<'a>) -> Option<(&'a Member<'a>, Major)> {
        closure.runner().or_else(|| self.owner_of(closure)?.runner())
    }
}
