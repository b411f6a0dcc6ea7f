#!/bin/sh
# Compiles a kernel for each GPU that libclc has an amdgcn module or a link for. With the argument
# `builtins`, it links all builtins with each module instead.
. ./common.sh
grep -E '/(.*-)?amdg(cn|pu)[^/]*(/libclc)?[.]bc$' files >modules || skip 'it has no module for amdgcn'
tried=
# Links to one module come together.
xargs readlink -m <modules >targets
paste targets modules | sort >pairs
while read -r real module; do
	[ "${1-}" = builtins ] && [ "$real" = "$tried" ] && continue
	[ "$real" = "${last-}" ] || triple=$("llvm-dis-$LLVM" -o - "$real" 2>/dev/null | sed -n '/^target triple/{s/.*"\(.*\)"/\1/p;q}')
	last=$real
	gpu=${module##*/}
	gpu=${gpu%%-amdgcn*}
	case $gpu in *.bc) gpu=gfx900 ;; esac
	clang="clang-$LLVM -x cl -target ${triple:-amdgcn--} -mcpu=$gpu -O2 -nogpulib -fintegrated-as -w"
	# libclc has links for GPUs that its own clang does not know.
	$clang -fsyntax-only /dev/null 2>/dev/null || continue
	clang="$clang -Xclang -mlink-builtin-bitcode -Xclang $module -c -o k.o -"
	tried=$real
	if [ "${1-}" = builtins ]; then
		builtins "$clang -emit-llvm && ! llvm-nm-$LLVM -u k.o | grep ' _Z'"
		[ $status = 0 ] || break
	else
		# The weakest stack protector adds no guard to this kernel. It only lets the kernel inherit
		# the library's, as every kernel did with older LLVMs. The runtime supplies the other names.
		try "$gpu" "echo '$small' | $clang -fstack-protector && ! llvm-nm-$LLVM -u k.o | grep -v ' __\\| SCRATCH_RSRC_'"
	fi
done <pairs
[ -n "$tried" ] || skip "clang-$LLVM knows none of its GPUs"
exit $status
