# shellcheck shell=sh
# For the probes. Each reads the package's paths from ./files, as `dpkg -L` prints them.
status=0

# fail ITEM COMMAND: reports a failure, with the telling lines of ./log if it is the first.
fail() {
	[ "$status" = 1 ] || { grep -i -m2 -A4 --no-group-separator 'error\|cannot\|not found\|undefined\|locate' log | grep . | head -n 6 | grep '' || tail -n 3 log; }
	printf 'FAIL: %s\nREPEAT: %s\n' "$1" "$2"
	status=1
}

# try ITEM COMMAND: runs a command that needs no file of ours.
try() {
	sh -c "$2" >log 2>&1 </dev/null || { fail "$1" "$2"; return 1; }
}

# loading PROGRAM...: runs it, and if it fails names the libraries that ld.so looked for in vain.
loading() {
	LD_DEBUG=files LD_DEBUG_OUTPUT=ld "$@" && return
	sed -n 's/.*file=\([^ ]*\) .*;  \(dynamically loaded\|generating\).*/\1 \2/p' ld.[0-9]* |
		awk '{ found[$1] += $2 == "generating" } END { for (it in found) if (!found[it]) print "ld.so does not find " it }'
	return 1
}

skip() {
	echo "$1"
	exit 77
}

# One line of OpenCL C with a private array, for which a stack protector would add a guard.
# shellcheck disable=SC2034
small='kernel void k(global float *p, int i) { float a[64]; for (int j = 0; j < 64; j++) a[j] = p[j]; a[i] = sin(*p); *p = a[i + 1]; }'

# builtins COMMAND: gives builtins.cl to a command that reads OpenCL C and fails for an undefined
# function. If that fails, each type is tried alone, and then each builtin of a type that fails.
builtins() {
	sh -c "$1" <builtins.cl >log 2>&1 && return
	sed -n '/^#/p' builtins.cl | tr '\n' '~' >prelude
	for type in float double half char uchar short ushort int uint long ulong; do
		case $type in float | double | half) kind=REAL ;; *) kind=INTEGER ;; esac
		sed -n "s/^$kind(\([^,]*\),/BOTH(\1, $type,/p" builtins.cl >calls
		tr '~' '\n' <prelude | cat - calls | sh -c "$1" >log 2>&1 && continue
		while read -r call; do
			name=${call#*(}
			try "${name%%,*}($type)" "echo '$(cat prelude)$call' | tr '~' '\\012' | $1"
		done <calls
	done
	[ "$status" = 1 ] || fail 'all builtins together' "$1 <builtins.cl"
}
