//! What apt installs for a package, and where the names in its files lead once that is done.

mod causes;
mod closure;
pub mod files;
pub mod gpus;
mod installability;
mod libraries;
mod linking;

mod references;
mod shadows;

pub use self::causes::Cause;
pub use self::closure::Closure;
pub use self::files::{File, Scope};
pub use self::installability::Obstacle;
pub use self::libraries::{Library, is_named_for};
pub use self::linking::{Linking, Object};
pub use self::references::{Kind, Reference, Unresolved};
pub use self::shadows::Shadow;
