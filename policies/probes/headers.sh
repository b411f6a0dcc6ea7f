#!/bin/sh
# Includes the headers that are nearest to /usr/include. A single one may be for another platform or an optional
# library, so it fails only if most of them lack a file. It passes only if one of them can be included.
. ./probe.sh

outermost_headers() {
	shipped '/usr/include/.*[.](h|hpp)' | awk -F/ '{ print NF, $0 }' | sort -n |
		awk 'NR == 1 { depth = $1 } $1 == depth && NR <= 30 { sub(/^[0-9]+ /, ""); print }'
}

# preprocess HEADER OPTION...
preprocess() {
	parent=${1%/*}
	# shellcheck disable=SC2086 # a list of words
	LC_ALL=C g++ -E -x c++ -std=c++17 -w -D__HIP_PLATFORM_AMD__ $include_path -idirafter "$parent" \
		-idirafter "${parent%/*}" -o /dev/null "$@" 2>&1
}

# Whether ./log, of that header, is about a file that no flag would bring.
lacks_a_file() {
	[ -e "$1" ] || return 0
	name=$(sed -n 's/.*fatal error: \(.*\): No such file or directory/\1/p' log)
	[ -n "$name" ] || return 1
	# Some are only for hipcc, and then include other files.
	preprocess "$1" -D__HIP__ -D__HIPCC__ | grep -qF "error: $name: " || return 1
	# A -dev package of another source may put its headers where only its own flags lead.
	! grep -qF "/${name##*/}" files && ! find /usr/include /usr/lib -path "*/$name" | grep -q .
}

include_path=$(sed -n 's,.*/pkgconfig/\(.*\)[.]pc$,\1,p' files | xargs -r pkg-config --cflags-only-I 2>/dev/null)
g++ -E -o /dev/null empty.cc || fail 'g++ does not work'
outermost_headers >headers
: >errors
included=0 lacking=0
while IFS= read -r header; do
	if preprocess "$header" >log; then
		included=$((included + 1))
	elif lacks_a_file "$header"; then
		lacking=$((lacking + 1))
		grep 'error' log >>errors
	fi
done <headers

count=$(wc -l <headers)
if [ $((2 * lacking)) -gt "$count" ]; then
	cat errors
	fail "$lacking of its $count outermost headers lack a file"
fi
[ $included != 0 ] || skip 'none of its outermost headers can be included by itself'
