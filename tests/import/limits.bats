#!/usr/bin/env bats
# This topic's limits in docs/reference/limits.md, each tried under a cap on memory and time.
load ../support/limits
load ../oprofile/common

SESSION='oprofile_data/samples/current'
IMAGE="$SESSION/{root}/prog/{dep}/{root}/prog"

large() {
	/usr/bin/python3 "$ROOT/tests/import/large_inputs.py" "$@"
}

@test "a line of text reaches 64 MiB and no further" {
	{ printf 'main 1\n# ' && bytes $(((64 << 20) - 2)) a; } >long.folded
	run -0 capped opar export -f folded long.folded
	contains "$output" "main 1"
	echo a >>long.folded
	refused "line 2: it is longer than the limit of 64 MiB" long.folded
}

@test "a pprof profile past 1 GiB is refused" {
	printf '\012\004\010\001\020\002' >large.pprof
	yes $'\140\001' | tr -d '\n' | head -c 1M >>large.pprof
	truncate -s $((1 << 30 | 1)) large.pprof
	MEMORY_KB=1400000 refused "larger than the limit of 1 GiB" large.pprof
}

@test "a gcov document past 1 GiB is refused" {
	need_patience
	{ echo '{"gcc_version": "12", "files": [' && bytes 1G ' ' && echo ']}'; } >large.json
	MEMORY_KB=1400000 CPU_SECONDS=100 refused "larger than the limit of 1 GiB" large.json
}

@test "no pprof profile is given more than 4 GiB of memory" {
	# One sample, whose 2^29 locations take a byte each here and eight in memory.
	printf '\012\004\010\001\020\002\022\206\200\200\200\002\012\200\200\200\200\002' >deep.pprof
	truncate -s +512M deep.pprof
	refused "more memory than the limit of 4 GiB" deep.pprof
}

@test "a callgrind or pprof file has 32 events and no more" {
	for count in 32 33; do
		printf 'events: %s\nfn=f\n1 1\n' "$(seq -s ' ' -f e%g $count)" >$count.out
		for i in $(seq $count); do printf '%b' "\\012\\002\\010\\0$(printf %o "$i")"; done >$count.pprof
		printf '\062\000' >>$count.pprof
		seq -f $'\062\003e%02g' $count | tr -d '\n' >>$count.pprof
	done
	for format in out pprof; do
		run -0 capped opar info 32.$format
		contains "$output" e32
		refused "than the limit of 32" 33.$format
	done
}

@test "sysprof: only the first copy of an embedded file is expanded" {
	printf 'ffffffff81000%s00 T %s\n' 0 _stext 1 do_read 2 _etext >kallsyms
	bytes 200M | zstd -q >later
	large sysprof kallsyms later 2000 >repeated.syscap
	CPU_SECONDS=5 run -0 capped opar export -f folded repeated.syscap
	contains "$output" do_read
	cat later later >bomb
	large sysprof bomb later 2000 >repeated.syscap
	CPU_SECONDS=5 run -0 capped opar export -f folded repeated.syscap
	contains "$output" "expands past the limit of 1000 times"
	contains "$output" "] 1"
}

@test "a tarball of more than 2,000,000 members is refused" {
	need_patience
	large tar_members "$SESSION/NUMBER" 2000001 | zstd -q1 >many.tar.zst
	MEMORY_KB=1800000 CPU_SECONDS=200 refused "more than 2000000 members" many.tar.zst
}

@test "a session of more than 2,000,000 files and folders is refused" {
	need_patience
	large tar_members "current/{root}/NUMBER/.a" 1000001 | zstd -q1 >many.tar.zst
	MEMORY_KB=2000000 CPU_SECONDS=100 run -1 capped opreport archive:many.tar.zst
	contains "$output" "more than 2000000 files"
}

