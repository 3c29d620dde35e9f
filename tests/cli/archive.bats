#!/usr/bin/env bats
# Reading archives: sound ones, and each way in which one can be bad.
load common

setup() {
	common_setup
	"$BUILD/tests/tools/generate" random 7 200 good.opar
}

# Usage: repack COMMAND. Runs it in the unpacked good.opar, and packs the result as bad.opar.
repack() {
	mkdir tree && tar -xf good.opar -C tree
	(cd tree && eval "$1" && tar -cf ../bad.opar -- opar.json segments files manifest*)
}

@test "a reader that knows only the specification gets opar's numbers" {
	"$BUILD/tests/tools/generate" service 5000 10 3 service.opar
	mkdir tree && tar -xf service.opar -C tree
	/usr/bin/python3 "$ROOT/tests/cli/read_by_specification.py" tree >theirs
	opar export --format json service.opar |
		jq -r '.functions[] | select(.self[0] > 0) | "\(.name) \(.self[0])"' | LC_ALL=C sort >ours
	between "$(wc -l <ours)" 50 300
	diff ours theirs
}

@test "tar and zstd give every stored file back under its hash" {
	mkdir tree && tar -xf good.opar -C tree
	hashes=$(zstd -dc tree/manifest.json.zst | jq -r '.files[].sha256')
	between "$(wc -w <<<"$hashes")" 3 7
	for hash in $hashes; do
		[ "$(cat "tree/files/$hash"/* | zstd -d | sha256sum)" = "$hash  -" ]
	done
}

@test "the frozen archives of every version give the stacks that they always gave" {
	for archive in "$ROOT"/tests/archives/v*/*.opar; do
		opar verify "$archive"
		opar export --format folded "$archive" | diff - "${archive%.opar}.folded"
	done
}

@test "a file that is absent, empty or no archive is named as such" {
	: >empty.opar
	printf 'files/\377\200\200\200\0%0999d' 0 >junk.opar
	for command in report info verify "export --format json"; do
		# shellcheck disable=SC2086 # a command and its options
		{
			run -1 opar $command absent.opar
			contains "$output" "cannot open absent.opar: No such file"
			run -1 opar $command empty.opar
			contains "$output" "empty.opar is empty"
			run -1 opar $command junk.opar
			contains "$output" "not an opar archive"
		}
	done
}

@test "a newer format asks for a newer opar" {
	repack "sed -i 's/\"version\": 1/\"version\": 2/' opar.json"
	run -1 opar report bad.opar
	contains "$output" "format version 2"
	contains "$output" "upgrade"
}

@test "a cut archive reports with a warning, and does not verify" {
	head -c -1800 good.opar >cut.opar
	run -0 --separate-stderr opar export --format json cut.opar
	[ "$(jq .quality.complete <<<"$output")" = false ]
	[ "$(jq -c .events <<<"$output")" = "$(opar export --format json good.opar | jq -c .events)" ]
	# shellcheck disable=SC2154 # run sets it
	contains "$stderr" "cut.opar is incomplete"
	run -1 opar verify cut.opar
}

@test "a damaged first header costs no sample" {
	printf X | dd of=good.opar bs=1 seek=3 conv=notrunc status=none
	run -0 opar report good.opar
	contains "$output" "header is damaged"
	contains "$output" "function1"
	run -1 opar verify good.opar
}

@test "a stored file that is not what its hash says does not verify" {
	# shellcheck disable=SC2016 # for repack to expand
	repack 'for part in files/*/*; do zstd -dc "$part" | tr a-z A-Z >../upper; zstd -qf ../upper -o "$part"; done'
	run -1 opar verify bad.opar
	contains "$output" "does not have the SHA-256"
}

@test "a missing segment is noticed" {
	repack "rm -r segments/000000"
	run -1 opar verify bad.opar
	contains "$output" "segments are absent"
}

@test "one bad archive among several is named, and shows in the exit status" {
	: >empty.opar
	run -1 opar report good.opar empty.opar
	contains "$output" "empty.opar is empty"
	contains "$output" "function1"
}

