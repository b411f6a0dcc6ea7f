#!/bin/sh
# Compiles OpenCL C or SPIR-V for $GPU with the package's ocloc.
# usage: sh compile-ocloc.sh FILE OPTION...
. ./probe.sh
file=$1
shift

ocloc=$(shipped '/usr/bin/ocloc[^/]*' | head -n 1)
[ -n "$ocloc" ] || fail 'it has no ocloc'
if "$ocloc" ids "$GPU" 2>&1 | grep -qi 'unknown acronym'; then
	skip "it does not know $GPU"
fi

case $file in
*.spv) set -- -spirv_input -options "$*" ;;
*) set -- -options "-I includes $*" ;;
esac
# It splits its options at spaces, so the file's directory is reached through a link.
rm -rf includes made
ln -s "$(dirname "$file")" includes
"$ocloc" compile -q -file "$file" -device "$GPU" -out_dir made "$@" || {
	result=$?
	# Its own errors are negative numbers, and may look like a signal's status.
	case $result in 132 | 133 | 134 | 135 | 136 | 139) exit $result ;; esac
	fail "ocloc ends with $result"
}
find made -name '*.bin' -size +0 | grep -q . || fail 'ocloc made no binary'
# It takes an undefined function for an import. Without binutils that goes unseen.
! readelf -sW made/*.bin 2>/dev/null |
	awk '$7 == "UND" && $8 && $8 !~ /^__/ { print "error: undefined symbol: " $8 }' | grep ''
