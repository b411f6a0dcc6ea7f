//! What each command reads, and what it asks the engine.

pub mod audit;
pub mod diff;
pub mod gpu;
pub mod transition;
pub mod triage;
pub mod trying;
