#!/bin/bash
# usage: enter.sh SETUP FILTER EMULATOR COMMAND...
# The last step outside the sandbox. With SETUP=namespace, it has a user and a mount namespace of its own.
set -e
setup=$1 filter=$2 emulator=$3
shift 3

if [ "$setup" = namespace ]; then
	# The sandbox gets the host's device nodes, whose modes root could change through a writable mount.
	mount -o remount,bind,ro /dev
	if [ -n "$emulator" ]; then
		mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
		cat "$emulator" >/proc/sys/fs/binfmt_misc/register
	fi
fi

# bubblewrap would pass on whatever our own caller left open.
for path in /proc/self/fd/*; do
	descriptor=${path##*/}
	[ "$descriptor" -le 2 ] || exec {descriptor}>&-
done
[ -z "$filter" ] || exec 3<"$filter"
exec "$@"
