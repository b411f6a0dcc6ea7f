# shellcheck shell=sh
# What the debuild, gbp and sbuild hooks share.

# sbuild unsets HOME, where the cache is.
export HOME="${HOME:-$(getent passwd "$(id -u)" | cut -d: -f6)}"
# debuild and sbuild reset PATH, which hides a program that cargo installed.
PATH=$PATH:/usr/local/bin:$HOME/.cargo/bin

# check INPUT...: becomes the audit, so its status is the hook's.
check() {
	if ! command -v ocl-audit >/dev/null; then
		echo "ocl-audit hook: ocl-audit is not in $PATH" >&2
		exit 1
	fi
	set -f
	# shellcheck disable=SC2086 # a list of options
	exec ocl-audit check "$@" ${OCL_AUDIT_ARGS:-}
}

# log_of CHANGES: where the builder writes its log.
log_of() {
	log=${1%.changes}.build
	case $1 in
	# sbuild and pdebuild name it after the machine, even for an arch-all build.
	*_all.changes) [ -f "$log" ] || log=${1%_*}_$(dpkg --print-architecture).build ;;
	esac
	echo "$log"
}

# await_log CHANGES: for a hook whose own output goes to the log, through a pipe.
# Once a line of ours has arrived there, so has the whole build.
await_log() {
	log=$(log_of "$1")
	line="ocl-audit hook: started at $(date +%T) as process $$"
	echo "$line"
	[ -f "$log" ] || return 0
	for _ in $(seq 100); do
		tail -n 20 "$log" | grep -qaF "$line" && return 0
		sleep 0.1
	done
	echo "ocl-audit hook: $log does not get this build's output" >&2
}

# audit CHANGES [PACKAGING]: audits one build, with its log.
audit() {
	changes=$1
	shift
	if grep -qx 'Architecture: source' "$changes"; then
		echo 'ocl-audit hook: a source-only build has no device code to audit.'
		[ $# -gt 0 ] || exit 0
		echo "Auditing the packaging alone; 'ocl-audit check' audits the last binary build."
		check "$@"
	fi
	log=$(log_of "$changes")
	# A log older than the .changes is from another build.
	if [ -f "$log" ] && [ -z "$(find -L "$changes" -newer "$log")" ]; then
		check "$@" "$changes" "$log"
	fi
	check "$@" "$changes"
}
