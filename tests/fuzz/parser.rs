//! Fuzzes the parser that the environment variable `PARSER` names.

#![no_main]

use std::sync::LazyLock;

use ocl_audit::fuzzing::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = std::env::var("PARSER").expect("PARSER names a parser");
    TARGETS.iter().find(|(known, _)| *known == name).expect("a parser of that name").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    TARGET(bytes);
});
