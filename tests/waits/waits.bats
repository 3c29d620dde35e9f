#!/usr/bin/env bats
# Wall time, waits and wakers of real threads.
load ../record/recording

setup_file() {
	cd "$BATS_FILE_TMPDIR" &&
		gcc -O2 -g -static -fno-omit-frame-pointer -pthread -o prog "$BATS_TEST_DIRNAME/waiter.c"
}

setup() {
	common_setup
	need_root
	cp "$BATS_FILE_TMPDIR/prog" .
	STARTED=()
	GROUP=
}

record_waits() {
	opar record --sampler "$SAMPLER" -o a.opar "$@"
}

teardown() {
	((${#STARTED[@]} == 0)) || kill -KILL "${STARTED[@]}" 2>/dev/null || true
	[[ ! $GROUP ]] || eventually rmdir "$GROUP"
}

# Usage: ms EVENT REGEX [EXPORT OPTION...]. The milliseconds of the folded stacks that match.
ms() {
	opar export -f folded --weight --event "$1" "${@:3}" "${INPUTS[@]:-a.opar}" |
		pattern=$2 awk '{ weight = $NF; sub(/ [^ ]*$/, "") }
			$0 ~ ENVIRON["pattern"] { sum += weight } END { print sum / 1e6 }'
}

# Usage: near VALUE WANTED PERCENT
near() {
	between "$(jq -n "100 * $1 / ($2)")" $((100 - $3)) $((100 + $3))
}

# The program prints the nanoseconds that it took.
lifetime() {
	echo "$(<lifetime) / 1e6"
}

# Of the recording, in milliseconds.
duration() {
	opar export -f json "${INPUTS[@]:-a.opar}" | jq '.duration / 1e6'
}

is_deadlocked() {
	(($(cat /proc/"$PID"/task/*/wchan | grep -o futex | wc -l) == 2))
}

one_cpu() {
	taskset -cp $$ | sed 's/.*[ ,-]//'
}

@test "beside a rival, wall time is the thread's life, and each stack says in which state" {
	start taskset -c "$(one_cpu)" ./prog spin
	record_waits --off-cpu -- taskset -c "$(one_cpu)" ./prog compute >lifetime
	near "$(ms wall ';live;')" "$(lifetime)" 5
	between "$(ms wall ';compute;.*\[running\]$')" 130 170
	between "$(ms wall ';compute;.*\[runnable\]$')" 20 1e9
	between "$(ms wall ';nap;.*\[blocked\]$')" 20 1e9
	same "$(ms wall '\[(running|runnable|blocked)\]$' --own)" "$(ms wall .)"
	contains "$(opar report --findings a.opar)" '% running, '
	lacks "$(opar report a.opar)" wall
}

@test "wall time is refused where it would lack a part" {
	opar record --off-cpu -e page-faults -o a.opar -- true
	run -1 opar report --event wall a.opar
	contains "$output" "cpu-clock among any -e"
}

@test "-C keeps the waits that began on its CPUs, and work on another is not waiting" {
	there=$(taskset -cp $$ | sed 's/.*: //; s/[,-].*//')
	[[ $there != "$(one_cpu)" ]] || skip "needs two CPUs"
	record_waits --wakers -C "$(one_cpu)" -- taskset -c "$(one_cpu)" ./prog travel "$there" >napped
	near "$(ms wall ';nap_at_home;')" "$(<napped) / 1e6" 15
	same "$(ms wall ';work_abroad;')" 0
	same "$(ms wall . --cpu "$there")" 0
	between "$(ms wall ';travel;.*\[running\]$')" 35 75
	between "$(ms off-cpu ';await_word;')" 100 1e9
	near "$(ms wakers ';work_abroad;')" "$(ms off-cpu ';await_word;')" 15
}

@test "a wait from before is of the CPU that its thread left" {
	start taskset -c "$(one_cpu)" ./prog deadlock
	eventually is_deadlocked
	record_waits --off-cpu -C "$(one_cpu)" -p "$PID" -d 100ms
	between "$(ms off-cpu ';transfer;' --cpu "$(one_cpu)")" 70 1e9
}

@test "a cgroup's quota is named as the cause" {
	if [[ -e /sys/fs/cgroup/cpu/cpu.cfs_quota_us ]]; then
		folder=/sys/fs/cgroup/cpu limit=cpu.cfs_quota_us
	else
		folder=/sys/fs/cgroup limit=cpu.max
		grep -qw cpu "$folder/cgroup.subtree_control" || skip "needs the cpu controller"
	fi
	mkdir "$folder/opar-quota-$$" || skip "cannot make a cgroup"
	GROUP=$folder/opar-quota-$$
	echo 2000 >"$GROUP/$limit"
	for mode in spin outspin; do # the second one's main thread has exited
		rm -f a.opar
		start ./prog $mode
		[[ $mode == spin ]] || eventually grep -q '^State:.Z' "/proc/$PID/status"
		echo "$PID" >"$GROUP/cgroup.procs"
		record_waits --off-cpu -p "$PID" -d 700ms
		kill "$PID"
		between "$(ms wall ';compute;.*throttled by cgroup quota\]$')" 250 "$(duration)"
		contains "$(opar report --findings a.opar)" "CPU quota of cgroup /opar-quota-$$"
	done
}

@test "a deadlock from before has whole stacks, with the kernel's frames and the locks' names" {
	start ./prog deadlock
	eventually is_deadlocked
	run -0 record_waits --off-cpu -p "$PID" -d 200ms
	lacks "$output" 'higher -F'
	between "$(ms off-cpu '^prog;_start;.*;main;transfer;take;.*;do_futex' --label futex=audit_lock)" 150 1e9
	between "$(ms off-cpu ';start_thread;audit;take_with_buffer;take;.*;do_futex' --label futex=ledger_lock)" 150 1e9
	same "$(ms off-cpu 'unwind failed|truncated')" 0
	lacks "$(opar report --findings a.opar)" Idle:
	lacks "$(opar diff a.opar a.opar)" futex_wait
}

@test "the holder of a lock is the top waker of its whole queue, and timers blame nobody" {
	record_waits --wakers -- ./prog convoy >/dev/null
	between "$(stack_share a.opar ';main;convoy;flush_to_disk;' --event wakers --weight)" 80 100
	opar report --event wakers a.opar | grep -A1 ' Self ' | grep flush_to_disk
	for end in serve flush_to_disk; do
		opar report --waits --function "$end" a.opar | grep -E 'serve at .* ledger_lock +flush_to_disk at'
	done
	opar report --waits a.opar | grep -E '% +flush_to_disk at waiter.c:[0-9]+ +\[timer'
	opar report --findings a.opar >findings
	grep '^Idle: *3 threads .* pool (3)' findings
	grep '^Cause: *flush_to_disk .* kept serve waiting .* on ledger_lock' findings
	lacks "$(sed -n '/^Waiting:/,/^$/p' findings)" await_job
	contains "$(bash -c "$(sed -n 's/^Next: *//p' findings)")" 'Ended by'
	opar slim --anonymize -o anonymous.opar a.opar
	opar report --waits anonymous.opar | grep -E 'serve at .* ledger_lock +flush_to_disk at'
}

@test "a lock without a variable has a number, and no address" {
	need_patience
	record_waits --off-cpu -- ./prog heap-convoy >/dev/null
	opar report --waits a.opar | grep -E 'serve at waiter.c:[0-9]+ +unnamed-[0-9]$'
}

@test "a condition variable has one label, though it has two futexes" {
	record_waits --off-cpu -- ./prog heap-condition >/dev/null
	opar report --waits --function await_turns a.opar >waits
	same "$(grep -o 'unnamed-[0-9]*' waits | sort -u | wc -l)" 1
}

@test "two locks in one small variable have two labels" {
	record_waits --off-cpu -- ./prog words >/dev/null
	opar report --waits --function await_word a.opar >waits
	same "$(grep -o 'small_locks[^ ]*' waits | sort -u | xargs)" 'small_locks small_locks#2'
}

@test "a waker's time lies where the wait did, across rotated archives" {
	need_patience
	mkdir rotated
	record_waits --wakers -o rotated/a.opar --rotate 500ms -- ./prog words 1300 >/dev/null
	INPUTS=(rotated/*.opar)
	for range in 0- 0-0.9 0.9-; do
		near "$(ms wakers ';hold_words;' --time $range)" "$(ms off-cpu ';await_word;' --thread first --time $range)" 5
	done
	INPUTS=("${INPUTS[@]:1}")
	near "$(ms wakers ';hold_words;')" "$(ms off-cpu ';await_word;' --thread first)" 5
}

@test "the counters have all of a waker's time, though its wait began in an earlier piece" {
	need_patience
	opar record --sampler "$SAMPLER" --store store -- true
	opar metrics -o counts.prom store
	opar record --sampler "$SAMPLER" --wakers --store store --rotate 1s -- ./prog words 1300 >/dev/null
	opar metrics -o counts.prom store
	INPUTS=(store)
	near "$(awk '/^opar_wait_seconds_total.*"wakers"/ { sum += $NF } END { print sum * 1000 }' counts.prom)" \
		"$(ms wakers .)" 5
}

@test "a lock's code that is inlined into its holder is not the top row" {
	need_patience
	g++ -std=c++17 -O2 -g -pthread -o table "$BATS_TEST_DIRNAME/table.cpp"
	record_waits --wakers -- ./table
	opar report --event wakers a.opar | grep -A1 ' Self ' | grep ' rewrite_table()'
	opar report --event off-cpu --by line --thread reader a.opar | grep -A1 ' Self ' |
		grep 'table.cpp:[0-9]* *read_table()'
}

@test "Python's locks are locks, and its queues are not" {
	need_patience
	[[ $SAMPLER != perf ]] || skip "needs Python's frames"
	record_waits --wakers -- /usr/bin/python3 "$BATS_TEST_DIRNAME/ledger.py"
	opar report --waits a.opar | tee waits | grep -E 'serve at .* flush_to_disk at'
	grep -q lock_PyThread <(opar export -f folded --event off-cpu a.opar) || skip "needs Python's symbols"
	between "$(awk '/python3 [0-9]+$/ { if ($7 + 0 > most) most = $7 + 0 } END { print most }' waits)" 25 100
	grep '^Idle: *1 thread' waits
}

@test "a child whose main thread is not its last wakes its parent from within the target" {
	record_waits --wakers -- sh -c './prog outlive; :'
	between "$(ms wakers do_exit)" 1 1e9
}

@test "in a PID namespace BPF finds the wakers, and perf says why it cannot" {
	unshare --pid --fork --mount-proc true || skip "cannot make a PID namespace"
	record_waits --off-cpu -- true
	run unshare --pid --fork --mount-proc opar record --sampler "$SAMPLER" -o b.opar --wakers -- ./prog convoy
	if [[ $(opar info --json a.opar | jq -r '.sources[0].sampler') != bpf ]]; then
		contains "$status $output" '1 opar: in a PID namespace --wakers needs BPF'
		return
	fi
	opar report --waits b.opar | grep -E 'serve at .* ledger_lock +flush_to_disk at'
	INPUTS=(b.opar)
	between "$(ms off-cpu ';await_job;')" 1200 1e9
}

@test "findings that name own code do not deny it because the waits are in other code" {
	gcc -O2 -g -static -o loop "$ROOT/tests/support/inlined_loop.c"
	record_waits --off-cpu -- sh -c './loop; sleep 0.5'
	run -0 opar report --findings a.opar
	contains "$output" Waiting:
	lacks "$output" "looks like your own"
}

@test "a wait that an outsider ends is nobody's in the target" {
	mkfifo pipe
	start sh -c 'until [ -e started ]; do sleep 0.02; done; sleep 0.2; echo >pipe'
	record_waits --wakers -- sh -c ': >started; read -r line <pipe'
	between "$(ms off-cpu 'fifo_open' --label 'ended-by=o*')" 100 1e9
	between "$(ms wakers .)" 0 20
}

@test "of very many waits few are kept, and they add up all the same" {
	record_waits --off-cpu -- taskset -c "$(one_cpu)" ./prog chatter >lifetime
	opar export -f json a.opar | jq -e '[.events[1:][].samples] | add < 15000'
	near "$(ms wall . --thread prog)" "$(lifetime)" 15
	[[ $(opar info --json a.opar | jq -r '.sources[0].sampler') != bpf ]] ||
		between "$(ms off-cpu ';chatter;nap;')" 135 1e9 # four of the five would be 120
}

@test "a cgroup's waits add up across rotated archives" {
	need_patience
	mount=$(findmnt -nlt cgroup -O perf_event -o TARGET; findmnt -nlt cgroup2 -o TARGET) || true
	mkdir "${mount%%$'\n'*}/opar-waits-$$" || skip "cannot make a cgroup"
	GROUP=${mount%%$'\n'*}/opar-waits-$$
	start ./prog deadlock
	start sh -c 'until [ -e joined ]; do sleep 0.02; done; while ./prog convoy; do :; done >/dev/null'
	printf '%s\n' "${STARTED[@]}" | while read -r pid; do echo "$pid" >"$GROUP/cgroup.procs"; done
	touch joined
	mkdir rotated
	record_waits --wakers -o rotated/a.opar --cgroup "$GROUP" -d 3s --rotate 1s
	INPUTS=(rotated/*.opar)
	((${#INPUTS[@]} >= 2))
	near "$(ms wall ';audit;')" "$(duration)" 5
	near "$(ms wakers ';flush_to_disk;')" "$(ms off-cpu ';serve;' --label futex=ledger_lock)" 15
}
