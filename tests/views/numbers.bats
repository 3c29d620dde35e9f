#!/usr/bin/env bats
# Ranges of time, weights, namesakes and sums, on archives whose right values are known.
load ../support/common

# Usage: script ARCHIVE LINE...     See tests/support/generate.c for the lines.
script() {
	printf '%s\n' "${@:2}" | "$BUILD/tests/support/generate" script "$1"
}

# A wait from 2 s to 27 s, and one of 1 s at 14.5 s.
waits() {
	script waits.opar 'off-cpu nanoseconds app:a.c:long 1 25000000000 2000' \
		'off-cpu nanoseconds app:a.c:short 1 1000000000 14500' 'lost - - 100 10000000000 5000'
}

# Usage: helpers ARCHIVE OBJECT:FILE=SAMPLES...
helpers() {
	local each lines=()
	for each in "${@:2}"; do
		lines+=("clock count app:main.c:main;${each%=*}:helper ${each#*=} ${each#*=} 0")
	done
	script "$1" "${lines[@]}"
}

# Prints the place and the samples of each row of `helper` in the diff of a.opar and b.opar.
compared() {
	opar diff -f json a.opar b.opar | jq -r '[.events[0].functions[] | select(.name == "helper") |
		"\(.place // "-") \(.self.before_samples) \(.self.after_samples)"] | sort | join("; ")'
}

@test "waits and gaps are clipped to the range in every output" {
	waits
	[[ $(opar export -f folded --time 10-15 waits.opar) == $'long 5000000000\nshort 500000000' ]]
	[[ $(opar export -f folded --time 10-12 --time 11-13 --time 26- waits.opar) == 'long 4000000000' ]]
	[[ $(opar export -f folded --samples --time 10-15 waits.opar) == 'short 1' ]]
	python3 "$ROOT/tests/export/export_totals.py" weight --time 10-15 --time 20-21 waits.opar
	contains "$(opar report --time 10-15 waits.opar)" '90.91%'
	contains "$(opar annotate --time 10-15 waits.opar)" '90.91% (5.00 s) self'
	opar diff -f json --time 10-15 waits.opar waits.opar | jq -e '.events[0].overall.after == 5.5e9'
	opar export -f json --time 10-20 waits.opar | jq -e '.quality.lost == 50'
	opar export -f json --time 20- waits.opar | jq -e '.quality.lost == 0'
}

@test "start and duration are those of the range, as far as it was recorded" {
	waits
	contains "$(opar report --time 10-15 waits.opar)" 'at 2023-11-14T22:13:30Z for 5.00 s'
	run -0 opar export -f openmetrics --time 10-15 waits.opar
	contains "$output" $'\nopar_start_time_seconds 1700000010.000\n'
	contains "$output" $'\nopar_duration_seconds 5.000\n'
	opar export -f json --time 28-99 waits.opar | jq -e '.duration == 2e9 and .start == "2023-11-14T22:13:48Z"'
	opar export -f json --time 1-2 --time 4-6 waits.opar | jq -e '.duration == 3e9'
	opar export -f pprof --time 10-15 waits.opar | opar export -f json - |
		jq -e '.duration == 5e9 and .sources[0].start == "2023-11-14T22:13:30Z"'
	opar export -f firefox --time 10-15 waits.opar | jq -e '.meta.startTime == 1700000010000 and
		(.threads[0].samples | .time == [0, 4500] and .weight == [5000, 500])'
}

@test "a wait is spread over the buckets that it lasts" {
	waits
	opar export -f ndjson --function long waits.opar |
		jq -se 'map([.time[17:19], .samples, .weight / 1e9]) == [["20", 1, 8], ["30", 0, 10], ["40", 0, 7]]'
	opar export -f ndjson --function long --time 9-11 waits.opar | jq -se 'map(.weight) == [1e9, 1e9]'
	script endless.opar 'off-cpu nanoseconds app:a.c:long 1 1000000000000000000 0'
	run -1 opar export -f csv endless.opar
	contains "$output" 'longer --bucket'
}

@test "opreport's shares follow weight, in samples of the mean weight" {
	script a.opar 'cycles count app:a.c:start 8 4000000000 0' \
		'cycles count app:a.c:work 2 36000000000 2'
	run -0 opreport -ln archive:a.opar
	[[ $(awk '{ print $1, $2, $NF }' <<<"$output") == $'9 90.0000 work\n1 10.0000 start' ]]
	run -0 opreport -X archive:a.opar
	contains "$output" 'setupcount="4000000000"'
	contains "$output" '<count>9</count>'
}

