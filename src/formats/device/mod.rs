//! Code for GPUs.

pub mod bitcode;
pub mod code_object;
pub mod spirv;
