#!/usr/bin/env bats
# Every command that writes, when a write fails. The recorder's are in tests/record/faults.bats.
load ../support/common

setup_file() {
	record_inlined_loop
}

setup() {
	common_setup
	need_profiling
	cp "$BATS_FILE_TMPDIR/a.opar" .
	mkdir out
}

# Usage: with_room BYTES COMMAND...
with_room() {
	trap '' XFSZ
	prlimit --fsize="$1" "${@:2}"
}

# Usage: survives_faults COMMAND.... It writes out/result, which starts as a copy of the file old.
survives_faults() {
	echo "$*"
	rm -f out/* && cp old out/result
	"$@"
	size=$(stat -c %s out/result)
	rm -f out/* && cp old out/result
	for room in 0 $((size / 2)) $((size - 64)); do
		run -1 with_room "$room" "$@"
		contains "$output" "File too large"
		[[ $(ls -A out) == result ]]
		cmp old out/result
	done
}

@test "a report or export that fails at its start, middle or end leaves the old file" {
	echo "an earlier report" >old
	for command in report annotate "diff a.opar"; do
		# shellcheck disable=SC2086 # a command and its argument
		survives_faults opar $command -o out/result a.opar
	done
	for format in $(formats_of_any_event); do
		survives_faults opar export -f "$format" -o out/result a.opar
	done
	[[ $format ]]
}

@test "an archive that fails at its start, middle or end leaves the old one" {
	cp a.opar old
	survives_faults opar import -o out/result a.opar
	survives_faults opar merge -o out/result a.opar out/result
	survives_faults opar slim out/result
	survives_faults opar enrich -o out/result out/result
}

@test "a failure to flush or rename leaves the archive that was to be replaced" {
	need_command strace
	opar slim a.opar
	for calls in fsync /rename; do
		cp a.opar out/result
		ASAN_OPTIONS=detect_leaks=0 run -1 strace -o /dev/null -e inject=$calls:error=EIO \
			opar enrich out/result
		contains "$output" "Input/output error"
		[[ $(ls -A out) == result ]]
		cmp a.opar out/result
	done
}

@test "extract leaves no file that is cut short" {
	run -1 with_room 100000 opar extract -o out a.opar
	contains "$output" "File too large"
	[[ -z $(find out -name prog) ]]
}

@test "a full standard output is an error" {
	for command in report annotate "diff a.opar" info verify "export -f "{json,pprof,xml,html} \
		{import,merge,slim,enrich}" -o -"; do
		run -1 sh -c "opar $command a.opar >/dev/full"
		contains "$output" "No space left"
	done
	for command in {opar,"opar report",opreport,operf}" --"{help,version}; do
		run -1 sh -c "$command >/dev/full"
		contains "$output" "cannot write to standard output: No space left"
	done
}

@test "an export that is interrupted leaves no scrap" {
	mkfifo input
	exec opar export -f json -o out/result input 3>&- &
	exec 4<>input # keeps the export waiting
	is_reading() { readlink "/proc/$1/fd/"* | grep -q '/input$'; }
	eventually is_reading $!
	[[ $(ls out) == result.* ]]
	kill $!
	wait $! || (($? == 143))
	[[ -z $(ls -A out) ]]
}

@test "an archive that is interrupted leaves no scrap" {
	need_command strace
	cp a.opar out/result
	run strace -o /dev/null -e inject=write:signal=TERM:when=3 opar merge -o out/result a.opar
	((status == 143))
	[[ $(ls -A out) == result ]]
	cmp a.opar out/result
}

@test "a report does not overwrite an archive that was meant as its input" {
	cp a.opar profile.opar
	run -2 opar report -o a.opar
	contains "$output" "would overwrite the archive a.opar"
	cmp a.opar profile.opar
}

@test "no report or count overwrites an archive, whatever it is called" {
	cp a.opar a.opar.old
	ln -s a.opar.old latest
	for name in a.opar.old latest; do
		run -2 opar report -o $name a.opar
		contains "$output" "would overwrite the archive $name"
	done
	run -1 opreport -o latest archive:a.opar
	run -2 opar count -o a.opar.old -- true
	cmp a.opar a.opar.old
}

@test "no output replaces a file that the command reads" {
	echo 'main;work 5' | tee in.folded other.folded >copy
	ln -s in.folded link
	for command in 'report in.folded' 'export -f json link' 'annotate ./in.folded' \
		'diff in.folded other.folded' 'diff other.folded in.folded' 'report -' \
		'export -f html --baseline in.folded other.folded' 'report --symbols link other.folded'; do
		# shellcheck disable=SC2086,SC2094 # several words, and this is the point
		run -2 opar $command -o in.folded <in.folded
		contains "$output" "would overwrite the input in.folded"
	done
	cmp in.folded copy
}

@test "an export that fails leaves the file behind a link as it was" {
	seq 1000 | tee before >earlier
	ln -s earlier latest
	run -1 opar export -f folded -o latest absent.opar
	cmp earlier before
	echo 'main;f 3' >in.folded
	opar export -f folded -o latest in.folded
	[ -L latest ]
	cmp earlier in.folded
}

@test "opreport does not overwrite another profiler's file that it reads" {
	echo 'main;f 3' | tee before >in.folded
	run -1 opreport -l archive:in.folded -o ./in.folded
	contains "$output" "would overwrite the input in.folded"
	cmp in.folded before
}
