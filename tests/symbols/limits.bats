#!/usr/bin/env bats
# This topic's limits in docs/reference/limits.md, each tried under a cap on memory and time.
load ../support/limits_code

MIB=$((1 << 20))

fold_stacks() {
	opar export -f folded a.opar
}

# Usage: claim_section COMPRESSED EXPANDED [PADDING]. A .debug_info that is only a header and zeros.
claim_section() {
	assemble <<-END
		func work; ret; endfunc work
		.section .padding; .zero ${3:-0}
		.section .claim; .ascii "ZLIB"
		.irp shift, 56, 48, 40, 32, 24, 16, 8, 0; .byte ($2 >> \shift) & 255; .endr
		.zero $1 - 12
	END
	llvm-objcopy --rename-section .claim=.zdebug_info prog
	sample 0
}

# A cap that is above the sandbox's own limit.
roomy() {
	ulimit -v 8000000 -t 30
	"$@"
}

@test "a compressed section expands up to its limit, and past it the symbols are left" {
	claim_section 1000 $((256 * MIB + 1000 * 1000))
	run -0 capped fold_stacks
	contains "$output" "DWARF is damaged"
	claim_section 1000 $((256 * MIB + 1000 * 1000 + 1))
	run -0 capped fold_stacks
	contains "$output" ".zdebug_info expands past the limit of 256 MiB"
	contains "$output" "work 1"
	claim_section $((17 * MIB)) $((16 << 30 | 1))
	run -0 capped fold_stacks
	contains "$output" "expands past the limit of 16384 MiB"
	contains "$output" "work 1"
}

