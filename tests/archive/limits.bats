#!/usr/bin/env bats
# Each limit of docs/reference/limits.md, tried under a cap on memory and time.
load ../support/limits

setup() {
	common_setup
	"$BUILD/tests/support/generate" random 7 200 good.opar
	mkdir -p tree/segments/000000
	tar -xf good.opar -C tree opar.json
}

varint() {
	local rest=$1
	for (( ; rest >= 128; rest >>= 7)); do
		printf '%b' "\\0$(printf %o $((rest & 127 | 128)))"
	done
	printf '%b' "\\0$(printf %o "$rest")"
}

# Usage: field TAG <BYTES. A column, as docs/internals/format.md has it.
field() {
	local held
	held=$(mktemp -p .)
	cat >"$held"
	varint $((2 * $1)) && varint "$(stat -c %s "$held")" && cat "$held"
	rm "$held"
}

# Usage: table TAG ROWS <COLUMNS
table() {
	{ varint "$2" && cat; } | field "$1"
}

# Usage: members FOLDER COUNT <BYTES. Makes so many equal members in the unpacked archive.
members() {
	cat >member && zstd -qf member
	mkdir -p "tree/$1"
	xargs -a <(seq -f "tree/$1/%06g.zst" 0 $(($2 - 1))) tee <member.zst >/dev/null
}

# Usage: chunks [COUNT] <CHUNK
chunks() {
	members segments/000000 "${1:-1}"
}

# Usage: repeated COUNT FILE
repeated() {
	for _ in $(seq "$1"); do echo "$2"; done | xargs cat
}

@test "a member past its limit is refused, expanded or as stored" {
	bytes 65M | chunks
	refused "past the limit of 67108864"
	truncate -s 1G tree/segments/000000/000000.zst
	refused "larger than the limit of 64 MiB"
}

@test "a member that only claims to be past its limit is damage, and the rest is read" {
	tar -xf good.opar -C tree
	bytes 100K | members segments/000099 1
	# The last byte of the size in the frame's header.
	printf '\100' | dd of=tree/segments/000099/000000.zst bs=1 seek=8 conv=notrunc
	zstd -lv tree/segments/000099/000000.zst | grep '^Decompressed Size: 1.00 GiB'
	run -0 capped opar report tree
	contains "$output" "segments/000099/000000.zst is damaged"
	contains "$output" function1
}

@test "many members that each expand a great deal are refused" {
	bytes 32M | field 50 | chunks 500
	refused "expand past the limit of 1000 times"
}

@test "tables past 4 GiB are refused, however large the archive" {
	bytes 32M | field 50 | chunks 128
	truncate -s 8M tree/segments/000000/000128.zst
	refused "expand past the limit of 4 GiB"
}

@test "small chunks that become large in memory are refused" {
	# Counters, which are never merged.
	bytes 1M | field 1 | table 21 $((1 << 20)) | chunks 60
	refused "expand past the limit of 1000 times"
}

@test "more rows or strings than the limit are refused" {
	need_patience
	for tag in 1 5; do
		bytes 1M | field 1 | table $tag $((1 << 20)) | chunks 70
		refused "past the limit of 64000000 rows"
	done
}

@test "more members than the limit are refused" {
	need_patience
	touch empty && tar -cf - empty | head -c 512 >headers
	for _ in $(seq 12); do cat headers headers >twice && mv twice headers; done
	{ head -c 1024 good.opar && repeated 1000 headers; } >bad.opar
	refused "more members than the limit of 4000000" bad.opar
}

@test "a manifest of too many values is not read" {
	tar -xf good.opar -C tree
	{ echo '[' && yes '{},' | head -n 4000000 && echo '{}]'; } >manifest
	zstd -qf manifest -o tree/manifest.json.zst
	run -0 capped opar report tree
	contains "$output" "more values than the limit of 1000000"
	contains "$output" function1
}

# Usage: stored_file SIZE. A chunk with one blob, whose hash is all zeros.
stored_file() {
	printf '%064d\0' 0 | field 1 | table 1 1
	{ varint 1 | field 1 && varint "$1" | field 2; } | table 10 1
}

@test "a stored file past its limit, or that expands too far, is not read" {
	stored_file $((16 << 30 | 1)) | chunks
	run -1 capped opar verify tree
	contains "$output" "larger than the limit of 16 GiB"
	stored_file $((4 << 30)) | chunks
	bytes 8M | members "files/$(printf %064d 0)" 512
	run -1 capped opar verify tree
	contains "$output" "expands past the limit of 1000 times"
}

