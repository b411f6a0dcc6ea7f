//! The scripts and sources of `policies/probes/`.

use std::collections::HashSet;
use std::sync::LazyLock;

macro_rules! embedded {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../policies/probes/", $name)))),*] };
}

/// Each with its name.
pub const PROBE_FILES: &[(&str, &str)] = embedded! {
    "CMakeLists.txt" "builtins.awk" "builtins.cl" "builtins.sh" "builtins.txt" "checks.h" "cl.h"
    "cmake.sh" "comgr.c" "common.sh" "compile-comgr.sh" "compile-hipcc.sh" "compile-hiprtc.sh"
    "compile-libclc.sh" "compile-ocloc.sh" "compile-pocl.sh" "compile-rocm.sh"
    "compile-rusticl.sh" "device.h" "empty.cc"  "headers.sh" "hip.hip" "hipcc.sh"
    "hiprtc.c" "icd.c" "icd.sh" "images.h" "kernels.h" "libclc-modules.sh" "libclc.sh"
    "libraries.sh" "library.h" "macros.cl" "numbers.h" "ocloc.sh" "opencl-build.c" "opencl.c"
    "opencl.sh" "openmp.c" "openmp.sh" "pkg-config.sh" "probe.h" "probe.sh" "programs.sh"
    "rocm-device-libs.sh" "small.cl" "spirv.h"
};

/// The names of the builtins that the probes try. A family ends in `*`.
pub static BUILTINS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let table = include_str!("../../policies/probes/builtins.txt");
    let rows = table.lines().filter(|it| it.starts_with(|it: char| it.is_ascii_alphabetic()));
    let mut seen = HashSet::new();
    rows.filter_map(|it| it.split_whitespace().next()).filter(|it| seen.insert(*it)).collect()
});

/// The one of [`BUILTINS`] that a function of that name is, or the narrowest family that it is in.
pub fn builtin_of(name: &str) -> Option<&'static str> {
    let covers =
        |it: &&str| it.strip_suffix('*').map_or(name == *it, |family| name.starts_with(family));
    BUILTINS.iter().copied().filter(covers).max_by_key(|it| it.len())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    #[test]
    fn every_file_of_the_directory_is_embedded() {
        let entries =
            std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/policies/probes")).unwrap();
        let on_disk =
            BTreeSet::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
        assert_eq!(
            on_disk,
            super::PROBE_FILES.iter().map(|(name, _)| (*name).to_owned()).collect()
        );
    }
}
