#!/usr/bin/env bats
# That the kernel samples all of the work: brief tasks, set-uid programs and extreme periods.
# shellcheck disable=SC2016 # variables are for the inner shells
# shellcheck disable=SC2030,SC2031 # teardown runs in the same shell as its test
load recording

# Sets GROUP to the folder of the cgroup that we are in.
need_own_cgroup() {
	need_root
	local path mount
	path=$(sed -n 's/^[0-9]*:perf_event://p' /proc/self/cgroup)
	if [[ -n $path ]]; then
		mount=$(findmnt -nlt cgroup -O perf_event -o TARGET)
	else
		path=$(sed -n 's/^0:://p' /proc/self/cgroup)
		mount=$(findmnt -nlt cgroup2 -o TARGET) || skip "needs cgroups"
	fi
	GROUP=$(head -1 <<<"$mount")$path
	[[ -w $GROUP ]] || skip "cannot make a cgroup"
	! grep -qs '^[^m]' "$GROUP"/{cpu.max,memory.max,memory.high} || skip "our cgroup has limits"
	! grep -qs . "$GROUP/cgroup.subtree_control" || skip "our cgroup hands on controllers"
}

make_set_uid() {
	need_root
	! findmnt -no OPTIONS -T . | grep -q nosuid || skip "needs a mount that allows set-uid"
	build other privileged -static 2>/dev/null
	chown 4242 other
	chmod 4755 other
}

build_brief() {
	gcc -O1 -g -static -pthread -o brief "$ROOT/tests/record/brief.c"
}

# Compares a.opar with the milliseconds in the file "used".
has_all_time() {
	between "$(jq -n "$(milliseconds) / $(<used)")" 0.8 1.3
	share live_briefly 30
}

@test "processes and threads that are briefer than a period are sampled" {
	need_own_cgroup
	build_brief
	for kind in processes threads; do
		"$OPAR" record -o a.opar -e cpu-clock -- ./brief $kind 600 >used
		has_all_time
	done
}

@test "-p leaves the target's cgroup alone, and says how to sample its brief processes" {
	build_brief
	start sh -c './prog await go; cat /proc/self/cgroup >seen; ./brief processes 200'
	start_recording -p "$PID" 2>said
	touch go
	wait "$RECORDER"
	cmp seen /proc/self/cgroup
	contains "$(<said)" "--own-cgroup=yes"
}

@test "-p with --own-cgroup samples brief processes, and ends with the target" {
	need_own_cgroup
	build_brief
	start sh -c './prog await go; ./brief processes 600 >used'
	start "$OPAR" record -o a.opar -e cpu-clock --own-cgroup=yes -p "$PID" 2>said
	eventually has_spans a.opar
	touch go
	wait "$PID"
	has_all_time
	contains "$(<said)" "the target has exited"
	[ ! -e "$GROUP/opar-$PID" ]
}

@test "a command's cgroup has no controllers, is not stored, and leaves nothing behind" {
	need_own_cgroup
	record -- sh -c 'echo $PPID >recorder; cat /proc/self/cgroup >seen; ./prog spin 30
		./prog await go >/dev/null 2>&1 3>&- & echo $! >daemon'
	STARTED+=("$(<daemon)")
	[ "$(grep -c "/opar-$(<recorder)$" seen)" = 1 ]
	[ ! -e "$GROUP/opar-$(<recorder)" ]
	cmp "/proc/$(<daemon)/cgroup" /proc/self/cgroup
	share 'main;.*hot' 50
	run -1 holds_text "opar-$(<recorder)"
}

@test "a killed recorder's cgroup is removed, and its command is back where it was" {
	need_own_cgroup
	start "$OPAR" record -o a.opar -- sh -c 'echo $$ >target; exec ./prog touch ready await go'
	eventually test -e ready
	STARTED+=("$(<target)")
	[ -d "$GROUP/opar-$PID" ]
	kill -KILL "$PID"
	eventually test ! -e "$GROUP/opar-$PID"
	cmp "/proc/$(<target)/cgroup" /proc/self/cgroup
}

@test "a dead recorder's empty cgroup is swept away, and not that of one in another PID namespace" {
	need_own_cgroup
	need_namespace -p -f --mount-proc
	start "$OPAR" record -o b.opar -e cpu-clock:u -- \
		sh -c 'echo $$ >"$0/cgroup.procs"; exec ./prog touch ready await go' "$GROUP"
	eventually test -e ready
	dead=$GROUP/opar-$((2000000000 + $$))
	mkdir "$dead"
	unshare -p -f --mount-proc "$OPAR" record -o a.opar -e cpu-clock:u -- true
	left=$(ls "$GROUP")
	touch go
	wait "$PID"
	grep -qx "opar-$PID" <<<"$left"
	[ ! -e "$dead" ]
}

