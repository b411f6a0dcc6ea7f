#!/bin/sh
# Finds the CMake package of each configuration file, and generates a project that links its libraries.
# usage: sh cmake.sh [FILE...]
# shellcheck disable=SC2317 # `each` calls the functions
. ./probe.sh

configurations() {
	shipped '/usr/(lib|share)/([^/]+/)?cmake/[^/]+/[^/]+(Config|-config)[.]cmake'
}

lower() {
	printf '%s\n' "$1" | tr '[:upper:]' '[:lower:]'
}

# Whether the configuration of another package in its directory loads it.
is_part_of_another() {
	for other in "${1%/*}"/*Config.cmake "${1%/*}"/*-config.cmake; do
		[ "$other" != "$1" ] && grep -sv '^ *#' "$other" | grep -qF "$(basename "$1" .cmake)" && return
	done
	return 1
}

is_found() {
	directory=$(basename "${1%/*}")
	name=$(basename "$1" | sed -E 's/(Config|-config)[.]cmake$//')
	case $name in *-lang) skip 'CMake itself loads it, for a project in that language' ;; esac
	# NAME-config.cmake is in lower case, whatever the package is called.
	case $1 in *-config.cmake) [ "$(lower "$directory")" != "$name" ] || name=$directory ;; esac
	rm -rf build
	cmake -Wno-dev -S . -B build "-DPROBED=$name" >log 2>&1 && return
	# A target may expect its user to find another package first.
	grep -q 'The link interface of target' log && ! grep -q 'non-existent path\|Configuring incomplete' log && return
	case $(lower "$directory") in
	"$(lower "$name")"*) ;;
	*) ! is_part_of_another "$1" || skip 'it is a part of another configuration' ;;
	esac
	sed -i '/^-- /d' log
	show_log
	fail "CMake generates no project with find_package($name)"
}

[ -f CMakeLists.txt ] || fail 'the project of the probe is missing'
each is_found configurations "$@"
