load ../support/common

build() {
	gcc -O1 -g "-DHOT=$2" -o "$1" "$ROOT/tests/record/swap_plugin.c" "${@:3}"
}

setup() {
	common_setup
	need_profiling
	export HOME=$PWD
	build alpha.so alpha -shared -fPIC
	build omega.so omega -shared -fPIC
	build prog own -no-pie
	# Every record must go to the one buffer that overflows.
	ONE_CPU=(taskset -c "$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)")
}

# The buffer holds a whole stretch of work, so that a perf that is late loses none of its samples.
perf_record() {
	"${ONE_CPU[@]}" perf record -qN --no-bpf-event -F 999 -m 512K -e cpu-clock:u -o perf.data "$@"
}

@test "a plugin whose mapping was lost has its own name, and its callers" {
	"${ONE_CPU[@]}" opar record -o a.opar -e cpu-clock:u -- ./prog
	between "$(stack_share a.opar alpha)" 0 0
	between "$(stack_share a.opar ';_start;.*;main;plugin;omega')" 25 60
	between "$(stack_share a.opar ';_start;.*;main;own')" 25 60
}

@test "a program whose exec was lost has its own name" {
	build next successor -no-pie
	"${ONE_CPU[@]}" opar record -o a.opar -e cpu-clock:u -- ./prog exec
	between "$(stack_share a.opar ';own')" 0 0
	between "$(stack_share a.opar '^next;_start;.*;successor')" 60 100
}

@test "after a loss in a perf.data plugins are unknown, and the program and its libraries named" {
	need_command perf
	perf_record --call-graph dwarf,2048 ./prog
	run -0 opar import -o a.opar perf.data
	contains "$output$(opar report a.opar 2>&1)" "may have been lost"
	between "$(stack_share a.opar alpha)" 0 0
	between "$(stack_share a.opar 'unknown')" 25 65
	between "$(stack_share a.opar ';_start;.*;main;own')" 25 65
}

@test "a program whose exec a perf.data has lost is not named after the former one" {
	need_command perf
	build next successor -no-pie
	perf_record ./prog exec
	run -0 opar import -o a.opar perf.data
	contains "$output$(opar report a.opar 2>&1)" "an exec may have been lost"
	between "$(stack_share a.opar ';own')" 0 0
	between "$(stack_share a.opar 'unknown')" 60 100
}

@test "after a loss in a perf.data a static program is known by its hot code, or by its stack" {
	need_patience
	need_command perf
	build prog own -static 2>/dev/null || skip "needs a static C library"
	build next successor -static 2>/dev/null
	# Usage: share_of STACK ARGUMENT...
	share_of() {
		perf_record "${@:2}"
		perf report -i perf.data --stats | grep -q 'LOST events' && stack_share perf.data "$1"
	}
	between "$(share_of own ./prog stay hot)" 75 100
	between "$(share_of ';own' --call-graph dwarf,2048 ./prog stay other)" 40 100
	# The twin has the same hot addresses, and another stack.
	between "$(share_of unknown --call-graph dwarf,2048 ./prog exec hot)" 25 60
}
