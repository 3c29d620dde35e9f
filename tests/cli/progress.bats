#!/usr/bin/env bats
# Long work shows progress on a terminal, and none elsewhere. strace makes the work long.
load ../support/common

ERASE=$'\r\033[K'

setup_file() {
	record_inlined_loop
}

setup() {
	common_setup
	need_profiling
	need_command strace
	cp "$BATS_FILE_TMPDIR"/{prog,a.opar} .
	export ASAN_OPTIONS=detect_leaks=0
}

# Usage: delaying CALLS. Prints a command under which each thread's first such call takes a second.
delaying() {
	echo "strace -f -o /dev/null -e trace=$1 -e inject=$1:delay_enter=1s:when=1"
}

# Usage: shows TEXT SHELL_COMMAND. Leaves what the terminal got in $screen.
shows() {
	rm -f typescript # the command may look at it before script has emptied it
	screen=$(script -qefc "$2" typescript </dev/null)
	contains "$screen" "${ERASE}opar: $1"
	# No result or message may follow on the line of the progress, which must be gone in the end.
	[[ ${screen##*" s)"} == "$ERASE"* ]]
	! grep -P ' s\)(?!\r\x1b\[K)' <<<"$screen"
}

# Usage: shows_awaiting_input TEXT COMMAND. The command gets a.opar once the terminal has the text.
shows_awaiting_input() {
	local wait="until grep -q 'opar: $1 [(]' typescript; do sleep 0.05; done"
	shows "$1" "{ timeout ${WAIT_SECONDS:-40} sh -c \"$wait\"; cat a.opar; } | opar $2"
}

@test "every command that reads shows that it does, for as long as its input takes" {
	need_patience
	for command in "report -" "export -f folded -" "import -o b.opar -" "merge -o b.opar -" \
		"slim -o b.opar -" "enrich -o b.opar -" "extract -o out -" "annotate -" "info -" \
		"diff - a.opar"; do
		shows_awaiting_input reading "$command"
	done
	shows_awaiting_input checking "verify -"
	contains "$screen" ": ok"
}

@test "naming, writing and unpacking show progress, which ends before a pipe gets the result" {
	need_patience
	shows "naming addresses" "$(delaying prctl) opar report a.opar | cat"
	contains "$screen" churn
	shows "naming addresses" "rm -r cache; $(delaying prctl) opar slim -o b.opar a.opar"
	shows writing "$(delaying /rename) opar export -f json -o out.json a.opar"
	shows writing "$(delaying /rename) opar merge -o c.opar a.opar a.opar"
	shows extracting "$(delaying prctl) opar extract -o out a.opar"
	shows "looking for files" "$(delaying prctl) opar enrich a.opar"
}

@test "record shows progress only once its target has ended" {
	shows "finishing the archive" "$(delaying exit_group) opar record -- echo end"
	[[ $screen == *end* && ${screen%%end*} != *"$ERASE"* ]]
}

@test "there is none where standard error is no terminal" {
	script -qec "{ sleep 1; cat a.opar; } | opar report - 2>messages" /dev/null </dev/null >screen
	grep -q churn screen
	run -1 grep -v '^opar: warning: ' messages # which a stall in the recording may cause
	lacks "$(<screen)" "$ERASE"
}
