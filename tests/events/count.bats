# shellcheck disable=SC2154 # run and start_target set variables
load ../support/common
load counting

# Usage: value EVENT [CONDITION], from counts.json
value() {
	jq "[.counts[] | select(.event == \"$1\" and ${2:-true}).value] | add" counts.json
}

as_nobody() {
	need_root
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs perf_event_paranoid 2"
	run --separate-stderr setpriv --reuid 65534 --regid 65534 --clear-groups \
		/proc/self/fd/7 "$@" 7<"$OPAR"
}

@test "count covers a command's threads and children, and gives its status" {
	run -7 opar count -e page-faults,task-clock --format json -o counts.json -- \
		sh -c './touch_pages 1000; ./touch_pages 1000; exit 7'
	valid_json count.schema.json counts.json
	between "$(value page-faults)" 6000 6600
	between "$(value task-clock)" 1e5 1e10
	[ "$(jq -r '.events[1].unit' counts.json)" = nanoseconds ]
}

@test "count prints the usual events as text" {
	run -0 opar count ./touch_pages 1000
	contains "${lines[0]}" "Counts for ./touch_pages"
	[[ $output =~ \ 3,[0-9]{3}\ +page-faults ]]
	[[ $output =~ ms\ +task-clock\ +[0-9.]+\ CPUs ]]
}

@test "count keeps a command's output out of CSV, and names stay text" {
	run -0 --separate-stderr opar count --format csv -e 'faults/name==1+"2"/u' -- echo hello
	[ "${lines[0]}" = start,duration,cpu,tid,thread,event,modes,unit,value,raw,enabled,running ]
	contains "${lines[1]}" ",,,,\"'=1+\"\"2\"\"\",user,count,"
	[ "${#lines[@]}" = 2 ]
	[ "$stderr" = hello ]
}

@test "count tells user mode from kernel mode" {
	need_root
	opar count -e faults,faults:u,faults:k --format json -o counts.json -- \
		dd if=/dev/zero of=/dev/null bs=1M count=1 status=none
	between "$(value faults:k)" 1 400
	[ "$(value faults)" = $(($(value faults:u) + $(value faults:k))) ]
}

@test "count attaches to a process, by thread, until it exits" {
	start_target
	while_target_works opar count -p "$target,$target" --by thread -e faults --format json -o counts.json
	valid_json count.schema.json counts.json
	between "$(value faults ".tid == $lesser")" 1000 1050
	between "$(value faults ".tid == $greater")" 2000 2050
	[ "$(jq -r '.counts[0].thread' counts.json)" = touch_pages ]
}

@test "count follows one thread alone" {
	start_target
	while_target_works opar count -t "$greater" -e faults --format json -o counts.json
	between "$(value faults)" 2000 2050
}

@test "count's intervals add up to its total" {
	opar count -I 50ms -e faults --format json -o counts.json -- \
		sh -c './touch_pages 500; sleep 0.3; ./touch_pages 500'
	valid_json count.schema.json counts.json
	between "$(jq '.intervals | length' counts.json)" 2 1000
	same "$(jq '[.intervals[].counts[0].value] | add' counts.json)" "$(value faults)"
	jq -e '([.intervals[].duration] | add) == .duration' counts.json
}

@test "count ends on a signal or a duration, and leaves the target running" {
	start_target
	exec opar count -p "$target" --format json -o counts.json 3>&- &
	eventually is_counting $!
	kill -TERM $!
	wait $!
	valid_json count.schema.json counts.json
	run -0 opar count -p "$target" -d 20ms
	kill -0 "$target"
}

@test "count -p of a thread lasts as long as its process" {
	need_command python3
	mkfifo go
	python3 -c 'import mmap, pathlib, threading, time
thread = threading.Thread(target=lambda: open("go").read())
thread.start()
pathlib.Path("tid").write_text(str(thread.native_id))
thread.join()
time.sleep(0.15)
for _ in range(2000): mmap.mmap(-1, 4096)[0] = 1' 3>&- &
	eventually test -s tid
	exec opar count -p "$(<tid)" -e faults --format json -o counts.json 3>&- &
	eventually is_counting $!
	echo >go
	wait $!
	between "$(value faults)" 2000 4000
}

@test "count passes SIGTERM on to a command" {
	exec opar count -o counts.txt -- sleep 60 3>&- &
	eventually is_counting $!
	kill -TERM $!
	wait $! || status=$?
	[ "$status" = 143 ]
	grep -q task-clock counts.txt
}

