//! Who a fault is about.

use crate::facts::{IcdFile, Log, SourceTree, file_name};
use crate::formats::packaging::architecture::SOURCE;
use crate::stack::Member;

/// A package, source tree or log that something is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PackageRef {
    pub package: String,
    pub architecture: String,
    pub version: String,
    pub source: String,
    pub source_version: String,
    /// The suite that it was fetched from.
    pub suite: Option<String>,
    pub is_subject: bool,
    /// It is to be removed from its suite, not fixed.
    pub is_cruft: bool,
}

impl From<&Member<'_>> for PackageRef {
    fn from(member: &Member) -> Self {
        let package = &member.package;
        PackageRef {
            package: package.name.clone(),
            architecture: package.architecture.clone(),
            version: package.version.clone(),
            source: package.source.clone(),
            source_version: package.source_version.clone(),
            suite: package.listed.as_ref().map(|listed| listed.suite.clone()),
            is_subject: member.is_subject,
            is_cruft: package.is_cruft(),
        }
    }
}

impl PackageRef {
    pub fn of_source(name: &str, version: &str, architecture: &str) -> Self {
        PackageRef {
            package: name.to_owned(),
            architecture: architecture.to_owned(),
            version: version.to_owned(),
            source: name.to_owned(),
            source_version: version.to_owned(),
            suite: None,
            is_subject: true,
            is_cruft: false,
        }
    }
}

impl From<&SourceTree> for PackageRef {
    fn from(tree: &SourceTree) -> Self {
        PackageRef::of_source(&tree.name, &tree.version, SOURCE)
    }
}

impl From<&Log> for PackageRef {
    fn from(log: &Log) -> Self {
        PackageRef::of_source(&log.source, &log.version, &log.architecture)
    }
}

impl From<&IcdFile> for PackageRef {
    fn from(icd: &IcdFile) -> Self {
        PackageRef::of_source(icd.owner.as_deref().unwrap_or(file_name(&icd.path)), "", "system")
    }
}

/// The package on which something is reported: the first subject among those involved.
pub fn reported_on(involved: &[PackageRef]) -> Option<&PackageRef> {
    involved.iter().find(|package| package.is_subject)
}
