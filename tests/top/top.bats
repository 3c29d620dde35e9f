#!/usr/bin/env bats
# opar top, on the screen of a tmux server of the test's own, and into a pipe.
# shellcheck disable=SC2016 # what is quoted is for other shells, and for sed
# shellcheck disable=SC2030,SC2031 # teardown runs in the shell of its test
load ../record/recording

setup() {
	common_setup
	need_profiling
	cp "$BATS_FILE_TMPDIR/prog" .
	STARTED=()
	mkdir scratch
	export TMPDIR=$PWD/scratch
}

teardown() {
	[[ ! -S socket ]] || in_tmux kill-server 2>/dev/null || true
	((${#STARTED[@]} == 0)) || kill -KILL "${STARTED[@]}" 2>/dev/null || true
}

in_tmux() {
	LC_ALL=C.UTF-8 tmux -S socket -f /dev/null "$@" 3>&-
}

# It goes on the line that runs top, which would take whatever is typed later for its keys.
AFTERWARDS='echo "status $?"; stty -g >after; echo "all"done'

# Usage: open_top ARGUMENTS, as a shell would be given them. The file `before` has the terminal's modes.
open_top() {
	need_command tmux
	in_tmux new-session -d -x 110 -y 30 bash --norc
	press "stty -g >before; '$OPAR' top $1; $AFTERWARDS" Enter
}

press() {
	in_tmux send-keys "$@"
}

is_shown() {
	in_tmux capture-pane -p | grep -E -- "$1"
}

shows() {
	eventually is_shown "$1" || { in_tmux capture-pane -p && false; }
}

has_size() {
	[[ $(stty -F "$(in_tmux display -p '#{pane_tty}')" size) == "$2 $1" ]]
}

# Usage: resize COLUMNS ROWS. The terminal gets its size a while after the window.
resize() {
	in_tmux resize-window -x "$1" -y "$2"
	eventually has_size "$@"
}

has_left_screen() {
	[[ $(in_tmux display -p '#{alternate_on}#{cursor_flag}') == 01 ]]
}

# Usage: is_restored STATUS
is_restored() {
	shows '^alldone'
	has_left_screen
	shows "status $1$"
	cmp before after
}

@test "the keys lead to callers, annotation, threads, events and archives, and q leaves nothing" {
	cp prog $'日本\e[2J'
	open_top "-e cpu-clock:u -e page-faults:u -F 99 --source-dir $ROOT -- sh -c 'echo Hel\"\"lo; exec ./日本* spin 100000'"
	shows '% .* hot +日本\\x1b\[2J$'
	run -1 is_shown Hello
	shows '^Quality:'
	press p
	shows PAUSED
	press e
	shows 'last 10 s, page-faults:u'
	press e
	shows 'last 10 s, cpu-clock:u'
	shows '% .* hot '
	press c
	shows 'callers of hot'
	shows 'called by take_step'
	press a
	shows 'sink \+= i \* i'
	press t
	shows 'Thread +Process'
	press Enter
	shows 'functions, .* thread [0-9]+'
	press o
	shows 'own code'
	press l
	shows '^Hello$'
	press '?'
	shows 'Save the last minute'
	press Escape
	resize 1 1
	resize 8 8
	resize 70 12
	shows '% .* hot '
	resize 110 30 # as it began, lest the lines behind top be wrapped anew
	shows '% .* hot '
	press s
	shows 'saved the last minute as top-.*\.opar'
	press q
	is_restored 0
	contains "$(in_tmux capture-pane -pJS -)" Hello
	verified top-*.opar
	between "$(stack_share top-*.opar 'main;.*hot' --event cpu-clock:u)" 85 100
	[ -z "$(ls scratch)" ]
}

@test "what is saved in a pause is whole, though the recorder has met another binary since" {
	need_patience
	cat prog - <<<'unlike prog' >other
	chmod +x other
	open_top "-e cpu-clock:u -- sh -c './prog spin 200 await paused; exec ./other spin 100 await never'"
	shows '% .* hot +prog$'
	press p
	shows PAUSED
	touch paused
	eventually eval 'opar export -f folded scratch/*/store | grep "^other;.*hot"'
	press s
	shows 'saved the last minute'
	verified top-*.opar
}

@test "a pause that cannot keep its samples is refused with the reason" {
	need_patience
	open_top "-e cpu-clock:u -- ./prog spin 200 await never"
	shows '% .* hot +prog$'
	touch "$(echo scratch/opar-top-*)/paused"
	press p
	shows 'not paused: cannot write to'
	run ! is_shown PAUSED
}

@test "a store is shown, and Ctrl-Z and Ctrl-C give the terminal back" {
	need_patience
	start ./prog spin 100000
	start "$OPAR" record --store store -e cpu-clock:u -F 99 -p "$PID"
	eventually test -d store/pieces
	open_top store
	shows '% .* hot +prog$'
	press C-z
	is_restored 148
	press "clear; fg; $AFTERWARDS" Enter
	shows 'opar top: functions'
	press C-c
	is_restored 0
}

@test "the target's end and an error give the terminal back, with the status and the last table" {
	need_patience
	open_top "-e cpu-clock:u -- sh -c './prog spin 200; seq 200000; exit 3'"
	shows '% .* hot +prog$'
	is_restored 3
	in_tmux capture-pane -pS - | grep -x 200000
	press "clear; '$OPAR' top -e nonsense -- true; $AFTERWARDS" Enter
	shows '^opar: .*nonsense'
	is_restored 2
	[ -z "$(ls scratch)" ]
}

@test "a pipe gets plain tables, and not even SIGKILL leaves anything behind" {
	"$OPAR" top -e cpu-clock:u --tables 2 --interval 100ms -- sh -c 'echo Hello; exec ./prog spin 100000' >tables 2>messages
	same "$(grep -c '^Quality:' tables)" 2
	grep -E '% .* hot +prog$' tables
	lacks "$(<tables)" Hello
	lacks "$(<tables)" $'\e'
	contains "$(<messages)" Hello

	start "$OPAR" top -e cpu-clock:u -- ./prog touch ready spin 100000 >tables
	eventually test -e ready
	kill -KILL "$PID"
	eventually rmdir scratch

	run -2 "$OPAR" top "$ROOT/examples/primes.opar"
	contains "$output" "is not a store"
}

@test "the first table has its names though the disk is slow" {
	need_patience
	gcc -xc -shared -fPIC -o slow.so - <<<'#include <unistd.h>
		int fdatasync(int fd) { static int count; return count++ ? 0 : sleep(2); }'
	LD_PRELOAD=$PWD/slow.so "$OPAR" top -e cpu-clock:u --tables 1 -- ./prog spin 300 await never >tables
	grep -E '% .* hot +prog$' tables
}

has_ended() {
	[[ $(ps -o stat= -p "$1") != [^Z]* ]]
}

@test "SIGINT and SIGTERM leave no process, cgroup or folder" {
	for signal in INT TERM; do
		rm -f ready
		start "$OPAR" top -e cpu-clock:u -- sh -c \
			'sleep 1000 & echo $$ $PPID $! >pids; exec ./prog touch ready spin 100000' >tables
		eventually test -e ready
		read -r command recorder orphan <pids
		STARTED+=("$command" "$orphan")
		cgroup=$(findmnt -nlt cgroup2 -o TARGET | head -1)$(sed -n 's/^0:://p' "/proc/$command/cgroup")
		family=$(pgrep -d , -P "$PID,$recorder")
		kill -$signal "$PID"
		wait "$PID"
		run -1 ps -p "$family"
		eventually has_ended "$orphan"
		[[ $cgroup != */opar-$recorder || ! -e $cgroup ]]
		[ -z "$(ls scratch)" ]
	done
}

@test "a command that ignores SIGTERM is named while top waits for it" {
	need_patience
	start "$OPAR" top -e cpu-clock:u -- sh -c 'trap "" TERM; echo $$ >pid; exec sleep 100' 2>said
	eventually test -s pid
	STARTED+=("$(<pid)")
	kill -TERM "$PID"
	eventually grep -F "(pid $(<pid)) has outlived the signal" said
	kill -KILL "$(<pid)"
	wait "$PID"
}

@test "the command of the page on the live view" {
	sed -n '/^```sh/,/^```$/{/^opar/p}' "$ROOT/docs/reference/top.md" >commands
	bash -e commands | grep -E '% .* hot +prog$'
}
