#!/usr/bin/env bats
# This topic's limits in docs/reference/limits.md, each tried under a cap on memory and time.
load ../support/limits_code

MIB=$((1 << 20))

# Usage: costs_in FILE... Makes callgrind.out, with a function at the first line of each.
costs_in() {
	echo 'events: Ir' >callgrind.out
	for file; do
		printf 'fl=%s\nfn=in_%s\n1 10\n' "$file" "$file" >>callgrind.out
	done
}

# Usage: source_of SIZE FILE
source_of() {
	echo "first line" >"$2"
	truncate -s "$1" "$2"
}

@test "a source file is shown up to its limit, and is missing past it" {
	costs_in a.c
	source_of 64M a.c
	run -0 capped opar annotate --source-dir . callgrind.out
	contains "$output" "first line"
	for size in $((64 * MIB + 1)) 1T; do
		source_of "$size" a.c
		run -0 capped opar annotate --source-dir . callgrind.out
		contains "$output" "a.c: it is larger than 64 MiB"
		lacks "$output" "first line"
	done
}

@test "a source in an archive is shown up to its limit too" {
	assemble -g <<<'func work; ret; endfunc work'
	truncate -s 64M prog.s
	SOURCE=$PWD/prog.s sample 0
	run -0 capped opar annotate a.opar
	contains "$output" "endfunc work"
	truncate -s +1 prog.s
	SOURCE=$PWD/prog.s sample 0
	run -0 capped opar annotate a.opar
	contains "$output" "prog.s: it is larger than the limit of 64 MiB"
	lacks "$output" "endfunc work"
}

@test "sources of nothing but line ends fit into memory, up to the limit for all" {
	need_patience
	costs_in a.c b.c c.c
	{ echo "first line" && bytes 63M '\n'; } >a.c
	ln a.c b.c && ln a.c c.c
	run -0 capped opar annotate --source-dir . callgrind.out
	contains "$output" "the source files reach the limit of 256 MiB"
	[[ $(grep -c "first line" <<<"$output") == 1 ]]
}

# Usage: long_function NAME SIZE MARK. Its second instruction has MARK, and the rest are long.
long_function() {
	echo "func $1; nop; mov \$$3, %eax; .nops $2 - 6, 10; endfunc $1"
}

@test "a symbol is decoded up to its limit, and past it only where it was sampled" {
	{ long_function within $MIB 0x111 && long_function past $((MIB + 1)) 0x222; } | assemble
	sample 0 $MIB
	run -0 capped opar annotate -a a.opar
	contains "$output" 0x111,
	lacks "$output" 0x222,
	[[ $(grep -c '50.00% .* nop$' <<<"$output") == 2 ]]
}

@test "past the limit of an object's code, the coldest function has only its sampled instructions" {
	need_patience
	{
		long_function cold $MIB 0x222
		for i in {1..4}; do long_function "hot$i" $MIB 0x111; done
	} | assemble
	mapfile -t hot < <(seq $MIB $MIB $((4 * MIB)))
	sample 0 "${hot[@]}" "${hot[@]}"
	run -0 capped opar annotate -a -n 5 a.opar
	[[ $(grep -c 0x111, <<<"$output") == 4 && $(grep -c '% .* nop$' <<<"$output") == 5 ]]
	lacks "$output" 0x222,
}

@test "past the limit of inlined copies, the coldest has only its sampled instructions" {
	cat >prog.c <<-'END'
		static inline __attribute__((always_inline)) void inner(int mark)
		{
			__asm__ volatile("nop; mov %0, %%eax" : : "i"(mark));
		}
		#define HOST(n) __attribute__((aligned(16))) void host##n(void) { inner(0x110 + n); }
		HOST(0) HOST(1) HOST(2) HOST(3) HOST(4) HOST(5) HOST(6) HOST(7) HOST(8)
	END
	clang --target=x86_64-linux-gnu -O2 -g -nostdlib -static -fuse-ld=lld -Wl,-e,0 -o prog prog.c
	sample 0 {16..128..16} {16..128..16}
	run -0 capped opar annotate -a a.opar inner
	[[ $(grep -c '0x11[1-8],' <<<"$output") == 8 && $(grep -c '% .* nop$' <<<"$output") == 9 ]]
	lacks "$output" 0x110,
}
