# --since, --until and --by time. The made-up recording begins at 2023-11-14T22:13:20Z.
load ../support/common

# Usage: fill FUNCTION FIRST LAST, in seconds, with ten samples in each
fill() {
	seq -f "cpu-clock nanoseconds app:a.c:main;lib$1:a.c:$1 10 100000000 %.0f" "${2}000" 1000 "${3}000"
}

# From 22:14: a calm minute, a stormy one, an idle one, two that were not recorded, a calm one.
setup() {
	common_setup
	export TZ=CET-1
	{
		echo "span - - 0 180000000000 40000"
		echo "span - - 0 60000000000 340000"
		fill calm 40 159
		fill storm 100 159
		fill calm 340 399
		echo "off-cpu nanoseconds app:a.c:main;app:a.c:wait 1 20000000000 90000"
		echo "lost - - 10 20000000000 90000"
	} | "$BUILD/tests/support/generate" script night.opar
	STORM=(--since '2023-11-14 23:15' --until 23:16)
}

@test "a range is repeated with its zone, and clips waits and losses" {
	run -0 opar report "${STORM[@]}" night.opar
	contains "$output" "--since 2023-11-14T23:15:00+01:00 --until 2023-11-14T23:16:00+01:00"
	opar export -f json "${STORM[@]}" night.opar >part.json
	valid_json report.schema.json part.json
	same "$(jq -c '[.since, .duration, .events[].weight, .quality.lost]' part.json)" \
		'["2023-11-14T23:15:00+01:00",60000000000,12000000000,10000000000,5]'
}

@test "TZ may lack the rules of its summer time, or begin with a colon" {
	for zone in CET-1CEST=+02:00 :CET-1CEST=+02:00 CET-1CEST-3=+03:00 :CET-1=+01:00 '=Z'; do
		TZ=${zone%=*} opar export -f json --since '2023-07-01 12:00' night.opar >part.json
		same "$(jq -r .since part.json)" "2023-07-01T12:00:00${zone#*=}"
	done
	TZ=CET-1CEST run -0 opar report "${STORM[@]}" night.opar
	contains "$output" "--since 2023-11-14T23:15:00+01:00"
}

@test "a range with nothing in it says what there is" {
	local gap=(--since 2023-11-14T22:17Z --until 2023-11-14T22:19Z)
	local there="there are recordings from 2023-11-14 23:14:00 +01:00 to 2023-11-14 23:17:00 +01:00, and from 2023-11-14 23:19:00 +01:00"
	run -0 opar report "${gap[@]}" night.opar
	contains "$output" "$there"
	run -1 opar merge "${gap[@]}" -o none.opar night.opar
	contains "$output" "$there"
	[[ ! -e none.opar ]]
}

@test "an input without a clock is refused, also beside one that has it" {
	echo 'main;work 5' >plain.folded
	run -1 opar report "${STORM[@]}" night.opar plain.folded
	contains "$output" "need a clock"
	run -1 opar merge "${STORM[@]}" -o none.opar night.opar plain.folded
	contains "$output" "need a clock"
	run -1 opar report --by time plain.folded
	contains "$output" "its samples have no times"
}

@test "rows over time tell an idle bucket from a gap" {
	opar report --by time --bucket 1m --event cpu-clock night.opar | tr -s ' ' >rows
	grep -F '23:15:00 +01:00 60.0 s 1,200 0.20 ########## 50.0% calm' rows
	grep -E '23:16:00 .* 60.0 s .*\(no samples\)' rows
	grep -E '23:17:00 .*\(not recorded for 120 s\)' rows
	opar export -f json --bucket 1m night.opar >rows.json
	valid_json report.schema.json rows.json
	same "$(jq -c '[.periods[] | [.start[11:16], (.duration, .recorded, .total_weight[] | . / 1e9)]]' rows.json)" \
		'[["23:14",60,60,6,10],["23:15",60,60,12,10],["23:16",60,60,0,0],["23:17",120,0,0,0],["23:19",60,60,6,0]]'
	run -0 opar report --by time,object --bucket 1m night.opar
	contains "$output" libstorm
	run -1 opar report --bucket 1us night.opar
	contains "$output" "the limit is 100,000"
}

