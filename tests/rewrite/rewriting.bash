# What the tests of the commands that rewrite archives share.
load ../support/common

setup() {
	common_setup
	need_profiling
	mkdir src
	cp "$ROOT"/tests/support/inlined_loop.[ch] src
}

# Usage: build [COMPILER [FLAG...]]
# Static unless LINKING says otherwise, because the C library's debuginfo is slow to store and read.
build() {
	"${1:-gcc}" -O2 -g "${LINKING:--static}" "${@:2}" -o prog "$PWD/src/inlined_loop.c"
}

# Moves the debuginfo of prog to the given file.
split_off() {
	mkdir -p "$(dirname "$1")"
	objcopy --only-keep-debug prog "$1"
	strip prog
}

# Usage: record [OPTION...]
record() {
	opar record -o a.opar -e cpu-clock "$@" -- ./prog
}

# Only DWARF knows of the inlined function. The start of a process may cost any number of samples.
has_dwarf() {
	between "$(stack_share "${1:-a.opar}" 'main;outer;churn' --function outer)" 50 100
}

lacks_dwarf() {
	between "$(stack_share "${1:-a.opar}" 'churn')" 0 0
}

# Usage: holds ARCHIVE FILE. Whether the archive stores these very bytes.
holds() {
	tar tf "$1" | grep -q "$(sha256sum <"$2" | cut -c1-64)"
}

holds_not() {
	tar tf "$1" | grep -q . && ! holds "$@"
}

# Usage: serving FOLDER COMMAND...
# Runs the command with a debuginfod for the folder, in a network namespace of their own.
serving() {
	need_command debuginfod
	need_command curl
	unshare -rn true || skip "needs a network namespace"
	# shellcheck disable=SC2016 # for the inner shell
	DEBUGINFOD_CACHE_PATH=$PWD/downloads no_proxy=127.0.0.1 unshare -rn bash -ec '
		ip link set lo up
		debuginfod -d "$PWD/index.sqlite" -p 8002 -c 1 -F "$1" &>debuginfod.log &
		trap "kill -KILL $!; wait $! 2>/dev/null || true" EXIT
		scanned="thread_work_total{role=\"scan\"} $(find "$1" -type f | wc -l)"
		for ((i = 0; i < 10 * ${WAIT_SECONDS:-30}; i++)); do
			curl -s 127.0.0.1:8002/metrics | grep -qxF "$scanned" && break
			sleep 0.1
		done
		DEBUGINFOD_URLS=http://127.0.0.1:8002 "${@:2}"' - "$@"
}
