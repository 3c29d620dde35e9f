load ../support/common

setup() {
	common_setup
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	COMPARE=$BUILD/tests/unwind/compare_unwinders
	PROGRAM=$ROOT/tests/unwind/awkward_stacks.c
}

# Usage: build FLAG...
build() {
	gcc -O2 -g -fomit-frame-pointer -pthread -o prog "$PROGRAM" "$@"
}

# Usage: agrees_with_libdw COMMAND...
agrees_with_libdw() {
	need_profiling
	need_command perf
	# On one CPU the records are in order as they lie.
	taskset -c "$(awk '{ print $39 }' /proc/self/stat)" perf record -qNB --no-bpf-event -m 512K \
		-e cpu-clock:u -F 999 --call-graph dwarf,16384 -o perf.data -- "$@" >/dev/null
	read -r same whole total < <("$COMPARE" x86_64 perf.data)
	echo "same $same, whole $whole, of $total"
	between "$total" 40 100000
	between "$same" 95 100
	between "$whole" 98 100
}

# Usage: record_share KIND REGEX LEAST [RECORD OPTION...]
record_share() {
	need_profiling
	record_whole_copies --sampler "$SAMPLER" -e cpu-clock:u "${@:4}" -- ./prog "$1"
	between "$(stack_share a.opar "$2")" "$3" 100
}

# Usage: run_on_arm64 FLAG...
run_on_arm64() {
	need_command aarch64-linux-gnu-gcc
	need_command qemu-aarch64
	aarch64-linux-gnu-gcc -O2 -g -static -D_GNU_SOURCE -o prog "$@" "$PROGRAM" \
		"$ROOT/tests/unwind/sample_self.c"
	qemu-aarch64 -cpu max,pauth-impdef=on ./prog plain >perf.data
	read -r same whole total < <("$COMPARE" aarch64 perf.data)
	echo "same $same, whole $whole, of $total"
	between "$total" 10 100000
	between "$whole" 100 100
}

@test "stacks through a signal, the PLT, the vdso and a realigned frame are libdw's" {
	build
	agrees_with_libdw ./prog signal
}

@test "the stacks of an interpreter are libdw's" {
	agrees_with_libdw /usr/bin/python3 -c 'import json
for i in range(12): json.loads(json.dumps([{"n": n} for n in range(20000)]))'
}

@test "a 32-bit program's stacks are libdw's" {
	# Position-independent code would call a helper that has no rules.
	build -m32 -fno-pie -no-pie -idirafter /usr/include/x86_64-linux-gnu || skip "needs libc6-dev-i386"
	./prog plain || skip "the kernel runs no 32-bit programs"
	record_share plain ';_start;.*;main;realigned' 90
	agrees_with_libdw ./prog plain
}

@test "arm64 stacks are libdw's" {
	run_on_arm64
	between "$same" 80 100
}

@test "arm64 stacks with signed return addresses reach main" {
	run_on_arm64 -mbranch-protection=standard
	between "$(stack_share perf.data ';_start;.*;main;' --debug-dir prog)" 95 100
}

@test "a frame that is found through a register saved further in is passed" {
	build
	record_share rbx ';_start;.*;main;counts_from_rbx;search_words' 85
}

@test "a thread's stack is whole" {
	build
	record_share thread '^prog;_*clone3?;start_thread;in_thread;realigned' 95
}

@test "rules are read from .debug_frame, also compressed and in a debug file" {
	build -fno-asynchronous-unwind-tables -gz
	record_share plain ';_start;.*;main;realigned;' 90
	objcopy --only-keep-debug --compress-debug-sections=zstd prog prog.debug
	objcopy --strip-all --add-gnu-debuglink=prog.debug prog
	contains "$(readelf -tW prog.debug 2>&1 | grep -A4 -F .debug_frame)" ZSTD
	record_share plain ';_start;.*;main;realigned;' 90
}

@test "code without rules is passed by its frame pointers" {
	build -g0 -fno-asynchronous-unwind-tables -fno-omit-frame-pointer
	record_share plain ';_start;.*;main;realigned;' 90
}

@test "code with neither is passed by its instructions" {
	build -g0 -fno-asynchronous-unwind-tables -ffixed-rbp
	record_share plain '^prog;_start;.*;main;realigned;' 90
}

@test "past the copy a stack goes on by frame pointers, or is marked" {
	build -fno-omit-frame-pointer
	record_share deep ";main$(printf ';descend%.0s' {0..80})\$" 90 --stack-size 8192
	build
	record_share deep '^prog;\[truncated\](;descend)+$' 90 --stack-size 8192
}

@test "in perf's copy, a handler on another stack ends in a mark" {
	build
	record_share other-stack '^prog;\[truncated\];.*;on_signal;realigned' 90 --sampler perf
}

@test "a function without rules is not taken for the entry code that it follows" {
	need_profiling
	cat >prog.s <<-'END'
		.globl _start
		.type _start, @function
		_start: .cfi_startproc
		.cfi_undefined rip
		xor %ebp, %ebp
		call bare
		.cfi_endproc
		.size _start, . - _start
		.type bare, @function
		bare: dec %rcx
		jmp bare
		.size bare, . - bare
	END
	gcc -nostdlib -static -o prog prog.s
	run "$OPAR" record -o a.opar -e cpu-clock:u -- timeout 0.3 ./prog
	between "$(stack_share a.opar '^prog;_start;bare$')" 50 100
}