@test "a row's one number follows weight, and each format names its unit" {
	script a.opar 'cycles count app:a.c:start 1 1 0' 'cycles count app:a.c:start 1 9 1' \
		'cycles count app:a.c:work 1 999990 2' 'clock nanoseconds app:a.c:work 3 3000 2'
	[[ $(opar export -f folded --event cycles a.opar) == $'start 10\nwork 999990' ]]
	[[ $(opar export -f folded --event cycles --samples a.opar) == $'start 2\nwork 1' ]]
	[[ $(opar export -f folded --event cycles --function work a.opar) == 'work 999990' ]]
	[[ $(opar export -f folded --event clock a.opar) == 'work 3' ]]
	contains "$(opar export -f svg --event cycles a.opar)" 'work (999,990, 100.00%)'
	contains "$(opar export -f svg --event cycles --samples a.opar)" 'work (1 sample, 33.33%)'
	for format in callgrind cachegrind; do
		opar export -f $format -o out a.opar
		grep -x 'summary: 1000000 3' out
		grep '^desc: cycles: given in events,' out
		grep '^desc: clock: given in samples,' out
		opar export -f json out | jq -e '[.events[].weight] == [1000000, 3]'
	done
	opar export -f xml -o out.xml a.opar
	[[ $(xmllint --xpath '//eventsetup/@setupcount' out.xml | xargs) == 'setupcount=1 setupcount=1000' ]]
	[[ $(xmllint --xpath '//binary/count/text()' out.xml | xargs) == '1000000 3' ]]
	# The histogram's unit, and its first and last bins. The lighter function keeps a count.
	opar export -f gmon --event cycles -o gmon.out a.opar
	[[ $(head -c 60 gmon.out | tail -c 15 | tr -d '\0') == 'cycles*1e2' ]]
	[[ $(od -An -v -tu2 -j61 gmon.out | xargs) == '1 '*' 10000' ]]
	opar export -f firefox a.opar | jq -e '[.threads[] | .name, .samples.weight] ==
		["all (cycles) [counts are cycles]", [1, 9, 999990], "all (clock)", [3]]'
	waits
	opar export -f speedscope waits.opar | jq -e '.profiles[0] | .unit == "nanoseconds" and .endValue == 26e9'
	opar export -f speedscope --samples waits.opar | jq -e '.profiles[0] | .unit == "none" and .endValue == 2'
}

@test "a swap between static namesakes is a change, across paths" {
	helpers a.opar /old/app:/old/a.c=1000 /old/app:/old/b.c=100
	helpers b.opar /new/app2:./a.c=100 /new/app2:./b.c=1000
	[[ $(compared) == 'a.c 1000 100; b.c 100 1000' ]]
	run -3 opar diff --fail-above 50 a.opar b.opar
	contains "$output" 'helper (b.c) grew by 81.82%'
	grep -E '\-81.82 \* .* helper \(a.c\)$' <<<"$output"
	opar diff -f json a.opar b.opar >diff.json
	valid_json diff.schema.json diff.json
	opar diff -f xml a.opar b.opar >diff.xml
	xmllint --noout --schema "$ROOT/schemas/diff.xsd" diff.xml
	[[ $(xmllint --xpath 'string(//function[1]/@place)' diff.xml) == b.c ]]
	contains "$(opar export -f svg --baseline a.opar b.opar)" 'helper (b.c) (1,000 samples, 90.91%; 9.09% before)'
	run -0 opar export -f html --baseline a.opar b.opar
	contains "$output" '["helper (a.c)",'
	contains "$output" '["helper (b.c)",'
}

