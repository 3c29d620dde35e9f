#!/usr/bin/env bats
# The readers on files as users save them, on cut and damaged ones, and on each format's corners.
load ../support/common
load common

SEEDS=$BATS_TEST_DIRNAME/../fuzz/seeds
FOLDED=$SEEDS/import_folded/plain
STAP=$SEEDS/import_systemtap/counted
CALLGRIND=$SEEDS/import_callgrind/calls
MASSIF=$SEEDS/import_massif/peak
XML=$SEEDS/import_valgrind_xml/leak
GCOV=$SEEDS/import_gcov/lines

@test "text reads the same with CRLF, a byte-order mark, blank lines or as UTF-16" {
	for file in "$FOLDED" "$STAP" "$CALLGRIND" "$MASSIF" "$XML" "$GCOV"; do
		wanted=$(stacks "$file")
		{ printf '\xef\xbb\xbf\r\n' && sed 's/$/\r\n \r/' "$file"; } >windows
		same "$(stacks windows)" "$wanted"
		iconv -t UTF-16 "$file" >wide
		same "$(stacks wide)" "$wanted"
		head -c -1 "$file" >unterminated
		same "$(stacks unterminated)" "$wanted"
	done
}

@test "folded: names stay as they are" {
	same "$(stacks "$FOLDED")" "$(LC_ALL=C sort "$FOLDED")"
	printf '_Z3foov;bar.part.0;worker 1 4\n' >in
	same "$(stacks in --counts=one)" "$(<in)"
}

@test "folded: fractions and two columns are read with a warning" {
	printf 'a;b 1.5\na 0.25\n' >in
	same "$(total in samples)" 1750
	contains "$(opar import -o out.opar in 2>&1)" thousandths
	printf 'a;b 1 10\na;c 2 20\na 3 30\n' >in
	same "$(total in samples) $(total in baseline)" "60 6"
	same "$(total "$SEEDS/import_folded/difference" baseline)" 6250
}

@test "folded: two numbers are read by the file's evidence, or by --counts" {
	printf 'main;a 10 20\nmain;b 5 7\n' >in
	refused in ambiguous --counts=one --counts=two
	same "$(stacks in --counts=two) $(total in baseline --counts=two)" $'main;a 20\nmain;b 7 15'
	same "$(stacks in --counts=one)" "$(<in)"
	for command in report info "diff in" "import -o out.opar" "merge -o out.opar"; do
		# shellcheck disable=SC2086 # a command and its arguments
		opar $command --counts=two in >/dev/null
	done
	contains "$("$BUILD/opreport" -l --counts=one archive:in)" "a 10"

	printf 'main;worker %s\n' '1 100' '2 200' '3 300' >in
	same "$(stacks in)" "$(<in)"
	printf 'main;job 1 5\nmain;job 1;step 2 7\n' >in
	same "$(stacks in)" "$(<in)"
	printf 'main 10 20\nmain;b 5 7\n' >in
	same "$(stacks in)" $'main 20\nmain;b 7'
	printf 'main;a 10 20\nmain;b 5 0\n' >in
	same "$(total in baseline)" 15
	printf 'main 3;%s\n' 'a 1 10' 'b 2 20' 'c 3 30' >in
	refused in ambiguous

	printf 'main;worker 1 100\nmain 5\n' >in
	run -0 opar import -o out.opar in
	silent_on warning
	run -1 opar report --counts=two in
	contains "$output" "line 2: it does not end in two counts"
}

@test "folded: a difference that is cut in its last line keeps its two columns" {
	printf 'main;%s\n' 'a 1 10' 'b 2 20' 'c 3 30' 'd 4 40' >in
	import_cut in -4
	same "$(stacks cut.opar)" $'main;a 10\nmain;b 20\nmain;c 30'
}

