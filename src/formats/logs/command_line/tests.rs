use super::*;

fn only(line: &str) -> Invocation {
    let [invocation] = Invocation::in_shell_line(line).try_into().unwrap();
    invocation
}

#[test]
fn finds_the_compiler_behind_prefixes_and_wrappers() {
    for line in [
        "[3/90] cd /b/clang && ccache /usr/bin/clang-19 -target nvptx64-- -O2 -c a.cl",
        "#12 4.5 \"/usr/lib/llvm-19/bin/clang\" -cc1 -triple nvptx64-- -O2 -emit-llvm-bc a.cl",
        "(cd x;clang -c a.cl -target nvptx64-- -O2)>log 2>&1",
        "cd /b && /bin/sh -ec \"clang -target nvptx64-- -O2 -DA='a;b' -c a.cl\"",
        "libtool: compile: nvptx64---clang++ -O2 -c 'a b.cl; echo done",
    ] {
        let invocation = only(line);
        assert_eq!(invocation.target.unwrap(), "nvptx64--", "{line}");
        assert_eq!(invocation.options, ["-O2"], "{line}");
    }
}

#[test]
fn each_command_of_a_line_keeps_its_own_options() {
    let both = Invocation::in_shell_line("cc -fA -c a.c; clang --target=spir -fB -c b.cl");
    assert_eq!(both.iter().map(|one| one.options.concat()).collect::<Vec<_>>(), ["-fA", "-fB"]);
}

#[test]
fn host_options_do_not_reach_the_device() {
    let invocation = only(
        "clang++ -x hip --offload-arch=gfx90a,gfx906 -Xarch_host -fA -Xarch_device -fB -c a.cpp",
    );
    assert_eq!(invocation.options, ["-fB"]);
    assert_eq!(invocation.offload.len(), 3);
    assert!(only("clang++ -x cuda --cuda-host-only -c a.cu").offload.is_empty());
}

#[test]
fn a_gpu_language_shows_in_the_file_the_program_or_an_option() {
    for line in [
        "clang++ -c a.hip",
        "hipcc -c a.cpp",
        "clang++ -c a.cu",
        "clang -fopenmp-targets=amdgcn-amd-amdhsa -c a.c",
    ] {
        assert_eq!(only(line).offload.len(), 1, "{line}");
    }
    for line in [
        "hipcc -c a.c",
        "hipcc -x c++ -c a.cpp",
        "clang++ -c a.cpp -o a.hip",
        "clang -cc1 -triple x86_64-linux-gnu -x hip a.hip",
    ] {
        assert!(only(line).offload.is_empty(), "{line}");
    }
}

#[test]
fn links_and_prose_are_no_compilations() {
    for line in [
        "hipcc --offload-arch=gfx906 -fA a.o -o a",
        "Setting up clang-19 (1:19.1.7-3) ...",
        "cmake -DCC=/bin/clang a.c",
    ] {
        assert_eq!(Invocation::in_shell_line(line), [], "{line}");
    }
}
