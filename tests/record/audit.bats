#!/usr/bin/env bats
# The kernel's count of CPU time: stored with every recording, and compared in every output.
# shellcheck disable=SC2016 # the quoted scripts are for another shell
load recording

# Usage: audit FILTER [ARCHIVE...]
audit() {
	local filter=$1
	shift
	"$OPAR" info --json "${@:-a.opar}" | jq -r ".events[0].quality.audit | $filter"
}

# Usage: agrees LEAST MOST [ARCHIVE...], in milliseconds of CPU time in all modes
agrees() {
	local least=$1 most=$2
	shift 2
	audit .text "$@"
	[ "$(audit .verdict "$@")" = agrees ]
	between "$(audit '(.cpu_time.counted + (.other_mode // 0)) / 1e6' "$@")" "$least" "$most"
}

BRIEF='./prog spin 30; for i in $(seq 600); do ./prog; done'

@test "an ordinary recording is complete, and stays audited when it is rewritten" {
	record -- ./prog child 100 thread 100 spin 100
	agrees 260 380
	run -0 "$OPAR" report a.opar
	contains "$output" "Quality:  complete"
	contains "$output" "of CPU time"
	contains "$output" "a share may be off by"
	run -0 --separate-stderr "$OPAR" export --format json -o a.json a.opar
	[ -z "$stderr" ]
	valid_json report.schema.json a.json

	"$OPAR" slim --anonymize -o slim.opar a.opar
	"$OPAR" enrich -o rich.opar a.opar
	"$OPAR" merge -o both.opar a.opar slim.opar
	same "$(audit . slim.opar)" "$(audit .)"
	same "$(audit . rich.opar)" "$(audit .)"
	agrees 520 760 both.opar
	run -0 "$OPAR" report --time 0.1- --function in_thread a.opar
	contains "$output" "Quality:  complete"
	contains "$output" "in the whole recording"
}

@test "a run that is too short for a sample raises no alarm" {
	record -- ./prog
	agrees 0 20
}

@test "imports and older archives are not called complete" {
	echo 'main;f 1' >a.folded
	for input in a.folded "$FROZEN/v1/recording.opar"; do
		run -0 "$OPAR" report "$input"
		contains "$output" "Quality:  not audited"
		lacks "$output" "1 samples"
	done
	record -- ./prog spin 20
	run -0 "$OPAR" info a.opar a.folded
	contains "$output" "samples: not audited"
}

@test "brief processes that go unsampled are stated by every output" {
	record -F 299 --own-cgroup=no -- sh -c "$BRIEF"
	[ "$(audit '.verdict + " " + .causes[0]')" = "disagrees brief_tasks" ]
	for command in report info "export -f html" "export -f svg" "export -f xml" "diff a.opar"; do
		# shellcheck disable=SC2086 # several words
		run -0 --separate-stderr "$OPAR" $command a.opar
		[[ $output == *"CPU time"* || $command == *html ]]
		[[ $stderr == *"CPU time"*"unaccounted for"* || $command == @(report|info) ]]
	done
	run -0 --separate-stderr "$OPAR" annotate a.opar
	contains "$stderr" "unaccounted for"
	run -0 "$OPAR" export -f openmetrics a.opar
	grep -q '^opar_audit_agrees{.*} 0$' <<<"$output"

	mkdir session
	run -0 --separate-stderr opreport -X -d --session-dir=session archive:a.opar
	[ -z "$stderr" ]
	grep -q '<!--.*unaccounted for' <<<"$output"
}

@test "brief processes that leave no sample are not called idle" {
	run -0 record -F 9 --own-cgroup=no -- sh -c 'for i in $(seq 100); do ./prog; done'
	contains "$output" "part of a period unsampled"
	lacks "$output" "was idle"
}

@test "a set-uid program's time is counted though its events are dropped" {
	need_root
	enter_open_folder
	cp prog other && chown 4242 other && chmod 4755 other
	! findmnt -nT . -o OPTIONS | grep -q nosuid || skip "needs set-uid programs in /tmp"
	"${AS_NOBODY[@]}" ./opar record -o a.opar -- sh -c './prog spin 100; ./other spin 300'
	[ "$(audit '.causes | join(" ")')" = set_uid ]
	between "$(audit '.cpu_time.unaccounted / 1e6')" 220 380
}

@test "time in a mode that was not sampled is stated" {
	record -- dd if=/dev/zero of=/dev/null bs=1M count=8000
	between "$(audit '.other_mode / (.other_mode + .cpu_time.counted)')" 0.6 1
	run -0 "$OPAR" report a.opar
	contains "$output" "complete for user code only"
	contains "$output" "in kernel mode, which was not sampled"
}

@test "a child counts once, whether it is waited for, orphaned or never heard of again" {
	record -- sh -c 'sh -c "./prog spin 250; true"; (./prog spin 150 touch done &)
		./prog await done'
	agrees 360 520
}

@test "the timer sampler's audit counts orphans, however brief" {
	"$OPAR" record -o a.opar --sampler timer -e cpu-clock -- sh -c '
		for time in 25 25 25 25 100; do : "$(./prog spin $time &)"; done; ./prog spin 50'
	# Where they wait for a CPU, the ends of processes go unsampled, and the verdict may say so.
	counted=$(audit '.cpu_time.counted / 1e6')
	between "$counted" 240 350
	between "$(milliseconds)" 150 "$(jq -n "$counted + 1")"
}

