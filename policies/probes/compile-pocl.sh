#!/bin/sh
# usage: sh compile-pocl.sh FILE OPTION..., after `cc -o opencl-build opencl-build.c -ldl`
# pocl's cache does not notice that an included file or a library has changed.
rm -rf pocl-cache
POCL_CACHE_DIR=$PWD/pocl-cache OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd exec ./opencl-build "$@"