@test "a compression bomb is refused, as a file or from a pipe" {
	for compress in 'zstd -q' 'xz -0' bzip2; do
		bytes 16M | $compress >piece
		repeated 1000 piece >bomb
		refused "expands past the limit of 1000 times" bomb
	done
	# One layer of gzip expands by hardly more than the limit.
	bytes 16M | gzip >piece
	repeated 200 piece | gzip >bomb
	refused "expands past the limit of 1000 times" - < <(cat bomb)
}

@test "an input past 64 GiB is refused, however little it expands" {
	need_patience
	head -c 70M /dev/urandom | zstd -q >big.zst
	bytes 64M | zstd -q >piece
	repeated 1024 piece >>big.zst
	CPU_SECONDS=300 refused "expands past the limit of 64 GiB" big.zst
}

@test "the zeros of a compressed input are kept, at its end too" {
	{ cat good.opar && bytes 1M; } | zstd -q >padded.zst
	verified padded.zst
	{ printf 'main 1\n' && bytes $((1024 * 1024 - 7)); } >zeros.folded
	zstd -q zeros.folded
	run opar report zeros.folded
	contains "$output" zeros.folded
	local plain=$output
	run opar report zeros.folded.zst
	[[ ${output//.zst/} == "$plain" ]]
}

@test "a zstd window past its limit is refused" {
	zstd -q --long=28 <good.opar >wide.opar.zst
	refused "too much memory" wide.opar.zst
}

# Usage: chain TABLE LENGTH. A chunk in which each row of the table leads to the one before.
chain() {
	case $1 in
	label) bytes "$2" '\1' | field 1 | table 2 "$2" ;;
	location) { bytes "$2" | field 1 && bytes "$2" '\1' | field 4; } | table 15 "$2" ;;
	stack)
		varint 4 | field 1 | table 16 1
		{ bytes "$2" '\1' | field 1 && bytes "$2" '\2' | field 2; } | table 17 "$2"
		;;
	esac
}

@test "stacks, inlined calls and labels reach their limits and no further" {
	for limit in stack:16384 location:1024 label:1024; do
		chain "${limit%:*}" "${limit#*:}" | chunks
		run -0 capped opar report tree
		lacks "$output" "is damaged"
		chain "${limit%:*}" $((${limit#*:} + 1)) | chunks
		refused "a ${limit%:*} is deeper than the limit of ${limit#*:}"
	done
}

@test "the deepest stack goes through every view" {
	{ seq -s ';' -f f%g 16384 | tr -d '\n' && echo ' 1'; } >deep.folded
	for view in --call-graph --tree={top-down,bottom-up}; do
		run -0 capped opar report "$view" -o out deep.folded
		grep -q f16384 out
	done
	for format in json folded speedscope firefox callgrind grafana csv html; do
		run -0 capped opar export -f $format -o out deep.folded
		grep -q f16384 out
	done
}

@test "a name past its limit is refused in an archive, and cut by an importer" {
	{ bytes $((1 << 20 | 1)) a && bytes 1; } | field 1 | table 1 1 | chunks
	refused "longer than the limit of 1 MiB"
	{ echo 'main 1' && bytes 2M a && echo ' 1'; } >long.folded
	run -0 capped opar export -f folded -o out long.folded
	[[ $(wc -L <out) == $((1 << 20 | 2)) ]]
}

# Usage: series VALUES
series() {
	{ varint 0 | field 1 && varint 1 | field 6 && varint "$1" | field 9; } | table 6 1
}

@test "a series of more values than the limit is not read" {
	series 32 | chunks
	run -0 capped opar report tree
	lacks "$output" "is damaged"
	series 33 | chunks
	run -1 capped opar verify tree
	contains "$output" "more than the limit of 32"
}

@test "more events than the limit are refused" {
	for i in $(seq 0 8); do
		printf '# callgrind format\nevents: %s\nfn=f\n1 1\n' "$(seq -s ' ' -f "e$i-%g" 32)" >"$i.out"
	done
	run -0 capped opar report {0..7}.out
	run -1 capped opar report {0..8}.out
	contains "$output" "more events than the limit of 256"
}

@test "a small pprof or gcov file that would fill the memory is refused" {
	{ printf '\012\004\010\001\020\002' && yes $'\022' | tr '\n' '\0' | head -c 60M; } | gzip -1 | gzip >bomb
	refused "more memory than the limit of 1000 times" bomb
	{ echo '{"gcc_version": "12", "files": [' && yes '{},' | head -c 60M; } | zstd -q >bomb
	refused "more memory than the limit of 1000 times" bomb
}
