//! What a fault is about.

use std::fmt;

use crate::facts::Flaw;
use crate::formats::Major;

/// Two things are the same only if they are equal, to the last digit.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Thing {
    /// Nothing more than the file or the package that has the fault.
    #[default]
    Itself,
    /// Of a compiler.
    Flag(String),
    Soname(String),
    /// Of host code, perhaps with its version.
    Symbol(String),
    /// Of device code, such as a builtin.
    Function(String),
    Gpu(String),
    Triple(String),
    Llvm(Major),
    /// The oldest GPU runtime that would do.
    Runtime(String),
    /// A file that is asked for, by its path or by the name that its user gives.
    File(String),
    /// As it is written. Its bounds move with each upload, so only its names are compared.
    Dependency(String),
    /// A package that Breaks or Conflicts keep out.
    Exclusion(String),
    /// A control field, or one item of it.
    Field(String),
    Flaw(Flaw),
    /// A rule's id, for a fault that consists in another package having one of that rule.
    Rule(String),
    /// What only its rule or probe can tell from others of its kind.
    Named(String),
}

/// As a message names it. Empty if it has no name.
impl fmt::Display for Thing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Thing::Itself | Thing::Flaw(_) => Ok(()),
            Thing::Llvm(major) => write!(f, "LLVM {major}"),
            Thing::Flag(name)
            | Thing::Soname(name)
            | Thing::Symbol(name)
            | Thing::Function(name)
            | Thing::Gpu(name)
            | Thing::Triple(name)
            | Thing::Runtime(name)
            | Thing::File(name)
            | Thing::Dependency(name)
            | Thing::Exclusion(name)
            | Thing::Field(name)
            | Thing::Rule(name)
            | Thing::Named(name) => f.write_str(name),
        }
    }
}
