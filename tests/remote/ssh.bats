#!/usr/bin/env bats
# opar record --ssh, to a real sshd on loopback. tests/remote/box describes the box.
# shellcheck disable=SC2016,SC2034 # for the inner shells, and for recording.bash
load remote

BOX=$BATS_FILE_TMPDIR

setup_file() {
	[[ $EUID == 0 && -e $BUILD/box/done ]] && unshare -m true || return 0
	cd "$BOX" || return
	mkdir -p home bin
	build home/prog hot -static 2>/dev/null
	write_script bin/ssh <<<"exec $(command -v ssh) -F '$BOX/config' \"\$@\""
	unshare -m "$ROOT/tests/remote/box" "$BUILD/box" "$BOX" >log 2>&1 3>&- &
	export SSHD=$!
	eventually grep -q 'Server listening' log || cat log /absent
}

teardown_file() {
	[[ -z ${SSHD-} ]] || kill "$SSHD"
}

setup() {
	common_setup
	need_recorder
	need_box_programs
	[[ ${SSHD-} ]] || skip "needs root and mount namespaces"
	PATH=$BOX/bin:$PATH
	STARTED=()
}

files_on_box() {
	find "/proc/$SSHD/root"/{tmp,var/tmp,dev/shm,home}/ -mindepth 1 | sort
}

logins() {
	grep -c '^Accepted' "$BOX/log" || true
}

@test "one login records a command, past a start-up file that prints and a noexec /tmp" {
	files=$(files_on_box) before=$(logins)
	run -5 record --ssh root@box -- sh -c '/home/prog spin 100; exit 5'
	lacks "$output" Welcome
	verified a.opar
	share 'main;.*hot' 70
	same "$(logins)" $((before + 1))
	same "$(files_on_box)" "$files"
}

@test "a login shell that is not sh sees none of the arguments" {
	words=("it's" '$HOME !! `id`' $'two\nlines')
	record --ssh csh@box -- printf '%s\0' "${words[@]}" >got
	cmp got <(printf '%s\0' "${words[@]}")
}

@test "Ctrl-C finishes the archive and leaves the target running" {
	start "$BOX/home/prog" spin 100000
	run -0 on_terminal 'Ctrl-C finishes=' 'sampled='$'\003' -- bash -c '
		{ until (($(tar -tf a.opar 2>/dev/null | wc -l) > 1)); do sleep 0.1; done; echo sampled; } &
		exec "$0" record --ssh root@box -o a.opar -F 199 -p $1' "$OPAR" "$PID"
	verified a.opar
	share 'main;.*hot' 70
	kill -0 "$PID"
}

@test "a dropped connection leaves a usable archive, and no recorder" {
	files=$(files_on_box)
	start "$OPAR" record --ssh root@box -o a.opar -e cpu-clock:u -- \
		sh -c 'echo $$; /home/prog spin 300; exec sleep 300' >pid 2>errors
	eventually has_samples
	eventually holds_copy "$BOX/home/prog"
	read -ra recorders < <(recorders_of "$(<pid)")
	((${#recorders[@]} == 3))
	kill -KILL "$(pgrep -P "$PID")"
	wait "$PID" || contains "$(<errors)" "the connection was lost; what had arrived is readable"
	[ -s errors ]
	eventually are_gone "$(<pid)" "${recorders[@]}"
	share 'main;.*hot' 70
	same "$(files_on_box)" "$files"
}

@test "passwords for ssh and for sudo are asked on the terminal, and not shown" {
	run -0 on_terminal $'password:=sesame\n' $'sudo on the box:=wrong\n' $'Refused=sesame\n' -- \
		"$OPAR" record --via 'ssh -T -oRemoteCommand=none -oPubkeyAuthentication=no ops@box' \
		--sudo -o a.opar -- sh -c 'echo "uid $(id -u)"; /home/prog spin 100'
	contains "$output" "uid 0"
	lacks "$output" sesame
	share 'main;.*hot' 50
}

@test "without --sudo the user stays, and without a terminal sudo's password is missed" {
	if (($(</proc/sys/kernel/perf_event_paranoid) <= 2)); then
		same "$(record --ssh ops@box -- id -u)" 54321
	fi
	run -1 setsid -w "$OPAR" record --ssh ops@box --sudo -o b.opar -- true
	contains "$output" "sudo on the box wants a password"
	[ ! -e b.opar ]
}

@test "the route from box to laptop, as the manual has it" {
	start "$BOX/home/prog" spin 100000
	for page in README.md docs/guide/box-to-laptop.md docs/reference/remote.md; do # as run_page does
		awk '/^```/ { inside = $0 == "```sh"; wanted = 0 } inside && /--ssh/ { wanted = 1 } wanted' \
			"$ROOT/$page" | sed "s/-p 1234 -d 30/-p $PID -d 0.5/" >commands
		grep -q -- "-p $PID" commands
		bash -ex commands >>printed
	done
	contains "$(<printed)" hot
	contains "$(<printed)" "service.opar: ok"
}
