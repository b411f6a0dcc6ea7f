//! What an upload changes: its packages and files beside those of the baseline. "Old" and "before"
//! are the archive as it is, and "new" and "after" the archive with the upload.

mod dependents;
mod files;
mod interfaces;
mod losses;
mod lost_references;
mod mixes;
mod pairing;
mod upload;
mod visible;

pub use self::dependents::{Change, Dependent, Dependents};
pub use self::interfaces::{is_interface, is_kept_by_upstream};
pub use self::mixes::Mix;
pub use self::pairing::{match_up, without_versions};
pub use self::upload::{Pair, Upload};
