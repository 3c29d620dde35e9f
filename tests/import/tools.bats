#!/usr/bin/env bats
# Each reader against the totals of the format's own tool, on real runs.
load ../support/common
load common

PPROF=$(echo /usr/lib/go-1.19/pkg/tool/*/pprof)

# Usage: gprof_column FUNCTION COLUMN
gprof_column() {
	gprof -b -p subject gmon.out | awk -v name="$1" -v column="$2" '$NF == name { print $column }'
}

@test "gmon: ticks and calls are gprof's, and the archive needs no program" {
	build_subject -pg
	./subject 20000
	opar import -o gmon.opar --program subject gmon.out
	nm subject >subject.syms
	opar import -o listed.opar --symbols subject.syms gmon.out
	for archive in gmon.opar listed.opar; do
		for name in mix heavy descend; do
			ticks=$(gprof_column "$name" 3 | awk '{ print int($1 * 100 + 0.5) }')
			between "$(cost "$archive" ticks "$name")" $((ticks - 1)) $((ticks + 1))
			same "$(cost "$archive" calls "$name")" "$(gprof_column "$name" 4)"
		done
	done
	rm subject
	same "$(arc gmon.opar heavy mix), $(arc gmon.opar descend descend)" "20000, 4"
	import_cut gmon.out $(($(stat -c %s gmon.out) - 3))
	same "$(total cut.opar ticks)" "$(total gmon.opar ticks)"
}

@test "gmon: a missing program and another build are pointed out" {
	build_subject -pg
	./subject 1
	run -0 opar import -o gmon.opar gmon.out
	contains "$output" "--program"
	build_subject -pg -O2
	run opar import -o gmon.opar --program subject gmon.out
	contains "$output" "another build"
}

# Usage: build_pair FIRST SECOND COMPILER... Builds two functions of one size in that order.
build_pair() {
	{
		echo 'volatile int sink;'
		printf 'void %s(void) { sink++; }\n' "$1" "$2"
		echo "int main(void) { often(); ${PAD}often(); ${PAD}once(); ${PAD}return 0; }"
	} >pair.c
	"${@:3}" -pg -o pair pair.c
}
PAD='sink++; sink++; sink++; '

# Usage: only_its_own_build_fits RUNNER COMPILER...
only_its_own_build_fits() {
	build_pair often once "${@:2}"
	"$1" ./pair
	opar import -o out.opar --program pair gmon.out 2>said
	run -1 grep build said
	same "$(cost out.opar calls often)" 2
	build_pair once often "${@:2}"
	touch gmon.out
	run -1 opar import -o other.opar --program pair gmon.out
	contains "$(opar report --program pair gmon.out 2>&1)" "is another build than the one that ran"
}

@test "gmon: a rebuilt program of equal size is refused" {
	only_its_own_build_fits env gcc
	only_its_own_build_fits env gcc -O2 -fno-inline -fno-ipa-icf -fno-toplevel-reorder -static
	# Another name moves functions, and keeps the size.
	build_subject -pg -ffunction-sections -Wl,--sort-section=name
	./subject 1
	end=$(nm subject | grep -w etext)
	build_subject -pg -ffunction-sections -Wl,--sort-section=name -Dmix=blend
	same "$(nm subject | grep -w etext)" "$end"
	run -1 opar import -o other.opar --program subject gmon.out
	contains "$output" "another build than the one that ran"
	nm subject >syms
	contains "$(opar import -o other.opar --symbols syms gmon.out 2>&1)" "of another build"
}

@test "gmon: the check of the program knows i386 and AArch64" {
	need_command aarch64-linux-gnu-gcc
	need_command qemu-aarch64
	only_its_own_build_fits qemu-aarch64 aarch64-linux-gnu-gcc -static
	[[ $(uname -m) != x86_64 ]] || only_its_own_build_fits env gcc -m32
}

@test "gmon: tail calls and calls through pointers fit, and a newer program is pointed out" {
	cat >tail.c <<'END'
volatile int sink;
void last(void) { sink++; }
void counted(void) { last(); }
__attribute__((no_instrument_function)) void uncounted(void) { counted(); }
void (*volatile pointer)(void) = last;
int main(void) { counted(); sink++; sink++; uncounted(); sink++; sink++; pointer(); return 0; }
END
	gcc -O2 -fno-inline -pg -o tail tail.c
	./tail
	run -0 opar import -o out.opar --program tail gmon.out
	silent_on build
	same "$(cost out.opar calls last)" 3
	touch -d '-1 hour' gmon.out
	run -0 opar import -o out.opar --program tail gmon.out
	contains "$output" "newer than the gmon.out"
}

@test "gmon: two builds of one path without build IDs keep their own names" {
	for name in first other; do
		build_subject -pg -Wl,--build-id=none "-Dheavy=$name"
		touch -d "@$((++builds))" subject
		./subject 3
		opar import -o "$name.opar" --program subject gmon.out
	done
	opar merge -o both.opar first.opar other.opar
	same "$(cost both.opar calls first) $(cost both.opar calls other)" "3 3"
}

# Usage: annotated TOOL FILE REGEX. Prints the costs of the first row that matches.
annotated() {
	"$1" --auto=no --show-percs=no "${@:4}" "$2" | tr -d , | grep -E -m1 "$3" |
		awk '{ for (i = 1; $i ~ /^([0-9]+|\.)$/; i++) print $i + 0 }' | xargs
}

all_totals() {
	opar export --format json "$1" | jq '.events[].weight' | xargs
}

@test "callgrind: every event, self and inclusive cost are callgrind_annotate's" {
	need_command valgrind
	build_subject
	valgrind -q --tool=callgrind --callgrind-out-file=out --cache-sim=yes --dump-instr=yes \
		--collect-jumps=yes ./subject 10
	run -0 opar import -o out.opar out
	silent_on "add up"
	same "$(all_totals out.opar)" "$(sed -n 's/^totals: //p' out)"
	for name in mix heavy; do
		same "$(cost out.opar Ir $name)" "$(annotated callgrind_annotate out ":$name " --show=Ir)"
	done
	same "$(arc out.opar main heavy)" \
		"10 $(annotated callgrind_annotate out ":heavy " --show=Ir --inclusive=yes)"
	# The path of the program is in the file, but nothing verifies what is there now.
	lacks "$(opar export --format json out.opar | jq '.objects[]')" \
		"$(readelf -n subject | awk '/Build ID/ { print $3 }')"
	import_cut out $(($(stat -c %s out) / 2))
	between "$(total cut.opar Ir)" 1 $(($(total out.opar Ir) - 1))
}

@test "callgrind: the parts and threads of one file add up" {
	need_command valgrind
	build_subject
	valgrind -q --tool=callgrind --callgrind-out-file=out --separate-threads=yes --combine-dumps=yes \
		--dump-every-bb=20000 --separate-callers=2 ./subject 3 race
	same "$(total out Ir)" "$(awk '/^totals:/ { sum += $2 } END { print sum }' out)"
}

@test "cachegrind: every event is cg_annotate's" {
	need_command valgrind
	build_subject
	valgrind -q --tool=cachegrind --cachegrind-out-file=out --cache-sim=yes --branch-sim=yes \
		./subject 10 2>/dev/null
	same "$(all_totals out)" "$(annotated cg_annotate out 'PROGRAM TOTALS')"
	same "$(cost out Dr mix)" "$(annotated cg_annotate out ':mix$' --show=Dr)"
}

@test "massif: the peak and its stacks are ms_print's" {
	need_command valgrind
	build_subject
	valgrind -q --tool=massif --time-unit=B --massif-out-file=out ./subject 1
	opar import -o out.opar out
	peak=$(ms_print out | tr -d , | sed -n 's/^[0-9.]*% (\([0-9]*\)B) (heap alloc.*/\1/p' | sort -n | tail -1)
	same "$(total out.opar heap)" "$peak"
	same "$(total out.opar heap-total)" "$peak"
	same "$(stacks out.opar --event heap)" "subject;main;grow;allocate 120000"
}