@test "a process that leaves the command's cgroup is followed" {
	need_own_cgroup
	run -0 record -- sh -c 'echo $$ >"$0/cgroup.procs"; exec ./prog spin 300 child 100' "$GROUP"
	contains "$output" "left the recording's cgroup"
	between "$(milliseconds 'main;take_step;hot')" 150 400
	between "$(milliseconds 'in_child;hot')" 70 150
	contains "$("$OPAR" report a.opar)" "left the recording's cgroup"
}

@test "a process that leaves the cgroup and ends at once is told of" {
	need_own_cgroup
	run -0 record -- sh -c 'echo $$ >"$0/cgroup.procs"' "$GROUP"
	contains "$output" "left the recording's cgroup"
}

@test "count --by thread says when a row holds threads that were born later" {
	start ./prog await go thread 10
	target=$PID
	start "$OPAR" count -e task-clock --by thread -p "$target" >counts 2>said
	eventually grep -q poll "/proc/$PID/wchan"
	touch go
	wait "$PID"
	contains "$(<said)" "in the row of its creator"
}

@test "a set-uid program is sampled whole in the command's cgroup" {
	need_own_cgroup
	make_set_uid
	# It outlives the time for which a process is remembered after the record of an exit.
	run -0 record -- sh -c './prog spin 100; ./other spin 100 await go child 100 & sleep 0.7; touch go; wait'
	lacks "$output" set-uid
	between "$(milliseconds '^other;.*main;.*privileged')" 160 280
}

@test "-p follows a process into a set-uid program, and its children" {
	make_set_uid
	start sh -c './prog await go; exec ./other spin 400 child 100'
	start_recording -p "$PID"
	touch go
	wait "$RECORDER"
	between "$(milliseconds '^other;.*main;take_step;privileged')" 250 520
	between "$(milliseconds 'in_child;privileged')" 70 150
	contains "$("$OPAR" report a.opar)" "the first moments of a set-uid program"
}

@test "without privilege, a set-uid or unreadable program is said to be missing" {
	enter_open_folder
	make_set_uid
	for mode in 4755 711; do
		chmod $mode other
		run -0 "${AS_NOBODY[@]}" ./opar record -o a.opar -F 9 -- ./other spin 50
		contains "$output" "other: the work of a set-uid program"
		lacks "$output" "higher -F"
		contains "$("$OPAR" report a.opar 2>&1)" set-uid
		run -0 "${AS_NOBODY[@]}" ./opar count -e task-clock -- ./other spin 50
		contains "$output" "other: the work of a set-uid program"
	done
}

@test "-p does not take a set-uid program that it cannot follow for an exit" {
	enter_open_folder
	make_set_uid
	start "${AS_NOBODY[@]}" sh -c './prog touch ready await go; exec ./other await never'
	target=$PID
	eventually test -e ready
	start "${AS_NOBODY[@]}" ./opar record -o a.opar -p "$target" 2>said
	eventually has_spans a.opar
	touch go
	wait "$PID"
	kill -0 "$target"
	contains "$(<said)" set-uid
	lacks "$(<said)" "has exited"
}

@test "count follows a set-uid program, and counts its children once" {
	make_set_uid
	"$OPAR" count -e task-clock --format json -o counts.json -- \
		sh -c './other spin 200 child 200; ./prog spin 100' 2>said
	contains "$(<said)" "other: the first moments of a set-uid program"
	between "$(jq '.counts[0].value / 1e6' counts.json)" 380 640
}

@test "ordinary programs are not taken for set-uid ones" {
	loop='for i in $(seq 200); do /bin/true & /bin/true; done; wait; ./prog thread 10'
	for command in "record -o a.opar" "record -o a.opar --own-cgroup=no" "count"; do
		# shellcheck disable=SC2086 # several words
		run -0 "$OPAR" $command -e cpu-clock:u -- sh -c "$loop"
		lacks "$output" set-uid
		lacks "$output" "left the recording's cgroup"
	done
}

@test "a clock's period below the kernel's floor is raised, and weighed as such" {
	for rate in '-e cpu-clock:u -c 2000' '-e task-clock/period=1/u'; do
		# shellcheck disable=SC2086 # several words
		"$OPAR" record -o a.opar $rate --call-graph none -- ./prog spin 50
		"$OPAR" export --format json a.opar >report.json
		jq -e '.events[0] | .period >= 10000 and .weight == .period * .samples' report.json
		# A slow timer interrupt makes the kernel skip periods, which new ones count as lost.
		between "$(jq '(.events[0].weight + .events[0].period * .quality.lost) / 1e6' report.json)" 17 80
		contains "$("$OPAR" report a.opar)" "less often than asked"
	done
}

@test "a tracepoint that carries a count gives one sample a hit, weighed by it" {
	need_root
	"$OPAR" count -e sched:sched_stat_runtime -- true || skip "needs the scheduler's tracepoints"
	for rate in '' '-c 1000' '-F 99'; do
		# shellcheck disable=SC2086 # several words
		"$OPAR" record -o a.opar -e sched:sched_stat_runtime $rate --call-graph none -- \
			./prog spin 300
		between "$(milliseconds)" 255 345
		lacks "$("$OPAR" report a.opar)" throttled
	done
}
