#!/usr/bin/env bats
# docs/reference/exports.md: each viewer shows opar's numbers.
# shellcheck source=tests/consumers/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	make_archives
}

# Usage: pprof_column COLUMN SAMPLE_TYPE UNIT
pprof_column() {
	pprof -top -symbolize=none -nodefraction=0 -nodecount=0 "-sample_index=$2" "-unit=$3" out.pb.gz |
		sed -En "s/ \((partial-)?inline\)$//
			s/^ *([0-9]+)\S* +\S+% +\S+% +([0-9]+)\S* +\S+% +(.*)/\3\t\\$1/p"
}

# Turns rows of "COST FILE:FUNCTION [OBJECT]" into FUNCTION and COST.
annotate_rows() {
	sed -En '1,/file:function/d; s/ \[\/[^]]*\]$//; s/ \[(\?\?\?|\[.*\])\]$//
		s/^ *([0-9,]+) +[^:]*:(.*)/\2\t\1/p' | awk -F '\t' -v OFS='\t' '{ gsub(",", "", $2) } 1'
}

@test "the commands of the manual run" {
	run -0 run_manual reference/exports.md
	contains "$output" ';parse'
	contains "$output" 'flat%'
	contains "$output" 'file:function'
}

@test "pprof shows self and total, in samples and in time" {
	for archive in hostile.opar profile.opar; do
		opar export -f pprof --event cpu-clock -o out.pb.gz $archive
		pprof_column 1 samples count | agrees self $archive
		pprof_column 1 cpu-clock ns | agrees self_weight $archive
	done
	# pprof joins functions of one name, and one stack can hold two, as with ld.so's calloc.
	opar export -f folded --samples profile.opar | awk '{ count = $NF; sub(/ [^ ]*$/, "")
		for (i = split($0, names, ";"); i > 1; i--)
			if (seen[names[i]] != NR) { seen[names[i]] = NR; print names[i] "\t" count } }' |
		add_up >totals
	[[ -s totals ]]
	pprof_column 2 samples count | add_up | diff totals -
}

@test "pprof has mappings, build IDs, inlines, lines, labels and every event" {
	opar export -f pprof -o out.pb.gz profile.opar
	run -0 pprof -raw -symbolize=none out.pb.gz
	contains "$(grep -A1 ^Mappings <<<"$output")" "/phases $(build_id "$BATS_FILE_TMPDIR/program/out/phases")"
	contains "$output" 'samples/count cpu-clock/nanoseconds[dflt]'
	contains "$output" 'release:[1.0]'
	contains "$output" 'thread:[phases]'
	run -0 pprof -top -lines -symbolize=none out.pb.gz
	[[ $output =~ \.[ch]:[0-9]+\ \(inline\) ]]
	opar export -f pprof -o out.pb.gz hostile.opar
	contains "$(pprof -raw -symbolize=none out.pb.gz)" 'allocated_samples/count allocated/bytes'
}

@test "callgrind_annotate and cg_annotate show each function's cost" {
	for archive in hostile.opar profile.opar; do
		opar export -f callgrind --samples --event cpu-clock -o out.callgrind $archive
		callgrind_annotate --auto=no --show-percs=no --threshold=100 out.callgrind 2>complaints |
			annotate_rows | agrees self $archive
		opar export -f cachegrind --event cpu-clock --weight -o out.cachegrind $archive
		cg_annotate --auto=no --show-percs=no --threshold=0 out.cachegrind 2>>complaints |
			annotate_rows | agrees self_weight $archive
		run -1 grep . complaints
	done
	callgrind_annotate --auto=no --show-percs=no --inclusive=yes out.callgrind | annotate_rows >rows
	same "$(grep -P '^parse\t' rows)" "$(opar export -f json profile.opar |
		jq -r '.functions[] | select(.name == "parse") | "parse\t\(.total[0])"')"
}

@test "speedscope's schema accepts the export, and its page shows each function's cost" {
	for archive in hostile.opar profile.opar; do
		opar export -f speedscope --samples --event cpu-clock -o "$archive.json" $archive
	done
	node "$BATS_TEST_DIRNAME/speedscope.js" hostile.opar.json profile.opar.json
	agrees self hostile.opar <hostile.opar.json.tsv
	agrees self profile.opar <profile.opar.json.tsv
}

@test "the Firefox Profiler shows each thread's functions, and asks for no symbols" {
	[[ -x $TOOLS/conda/bin/node ]] || skip "needs Node 24, through micromamba"
	opar export -f firefox --samples --event cpu-clock -o out.json hostile.opar profile.opar
	"$TOOLS/conda/bin/node" "$BATS_TEST_DIRNAME/firefox.js" out.json >rows
	agrees self hostile.opar profile.opar <rows
}
