#!/usr/bin/env bats
# Code that is not where its mapping says: moved to other pages, inside a larger file, or inherited.
load ../support/common

setup_file() {
	gcc -O2 -fno-toplevel-reorder -o "$BATS_FILE_TMPDIR/moves" "$ROOT/tests/symbols/programs/moves.c"
}

setup() {
	common_setup
	need_profiling
	(($(getconf PAGESIZE) == 4096)) || skip "needs pages of 4 KiB"
	cp "$BATS_FILE_TMPDIR/moves" .
}

teardown() {
	[[ ! ${target-} ]] || kill "$target"
}

record() {
	opar record -o a.opar -e cpu-clock:u "$@"
}

@test "code that was moved to anonymous pages keeps its names and rules" {
	record -- ./moves copy
	between "$(stack_share a.opar '^moves;_start;.*;run[^;]*;hot$')" 90 100
}

@test "other code in its place does not get them" {
	record -- ./moves other
	between "$(stack_share a.opar 'unnamed in jit')" 90 100
	same "$(stack_share a.opar hot)" 0
}

@test "code that was moved before the recording began keeps them too" {
	need_root
	./moves hold 3>&- &
	target=$!
	eventually test -e moved
	record -p $target --duration 1s
	between "$(stack_share a.opar '^moves;_start;.*;run[^;]*;hot$')" 80 100
}

@test "an ELF file inside a larger one is named, and stored alone" {
	echo 'void inner(void) { for (volatile int i = 0; i < 1000000; i++); }' |
		gcc -xc -O2 -shared -fPIC -nostdlib -o lib.so -
	entry=$((0x$(nm lib.so | awk '$3 == "inner" { print $1 }')))
	echo 'a secret' >data && cp moves program
	for holder in data program; do
		truncate -s 1M $holder && cat lib.so >>$holder && echo more >>$holder
		record -- ./moves $holder $((1048576 + entry / 4096 * 4096)) 4096 $((entry % 4096))
		between "$(stack_share a.opar '^moves;_start;.*;run[^;]*;inner$')" 90 100
		contains "$(opar report --by object a.opar)" "$holder!0x100000"
		contains "$(tar -tf a.opar)" "$(sha256sum <lib.so | cut -c-64)"
		rm a.opar
	done
}

@test "a forked child has its parent's JIT names" {
	record -- ./moves fork
	between "$(stack_share a.opar 'compiled$')" 90 100
}
