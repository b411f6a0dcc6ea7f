//! What an upload changes: its packages and files beside those of the baseline.

mod dependents;
mod files;
mod losses;
mod lost_references;
mod mixes;
mod pairing;
mod upload;

pub use self::dependents::Dependents;
pub use self::files::{is_interface, is_kept_by_upstream};
pub use self::mixes::Mix;
pub use self::pairing::{match_up, without_versions};
pub use self::upload::{Pair, Upload};
