#!/usr/bin/env bats
# opar record --via. The box is this machine, through env or a script.
# shellcheck disable=SC2016,SC2030,SC2031 # for the inner shells; each test has its own variables
load remote

setup() {
	common_setup
	need_profiling
	need_recorder
	cp "$BATS_FILE_TMPDIR/prog" .
	STARTED=()
	mkdir tmp
	export TMPDIR=$PWD/tmp
}

# Usage: start_spinning VIA [OPTION...]. Sets CLIENT, COMMAND and RECORDERS, once a.opar has samples.
start_spinning() {
	start "$OPAR" record -o a.opar -e cpu-clock:u --via "$@" -- \
		sh -c 'echo $$ >pid; ./prog spin 300; exec sleep 300' 2>errors
	CLIENT=$PID
	eventually has_samples
	COMMAND=$(<pid)
	read -ra RECORDERS < <(recorders_of "$COMMAND")
	STARTED+=("$COMMAND" "${RECORDERS[@]}")
	((${#RECORDERS[@]} == 3))
}

# Usage: client_exits STATUS
client_exits() {
	local code=0
	wait "$CLIENT" || code=$?
	cat errors
	same $code "$1"
}

@test "the archive, both outputs and the status come back, and nothing stays" {
	run -7 --separate-stderr record --via env -- sh -c './prog spin 100; echo out; echo err >&2; cat; exit 7'
	same "$output" out
	# shellcheck disable=SC2154 # run sets it
	[[ $stderr == *err$'\n'*"opar: wrote $(samples) samples and "*" to a.opar ("* ]]
	verified a.opar
	share 'main;.*hot' 70
	holds_copy prog
	same "$(stat -c %a a.opar)" 600
	rmdir tmp
}

@test "with -o -, the command's output stays out of the archive" {
	opar record --via env -o - -- sh -c 'seq 100000; ./prog spin 50' >a.opar 2>errors
	verified a.opar
	diff <(seq 100000) <(grep -v ^opar: errors)
}

@test "arguments arrive as they are, and the way to the box does not" {
	words=('' ' ' "it's" '"$(touch made)"' '`touch made`; *' $'two\nlines\\' $'\xff\x01' --ssh '!!'
		"$(printf %100000s x)")
	record --via 'env TOKEN=secret' --label "key=${words[3]}" -- printf '%s\0' "${words[@]}" >got
	cmp got <(printf '%s\0' "${words[@]}")
	contains "$(opar info a.opar)" "key=${words[3]}"
	[ ! -e made ]

	write_script spy <<<'exec "$2" < <(exec tee sent)'
	record --via='./spy token-of-the-user' --label note=label-of-the-user -- true
	grep -q label-of-the-user sent
	run -1 grep -q token-of-the-user sent
}

@test "an earlier file gives way only to samples" {
	echo earlier >a.opar
	run -1 record --via env -- ./absent
	contains "$output" "cannot run ./absent"
	run -1 record --via false -- true
	contains "$output" "the connection ended"
	run -0 record --via env -c 1000000000 -- true
	contains "$output" "a.opar is still the earlier file"
	same "$(echo a.opar*) $(<a.opar)" "a.opar earlier"
	record --via env -- ./prog spin 50
	same "$(<a.opar.old)" earlier
	verified a.opar

	run -1 opar record --via env -o new.opar -- ./absent
	[ ! -e new.opar ]
}

@test "samples that arrive just before the connection is lost are kept beside the earlier file" {
	record --via env -- ./prog spin 100
	cp a.opar earlier
	# The last members and the box's last words are lost.
	write_script lossy <<-'END'
		exec /usr/bin/python3 -c '
		import subprocess, sys
		box, out = subprocess.Popen("sh", stdout=subprocess.PIPE).stdout, sys.stdout.buffer
		for line in box:
		    out.write(line), out.flush()
		    if b" ready " in line: break
		while (head := box.read(5))[0] < 8:  # up to the first word of samples
		    out.write(head + box.read(int.from_bytes(head[1:], "little"))), out.flush()'
	END
	run -1 record --via ./lossy -- ./prog spin 100
	contains "$output" "the new samples are in a.opar.part-"
	cmp a.opar earlier
	between "$(samples a.opar.part-*)" 50 1000
}

@test "Ctrl-C reaches the command's whole group once, and finishes the archive" {
	write_script patient <<-'END'
		trap 'echo INT >>signals' INT
		./prog spin 100
		sh -c 'echo going; exec sleep 300'
		sleep 0.5
		exit 3
	END
	run -3 on_terminal going=$'\003' -- "$OPAR" record -o a.opar --via env -- ./patient
	same "$(<signals)" INT
	verified a.opar
	share hot 50
}

@test "SIGTERM finishes the archive and is passed to the command" {
	start_spinning env
	kill -TERM "$CLIENT"
	client_exits 143
	verified a.opar
	eventually are_gone "$COMMAND" "${RECORDERS[@]}"
}

@test "no recorder outlives a client that is killed" {
	start_spinning env
	kill -KILL "$CLIENT"
	eventually are_gone "$COMMAND" "${RECORDERS[@]}"
	share 'main;.*hot' 50
	rmdir tmp
}

@test "both ends give up on a connection that has fallen silent" {
	write_script link <<-'END'
		{ echo $BASHPID >up; exec cat; } | setsid "$1" | { echo $BASHPID >down; exec cat; }
	END
	start_spinning ./link --link-timeout 4
	STARTED+=("$(<up)" "$(<down)")
	kill -STOP "$(<up)" "$(<down)" "$CLIENT"
	eventually are_gone "$COMMAND" "${RECORDERS[@]}"
	kill -CONT "$CLIENT"
	client_exits 1
	contains "$(<errors)" "silent for 4 s"
	share 'main;.*hot' 50
}

@test "a connection that stalls does not hold up the recorder" {
	head -c 3M /dev/urandom >ballast
	objcopy --add-section .ballast=ballast prog
	write_script stalled <<-'END'
		"$1" | { while read -r line; do echo "$line"; [[ $line != *" ready "* ]] || break; done
			until [[ -e go ]]; do sleep 0.05; done; exec cat; }
	END
	start "$OPAR" record -o a.opar --via ./stalled -- sh -c 'echo $PPID >pid; ./prog spin 100' 2>errors
	CLIENT=$PID
	eventually test -s pid
	eventually are_gone "$(<pid)"
	touch go
	client_exits 0
	holds_copy prog
}

@test "the recorder does not wait for a command that ignores the hang-up" {
	need_patience
	start "$OPAR" record -o b.opar --via env -- sh -c 'trap "" HUP; echo $$ >deaf; exec sleep 300'
	eventually test -s deaf
	read -ra RECORDERS < <(recorders_of "$(<deaf)")
	STARTED+=("$(<deaf)")
	kill -KILL "$PID"
	eventually are_gone "${RECORDERS[@]}"
	kill -0 "$(<deaf)"
}

@test "a recorder that is killed on the box is told of" {
	start_spinning env
	kill -KILL "${RECORDERS[0]}"
	client_exits 1
	contains "$(<errors)" "ended by signal 9; what had arrived is readable"
}

@test "an upload that breaks off runs nothing and leaves nothing" {
	write_script brief <<<'stdbuf -o0 head -c 100000 | "$1"'
	run -1 record --via ./brief -- touch made
	contains "$output" "the connection ended"
	[[ ! -e made && ! -e a.opar ]]
	rmdir tmp
}

@test "a signal while connecting ends the attempt" {
	write_script slow <<<'echo $$ >pid; exec sleep 300'
	start "$OPAR" record -o a.opar --via ./slow -p 1 2>errors
	CLIENT=$PID
	eventually test -s pid
	kill -TERM "$CLIENT"
	client_exits 1
	are_gone "$(<pid)"
	[ ! -e a.opar ]
}

@test "a full disk here is an error" {
	run -1 opar record --via env -o /dev/full -- true
	contains "$output" "cannot write /dev/full: No space left"
}

@test "the recorder is chosen by the box's architecture, wherever it is installed" {
	mkdir -p fake bin libexec/opar/aarch64
	write_script fake/uname <<<'[[ $1 == -m ]] && echo $MACHINE || echo Linux'
	cp "$OPAR" bin
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	run -1 bin/opar record --via env -- true
	contains "$output" 'no opar-record for x86_64 to send; `make static`'
	cp "$BUILD/static/opar-record" bin
	bin/opar record --via env -- true

	run -1 bin/opar record --via "env MACHINE=aarch64 PATH=$PWD/fake:/usr/bin" -- true
	contains "$output" "no opar-record for aarch64"
	{ head -c 18 bin/opar-record && printf '\267\0%100sfor-arm64' ''; } >libexec/opar/aarch64/opar-record
	write_script spy <<<'MACHINE=aarch64 PATH=$PWD/fake:$PATH exec "$1" < <(exec tee sent)'
	run -1 timeout 60 bin/opar record --via ./spy -- true
	eventually grep -q for-arm64 sent
	run -1 bin/opar record --via "env MACHINE=riscv64 PATH=$PWD/fake:/usr/bin" -- true
	contains "$output" "architecture is 'riscv64'"
}

@test "a way that is no way is named" {
	run -1 record --via ./absent -- true
	contains "$output" "./absent"
	write_script closed <<<'echo This account is not available.'
	run -1 record --via ./closed -- true
	contains "$output" "the box said: This account is not available."
	run -1 record --via 'script -qE never /dev/null -c' -- true
	contains "$output" "gives the box a terminal"
	run -2 record --via="'" -- true
	contains "$output" "--via needs a command"
	for options in '--ssh=-v' '--via=' --sudo '--ssh=a --via=b' '--via=env --rotate=1s'; do
		# shellcheck disable=SC2086 # several words
		run -2 record $options -- true
		contains "$output" --
	done
	[ ! -e a.opar ]
}

# Usage: bare MOUNT_COMMANDS. A way into a root that holds busybox and prog, and no /tmp or /dev.
bare() {
	need_root
	need_box_programs
	mkdir -p root/{bin,proc,sys,run}
	cp "$BUILD/box/usr/bin/busybox" prog root/bin
	chroot root /bin/busybox --install -s /bin
	write_script enter <<-END
		exec env -i PATH=/bin:/sbin unshare -m sh -ec 'mount --rbind /proc root/proc; mount --rbind /sys root/sys
			$1; exec chroot root sh'
	END
}

@test "busybox will do, and folders that are absent, noexec or full are passed over" {
	bare 'mkdir -p root/var/tmp root/dev/shm; mount -t tmpfs -o noexec x root/var/tmp
		mount -t tmpfs -o size=1m x root/dev/shm'
	run -0 record --via ./enter -- sh -c 'find /var/tmp /dev/shm /run -type f | wc -l; prog spin 100'
	same "${lines[0]}" 0
	share 'main;.*hot' 50
	rmdir root/run
	run -1 record --via ./enter -- true
	contains "$output" "no folder on the box can hold a program"
}

@test "a box that has too few tasks left says so" {
	need_root
	local user=$((2000000 + $$))
	run -1 record --via "env TMPDIR=/tmp setpriv --reuid=$user --regid=$user --clear-groups prlimit --nproc=3" -- true
	contains "$output" "cannot start"
}