@test "a small tarball whose folders would fill the memory is refused" {
	large tar_members "$SESSION/NUMBER$(printf '/a%.0s' {1..2000})" 1000 | zstd -q >deep.tar.zst
	refused "more memory than the limit of 1000 times" deep.tar.zst
}

@test "hard links in a tarball count towards its expansion" {
	sample_file "$IMAGE/$LEAF" 0x10:1
	bytes 1M >zeros
	for links in 10 10000; do
		{
			tar -cb1 oprofile_data zeros | head -c -1024
			large tar_members NUMBER $links zeros
			bytes 1K
		} | zstd -q >$links.tar.zst
	done
	run -0 capped opar report 10.tar.zst
	refused "expands past the limit of 1000 times" 10000.tar.zst
}

@test "a sample file past 2 GiB is named and skipped, and not copied from a tarball" {
	local large=$IMAGE/${LEAF/CYCLES/LARGE} size=$(((2 << 30) + 512))
	sample_file "$IMAGE/$LEAF" 0x10:7
	tar -cb1 oprofile_data | head -c -1024 >session.tar
	large tar_member "$large" $size >>session.tar
	truncate -s +$((size + 1024)) session.tar
	truncate -s $size "$large"
	for session in oprofile_data session.tar; do
		MEMORY_KB=2600000 run -0 capped prlimit --fsize=1000000 opar export -f folded $session
		contains "$output" "LARGE.1000.0.all.all.all is skipped: it is larger than 2048 MiB"
		contains "$output" " 7"
	done
}

# Usage: empty_entries PATH COUNT. A sample file with a table for 2^26.
empty_entries() {
	sample_file "$1" 0x10:7
	/usr/bin/python3 -c 'import struct, sys; sys.stdout.buffer.write(
		struct.pack("<II", 1 << 26, int(sys.argv[1]) + 1))' "$2" |
		dd of="$1" bs=1 seek=72 conv=notrunc status=none
	truncate -s $((72 + 32 + (20 << 26))) "$1"
}

@test "a session is refused before it can pass 64 million addresses or arcs" {
	need_patience
	empty_entries "$IMAGE/$LEAF" 63999000
	MEMORY_KB=1700000 run -0 capped opar export -f folded oprofile_data
	contains "$output" " 7"
	empty_entries "$IMAGE/$LEAF" 64000001
	MEMORY_KB=1700000 refused "more than 64000000 addresses or arcs" oprofile_data
	sample_file "$IMAGE/$LEAF" 0x10:7
	empty_entries "$IMAGE/{cg}/{root}/prog/$LEAF" 64000001
	MEMORY_KB=1700000 refused "more than 64000000 addresses or arcs" oprofile_data
}

@test "the search for a session ends after 20,000 folders" {
	sample_file "z/{root}/prog/{dep}/{root}/prog/$LEAF" 0x10:7
	for others in 19998 19999; do
		{ large tar_members NUMBER/a $others && tar -c z; } >$others.tar
	done
	run -0 capped opreport archive:19998.tar
	contains "$output" "7 100.000 prog"
	run -1 capped opreport archive:19999.tar
	contains "$output" "holds no samples"
}

@test "a .jo file whose names are compressed, or share their bytes many times over, is skipped" {
	local anon="$SESSION/{root}/prog/{dep}/{anon:anon}"
	# shellcheck disable=SC2046 # one entry in each symbol
	sample_file "$anon/77.0x1000.0xfffff/$LEAF" $(seq -f %g:1 0 16 31999)
	large jit_object 3 5 >"$anon/77.jo"
	run -0 capped opar export -f folded oprofile_data
	contains "$output" ";fffff 1"
	for shape in '2000 1000000' '1 100000000 compressed'; do
		# shellcheck disable=SC2086 # several words
		large jit_object $shape >"$anon/77.jo"
		run -0 capped opar export -f folded -o out oprofile_data
		contains "$output" "77.jo is skipped"
		run ! grep -q fffff.*fffff out
	done
}
