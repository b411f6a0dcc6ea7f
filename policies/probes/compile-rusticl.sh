#!/bin/sh
# usage: sh compile-rusticl.sh FILE OPTION..., after `cc -o opencl-build opencl-build.c -ldl`
export RUSTICL_ENABLE=llvmpipe OCL_ICD_VENDORS=/etc/OpenCL/vendors/rusticl.icd
exec ./opencl-build "$@"
