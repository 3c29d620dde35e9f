# Judges what tests/guest/init did in the arm64 guest. `make test-guest` runs both.
# Everything here is read by the host's build, which has none of the guest's files.
load ../support/common

setup() {
	common_setup
	cd "$ROOT/build/guest/results" || return
}

# Usage: ran CASE [STATUS]
ran() {
	[[ -e $1.status || -z ${GUEST_CASES:-} ]] || skip "$1 was not among GUEST_CASES"
	cat "$1.err"
	[ "$(<"$1.status")" = "${2:-0}" ]
}

# Usage: ratio CASE EVENT BASE
ratio() {
	jq "[.counts[] | {(.event): .value}] | add | .[\"$2\"] / .[\"$3\"]" "$1.out"
}

# Usage: share_of ARCHIVE WHOLE PART [EXPORT OPTION...]
# Of the samples whose stack matches WHOLE, the percentage that match PART. Under emulation much of
# the time goes into starting a program, so shares of all samples say little.
share_of() {
	jq -n "100 * $(stack_share "$1" "$3" "${@:4}") / $(stack_share "$1" "$2" "${@:4}")"
}

# Usage: has_stack ARCHIVE REGEX [EXPORT OPTION...]
has_stack() {
	between "$(stack_share "$@")" 0.01 100
}

# Usage: check_stacks ARCHIVE, of the "stacks" workload
check_stacks() {
	local start='^[^;]*;_start;__libc_start_main;[^;]*;main;stacks'
	local sorting='through_libc;qsort.*;compare;leaf' handling='through_signal;.*;handler;leaf'
	has_stack "$1" "$start;$sorting"
	has_stack "$1" "$start;$handling"
	has_stack "$1" "$start;into_vdso;clock_gettime;__kernel_clock_gettime"
	between "$(share_of "$1" ';leaf' "$start;($sorting|$handling)")" 98 100.01
}

@test "the PMU's events are listed, and cycles are the default" {
	ran events
	jq -e '.events[] | select(.name == "cycles").samples' events.out
	jq -e '.events[] | select(.name | test("^armv8.*/cpu_cycles/$")).samples' events.out
	jq -e '[.events[] | select(.name == "cache-misses")] == []' events.out
	ran ophelp
	xmllint --noout --schema "$ROOT/schemas/ophelp.xsd" ophelp.out
	[ "$(xmllint --xpath 'string(//event/@event_name)' ophelp.out)" = cycles ]
}

@test "the whole machine is recorded into a store" {
	ran store
	verified store
	opar info --pieces --json store | jq -e '[.pieces[] | select(.state == "finished")] | length >= 3'
	has_stack store ';main;stacks;.*;leaf'
}

@test "cycles are unwound through a leaf, libc, a signal and the vdso" {
	ran cycles
	opar verify cycles.opar
	opar export --format json cycles.opar |
		jq -e '.events[0].name == "cycles" and .sources[0].architecture == "aarch64"'
	check_stacks cycles.opar
}

@test "so they are from perf's copy" {
	ran copied
	check_stacks copied.opar
}

@test "BPF copies each kind of stack to its end, and serves the whole machine" {
	[[ ! ${GUEST_KERNEL-} ]] || skip "needs Linux 5.15"
	local levels main='^live;_start;.*;main' whole
	levels=$(printf ';descend%.0s' {1..40})
	ran live
	whole="($main(;above_hole)?;work|^live;[^;]*;start_thread;work|^live;[^;]*;in_fiber)$levels"
	between "$(share_of live.opar ';spin$' "$whole;(interrupt;.*;on_signal;)?spin$")" 97 100.01
	for part in 'main;work' start_thread in_fiber on_signal above_hole; do
		has_stack live.opar ";$part;.*spin$"
	done
	ran live_wait
	has_stack live_wait.opar "$main;work$levels;doze;.*;do_nanosleep;schedule;finish_task_switch" --event off-cpu
	ran all
	same "$(opar info --json all.opar | jq -r '.sources[0].sampler')" bpf
}

@test "BPF copies stacks again on a CPU that has been offline" {
	[[ ! ${GUEST_KERNEL-} ]] || skip "needs Linux 5.15"
	ran old_cpu
	between "$(share_of old_cpu.opar ';spin$' '^live;_start;.*;spin$')" 50 100.01
}

# Usage: check_python CASE
# By samples, since one of the timer's that the host has held up can weigh a third of the whole.
check_python() {
	ran "$1"
	between "$(share_of "$1.opar" ';serve;' ';_start;.*;<module>[^;]*;serve;(.*;)?Gate.check' --samples)" 70 100.01
	between "$(share_of "$1.opar" ';deflate' ';in_thread;squeeze;(.*;)?deflate')" 98 100.01
	contains "$(opar report --by line "$1.opar")" "/service.py:9 "
}

@test "BPF gives Python's frames in a recording of the whole machine" {
	[[ ! ${GUEST_KERNEL-} ]] || skip "needs Linux 5.15"
	check_python python
}

@test "so does the timer, for a user's command" {
	check_python python_user
}

