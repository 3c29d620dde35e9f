#!/usr/bin/env bats
# The BPF sampler finds each kind of stack, and copies it to its end.
load ../support/common

MAIN='^prog;_start;.*;main'
THREAD='^prog;[^;]*clone[^;]*;start[^;]*'

setup_file() {
	cd "$BATS_FILE_TMPDIR" && build gcc
}

setup() {
	common_setup
	need_bpf
	cp "$BATS_FILE_TMPDIR/prog" .
}

# Usage: build COMPILER [FLAG...]
build() {
	"$@" -O2 -static -fomit-frame-pointer -fno-optimize-sibling-calls -fno-ipa-cp -pthread -o prog \
		"$ROOT/tests/unwind/live_stacks.c"
}

record() {
	opar record -o a.opar --sampler bpf -e cpu-clock:u -F 499 "$@"
}

# Usage: has_stacks OUTER DEPTH INNER [EXPORT OPTION...]
# Nearly every stack is OUTER, exactly DEPTH levels of descend, and INNER.
has_stacks() {
	between "$(stack_share a.opar "$1$(printf ';descend%.0s' $(seq "$2"));$3" "${@:4}")" 90 100
}

@test "the main thread's stack is whole up to the limit, and marked past it" {
	record -F 99 -- ./prog main 255 1100
	has_stacks "$MAIN;work" 255 spin
	record -F 99 -- ./prog main 270 1100
	has_stacks '^prog;\[truncated\]' 261 '(descend;)?spin'
}

@test "a thread's stack is whole, with glibc and with musl" {
	record -- ./prog thread 40
	has_stacks "$THREAD;work" 40 spin
	need_command musl-gcc
	build musl-gcc
	record -- ./prog thread 40
	has_stacks "$THREAD;work" 40 spin
}

@test "fibers' stacks are whole" {
	record -- ./prog fiber 40 400
	has_stacks '^prog;__start_context;in_fiber' 40 spin
}

@test "a handler on a signal stack leads to the code that it interrupted" {
	record -- ./prog signal 40
	has_stacks "$MAIN;work" 40 'interrupt;.*;on_signal;spin'
}

@test "pages that were never touched are passed" {
	record -- ./prog hole 2
	has_stacks "$MAIN;above_hole;work" 2 spin
}

@test "a 32-bit program's stacks are whole" {
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	build gcc -m32 -idirafter /usr/include/x86_64-linux-gnu || skip "needs libc6-dev-i386"
	./prog main 1 1 || skip "the kernel runs no 32-bit programs"
	record -- ./prog main 40
	has_stacks "$MAIN;work" 40 spin
	record -- ./prog thread 40
	has_stacks "$THREAD;work" 40 spin
}

@test "waits, and samples in the kernel, have their kernel frames on a deep stack" {
	opar record -o a.opar --sampler bpf --off-cpu -- ./prog wait 40
	has_stacks "$MAIN;work" 40 'doze;usleep;.*;do_nanosleep' --event off-cpu --weight
}

@test "an event with a period has every sample, beside a tracepoint that keeps perf's copy" {
	opar events --kind tracepoint | grep -q sys_enter_clock_nanosleep || skip "needs tracepoints"
	opar record -o a.opar --sampler bpf -e context-switches -e syscalls:sys_enter_clock_nanosleep \
		-c 1 -- ./prog wait 2
	for event in context-switches syscalls:sys_enter_clock_nanosleep; do
		between "$(opar export --format folded --event "$event" a.opar |
			awk '/;main;work;descend;descend;doze;/ { sum += $NF } END { print sum }')" 20 30
	done
}

@test "--stack-size bounds the copy" {
	record --stack-size 18K -- ./prog main 40
	has_stacks '^prog;\[truncated\]' 5 spin
}
