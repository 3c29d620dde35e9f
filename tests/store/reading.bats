#!/usr/bin/env bats
# Reading stores: windows of time, copies, damage, and every command.
load store

setup_file() { :; }

setup() {
	common_setup
	export TZ=UTC
}

teardown() { :; }

@test "the frozen store gives the stacks that it always gave" {
	opar export --format folded "$FROZEN/v1/store" | diff - "$FROZEN/v1/store.folded"
	contains "$(opar verify "$FROZEN/v1/store")" "ok, 60 samples and 3 files in 3 pieces, 1 of them unfinished"
}

@test "a piece counts once beside its copy, and other repeats are told" {
	generate "$NEW_YEAR" 3
	cp -r store copy
	rm store/pieces/*/*-000001-* copy/pieces/*/*-000003-*
	run -0 --separate-stderr opar export -f json store copy
	# shellcheck disable=SC2154 # set by run
	[[ -z $stderr ]]
	same "$(jq '.events[0].samples' <<<"$output")" 300
	opar merge --since 2020-01-01T00:11 --until 2020-01-01T00:12 -o first.opar store
	opar merge --since 2020-01-01T00:12 --until 2020-01-01T00:13 -o second.opar store
	lacks "$(opar report first.opar second.opar 2>&1)" twice
	contains "$(opar report first.opar store 2>&1)" 'count twice'
	contains "$(opar report store first.opar 2>&1)" 'count twice'
}

@test "top counts as left out only what lies in its window" {
	# The window takes the later half of the first piece, and the second, which is yet to come.
	generate $(($(date +%s) - 600)) 2
	run -0 opar top --tables 1 --window 5m --process '*' store
	contains "$output" "--process *, leaving out 0 samples"
	run -0 opar top --tables 1 --window 1h --label site=nowhere store
	contains "$output" "--label site=nowhere, leaving out 200 samples"
}

@test "a range of time reads only its own pieces, also across midnight" {
	generate $((NEW_YEAR - 3300)) 12
	for piece in store/pieces/*/*-0000{01,02,03,04,09,10,11,12}-*.opar; do
		echo damaged >"$piece"
	done
	run -0 --separate-stderr opar export -f json --since 2020-01-01T00:01 --until 2020-01-01T00:11 store
	# shellcheck disable=SC2154 # set by run
	[[ -z $stderr ]]
	jq -e '.events[0].samples == 100 and (.sources | length) == 2' <<<"$output"
	run -1 opar verify store
}

@test "a range with nothing in it says what the whole store has" {
	generate "$NEW_YEAR" 3
	generate $((NEW_YEAR + 5 * 86400)) 3
	run opar report --since 2020-01-03T03:00 --until 2020-01-03T04:00 store
	contains "$output" "from 2020-01-01 00:00:00 UTC to 2020-01-01 00:30:00 UTC"
	contains "$output" "from 2020-01-06 00:00:00 UTC to 2020-01-06 00:30:00 UTC"
}

@test "every reading command takes a store, and none changes it" {
	generate "$NEW_YEAR" 2
	find store -printf '%p %s %T@\n' | sort >before
	contains "$(opar report store)" "200 samples"
	contains "$(opar annotate store)" step
	contains "$(opar diff store store)" long_task
	contains "$(opreport -l --session-dir="$PWD/store" 2>&1)" long_task
	contains "$(opar info store)" "2 pieces read"
	opar info --json store >info.json
	valid_json info.schema.json info.json
	opar info --pieces --json store >pieces.json
	valid_json pieces.schema.json pieces.json
	piece=store/$(jq -r '.pieces[1].path' pieces.json)
	contains "$(opar verify "$piece")" "ok, 100 samples and 3 files"
	opar extract -o tree store
	[ -s tree/srv/spin ]
	for command in merge slim enrich; do
		opar $command -o $command.opar store 2>/dev/null
		diff <(opar export -f folded $command.opar) <(opar export -f folded store)
	done
	for input in store "$piece"; do
		run -2 opar slim "$input"
		contains "$output" "only recorders change"
		run -2 opar enrich "$input"
	done
	find store -printf '%p %s %T@\n' | sort | diff - before
}

@test "merge cuts out the samples of a range, and only the files that they need" {
	generate "$NEW_YEAR" 2
	"$BUILD/tests/store/generate_store" store "$ROOT/examples/primes.opar" $((NEW_YEAR + 1200)) 1 100
	opar merge --since 2020-01-01T00:15 --until 2020-01-01T00:20 -o incident.opar store
	rm -r store
	contains "$(opar verify incident.opar)" "ok, 50 samples and 3 files"
}

@test "a growing piece may end anywhere, and a finished one may not" {
	generate "$NEW_YEAR" 1
	generate $((NEW_YEAR + 600)) 1 unfinished
	growing=$(echo store/pieces/*/*T001000Z*.opar)
	size=$(stat -c %s "$growing")
	for length in $((size - 1)) $((size - 600)) 1536 1100 1024 0; do
		truncate -s $length "$growing"
		verified store
	done
	truncate -s -2000 store/pieces/*/*T000000Z*.opar
	run -1 opar verify store
	contains "$output" "ends early"
}

@test "a file that is absent or damaged is named, once" {
	generate "$NEW_YEAR" 3
	parts=(store/files/*/000000.zst)
	rm "${parts[0]}"
	printf xxxx | dd of="${parts[1]}" bs=1 seek=30 conv=notrunc status=none
	run -1 opar verify store
	[ "$(grep -c 'is absent' <<<"$output")" = 1 ]
	[ "$(grep -c 'fails its check' <<<"$output")" = 1 ]
	opar export -f json store 2>/dev/null | jq -e '.events[0].samples == 300'
}

@test "a later version is refused, and links lead nowhere" {
	generate "$NEW_YEAR" 1
	mv store/files outside
	ln -s ../outside store/files
	run -1 opar verify store
	contains "$output" "is absent"
	echo "opar store 2" >store/opar-store
	run -1 opar report store
	contains "$output" "upgrade to a newer opar"
}

@test "a store in a tarball reads as its folder does" {
	cp -r "$FROZEN/v1/store" .
	# A piece that was being finished, and one that a loss of power left empty.
	mkdir -p store/drafts store/pieces/20200102
	cp "$(find store/pieces -name '*.opar' | sort | head -1)" store/drafts/0123456789abcdef01234567.part
	touch store/pieces/20200102/20200102T000000Z-0123456789abcdef-000001-601s.opar
	tar -czf outer.tgz store
	tar -cf inner.tar -C store files drafts pieces
	for bundle in outer.tgz inner.tar; do
		opar export --format folded "$bundle" 2>&1 | diff - "$FROZEN/v1/store.folded"
		contains "$(opar verify "$bundle")" "ok, 60 samples and 3 files in 3 pieces, 1 of them unfinished"
	done
	opar export --format folded store outer.tgz inner.tar 2>&1 | diff - "$FROZEN/v1/store.folded"
	tar -cf bare.tar store/pieces
	run -1 opar verify bare.tar
	contains "$output" "is absent"
}

@test "a read-only store opens" {
	unshare -m true || skip "needs namespaces"
	generate "$NEW_YEAR" 2
	# shellcheck disable=SC2016 # for the inner shell
	run -0 unshare -m sh -ec 'mount --bind -o ro store store; "$0" verify store' "$OPAR"
	contains "$output" "ok, 200 samples"
}