# Usage: check_waits SAMPLER
check_waits() {
	ran "wakers_$1"
	between "$(stack_share "wakers_$1.opar" ';main;convoy;flush_to_disk;' --event wakers --weight)" 70 100
	opar report --waits "wakers_$1.opar" | grep -E 'serve at .* ledger_lock +flush_to_disk at'
	has_stack "wakers_$1.opar" ';flush_to_disk;.*\[blocked\]$' --event wall
	ran "deadlock_$1"
	for callers in 'main;transfer' 'audit;take_with_buffer'; do
		between "$(stack_share "deadlock_$1.opar" ";$callers;take;.*;do_futex" --event off-cpu --weight)" 45 55
	done
}

@test "waits have their wakers, and a deadlock its stacks, without BPF" {
	check_waits perf
}

@test "and with BPF, which probes the scheduler on this kernel" {
	[[ ! ${GUEST_KERNEL-} ]] || skip "needs Linux 5.15"
	check_waits bpf
	# Only that way tells a timer from an outsider.
	opar report --waits wakers_bpf.opar | grep -E '% +flush_to_disk at .*\[timer\]'
}

@test "a quota of cgroup version 2 is named" {
	ran quota
	between "$(stack_share quota.opar ';compute;.*throttled' --event wall --weight)" 70 95
	contains "$(opar report --findings quota.opar)" 'cgroup /limited'
}

@test "the whole machine's waits are recorded" {
	ran waits_all
	has_stack waits_all.opar '^waiter;.*;transfer;take;.*;do_futex' --event off-cpu --weight
	has_stack waits_all.opar '^kthreadd;' --event off-cpu --weight
}

@test "the whole machine's waits keep to the CPUs of -C" {
	local name
	for name in waits_cpu_{perf,auto}; do
		ran "$name"
		has_stack "$name.opar" '^waiter;.*;transfer;take;' --event off-cpu --weight
		run -0 opar export --format folded --event wall --cpu 0 "$name.opar"
		same "$output" 'opar: warning: no sample matches --event wall --cpu 0'
	done
}

@test "signed return addresses are unwound" {
	ran signed
	check_stacks signed.opar
}

@test "arm64 code is disassembled on the host" {
	ran cycles
	[[ $(opar annotate --assembly cycles.opar) =~ ldr\ +w[0-9]+ ]]
}

@test "the static programs record and disassemble in an empty root, and one sends the other" {
	ran static
	[[ $(<static.out) =~ ldr\ +w[0-9]+ ]]
	ran static_via
	for archive in static.opar static_via.opar; do
		verified $archive
		has_stack $archive ';_start;.*;main;calls;leaf'
	done
	between "$(stat -c %s ../arm64/static/opar-record)" 1e6 10e6
}

@test "a module's frames are named, below the kernel's and the program's" {
	ran module
	has_stack module.opar ';main;disk;.*;vfs_write;.*;brd_submit_bio;'
	# The module's calls into the kernel go through stubs that lie just after its exit code.
	between "$(stack_share module.opar 'cleanup_module|brd_exit')" 0 0
	opar export --format json module.opar |
		jq -e '.functions[] | select(.name == "brd_submit_bio").object | test("brd")'
}

@test "a module that takes the addresses of another has its own names" {
	ran swapped
	same "$(cut -d' ' -f1 swapped.out | xargs)" 'brd two'
	[ "$(cut -d' ' -f6 swapped.out | uniq | wc -l)" = 1 ] || skip "the kernel chose other addresses"
	has_stack swapped.opar '^workload;.*;brd_submit_bio'
	has_stack swapped.opar '^later;.*;two_submit_bio'
	between "$(stack_share swapped.opar '^later;.*;brd_|^workload;.*;two_')" 0 0
}

@test "a BPF program is named" {
	ran bpf
	has_stack bpf.opar ';main;bpf;.*;bpf_test_run;bpf_prog_[0-9a-f]+_count_down'
}

@test "tracepoints have stacks, into an interrupt handler too" {
	ran tracepoints
	between "$(stack_share tracepoints.opar ';main;calls;syscall' \
		--event syscalls:sys_enter_getppid)" 95 100
	has_stack tracepoints.opar ';main;calls;leaf;.*;gic_handle_irq;' --event irq:irq_handler_entry
}

@test "-a names a process that was already running, and its soft interrupts" {
	ran all
	opar verify all.opar
	between "$(share_of all.opar '^workload;' '^workload;_start;.*;main;')" 80 100.01
	has_stack all.opar '^workload;.*;main;network;.*softirq.*;net_rx_action;'
}

@test "a CPU list keeps to its CPUs" {
	ran cpu1
	has_stack cpu1.opar '^workload;.*;main;stacks;' --cpu 1
	[ -z "$(opar export --format folded --cpu 0 cpu1.opar)" ]
}

@test "another profiler's records of mappings are not corrupted" {
	ran bystander
	[ "$(xargs <bystander.out)" != 'intact intact' ] || skip "this kernel does not leak the flag"
	same "$(xargs <bystander.out)" 'intact corrupt'
}

