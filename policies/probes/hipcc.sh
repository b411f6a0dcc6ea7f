#!/bin/sh
# Builds a HIP program for a GPU of each family.
. ./common.sh
program="#include <hip/hip_runtime.h>~$(tr -d '\n' <hip.hip)~int main() {}"
# gfx1100 is newer than HIP 5.2.
case $(hipconfig --version 2>/dev/null) in [34].* | 5.[0-2].*) newest= ;; *) newest=gfx1100 ;; esac
for gpu in gfx906 gfx90a gfx1030 $newest; do
	try "$gpu" "echo '$program' | tr '~' '\\012' >k.hip && hipcc --offload-arch=$gpu -o k k.hip"
done
exit $status
