#!/usr/bin/env bats
# opar report, info and the JSON and folded exports, on profiles whose numbers are known.
load ../support/common

setup() {
	common_setup
	cat >known.folded <<-'END'
		main;parse;read 10
		main;parse;parse;scan 30
		main;draw;scan 20
		main;draw 35
		main 5
	END
	"$BUILD/tests/support/generate" random 7 200 odd.opar
}

# The report's rows, with single spaces.
rows() {
	opar report "$@" | sed '1,/^$/d' | tail -n +2 | tr -s ' ' | sed 's/^ //'
}

@test "self and total, with recursion counted once" {
	[ "$(rows known.folded)" = "50.00% 50.00% 50 scan
35.00% 55.00% 35 draw
10.00% 10.00% 10 read
5.00% 100.00% 5 main
0.00% 40.00% 0 parse" ]
}

@test "sorting, the threshold and the limit" {
	names() { rows known.folded "$@" | awk '/%/ { print $4 }' | xargs; }
	[ "$(names --sort total)" = "main draw scan parse read" ]
	[ "$(names --sort name --reverse)" = "scan read parse main draw" ]
	[ "$(names --threshold 10%)" = "scan draw read" ]
	[ "$(names -n 1)" = scan ]
	contains "$(rows known.folded -n 1)" "4 more rows"
	contains "$(rows known.folded -n 4)" "1 more row;"
}

@test "callers and callees" {
	[ "$(rows --callers scan known.folded)" = "50.00% 50.00% 50 scan
30.00% 30 called by parse
20.00% 20 called by draw" ]
	[ "$(rows --callees parse known.folded)" = "0.00% 40.00% 40 parse
30.00% 30 calls parse
30.00% 30 calls scan
10.00% 10 calls read" ]
	[ "$(rows --call-graph known.folded | grep -c 'called by')" = 6 ]
}

@test "trees in both directions" {
	[ "$(rows --tree top-down --threshold 15 known.folded | head -n -1)" = "100.00% 5.00% 100 + main
55.00% 35.00% 55 + draw
20.00% 20.00% 20 scan
40.00% 0.00% 40 + parse
30.00% 0.00% 30 parse
30.00% 30.00% 30 scan" ]
	[ "$(rows --tree bottom-up known.folded | head -n 5)" = "50.00% 50 + scan
30.00% 30 + parse
30.00% 30 parse
30.00% 30 main
20.00% 20 + draw" ]
}

@test "focus, ignore and function" {
	[ "$(opar export -f folded --focus '^pa' --ignore 'r..d' known.folded)" = "main;parse;parse;scan 30" ]
	[ "$(opar export -f folded known.folded --function read --function 'dr*' | wc -l)" = 3 ]
}

@test "a name without parameters selects the overloads, and not the lambdas in them" {
	printf '%s\n' 'f(std::string) const 1' 'f(int) 2' 'f(int)::{lambda()#1}::operator()() 4' 'fg() 8' >c.folded
	[ "$(opar export -f json --function f c.folded | jq '.events[0].samples')" = 3 ]
}

@test "functions of one name in one object are told apart by their files" {
	printf '%s\n' '# callgrind format' 'events: Ir' fl=a.c fn=init '1 3' fl=b.c fn=init '1 2' fn=main '1 1' >c.out
	[ "$(rows c.out | cut -d ' ' -f 3-)" = "init (a.c)
init (b.c)
main" ]
}

@test "arcs give a call graph and totals, and no tree" {
	cat >callgrind.out <<-'END'
		# callgrind format
		events: Ir
		fn=main
		1 10
		cfn=even
		calls=1 1
		1 90
		fn=even
		1 20
		cfn=odd
		calls=5 1
		1 200
		fn=odd
		1 30
		cfn=even
		calls=4 1
		1 150
		cfn=leaf
		calls=7 1
		1 40
		fn=leaf
		1 40
	END
	[ "$(rows --sort total callgrind.out | cut -d ' ' -f 2,4 | xargs)" = "100.00% main 70.00% odd 40.00% leaf 20.00% even" ]
	contains "$(rows --callers leaf callgrind.out)" "40.00% 40 7 called by odd"
	run -1 opar report --tree top-down callgrind.out
	contains "$output" "arcs, not stacks"
	lacks "$(opar export --format folded callgrind.out)" "main;"
}

@test "every key, alone and with others, shares out all the samples" {
	all=$(opar export --format json --event cpu-clock odd.opar | jq '.events[0].samples')
	for keys in function line file object address thread process cpu host host,thread,line; do
		sum=$(rows --by $keys --event cpu-clock odd.opar | tr -d , |
			awk '{ sum += $2 ~ /%/ ? $3 : $2 } END { print sum }')
		same "$sum" "$all"
	done
}

@test "filters on processes, threads, hosts, objects and labels agree with the JSON's tables" {
	opar export --format json odd.opar >all.json
	selected() { opar export --format json "$@" odd.opar | jq '.events[0].samples'; }
	same "$(selected --process 1)" "$(jq '.threads[] | select(.pid == 1) | .self[0]' all.json)"
	same "$(selected --thread 0)" "$(jq '.threads[] | select(.tid == 0) | .self[0]' all.json)"
	object=$(jq -r '.objects[0].name' all.json)
	same "$(selected --object "${object##*/}")" "$(jq '.objects[0].self[0]' all.json)"
	same "$(selected --host "$(jq -r '.sources[1].host' all.json)")" "$(selected --label release=2)"
	between "$(selected --label release=2 --label kind=odd)" 1 $(($(selected --label release=2) - 1))
}

@test "events stand side by side" {
	run -0 opar report -n 1 odd.opar
	[[ $output =~ cpu-clock\ +allocations\ +allocated ]]
}

@test "JSON validates, and its tables add up" {
	opar export --format json odd.opar >report.json
	valid_json report.schema.json report.json
	for table in objects functions lines threads; do
		jq -e "[.events[].weight] == ([.${table}[].self_weight] | transpose | map(add))" report.json
	done
	opar info --json odd.opar >info.json
	valid_json info.schema.json info.json
}

@test "hostile names come through every format as valid text" {
	for format in $(formats_of_any_event); do
		[[ $format == gmon || $format == pprof ]] || opar export --format "$format" odd.opar
	done >all
	{ opar report --by thread,line,object odd.opar && opar report --call-graph odd.opar && opar info odd.opar; } >>all
	iconv -f UTF-8 -t UTF-8 all >/dev/null
	run -1 grep -P '[\x00-\x08\x0b\x0c\x0e-\x1f]' all
	contains "$(opar report odd.opar)" '\x1b[31m'
	run -1 grep -v ' [0-9]*$' <(opar export --format folded odd.opar 2>/dev/null)
}

@test "a report fits its terminal" {
	printf 'main;%0300d 1\n' 0 >>known.folded
	script -qec 'stty cols 50; NO_COLOR=1 opar report known.folded; NO_COLOR=1 opar report --tree top-down known.folded' /dev/null |
		tr -d '\r' >screen
	between "$(wc -L <screen)" 40 50
	contains "$(cat screen)" "000.."
}

@test "a filter that matches nothing says so" {
	run -0 opar report --process nobody odd.opar
	contains "$output" "no sample matches --process nobody"
	run -1 opar report --event cycles odd.opar
	contains "$output" "cpu-clock, allocations, allocated"
	run -1 opar report --callers prase known.folded
	contains "$output" "no function 'prase'"
	run -1 opar report --callers scann known.folded
	contains "$output" "did you mean scan"
}

@test "bad usage is status 2" {
	for words in "" repotr "report --by colour" "report --time 5-1" "report --cpu x" "report --focus (" \
		"report --tree top-down --by line" export "export --format doc" import; do
		# shellcheck disable=SC2086 # several words
		run -2 opar $words
	done
	run -2 opar report --focus $'\377'
	contains "$output" "not UTF-8"
	run -2 opar reprt
	contains "$output" "did you mean report"
}
