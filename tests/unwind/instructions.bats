#!/usr/bin/env bats
# Code without rules or with wrong ones, and rules in other places than .eh_frame.
load ../support/common

NO_TABLES=(-fno-asynchronous-unwind-tables -fno-unwind-tables)
SPIN='1: dec %rdi; jnz 1b'

setup() {
	common_setup
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	HERE=$ROOT/tests/unwind
}

# Usage: decodes_like MACHINE OBJDUMP FILE [OPTION...]
decodes_like() {
	need_command "$2"
	[[ -f $3 ]] || skip "needs $3"
	"$2" -dw "${@:3}" >listing
	read -r different total < <("$BUILD/tests/unwind/check_decoder" "$1" <listing)
	between "$total" 20000 10000000
	between "$different" 0 0
}

# Usage: steps_right MACHINE STEPS COMPILER [FLAG...]. Under 0.1% differ, and each has its mark.
steps_right() {
	need_command "$3"
	"$3" -O2 -o prog "$HERE/stepped.c" "${@:4}" || skip "needs the libraries for ${*:3}"
	read -r total different unmarked < <("$BUILD/tests/unwind/step_through" "$1" "$2" ./prog 4)
	between "$total" "$2" "$2"
	between "$different" 0 $(($2 / 1000))
	between "$unmarked" 0 0
}

# Usage: has_stack REGEX [ARGUMENT]. Of prog.
has_stack() {
	need_profiling
	rm -f a.opar
	record_whole_copies --sampler "$SAMPLER" -e cpu-clock:u -- ./prog "${@:2}"
	between "$(stack_share a.opar "^prog;$1")" 90 100
}

# Usage: with_assembly BODY [FLAG...]. Makes prog, in which main calls caller, and that by_hand.
with_assembly() {
	cat >hand.s <<-END
		.globl by_hand; .type by_hand, @function; by_hand: $1
		.size by_hand, . - by_hand
		.section .note.GNU-stack, "", @progbits
	END
	cat >main.c <<-'END'
		#include <time.h>
		void by_hand(long, long);
		__attribute__((noipa)) void caller(void) { by_hand(3000000, 40); __asm__(""); }
		int main(void) { while (clock() < CLOCKS_PER_SEC / 10) caller(); }
	END
	gcc -O2 -o prog main.c hand.s "${@:2}"
}

@test "the decoder agrees with objdump on x86-64, AVX-512 included" {
	decodes_like x86_64 objdump /usr/lib/x86_64-linux-gnu/libc.so.6 --insn-width=16 \
		--start-address=0x120000
	grep -q %zmm listing
	decodes_like x86_64 objdump /usr/lib/x86_64-linux-gnu/libgmp.so.10 --insn-width=16
}

@test "the decoder agrees with objdump on i386 and arm64" {
	decodes_like i386 objdump /usr/lib32/ld-linux.so.2 --insn-width=16
	decodes_like aarch64 aarch64-linux-gnu-objdump /usr/aarch64-linux-gnu/lib/libc.so.6 \
		--start-address=0x70000 --stop-address=0xc0000
}

@test "at every instruction: compiled code with tables, with frame pointers, and with neither" {
	steps_right x86_64 7000 gcc
	steps_right x86_64 7000 gcc "${NO_TABLES[@]}" -fno-omit-frame-pointer
	steps_right x86_64 7000 gcc "${NO_TABLES[@]}"
	steps_right x86_64 7000 clang "${NO_TABLES[@]}"
}

@test "at every instruction: musl" {
	steps_right x86_64 7000 musl-gcc -static "${NO_TABLES[@]}"
}

@test "at every instruction: i386 without tables" {
	steps_right i386 7000 gcc -m32 "${NO_TABLES[@]}" -idirafter /usr/include/x86_64-linux-gnu
}

@test "at every instruction: GMP and OpenSSL" {
	need_patience
	steps_right x86_64 20000 gcc -DWITH_GMP -lgmp
	steps_right x86_64 30000 gcc -DWITH_OPENSSL -lcrypto
}

@test "at every instruction: arm64 with tables, and with signed addresses and no frame pointers" {
	need_patience
	need_command qemu-aarch64
	steps_right aarch64 3000 aarch64-linux-gnu-gcc -static
	steps_right aarch64 3000 aarch64-linux-gnu-gcc -static "${NO_TABLES[@]}" \
		-mbranch-protection=standard -fomit-frame-pointer
}

