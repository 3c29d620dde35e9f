#!/usr/bin/env bats
# The timer sampler: what it finds without perf events, and that the target does not notice.
# shellcheck disable=SC2016 # the quoted scripts are for another shell
# shellcheck disable=SC2034,SC2154 # recording.bash reads STARTED, and bats sets stderr
load ../record/recording

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	build prog hot -static 2>/dev/null
	gcc -O1 -static -pthread -o fragile "$BATS_TEST_DIRNAME/fragile.c"
	gcc -o deny_perf "$BATS_TEST_DIRNAME/deny_perf.c"
}

setup() {
	common_setup
	cp "$BATS_FILE_TMPDIR"/{prog,fragile,deny_perf} .
	STARTED=()
}

timer() {
	"$OPAR" record -o a.opar --sampler timer "$@"
}

# Usage: totals LEAST MOST, in milliseconds. The audit must agree, too.
totals() {
	"$OPAR" info --json a.opar | jq '.events[0].quality.audit' | tee audit.json
	same "$(jq -r .verdict audit.json)" agrees
	between "$(jq '.cpu_time.sampled / 1e6' audit.json)" "$1" "$2"
}

# Usage: has_status PID REGEX
has_status() {
	grep -qP "$2" "/proc/$1/status"
}

# Usage: unharmed ACT NUMBER
unharmed() {
	timer -F 2000 -- ./fragile "$@"
	has_samples
}

@test "where perf events are denied a command gets the timer, with its threads, forks and execs" {
	run -7 --separate-stderr ./deny_perf "$OPAR" record -o a.opar -- \
		sh -c './prog child 200 thread 200 spin 200; exit 7'
	same "$(grep -c 'timer sampler' <<<"$stderr")" 1
	totals 540 700
	share '_start;.*main;.*in_child;hot' 22 44
	share 'in_thread;hot' 22 44
}

@test "an unprivileged user gets whole stacks of 300 KB" {
	need_root
	enter_open_folder
	# At this rate all the copies fit in the queue, however slow the worker is.
	"${AS_NOBODY[@]}" ./opar record -o a.opar --sampler timer -F 99 -- ./prog descend 300 descend 300 descend 300
	share '_start;.*main;.*descend;hot' 75
}

@test "a library that takes another's place has its own name" {
	build one.so in_one -shared -fPIC
	build two.so in_two -shared -fPIC
	cat >swap.c <<-'END'
		#include <dlfcn.h>
		int main(int argc, char **argv) {
			for (int i = 1; i < argc; i++) {
				void *library = dlopen(argv[i], RTLD_NOW);
				((void (*)(long))dlsym(library, "work"))(200);
				dlclose(library);
			}
		}
	END
	gcc -o swap swap.c
	timer -- ./swap ./one.so ./two.so
	share 'main;work;in_one' 35 65
	share 'main;work;in_two' 35 65
}

@test "generated code is named by its perf map" {
	timer -- sh -c 'echo $$ >pid; echo 10000000 10 jitted >/tmp/perf-$$.map; exec ./prog anonymous 200'
	rm "/tmp/perf-$(<pid).map"
	share 'jitted$' 60
}

@test "a 32-bit program is unwound, and its calls are mended" {
	gcc -m32 -O1 -static -pthread -idirafter /usr/include/x86_64-linux-gnu -o fragile \
		"$BATS_TEST_DIRNAME/fragile.c" 2>/dev/null &&
		./fragile || skip "needs to build and run 32-bit programs"
	unharmed waits 50 reads 10 transfers 5 timeout 50
	timer -- ./fragile mix 1000
	share '_start;.*main;mix;(first|second)' 70
}

@test "frame pointers and flat profiles work too" {
	build prog hot -static -fno-omit-frame-pointer -O0 2>/dev/null
	timer --call-graph fp -- ./prog spin 200
	share 'main;take_step;hot' 50
	timer --call-graph none -- ./prog spin 200
	share 'hot$' 50
	share 'main' 0 0
}

@test "processes that are briefer than the period get their time" {
	timer -- ./prog workers 150
	totals 300 700
	share 'in_child' 60
}

@test "a thread that wakes among 200 idle ones is found" {
	timer -- ./fragile idle 200 doze 300 mix 2000
	share 'mix;(first|second)' 60
}

@test "an exec from another thread than the main one is followed" {
	timer -- ./fragile exec 0
	share 'main;.*hot' 70
}

@test "no wait fails with EINTR" {
	unharmed waits 100
}

@test "no read comes back short" {
	unharmed reads 40
}

@test "no transfer through a socket is cut, repeated or out of order" {
	unharmed transfers 20
}

@test "an ignored signal neither ends nor prolongs a wait, and a handled one ends it" {
	timeout 60 "$OPAR" record -o a.opar --sampler timer -- ./fragile mix 1000 timeout 200
	has_samples
}

@test "ignored signals do not keep a socket's timeout from ending" {
	timeout 20 "$OPAR" record -o a.opar --sampler timer -- ./fragile mix 1000 socket 200
	has_samples
}

@test "ignored signals do not keep io_uring's timeout from ending" {
	./fragile ring 1 || skip "needs io_uring"
	timeout 20 "$OPAR" record -o a.opar --sampler timer -- ./fragile mix 1000 ring 200
	has_samples
}

