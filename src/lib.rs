//! Audits the LLVM bitcode, build flags and LLVM pins in Debian's OpenCL packages.
//!
//! This is the library behind the `ocl-audit` command. [`Audit`] says what to read, and gives a
//! [`Report`]. Nothing that is read is ever run or installed.
//!
//! ```
//! use ocl_audit::{Audit, Severity};
//!
//! let report = Audit::new().input("fixtures/demo").no_cache().check()?;
//! assert!(report.errors().is_empty(), "every input was read");
//!
//! let finding = &report.findings()[0];
//! assert_eq!(finding.severity, Severity::Error);
//! assert_eq!(finding.rule, "gpu-bitcode-hardening");
//! assert_eq!(finding.package, "libclc-amdgcn");
//! # Ok::<(), ocl_audit::Error>(())
//! ```

mod change;
#[doc(hidden)]
pub mod cli;
mod commands;
mod engine;
mod error;
mod facts;
mod fault;
mod formats;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzzing;
mod graph;
mod input;
mod limits;
#[cfg(test)]
mod manual;
mod phrases;
mod policy;
mod report;
mod resolve;
mod rules;
mod run;
mod saved;
mod scan;
mod scratch;
mod severity;
mod stack;
mod summary;
mod system;

pub use commands::audit::Audit;
pub use engine::{Finding, Report, Unchecked};
pub use error::Error;
pub use severity::Severity;
