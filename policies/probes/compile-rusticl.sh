#!/bin/sh
# usage: sh compile-rusticl.sh FILE OPTION..., after `cc -o opencl-build opencl-build.c -ldl`
# Without a cache, each start converts libclc anew, for some seconds.
export MESA_SHADER_CACHE_DIR="$PWD/mesa-cache"
export RUSTICL_ENABLE=llvmpipe OCL_ICD_VENDORS=/etc/OpenCL/vendors/rusticl.icd
exec ./opencl-build "$@"
