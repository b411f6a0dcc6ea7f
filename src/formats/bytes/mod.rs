//! Access to bytes, wherever they are: in memory, in a file or in a stream.

mod ends;
mod region;
mod spool;
mod watched;

pub use region::{Pinned, ReadAt, Region};
pub use spool::Spool;
pub use watched::Watched;