@test "a write that job control stops, until after the recording, sends each byte once" {
	mkfifo pipe
	start "$OPAR" record -o a.opar --sampler timer -- sh -c 'echo $$ >pid; exec ./fragile flood 0 >pipe'
	eventually test -s pid # or the next line would wait for ever
	exec {from}<pipe
	head -c 1 <&"$from" >/dev/null
	# An ignored signal cuts the write short, so that the tracer has the rest in hand.
	for task in "/proc/$(<pid)"/task/*; do
		eventually has_status "${task##*/}" 'State:\tS'
		kill -WINCH "${task##*/}"
		eventually has_status "${task##*/}" 'ShdPnd:\t0+$'
		eventually has_status "${task##*/}" 'State:\tS'
	done
	kill -STOP "$(<pid)"
	eventually has_status "$(<pid)" 'State:\t[tT]'
	kill -TERM "$(pgrep -P "$PID" -x opar-timer)"
	eventually has_status "$(<pid)" 'TracerPid:\t0'
	kill -CONT "$(<pid)"
	same "$(wc -c <&"$from")" $(((4 << 20) - 1))
}

@test "a wait whose time is up just as the tracer leaves does not fail with EINTR" {
	need_patience
	start "$OPAR" record -o a.opar --sampler timer -- sh -c 'echo $$ >pid; exec ./fragile linger 800'
	eventually test -s pid
	local tracer
	tracer=$(pgrep -P "$PID" -x opar-timer)
	STARTED+=("$(<pid)" "$tracer")
	# An ignored signal makes the kernel begin the wait anew, so that it is the tracer's to end.
	sleep 0.5
	kill -WINCH "$(<pid)"
	eventually has_status "$(<pid)" 'ShdPnd:\t0+$'
	eventually has_status "$(<pid)" 'State:\tS'
	kill -STOP "$tracer"
	sleep 0.4
	kill -TERM "$tracer"
	kill -CONT "$tracer"
	eventually has_status "$(<pid)" 'TracerPid:\t0'
	eventually has_status "$(<pid)" 'State:\tS'
}

@test "the program gets each of its own signals, and dies of one" {
	unharmed signals 1000
	run -138 timer -- sh -c './prog spin 50; kill -USR1 $$'
	has_samples
}

@test "job control stops and continues the program" {
	start "$OPAR" record -o a.opar --sampler timer -- \
		sh -c 'echo $$ >pid; kill -STOP $$; touch continued; ./prog spin 200'
	eventually test -s pid
	eventually has_status "$(<pid)" 'State:\t[tT]'
	sleep 0.3
	[ ! -e continued ]
	kill -CONT "$(<pid)"
	wait "$PID"
	share hot 50
}

@test "the program runs on unharmed when opar is killed" {
	start "$OPAR" record -o a.opar --sampler timer -F 2000 -- sh -c \
		'echo $$ >pid; until [ -e stop ]; do ./fragile transfers 2 waits 30 || exit; done; touch well'
	eventually has_samples
	kill -KILL "$PID"
	eventually has_status "$(<pid)" 'TracerPid:\t0'
	touch stop
	eventually test -e well
}

@test "-p needs the sampler to be named, and leaves the process running freely" {
	start ./prog spin 60000
	run -1 ./deny_perf "$OPAR" record -o a.opar -p "$PID" -d 0.1
	contains "$output" "--sampler timer"
	run ./deny_perf "$OPAR" record -o a.opar --sampler timer -p "$PID" -d 0.5
	[[ $output != *ptrace_scope* ]] || skip "Yama forbids attaching"
	share '_start;.*hot' 80
	has_status "$PID" 'TracerPid:\t0'
	has_status "$PID" 'State:\tR'
}

@test "a process that is traced already is refused, with its tracer's number" {
	start "$OPAR" record -o b.opar --sampler timer -- sh -c 'echo $$ >pid; exec ./prog await stop'
	eventually test -s pid
	run -1 timer -p "$(<pid)"
	contains "$output" "process $(pgrep -P "$PID" -x opar-timer) traces it already"
	touch stop
	wait "$PID"
}

@test "a set-uid program keeps its rights, and the recorder says that it is missing" {
	need_root
	enter_open_folder
	install -o 65533 -m 4755 "$BATS_FILE_TMPDIR/fragile" .
	[[ $(WORD=kept "${AS_NOBODY[@]}" ./fragile user 0) == *65533* ]] || skip "set-uid has no effect"
	run -0 "${AS_NOBODY[@]}" ./opar record -o a.opar --sampler timer -- \
		sh -c 'WORD=kept ./fragile user 0 && ./prog spin 50'
	contains "$output" "user 65533, kept"
	contains "$output" "fragile is set-uid"
}

@test "the recorder says that a program's memory is closed to it" {
	need_root
	enter_open_folder
	install -m 711 prog secret
	run -0 "${AS_NOBODY[@]}" ./opar record -o a.opar --sampler timer -- \
		sh -c './secret spin 100; ./secret spin 100; ./prog spin 100'
	same "$(grep -c "lets no one read its memory" <<<"$output")" 1
	contains "$output" "secret lets no one"
}

@test "what needs perf events is refused by name" {
	run -2 timer -a
	contains "$output" "-a needs perf events"
	run -2 timer --off-cpu -- true
	contains "$output" "--off-cpu needs perf events"
	run -2 timer -e page-faults -- true
	contains "$output" "one event: cpu-clock"
	run -1 ./deny_perf "$OPAR" record -o a.opar -e page-faults -- true
	contains "$output" "cannot open page-faults"
}

@test "without perf events ophelp lists the clock, and operf samples it" {
	run -0 ./deny_perf "$BUILD/ophelp" -X
	contains "$output" 'event_name="cpu-clock"'
	lacks "$output" page-faults
	./deny_perf "$BUILD/operf" -e "$(./deny_perf "$BUILD/ophelp" -d)" ./prog spin 200
	run -0 "$BUILD/opreport" -l
	contains "$output" hot
}
