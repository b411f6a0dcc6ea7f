#!/bin/sh
# Opens the driver of each .icd file that the package ships, or that names one of its libraries.
# usage: sh icd.sh [FILE...], after `cc -o icd icd.c -ldl`
# shellcheck disable=SC2317 # `each` calls the functions
. ./probe.sh

ships_library_of() {
	sed 's,.*/,,' files | grep -qxF -e "$(head -n 1 "$1" | sed 's,.*/,,')"
}

icd_files() {
	shipped '/etc/OpenCL/vendors/[^/]+[.]icd' && return
	for icd in /etc/OpenCL/vendors/*.icd; do
		[ -s "$icd" ] && ships_library_of "$icd" && printf '%s\n' "$icd"
	done
}

opens() {
	# NVIDIA's driver depends on the package with its .icd, and not the reverse.
	if grep -qs libnvidia-opencl "$1" && ! grep -q /libnvidia-opencl files; then
		skip "it has only the .icd file of NVIDIA's driver"
	fi
	./icd "$1"
}

[ $# != 0 ] || [ -n "$(icd_files)" ] || fail 'no file in /etc/OpenCL/vendors names its driver'
each opens icd_files "$@"