@test "count splits by CPU, and joins the kinds of core of a hybrid one" {
	taskset -c 0 true && taskset -c 1 true || skip "needs CPUs 0 and 1"
	# Both are really the software PMU, whose event 2 is page faults.
	for cpu in 0 1; do
		mkdir -p "sys/bus/event_source/devices/cpu_$cpu/events"
		(cd "sys/bus/event_source/devices/cpu_$cpu" && echo 1 >./type && echo $cpu >cpus &&
			echo config=2 >events/misses)
	done
	both='taskset -c 0 ./touch_pages 1000; taskset -c 1 ./touch_pages 3000'
	OPAR_SYSFS=sys opar count --by cpu -e misses,cpu_1/misses/ --format json -o counts.json -- sh -c "$both"
	between "$(value misses '.cpu == 0')" 3000 3500
	between "$(value misses '.cpu == 1')" 9000 9500
	between "$(value cpu_1/misses/)" 9000 9500

	opar count -C 0 -e faults --format json -o counts.json -- sh -c "$both"
	between "$(value faults)" 3000 3500
	OPAR_SYSFS=sys run -2 opar count -C 0 -e cpu_1/misses/ -- true
	contains "$output" "cannot be counted on any of these CPUs"
}

@test "count covers a cgroup and nothing else" {
	need_root
	group=$(findmnt -nt cgroup2 -o TARGET | head -1)/opar-count-$$
	mkdir "$group" || skip "cannot make a cgroup"
	start_target
	echo "$target" >"$group/cgroup.procs"
	exec opar count --cgroup "$group" -e faults --format json -o counts.json 3>&- &
	eventually is_counting $!
	./touch_pages 3000
	touch gate
	wait "$target"
	kill -TERM $!
	wait $!
	between "$(value faults)" 3000 3200
}

@test "count takes tracepoints and sysfs events" {
	need_root
	opar events syscalls:sys_enter_write || skip "needs tracepoints of system calls"
	opar count -e syscalls:sys_enter_write,software/config=2/,faults --format json -o counts.json -- \
		dd if=/dev/zero of=/dev/null bs=1 count=123 status=none
	[ "$(value syscalls:sys_enter_write)" = 123 ]
	same "$(value software/config=2/)" "$(value faults)"
}

@test "without privilege, count narrows to user mode and says so, or names the setting" {
	as_nobody count -e faults --format json -- true
	[ "$(jq -r '.events[0].modes' <<<"$output")" = user ]
	contains "$stderr" "only user mode"
	for event in faults:k context-switches; do
		as_nobody count -e $event -- true
		[ "$status" = 1 ]
		contains "$stderr" "sysctl kernel.perf_event_paranoid=1"
	done
	start_target
	as_nobody count -p "$target" -e faults
	contains "$stderr" "another user's"
}

@test "count explains bad input, and starts nothing" {
	run -2 opar count -e page-falts -- touch started
	contains "$output" "did you mean page-faults"
	seq 1000 >earlier
	run -1 opar count -p 2147483647 -o earlier
	contains "$output" "no process"
	seq 1000 | cmp - earlier
	opar count -e faults --format json -o earlier -- true
	valid_json count.schema.json earlier
	run -1 opar count -t 2147483647
	contains "$output" "does not exist"
	run -1 opar count -- ./absent
	contains "$output" "not found"
	run -1 opar count -o /dev/full -- true
	contains "$output" "No space left"
	run -2 opar count
	run -2 opar count --by thread -- touch started
	many=$(printf 'faults/name=f%s/,' {1..40})
	[ ! -e started ]
	run -0 prlimit --nofile=32 opar count -e "${many}faults" -- true
	contains "$output" f40
	run -0 prlimit --nofile=32:100 opar count -e "${many}faults" -- sh -c 'ulimit -n'
	[ "${lines[0]}" = 32 ]
}

@test "events lists what opens, and says why the rest does not" {
	opar events --kind software --kind hardware --unavailable --format json >events.json
	valid_json events.schema.json events.json
	jq -e '.events[] | select(.name == "cpu-clock") | .counts and .samples' events.json
	listed=$(jq -r '[.events[] | select(.counts).name] | join(",")' events.json)
	run -0 opar count -e "$listed" -- true
	for name in $(jq -r '.events[] | select(.counts | not).name' events.json); do
		run -1 opar count -e "$name" -- true
		run -1 opar events --kind hardware --kind software "[${name:0:1}]${name:1}"
	done
	run -0 opar events '*-clock'
	contains "$output" cpu-clock
	lacks "$output" faults
}