@test "massif: with stacks, the peak is ms_print's too" {
	need_command valgrind
	cat >deep.c <<'END'
#include <stdlib.h>
int descend(int depth) { volatile char room[20000]; return depth ? descend(depth - 1) + 1 : 0; }
int main(void) { free(malloc(200000)); void *kept = malloc(1000); descend(50); free(kept); }
END
	gcc -g -o deep deep.c
	valgrind -q --tool=massif --stacks=yes --peak-inaccuracy=0 --threshold=0.01 --massif-out-file=out ./deep
	peak=$(ms_print out | grep -o '[0-9]* (peak)' | cut -d' ' -f1)
	same "$(total out memory) $(total out heap) $(total out heap-extra) $(total out stacks)" \
		"$(ms_print out | tr -d , | awk -v n="$peak" 'NF == 6 && $1 == n { print $3, $4, $5, $6 }')"
	same "$(stacks out --event heap)" "deep;main 1000"
	contains "$(opar report --limit 1 out)" "[stacks]"
	same "$(opar report out | grep -c ^Quality:)" 1
	ms_print out >text
	refused text ms_print massif.out
}

# Usage: summary_bytes KIND
summary_bytes() {
	tr -d , <log | sed -n "s/.*  $1: \([0-9]*\) bytes.*/\1/p"
}

