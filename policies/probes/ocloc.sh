#!/bin/sh
# Compiles a kernel for those Intel GPUs, or for one of each generation.
# usage: sh ocloc.sh [GPU...]
# shellcheck disable=SC2317 # `each` calls the functions
. ./probe.sh

generations() {
	printf '%s\n' skl tgllp dg2
}

compiles_for() {
	GPU=$1 sh compile-ocloc.sh small.cl
}

each compiles_for generations "$@"
