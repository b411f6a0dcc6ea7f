#!/bin/sh
# Runs ./opencl on the package's driver alone.
# usage: sh opencl.sh [ARGUMENT...], after `cc -o opencl opencl.c -ldl -lm`
. ./probe.sh

shipped '/etc/OpenCL/vendors/[^/]+[.]icd' >drivers || fail 'it has no .icd file'
while IFS= read -r icd; do
	grep -qs MesaOpenCL "$icd" && continue
	# With longer kernels or wider vectors, the rusticl of Mesa 22 takes more than ten minutes.
	if grep -qs Rusticl "$icd" && [ "${LLVM:-16}" -lt 16 ]; then export LANES_IN_A_KERNEL=12 FEW_WIDTHS=1; fi
	OCL_ICD_VENDORS=$icd RUSTICL_ENABLE=llvmpipe,radeonsi,iris ./opencl "$@"
	exit
done <drivers
skip 'Clover has no device without a GPU'
