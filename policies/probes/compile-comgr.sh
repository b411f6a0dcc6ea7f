#!/bin/sh
# usage: sh compile-comgr.sh FILE OPTION..., after `cc -o comgr comgr.c -ldl`
. ./probe.sh
file=$1
shift

library=$(shipped '.*/libamd_comgr[.]so[.][23]' | head -n 1)
[ -n "$library" ] || skip 'it has no comgr of version 2 or 3'
# The precompiled header of comgr 3 declares no image functions.
loading ./comgr "$library" "$file" -Xclang -fdeclare-opencl-builtins "$@"
