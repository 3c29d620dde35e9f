#!/usr/bin/env bats
# opar-viewer.html, from a file: address. checks.js compares what it shows and saves with the
# native program's answers.
load viewer
load ../support/phases

make_recordings() {
	build_phases gcc .
	objcopy --only-keep-debug out/phases phases.debug
	EVENT=cpu-clock:u record_phases whole.opar . "100 60 40"
	strip out/phases
	EVENT=cpu-clock:u record_phases stripped.opar . "40 10 10"
	rm -r out
	mkdir moved && mv src moved
}

make_other_inputs() {
	hostile_profile >'-<img src=x onerror="window.hacked=1">.folded'
	mkdir a b
	printf 'main;parse 4000\nmain;draw 2000\n' >a/same.folded
	printf 'main;parse 4000\nmain;draw 6000\n' >b/same.folded
	head -c 9000 "$FROZEN/v1/recording.opar" >cut.opar
	printf '\211PNG\r\n\032\n\0\0\0\0' >foreign.png
	printf PERFILE2 >huge.data
	truncate -s 3G huge.data
	opar export -f pprof -o profile.pb.gz "$FROZEN/v1/slim.opar"
	# Five hours from 2020-01-01T00:00Z.
	"$BUILD/tests/store/generate_store" store "$FROZEN/v1/recording.opar" 1577836800 30 100
}

setup_file() {
	can_profile || return 0
	cd "$BATS_FILE_TMPDIR" || return
	OPAR=$NATIVE/opar
	opar() { "$OPAR" "$@"; }
	make_recordings
	make_crash
	make_other_inputs
}

check_in() {
	need_command "$1"
	need_profiling
	cd "$BATS_FILE_TMPDIR" || return
	HOME=$BATS_TEST_TMPDIR TZ=UTC PAGE_BROWSER=$1 VIEWER=$BUILD/viewer/opar-viewer.html \
		node "$ROOT/tests/viewer/checks.js"
}

@test "the viewer is at most 5 MB" {
	between "$(stat -Lc %s "$BUILD/viewer/opar-viewer.html")" 1000000 5000000
}

@test "the viewer in Chromium" {
	check_in chromium
}

@test "the viewer in Firefox" {
	check_in firefox-esr
}
