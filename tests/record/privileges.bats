#!/usr/bin/env bats
# opar record: what it can do without root, and what a target cannot make it do with root.
# shellcheck disable=SC2016 # the quoted scripts are for another shell
load recording

@test "an unprivileged user gets call graphs" {
	need_root
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "profiling needs root here"
	enter_open_folder
	"${AS_NOBODY[@]}" ./opar record -o a.opar -- ./prog spin 100
	share '_start;.*main;.*hot' 80
}

@test "an unprivileged user is told what needs more" {
	need_root
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs perf_event_paranoid=2"
	enter_open_folder
	run -1 "${AS_NOBODY[@]}" ./opar record --off-cpu -- true
	contains "$output" --off-cpu
	start ./prog await never
	run -1 "${AS_NOBODY[@]}" ./opar record -p "$PID"
	contains "$output" "$PID"
	[[ ! -e profile.opar ]]
}

@test "a low limit on locked memory gives smaller buffers and a warning" {
	need_root
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "profiling needs root here"
	enter_open_folder
	run -0 prlimit --memlock=0 setpriv --reuid=64999 --regid=64999 --clear-groups \
		./opar record -o a.opar -- ./prog spin 100
	contains "$output" "ulimit -l"
	share 'main;.*hot' 80
}

@test "the process that parses has no privileges" {
	need_root
	start "$OPAR" record -o a.opar -- ./prog touch ready await go
	eventually test -e ready
	status=$(<"/proc/$(worker_of "$PID")/status")
	touch go
	wait "$PID"
	contains "$status" $'Uid:\t65533\t65533\t65533\t65533'
	contains "$status" $'CapPrm:\t0000000000000000'
	contains "$status" $'NoNewPrivs:\t1'
	contains "$status" $'Seccomp:\t2'
}

@test "a debug link gives a target only the files that it could read" {
	need_root
	enter_open_folder
	split_debuginfo prog prog.debug
	record -- "${AS_NOBODY[@]}" ./prog spin 100
	holds_copy prog.debug

	chmod 600 prog.debug
	record -- "${AS_NOBODY[@]}" ./prog spin 100
	run ! holds_copy prog.debug

	mkdir -m 700 closed
	chmod 644 prog.debug
	mv prog.debug closed
	ln -s "$PWD/closed/prog.debug" prog.debug
	record -- "${AS_NOBODY[@]}" ./prog spin 100
	holds_copy prog
	run ! holds_copy closed/prog.debug
}

@test "a target that exits before its user is seen does not get its parent's rights" {
	need_root
	enter_open_folder
	split_debuginfo prog prog.debug
	chown 65534 prog
	chmod 600 prog.debug
	cp "$BATS_FILE_TMPDIR/prog" waiter
	start "$OPAR" record -o a.opar -e cpu-clock:u -- sh -c \
		"./waiter touch ready await go; ${AS_NOBODY[*]} ./prog spin 10; touch spun"
	eventually test -e ready
	spin_while_stopped "$PID"
	wait "$PID"
	holds_copy prog
	run ! holds_copy prog.debug
}

@test "a source file that only root can read stays out" {
	need_root
	enter_open_folder
	cp "$ROOT/tests/record/subject.c" .
	gcc -O1 -g -o prog subject.c
	record --sources -- "${AS_NOBODY[@]}" ./prog spin 100
	holds_copy subject.c
	chmod 600 subject.c
	record --sources -- "${AS_NOBODY[@]}" ./prog spin 100
	run ! holds_copy subject.c
}

@test "a FIFO in place of a debug file does not hang the recorder" {
	split_debuginfo prog prog.debug
	rm prog.debug
	mkfifo prog.debug
	timeout -s KILL 60 "$OPAR" record -o a.opar -e cpu-clock:u -- ./prog spin 50
	holds_copy prog
}

# Runs, as nobody and with a /tmp of its own, a program whose perf map is made by the command $1.
record_jit() {
	timeout -s KILL 60 "$OPAR" record -o a.opar -e cpu-clock:u -- unshare -m sh -c \
		"mount -t tmpfs none /tmp && cp names /tmp/names && map=/tmp/perf-\$\$.map && $1 &&
		exec ${AS_NOBODY[*]} ./prog anonymous 100"
}

@test "a JIT map must be a regular file of the target's own" {
	need_root
	unshare -m true || skip "needs namespaces"
	enter_open_folder
	echo "10000000 1000 private_name" >names
	record_jit 'install -o 65534 /tmp/names $map'
	share private_name 50
	for trick in 'install -m 600 /tmp/names $map' 'install -o 64999 /tmp/names $map' \
		'chmod 600 /tmp/names && ln -s names $map' 'mkfifo -m 666 $map' \
		'install -o 65534 /tmp/names $map && touch -d yesterday $map'; do
		record_jit "$trick"
		run ! holds_text private_name
	done
}
