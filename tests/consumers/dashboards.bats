#!/usr/bin/env bats
# docs/guide/dashboards.md and docs/guide/before-and-after.md.
# shellcheck source=tests/consumers/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	make_archives
}

@test "the commands of the manual run" {
	need_command duckdb
	run -0 run_manual guide/dashboards.md
	contains "$output" 'opar_cpu_seconds_total{'
	contains "$output" 'opar_function_self_samples{'
}

@test "Grafana's flame graph code builds the tree" {
	opar export -f grafana --samples --event cpu-clock -o out.csv hostile.opar profile.opar
	node "$BATS_TEST_DIRNAME/grafana.js" out.csv >rows
	without_places <rows | agrees self hostile.opar profile.opar
}

@test "Prometheus accepts the metrics in both its formats, and stores their values" {
	opar export -f openmetrics --top 1000 -o out.prom hostile.opar profile.opar
	promtool check metrics <out.prom
	sed '/^#/!s/$/ 1700000000/' out.prom >dated.prom
	promtool tsdb create-blocks-from openmetrics dated.prom data
	mkdir data/wal
	promtool tsdb dump data >stored
	[[ $(wc -l <stored) == "$(grep -vc '^#' out.prom)" ]]
	sed -En '/self_samples", event="cpu-clock"/s/.* function=("([^"\\]|\\.)*"), .*\} (\S+) \S+$/[\1, \3]/p' stored |
		jq -r '"\(.[0])\t\(.[1])"' |
		agrees self hostile.opar profile.opar
}

@test "DuckDB reads CSV and NDJSON, with their types" {
	need_command duckdb
	for format in csv ndjson; do
		opar export -f $format -o rows.$format hostile.opar profile.opar
		duckdb -json -c "select function, sum(weight)::bigint as amount from 'rows.$format'
			where event = 'cpu-clock' group by function" | jq -r '.[] | "\(.function)\t\(.amount)"' |
			agrees self_weight hostile.opar profile.opar
		run -0 duckdb -csv -noheader -c "select distinct typeof(time)[:9], labels::json->>'release'
			from 'rows.$format' where process = 'phases'"
		[[ $output == TIMESTAMP,1.0 ]]
	done
}

@test "the CI gate fails a slower build and passes an equal one" {
	ln -s "$BATS_FILE_TMPDIR/program/out/phases" .
	benchmark() {
		printf '#!/bin/sh\nexec ./phases %s\n' "$1" >benchmark
		chmod +x benchmark
	}
	benchmark '200 100 100'
	run_manual guide/before-and-after.md 'On the main branch'
	# Other tests may slow the wall clock, but nothing else may fail the gate.
	run run_manual guide/before-and-after.md 'On a change'
	[[ $status == 0 || $(grep Failed change.md) == '- **Failed:** `wall time'* ]]
	grep -q 'Changed: ' change.md
	benchmark '200 100 900'
	run -3 run_manual guide/before-and-after.md 'On a change'
	grep -q 'store grew\|mix grew' change.md
	[[ -s change.html ]]
}