@test "a recording that is not selected lends no time, loss or name to the others" {
	{
		echo "host east - 0 0 0"
		echo "span - - 0 60000000000 40000"
		echo "span - - 0 60000000000 160000"
		fill calm 40 99
		fill calm 160 219
		echo "host west - 0 0 0"
		echo "span - - 0 300000000000 40000"
		echo "faults count app:a.c:main 1 1 50000"
		echo "lost - - 10 1000000000 90000"
	} | "$BUILD/tests/support/generate" script both.opar
	for east in --host=east --label=site=east --event=cpu-clock; do
		opar export -f json --bucket 1m "$east" both.opar >rows.json
		same "$(jq -c '[.duration / 1e9, .quality.lost, .periods[].recorded / 1e9]' rows.json)" \
			'[180,0,60,0,60]'
		lacks "$(opar report "$east" both.opar)" west
	done
	same "$(opar export -f json --host west both.opar | jq .quality.lost)" 10
}

@test "a label selects the samples that have it, though other inputs have it as recordings" {
	for site in east west; do
		{ echo "host $site - 0 0 0" && fill calm 0 9; } |
			"$BUILD/tests/support/generate" script $site.opar
	done
	opar export -f pprof -o east.pb.gz east.opar
	opar export -f openmetrics --label site=east east.pb.gz west.opar >gauges
	grep -q '^opar_samples{.*cpu-clock.* 100$' gauges
	same "$(opar export -f json --label site=east east.pb.gz west.opar | jq '.duration / 1e9')" 30
}

@test "diff compares two ranges of one input" {
	local calm=(--baseline-since '2023-11-14 23:14' --baseline-until 23:15)
	opar diff --absolute -f json --event cpu-clock "${calm[@]}" "${STORM[@]}" night.opar >diff.json
	jq -e '.events[0].functions[0] | .name == "storm" and .self.significant' diff.json
	opar export -f svg "${calm[@]}" "${STORM[@]}" --event cpu-clock night.opar >diff.svg
	run -1 cmp -s diff.svg <(opar export -f svg "${STORM[@]}" --event cpu-clock night.opar)
	run ! opar diff "${calm[@]}" night.opar
	contains "$output" "the two ranges overlap"
}

@test "merge keeps just what a selection shows, and nothing that only other times need" {
	local facts='[.start, .duration, .quality.lost, (.events[] | .samples, .weight), .functions]'
	opar merge "${STORM[@]}" -o storm.opar night.opar
	opar verify storm.opar
	same "$(opar export -f json storm.opar | jq -c "$facts")" \
		"$(opar export -f json "${STORM[@]}" night.opar | jq -c "$facts")"
	opar merge --since 2023-11-14T22:19Z -o calm.opar night.opar
	"$BUILD/tests/support/generate" dump calm.opar >rows
	grep -q libcalm rows
	lacks "$(<rows)" storm
}

@test "the audit of a part that is cut from a real recording is of that part" {
	need_profiling
	# shellcheck disable=SC2016
	opar record -o run.opar -- sh -c 'i=0; while [ $((i += 1)) -lt 200000 ]; do :; done
		date +%s.%N >middle; i=0; while [ $((i += 1)) -lt 200000 ]; do :; done'
	opar merge --since "@$(<middle)" -o half.opar run.opar
	opar export -f json run.opar >run.json
	opar export -f json half.opar >half.json
	jq -es 'map(.events[0].quality.audit.cpu_time) | (.[1].sampled / .[0].sampled) as $share |
		$share > 0.2 and $share < 0.8 and (.[1].counted / .[0].counted - $share | fabs) < 0.15' run.json half.json
}