@test "brief processes are sampled" {
	ran brief
	grep '^0::/opar-' brief.out
	sampled=$(stack_sum brief.opar . --weight)
	between "$(jq -n "$sampled / 1000 / $(sed -n 's/^usage_usec //p' brief.out)")" 0.75 1.25
}

@test "a command is not moved where it would get controllers, or lose sight of a limit" {
	ran controllers
	[ "$(<controllers.out)" = 0::/ ]
	ran limited
	[ "$(<limited.out)" = 0::/limited ]
}

@test "a CPU that comes online is told of" {
	ran new_cpu
	contains "$(opar report new_cpu.opar 2>&1)" "a CPU came online"
}

@test "more events than counters are scaled to the whole time" {
	ran multiplexed
	valid_json count.schema.json multiplexed.out
	# The emulated CPU does one cycle a nanosecond, except while counters are swapped, which takes
	# long on a slow host. Without scaling the ratio would be under 0.6.
	for event in c{1..12}; do
		between "$(ratio multiplexed "$event" task-clock)" 0.7 1.15
		jq -e ".counts[] | select(.event == \"$event\") | .running < 0.9 * .enabled" \
			multiplexed.out
	done
}

@test "time on another CPU is not taken for multiplexing" {
	ran one_cpu
	between "$(ratio one_cpu cycles task-clock)" 0.85 1.15
}

@test "modes add up, and raw and sysfs names give the same event" {
	ran modes
	between "$(ratio modes cycles:u cycles)" 0.3 0.999
	between "$(jq -n "$(ratio modes cycles:u cycles) + $(ratio modes cycles:k cycles)")" 0.9 1.1
	between "$(ratio modes r11 cycles)" 0.9 1.1
	between "$(ratio modes CPU_CYCLES cycles)" 0.9 1.1
}

@test "count -a gives each CPU and interval" {
	ran count_all
	valid_json count.schema.json count_all.out
	between "$(jq '.intervals | length' count_all.out)" 2 3
	jq -e '[.counts[] | select(.event | test("getppid")).value] | .[0] < 10 and .[1] > 20' \
		count_all.out
	between "$(jq '([.counts[] | select(.event == "cpu-clock").value] | add) / .duration' \
		count_all.out)" 1.8 2.2
}

@test "operf samples real cycles under OProfile's name" {
	ran operf_cycles
	run -1 grep "stands for" operf_cycles.err
	[[ $(opreport --session-dir=cycles -l event:CPU_CLK_UNHALTED) =~ [[:space:]]leaf ]]
}

@test "a hardware event's count is at least 500" {
	ran least_count
	ran too_low_count 1
	contains "$(<too_low_count.err)" "at least 500"
}

@test "operf --system-wide runs until SIGINT" {
	ran operf_all
	[[ $(opreport --session-dir=all -l event:TIMER cpu:1) =~ workload\ +leaf ]]
}

@test "ocount counts the system and a CPU list" {
	ran ocount_all
	[ "$(cut -d, -f1,2 ocount_all.out | sort | xargs)" = \
		"0,CPU_CLK_UNHALTED 0,context-switches 1,CPU_CLK_UNHALTED 1,context-switches" ]
	between "$(sed -n 's/^1,CPU_CLK_UNHALTED,\([0-9]*\),100.00$/\1/p' ocount_all.out)" 1e9 1e11
	ran ocount_cpus
	between "$(grep -c '^cycles,[0-9]*,100.00$' ocount_cpus.out)" 1 2
}

@test "at perf_event_paranoid 3 the setting is named" {
	for name in paranoid_record paranoid_count; do
		ran $name 1
		contains "$(<$name.err)" "sysctl kernel.perf_event_paranoid=2"
	done
	[ ! -e paranoid.opar ]
}

@test "at perf_event_paranoid 3 the timer takes over, and disturbs no call" {
	ran timer
	contains "$(<timer.err)" "timer sampler"
	has_stack timer.opar ';_start;.*;main;stacks;.*;leaf'
	ran timer_calls
	has_stack timer_calls.opar ';main;'
	ran paranoid_ophelp
	contains "$(<paranoid_ophelp.out)" 'event_name="cpu-clock"'
}

@test "at perf_event_paranoid 2 a user gets their own stacks, but not the machine" {
	ran user
	check_stacks user.opar
	ran user_all 1
	contains "$(<user_all.err)" "sysctl kernel.perf_event_paranoid=0"
}

# A busy host holds the guest's interrupts up and tells it nothing, so a verdict may go either way.
@test "the CPU time of a busy CPU is counted, and no other's" {
	ran cpu1
	between "$(opar info --json cpu1.opar |
		jq '.events[0].quality.audit.cpu_time.counted / .duration')" 0.6 1.05
}

@test "the heap is sampled through the static recorder's library, and through uprobes" {
	local name stacks
	for name in heap heap_plugin heap_probes; do
		[[ $name != heap_probes || -z ${GUEST_KERNEL:-} ]] || continue # probes need Linux 5.15
		ran $name
		stacks=$(opar export --format folded --event heap-live $name.opar)
		grep -E ';_start;.*;main;family;by_realloc 3000000$' <<<"$stacks"
		contains "$stacks" ';free_there;by_malloc 1000000'
		lacks "$stacks" for_another
	done
}
