#!/bin/sh
# Builds a HIP program for those GPUs, or for one of each family.
# usage: sh hipcc.sh [GPU...]
# shellcheck disable=SC2317 # `each` calls the functions
. ./probe.sh

families() {
	printf '%s\n' gfx906 gfx90a gfx1030 gfx1100
}

builds_for() {
	rm -f program
	GPU=$1 sh compile-hipcc.sh hip.hip && run_clang hipcc "--offload-arch=$1" -o program k.o || return
	[ -s program ] || fail 'hipcc made no program'
}

each builds_for families "$@"
