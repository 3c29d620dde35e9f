#!/usr/bin/env bats
# opar record: attaching to processes and cgroups. The guest's tests cover -a.
load recording

@test "-p covers present and future threads and descendants, and ends with them" {
	start sh -c './prog touch ready await go child 100 thread 100 spin 100; true'
	eventually test -e ready
	start_recording -p "$PID"
	touch go
	wait "$RECORDER"
	verified a.opar
	share 'main;.*in_child;hot' 20 45
	share 'in_thread;hot' 20 45
	between "$(samples)" 200 450
}

@test "-p works with two events when the main thread has gone, and leaves the target running" {
	start ./prog thread 100000
	eventually grep -q 'State:.*Z' "/proc/$PID/status"
	record -e task-clock:u -p "$PID" -d 300ms
	kill -0 "$PID"
	for event in cpu-clock:u task-clock:u; do
		between "$(stack_share a.opar 'in_thread;hot' --event "$event")" 85 100
	done
}

@test "SIGINT finishes the archive and leaves an attached target running" {
	start ./prog spin 100000
	target=$PID
	start_recording -p "$target"
	kill -INT "$RECORDER"
	wait "$RECORDER"
	kill -0 "$target"
	verified a.opar
	share 'main;.*hot' 85
}

@test "a CPU list limits where samples are taken" {
	mapfile -t cpus < <(python3 -c 'import os; print(*os.sched_getaffinity(0), sep="\n")')
	((${#cpus[@]} > 1)) || skip "needs two CPUs"
	build other elsewhere
	record -C "${cpus[0]}" -- sh -c "taskset -c ${cpus[1]} ./other spin 100
		taskset -c ${cpus[0]} ./prog spin 100"
	share 'main;.*hot' 80
	share elsewhere 0 0
	run taskset -c "${cpus[1]}" opar record -o none.opar -C "${cpus[0]}" -- ./prog spin 10
	contains "$output" "on the CPUs of -C"
}

@test "--cgroup covers its members, and a process that joins it later" {
	need_root
	mount=$(findmnt -nlt cgroup -O perf_event -o TARGET; findmnt -nlt cgroup2 -o TARGET) || true
	[[ -n $mount ]] || skip "needs cgroups"
	group=$(mktemp -dp "$(head -1 <<<"$mount")" opar-test-XXXXXX) || skip "cannot make a cgroup"
	build late latecomer
	start ./prog await go spin 100
	member=$PID
	echo "$member" >"$group/cgroup.procs"
	start ./late await go spin 300
	joiner=$PID
	start_recording --cgroup "$group"
	echo "$joiner" >"$group/cgroup.procs"
	touch go
	wait "$member" "$joiner"
	kill -TERM "$RECORDER"
	wait "$RECORDER"
	rmdir "$group"
	share '^prog;.*main;.*hot' 15 35
	share '^late;.*main;.*latecomer' 60 85
	holds_text "${group##*/}"
}

@test "--off-cpu finds a thread that was blocked before the start and never wakes" {
	need_root
	start sleep 100
	eventually grep -q '(sleep) S' "/proc/$PID/stat"
	record --off-cpu -p "$PID" -d 200ms
	between "$(stack_share a.opar 'nanosleep' --event off-cpu --weight)" 99 100
}
