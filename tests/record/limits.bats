#!/usr/bin/env bats
# This topic's limits in docs/reference/limits.md, each tried under a cap on memory and time. Those of the recorder's queue and of --max-size are in record_faults.bats.
load ../support/limits

setup() {
	common_setup
	need_profiling
}

@test "there are 256 events at most, each named in 1,024 bytes at most" {
	run -0 capped opar count -e "$(seq -s, -f faults/name=f%g/u 256)" -- true
	contains "$output" f256
	run -0 capped opar count -e "faults/name=$(bytes 1010 f)/u" -- true
	for command in count record; do
		run -1 capped opar $command -e "$(seq -s, -f faults/name=f%g/u 257)" -- touch started
		contains "$output" "more than 256 events"
		run -1 capped opar $command -e "faults/name=$(bytes 1011 f)/u" -- touch started
		contains "$output" "longer than 1024 bytes"
	done
	[[ ! -e started ]]
}

@test "groups, breakpoints and filters are refused" {
	for event in '{faults,cs}' mem:0x1000:w faults/filter=1/; do
		run -2 capped opar count -e "$event" -- touch started
	done
	[[ ! -e started ]]
}

@test "intervals, stack copies and sizes reach their limits and no further" {
	run -0 capped opar count -e faults:u -I 1ms -- true
	run -2 capped opar count -e faults:u -I 0.999ms -- true
	contains "$output" "the shortest interval is 1ms"
	run -0 capped opar record -e cpu-clock:u --objects=ids --stack-size 64K --max-size 512K -- true
	run -2 capped opar record --stack-size 65537 -- true
	contains "$output" --stack-size
	run -2 capped opar record --max-size 524287 -- true
	contains "$output" --max-size
}

@test "a command line is stored up to 16 KiB" {
	# shellcheck disable=SC2016 # the inner shell's
	capped opar record -o a.opar -e cpu-clock:u --objects=ids --arguments -- \
		bash -c 'for ((i = 0; i < 50000; i++)); do :; done' "$(bytes 16000 a)kept$(bytes 400 a)lost"
	tar -xOf a.opar --wildcards '*.zst' | zstd -d >stored
	grep -aq akept stored
	run ! grep -aq alost stored
}

@test "OProfile's specifications have 24 events at most, and a least count" {
	run -0 capped ocount -e "$(seq -s, -f faults/name=f%g/ 24)" true
	run -1 capped ocount -e "$(seq -s, -f faults/name=f%g/ 25)" true
	contains "$output" "more than 24 events"
	run -0 capped ophelp -e cpu-clock:10000
	run -1 capped operf -e cpu-clock:9999 true
	contains "$output" "at least 10000"
}

# Usage: largest_ring OPTION.... In KiB, without its control page.
largest_ring() {
	# shellcheck disable=SC2016 # the inner shell's
	(capped opar record -e cpu-clock:u --objects=ids "$@" -- sh -c 'cat /proc/$PPID/smaps') |
		awk -v page="$(getconf PAGESIZE)" '/perf_event/ { getline; if ($2 > most) most = $2 }
			END { print most - page / 1024 }'
}

@test "the kernel's buffers are from 512K to 16M by default" {
	need_root # to lock so much
	(($(getconf _NPROCESSORS_ONLN) <= 4)) || skip "more CPUs share the memory"
	[[ $(largest_ring -F 1 --sampler perf) == 512 ]]
	[[ $(largest_ring -F 999) == 4096 ]]
	[[ $(largest_ring -F 4000 --stack-size 64K) == 16384 ]]
}

@test "a chain of frame pointers ends at the kernel's limit, with a mark" {
	most=$(</proc/sys/kernel/perf_event_max_stack)
	gcc -fno-omit-frame-pointer -static -o prog -xc - <<-END
		#include <time.h>
		void descend(int depth) {
			if (depth) descend(depth - 1);
			else for (clock_t start = clock(); clock() - start < 60000;)
				for (volatile int i = 0; i < 1000000; i++);
		}
		int main(void) { descend(2 * $most); }
	END
	(capped opar record -o a.opar -e cpu-clock:u --call-graph fp -- ./prog)
	between "$(stack_share a.opar "^prog;.truncated.;$(yes descend | head -"$most" | paste -sd';')$")" 70 100
}
