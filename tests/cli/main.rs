//! Runs the command as its users do. Tests that need more than Rust are ignored by default.

mod archive;
mod bad_input;
mod cache;
mod ci_job;
mod diff;
mod differential;
mod incidents;
mod inputs;
mod installed;
mod large_files;
mod limits;
mod overrides;
mod policy;
mod reports;
mod rules_bitcode;
mod rules_llvm;
mod rules_runtime_files;
mod rules_source;
mod support;
mod triage;