@test "namesakes are told apart by as little as it takes, and joined where nothing does" {
	local case before after wanted
	for case in \
		'app:/x/net/u.c=1 app:/x/disk/u.c=2|app:/y/net/u.c=3 app:/y/disk/u.c=4|disk/u.c 2 4; net/u.c 1 3' \
		'/x/liba.so:=1 /x/libb.so:=2|/y/liba.so:=3 /y/libb.so:=4|liba.so 1 3; libb.so 2 4' \
		'one:/x/1/m.c=1 two:/x/2/m.c=2|one:/y/1/m.c=3 two:/y/2/m.c=4|m.c in one 1 3; m.c in two 2 4' \
		'one:/x/h.h=1 two:/x/h.h=2|one:/y/h.h=4|- 3 4' \
		'/x/app:/x/a.c=1 /y/app:/y/a.c=2|/z/app:/z/a.c=4|- 3 4' \
		'libz.so.1:=1|libz.so.2:=2|- 1 2' \
		'app:=3|app:a.c=1 app:b.c=2|- 3 3' \
		'app:a.c=1 app:b.c=2|app:a.c=3|a.c 1 3; b.c 2 0' \
		'app:a.c=1 app:old.c=2|app:a.c=3 app:new.c=4|a.c 1 3; new.c or old.c 2 4' \
		'app:old.c=2|app:new.c=4|new.c or old.c 2 4'; do
		IFS='|' read -r before after wanted <<<"$case"
		# shellcheck disable=SC2086 # lists
		helpers a.opar $before && helpers b.opar $after
		diff <(compared) - <<<"$wanted"
	done
}

@test "static namesakes stay apart in tables, trees and flame graphs" {
	helpers a.opar app:/x/net/u.c=1 app:/x/disk/u.c=2
	[[ $(opar export -f folded a.opar) == $'main;helper (disk/u.c) 2\nmain;helper (net/u.c) 1' ]]
	contains "$(opar report a.opar)" 'helper (net/u.c)'
	contains "$(opar report --tree bottom-up a.opar)" 'helper (net/u.c)'
	script b.opar 'clock count app:a.c:a;app:a.c:helper 1 1 0' 'clock count app:b.c:b;app:b.c:helper 2 2 0'
	[[ $(opar export -f folded b.opar) == $'a;helper 1\nb;helper 2' ]]
	[[ $(opar export -f folded --inverted b.opar) == $'helper (b.c);b 2\nhelper (a.c);a 1' ]]
}

@test "sums past 2^63 are refused, within an archive and across inputs" {
	local half=5000000000000000000 command
	script one.opar "a count app:a.c:f 1 $half 0"
	script two.opar "a count app:a.c:g 1 $half 1"
	script both.opar "a count app:a.c:f 1 $half 0" "a count app:a.c:g 1 $half 1"
	script signs.opar "a count app:a.c:f 1 $half 0" "a count app:a.c:g 1 -$half 1" "a count app:a.c:f 1 $half 2"
	script counts.opar "a count app:a.c:f $half 1 0" "a count app:a.c:g $half 1 1"
	script gaps.opar "lost - - $half 0 0" "lost - - $half 0 1"
	echo "main $half" >in.folded
	printf '%s\n' 'events: Ir' 'fn=main' "1 $half" 'cfn=f' 'calls=1 5' "2 $half" >arcs.out
	for command in report\ {both,signs,counts,gaps}.opar 'report arcs.out' 'report in.folded in.folded' \
		'info both.opar' 'diff one.opar both.opar' 'merge -o merged.opar one.opar two.opar'; do
		# shellcheck disable=SC2086 # a command line
		run -1 opar $command
		contains "$output" 'limit of 2^63'
	done
	run -1 --separate-stderr opar export -f folded --weight one.opar two.opar
	# shellcheck disable=SC2154 # set by run
	contains "$stderr" 'two.opar: its amounts and those of the inputs before it'
	[[ $output == "f $half" ]]
	# Each event has a sum of its own.
	script apart.opar "a count app:a.c:f 1 $half 0" "b count app:a.c:f 1 $half 0"
	contains "$(opar export -f callgrind --weight apart.opar)" "summary: $half $half"
}

@test "another tool's recording keeps its id when it is rewritten" {
	local ids=() archive
	waits
	script other.opar 'off-cpu nanoseconds app:a.c:long 1 5 2000'
	opar slim -o slim.opar waits.opar
	echo 'main 1' >undated.folded
	for archive in waits.opar slim.opar other.opar undated.folded; do
		ids+=("$(opar export -f ndjson $archive | jq -rs '.[0].recording')")
	done
	[[ ${ids[0]} && ${ids[0]} == "${ids[1]}" && ${ids[0]} != "${ids[2]}" && ! ${ids[3]} ]]
}
