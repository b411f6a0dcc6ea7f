# shellcheck shell=sh
# What the shipped probes share. Their status is their report: 0 shown to work, 77 does not apply, 128+N died of
# signal N, and any other failed. ./files has the package's paths, as `dpkg -L` prints them.

fail() {
	printf 'error: %s\n' "$1"
	exit 1
}

skip() {
	printf '%s\n' "$1"
	exit 77
}

# shipped REGEX: prints the package's paths that match as a whole.
shipped() {
	grep -axE "$1" files
}

# Prints ./log, indented so that a package's text cannot pose as a line of ours.
show_log() {
	sed 's/^/  /' log
}

# each FUNCTION LISTER [THING...]: calls the function for each thing, or without any for each line that the lister
# prints. It ends with the first failure's status, or else with 0 if one passed.
each() {
	function=$1 lister=$2 overall=77
	shift 2
	if [ $# = 0 ]; then
		while IFS= read -r thing; do
			[ -z "$thing" ] || set -- "$@" "$thing"
		done <<-END
			$($lister)
		END
	fi
	[ $# != 0 ] || skip 'the package has nothing of that kind'
	for thing; do
		("$function" "$thing") </dev/null
		result=$?
		[ $result = 77 ] || case $overall in 0 | 77) overall=$result ;; esac
	done
	exit "$overall"
}

# run_clang COMMAND...: clang's driver outlives a child that crashes. This gives the child's status all the same.
run_clang() {
	"$@" >log 2>&1 && return
	result=$?
	show_log
	child=$(sed -n -E 's/^[^ ]+: error: .* command failed with exit code (1[2-5][0-9]) .*/\1/p' log | head -n 1)
	case $(sed -n 's/^[^ ]*: error: unable to execute command: //p' log) in
	Illegal*) child=132 ;;
	Trace*) child=133 ;;
	Abort*) child=134 ;;
	Bus*) child=135 ;;
	Floating*) child=136 ;;
	Killed*) child=137 ;;
	Segmentation*) child=139 ;;
	esac
	# Its own status is no report: 77 would read as a skip.
	[ "$result" -gt 128 ] || result=1
	return "${child:-$result}"
}

# loading PROGRAM...: runs it, and if it fails names the libraries that ld.so looked for in vain.
loading() {
	rm -f ld.[0-9]*
	LD_DEBUG=files LD_DEBUG_OUTPUT=ld "$@" && return
	result=$?
	sed -n 's/.*file=\([^ ]*\) .*;  \(dynamically loaded\|generating\).*/\1 \2/p' ld.[0-9]* | awk '
		{ found[$1] += $2 == "generating" }
		END { for (it in found) if (!found[it]) print "ld.so does not find " it }'
	return "$result"
}

# skip_unless_known CLANG...: skips if that command refuses $GPU. A clang that fails otherwise is left to fail again.
skip_unless_known() {
	if "$@" -fsyntax-only /dev/null 2>&1 | grep -qE 'invalid target ID|unknown target CPU|unsupported .*gpu arch'; then
		skip "$1 does not know $GPU"
	fi
}
