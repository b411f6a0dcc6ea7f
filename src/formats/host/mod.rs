//! Code for the host's processor.

pub mod elf;
