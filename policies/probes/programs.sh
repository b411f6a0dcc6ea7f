#!/bin/sh
# Starts each program with --help. It has started if it comes to an end of its own, whatever the status, or is still
# running: many know no --help, need a GPU or wait for input.
# usage: sh programs.sh [FILE...]
# shellcheck disable=SC2317 # `each` calls the functions
. ./probe.sh

# These end with a status like any other, or a wrapper hides it.
FROM_LD_SO="error while loading shared libraries|symbol lookup error|version .[A-Za-z0-9_.]*. not found"
FROM_PERL="^Can't locate .* in @INC|^BEGIN failed|aborted due to compilation errors"
FROM_PYTHON="^(ModuleNotFound|Import|Syntax|Indentation|Tab|Name)Error"
FROM_OTHERS="^(/usr/bin/)?env: .*No such file|^Can't exec \"|registered more than once"
# Some programs abort where others would exit.
NO_GPU='(no|any|find|found 0) .{0,30}(gpu|device|platform)|(hip|cuda)Error|HSA_STATUS|/dev/(kfd|dri)'
NO_GPU="$NO_GPU|clGet(Platform|Device)IDs|PLATFORM_NOT_FOUND|DEVICE_NOT_FOUND"
# CL_PLATFORM_NOT_FOUND_KHR, from a program that prints only the number.
NO_GPU="$NO_GPU|-1001\\>"
NO_HELP='--help|usage:|std::invalid_argument|(unknown|unrecogni[sz]ed|invalid) (option|argument)'
# Qt aborts without a display, and a program of GTK may go on until it crashes.
NO_DISPLAY='could not connect to display|(cannot|failed to|unable to) open (X )?display|GDK_IS_DISPLAY'

programs() {
	shipped '/usr/bin/[^/]+'
}

# A shell reads a script only as far as it runs it.
check_script() {
	# The rest of such a script is in another language.
	head -n 20 "$1" | grep -aqE 'exec .*"?[$][{]?0' && return
	case $(head -n 1 "$1") in
	*[/\ ]bash | *[/\ ]bash\ *) bash -O extglob -n "$1" ;;
	*[/\ ]sh | *[/\ ]sh\ * | *[/\ ]dash | *[/\ ]dash\ *) sh -n "$1" ;;
	esac || fail "$1 has a syntax error"
}

# ld.so binds a function only when it is called.
check_symbols() {
	! LC_ALL=C ldd -r "$1" 2>&1 | grep 'undefined symbol: ' | grep -F "($1)" || fail "$1 has symbols that nothing defines"
}

check_file() {
	[ -e "$1" ] || fail "$1 does not exist, or is a link to nothing"
	[ -x "$1" ] || fail "$1 is not executable"
	case $(head -c 4 "$1" | tr -c '[:graph:]' .) in
	.ELF) check_symbols "$1" ;;
	'#!'*) check_script "$1" ;;
	MZ* | PK*) skip 'it needs a handler in binfmt_misc' ;;
	'' | ....) fail "$1 is neither a program nor a script" ;;
	esac
}

# It gets a directory of its own to write in, and its output is bounded.
ask_for_help() (
	mkdir -p scratch && cd scratch || exit 126
	ulimit -f 20000
	LC_ALL=C timeout -k 1 5 "$1" --help
)

starts() {
	[ ! -d "$1" ] || skip 'it is a directory'
	check_file "$1"
	ask_for_help "$1" >output 2>&1
	result=$?
	tail -n 20 output | cut -c 1-300 >log
	if grep -aE -m 2 "$FROM_LD_SO|$FROM_PERL|$FROM_PYTHON|$FROM_OTHERS" output >complaints; then
		mv complaints log
		[ "$result" = 134 ] || result=127
	elif [ "$result" = 134 ] && grep -aqiE -e "$NO_GPU|$NO_HELP" output; then
		return 0
	elif [ "$result" -gt 128 ] && grep -aqiE "$NO_DISPLAY" output; then
		skip "$1 needs a display"
	fi
	case $result in
	126 | 127)
		show_log
		fail "$1 does not start"
		;;
	132 | 133 | 134 | 135 | 136 | 139 | 159)
		show_log
		echo "error: $1 dies of SIG$(kill -l "$result")"
		return "$result"
		;;
	esac
}

each starts programs "$@"
