# What the recorder's tests share. Their programs are built from tests/record/subject.c.
# shellcheck disable=SC2034 # the variables are for the files that load this one
load ../support/common

AS_NOBODY=(setpriv --reuid=65534 --regid=65534 --clear-groups)

# Static, so that each test does not store and read the C library's debuginfo.
setup_file() {
	cd "$BATS_FILE_TMPDIR" && build prog hot -static 2>/dev/null
}

setup() {
	common_setup
	need_profiling
	cp "$BATS_FILE_TMPDIR/prog" .
	STARTED=()
}

teardown() {
	((${#STARTED[@]} == 0)) || kill -KILL "${STARTED[@]}" 2>/dev/null || true
	[[ -z ${OPEN_FOLDER-} ]] || rm -rf "$OPEN_FOLDER"
}

# Usage: build OUTPUT HOT_FUNCTION [FLAG...]
build() {
	gcc -O1 -g -fomit-frame-pointer -pthread "-DHOT=$2" -o "$1" \
		"$ROOT/tests/record/subject.c" "${@:3}"
}

# Usage: split_debuginfo PROGRAM DEBUG_FILE
split_debuginfo() {
	objcopy --only-keep-debug "$1" "$2"
	objcopy --strip-all "--add-gnu-debuglink=$2" "$1"
}

# Moves to a folder that every user can reach, with copies of opar and prog.
enter_open_folder() {
	OPEN_FOLDER=$(mktemp -d -p /tmp)
	chmod 777 "$OPEN_FOLDER"
	umask 022
	install "$OPAR" prog "$OPEN_FOLDER"
	cd "$OPEN_FOLDER" || return
}

# Runs a program in the background until the test's end, and sets PID.
start() {
	exec "$@" 3>&- &
	PID=$!
	STARTED+=("$PID")
}

# User mode only, which spares the time for the kernel's symbols.
record() {
	"$OPAR" record -o a.opar -e cpu-clock:u "$@"
}

has_spans() {
	(($(tar -tf "$1" 2>/dev/null | wc -l) > 1))
}

has_samples() {
	(($(samples a.opar 2>/dev/null) > 0))
}

# Starts a recorder in the background, sets RECORDER, and returns once it is sampling.
start_recording() {
	start "$OPAR" record -o a.opar -e cpu-clock:u "$@"
	RECORDER=$PID
	eventually has_spans a.opar
}

# Usage: spin_while_stopped PID. Keeps that process stopped while the target goes from `go` to `spun`.
spin_while_stopped() {
	kill -STOP "$1"
	touch go
	eventually test -e spun
	kill -CONT "$1"
}

worker_of() {
	pgrep -P "$1" -x opar-worker
}

# Usage: are_gone PID... Until its last thread has ended, a process may hold its files and locks.
are_gone() {
	local pid
	for pid; do [[ $(ps -L -o stat= -p "$pid" | cut -c1) != *[A-Yt]* ]] || return; done
}

# Usage: share REGEX LEAST [MOST], of a.opar
# By weight, because a hardware event begins with many samples of short periods.
share() {
	between "$(stack_share a.opar "$1" --weight)" "$2" "${3-100}"
}

# Usage: milliseconds [REGEX [EXPORT OPTION...]], in a.opar's stacks that match
milliseconds() {
	stack_sum a.opar "${1-.}" --weight "${@:2}" | awk '{ print $1 / 1e6 }'
}

# Usage: holds_copy FILE [ARCHIVE]
holds_copy() {
	unpack "${2-a.opar}"
	find unpacked -type f -exec cmp -s "$1" {} \; -print | grep -q .
}

# Usage: holds_text TEXT
holds_text() {
	unpack a.opar
	grep -rqaF "$1" unpacked
}

unpack() {
	rm -rf unpacked && mkdir unpacked
	tar -xf "$1" -C unpacked 2>/dev/null || [[ -s $1 ]] || fail_test "no archive: $1"
	find unpacked -name '*.zst' -exec zstd -qd --rm {} + 2>/dev/null || true
}
