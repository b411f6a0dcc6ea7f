//! A compile line is for a device by its options, whatever the compiler is called.

use crate::support::{Outcome, Sandbox};

const RULE: &str = "build-log-hardening-leak";
const FLAG: &str = "-fstack-protector-strong";

fn check_lines(lines: &str) -> Outcome {
    Sandbox::new()
        .write("a_1_amd64.build", lines.replace("FLAG", FLAG) + "\n")
        .json("check a_1_amd64.build")
}

#[test]
fn a_flag_that_reaches_device_code_is_found() {
    for line in [
        "mpicxx -x hip --offload-arch=gfx90a FLAG -c a.cpp",
        "flang-new -fopenmp --offload-arch=gfx90a FLAG -c a.f90",
        "clang++ -x hip --offload=spirv64 FLAG -c a.cpp",
        "clang -fopenmp --offload-targets=amdgcn-amd-amdhsa FLAG -c a.c",
        "icpx -fsycl FLAG -c a.cpp",
        "gcc -fopenmp -foffload=amdgcn-amdhsa FLAG -c a.c",
        "hipcc --offload-arch=gfx900 --offload-arch=gfx906 FLAG -Xarch_gfx906 -fno-stack-protector -c a.hip",
    ] {
        check_lines(line).fires(RULE, "warning");
    }
}

#[test]
fn a_flag_that_stays_with_the_host_is_not() {
    for line in [
        "mpicxx -x hip --offload-arch=gfx90a -Xarch_host FLAG -c a.cpp",
        "gcc -fopenmp -foffload=disable FLAG -c a.c",
        "hipcc --offload-arch=gfx906 FLAG -Xarch_gfx906 -fno-stack-protector -c a.hip",
    ] {
        check_lines(line).passes();
    }
}

#[test]
fn a_response_file_is_unchecked_beside_a_visible_line() {
    let lines =
        "hipcc --offload-arch=gfx906 -c a.hip\nhipcc --offload-arch=gfx906 @flags.rsp -c b.hip";
    check_lines(lines).is_clean().leaves_unchecked(RULE, "response file");
}
