//! What is known of packages, and how they fit together. Nothing here does I/O or judges.

pub mod claims;
mod closure;
mod contents;
pub mod flags;
mod inventory;
mod lookup;
mod package;
mod pins;
pub mod probes;
mod profile;
mod source;
mod stack;
mod survey;

pub use closure::{Closure, Need};
pub use contents::{
    Binary, Contents, Damage, ModuleFormat, StoredModule, is_icd, is_linker_search_list,
};
pub use inventory::{Inventory, Namesakes};
pub use lookup::{Lookup, file_name};
pub use package::{BUILT_USING, Package, stem};
pub use pins::{Origin, Pin, majors_of_alternatives};
pub use profile::{ModuleGroup, Profile};
pub use source::{Log, SourceTree, llvm_packages};
pub use stack::{Member, Stack};
pub use survey::{OtherInput, Survey, Totals};