@test "memcheck: leaks by kind and errors are those of its summary" {
	need_command valgrind
	build_subject
	valgrind --leak-check=full --errors-for-leak-kinds=none --log-file=log ./subject 0 leak
	for kinds in all definite; do
		valgrind --xml=yes --xml-file=out --show-leak-kinds=$kinds ./subject 0 leak
		same "$(total out leaked-bytes --label kind=Leak_DefinitelyLost)" \
			"$(summary_bytes 'definitely lost')"
		same "$(total out leaked-bytes --label kind=Leak_IndirectlyLost)" \
			"$(summary_bytes 'indirectly lost')"
	done
	contains "$(opar report out)" "their blocks are not counted"
	same "$(total out errors)" "$(sed -n 's/.*ERROR SUMMARY: \([0-9]*\).*/\1/p' log)"
	same "$(stacks out --event errors --label kind=InvalidRead)" "subject;main;leak 5"
	import_cut out $(($(grep -b -m1 '</error>' out | cut -d: -f1) + 30))
	same "$(total cut.opar errors)" 1
}

@test "helgrind: races are those of its summary" {
	need_command valgrind
	build_subject
	valgrind --tool=helgrind --xml=yes --xml-file=out ./subject 0 race
	counted=$(xmllint --xpath 'sum(//errorcounts/pair/count)' out)
	between "$counted" 1 100
	same "$(total out errors --label kind=Race)" "$counted"
	same "$(cost out errors race)" "$counted"
}

@test "gcov: line and function counts are those of its listing" {
	build_subject --coverage
	./subject 7
	gcov --json-format subject.gcda >/dev/null
	opar import -o out.opar subject.gcov.json.gz
	listed=$(gcov --stdout subject.gcda | awk -F: '{ sum += $1 } END { print sum }')
	same "$(total out.opar executions)" "$listed"
	same "$(cost out.opar calls mix)" "$(gcov -b --stdout subject.gcda | awk '/^function mix/ { print $4 }')"
	gcov --json-format --stdout subject.gcda >once.json
	cat once.json once.json >twice.json
	same "$(total twice.json executions)" $((2 * listed))
	import_cut twice.json $(($(stat -c %s twice.json) - 1500))
	between "$(total cut.opar executions)" $((listed + 1)) $((2 * listed))
}

