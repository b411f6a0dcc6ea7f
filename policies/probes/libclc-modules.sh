# shellcheck shell=sh
# Which of libclc's modules serve which AMD GPU.

all_modules() {
	shipped '.*/([^/]*-)?amdg(cn|pu)[^/]*(/libclc)?[.]bc'
}

# gpu_of MODULE: one that is named for no GPU is tried for gfx900.
gpu_of() {
	case ${1##*/} in
	*-amdgcn*) basename "$1" | sed 's/-amdgcn.*//' ;;
	*) echo gfx900 ;;
	esac
}

# modules_for GPU: those named for it come first. From libclc 23 on, one module serves all.
modules_for() {
	all_modules | grep -F "/$1-amdgcn" | sort -r
	if [ "$1" = gfx900 ] || ! all_modules | grep -q -e '-amdgcn[^/]*$'; then
		all_modules | grep -v -e '-amdgcn[^/]*$'
	fi
}
