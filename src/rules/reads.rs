//! The facts that a rule reads. The audit marks it unchecked wherever one of them has a gap.

use crate::facts::Fact;
use crate::policy::Role;

#[derive(Clone, Copy)]
pub struct Reads<'a> {
    pub of: Scope,
    /// Of each package in that scope.
    pub own: &'a [Fact],
    /// Of the packages that must suit its LLVM.
    pub closure: &'a [Fact],
}

/// The packages that a rule judges.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Any,
    /// Those with any role.
    Stack,
    /// Drivers and compilers.
    Drivers,
    DeviceLibraries,
}

impl<'a> Reads<'a> {
    /// For a rule that reads only control fields, file lists, packaging or logs, which have no gaps.
    pub const NO_CONTENT: Self = Reads::own(Scope::Any, &[]);

    pub const fn own(of: Scope, own: &'a [Fact]) -> Self {
        Reads { of, own, closure: &[] }
    }
}

impl Scope {
    pub fn covers(self, role: Option<Role>) -> bool {
        match self {
            Scope::Any => true,
            Scope::Stack => role.is_some(),
            Scope::Drivers => matches!(role, Some(Role::Driver | Role::Compiler)),
            Scope::DeviceLibraries => role == Some(Role::DeviceLibrary),
        }
    }
}