need_sysprof() {
	[[ -x $BUILD/tests/sysprof_capture ]] || skip "needs libsysprof-4-dev"
}

@test "sysprof: totals are its library's, and every kind of address is named" {
	need_sysprof
	read -r samples bytes < <("$BUILD/tests/sysprof_capture" out 25)
	run -0 opar import -o out.opar out
	contains "$output" "left out 1 marks"
	same "$(total out.opar samples)" "$samples"
	same "$(total out.opar allocated)" "$bytes"
	same "$(stacks out.opar --event samples)" "app;caller;do_read 25
app;caller;leaf 25
app;last;[unnamed in kernel] 1
app;script function 25
other;saved_name 25"
	lacks "$(opar info out.opar)" secret
	import_cut out 1000
	between "$(total cut.opar samples)" 1 20
}

@test "sysprof: another file at the mapped path is not used" {
	need_sysprof
	"$BUILD/tests/sysprof_capture" out 1 1
	lacks "$(stacks out --event samples)" leaf
	"$BUILD/tests/sysprof_capture" out 1
	lacks "$(stacks out --event samples --no-local-files)" leaf
}

@test "pprof: a Go heap profile has pprof's totals" {
	[[ -x $PPROF ]] || skip "needs pprof"
	echo 'package p; func F(x int) int { return x + 1 }' >p.go
	"${PPROF%/*}/compile" -memprofile=out -memprofilerate=1 -cpuprofile=cpu p.go
	"$PPROF" -proto -symbolize=none -output=out.pb.gz "${PPROF%/*}/compile" out
	"$PPROF" -top -symbolize=none -nodefraction=0 -sample_index=alloc_space -unit=B out.pb.gz >top
	same "$(total out.pb.gz alloc_space)" "$(sed -n 's/.* of \([0-9]*\)B total/\1/p' top)"
}

@test "folded: the total is that of flamegraph.pl" {
	flamegraph=/usr/share/perl5/Devel/NYTProf/flamegraph.pl
	[[ -e $flamegraph ]] || skip "needs flamegraph.pl"
	file=$ROOT/tests/fuzz/seeds/import_folded/plain
	same "$(total "$file" samples)" \
		"$(perl "$flamegraph" "$file" | sed -n 's/.*<title>all (\([0-9]*\) samples.*/\1/p')"
}

@test "published files have the totals and top functions that their tools give" {
	need_shared
	local foreign=$SHARED/foreign name
	for name in $(jq -r 'keys[] | select(startswith("perf/") | not)' "$foreign/expected.json"); do
		echo "$name"
		jq --arg name "$name" '.[$name]' "$foreign/expected.json" >wanted.json
		options=(--no-local-files)
		[[ $name != gmon/* ]] || options+=(--symbols "$foreign/$(jq -r .symbols wanted.json)")
		opar import -o out.opar "${options[@]}" "$foreign/$name"
		opar export --format json out.opar >got.json
		jq -e --slurpfile wanted wanted.json '$wanted[0] as $want | . as $got
			| all($want.events[]; . as $event | any($got.events[]; .name == $event.name
				and .weight == $event.weight and ($event.samples // .samples) == .samples))
			and all(($want.top_functions // [])[]; . as [$name, $cost]
				| [$got.functions[] | select(.name == $name)
					| .self_weight[0]] | add == $cost)
			and ($want.calls == null or $want.calls == $got.events[1].weight)' got.json
	done
}

@test "awkward published files have the totals that their tools give" {
	need_shared
	local awkward=$SHARED/foreign/awkward
	same "$(total "$awkward/massif.out.stack" memory)" 6400272
	same "$(total "$awkward/massif.out.stack" stacks)" 6400272
	same "$(total "$awkward/selinux.callgrind" Ir)" 95507934985
	same "$(cost "$awkward/selinux.callgrind" Ir avtab_search_node)" 31931331369
}
