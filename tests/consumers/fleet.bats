#!/usr/bin/env bats
# docs/reference/fleet.md, on three nodes. The tests share the cluster, which always holds the folder "archives".
# shellcheck source=tests/consumers/common.bash
source "$BATS_TEST_DIRNAME/common.bash"

setup_file() {
	make_archives
	mkdir -p archives/deeper
	cp profile.opar archives
	record_phases archives/deeper/next.opar program "10 30 60" --label release=1.1
	for seed in {1..12}; do "$BUILD/tests/support/generate" random "$seed" 100 "archives/$seed.opar"; done
	cluster start nodes
	while read -r port; do
		export OPAR_CLICKHOUSE="clickhouse-client --host 127.0.0.1 --port $port"
		opar-fleet create
	done <nodes/ports
	opar-fleet load archives
}

teardown_file() {
	cluster stop "$BATS_FILE_TMPDIR/nodes"
}

setup() {
	common_setup
	ln -s "$BATS_FILE_TMPDIR"/{archives,nodes} .
	ALL=(archives/*.opar archives/deeper/next.opar)
}

ask() {
	$OPAR_CLICKHOUSE -q "$1"
}

# Usage: columns NAME_COLUMN AMOUNT_COLUMN
columns() {
	tail -n +2 | cut -f "$1,$2" | sed -E 's/\\(.)/\1/g'
}

cluster_agrees() {
	local all=(archives/*.opar archives/deeper/next.opar)
	opar-fleet top --event cpu-clock --limit 100000 >answer
	columns 1 3 <answer | agrees self "${all[@]}"
	columns 1 4 <answer | agrees self_weight "${all[@]}"
}

@test "the top functions are those of opar report, from rows on several nodes" {
	cluster_agrees
	[[ $(while read -r port; do
		clickhouse-client --host 127.0.0.1 --port "$port" -q 'SELECT 1 FROM opar.rows_shard LIMIT 1' </dev/null
	done <nodes/ports | wc -l) -ge 2 ]]
}

# The fleet's stacks hold names alone.
folded_by_name() {
	opar export -f folded "$@" --event cpu-clock "${ALL[@]}" | without_places |
		sed -E 's/ ([0-9]+)$/\t\1/' | add_up | tr '\t' ' ' | sort
}

@test "the flame graph is opar's own, and comes back into opar" {
	opar-fleet flame --event cpu-clock --weight >fleet.folded
	diff <(sort fleet.folded) <(folded_by_name --weight)
	diff <(sort fleet.folded) <(opar export -f folded fleet.folded | sort)
	# The generated samples differ in weight.
	opar-fleet flame --event cpu-clock | diff - fleet.folded
	diff <(opar-fleet flame --event cpu-clock --samples | sort) <(folded_by_name --samples)
}

@test "a function's history and a comparison of releases have opar's numbers" {
	opar export -f json --event cpu-clock "${ALL[@]}" >report.json
	for function in parse "$(jq -r '[.functions[].name | select(contains("=1,"))][0]' report.json)"; do
		opar-fleet history --event cpu-clock --step 60 "$function" >rows
		[[ $(awk -F '\t' '{ sum += $2 } END { print sum }' rows) == "$(jq --arg name "$function" \
			'[.functions[] | select(.name == $name) | .self[0]] | add' report.json)" ]]
		[[ $(awk -F '\t' '{ sum += $3 } END { print sum }' rows) == "$(opar export -f json \
			--event cpu-clock --function "$function" "${ALL[@]}" | jq '.events[0].samples')" ]]
	done
	opar-fleet releases --event cpu-clock --limit 1000 1.0 1.1 >rows
	columns 1 2 <rows | agrees self archives/profile.opar
	columns 1 3 <rows | agrees self archives/deeper/next.opar
	between "$(awk -F '\t' 'NR > 1 { sum += $5 } END { print sum }' rows)" 99 101
	opar-fleet top --event cpu-clock --limit 1000 --since 2024-01-01 | columns 1 3 |
		agrees self archives/profile.opar archives/deeper/next.opar
}

@test "names stay text in SQL, and a query that has no answer says so" {
	run -0 --separate-stderr opar-fleet history --event cpu-clock $'x\\\'); DROP TABLE opar.loads; -- {step:UInt32}'
	[[ $(columns 2 3 <<<"$output" | sort -u) == $'0\t0' ]]
	contains "$(opar-fleet top --event "' OR 1 = 1 OR ''='" 2>&1)" 'no such samples'
	contains "$(opar-fleet history --event cpu-clock absent 2>&1)" "no stack has the function"
	contains "$(opar-fleet releases --event cpu-clock 1.0 9.9 2>&1)" "no samples have release=9.9"
	run -1 opar-fleet top
	contains "$output" 'allocated, allocations, cpu-clock'
}

@test "loading again, twice at once, slimmed, merged or cut short counts nothing twice" {
	contains "$(opar-fleet load archives 2>&1)" '0 loaded, 14 already there'
	opar-fleet load --again archives 3>&- &
	opar-fleet load --again archives
	wait $!
	opar slim -o slim.opar archives/profile.opar
	opar merge -o merged.opar archives/profile.opar archives/deeper/next.opar
	head -c -3000 archives/profile.opar >cut.opar
	contains "$(opar-fleet load slim.opar merged.opar cut.opar 2>&1)" '3 loaded'
	cluster_agrees
}

@test "an interrupted load counts for nothing, and the next one counts once" {
	"$BUILD/tests/support/generate" random 99 100 late.opar
	# shellcheck disable=SC2016 # the script's own variables
	printf '#!/bin/bash\n[[ $* == *"INTO opar.loads"* ]] && kill -KILL $PPID || exec %s "$@"\n' \
		"$OPAR_CLICKHOUSE" >dying-client
	rows=$(ask 'SELECT count() FROM opar.rows')
	run -137 opar-fleet load --client 'bash dying-client' archives late.opar
	(($(ask 'SELECT count() FROM opar.rows') > rows))
	cluster_agrees
	mv late.opar archives
	opar-fleet load archives
	cluster_agrees
}

@test "a bad archive is named, and the rest go in" {
	"$BUILD/tests/support/generate" random 98 100 archives/good.opar
	head -c 300 /dev/zero >bad.opar
	run -1 opar-fleet load bad.opar absent.opar archives/good.opar
	contains "$output" 'bad.opar: not loaded'
	contains "$output" '1 loaded, 0 already there, 2 failed'
	cluster_agrees
}

# The stores of other tests may hold the loader, libc or the vDSO, and so name more than opar does
# with one test's.
own_frames() {
	awk -F '\t' '{
		stack = "phases"
		count = split($1, frames, ";")
		for (i = 1; i <= count; i++)
			if (frames[i] ~ /^(main|writer|repeat|parse|render|store|mix)$/) stack = stack ";" frames[i]
		print stack "\t" $2
	}' | add_up
}

# Usage: fleet_stacks LABEL_VALUE. The samples of each stack of the recordings labelled test=VALUE.
fleet_stacks() {
	ask "SELECT stack, sum(samples) FROM opar.samples WHERE has(label_values, '$1') GROUP BY stack
		FORMAT TSVRaw" </dev/null | own_frames
}

opar_stacks() {
	opar export -f ndjson "$@" | jq -r '"\(.stack)\t\(.samples)"' | own_frames
}

# These have an event of their own, and so leave cpu-clock to the folder "archives".
record_store() {
	"$OPAR" record -e task-clock -F 1000 --store "$1" --label "test=$2" "${@:3}" 2>/dev/null
}

@test "a copy with fewer names does not replace one with more, whichever comes first" {
	for order in 'bare named' 'named bare'; do
		mkdir "$order"
		EVENT=task-clock record_phases "$order/bare.opar" "$BATS_FILE_TMPDIR/program" "20 0 0" \
			--objects=ids --label "test=$order"
		opar enrich -o "$order/named.opar" "$order/bare.opar"
		lacks "$(opar export -f folded "$order/bare.opar")" ';parse'
		contains "$(opar export -f folded "$order/named.opar")" ';parse'
		for copy in $order; do opar-fleet load "$order/$copy.opar"; done
		diff <(fleet_stacks "$order") <(opar_stacks "$order/named.opar")
	done
}

@test "a store's pieces are loaded once, also while they grow and after a kill" {
	local phases=$BATS_FILE_TMPDIR/program/out/phases
	mkfifo go
	mkdir hosts
	# shellcheck disable=SC2016 # the inner shell's
	record_store hosts/a growing -- sh -c '"$0" 50 0 0; cat go; "$0" 0 50 0' "$phases" 3>&- &
	eventually has_recorded ';parse' hosts/a
	opar-fleet load hosts
	contains "$(fleet_stacks growing)" ';parse'
	cp -r hosts/a killed
	: >go
	wait $!
	record_store hosts/a growing -- "$phases" 0 0 20
	contains "$(opar-fleet load hosts 2>&1)" '2 loaded, 0 already there'
	contains "$(opar-fleet load hosts 2>&1)" '0 loaded, 2 already there'
	contains "$(opar info --pieces killed)" unfinished
	opar-fleet load --again killed
	contains "$(fleet_stacks growing)" ';render'
	diff <(fleet_stacks growing) <(opar_stacks hosts/a)
}

@test "one host's store names another's code, whichever comes first" {
	for order in 'bare full' 'full bare'; do
		mkdir "$order"
		build_phases gcc "$order" -Wl,--build-id="0x$(sha1sum <<<"$order" | head -c 40)"
		record_store "$order/bare" "bare of $order" --objects=ids -- "$order/out/phases" 20 0 0
		record_store "$order/full" "full of $order" -- "$order/out/phases" 0 20 0
		rm -r "$order/out"
		lacks "$(opar_stacks "$order/bare")" ';parse'
		for host in $order; do opar-fleet load "$order/$host"; done
		opar-fleet load "$order"
		contains "$(opar-fleet load "$order" 2>&1)" '0 loaded, 2 already there'
		contains "$(fleet_stacks "bare of $order")" ';parse'
		for host in $order; do
			diff <(fleet_stacks "$host of $order") \
				<(opar_stacks --label "test=$host of $order" "$order"/{bare,full})
		done
	done
}

@test "times of day and ages select the rows of those times" {
	local now day
	now=$(date +%s) && day=$((now / 86400 * 86400))
	# A sample's weight tells which it is.
	printf '{"load": 7, "time": "%s", "event": "timed", "samples": 1, "weight": %s}\n' \
		$((day - 86400 + 3 * 3600 + 750)) 1 $((day - 86400 + 4 * 3600)) 2 \
		$((now - 300)) 4 $((now - 1200)) 8 $((day - 9 * 86400)) 16 |
		$OPAR_CLICKHOUSE --insert_distributed_sync=1 -q 'INSERT INTO opar.rows FORMAT JSONEachRow'
	$OPAR_CLICKHOUSE --insert_distributed_sync=1 \
		-q "INSERT INTO opar.loads (load, recording) VALUES (7, 'timed')" </dev/null
	selects() {
		[[ $(TZ=America/Lima opar-fleet top --event timed "${@:2}" | columns 4 4) == "$1" ]]
	}
	selects 1 --since 'yesterday 03:12' --until 03:13
	selects 1 --since 'yesterday 05:12+02:00' --until 'yesterday 4:00'
	selects 3 --since 03:12 --until 'yesterday 04:00:01'
	selects 4 --since '10m ago'
	selects 8 --since '1h 5m ago' --until '10 minutes ago'
	selects 4 --since "$(date -u -d @$((now - 600)) +%H:%M)" --until now
	selects 15 --since yesterday
	selects 16 --until '1w ago'
	selects 12 --since "$(TZ=Asia/Tokyo date -d @$((now - 1200)) -Iseconds)"
	run -2 opar-fleet top --since teatime
}

@test "the commands of the manual run" {
	run_manual reference/fleet.md
	[[ -s fleet.svg ]]
}

@test "the systemd unit is valid, and its command leaves a store when stopped" {
	need_command systemd-analyze
	unit=$ROOT/scripts/fleet/opar-record.service
	sed "s|/usr/bin/opar |$OPAR |" "$unit" >opar-record.service
	run -0 systemd-analyze verify ./opar-record.service
	[[ $output != *opar-record* ]]
	read -ra command <<<"$(sed -n 's/^ExecStart=//p' opar-record.service |
		sed 's/[$]{STATE_DIRECTORY}/./; s/[$]OPAR_OPTIONS//; s/[$]OPAR_TARGET//')"
	# shellcheck disable=SC2016 # the inner shell's
	run "${command[@]}" -- sh -c '"$0" 50 0 0; kill -TERM $PPID' "$BATS_FILE_TMPDIR/program/out/phases"
	[[ $(opar verify store) == *" in 1 piece" ]]
}

@test "a node that is down gives an error and no answer, until it is back" {
	cluster stop nodes 0
	for command in 'top --event cpu-clock' 'flame --event cpu-clock' 'load --again archives'; do
		# shellcheck disable=SC2086 # several words
		run -1 --separate-stderr opar-fleet $command
		# shellcheck disable=SC2154 # set by run
		contains "$stderr" "127.0.0.1:$(head -1 nodes/ports)"
		[[ -z $output ]]
	done
	cluster resume nodes 0
	cluster_agrees
}
