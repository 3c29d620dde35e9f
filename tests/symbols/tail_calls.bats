#!/usr/bin/env bats
# Functions that left by a tail call, and the functions of stripped code.
load ../support/common

SOURCE=$ROOT/tests/symbols/programs/tails.c

# Usage: record ARCHIVE. At a lower rate, each call to a function could fall between two samples.
record() {
	opar record -o "$1" -e cpu-clock:u -F 4000 -- ./prog
}

# Usage: record_built COMPILER FLAG...
record_built() {
	"$@" -O2 -DLIBRARY -shared -fPIC -o libtails.so "$SOURCE"
	"$@" -O2 -o prog "$SOURCE" -L. -ltails -Wl,-rpath,"$PWD"
	record a.opar
}

# Usage: chains ARCHIVE. The distinct stacks of the two busy functions, from main() on.
chains() {
	opar export --format folded "$1" | sed -En 's/.*;(main;.*(work|grind)) [0-9]+$/\1/p' |
		sort -u | xargs
}

setup_file() {
	can_profile || return 0
	cd "$BATS_FILE_TMPDIR" && record_built gcc -g -fno-ipa-icf
}

setup() {
	common_setup
	need_profiling
	RECORDED=$BATS_FILE_TMPDIR/a.opar
	CERTAIN="main;dispatch;work main;either;work main;handle;decode;work main;parse;work"
	CERTAIN+=" main;request;service;grind main;switches;after_switch;work"
}

@test "every certain function is put back, and no other" {
	same "$(chains "$RECORDED")" "$CERTAIN"
	same "$(chains "$RECORDED")" "$CERTAIN" # from the cache
	contains "$(opar report --callers work "$RECORDED")" decode
}

@test "they survive slim, and are not put back twice" {
	opar export --format folded "$RECORDED" | sort >whole
	opar slim -o slim.opar "$RECORDED"
	opar export --format folded slim.opar | sort | cmp - whole
	opar enrich -o again.opar slim.opar
	opar export --format folded again.opar | sort | cmp - whole
}

@test "a library with a debug file of its own gives the same" {
	cp "$BATS_FILE_TMPDIR/libtails.so" .
	mkdir debug && objcopy --only-keep-debug libtails.so debug/lib.debug && strip libtails.so
	gcc -O2 -g -fno-ipa-icf -o prog "$SOURCE" -L. -ltails -Wl,-rpath,"$PWD"
	record a.opar
	opar enrich --debug-dir debug a.opar
	contains "$(opar info a.opar)" lib.debug
	same "$(chains a.opar)" "$CERTAIN"
}

@test "clang's call sites do as well, as do calls without a PLT" {
	need_command clang
	record_built clang -g -fno-plt
	same "$(chains a.opar)" "$CERTAIN"
}

@test "without DWARF, a switch may be a tail call" {
	[[ $(uname -m) == x86_64 ]] || skip "other compilers make no table of this switch"
	record_built gcc -fno-ipa-icf
	same "$(chains a.opar)" "${CERTAIN/after_switch;/}"
}

@test "on arm64 too" {
	need_command aarch64-linux-gnu-gcc
	aarch64-linux-gnu-gcc -O2 -g -fno-ipa-icf -pie -Wl,--unresolved-symbols=ignore-all -o prog "$SOURCE"
	work=$(nm prog | awk '$3 == "work" { print $1 }')
	aarch64-linux-gnu-objdump --disassemble=main prog |
		awk 'called { print $1 } { called = $3 == "bl" }' | tr -d : >returns
	same "$("$BUILD/tests/symbols/name_offsets" callee="$work" binary=prog <returns | xargs)" \
		"$(echo work\<{parse,decode\<handle,either,after_switch\<switches,dispatch,request}\<main)"
}

@test "stripped functions are apart, unnamed, kept by slim and named by enrich" {
	gcc -O2 -DLIBRARY -shared -fPIC -o libtails.so "$SOURCE"
	gcc -O2 -g -fno-ipa-icf -o whole "$SOURCE" -L. -ltails -Wl,-rpath,"$PWD"
	mkdir debug && objcopy --only-keep-debug whole debug/prog.debug && strip -o prog whole
	record a.opar
	digits=$(build_id prog | cut -c-8)
	row() { nm whole | awk -v name="$1" '$3 == name { sub(/^0*/, "", $1); print "+0x" $1 "]" }'; }
	opar export --format folded a.opar | sort >stacks
	contains "$(<stacks)" "@$digits$(row parse);[unnamed in prog@$digits$(row work) "
	opar export --format json a.opar | jq -e '.quality.unnamed > .events[0].samples / 2'
	opar slim -o slim.opar a.opar
	opar export --format folded slim.opar | sort | cmp - stacks
	opar enrich --debug-dir debug -o named.opar slim.opar
	contains "$(chains named.opar)" "main;either;work main;handle;decode;work"
}

@test "diff matches stripped functions within one build only" {
	record_built gcc -s && mv a.opar first.opar
	record second.opar
	contains "$(opar diff --format json first.opar second.opar)" "[unnamed in prog@"
	record_built gcc -s -Wl,--build-id=0x0123456789abcdef
	run -0 opar diff --format json first.opar a.opar
	contains "$output" "[unnamed in prog]"
	lacks "$output" "[unnamed in prog@"
}
