//! What is known of packages, source trees and logs, and what is not. Nothing here does I/O or judges.

mod contents;
mod gap;
mod inventory;
mod package;
mod place;
mod source;

pub use contents::{
    Binary, Contents, Damage, DeviceCode, Flaw, Handling, distinct, is_icd, is_linker_search_list,
    is_registered_icd,
};
pub use gap::{Fact, Gap};
pub use inventory::{
    Baseline, BaselineKind, BuildDependency, FileIndex, IcdFile, Input, Inventory, Machine,
    Namesakes, OlderSuite, Shard, SuiteRead, Sweep, Users,
};
pub use package::{BUILT_USING, Control, DEPENDS, Listed, PROVIDES, Package, stem};
pub use place::{Place, Step, directory, file_name};
pub use source::{BinaryStanza, Build, Log, SourceTree, UnreadSource};
