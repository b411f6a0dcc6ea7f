//! Build logs and crash logs.

pub mod build_log;
pub mod command_line;
pub mod crash_log;
mod hidden_steps;
pub mod shell;
