//! What is not known of a package.

use std::fmt;

use super::Place;

/// A kind of fact. A rule names those that it reads, and a gap those that it leaves incomplete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fact {
    /// LLVM bitcode and SPIR-V.
    Modules,
    /// AMD's machine code.
    CodeObjects,
    /// Device code in any other form, such as PTX. It is never read.
    OtherDeviceCode,
    /// The libraries, symbols and strings of ELF files for the host.
    HostCode,
    /// Their search paths and stack flags.
    Loading,
    /// The compiler flags that they record.
    HostFlags,
    /// The text of ICD files and of the loader's configuration.
    Texts,
}

impl Fact {
    pub const DEVICE_CODE: &[Fact] = &[Fact::Modules, Fact::CodeObjects, Fact::OtherDeviceCode];
    pub const ELF: &[Fact] = &[Fact::HostCode, Fact::Loading, Fact::HostFlags];
    pub const ALL: &[Fact] = &[
        Fact::Modules,
        Fact::CodeObjects,
        Fact::OtherDeviceCode,
        Fact::HostCode,
        Fact::Loading,
        Fact::HostFlags,
        Fact::Texts,
    ];
}

#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    pub facts: Vec<Fact>,
    /// `None` if it concerns every file.
    pub place: Option<Place>,
    pub cause: String,
}

impl Gap {
    pub fn hides(&self, facts: &[Fact]) -> bool {
        self.facts.iter().any(|fact| facts.contains(fact))
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.place {
            Some(place) => write!(f, "{place}: {}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}
