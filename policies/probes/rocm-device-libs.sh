#!/bin/sh
# Compiles and links a kernel for those GPUs, or builtins for one GPU. With no argument it does both.
# usage: sh rocm-device-libs.sh [GPU...]
#        sh rocm-device-libs.sh builtins [NAME...]
# shellcheck disable=SC2317 # `each` calls the functions
. ./probe.sh

all_gpus() {
	sed -n 's,.*/oclc_isa_version_\(.*\)[.]bc$,gfx\1,p' files | tr _ - | sort -u
}

compiles_for() {
	all_gpus | grep -qxF "$1" || skip "it has no module for $1"
	GPU=$1 sh compile-rocm.sh small.cl
}

# With plain clang, printf leaves __printf_alloc undefined. Optimising would double the time.
links_builtins() {
	WITHOUT='printf' sh builtins.sh "$@" >calls.cl && GPU=${GPU:-gfx906} sh compile-rocm.sh calls.cl -O0
}

if [ "${1-}" = builtins ]; then
	shift
	links_builtins "$@"
elif [ $# = 0 ]; then
	(each compiles_for all_gpus) && links_builtins
else
	each compiles_for all_gpus "$@"
fi
