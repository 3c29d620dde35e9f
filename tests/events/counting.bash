# What the tests of opar count, ocount and operf share: a target with known page faults.
# shellcheck disable=SC2034 # the variables are for the files that load this one

setup_file() {
	gcc -O1 -g -pthread -o "$BATS_FILE_TMPDIR/touch_pages" "$ROOT/tests/events/touch_pages.c"
}

setup() {
	common_setup
	need_profiling
	cp "$BATS_FILE_TMPDIR/touch_pages" .
}

teardown() {
	touch gate
	[[ ! -d ${group:-} ]] || eventually rmdir "$group"
}

# Starts threads that will fault 1,000 and 2,000 times. Sets $target, $lesser and $greater.
start_target() {
	"$@" ./touch_pages 1000 gate >ids 3>&- &
	target=$!
	eventually grep -q ^1000 ids
	eventually grep -q ^2000 ids
	lesser=$(sed -n 's/^1000 //p' ids)
	greater=$(sed -n 's/^2000 //p' ids)
}

# Usage: is_counting PID. It waits for signals only once its counters are enabled.
is_counting() {
	grep -q poll "/proc/$1/wchan"
}

# Usage: while_target_works COMMAND...
while_target_works() {
	exec "$@" 3>&- &
	local counter=$!
	eventually is_counting $counter
	touch gate
	wait $counter
}