@test "counts may have an exponent" {
	printf '%s\n' 'a 2.5e+06' 'b 1E3' 'c 120e-1' 'd 9.007199254740993e15' 'e 0e0' >in
	same "$(stacks in | head -4 | xargs)" "a 2500000 b 1000 c 12 d 9007199254740993"
	printf '%s\n' 'a 2.5e-08' 'b 0.29999999999999999' >in
	same "$(stacks in | xargs)" "a 25 b 300000000"
	printf '%s\n' 'a 1' 'b 1e19' >in
	refused in "line 2" "2^63"
	sed 's/"count": 30/"count": 2.5e+06/' "$GCOV" >in
	same "$(total in executions)" $(($(total "$GCOV" executions) - 30 + 2500000))
	contains "$(opar report in 2>&1)" "six digits"
	damaged "$GCOV" 's/"count": 30/"count": 2.5/' gcov count
}

@test "folded: a first stack may be longer than what is read to recognize the format" {
	{ seq -f 'function_%g' -s ';' 3000 | tr -d '\n' && echo ' 4'; } >in
	same "$(total in samples)" 4
	{ seq -s ';' 17000 | tr -d '\n' && echo ' 4'; } >deep
	refused deep folded "line 1" "limit of 16384"
}

@test "systemtap: every form of frame is read" {
	same "$(stacks "$STAP")" "main;[unnamed in libz.so.1] 2
main;app::load();fs_read;[inexact callers];do_read 7"
	run -0 opar import -o out.opar "$STAP"
	contains "$output" "skipped 1 lines"
}

@test "systemtap: counts may come first, or not at all" {
	leaf=' 0x10 : leaf+0x0/0x20 [kernel]' root=' 0x44 : root+0x4/0x20 [kernel]'
	printf '%s\n' 3 "$leaf" "$root" 4 "$root" >in
	same "$(stacks in)" $'root 4\nroot;leaf 3'
	printf '%s\n' "$leaf" "$root" "$leaf" "$root" '' "$root" >in
	same "$(stacks in)" $'root 1\nroot;leaf 2'
}

@test "systemtap: a total is not a count, and counts at both ends need one or --counts" {
	a='a+0x1 [kernel]' b='b+0x1 [kernel]'
	for lines in "3,$a,4,$b,7" "$a,3,$b,4,7" "7,$a,3,$b,4" "7,3,$a,4,$b" "$a,3,$b,4,90"; do
		tr , '\n' <<<"$lines" >in
		same "$(stacks in | xargs) $(total in samples)" "a 3 b 4 7"
		contains "$(opar import -o out.opar in 2>&1)" "taken for a total"
	done
	printf '%s\n' 3 "$a" 4 "$b" 5 >in
	refused in ambiguous "line 5" --counts=before --counts=after
	same "$(stacks in --counts=before | grep '^[ab]' | xargs)" "a 3 b 4"
	same "$(stacks in --counts=after | grep '^[ab]' | xargs)" "a 4 b 5"
	same "$(total in samples --counts=before) $(total in samples --counts=after)" "12 12"
	run -1 opar report --counts=before "$STAP"
	contains "$output" "no count before it"
}

@test "callgrind: objects and files may have numbers without names" {
	printf '%s\n' 'events: Ir' 'ob=(1) ' 'fl=(1) ' 'fn=(1) f' '1 5' 'ob=(2)' 'fn=(1)' '1 7' >in
	same "$(opar export --format json in | jq -r '[.objects[].name] | sort | join(",")')" \
		"[object 1],[object 2]"
	same "$(cost in Ir f)" 12
}

@test "callgrind: inlined lines stay with their function, and arcs keep calls and costs" {
	same "$(cost "$CALLGRIND" Ir main)" 7
	same "$(opar export --format json "$CALLGRIND" |
		jq '.functions[] | select(.name == "main") | .total_weight[0]')" 37
	same "$(arc "$CALLGRIND" main '(anonymous namespace)::work(int, char)')" "3 30"
	same "$(cost "$CALLGRIND" Dr '(anonymous namespace)::work(int, char)')" 4
	contains "$(opar report --by line "$CALLGRIND")" "inline.h:30"
	sed 's/^totals: 37/totals: 38/' "$CALLGRIND" >in
	contains "$(opar import -o out.opar in 2>&1)" "add up to 37"
}