@test "assembly keeps its caller: as a leaf among frame pointers, and with an aligned stack" {
	with_assembly "$SPIN; ret" -fno-omit-frame-pointer
	has_stack '_start;.*;main;caller;by_hand$'
	with_assembly "push %rbp; mov %rsp, %rax; and \$-64, %rsp; sub \$64, %rsp; mov %rax, 8(%rsp)
		xor %ebp, %ebp; $SPIN; mov 8(%rsp), %rsp; pop %rbp; ret" -fno-omit-frame-pointer
	has_stack '_start;.*;main;caller;by_hand$'
}

@test "wrong rules are overruled, whether they lead to null or to an old return address" {
	with_assembly ".cfi_startproc; push \$0; $SPIN; pop %rax; ret; .cfi_endproc"
	has_stack '_start;.*;main;caller;by_hand$'
	with_assembly ".cfi_startproc; push (%rsp); push (%rsp); .cfi_def_cfa_offset 16
		$SPIN; add \$16, %rsp; ret; .cfi_endproc"
	has_stack '_start;[^;]*;[^;]*;main;caller;by_hand$'
}

@test "wrong rules that cannot be mended are marked" {
	with_assembly ".cfi_startproc; sub %rsi, %rsp; movq \$0, (%rsp); $SPIN; add %rsi, %rsp; ret
		.cfi_endproc"
	has_stack '\[unwind failed\];by_hand$'
}

@test "a frame pointer that would skip a caller is not followed" {
	with_assembly "sub %rsi, %rsp; movq \$0, (%rsp); $SPIN; add %rsi, %rsp; ret" \
		-fno-omit-frame-pointer
	has_stack '\[unwind failed\];by_hand$'
}

@test "a stack pointer that is saved in the red zone is found in the frame" {
	with_assembly ".cfi_startproc; mov %rsp, %rax; sub %rsi, %rsp; mov %rax, 16(%rsp)
		mov %rax, -8(%rsp); .cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8
		$SPIN; mov -8(%rsp), %rsp; ret; .cfi_endproc"
	has_stack '_start;.*;main;caller;by_hand$'
}

@test "rules are read from .sframe" {
	as --help | grep -q gsframe || skip "needs binutils 2.40"
	with_assembly ".cfi_startproc; sub %rsi, %rsp; .cfi_def_cfa_offset 48; movq \$0, (%rsp); $SPIN
		add %rsi, %rsp; .cfi_def_cfa_offset 8; ret; .cfi_endproc" -Wa,--gsframe
	objcopy -R .eh_frame -R .eh_frame_hdr prog
	has_stack '_start;.*;main;caller;by_hand$'
}

@test "JIT code keeps its caller in its prologue and epilogue, also unseen" {
	gcc -O2 -fno-omit-frame-pointer -o prog "$HERE/made_code.c"
	has_stack '_start;.*;main;caller;made$' framed
	has_stack '_start;.*;main;caller;[^;]*$' framed-unseen
}

@test "unseen JIT code does not lose a JIT caller without a mark" {
	gcc -O2 -fno-omit-frame-pointer -o prog "$HERE/made_code.c"
	has_stack '(_start;.*;caller;[^;]*|\[truncated\];.*;caller;\[missing frames\]);[^;]*$' nested-unseen
	between "$(stack_share a.opar '^prog;_start;')" 25 75
}

@test "the rules in a jitdump are followed" {
	gcc -O2 -o prog "$HERE/made_code.c"
	has_stack '_start;.*;main;caller;made$' ruled
	has_stack '\[unwind failed\];made$' unruled
}

@test "the stacks of fibers are whole" {
	gcc -O2 -o prog "$HERE/other_stacks.c"
	has_stack '(__start_context|\[unnamed[^;]*);work;spin$' ucontext
	gcc -O2 -o prog "$HERE/other_stacks.c" -Wl,--no-as-needed -lboost_context ||
		skip "needs Boost.Context"
	has_stack '(make_fcontext|\[unnamed[^;]*);work;spin$' boost
}

@test "the stack of a fiber is whole on arm64" {
	need_command aarch64-linux-gnu-gcc
	need_command qemu-aarch64
	aarch64-linux-gnu-gcc -O2 -static -D_GNU_SOURCE -w -o prog "$HERE"/{other_stacks,sample_self}.c
	qemu-aarch64 ./prog ucontext >perf.data
	between "$(stack_share perf.data '^[^;]*;__startcontext;work' --debug-dir prog)" 80 100
}

@test "a signal handler in a thread of musl, which has no rules, is whole" {
	need_command musl-gcc
	musl-gcc -O2 -static "${NO_TABLES[@]}" -o prog "$HERE/other_stacks.c"
	objcopy -R .debug_frame -R .eh_frame prog
	has_stack '(__clone|\[unnamed[^;]*);start;in_thread;raise;.*;__restore_rt;work;spin$' thread
}
