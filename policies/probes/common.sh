# shellcheck shell=sh
# A toolbox for a site's own probes, which name their causes in FAIL: and REPEAT: lines and end with `exit $status`.
# skip and loading come from probe.sh.
. ./probe.sh
status=0

# fail ITEM COMMAND: reports a failure, with the telling lines of ./log if it is the first.
fail() {
	if [ "$status" != 1 ] && [ -f log ]; then
		# Indented, so that a package's text cannot pose as one of the lines below.
		{ grep -ai -m2 -A4 'error\|cannot\|not found\|undefined\|locate' log || tail -n 3 log; } |
			grep -avx '\(--\)\?' | head -n 6 | sed 's/^/  /'
	fi
	printf 'FAIL: %s\nREPEAT: %s\n' "$1" "$2"
	status=1
}

# try ITEM COMMAND: runs a command, and reports the item if that fails.
try() {
	sh -c "$2" >log 2>&1 </dev/null && return
	fail "$1" "$2"
	return 1
}

# small.cl in one line.
# shellcheck disable=SC2034
small=$(grep -v '^//' small.cl | tr -d '\n')

# builtins COMMAND: gives the builtins that compute to a command that reads OpenCL C and fails for an undefined
# function. If that fails, each is tried alone.
builtins() {
	writer="WITHOUT='image printf' sh builtins.sh"
	sh -c "$writer | { $1; }" >log 2>&1 && return
	try 'any kernel' "$writer nothing | { $1; }" || return
	awk '/^[a-z]/ && !seen[$1]++ { print $1 }' builtins.txt >names
	while read -r name; do
		try "$name" "$writer '$name' | { $1; }"
	done <names
	[ "$status" = 1 ] || fail 'all builtins together' "$writer | { $1; }"
}
