load ../support/common
load node

setup() {
	common_setup
	need_profiling
	PROGRAMS=$BATS_TEST_DIRNAME
}

teardown() {
	[[ ! -s pid ]] || rm -f "/tmp/perf-$(<pid).map"
}

# Notes the pid, for removing the perf map.
record() {
	opar record -o a.opar -e cpu-clock:u -- sh -c 'echo $$ >pid; exec "$@"' - "$@"
}

# Usage: share REGEX LEAST [MOST]
share() {
	between "$(stack_share a.opar "$1")" "$2" "${3-100}"
}

@test "two functions at one address in turn have their own samples and lines" {
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	gcc -O1 -g -o prog "$PROGRAMS/reused_code.c"
	record ./prog
	share ';main;run_until;earlier$' 15 35
	share ';main;run_until;later$' 65 85
	run -0 opar report --by line a.opar
	contains "$output" app.js:10
	contains "$output" app.js:20
}

@test "perf's files name JIT code after perf inject, and by both names without a common clock" {
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	need_command perf
	export HOME=$PWD
	gcc -O1 -g -o prog "$PROGRAMS/reused_code.c"
	perf record -qN --no-bpf-event -e cpu-clock:u -k mono ./prog
	# A link in perf's cache would change the times of libraries that other tests are recording.
	perf --buildid-dir /dev/null inject --jit -i perf.data -o injected.data
	run -0 opar import -o a.opar injected.data
	silent_on changed
	share ';earlier$' 15 35
	share ';later$' 65 85
	perf record -qN --no-bpf-event -e cpu-clock:u ./prog
	opar import -o a.opar perf.data
	share ';earlier or later$' 90
}

@test "node's lines have their script's name where its jitdump has junk" {
	make_unknown_node
	echo 'function f(n) { let s = 0; for (let i = 0; i < n; i++) s = (s * 31 + i) % 1003; return s; }
		for (let i = 0; i < 300; i++) f(100000);' >plain.js
	record ./node --perf-prof plain.js
	run -0 opar report --by line a.opar
	contains "$output" plain.js:1
}

@test "node's functions are named by its jitdump, with their lines" {
	make_unknown_node
	record ./node --perf-prof --interpreted-frames-native-stack "$PROGRAMS/busy.js"
	share ';_start;.*outerLoop .*;[^;]*innerLoop [^;]*busy.js' 25
	run -0 opar report --by line a.opar
	contains "$output" busy.js:4
}

@test "node in a container with its own pids and /tmp is named by its perf map" {
	need_root
	make_unknown_node
	unshare --mount --pid --fork true || skip "needs namespaces"
	opar record -o a.opar -e cpu-clock:u -- unshare --mount --pid --fork sh -c \
		'exec 3<node && mount -t tmpfs none /tmp && cd /tmp && exec /proc/self/fd/3 --perf-basic-prof -' <"$PROGRAMS/busy.js"
	share ';_start;.*;[^;]*innerLoop ' 25
}

@test "a JVM's perf map does not disturb the names from its memory, and alone gives doubtful ones" {
	need_command javac
	javac -J-XX:TieredStopAtLevel=1 -d . "$PROGRAMS/Busy.java"
	local java=(java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer Busy)
	record "${java[@]}"
	share ';JavaMain;.*Busy\.innerLoop' 25
	[[ $(uname -m) != x86_64 ]] || share ' or others' 0 0
	need_command perf
	rm "/tmp/perf-$(<pid).map"
	HOME=$PWD perf record -qN --no-bpf-event -g -e cpu-clock:u sh -c 'echo $$ >pid; exec "$@"' - "${java[@]}"
	opar import -o a.opar perf.data
	share ';Interpreter;.*Busy\.innerLoop\(\) or others$' 25
}
