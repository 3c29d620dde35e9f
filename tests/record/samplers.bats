#!/usr/bin/env bats
# The choice of a sampler.
load recording

# Usage: sampler_of ARCHIVE
sampler_of() {
	"$OPAR" info --json "$1" | jq -r '.sources[0].sampler'
}

@test "info names the sampler, and an unknown one is refused" {
	record --sampler perf -- ./prog spin 50
	[[ $(sampler_of a.opar) == perf ]]
	"$OPAR" info a.opar | grep -q '^Sampler: *perf$'
	run -2 record --sampler magic -- touch ran
	[[ $output == *"'magic' is not one of auto, "*perf* && ! -e ran ]]
}

@test "auto takes BPF where there are stacks to copy" {
	need_bpf
	record -- ./prog spin 50
	same "$(sampler_of a.opar)" bpf
	record --call-graph fp -- ./prog spin 50
	same "$(sampler_of a.opar)" perf
	run -2 record --sampler bpf --call-graph fp -- true
	contains "$output" "needs --call-graph dwarf"
}

@test "BPF takes both its capabilities, and without them auto takes perf in silence" {
	need_bpf
	enter_open_folder
	with() { "${AS_NOBODY[@]}" "--inh-caps=$1" "--ambient-caps=$1" ./opar record -e cpu-clock:u "${@:2}"; }
	run -0 with +perfmon -o a.opar -- ./prog spin 50
	lacks "$output" BPF
	same "$(sampler_of a.opar)" perf
	run -1 with +perfmon --sampler bpf -- touch ran
	contains "$output" "CAP_BPF and CAP_PERFMON"
	[[ ! -e ran ]]
	with +perfmon,+bpf -o b.opar -- ./prog spin 50
	same "$(sampler_of b.opar)" bpf
}

@test "the worker holds no descriptor of the BPF program or its maps" {
	need_bpf
	start_recording -- ./prog spin 20000
	contains "$(ls -l "/proc/$RECORDER/fd")" bpf-prog
	lacks "$(ls -l "/proc/$(worker_of "$RECORDER")/fd")" anon_inode:bpf
	kill "$RECORDER"
	wait "$RECORDER" || true
}

@test "a sample whose parcels find no room counts as one loss" {
	need_bpf
	start "$OPAR" record -o a.opar -e cpu-clock:u -c 100000 --buffer-size 128K -- \
		./prog touch ready await go spin 200 touch spun 2>messages
	eventually test -e ready
	spin_while_stopped "$PID"
	wait "$PID"
	"$OPAR" export --format json a.opar >a.json
	between "$(jq .quality.lost a.json)" 500 2300
	between "$(jq '.quality.lost + .events[0].samples' a.json)" 1600 2900
}