@test "massif: snapshots of one millisecond stay apart, and a time range has its own peak" {
	same "$(total "$MASSIF" heap-total)" 100
	same "$(stacks "$MASSIF" --event heap)" $'app;[below threshold] 10\napp;main;grow(int, char) 90'
	same "$(stacks "$MASSIF" --event heap --time 1-)" "app;main 40"
}

# Usage: snapshot TIME HEAP EXTRA STACKS [FUNCTION]. With a function, it has a tree.
snapshot() {
	printf 'snapshot=%s\ntime=%s\nmem_heap_B=%s\nmem_heap_extra_B=%s\nmem_stacks_B=%s\n' "$1" "${@:1:4}"
	[[ ${5-} ]] || echo heap_tree=empty
	[[ ! ${5-} ]] || printf 'heap_tree=detailed\nn1: %s etc.\n n0: %s 0x1: %s (a.c:1)\n' "$2" "$2" "$5"
}

@test "massif: the peak is that of heap, overhead and stacks together" {
	{ echo 'time_unit: i' && snapshot 1 900 8 10 early && snapshot 2 100 8 5000 deep; } >in
	snapshot 3 500 400 0 late >>in
	same "$(stacks in | xargs)" "[heap overhead] 8 [stacks] 5000 deep 100"
	same "$(opar export --format json in | jq -r '.events[] | .name, .weight' | xargs)" \
		"memory 5108 heap 100 memory-total 5108 heap-total 100 heap-extra 8 stacks 5000"
	lacks "$(opar report in 2>&1)" "no tree"
	same "$(opar report in | grep ' deep' | xargs)" "1.96% 1.96% 100 B 100 B 0 B 0 B 0 B 0 B deep"

	snapshot 4 7000 0 0 >>in
	same "$(total in memory) $(total in memory-total)" "5108 7000"
	contains "$(opar report in 2>&1)" "no tree at the peak of 7000 bytes"
	{ echo 'time_unit: i' && snapshot 1 900 8 0; } >in
	same "$(stacks in | xargs)" "[heap overhead] 8 [heap] 900"
}

