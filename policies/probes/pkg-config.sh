#!/bin/sh
# Links a program with the libraries of each pkg-config file.
# usage: sh pkg-config.sh [FILE...]
# shellcheck disable=SC2317 # `each` calls the functions
. ./probe.sh

descriptions() {
	shipped '/usr/(lib|share)/([^/]+/)?pkgconfig/[^/]+[.]pc'
}

links() {
	name=$(basename "$1" .pc)
	pkg-config --cflags "$name" >/dev/null || fail "pkg-config has no flags for $name"
	libraries=$(pkg-config --libs-only-L --libs-only-l "$name") || fail "pkg-config has no libraries for $name"
	# shellcheck disable=SC2086 # a list of words
	g++ -o program empty.cc -Wl,--allow-shlib-undefined $libraries || fail "no program links with $libraries"
}

each links descriptions "$@"
