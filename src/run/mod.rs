//! `--run` and `try`: throwaway roots that dpkg makes, and scripts in them. Nothing else in this crate
//! runs what it audits.

mod debs;
mod dpkg;
mod home_cache;
mod installed;
mod kernels;
mod narrowing;
mod repeat;
mod roots;
mod runner;
mod sandbox;
mod script;
mod seccomp;
mod task;
mod verdict;
mod watch;
mod workshop;

pub use self::dpkg::failed_script;
pub use self::kernels::{Corpus, Kernel};
pub use self::narrowing::NOTHING;
pub use self::repeat::Repeat;
pub use self::runner::Runner;
pub use self::script::{Arguments, INPUTS, Script};
pub use self::task::{Runs, Site, Task, Trial, Work};
pub use self::verdict::{Attempt, Verdict};
pub use self::workshop::{Part, Workshop};