@test "a well-known format that is not read is named, with a way out" {
	while IFS='|' read -r start name way; do
		printf '%b' "$start" >in
		refused in "$name" "does not read" "$way"
	done <<'END'
\0\0\0\0\0\0\0\0\03\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\020\047|legacy pprof|pprof -proto
\0\0\0\0\0\0\0\03\0\0\0\0\0\0\047\020|legacy pprof|pprof -proto
heap profile:   1:   64 [   2:  128] @ heapprofile\n|legacy pprof|pprof -proto
goroutine profile: total 4\n|legacy pprof|pprof -proto
--- contention:\ncycles/second=1000\n|legacy pprof|pprof -proto
heap_v2/524288\n  t*: 1: 8 [0: 0]\n|jemalloc|jeprof
v 10400 3\nX ./app\n|heaptrack|heaptrack_print
my app  4711 [002] 123.456789:     250000 cpu-clock: \n\t1139 f+0x4 (/app)\n|perf script|perf.data
# To display\n#\n# Samples: 4K of event 'cycles'\n|perf report|perf.data
DTiJ\01\0\0\0|jitdump|perf.data
Attaching 2 probes...\n\n@[\n  f+1\n]: 3\n|bpftrace|stackcollapse
FLR\0\0\02\0\01|Flight Recorder|jfrconv
\0373\0251\03\0372\01~|cProfile|pyprof2calltree
NYTProf 5 0\n#Perl|NYTProf|nytprofcalls
go 1.19 trace\0\0\0|Go execution trace|go tool trace
{"nodes":[{"id":1}]}|V8|opar record
{"$schema":"https://www.speedscope.app/file-format-schema.json"}|speedscope|folded
{"meta":{"version":27}}|Firefox|folded
{"traceEvents":[]}|Chrome|folded
{"dhatFileVersion":2\n|DHAT|massif
==12== Memcheck, a memory error detector\n|Valgrind's log|--xml=yes
Flat profile:\n\nEach|gprof|--program
adcg*22B\01\02\03\04\0\0\0\0241|gcov|--json-format
TN:\nSF:/a.c\nDA:1,1\n|lcov|--json-format
\0201rforpl\0377|LLVM|--coverage
END
	refused "$OPAR" "a program" "opar record"
	for name in 'v 10400' 'heap profile' 'gcda_write;f' 'FLR' 'SF:x' 'app 12;1.234567: f'; do
		printf '%s 3\nmain 5\n' "$name" >in
		same "$(total in samples)" 8
	done
}

@test "pprof: a cut that could not be seen is pointed out" {
	type='\012\002\010\001' strings='\062\000\062\001n' sample='\022\002\020\005'
	printf '%b' "$type$strings$sample" >in
	contains "$(opar import -o out.opar in 2>&1)" "if it was cut"
	printf '%b' "$type$sample$strings" >in
	run -0 opar import -o out.opar in
	silent_on "cut"
}

@test "names that collide in a hash without a key take no longer than others" {
	python3 -c 'for i in range(1 << 16):
	print("main;" + "".join(("Ez", "FY")[i >> bit & 1] for bit in range(16)), 1)' >in
	(ulimit -t 8 && opar export --format folded in >out)
	same "$(wc -l <out)" 65536
	opar export --format folded in | cmp - out
}

@test "valgrind XML: a repeated leak search counts once" {
	{ head -8 "$XML" && tail -n +4 "$XML"; } >in
	same "$(total in leaked-bytes) $(total in errors)" "1016 4"
}

@test "valgrind XML: no entity is loaded" {
	echo classified >secret.txt
	sed -e "1a <!DOCTYPE valgrindoutput [<!ENTITY name SYSTEM \"file://$PWD/secret.txt\">]>" \
		-e 's/>main</>\&name;</' "$XML" >in
	refused in valgrind-xml "line 9" "never loaded"
	echo '<!ENTITY name "classified">' >outside.dtd
	sed -e "1a <!DOCTYPE valgrindoutput SYSTEM \"$PWD/outside.dtd\">" \
		-e 's/>main</>\&name;</' "$XML" >in
	refused in valgrind-xml "never loaded"
}

@test "pprof: inlining, labels and the frames that a profile asks to drop" {
	same "$(stacks "$SEEDS/import_pprof/pruned")" "main;inlined 72"
	same "$(total "$SEEDS/import_pprof/pruned" space --label tenant=blue)" 64
}

@test "gmon: a 32-bit big-endian file, with a bin that two functions share" {
	printf '00001000 T first\n         U puts\n00001006 t second\n' >syms
	opar import -o out.opar --symbols syms "$SEEDS/import_gmon/big_endian"
	same "$(stacks out.opar --event ticks)" $'first 5\nsecond 7'
	same "$(cost out.opar calls second) $(cost out.opar executions second)" "9 6"
}

@test "sysprof: a map's build ID is kept" {
	same "$(opar export --format json "$SEEDS/import_sysprof/small" |
		jq -r '.objects[] | select(.name == "/srv/app") | .build_id')" c561f3
}

@test "sysprof: a map keeps what a later one leaves of it, and the kernel's names end with its code" {
	same "$(stacks "$SEEDS/import_sysprof/named" --event samples)" "app;[unknown];[unnamed in kernel] 1
app;saved;[unnamed in anon];[unnamed in app];do_read 1
app;script 1"
}

@test "a cut file gives what is whole and a warning" {
	import_cut "$FOLDED" -6
	same "$(total cut.opar samples)" 15
	import_cut "$STAP" -3
	same "$(total cut.opar samples)" 7
	import_cut "$MASSIF" -12
	same "$(total cut.opar heap)" 100
	import_cut "$GCOV" -30
	same "$(total cut.opar executions)" 3
	import_cut "$SEEDS/import_pprof/pruned" -2
	same "$(total cut.opar space)" 64
	run -1 opar verify cut.opar
}

# Usage: damaged FILE SED_SCRIPT MESSAGE...
damaged() {
	LC_ALL=C sed "$2" "$1" >in
	refused in "${@:3}"
}

