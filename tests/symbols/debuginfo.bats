#!/usr/bin/env bats
# DWARF of every version, linker and machine, checked address by address against llvm-symbolizer.
# SLOW=1 adds the variants that differ least from their neighbours.
load ../support/common
load layouts

@test "DWARF 2 to 5, and its 64-bit form" {
	for flags in -gdwarf-{2,5} -gdwarf64 ${SLOW:+-gdwarf-3 -gdwarf-4}; do
		build gcc "$flags"
		oracle agree prog
	done
	build clang -gdwarf-4
	oracle agree prog
	build gcc -gdwarf-2 -gstrict-dwarf
	run oracle names prog
	has_chain grind
	contains "$(oracle answers prog)" churn.c
}

@test "bfd, gold and lld; static and not position-independent" {
	for flags in -fuse-ld=gold -static ${SLOW:+-no-pie}; do
		build gcc "$flags"
		COUNT=2000 oracle agree prog
	done
	build clang -fuse-ld=lld -fPIE -pie
	oracle agree prog
}

@test "link-time optimization" {
	build gcc -flto
	run oracle names prog
	has_chain "grind;mix;scramble"
	oracle agree prog
	build clang -flto -fuse-ld=lld
	oracle agree prog
}

@test "a function and its lines have one path, though only the compiler mapped its folder" {
	mkdir src objects && cp "$SOURCES"/*.[ch] src && cd objects
	gcc -O2 -g -flto -ffile-prefix-map="$BATS_TEST_TMPDIR"=. -c ../src/{main,churn}.c
	gcc -O2 -g -flto -o prog main.o churn.o
	oracle answers prog | awk -F'\t' '$2 == "grind" { print $3; print $5 }' | sort -u >paths
	[[ $(<paths) == "$BATS_TEST_TMPDIR/src/churn.c" ]]
}

@test "discarded functions lend their names and lines to no other code" {
	for linker in bfd gold lld; do
		build gcc -DLONG_DISCARDED -ffunction-sections -Wl,--gc-sections -fuse-ld=$linker
		run oracle answers prog
		lacks "$output" discarded
		lacks "$(grep ^_start <<<"$output")" churn.c
		contains "$(grep ^main <<<"$output")" main.c
		lacks "$(grep ^main <<<"$output")" churn.c
	done
}

@test "compressed sections" {
	build gcc
	for method in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$method prog packed
		run ! cmp -s prog packed
		oracle agree prog binary=packed
	done
}

@test "32-bit, arm64 and big-endian files" {
	for target in i686-linux-gnu aarch64_be-linux-gnu armv7-linux-gnueabihf \
		${SLOW:+aarch64-linux-gnu powerpc-linux-gnu}; do
		build_for "$target" -gz -Wl,--compress-debug-sections=zlib
		oracle agree prog
	done
}

@test "a kernel's offsets count from _stext, and a module's from its .text" {
	gcc -O2 -g -fno-pie -mcmodel=kernel -fno-reorder-functions -fno-reorder-blocks-and-partition \
		-c "$SOURCES"/{main,churn}.c
	ld -o vmlinux -e main -Ttext=0xffffffff81000000 --defsym=_stext=churn \
		--unresolved-symbols=ignore-all main.o churn.o
	oracle agree vmlinux kind=kernel debuginfo=vmlinux
	ld -r -o module.ko main.o churn.o
	oracle agree vmlinux kind=module binary=module.ko
}

# Usage: debug_file_of BINARY
debug_file_of() {
	build_id "$1" | sed -E 's|(..)(.*)|/usr/lib/debug/.build-id/\1/\2.debug|'
}

@test "Debian's libc and python, with any number of sandboxes" {
	for binary in ${SLOW:+/usr/bin/python3.11} "$(gcc -print-file-name=libc.so.6)"; do
		debug=$(debug_file_of "$binary")
		[[ -f $debug ]] || skip "needs the debug file of $binary"
		files=("$debug" "binary=$binary" "debuginfo=$debug")
		COUNT=2000 oracle agree "${files[@]}"
	done
	cmp <(oracle answers "${files[@]}" jobs=1) <(oracle answers "${files[@]}" jobs=5)
}

@test "of a function's aliases, the public one is shown" {
	binary=$(gcc -print-file-name=libc.so.6)
	debug=$(debug_file_of "$binary")
	[[ -f $debug ]] || skip "needs libc6-dbg"
	for files in "" "debuginfo=$debug"; do
		# shellcheck disable=SC2086 # no word, or one
		COUNT=20000 run oracle names "$debug" "binary=$binary" $files
		has_chain malloc
		has_chain free
		lacks "$output" __libc_malloc
		lacks "$output" @GLIBC
		[[ ! $files ]] || lacks "$output" " or "
	done
}
