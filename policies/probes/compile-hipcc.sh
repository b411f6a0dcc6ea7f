#!/bin/sh
# Compiles HIP for $GPU to ./k.o, which holds the GPU's linked code.
# usage: sh compile-hipcc.sh FILE OPTION...
. ./probe.sh
file=$1
shift

case $GPU,$(hipconfig --version 2>/dev/null) in
gfx1[1-9]??,[34].* | gfx1[1-9]??,5.[0-2].*) skip "$GPU is newer than HIP 5.2" ;;
esac
rm -f k.o
# A kernel that is written for hiprtc includes no header.
run_clang hipcc "--offload-arch=$GPU" -fno-crash-diagnostics -include hip/hip_runtime.h -I "$(dirname "$file")" "$@" \
	-c -o k.o "$file" || exit
[ -s k.o ] || fail 'hipcc made no object file'