@test "damage is refused with the format, the place and the cause" {
	damaged "$FOLDED" '2s/3$/-3/' folded "line 2" count
	damaged "$FOLDED" '2s/3$/99999999999999999999/' folded "line 2" count
	damaged "$FOLDED" '2s/parse/\x00/' folded "line 2" NUL
	damaged "$STAP" '3s/+0x20/+zz/' systemtap "line 3" "expected a frame"
	damaged "$STAP" '6s/7/7,000/' systemtap "line 6" "whole number"
	damaged "$CALLGRIND" 's/^fn=(2)/fn=(9)/' callgrind "line 19" "never defined"
	damaged "$CALLGRIND" 's/ 5 1$/ 5 1 1/' callgrind "line 9" "more costs"
	damaged "$MASSIF" 's/n1: 90/n1: 900/' massif "line 21" "more bytes"
	damaged "$XML" 's|</kind>|</kin>|' valgrind-xml "line 4" mismatch
	damaged "$GCOV" 's/"count": 30/"count": "x"/' gcov "files[0].lines[1]" count
	damaged "$GCOV" 's/"count": 30/"count" 30/' gcov "byte " "':' expected"
	damaged "$SEEDS/import_pprof/pruned" 's/\x03\x03\x02\x01/\x03\x03\x02\x09/' pprof "sample 1" "location 9"
	{ cat "$SEEDS/import_gmon/big_endian" && echo 'junk'; } >in
	refused in gmon "byte 87" tag
}

# Usage: sysprof_with_symbols 'NAME:START:END...' 'ADDRESS...'. Prints the functions that are hit.
sysprof_with_symbols() {
	python3 - "$@" >in <<'END'
import struct, sys
def record(kind, body):
    body += bytes(-len(body) % 8)
    return struct.pack('<HhiqB7x', 24 + len(body), 0, 7, 1, kind) + body
symbols = [word.split(':') for word in sys.argv[1].split()]
rows, names = b'', bytes(32)
for name, start, end in symbols:
    rows += struct.pack('<QQII8x', int(start), int(end), 7, 32 * len(symbols) + len(names))
    names += name.encode() + b'\0'
sys.stdout.buffer.write(
    b'\x5e\x97\xca\xfd\1\1'.ljust(256, b'\0')
    + record(13, struct.pack('<HH256s', 1, len(rows + names), b'__symbols__') + rows + names)
    + b''.join(record(2, struct.pack('<HHiQ', 1, 0, 7, int(at))) for at in sys.argv[2].split()))
END
	stacks in | xargs
}

@test "sysprof: of saved symbols that overlap, the innermost names an address" {
	same "$(sysprof_with_symbols 'outer:100:900 first:100:110 inner:200:300 late:850:950' \
		'105 110 250 300 800 860 950')" "[unknown] 1 first 1 inner 1 late 1 outer 3"
}

@test "sysprof: an older version's symbols hold their last address" {
	same "$(sysprof_with_symbols 'once:100:100 often:200:260' '100 200 260 261')" \
		"[unknown] 1 often 2 once 1"
}

@test "folded: a name may begin like another format's header" {
	for name in events::poll 'events:1;poll' time_unit::convert; do
		echo "$name 5" >in
		same "$(stacks in)" "$name 5"
	done
}

@test "cachegrind: a file without a description of caches is checked against its summary" {
	printf '%s\n' 'cmd: app' 'events: Ir' fl=a.c fn=main '1 5' '2 7' 'summary: 12' >in
	run -0 opar report in
	contains "$output" "by cachegrind"
	lacks "$output" warning
	import_cut in -16
}

@test "a program's path may have spaces where no arguments follow it" {
	sed 's|<pid>|<args><argv><exe>/opt/My Tools/my app</exe></argv></args>&|' "$XML" >in
	same "$(opar export --format json in | jq -r '[.sources[].target, .threads[].process] | unique[]')" \
		"my app"
}

@test "amounts that add up past 2^63 are refused" {
	printf '%s\n' 'a 9223372036854775807' 'b 1' >in
	refused in "limit of 2^63"
	sed 's/"count": [0-9]*/"count": 5000000000000000000/g' "$GCOV" >in
	refused in "limit of 2^63"
}
