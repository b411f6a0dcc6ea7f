#!/bin/sh
# Compiles OpenCL C for $GPU with clang $LLVM and the package's libclc. $MODULE may choose among its modules.
# usage: sh compile-libclc.sh FILE OPTION...
. ./probe.sh
. ./libclc-modules.sh
file=$1
shift

module=${MODULE:-$(modules_for "$GPU" | head -n 1)}
[ -n "$module" ] || skip "it has no module for $GPU"
triple=$("llvm-dis-$LLVM" -materialize-metadata -o - "$module" | sed -n '/^target triple/{s/.*"\(.*\)"/\1/p;q}')
[ -n "$triple" ] || fail "llvm-dis-$LLVM does not read $module"
# Older clangs would call the host's assembler.
clang="clang-$LLVM -x cl -target $triple -mcpu=$GPU -O2 -nogpulib -fintegrated-as -fno-crash-diagnostics -w"
# libclc has links for GPUs that its own clang does not know.
# shellcheck disable=SC2086 # a list of words
skip_unless_known $clang

rm -f k.o
# shellcheck disable=SC2086
run_clang $clang -Xclang -mlink-builtin-bitcode -Xclang "$module" -I "$(dirname "$file")" "$@" \
	-c -o k.o "$file" || exit
"llvm-nm-$LLVM" -u k.o >undefined || fail 'clang made no object file'
# The runtime supplies these.
! grep -vE ' (__|SCRATCH_RSRC_)' undefined | sed 's/.* /error: undefined symbol: /' | grep ''
