#!/usr/bin/env bats
# Naming addresses when the cache, a sandbox or a file goes wrong.
load ../support/common

SOURCES=$ROOT/tests/symbols/layouts

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	gcc -O2 -g -o prog "$SOURCES/main.c" "$SOURCES/churn.c"
	printf '%x\n' {4096..4900} >offsets
}

setup() {
	common_setup
	cp "$BATS_FILE_TMPDIR"/{prog,offsets} .
	name binary=prog >wanted
	grep -q scramble wanted
}

name() {
	"$BUILD/tests/symbols/name_offsets" "$@" <"${OFFSETS:-offsets}"
}

# Usage: overwrite_debug_info FILE OFFSET <BYTES
overwrite_debug_info() {
	at=$(readelf -SW "$1" | sed -En 's/.*\.debug_info +PROGBITS +\w+ (\w+).*/\1/p')
	dd of="$1" bs=1 seek=$((0x$at + $2)) conv=notrunc status=none
}

# Usage: traced STRACE_OPTION... -- ARGUMENT...
traced() {
	local options=()
	while [[ $1 != -- ]]; do
		options+=("$1") && shift
	done
	ASAN_OPTIONS=detect_leaks=0 strace -f -o calls "${options[@]}" \
		"$BUILD/tests/symbols/name_offsets" "${@:2}" <offsets
}

@test "the cache gives the same answers without a sandbox, and grows with new questions" {
	need_command strace
	head -400 offsets >some
	OFFSETS=some name cache=1 binary=prog | cmp - <(head -400 wanted)
	name cache=1 binary=prog | cmp - wanted
	traced -e trace=process -- cache=1 binary=prog | cmp - wanted
	lacks "$(<calls)" "clone("
	[[ $(stat -c %a cache/opar) == 700 ]]
}

@test "the cache does not answer for another libdw or libelf" {
	need_command strace
	for library in libdw.so.1 libelf.so.1; do
		name cache=1 binary=prog >/dev/null
		mkdir $library.d
		cp "$(ldd "$OPAR" | awk -v name=$library '$1 == name { print $3 }')" $library.d
		copy=$PWD/$library.d/$library
		traced -E "LD_PRELOAD=$copy" -e trace=process -- cache=1 binary=prog | cmp - wanted
		contains "$(<calls)" "clone("
		traced -E "LD_PRELOAD=$copy" -e trace=process -- cache=1 binary=prog | cmp - wanted
		lacks "$(<calls)" "clone("
	done
}

@test "a damaged cache is replaced" {
	name cache=1 binary=prog >/dev/null
	entry=$(echo cache/opar/*)
	cp "$entry" sound
	for damage in "sed -i s/scramble/scrumble/" "truncate -s 1000" "truncate -s 0" "truncate -s 1G"; do
		$damage "$entry"
		name cache=1 binary=prog 2>&1 | cmp - wanted
		cmp "$entry" sound
	done
	rm -r cache && touch cache
	name cache=1 binary=prog 2>&1 | cmp - wanted
}

@test "commands share a cache" {
	pids=()
	for first in 1 100 200 300 400 500; do
		tail -n +$first offsets >offsets.$first
		OFFSETS=offsets.$first name cache=1 binary=prog | cmp - <(tail -n +$first wanted) &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		wait "$pid"
	done
	name cache=1 binary=prog | cmp - wanted
	[[ $(find cache -type f | wc -l) == 1 ]]
}

@test "a file that only claims its hash writes nothing to the cache" {
	need_profiling
	opar record -o real.opar -e cpu-clock:u -- ./prog
	mkdir unpacked && tar -xf real.opar -C unpacked
	member=$(find unpacked -path "*$(sha256sum <prog | cut -c-64)*" -type f)
	sed s/scramble/scrumble/ prog >forged
	zstd -qf forged -o "$member"
	contains "$(opar export --format folded unpacked)" scrumble
	run -0 opar export --format folded real.opar
	contains "$output" scramble
	lacks "$output" scrumble
}

@test "a killed sandbox costs a note, and its failure is not cached" {
	need_command strace
	run --separate-stderr traced -e inject=prctl:signal=KILL -- cache=1 binary=prog
	((status == 0))
	# shellcheck disable=SC2154 # run sets it
	contains "$stderr" "object: its symbols cannot be read: the sandbox was killed"
	[[ ! $output ]] # an empty line for each offset
	name cache=1 binary=prog 2>&1 | cmp - wanted
}

@test "enrich and extract parse stored files in sandboxes alone" {
	need_command strace
	need_profiling
	[[ ! $SANITIZE ]] || skip "LeakSanitizer does not run under strace"
	gcc -O2 -g -static -o prog "$SOURCES/main.c" "$SOURCES/churn.c"
	opar record -o a.opar -e cpu-clock:u -- ./prog
	killing_sandboxes() { strace -f -o /dev/null -e trace=prctl -e inject=prctl:signal=KILL "$@"; }
	run -0 killing_sandboxes opar extract -o out a.opar
	contains "$output" "prog gets no links: the sandbox was killed"
	cmp prog "out$PWD/prog"
	run -0 killing_sandboxes opar enrich --no-local-files -o b.opar a.opar
	contains "$output" "prog counts as absent: the sandbox was killed"
	contains "$(opar report b.opar)" scramble
}

@test "a sandbox that runs out of memory is tried again for the symbols" {
	[[ -z ${SANITIZE-} ]] || skip "ASan needs more address space"
	objcopy --compress-debug-sections prog packed
	printf '\0\0\0\17' | overwrite_debug_info packed 8 # claims 240 MiB
	ulimit -d 100000
	run name binary=packed
	contains "$output" "lines and inlined functions are missing: the sandbox crashed or ran out"
	contains "$output" $'\tgrind\t'
}

@test "damaged DWARF leaves the symbols, and a note" {
	head -c 500 /dev/zero | tr '\0' '\377' >noise
	objcopy --update-section .debug_info=noise prog noisy
	objcopy --compress-debug-sections prog packed
	head -c 20 noise | overwrite_debug_info packed 40
	for file in noisy packed; do
		run name binary=$file
		contains "$output" "DWARF is damaged"
		contains "$output" $'\tgrind\t'
		lacks "$output" scramble
	done
}

@test "source files bring their checksums and full paths" {
	mkdir -p out/deep && cp "$SOURCES"/{main.c,churn.c,mix.h} .
	(cd out/deep && clang -O2 -gdwarf-5 -o ../../prog ./../..//{main,churn}.c)
	contains "$(name checksums=1 binary=prog)" "$(md5sum "$PWD/mix.h")"
}

@test "under sudo, the user's cache is neither believed nor written to" {
	need_root
	name cache=1 binary=prog >/dev/null
	entry=$(echo cache/opar/*)
	chown nobody "$entry"
	name cache=1 binary=prog | cmp - wanted
	[[ $(stat -c %U "$entry") == root ]] # so it was made anew

	mkdir -p home used-home/.cache
	chown -R nobody home used-home
	for home in home used-home; do
		XDG_CACHE_HOME=$PWD/$home/.cache name cache=1 binary=prog | cmp - wanted
	done
	[[ ! $(find home used-home -user root) ]]
}
