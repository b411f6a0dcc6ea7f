//! A compile line is for a device by its options, whatever the compiler is called.

use crate::support::{Outcome, Sandbox};

const RULE: &str = "build-log-hardening-leak";
const FLAG: &str = "-fstack-protector-strong";

fn check_lines(lines: &str) -> Outcome {
    Sandbox::new()
        .write("a_1_amd64.build", lines.replace(" FLAG ", &format!(" {FLAG} ")) + "\n")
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
        "mpicxx --offload-arch=gfx90a FLAG -isystem /usr/include/c++ -c a.inc",
        "cmake -E env A=1 clang -target amdgcn-amd-amdhsa FLAG -c a.cl",
        "hipcc --offload-host-only --offload-host-device FLAG -c a.hip",
        "gcc -fopenmp -foffload=amdgcn-amdhsa FLAG -c a.c",
        "gfortran -fopenacc -foffload=nvptx-none FLAG -c a.f90",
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
        "gcc -foffload=amdgcn-amdhsa FLAG -c a.c",
        "hipcc -c a.hip\nhipcc FLAG -E a.hip\nhipcc FLAG -fsyntax-only a.hip\necho hipcc FLAG -c a.hip",
        "clang -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu FLAG -c a.c",
        "hipcc --offload-arch=gfx900,gfx906 --no-offload-arch=gfx900 FLAG -Xarch_gfx906 -fno-stack-protector -c a.hip",
        "hipcc --offload-arch=gfx906 FLAG -Xarch_gfx906 -fno-stack-protector -c a.hip",
    ] {
        check_lines(line).passes();
    }
}

#[test]
fn a_response_file_or_a_hidden_step_is_unchecked_beside_a_visible_line() {
    for (line, cause) in [
        ("hipcc --offload-arch=gfx906 @flags.rsp -c b.hip", "response file"),
        ("hipcc @flags.rsp -o b.o", "response file"),
        ("mpicxx @flags.rsp -c b.cpp", "response file"),
        ("hipcc --config=hard.cfg -c b.hip", "response file"),
        ("hipcc $CFLAGS -c b.hip", "variable"),
        ("hipcc $(dpkg-buildflags --get CFLAGS) -c b.hip", "variable"),
        ("  HIPCC    b.o", "command of line 2"),
        ("  GEN      b.bc", "command of line 2"),
        ("2026-01-01T10:00:00Z   HIPCC    b.o", "command of line 2"),
        ("#8 1.2 [3/9] Building HIP object b.hip.o", "command of line 2"),
    ] {
        check_lines(&format!("hipcc --offload-arch=gfx906 -c a.hip\n{line}"))
            .is_clean()
            .leaves_unchecked(RULE, cause);
    }
}
