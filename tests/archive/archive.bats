#!/usr/bin/env bats
# Reading archives: sound ones, and each way in which one can be bad.
load ../support/common

setup() {
	common_setup
	"$BUILD/tests/support/generate" random 7 200 good.opar
}

# Usage: repack COMMAND. Runs it in the unpacked good.opar, and packs the result as bad.opar.
repack() {
	mkdir tree && tar -xf good.opar -C tree
	(cd tree && eval "$1" && tar -cf ../bad.opar -- opar.json segments files manifest*)
}

@test "a reader that knows only the specification gets opar's numbers" {
	"$BUILD/tests/support/generate" service 5000 10 3 service.opar
	mkdir tree && tar -xf service.opar -C tree
	/usr/bin/python3 "$ROOT/tests/archive/read_by_specification.py" tree >theirs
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
	for archive in "$FROZEN"/v*/*.opar; do
		verified "$archive"
		opar export --format folded --samples "$archive" | diff - "${archive%.opar}.folded"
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
	same "$(jq -c '.events | del(.[].quality.headline)' <<<"$output")" "$(opar export --format json good.opar | jq -c '.events | del(.[].quality.headline)')"
	# shellcheck disable=SC2154 # run sets it
	contains "$stderr" "cut.opar is incomplete"
	run -1 opar verify cut.opar
}

@test "an archive that is cut before its samples does not blame the target" {
	head -c 1300 good.opar >cut.opar
	run -0 opar report cut.opar
	contains "$output" "no samples in what could be read"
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
