#!/usr/bin/env bats
# opar record: commands, options and bad input.
# shellcheck disable=SC2016 # the quoted scripts are for another shell
load recording

@test "a command is recorded with its callers, binaries and labels" {
	run -0 "$OPAR" record --label 'team=a=b c' -- ./prog spin 200
	contains "$output" "to profile.opar"
	mv profile.opar a.opar
	verified a.opar
	share '_start;.*main;.*hot' 85
	holds_copy prog
	contains "$("$OPAR" info a.opar)" "a=b c"
}

@test "the command keeps its environment, signals, limits and descriptors" {
	# Signals 32 and 33 are the C library's own, and an old one takes them as it starts.
	# shellcheck disable=SC2016 # for the inner shell
	probe='env | grep -v ^_=; ulimit -n; ls /proc/self/fd; nice
		grep "^Sig[BI]" /proc/self/status |
			while read -r name mask; do echo "$name $((0x$mask & ~0x180000000))"; done'
	ulimit -Sn 200
	diff <(sh -c "$probe" | grep -vx '6[0-9]') <(record -- sh -c "$probe" | grep -vx '6[0-9]')
}

@test "the exit status is the command's" {
	run -7 record sh -c 'exit 7'
	run -138 record -- sh -c 'kill -USR1 $$'
}

@test "with -o - the archive goes to a pipe and the command's output to standard error" {
	"$OPAR" record -o - -- sh -c 'echo hello; ./prog spin 50' 2>messages | cat >a.opar
	grep -qx hello messages
	verified a.opar
}

@test "-d ends the recording and leaves the command to finish" {
	start "$OPAR" record -o a.opar -e cpu-clock:u -d 100ms -- ./prog await go touch finished 2>messages
	eventually grep -q "waiting for ./prog" messages
	verified a.opar
	touch go
	wait "$PID"
	[[ -e finished ]]
}

@test "SIGTERM finishes the archive and reaches the command" {
	start "$OPAR" record -o a.opar -- ./prog spin 50 touch ready await never
	eventually test -e ready
	kill -TERM "$PID"
	status=0
	wait "$PID" || status=$?
	((status == 143))
	verified a.opar
	share hot 50
}

@test "SIGTERM before the command has begun keeps it from running" {
	mkfifo pipe # the recorder gets no further until this has a reader
	start "$OPAR" record -o pipe -- touch ran
	eventually pgrep -P "$PID" -x opar-worker
	kill -TERM "$PID"
	eventually pgrep -P "$PID" --runstates Z
	cat pipe >a.opar
	status=0
	wait "$PID" || status=$?
	((status == 143))
	[[ ! -e ran ]]
	verified a.opar
}

@test "samples come at 999 Hz, or with a period one for each so many events" {
	record -- ./prog spin 200
	between "$(samples)" 120 400
	record -c 5000000 -- ./prog spin 200
	between "$(samples)" 25 80
}

@test "a clock's period does not divide a second, so a job of every second cannot hide from it" {
	record -F 19 -- ./prog spin 300
	between "$("$OPAR" export -f json a.opar | jq '.events[0] | 1e9 * .samples / .weight')" 18.9 18.97
}

@test "a recording and a released one of its rate add up in samples, and of another rate in time" {
	record -- ./prog spin 50
	same "$(stack_sum a.opar . "$FROZEN/v1/recording.opar")" $((94 + $(samples)))
	record -F 499 -- ./prog spin 50
	between "$(stack_sum a.opar . "$FROZEN/v1/recording.opar")" 1e8 1e9
}

@test "a run too short to be sampled gives a valid, empty archive and says why" {
	run -0 record -c 1000000000 -- true
	contains "$output" "no samples were taken"
	verified a.opar
	"$OPAR" report a.opar
	(($(samples) == 0))
}

@test "--call-graph chooses between frame pointers and no callers" {
	build framed hot -fno-omit-frame-pointer
	record --call-graph fp -- ./framed spin 100
	share 'main;.*hot' 80
	record --call-graph none -- ./framed spin 100
	share '^framed;hot$' 80
}

@test "a stack deeper than --stack-size is marked, and a larger size holds it" {
	record --stack-size 8K -- ./prog descend 40
	share '^prog;\[truncated\];descend' 80
	record --stack-size 64K -- ./prog descend 40
	share 'main;.*descend;hot' 80
}

@test "brief forked workers are all attributed" {
	record -- ./prog workers 50
	share 'main;.*in_child;hot' 75
	share '^\[unknown\]|^:' 0 0
}

@test "arguments are stored only on request" {
	record -- ./prog spin 50 touch open-sesame
	run ! holds_text open-sesame
	record --arguments -- sh -c './prog spin 100 touch open-$0' sesame
	holds_text "./prog spin 100 touch open-sesame"
}

@test "--objects=ids stores no files" {
	record --objects=ids -- ./prog spin 50
	run ! holds_copy prog
	holds_text "$(build_id prog)"
}

@test "--debug-dir supplies debuginfo, also from a folder that is closed to others" {
	mkdir -m 700 symbols
	objcopy --only-keep-debug prog symbols/any-name
	strip prog
	record --debug-dir symbols -- ./prog spin 50
	holds_copy symbols/any-name
}

@test "--sources stores the sampled source file" {
	record --sources -- ./prog spin 50
	holds_copy "$ROOT/tests/record/subject.c"
}

@test "an earlier archive is kept, and a mistake does not push it out" {
	echo earlier >a.opar
	run -1 record -- no-such-command
	contains "$output" "no-such-command: command not found"
	run -1 record -- "$PWD/a.opar"
	contains "$output" "Permission denied"
	run -2 record -e no-such-event -- true
	contains "$output" no-such-event
	run -1 record -p 2147483000
	contains "$output" "no process with pid 2147483000"
	run -1 record --cgroup no/such/group
	contains "$output" "no cgroup 'no/such/group'"
	run -1 record -C 8000 -- true
	contains "$output" "CPU 8000 is not online"
	[[ $(<a.opar) == earlier ]]
	record -- ./prog spin 20
	[[ $(<a.opar.old) == earlier ]]
}

@test "the command is not run if the archive cannot be written" {
	run -1 "$OPAR" record -o nowhere/a.opar -- touch ran
	contains "$output" nowhere/a.opar
	run -1 "$OPAR" record -o /dev/full -- touch ran
	contains "$output" "No space left"
	[[ ! -e ran ]]
}

@test "contradictory options are usage errors" {
	for options in '' '-p 1 true' '-F 9 -c 9 true' '--keep 2 true' '--rotate 1s -o - true' \
		'--stack-size 1M true' '--stack-size 8K --call-graph fp true' '--label x true' \
		'-F 0 true' '-p x' '-C 2-1 true' '--sources --objects=ids true' '--max-size 1 true'; do
		# shellcheck disable=SC2086 # several words
		run -2 record $options
	done
	[[ ! -e a.opar ]]
	run -2 record -p $$ -- sleep 10 # as perf takes it
	contains "$output" "give -d"
}

@test "the manual's commands work" {
	sed -n '/^```sh$/,/^```$/{/^```/!p}' "$ROOT/docs/reference/record.md" >commands
	sh -e commands
	verified run.opar
	verified run-*-0001.opar
}
