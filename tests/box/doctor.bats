#!/usr/bin/env bats
# shellcheck disable=SC2016 # the quoted script is for another shell
load ../record/recording

# Usage: finding TOPIC [SUBJECT'S END], of doctor.json
finding() {
	jq -er --arg topic "$1" --arg tail "${2-}" '.findings[] |
		select(.topic == $topic and (.subject // "" | endswith($tail))) |
		"\(.ok) \(.detail) $ \(.remedy)"' doctor.json
}

# Whether the last `run` succeeded.
worked() {
	((status)) && echo false || echo true
}

@test "doctor agrees with what record and count then do" {
	"$OPAR" doctor --json >doctor.json
	valid_json doctor.schema.json doctor.json
	same "$(jq -r .kernel.release doctor.json)" "$(uname -r)"
	for sampler in $(jq -r '.findings[] | select(.topic == "sampler").subject' doctor.json); do
		run "$OPAR" record -o "$sampler.opar" --sampler "$sampler" -- ./prog spin 20
		[[ $(finding sampler "$sampler") == "$(worked) "* ]]
	done
	[ -s perf.opar ]
	run "$OPAR" count -e cycles:u -- true
	[[ $(finding counters) == "$(worked) "* ]]
	contains "$("$OPAR" doctor)" "yes sampler        perf"
	same "$("$(dirname "$OPAR")/tests/record/record_alone" --doctor --json | jq .findings)" \
		"$(jq .findings doctor.json)"
}

@test "doctor tells a user what would allow more" {
	need_root
	(($(</proc/sys/kernel/perf_event_paranoid) == 2)) || skip "needs perf_event_paranoid at 2"
	enter_open_folder
	start ./prog await never
	"${AS_NOBODY[@]}" ./opar doctor --json -p "$PID" >doctor.json
	[[ $(finding waiting-time) == false*'$ sudo sysctl kernel.perf_event_paranoid=1' ]]
	[[ $(finding whole-machine) == false*paranoid=0 ]]
	[[ $(finding kernel-names) == false*CAP_SYSLOG* ]]
	[[ $(finding containers) == false* ]]
	[[ $(finding process) == false*"sudo opar record -p $PID" ]]
	[[ $(finding recording) == false*"another user's"*'$ sudo opar record'* ]]
	[[ $(finding sampler perf) == false*"another user's"* ]]
	[[ $(finding sampler timer) == false*"another user's"* ]]
}

@test "doctor knows that a thread has only one tracer" {
	start "$OPAR" record -o a.opar --sampler timer -- sh -c 'echo $$ >pid; exec ./prog await stop'
	eventually test -s pid
	"$OPAR" doctor --json -p "$(<pid)" >doctor.json
	[[ $(finding sampler timer) == false*"traces it already"* ]]
	touch stop
	wait "$PID"
	# LeakSanitizer would need to trace it too.
	ASAN_OPTIONS=detect_leaks=0 "$OPAR" record -o a.opar --sampler timer -- "$OPAR" doctor --json >doctor.json
	[[ $(finding sampler timer) == false*"traces it already"* ]]
}

@test "doctor -p finds a process's debuginfo, rules and runtime" {
	build node hot
	split_debuginfo node node.debug
	start ./node touch ready await never
	eventually test -e ready
	"$OPAR" doctor --json -p "$PID" >doctor.json
	valid_json doctor.schema.json doctor.json
	[[ $(finding debuginfo /node) == true* && $(finding unwinding /node) == true*.eh_frame* ]]
	[[ $(finding runtime Node.js) == false*--perf-prof* ]]
	rm node.debug
	"$OPAR" doctor --json -p "$PID" >doctor.json
	[[ $(finding debuginfo /node) == false*"opar enrich"* ]]
	run -1 "$OPAR" doctor -p 2000000000
	contains "$output" "no process"
}

@test "doctor -p counts no perf map that a recording would refuse" {
	cp prog node
	start ./node touch ready await never
	eventually test -e ready
	map=/tmp/perf-$PID.map
	echo '1000 10 generated' >"$map"
	"$OPAR" doctor --json -p "$PID" >fresh.json
	touch -d '1 hour ago' "$map" # as an earlier process with this pid has left it
	"$OPAR" doctor --json -p "$PID" >doctor.json
	rm "$map"
	[[ $(finding runtime Node.js) == false* ]]
	mv fresh.json doctor.json
	[[ $(finding runtime Node.js) == true*"perf map"* ]]
}
