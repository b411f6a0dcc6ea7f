//! The LLVM majors that a source package asks for, for one architecture at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::{SourceTree, Stack, majors_of_alternatives};
use crate::formats::Major;
use crate::formats::architecture::ALL;
use crate::formats::makefile::Line;
use crate::formats::relations::{Alternative, without_epoch};
use crate::policy::{Kind, List, PinList};
use crate::words::joined;

const CONTROL: &str = "debian/control";
const RULES: &str = "debian/rules";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Claim {
    /// The file and line. A built package has none.
    pub place: Option<(&'static str, usize)>,
    /// Any of these meets it.
    pub majors: BTreeSet<Major>,
    pub text: String,
    /// Whether only make could tell if it applies.
    pub is_conditional: bool,
}

pub struct Claims<'a> {
    tree: &'a SourceTree,
    stack: &'a Stack<'a>,
    /// The lines of debian/rules that name a major, with those majors.
    literals: Vec<(&'a Line, BTreeSet<Major>)>,
}

impl<'a> Claims<'a> {
    pub fn new(tree: &'a SourceTree, stack: &'a Stack<'a>) -> Self {
        let finder = stack.catalogue.pins(PinList::RulesLiterals).finder();
        let general_text = |line: &Line| match &line.assigns {
            Some(to) => line.text.replacen(&to.variable, to.name_for_every_architecture(), 1),
            None => line.text.clone(),
        };
        let literals = tree
            .rules
            .iter()
            .map(|line| (line, finder.majors_in(&general_text(line)).collect::<BTreeSet<_>>()));
        Claims {
            tree,
            stack,
            literals: literals.filter(|(_, majors)| !majors.is_empty()).collect(),
        }
    }

    pub fn on(&self, architecture: &str) -> Vec<Claim> {
        let mut claims = self.in_build_depends(architecture);
        claims.extend(self.in_rules(architecture));
        claims.extend(self.in_built_packages(architecture));
        claims
    }

    fn in_build_depends(&self, architecture: &str) -> Vec<Claim> {
        let major_of = |name: &str| {
            self.stack
                .catalogue
                .major_of_package(name)
                .or_else(|| self.resolved(name, architecture))
        };
        let claims = self.tree.build_depends.iter().filter_map(|(line, dependency)| {
            let applying =
                || dependency.alternatives.iter().filter(|wanted| wanted.applies_to(architecture));
            Some(Claim {
                place: Some((CONTROL, *line)),
                majors: majors_of_alternatives(applying(), major_of)?,
                text: joined(applying().map(Alternative::name), " | "),
                is_conditional: false,
            })
        });
        claims.collect()
    }

    /// The major that an unversioned package stood for in the build on that architecture.
    fn resolved(&self, name: &str, architecture: &str) -> Option<Major> {
        let is_unversioned = self.stack.catalogue.patterns(List::UnversionedPackages).matches(name);
        let builds = self.stack.inventory.builds.iter();
        let mut installed = builds
            .filter(|build| {
                is_unversioned
                    && build.source == self.tree.name
                    && build.architecture == architecture
            })
            .flat_map(|build| super::llvm_packages(build, self.stack.catalogue));
        Major::in_version(without_epoch(
            &installed.find(|package| package.name() == name)?.version()?,
        ))
    }

    fn in_rules(&self, architecture: &str) -> Vec<Claim> {
        let mut claims = Vec::new();
        // The assignment that holds for each variable, by its first line, and what it claims.
        let mut variables: BTreeMap<&str, (usize, Vec<Claim>)> = BTreeMap::new();
        let mut lines: Vec<_> = self
            .literals
            .iter()
            .filter(|(line, _)| line.architectures.iter().any(|name| name == architecture))
            .collect();
        // A variable for this architecture wins over the general one, wherever it stands.
        lines.sort_by_key(|(line, _)| {
            line.assigns.as_ref().is_some_and(|assignment| assignment.architecture().is_some())
        });
        for (line, majors) in lines {
            let Some(assignment) = &line.assigns else {
                claims.extend(claims_of(line, majors));
                continue;
            };
            let (start, held) = variables
                .entry(assignment.name_for_every_architecture())
                .or_insert((assignment.line, Vec::new()));
            if *start == assignment.line {
                held.extend(claims_of(line, majors));
            } else if line.conditional {
                // The variable has one of the values, and only make can tell which.
                for claim in held.iter_mut().filter(|claim| !claim.is_conditional) {
                    claims.push(Claim { is_conditional: true, ..claim.clone() });
                    claim.majors.extend(majors);
                }
                claims.extend(claims_of(line, majors));
            } else if !assignment.is_default {
                (*start, *held) = (assignment.line, claims_of(line, majors));
            }
        }
        claims.extend(variables.into_values().flat_map(|(_, held)| held));
        claims
    }

    fn in_built_packages(&self, architecture: &str) -> Vec<Claim> {
        let built = self.stack.subjects().iter().filter(|member| {
            member.package.source == self.tree.name
                && member.is_on(architecture)
                && !member.is(Kind::Toolchain)
        });
        // A package for all architectures was built on just one of them.
        let suits_some_architecture = |major: Major| {
            let wanted =
                self.tree.build_depends.iter().flat_map(|(_, dependency)| &dependency.alternatives);
            wanted
                .into_iter()
                .any(|wanted| self.stack.catalogue.major_of_package(wanted.name()) == Some(major))
        };
        let claims = built.filter_map(|member| {
            let major = member.major.filter(|&major| {
                member.package.architecture != ALL || !suits_some_architecture(major)
            })?;
            Some(Claim {
                place: None,
                majors: [major].into(),
                text: format!("the built {}", member.name()),
                is_conditional: false,
            })
        });
        claims.collect()
    }
}

fn claims_of(line: &Line, majors: &BTreeSet<Major>) -> Vec<Claim> {
    let claim = |majors| Claim {
        place: Some((RULES, line.number)),
        majors,
        text: line.text.clone(),
        is_conditional: line.conditional,
    };
    if line.conditional {
        vec![claim(majors.clone())]
    } else {
        majors.iter().map(|&major| claim([major].into())).collect()
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "LLVM {}: ", joined(&self.majors, " or "))?;
        if let Some((file, line)) = self.place {
            write!(f, "{file}:{line}: ")?;
        }
        f.write_str(&self.text)
    }
}
