#!/bin/sh
# Has ld.so load each public library and bind its symbols. It runs no code of theirs, since many need a GPU.
# usage: sh libraries.sh [FILE...]
# shellcheck disable=SC2317 # `each` calls the functions
. ./probe.sh

# By custom, a library takes these from the program that loads it: an interpreter, a debugger or a sanitizer.
FROM_A_HOST='_?Py|Perl_|PL_|rb_|luaL?_|Tcl_|caml_|ps_|__[a-z]*san_|__sanitizer_'
# XRT's libsched_em is firmware that is built for a hardware emulator, which supplies these.
FROM_A_HOST="$FROM_A_HOST|_Z[0-9]+(read_reg|write_reg|reg_access_wait|microblaze_)"

public_libraries() {
	shipped '/usr/lib/([^/]+-linux-[^/]+/)?lib[^/]+[.]so[.][0-9]+'
}

# own_undefined NAME: of ldd's output, the symbols that this library lacks. One below it may have a host too.
own_undefined() {
	grep 'undefined symbol: ' | grep -F "/$1)" | grep -vE "undefined symbol: ($FROM_A_HOST)"
}

# Whether another library of the package loads it and supplies the rest, as UCX's libucs does for libucm.
has_a_host() {
	public_libraries | while IFS= read -r other; do
		LC_ALL=C ldd -r "$other" >bound 2>&1
		grep -qF "$1 => " bound && ! own_undefined "$1" <bound >/dev/null && echo "$other"
	done | grep -q .
}

loads() {
	LC_ALL=C ldd -r "$1" >log 2>&1 || { show_log; fail "ld.so does not load $1"; }
	! grep -E 'not found|error while loading' log || fail "$1 lacks a library or a version"
	own_undefined "${1##*/}" <log >undefined || return 0
	has_a_host "${1##*/}" && return
	head -n 20 undefined
	fail "$1 has symbols that nothing defines"
}

each loads public_libraries "$@"