# The sanitizers reserve terabytes of addresses.
capped() {
	[[ $SANITIZE ]] || ulimit -v 800000
	ulimit -t 30
	"$@"
}

@test "a member that expands past its limit is refused" {
	truncate -s 65M zeros
	repack "zstd -qf ../zeros -o segments/000000/000000.zst"
	run -1 capped opar report bad.opar
	contains "$output" "past the limit of 67108864"
}

@test "many members that each expand a great deal are refused" {
	# One unknown table, tag 50, of 2^25 zeros.
	{ printf '\144\200\200\200\020' && head -c 32M /dev/zero; } >chunk
	zstd -q chunk
	# shellcheck disable=SC2016 # for repack to expand
	repack 'for i in $(seq -f %06g 1 999); do cp ../chunk.zst "segments/000000/$i.zst"; done'
	run -1 capped opar report bad.opar
	contains "$output" "expand past the limit of 1000 times"
}

@test "a compression bomb is refused" {
	head -c 64M /dev/zero | zstd -q >piece
	for _ in $(seq 2000); do echo piece; done | xargs cat >bomb.opar.zst
	run -1 capped opar report bomb.opar.zst
	contains "$output" "expands past the limit"
}

@test "a name past its limit is refused" {
	# The string table, with one string of 2^21 bytes.
	{ printf '\002\207\200\200\001\001\002\201\200\200\001' && head -c 2M /dev/zero | tr '\0' a && printf '\0'; } >chunk
	repack "zstd -qf ../chunk -o segments/000000/000000.zst"
	run -1 capped opar report bad.opar
	contains "$output" "longer than the limit of 1 MiB"
}

@test "a failed write leaves the old file, and no scrap" {
	echo old >out.json
	small() { trap '' XFSZ && ulimit -f 1 && "$@"; }
	run -1 small opar export --format json -o out.json good.opar
	contains "$output" "cannot write out.json: File too large"
	run -1 small opar import -o out.json good.opar
	[ "$(cat out.json)" = old ]
	[ "$(echo out.json*)" = out.json ]
	run -1 sh -c 'opar report good.opar >/dev/full'
	contains "$output" "No space left"
}

@test "a zstd window past its limit is refused" {
	zstd -q --long=28 <good.opar >wide.opar.zst
	run -1 capped opar report wide.opar.zst
	contains "$output" "too much memory"
}

@test "a stored file past its limit is not read" {
	# A string of 64 digits, and a blob with that hash and a size of 2^35.
	{ printf '\002\104\001\002\101%064d\0' 0 && printf '\024\014\001\002\001\001\004\006\200\200\200\200\200\001'; } >chunk
	repack "zstd -qf ../chunk -o segments/000000/000000.zst"
	run -1 capped opar verify bad.opar
	contains "$output" "larger than the limit of 16 GiB"
}

@test "more events than the limit are refused" {
	for i in $(seq 0 8); do
		printf '# callgrind format\nevents: %s\nfn=f\n1 1\n' "$(seq -s ' ' -f "e$i-%g" 32)" >"$i.out"
	done
	run -0 opar report {0..7}.out
	run -1 opar report {0..8}.out
	contains "$output" "more events than the limit of 256"
}

@test "more rows than the limit are refused" {
	need_patience
	# A remark table of 2^20 rows.
	{ printf '\012\207\200\100\200\200\100\002\200\200\100' && head -c 1M /dev/zero; } >chunk
	zstd -q chunk
	# shellcheck disable=SC2016 # for repack to expand
	repack 'for i in $(seq -f %06g 1 70); do cp ../chunk.zst "segments/000000/$i.zst"; done'
	run -1 capped opar report bad.opar
	contains "$output" "past the limit of 64000000 rows"
}

@test "more members than the limit are refused" {
	need_patience
	touch empty && tar -cf - empty | head -c 512 >members
	for _ in $(seq 12); do cat members members >twice && mv twice members; done
	{ head -c 1024 good.opar && for _ in $(seq 1000); do cat members; done; } >bad.opar
	run -1 capped opar report bad.opar
	contains "$output" "more members than the limit of 4000000"
}
