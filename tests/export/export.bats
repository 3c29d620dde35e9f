#!/usr/bin/env bats
# The exports for viewers, dashboards and databases. tests/consumers has their real readers.
load ../support/common

FORMATS=(pprof speedscope firefox callgrind cachegrind grafana openmetrics csv ndjson)

generate() {
	"$BUILD/tests/support/generate" random "$1" 300 "$2"
}

totals() {
	python3 "$BATS_TEST_DIRNAME/export_totals.py" "$@"
}

@test "every export has equal totals, whatever the archive and the selection" {
	local seed=0 options
	for options in 'weight --event cpu-clock' 'samples --event cpu-clock --samples' \
		'weight --event allocated --weight' 'weight --event cpu-clock --time 0.1-0.7 --label release=2' \
		'samples --event cpu-clock --samples --cpu 1-2 --ignore function1 --no-inlines' \
		'weight --event allocations'; do
		generate $((++seed)) "$seed.opar"
		# shellcheck disable=SC2086 # a list of options
		totals $options "$seed.opar"
	done
	# With one object, gmon can hold everything too.
	"$BUILD/tests/support/generate" service 3000 10 1 service.opar
	totals samples service.opar
	totals weight --weight service.opar
}

@test "more text than a writer holds at once is all written" {
	# 40 MB of names: past one gzip member of pprof, and past the stacks that are kept spelt.
	local name
	name=$(head -c 1000000 /dev/zero | tr '\0' x)
	{ echo 'main 1' && for i in $(seq 10 49); do echo "main;$name$i $i"; done; } >long.folded
	opar export -f pprof long.folded | opar export -f folded - | cmp - long.folded
	opar export -f csv long.folded | cut -d, -f9,14 | tr -d '"' | tr , ' ' | tail -n +2 | cmp - long.folded
}

@test "NDJSON follows its schema, in buckets of the wall clock" {
	generate 1 a.opar
	opar export -f ndjson a.opar >rows
	/usr/bin/python3 -c 'import json, jsonschema, sys
judge = jsonschema.Draft202012Validator(json.load(open(sys.argv[1])))
for line in sys.stdin: judge.validate(json.loads(line))' "$ROOT/schemas/row.schema.json" <rows
	same "$(opar export -f csv a.opar | head -1)" "$(head -1 rows | jq -r 'keys_unsorted | join(",")')"
	[[ $(jq -sc 'map(.time) | unique' rows) == '[null,"2023-11-14T22:13:20Z"]' ]]
	run -0 jq -sc 'map(.time) | unique' <(opar export -f ndjson --event cpu-clock --bucket 500ms a.opar)
	[[ $output == '["2023-11-14T22:13:20.000000000Z","2023-11-14T22:13:20.500000000Z"]' ]]
	run -2 opar export -f csv --bucket 0 a.opar
}

@test "a name is never a formula, and never ends its field or label" {
	printf '%s\n' '=cmd|"a",b 3' '@SUM(1);+x 2' 'a\"} 1 1' >names.folded
	run -0 opar export -f csv names.folded
	contains "$output" $',"\'=cmd|""a"",b","\'=cmd|""a"",b",'
	contains "$output" $',"\'@SUM(1);+x","\'+x",'
	contains "$(opar export -f grafana names.folded)" $'1,3,3,"\'=cmd|""a"",b"'
	contains "$(opar export -f openmetrics names.folded)" 'function="a\\\"} 1",'
}

@test "OpenMetrics has a bounded number of series, with labels of bounded length" {
	seq -f "$(printf 'x%.0s' {1..500})%g 1" 100 >long.folded
	opar export -f openmetrics --top 5 long.folded | grep '^opar_function_self_samples' >series
	[[ $(sort -u series | wc -l) == 6 ]]
	between "$(wc -L <series)" 200 320
	contains "$(tail -1 series)" 'function="[other]",object="",file=""} 95'
}

@test "a timeline of an untimed profile says so" {
	echo 'main;work 5' >untimed.folded
	generate 1 timed.opar
	for format in speedscope firefox; do
		run -0 --separate-stderr opar export -f $format untimed.folded
		# shellcheck disable=SC2154 # set by run
		contains "$stderr" 'has no timeline'
		contains "$output" '[no times]'
		run -0 opar export -f $format --event cpu-clock -o out timed.opar
		silent_on 'timeline'
	done
}

@test "arcs stay arcs in callgrind, and are never stacks elsewhere" {
	printf '%s\n' 'events: Ir' 'fl=a.c' 'fn=main' '1 10' 'cfn=work' 'calls=7 5' '2 90' 'fn=work' \
		'5 90' >arcs.callgrind
	run -0 --separate-stderr opar export -f ndjson arcs.callgrind
	contains "$stderr" 'not stacks'
	[[ $(jq -sc 'map([.stack, .weight]) | sort' <<<"$output") == '[["main",10],["work",90]]' ]]
	run -0 --separate-stderr opar export -f folded arcs.callgrind
	contains "$stderr" 'not stacks'
	opar export -f callgrind arcs.callgrind >again.callgrind
	[[ $(opar export -f json again.callgrind | jq -c '.calls | map([.calls, .total])') == '[[7,[90]]]' ]]
}

@test "negative amounts are refused by the formats that cannot hold them" {
	# A pprof profile with one sample, of -5.
	printf '\x0a\x04\x08\x01\x10\x01\x12\x0b\x10\xfb\xff\xff\xff\xff\xff\xff\xff\xff\x01\x32\x00\x32\x01n' |
		gzip >negative.pb.gz
	for format in speedscope firefox callgrind cachegrind grafana; do
		run -1 opar export -f $format --weight -o out negative.pb.gz
		contains "$output" 'negative amounts'
		[[ ! -e out ]]
	done
	[[ $(opar export -f ndjson negative.pb.gz | jq .weight) == -5 ]]
}

@test "a bad archive is named, the rest go through, and an empty selection is no error" {
	generate 1 good.opar
	head -c 300 /dev/zero >bad.opar
	for format in "${FORMATS[@]}"; do
		run -1 opar export -f "$format" -o out bad.opar good.opar
		contains "$output" bad.opar
		opar export -f "$format" -o alone good.opar
		[[ $format == openmetrics ]] && sed -i '/^opar_complete/s/1$/0/' alone
		cmp out alone
		opar export -f "$format" -o out --host nowhere good.opar
	done
}

@test "the greatest total, in a recording of no length, is exact in every format" {
	local most=9223372036854775807 large=9223372036854775800 format
	printf '%s\n' "main;large $large" 'main;small 7' >in.folded
	for format in xml json callgrind cachegrind grafana openmetrics speedscope html; do
		opar export -f $format -o out in.folded
		grep -qw $most out
	done
	for format in folded csv ndjson firefox; do
		opar export -f $format in.folded | grep -qw $large
	done
	opar export -f pprof in.folded | opar export -f folded --weight - | cmp - in.folded
	contains "$(opar export -f svg in.folded)" "9,223,372,036,854,775,807 samples, 100.00%"
	contains "$(opar diff --absolute in.folded in.folded)" "from 9,223,372,036,854,775,807 to"
}
