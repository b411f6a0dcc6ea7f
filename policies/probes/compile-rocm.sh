#!/bin/sh
# Compiles and links OpenCL C for $GPU with clang $LLVM and the package's ROCm device libraries.
# usage: sh compile-rocm.sh FILE OPTION...
. ./probe.sh
file=$1
shift

directory=$(sed -n 's,/ockl[.]bc$,,p' files | head -n 1)
[ -n "$directory" ] || fail 'it has no ockl.bc'
clang="clang-$LLVM -x cl -target amdgcn-amd-amdhsa -mcpu=$GPU -O2 -fno-crash-diagnostics -w"
# The libraries may know a GPU that clang does not.
# shellcheck disable=SC2086 # a list of words
skip_unless_known $clang -nogpulib

rm -f k.hsaco
# shellcheck disable=SC2086
run_clang $clang "--rocm-device-lib-path=$directory" -I "$(dirname "$file")" "$@" -Wl,--no-undefined \
	-o k.hsaco "$file" || exit
[ -s k.hsaco ] || fail 'clang made no code object'
