#!/usr/bin/env bats
# opar record --unit, --container and --comm, and the labels that cgroups give. The cgroups are laid
# out as systemd and the runtimes do it, below one of the test's own.
# shellcheck disable=SC2016 # what is quoted is for other shells, and for sed
load recording

teardown() {
	((${#STARTED[@]} == 0)) || kill -KILL "${STARTED[@]}" 2>/dev/null || true
	[[ -z ${TOP-} ]] || eventually find "$TOP" -depth -type d -exec rmdir {} +
	[[ -z ${OPEN_FOLDER-} ]] || rm -rf "$OPEN_FOLDER"
}

# Sets TOP, and NAME and ID, which nothing else on the machine has.
need_cgroups() {
	need_root
	[[ -z $(findmnt -nlt cgroup -O perf_event -o TARGET) ]] || skip "needs the unified hierarchy"
	local mount
	mount=$(findmnt -nlt cgroup2 -o TARGET | head -1)
	[[ -n $mount ]] || skip "needs cgroups"
	TOP=$(mktemp -dp "$mount" opar-test-XXXXXX) || skip "cannot make a cgroup"
	chmod 755 "$TOP"
	NAME=opar$$
	ID=$(sha256sum <<<"$TOP" | cut -c 1-64)
}

# Usage: inside CGROUP COMMAND... Makes the cgroup, runs the command there, and removes it.
inside() {
	mkdir -p "$TOP/$1"
	sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$TOP/$1" "${@:2}"
	eventually rmdir "$TOP/$1"
}

# The recorder takes a second descriptor of a cgroup once that has its events.
is_followed() {
	(($(readlink "/proc/$RECORDER/fd"/* | grep -cxF "$TOP/$1") == 2))
}

# Like inside, but the command waits until its cgroup has been noticed.
inside_followed() {
	mkdir -p "$TOP/$1"
	eventually is_followed "$1"
	inside "$@"
}

stop_recording() {
	kill -TERM "$RECORDER"
	wait "$RECORDER"
}

audit_agrees() {
	contains "$("$OPAR" report a.opar)" "Audit:"
	lacks "$("$OPAR" export --format json a.opar | jq -c '.events[0]')" disagrees
}

@test "--unit waits for a unit, follows its restarts and children, and takes nothing beside it" {
	need_cgroups
	build stranger outsider -static
	start_recording --unit "$NAME@" 2>messages
	inside_followed "system.slice/system-$NAME.slice/$NAME@a\\x2db.service" ./prog spin 150 child 150
	inside "system.slice/$NAME-other.service" ./stranger spin 50
	inside "system.slice/docker-$ID.scope/system.slice/$NAME@c.service" ./stranger spin 50
	inside_followed "system.slice/system-$NAME.slice/$NAME@a\\x2db.service" ./prog spin 150
	inside_followed "system.slice/system-$NAME.slice/$NAME@c.service" ./prog spin 150
	stop_recording
	verified a.opar
	contains "$(<messages)" "is not running"
	share 'main;.*hot' 85
	between "$(milliseconds . --label "unit=$NAME@a\\x2db")" 350 560
	between "$(milliseconds . --label "unit=$NAME@c.service")" 90 210
	same "$("$OPAR" report --by unit a.opar | grep -cF "  $NAME@")" 2
	run -1 holds_text stranger
	audit_agrees
}

@test "a unit that keeps crashing is audited truly, and costs no descriptors" {
	need_patience
	need_cgroups
	start_recording --unit "$NAME" 2>messages
	before=$(find "/proc/$RECORDER/fd" | wc -l)
	# Only this life is long enough for its modes to be seen, and it is unlike the others.
	inside_followed "s0.slice/$NAME.service" \
		sh -c 'sleep 0.3; dd if=/dev/zero of=/dev/null bs=1M count=200; sleep 0.3'
	for i in {1..60}; do inside "s$i.slice/$NAME.service" ./prog spin 5; done
	between "$(find "/proc/$RECORDER/fd" | wc -l)" 1 $((before + 10 + 4 * $(nproc)))
	stop_recording
	between "$(milliseconds)" 100 600
	"$OPAR" report a.opar | grep -E 'the kernel counted ([1-9][0-9]{2} ms|1\.[0-9]+ s)'
	lacks "$("$OPAR" report a.opar)" "too much"
}

@test "what a restart used before it was noticed is told, and fails the audit" {
	need_patience
	need_cgroups
	mkdir "$TOP/system.slice"
	start_recording --unit "$NAME" 2>messages
	kill -STOP "$RECORDER"
	inside "system.slice/$NAME.service" true
	mkdir -p "$TOP/system.slice/$NAME.service"
	start sh -c 'echo $$ >"$0/cgroup.procs" && exec ./prog spin 400 touch spun await go spin 200' \
		"$TOP/system.slice/$NAME.service"
	eventually test -e spun
	kill -CONT "$RECORDER"
	eventually is_followed "system.slice/$NAME.service"
	touch go
	wait "$PID"
	stop_recording
	between "$(grep -oP '1 start of the service, \K[0-9.]+' messages)" 390 520
	between "$(milliseconds)" 150 300
	contains "$(<messages)" "it ended before it was noticed"
	contains "$("$OPAR" report a.opar | tr -s ' \n' ' ')" "first moments are missing"
	contains "$("$OPAR" export --format json a.opar | jq -c '.events[0]')" disagrees
}

@test "--container takes a short ID and a restart, and --cgroup labels by container and pod" {
	need_patience
	need_cgroups
	uid=0a1b2c3d-0000-4000-8000-00000000000f
	pod=kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod${uid//-/_}.slice
	mkdir -p "$TOP/$pod/crio-$ID.scope"
	start_recording --container "${ID:0:9}"
	inside_followed "$pod/crio-$ID.scope" ./prog spin 150
	inside "$pod/crio-conmon-$ID.scope" ./prog spin 150
	inside_followed "$pod/crio-$ID.scope" ./prog spin 150
	stop_recording
	between "$(milliseconds . --label "container=${ID:0:12}" --label "pod=$uid")" 220 390
	same "$(milliseconds)" "$(milliseconds . --label "container=$ID")"

	rm a.opar
	start_recording --cgroup "$TOP"
	inside "kubepods/besteffort/pod$uid/$ID" ./prog spin 100
	inside "user.slice/user-7.slice/user@7.service/app.slice/_cpu.service" ./prog spin 100
	stop_recording
	run -0 "$OPAR" report --by unit,container,pod a.opar
	grep -E "\[none\] +$ID +$uid$" <<<"$output"
	grep -E " cpu.service +\[none\] +\[none\]$" <<<"$output"
	"$OPAR" export --format pprof a.opar | zgrep -qa "$uid"
}

@test "names that are ambiguous, misspelt or not allowed get a message" {
	need_cgroups
	mkdir -p "$TOP"/docker/"${ID:0:63}"{0,1} "$TOP"/user@{1,2}.service/"$NAME-web.service"
	run -2 record --container "${ID:0:12}"
	contains "$output" "2 containers have an ID that begins with"
	run -2 record --container my-nginx
	contains "$output" "docker inspect"
	run -2 record --unit "$NAME-web"
	contains "$output" "user@1.service/$NAME-web.service"
	record --unit "user@1/$NAME-web" -d 100ms
	run -1 record --unit "$NAME-wbe" -d 100ms
	contains "$output" "did you mean $NAME-web.service"
	contains "$output" "did not run during the recording"
	(($(</proc/sys/kernel/perf_event_paranoid) > 0)) || return 0
	enter_open_folder
	run -1 "${AS_NOBODY[@]}" ./opar record --unit "$NAME-down"
	contains "$output" "CAP_PERFMON"
}

@test "--comm follows a long name through restarts, with children, and not its near namesake" {
	name=opar-service-$$-named-at-length
	cp prog "$name"
	build "$name-too" outsider -static
	start "./$name" touch ready await go spin 200
	first=$PID
	eventually test -e ready
	start_recording --comm "$name"
	touch go
	wait "$first"
	"./$name-too" spin 100
	count_events() { readlink "/proc/$RECORDER/fd"/* | grep -c perf_event; }
	before=$(count_events)
	start "./$name" await again child 200
	has_more_events() { (($(count_events) >= before + 2 * $(getconf _NPROCESSORS_ONLN))); }
	eventually has_more_events
	touch again
	wait "$PID"
	stop_recording
	between "$(milliseconds)" 330 520
	share 'in_child;hot' 35 60
	run -1 holds_text outsider
	audit_agrees
}

@test "the brief children of a server that was running before have its unit" {
	need_cgroups
	mkfifo go
	mkdir "$TOP/$NAME.service"
	start sh -c 'echo $$ >"$0/cgroup.procs"; touch ready; read -r _ <go
		for _ in $(seq 300); do (i=0; while [ $((i += 1)) -lt 100 ]; do :; done); done' \
		"$TOP/$NAME.service"
	server=$PID
	eventually test -e ready
	start_recording --unit "$NAME"
	echo >go
	wait "$server"
	stop_recording
	run -0 "$OPAR" report --by unit a.opar
	contains "$output" "$NAME.service"
	lacks "$output" '[none]'
}

@test "services that are recorded apart have gauges and counters of their own" {
	need_cgroups
	for unit in "a$NAME" "b$NAME"; do
		mkdir "$TOP/$unit.service"
		start "$OPAR" record -e cpu-clock:u --store store --unit "$unit"
		recorders+=("$PID")
	done
	has_two_pieces() { (($(find store/pieces -name '*.opar' | wc -l) == 2)); }
	eventually has_two_pieces
	serve() { sh -c 'echo $$ >"$0/cgroup.procs" && exec ./prog spin "$1"' "$TOP/a$NAME.service" "$1"; }
	has_series() { "$OPAR" metrics -o out.prom store && grep -q "unit=\"a$NAME.service\"" out.prom; }
	"$OPAR" metrics -o out.prom store
	serve 30
	eventually has_series
	serve 200
	kill -TERM "${recorders[@]}"
	wait "${recorders[@]}"
	"$OPAR" export -f openmetrics -o gauges store
	grep -E "^opar_samples.*label_unit=\"a$NAME\"} [1-9]" gauges
	grep -E "^opar_complete.*label_unit=\"b$NAME\"} 1" gauges
	"$OPAR" metrics -o out.prom store
	between "$(awk '/^opar_cpu.*unit="a'"$NAME"'.service"/ { print $NF }' out.prom)" 0.15 0.27
}
