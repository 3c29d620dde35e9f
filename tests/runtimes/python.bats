#!/usr/bin/env bats
# CPython's frames, from each sampler and for each kind of target.
# shellcheck disable=SC2034 # STARTED is for the teardown
load ../record/recording

DEBIAN=/usr/bin/python3.11
JOBS=$ROOT/tests/runtimes/python/jobs.py
ANSWER=$BUILD/tests/runtimes/python/answer

# A copy for which no debuginfo is found, which is also quicker to record and to read.
STRIPPED=$BATS_FILE_TMPDIR/python3.11

setup_file() {
	[[ ! -x $DEBIAN ]] || objcopy -R .note.gnu.build-id -R .gnu_debuglink $DEBIAN "$STRIPPED"
}

setup() {
	common_setup
	need_profiling
	need_command $DEBIAN
	STARTED=()
	cp "$JOBS" .
}

# Usage: record_python OPTION...
record_python() {
	"$OPAR" record -o a.opar -e cpu-clock -F 999 "$@"
	fold
}

fold() {
	"$OPAR" export --format folded "$@" a.opar >stacks
}

# Usage: nearly_all SOME STACK. Of the stacks that match SOME, nearly all match STACK, in which >
# is a call that may go through native code.
nearly_all() {
	some=${1// > /;(.*;)?} stack=${2// > /;(.*;)?} awk '
		{ count = $NF; sub(/ [^ ]*$/, ";") }
		$0 ~ ENVIRON["some"] { all += count }
		$0 ~ ENVIRON["some"] && $0 !~ ENVIRON["stack"] { others += count; print count, $0 }
		END { if (!all) print "no stack has", ENVIRON["some"]; exit !all || others > all / 20 }' stacks
}

none() {
	[[ -s stacks ]] && ! grep -E "$1" stacks
}

# Usage: check_frames SAMPLER PYTHON
check_frames() {
	record_python --sampler "$1" -- "$2" jobs.py 60 methods extensions generators coroutines \
		threads forks deep reuse
	local main=';_start > <module>[^;]*'
	nearly_all '内側;' "$main > methods > repeat > methods.<locals>.<lambda> > Gate.Rule.größe > Gate.Rule.größe.<locals>.内側;"
	nearly_all ';methods > spin;' '内側 > spin;|;Gate.__init__ > spin;'
	none ';__init__;Gate'
	nearly_all ';extensions;.*deflate' "$main > extensions > squeeze > deflate"
	nearly_all ';extensions > spin;' ';extensions.<locals>.<lambda> > key > spin;'
	nearly_all ';generators > spin;' "$main > generators > outer > inner > spin;"
	nearly_all ';fetch;' "$main > coroutines > BaseEventLoop.run_forever > Handle._run > handle > fetch;"
	nearly_all ';in_thread;' '^[^;]*;[^;[]* > Thread._bootstrap > Thread.run > in_thread;'
	none ';in_thread;.*deflate|;threads;.*;spin;'
	nearly_all ';in_child;' "$main > forks > in_child;"
	same "$(grep -m1 ';_start;.*;deep;.*;spin[; ]' stacks | grep -o ';descend' | wc -l)" 300
	nearly_all ';reuse;.*deflate' ';is_even > squeeze;'
	nearly_all ';reuse > spin;' ';is_odds > spin;'
	none ';is_even;.*spin[; ]|;is_odds;.*squeeze'
	contains "$(opar report --by line a.opar)" "$PWD/jobs.py:$(grep -n 'the line of spin' jobs.py | cut -d: -f1) "
}

# Usage: need_python VERSION. Sets PYTHON.
need_python() {
	need_patience
	need_conda "python-$1" "python=$1"
	PYTHON=$BUILD/python-$1/bin/python$1
}

check_tables() {
	local library
	library=$("$1" -c 'import os; print(os.path.dirname(os.__file__))')
	"$1" "$BATS_TEST_DIRNAME/python/ask.py" lines "$ANSWER" "$library"/{argparse,typing,asyncio/tasks}.py
}

@test "BPF gives the frames of Debian's Python" {
	need_bpf
	check_frames bpf "$STRIPPED"
}

@test "so does the timer" {
	check_frames timer $DEBIAN
}

@test "the oldest version, stripped, and the newest, as libpython" {
	need_bpf
	need_python 3.9
	check_tables "$PYTHON"
	strip -o python3.9 "$PYTHON"
	LD_LIBRARY_PATH=${PYTHON%/*}/../lib PYTHONHOME=${PYTHON%/*}/.. check_frames bpf ./python3.9
	need_python 3.14
	check_tables "$PYTHON"
	echo 'int Py_BytesMain(int, char **); int main(int n, char **v) { return Py_BytesMain(n, v); }' |
		gcc -x c -o embedder - "-L${PYTHON%/*}/../lib" "-Wl,-rpath,${PYTHON%/*}/../lib" -lpython3.14
	PYTHONHOME=${PYTHON%/*}/.. check_frames timer ./embedder
}

@test "with -X perf, each function stands once in a stack" {
	need_python 3.14
	record_python --sampler timer -- "$PYTHON" -X perf jobs.py 200 generators
	nearly_all ';generators;.*;spin;' ';generators;outer;inner;spin;|;generators > outer > inner;spin;'
	none ';py::.*;spin[; ]'
	fold --show-interpreter
	contains "$(<stacks)" ';py::spin:'
}

@test "lines and qualified names are those that Python itself gives" {
	check_tables $DEBIAN
	$DEBIAN "$BATS_TEST_DIRNAME/python/ask.py" names "$ANSWER" jobs.py \
		/usr/lib/python3.11/{argparse,functools,dataclasses,asyncio/base_events}.py
}

@test "a script that exits at once is named, and a stack too deep to copy is marked" {
	need_bpf
	record_python -- "$STRIPPED" -Sc 'import os
def brief():
    for _ in range(300000): pass
    os._exit(0)
brief()'
	nearly_all ';brief;' ';_start > <module>[^;]* > brief;'
	record_python -- "$STRIPPED" jobs.py 30 bottomless
	nearly_all ';spin;' '^[^;]*;\[truncated\];descend;'
}

@test "a user's command gets the timer through a script and env, and bursts are not taken for sleep" {
	need_root
	touch prog
	enter_open_folder
	cp "$JOBS" .
	printf '#!/bin/sh\nexec env %s jobs.py 500 crowd\n' $DEBIAN >serve
	chmod +x serve
	run -0 "${AS_NOBODY[@]}" ./opar record -o a.opar -- ./serve
	contains "$output" "so the timer sampler is used"
	between "$(stack_share a.opar ';spin(;|$)' --weight --function bursts)" 72 100
}

@test "so does operf -g, unless it is told to keep perf events" {
	need_root
	touch prog
	enter_open_folder
	ln -s opar operf
	run -0 "${AS_NOBODY[@]}" ./operf -g $DEBIAN -c 'sum(range(3000000))'
	contains "$output" "so the timer sampler is used"
	run -0 "${AS_NOBODY[@]}" ./operf -g --sampler perf $DEBIAN -c 'sum(range(3000000))'
	lacks "$output" "so the timer sampler is used"
}

@test "so does a program that embeds Python, unless it is a tracer" {
	need_root
	touch prog
	enter_open_folder
	gcc -shared -x c -o libpython3.11.so /dev/null
	echo 'long ptrace(); int main(int n) { return n > TRACES ? ptrace(0) : 0; }' >main.c
	gcc -O '-DTRACES=n' -o embedder main.c -Wl,--no-as-needed,-rpath,"$PWD" -L. -lpython3.11
	gcc -O -DTRACES=1 -o debugger main.c -Wl,--no-as-needed,-rpath,"$PWD" -L. -lpython3.11
	run "${AS_NOBODY[@]}" ./opar record -o a.opar -- ./embedder
	contains "$output" "so the timer sampler is used"
	((  $(</proc/sys/kernel/perf_event_paranoid) <= 2)) || return 0
	run -0 "${AS_NOBODY[@]}" ./opar record -o a.opar -- ./debugger
	lacks "$output" "timer"
}

@test "a recording without copies of stacks says that Python's functions are missing" {
	run -0 record_python --call-graph fp --objects ids -- "$STRIPPED" jobs.py 20 methods
	contains "$output" "--call-graph dwarf"
	contains "$(opar report a.opar)" "--call-graph dwarf"
}

@test "perf's sampler says which option gives the frames of a running process" {
	start "$STRIPPED" jobs.py 10 endless
	eventually test -e running
	run -0 record_python --sampler perf -p "$PID" -d 0.5
	contains "$output" "--sampler timer"
	contains "$(opar report a.opar)" "--sampler timer"
	none 'Gate'
	run -0 record_python --sampler timer -p "$PID" -d 0.5
	lacks "$output" "not shown"
	nearly_all ';spin;' ';endless > methods > Gate'
}

@test "a container's source gives the qualified names of an old version" {
	need_bpf
	need_python 3.9
	unshare -mp true || skip "needs namespaces"
	mkdir image app
	mv jobs.py image
	sed 's/class Gate/class Host/' image/jobs.py >app/jobs.py
	record_python -- unshare -mpf sh -c "mount --bind image app && exec $PYTHON app/jobs.py 100 methods"
	nearly_all '__init__ > spin;' ';Gate.__init__;'
}

@test "waits have frames, also those that began before the recording" {
	need_bpf
	opar record -o a.opar --off-cpu -- "$STRIPPED" jobs.py 20 bursts
	fold --event off-cpu
	nearly_all ';bursts;.*nanosleep' ';bursts > doze;'
	start "$STRIPPED" jobs.py 0 asleep
	eventually test -e asleep
	eventually bash -c "! grep -L '^State:.S' /proc/$PID/task/*/status | grep ."
	opar record -o a.opar --off-cpu -p "$PID" -d 0.2
	fold --event off-cpu
	nearly_all ';_start;' ';<module>[^;]* > asleep > sleep_main;'
	nearly_all ';sleep_first;' ';Thread.run > sleep_first > clock_nanosleep'
	nearly_all ';sleep_second;' ';Thread.run > sleep_second > Event.wait > Condition.wait;'
}

@test "allocations have frames" {
	opar record -o a.opar --heap -- "$STRIPPED" jobs.py 0 hoard
	between "$(stack_share a.opar ';hoard;allocate;' --event heap-allocated --weight)" 50 100
}

@test "so have those of a running process" {
	need_bpf
	start "$STRIPPED" jobs.py 10 churn
	eventually test -e running
	run -0 opar record -o a.opar --heap -p "$PID" -d 0.5
	lacks "$output" "not shown"
	between "$(stack_share a.opar ';_start;.*;churn;squeeze;' --event heap-allocated --weight)" 95 100
}

@test "an unknown version gives native frames and one note" {
	need_bpf
	local address
	address=$(nm -D $DEBIAN | awk '$3 == "Py_Version" { print $1 }')
	cp "$STRIPPED" python
	printf '\x63' | dd of=python bs=1 conv=notrunc status=none seek="$(readelf -SW python |
		sed -n "s/.* \.rodata *PROGBITS *\(\w*\) \(\w*\) .*/$((0x$address + 2)) - 0x\1 + 0x\2/p" |
		{ read -r sum && echo $((sum)); })"
	run -0 record_python -- ./python jobs.py 30 methods forks
	same "$(grep -c 'the functions of Python 3.99 are not shown' <<<"$output")" 1
	none ';spin[; ]|<module>'
}

@test "nothing stands between a coroutine and the one that it awaits" {
	cat >chain.py <<-'END'
		import time
		async def inner():
		    end = time.process_time() + 0.15
		    while time.process_time() < end: sum(range(1000))
		async def outer(): await inner()
		next(outer().__await__(), None)
	END
	record_python -- $DEBIAN chain.py
	between "$(stack_share a.opar ';outer;inner(;|$)')" 40 100
}
