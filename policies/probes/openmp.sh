#!/bin/sh
# Builds a program with a target region for a GPU.
# usage: sh openmp.sh [GPU]
. ./probe.sh

# -nogpulib leaves out ROCm's libraries, which this does not need, and OpenMP's, which it does.
if [ "$LLVM" -ge 21 ]; then runtime='-Xoffload-linker -lompdevice'; else runtime=-lomptarget.devicertl; fi
rm -f program
# shellcheck disable=SC2086 # a list of words
run_clang "clang-$LLVM" -O2 -fopenmp "--offload-arch=${1:-gfx90a}" -nogpulib -fno-crash-diagnostics \
	-o program openmp.c $runtime || exit
[ -s program ] || fail 'clang made no program'