@test "an orphan that cannot be sampled is counted all the same" {
	need_root
	enter_open_folder
	install -o 65533 -m 4755 prog privileged
	for sampler in perf timer; do
		rm -f a.opar spun
		# It stays, since of one that ends only what the last look has seen is known.
		"${AS_NOBODY[@]}" ./opar record -o a.opar --sampler $sampler -- sh -c \
			'(./privileged spin 300 touch spun await never & echo $! >orphan)
			./prog spin 50 await spun' 3>&-
		STARTED+=("$(<orphan)")
		[[ $(stat -c %u spun) == 65533 ]] || skip "set-uid has no effect here"
		same "$(audit .verdict)" disagrees
		between "$(audit '.cpu_time.unaccounted / 1e6')" 220 450
	done
}

@test "-p counts from its own start to the target's end" {
	start sh -c './prog spin 200 touch ready await go child 150 spin 150; true'
	eventually test -e ready
	start_recording -p "$PID"
	touch go
	wait "$RECORDER"
	agrees 260 420
}

@test "-C counts the time on those CPUs" {
	mapfile -t cpus < <(python3 -c 'import os; print(*os.sched_getaffinity(0), sep="\n")')
	((${#cpus[@]} > 1)) || skip "needs two CPUs"
	record -C "${cpus[0]}" -- sh -c "taskset -c ${cpus[1]} ./prog spin 300
		taskset -c ${cpus[0]} ./prog spin 100"
	agrees 70 160
}

@test "-C raises no alarm when the kernel has the times of a CPU wrong" {
	mapfile -t cpus < <(python3 -c 'import os; print(*os.sched_getaffinity(0), sep="\n")')
	((${#cpus[@]} > 1)) || skip "needs two CPUs"
	(record --own-cgroup=yes -- true) 2>/dev/null || skip "needs a cgroup of its own"
	gcc -shared -fPIC -o wrong.so "$BATS_TEST_DIRNAME/wrong_times.c"
	ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 LD_PRELOAD=./wrong.so \
		record --own-cgroup=yes -C "${cpus[0]}" -- sh -c \
		"taskset -c ${cpus[1]} ./prog spin 10; taskset -c ${cpus[0]} ./prog spin 150"
	contains "$("$OPAR" report a.opar)" "not audited"
}

@test "an event that is no clock is checked against its own count" {
	"$OPAR" record -o a.opar -e page-faults:u -c 100 -- ./prog faults 30000
	[ "$(audit .verdict)" = agrees ]
	between "$(audit .count.counted)" 30000 31000
}

@test "what a killed recorder leaves is audited" {
	start ./prog spin 100000
	target=$PID
	start_recording -p "$target"
	eventually has_samples
	kill -KILL "$RECORDER"
	agrees 20 "$(awk '{ print $1 / 1e6 }' "/proc/$target/schedstat")"
}

@test "each rotated archive has its own time and count, and together they are one recording" {
	record --rotate 300ms -- sh -c './prog await go spin 100 & until ls a-*-0004.opar; do
		./prog spin 100; done >/dev/null 2>&1; touch go; wait'
	archives=(a-*.opar)
	for archive in "${archives[@]}"; do
		[ "$(audit .verdict "$archive")" = agrees ]
		"$OPAR" export -f json "$archive" | jq .duration
		"$OPAR" export -f openmetrics "$archive" | awk '/^opar_start_time/ { print $2 }' >>starts
	done >durations
	[ "$(sort -u starts | wc -l)" = "${#archives[@]}" ]
	"$OPAR" merge -o whole.opar "${archives[@]}"
	"$OPAR" export -f json whole.opar >whole.json
	between "$(jq --slurpfile parts durations '.duration / ($parts | add)' whole.json)" 0.99 1.01
	[ "$(audit .verdict whole.opar)" = agrees ]

	# The second archive's samples lie where the first one ends.
	first=$(head -1 durations) second=$(sed -n 2p durations)
	"$OPAR" export -f json --time "0-$((second))ns" "${archives[1]}" >part.json
	between "$(jq ".events[0].samples - $(samples "${archives[1]}")" part.json)" -1 0
	"$OPAR" export -f json --time "$((first))ns-" "${archives[@]:0:2}" >part.json
	(($(jq '.events[0].samples' part.json) >= $(samples "${archives[1]}")))
}

@test "a process that lives through a rotation is one row" {
	start ./prog touch ready spin 100000
	target=$PID
	eventually test -e ready
	start "$OPAR" record -o a.opar -e cpu-clock:u --rotate 200ms -p "$target"
	eventually compgen -G 'a-*-0003.opar'
	kill -INT "$PID"
	wait "$PID"
	[ "$("$OPAR" report --by process a-*.opar | grep -c "prog.*$target")" = 1 ]
	[ "$("$OPAR" export -f json a-*.opar | jq '.threads | length')" = 1 ]
	[ "$("$OPAR" export -f firefox a-*.opar | zcat -f | jq '.threads | length')" = 1 ]
}
