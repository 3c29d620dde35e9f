#!/usr/bin/env bats
# Gauges and counters for Prometheus. tests/consumers has the real one.
load ../support/common
load ../support/phases

# Usage: sum_of PATTERN FILE
sum_of() {
	grep -E "$1" "$2" | awk '{ sum += $NF } END { printf "%.6f\n", sum }'
}

@test "every series has its recording's labels, under names that Prometheus allows" {
	need_profiling
	build_phases gcc program -static
	record_phases web.opar program '20 0 0' --label service=web --label a.b=1 --label a_b=2 \
		--label event=3 --label __name__=4 --label 9é=$'"\\\n}'
	record_phases db.opar program '0 40 0' --label service=db
	for name in web db; do opar export -f openmetrics $name.opar | grep -v '^#' >$name; done
	run -1 grep -v 'service="web"' web
	for label in 'a_b="2"' 'label_event="3"' 'label___name__="4"' 'label_9_="\"\\\\x0a}"'; do
		contains "$(grep ^opar_complete web)" "$label"
	done
	grep -Eq '^opar_complete.*[{,]a_b_[0-9a-f]{12}="1"' web
	opar export -f openmetrics web.opar db.opar >both
	diff <(grep -v '^#' both | sort) <(sort web db)
	[[ -z $(grep '^# TYPE' both | sort | uniq -d) ]]
	opar export -f openmetrics --label service=db web.opar db.opar | grep -v '^#' | diff - db
}

@test "a function that is heavy only in total, under a deep stack, is among the top" {
	local trunk
	trunk=$(seq -f 'layer%g' 40 | paste -sd ';')
	printf '%s\n' "$trunk;update;XactLockTableWait;sleep;schedule 13" "$trunk;read;schedule 77" \
		"$trunk;delete;XactLockTableWait;sleep;schedule 10" >waits.folded
	opar export -f openmetrics --top 5 -o out waits.folded
	grep -q '^opar_function_inclusive_samples.*"XactLockTableWait".* 23$' out
	for kind in self own; do [[ $(sum_of "^opar_function_${kind}_samples" out) == 100.000000 ]]; done
}

@test "counters take each sample once, while pieces grow, are packed and expire" {
	need_profiling
	build_phases gcc program -static
	opar record --store store -- program/out/phases 50 0 0
	opar metrics -o out.prom store
	[[ $(sum_of ^opar_cpu out.prom) == 0.000000 ]]
	start=$(date +%FT%T.%N)
	mkfifo go
	opar record --store store -F 1000 -- \
		sh -c 'program/out/phases 100 0 50; cat go; program/out/phases 0 100 50' 3>&- &
	has_counted() {
		opar metrics -o out.prom store && [[ $(sum_of ^opar_cpu out.prom) != 0.000000 ]]
	}
	eventually has_counted
	: >go
	wait $!
	opar metrics -o out.prom store
	whole=$(opar export -f json --since "$start" store | jq '.events[0].weight / 1e9')
	for metric in cpu function_self_cpu function_own_cpu; do
		between "$(jq -n "$(sum_of "^opar_${metric}_seconds" out.prom) - $whole")" -0.0001 0.0001
	done
	cp out.prom before
	rm store/pieces/*/*.opar
	opar metrics -o out.prom store
	diff <(sort before) <(sort out.prom)

	# Neither a long pause nor a lost state makes the past count as the present.
	opar record --store store -- program/out/phases 50 0 0
	contains "$(opar metrics --max-delay 1ms -o out.prom store 2>&1)" 'is not counted'
	opar metrics -o out.prom store
	diff <(sort before | grep ^opar_cpu) <(sort out.prom | grep ^opar_cpu)
	truncate -s 100 out.prom.state
	contains "$(opar metrics -o out.prom store 2>&1)" 'is damaged'
	opar metrics -o out.prom store
	[[ $(sum_of ^opar_cpu out.prom) == 0.000000 ]]
	run -1 flock out.prom.lock opar metrics -o out.prom store
	contains "$output" 'another run'
	run -1 opar metrics -o out.prom program
	contains "$output" 'not a store'
}

@test "the first run gives its series to the hottest functions" {
	need_profiling
	build_phases gcc program -static
	opar record --store store -e cpu-clock:u -- program/out/phases 0 100 0
	opar metrics --top 4 -o out.prom store
	contains "$(grep ^opar_function_self out.prom)" 'function="render"'
}

@test "counters and gauges are split by unit, and the gauges of two units do not collide" {
	need_profiling
	top=$(findmnt -nlt cgroup2 -o TARGET | head -1)/opar-metrics-$$
	if [[ $top == /opar-* ]] || ! mkdir "$top"; then skip "cannot make a cgroup"; fi
	mkdir "$top"/{web,db}.service
	build_phases gcc program -static
	for _ in 1 2; do
		start=$(date +%FT%T.%N)
		# shellcheck disable=SC2016 # the inner shells'
		opar record --store store --own-cgroup=no -F 1000 -- sh -c 'for unit in "web:200 0" "db:0 100"; do
			sh -c "echo \$\$ >$0/${unit%:*}.service/cgroup.procs; exec program/out/phases ${unit#*:} 0"
			done' "$top"
		opar metrics -o out.prom store
	done
	eventually rmdir "$top"/*.service "$top"
	# Usage: counts_samples SERIES STACKS OPTION... The first recording only started the counters.
	counts_samples() {
		local sampled
		sampled=$(stack_sum store "$2" --weight --since "$start" "${@:3}")
		between "$sampled" 1 1e10
		between "$(jq -n "$(sum_of "$1" out.prom) - $sampled / 1e9")" -0.0001 0.0001
	}
	counts_samples '^opar_cpu.*unit="web.service"' . --label unit=web
	counts_samples '^opar_function_inclusive_cpu.*unit="web.service".*"parse"' ';parse(;|$)'
	counts_samples '^opar_function_inclusive_cpu.*unit="db.service".*"render"' ';render(;|$)'
	for unit in web db; do
		opar export -f openmetrics --label unit=$unit store | sed '/^#/d; s/ [^ ]*$//' >$unit
	done
	grep -q '^opar_samples.*label_unit="web"' web
	opar export -f ndjson store >rows
	for unit in web db; do
		same "$(jq -s "map(select(.labels.unit == \"$unit.service\").samples) | add" rows)" \
			"$(opar export -f json --label unit=$unit store | jq '.events[0].samples')"
	done
	[[ -z $(sort web db | uniq -d) ]]
	opar export -f openmetrics -o all store
	same "$(sum_of ^opar_cgroup_weight all)" "$(sum_of ^opar_weight all)"
	same "$(grep '^opar_cgroup_samples.*cgroup_unit="db.service"' all | awk '{ print $NF }')" \
		"$(opar export -f json --label unit=db store | jq '.events[0].samples')"
}
