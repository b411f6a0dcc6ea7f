#!/bin/sh
# Compiles a kernel with each of libclc's modules for those GPUs, or links builtins with each distinct module.
# usage: sh libclc.sh [GPU...]
#        sh libclc.sh builtins [NAME...]
# shellcheck disable=SC2317 # `each` calls the functions
. ./probe.sh
. ./libclc-modules.sh

all_gpus() {
	all_modules | while IFS= read -r module; do gpu_of "$module"; done | sort -u
}

compiles_for() {
	export GPU="$1"
	[ -n "$(modules_for "$GPU")" ] || skip "it has no module for $GPU"
	each compiles_with modules_for_gpu
}

modules_for_gpu() {
	modules_for "$GPU"
}

# The weakest stack protector adds no guard to this kernel. It only lets the kernel inherit the library's, as every
# kernel did with older LLVMs.
compiles_with() {
	MODULE=$1 sh compile-libclc.sh small.cl -fstack-protector
}

# Machine code for all builtins would take minutes, and show no more of what is undefined.
links_builtins() {
	# libclc has no images or printf. Version 22 has wait_group_events only for OpenCL C 2.0's generic pointers.
	without='image printf'
	[ "$LLVM" != 22 ] || without="$without wait_group_events async_work_group"
	WITHOUT=$without sh builtins.sh "$@" >calls.cl || return
	# The links for all other GPUs lead to the same modules.
	modules_for gfx900 | grep . >modules || skip 'it has no module for gfx900'
	while IFS= read -r module; do
		GPU=gfx900 MODULE=$module sh compile-libclc.sh calls.cl -emit-llvm -O0 </dev/null || return
	done <modules
}

if [ "${1-}" = builtins ]; then
	shift
	links_builtins "$@"
	exit
fi
each compiles_for all_gpus "$@"
