//! What is known of packages, source trees and logs, and what is not. Nothing here does I/O or judges.

mod contents;
mod gap;
mod inventory;
mod package;
mod place;
mod source;

pub use contents::{
    Binary, BitcodeModule, Contents, Damage, SpirvModule, StoredCodeObject, is_icd,
    is_linker_search_list,
};
pub use gap::{Fact, Gap};
pub use inventory::{IcdFile, Input, Inventory, Namesakes, Shard, SuiteRead, Sweep};
pub use package::{BUILT_USING, DEPENDS, Listed, Package, stem};
pub use place::{Place, Step, file_name, folder};
pub use source::{BinaryStanza, Build, Log, SourceTree, UnreadSource};