# Usage: with_zeros_in_strings MEBIBYTES. Gives prog a .debug_str that goes on with so many zeros.
with_zeros_in_strings() {
	assemble -g <<<'func work; ret; endfunc work'
	bytes 16M | zstd -q >piece
	python3 - "$1" <<-'END'
		import struct, subprocess, sys
		size = int(sys.argv[1])
		open("strings", "wb").write(struct.pack("<IIQQ", 2, 0, size << 20, 1) +
		                            open("piece", "rb").read() * (size // 16))
		subprocess.run("llvm-objcopy -R .debug_str prog".split(), check=True)
		subprocess.run("llvm-objcopy --add-section .debug_str=strings prog".split(), check=True)
		file = bytearray(open("prog", "rb").read())
		table, = struct.unpack_from("<Q", file, 40)
		struct.pack_into("<Q", file, table + 64 * (file[60] - 1) + 8, 0x800)  # SHF_COMPRESSED
		open("prog", "wb").write(file)
	END
	sample 0
}

@test "a zstd bomb in a section is not expanded" {
	with_zeros_in_strings 256
	run -0 capped opar report --by line a.opar
	contains "$output" prog.s:3
	with_zeros_in_strings 8192
	run -0 capped opar report --by line a.opar
	contains "$output" ".debug_str expands past the limit"
	lacks "$output" prog.s
}

@test "a sandbox's memory is 2 GiB, and grows with its files" {
	[[ ! $SANITIZE ]] || skip "ASan needs more address space"
	claim_section $((2 * MIB)) $((2000 * MIB))
	run -0 roomy fold_stacks
	contains "$output" "DWARF is damaged"
	claim_section $((2 * MIB)) $((2200 * MIB))
	run -0 roomy fold_stacks
	contains "$output" "the sandbox crashed or ran out of memory"
	contains "$output" "work 1"
	claim_section $((2 * MIB)) $((2200 * MIB)) $((16 * MIB))
	run -0 roomy fold_stacks
	contains "$output" "DWARF is damaged"
}

@test "a sandbox that passes its CPU time is tried again for the symbols" {
	need_patience
	# Each of many units has the same long list of ranges.
	assemble <<-'END'
		func work; ret; endfunc work
		.section .debug_abbrev; .byte 1, 0x11, 0, 0x11, 0x0b, 0x55, 0x17, 0, 0, 0
		.section .debug_info
		.rept 60000; .long 13; .short 4; .long 0; .byte 4, 1, 0; .long 0; .endr
		.section .debug_ranges; .fill 400000, 4, 1; .quad 0
	END
	sample 0
	run -0 capped fold_stacks
	contains "$output" "the sandbox ran past its limit of 21 s"
	contains "$output" "work 1"
}

# Usage: mini_debuginfo MEBIBYTES. Strips prog, and puts it into itself, filled up with zeros.
mini_debuginfo() {
	assemble <<<'func work; ret; endfunc work'
	truncate -s "$1M" prog
	xz -0 --check=none <prog >inner.xz
	llvm-objcopy --strip-all --add-section .gnu_debugdata=inner.xz prog
	sample 0
}

@test "MiniDebugInfo may expand a great deal" {
	mini_debuginfo 16
	run -0 capped fold_stacks
	[[ $output == "work 1" ]]
}

@test "MiniDebugInfo past its limit is not used" {
	need_patience
	mini_debuginfo 513
	run -0 capped fold_stacks
	contains "$output" "its MiniDebugInfo cannot be used: it expands past the limit of 512 MiB"
	lacks "$output" work
}

# Usage: name_of SYMBOL
name_of() {
	assemble <<<"func $1; ret; endfunc $1"
	sample 0
	(capped fold_stacks 2>&1) | sed 's/ 1$//'
}

@test "a name is demangled up to its limits, and stays mangled past them" {
	word=$(bytes 65533 a)
	[[ $(name_of "_RNvC1c65533$word") == "c::$word" ]]
	[[ $(name_of "_RNvC1c65534a$word") == "_RNvC1c65534a$word" ]]
	word=$(bytes 8185 a)
	[[ $(name_of "_Z8185${word}v") == "$word()" ]]
	[[ $(name_of "_Z8186a${word}v") == "_Z8186a${word}v" ]]
}

@test "symbols that nest deeply, or double at each step, stay mangled" {
	bomb=_Z1fI1AIiiE
	for digit in {1..9} {A..Y}; do
		bomb+=S0_IS${digit}_S${digit}_E
	done
	for symbol in "${bomb}Evv" "_Z1f$(bytes 8187 P)i" "_RINvC1c1f$(bytes 60000 R)hE"; do
		[[ $(name_of "$symbol") == "$symbol" ]]
	done
}

@test "a symbol past the limit of a name is cut" {
	[[ $(name_of "$(bytes 2M a)") == "$(bytes 1M a)" ]]
}

@test "the cache drops what was used longest ago, down to its limit" {
	assemble <<<'func work; ret; endfunc work'
	sample 0
	mkdir -p cache/opar
	for age in {1..10}; do
		entry=cache/opar/$(printf %064d "$age")
		truncate -s 32M "$entry"
		touch -d "$age days ago" "$entry"
	done
	run -0 capped fold_stacks
	[[ $(find cache -size 32M -printf '%f\n' | sort | sed 's/^0*//' | xargs) == "1 2 3 4 5 6 7" ]]
	[[ $(find cache -type f | wc -l) == 8 ]]
}

@test "answers past the cache's limit for one object are given, but not kept" {
	need_patience
	for i in {1..34}; do echo "func f$i; ret; endfunc f$i"; done | assemble
	python3 -c 'for i in range(1, 35): print(f"f{i} f{i}" + "a" * 1000000)' >renames
	llvm-objcopy --redefine-syms renames prog
	sample {0..33}
	(capped fold_stacks) >out
	[[ $(cut -c-4 out | grep -c '^f[0-9]*a') == 34 && ! -e cache/opar ]]
	sample {0..9}
	(capped fold_stacks) >out
	[[ $(find cache -type f -size +9M | wc -l) == 1 ]]
}

@test "a sandbox has 8 threads at most" {
	need_command strace
	[[ ! $SANITIZE ]] || skip "LeakSanitizer does not run under strace"
	assemble -g <<<'func work; ret; endfunc work; .section .padding; .zero 20 << 20'
	sample 0
	(capped strace -f -o calls -e trace=clone opar report --jobs 64 a.opar)
	[[ $(grep -c CLONE_THREAD calls) == 7 ]]
}

@test "a row names eight folded functions, or as many as fit, and counts the rest" {
	long=$(printf 'x%.0s' {1..200})
	{
		printf 'func f%s\n' {10..29} && echo "call a$long" && printf 'endfunc f%s\n' {10..29}
		printf 'func %s\n' {a..e}"$long" && echo ret && printf 'endfunc %s\n' {a..e}"$long"
	} | assemble
	sample 0 5
	run -0 capped fold_stacks
	contains "$output" "f10 or f11 or f12 or f13 or f14 or f15 or f16 or f17 or 12 more 1"
	contains "$output" "a$long or b$long or c$long or 2 more 1"
	run -0 capped opar annotate -a a.opar f13
	contains "$output" "<a$long or b$long or "
}

# Usage: name_in_module TARGET. Names the start of a module's .text.
name_in_module() {
	echo '__attribute__((section(".init.text"))) void start(void) {}
		void work(void) {}' >module.c
	clang --target="$1" -g -c module.c
	capped "$BUILD/tests/symbols/name_offsets" kind=module binary=module.o <<<0
}

@test "a module's file names its .text, with lines on the machines whose relocations are known" {
	for target in {x86_64,i686,aarch64,powerpc64le,s390x}-linux-gnu armv7-linux-gnueabihf; do
		run -0 name_in_module "$target"
		[[ $output == $'work\twork\t'*$'/module.c\t2\t'* ]]
	done
	run -0 name_in_module riscv64-linux-gnu
	contains "$output" $'work\twork\t'
	contains "$output" "so it has no lines"
}

@test "big-endian ppc64 code without DWARF gets no name, rather than a wrong one" {
	echo 'void first(void) {} void second(void) {}' >module.c
	clang --target=powerpc64-linux-gnu -c module.c
	run -0 capped "$BUILD/tests/symbols/name_offsets" kind=module binary=module.o < <(printf '%x\n' {0..48..4})
	[[ ! $output ]]
}

@test "a class in a type unit is named among the parameters of a static function" {
	echo 'struct Box { int size; }; static int open(Box *box, int) { return box->size; }
		int main() { Box box = {}; return open(&box, 1); }' >prog.cpp
	g++ -gdwarf-4 -fdebug-types-section -o prog prog.cpp
	run -0 capped "$ROOT/tests/symbols/oracle.py" names prog
	grep -Fx 'open(Box*, int)' <<<"$output"
}

@test "a perf.data is unwound through more files than there may be sandboxes" {
	need_profiling
	need_command perf
	need_command strace
	[[ ! $SANITIZE ]] || skip "LeakSanitizer does not run under strace"
	echo 'void f20(void) { for (volatile int i = 0; i < 1000000; i++); }' >20.c
	for i in {1..19}; do
		echo "void f$((i + 1))(void); void f$i(void) { f$((i + 1))(); }" >"$i.c"
	done
	for i in {1..20}; do
		gcc -fomit-frame-pointer -nostdlib -shared -fPIC -o "$i.so" "$i.c"
	done
	gcc -o prog -xc - -xnone -Wl,--no-as-needed "$PWD"/*.so <<<'#include <time.h>
		void f1(void); int main(void) { while (clock() < 100000) f1(); }'
	HOME=$PWD perf record -q -N --no-bpf-event -F 500 -e cpu-clock:u --call-graph dwarf -o perf.data ./prog
	(capped strace -o calls -e trace=clone,wait4 opar import -o a.opar perf.data)
	between "$(stack_share a.opar "main;$(seq -f f%g -s ';' 20)")" 50 100
	[[ $(awk '/^clone/ && !/THREAD/ && ++n > most { most = n } /^wait4/ { n-- } END { print most }' calls) == 16 ]]
}
