load ../support/common
load ../support/phases

setup_file() {
	need_profiling
	cd "$BATS_FILE_TMPDIR" || return
	# Two builds by different compilers. In the second run, render() has twice the work.
	build_phases gcc old
	build_phases clang new
	# Without the kernel, in which either run may do any amount of work to start, or for others.
	EVENT=cpu-clock:u record_phases before.opar old "200 100 100"
	EVENT=cpu-clock:u record_phases after.opar new "200 200 100"
}

setup() {
	common_setup
	export XDG_CACHE_HOME=$BATS_FILE_TMPDIR/cache
	BEFORE=$BATS_FILE_TMPDIR/before.opar AFTER=$BATS_FILE_TMPDIR/after.opar
}

@test "a function whose work doubled comes first, across builds" {
	opar diff -f json "$BEFORE" "$AFTER" >diff.json
	valid_json diff.schema.json diff.json
	jq -e '.events[0].functions[0] | .name == "render" and .self.significant and
		(.objects | length) == 2 and .self.low < 15 and .self.high > 15' diff.json
	run -0 opar diff --shares "$BEFORE" "$AFTER"
	grep -A1 'Before  *After' <<<"$output" | grep -E '\+1[0-9.]+ \* .* render$'
}

@test "in absolute time, only that function's self cost changed" {
	opar diff --absolute -f json "$BEFORE" "$AFTER" >diff.json
	[[ $(jq -r '.events[0].functions[] | select(.self.significant and
		any(.objects[]; endswith("/phases"))).name' diff.json) == render ]]
	between "$(jq '.events[0].functions[0].self.change / 1e6' diff.json)" 75 125
	jq -e '.events[0].functions[] | select(.name == "repeat").total.significant' diff.json
}

@test "each side's figures are those of its report" {
	opar diff -f json "$BEFORE" "$AFTER" >diff.json
	opar export -f json "$AFTER" >report.json
	jq -se '.[1] as $report | .[0].events[0] |
		.overall.after_weight == $report.events[0].weight and
		([.functions[].self.after_samples] | add) == $report.events[0].samples and
		(.functions[] | select(.name == "mix").total.after_samples) ==
			($report.functions[] | select(.name == "mix").total[0])' diff.json report.json
}

@test "--fail-above has an exit status of its own" {
	run -3 --separate-stderr opar diff --fail-above 5 "$BEFORE" "$AFTER"
	# shellcheck disable=SC2154 # set by run
	contains "$stderr" "render grew by"
	contains "$output" render
	run -0 opar diff --fail-above 50 "$BEFORE" "$AFTER"
	run -0 opar diff --fail-above 0 "$BEFORE" "$BEFORE"
	run -0 opar diff --fail-above 5 --absolute "$AFTER" "$BEFORE"
	run -1 opar diff --fail-above 5 "$BEFORE" absent.opar
	run -2 opar diff --fail-above 5 "$BEFORE"
}

@test "a large change in a few samples is noise" {
	printf 'main;a 6\nmain;b 4\n' >before.folded
	printf 'main;a 3\nmain;b 7\n' >after.folded
	run -0 opar diff --fail-above 1 before.folded after.folded
	contains "$output" "0 of 3 functions beyond noise"
}

@test "growth spread over many callees is caught in their caller's total" {
	for i in {1..100}; do echo "main;hub;leaf$i 5"; done >before.folded
	sed 's/ 5$/ 10/' before.folded >after.folded
	echo "main;other 1000" | tee -a before.folded >>after.folded
	run -3 --separate-stderr opar diff --fail-above 10 before.folded after.folded
	contains "$stderr" "hub grew by 33.33%"
	contains "$output" "1 of 103 functions beyond noise (*), with 1 caller (^)"
}

# Usage: stages FILE NAME=SAMPLES...
stages() {
	printf 'main;%s\n' "${@:2}" | tr '=' ' ' >"$1"
}

verdicts() {
	opar diff -f json "$@" | jq -r '[.events[0] | .basis.kind,
		(.functions[] | select(.verdict != "unchanged") | "\(.name) \(.verdict)")] | join(", ")'
}

@test "only what changed is marked, in runs of equal work or of any length" {
	stages before a=1000 b=1000 c=1000 'd;e=3000'
	stages work a=1000 b=1000 c=1000 'd;e=9000'
	stages length a=500 b=500 c=500 'd;e=4500'
	for after in work length; do
		[[ $(verdicts before $after) == 'steady, e grew, '*'d caller'* ]]
		run -0 opar diff before $after
		[[ ${lines[0]} == 'Changed:  1 of 6 functions beyond noise (*), with 2 callers (^)'* ]]
		contains "${lines[1]}" '3 functions that held steady'
		grep -E '50.00% +150.00% +\+100.00 \* .* e$' <<<"$output"
		grep -E '\+100.00 \^ +d$' <<<"$output"
		[[ $(wc -L <<<"$output") -le 110 ]]
	done
	contains "$(verdicts --shares before work)" 'a shrank'
	run -2 opar diff --shares --absolute before work
	# The keys self and total hold shares.
	opar diff -f json before work >diff.json
	valid_json diff.schema.json diff.json
	jq -e '.scale == "share" and (.events[0] | .basis.share_factor == 2 and
		(.functions[0] | .self.after == 75 and .scaled.self.change == 100))' diff.json
}

@test "steady functions are found behind a shared callee, and against many changed callees" {
	stages before {a,b,c}';spin=1000' 'd;spin=1000'
	stages after {a,b,c}';spin=500' 'd;spin=2500'
	lacks "$(verdicts before after)" ', a '
	stages before steady=2000 'hub;'{a,b,c,d}=1000
	stages after steady=2000 'hub;'{a,b,c,d}=3000
	[[ $(verdicts before after) == 'steady, a grew, b grew, c grew, d grew, '* ]]
}

@test "the states of wall time do not vote for the basis" {
	stages before {a,b,c}';[running]=1000' 'd;[running]=3000' 'nap;[blocked]=4000'
	stages after {a,b,c}';[running]=1000' 'd;[running]=9000' 'nap;[blocked]=8000'
	contains "$(opar diff before after)" '3 functions that held steady (at 1.00 times'
}

@test "a caller is not blamed for the little that comes with its callee's growth" {
	stages before {a,b,c}=1000 'outer;work=1000' 'outer;small'{1..50}=1
	stages after {a,b,c}=1000 'outer;work=5000' 'outer;small'{1..50}=4
	[[ $(verdicts before after) == 'steady, work grew, '*'outer caller'* ]]
}

@test "without a steady majority, shares are compared and it is said" {
	stages before a=1000 b=2000 c=4000
	stages after a=4000 b=600 c=2400
	contains "$(opar diff before after)" 'No steady majority. Shares'
	[[ $(verdicts before after) == 'share, a grew'* ]]
}

@test "--fail-above catches a run that is 35% slower, and passes code that only moved" {
	stages before steady=1000 work=3000
	stages slower steady=1000 work=4400
	stages renamed steady=1000 other=3000
	stages split steady=1000 work=500 'work;part=2500'
	stages both steady=1000 other=4400
	stages added steady=1000 work=3000 other=1400
	for after in slower both added; do
		run -3 opar diff --fail-above 25 before $after
		contains "$output" 'grew by 35.00%'
	done
	run -0 opar diff --fail-above 5 before split
	stages small steady=500 work=9500
	stages larger steady=500 work=13000
	run -3 opar diff --fail-above 25 small larger
	for basis in --no-cache --shares --absolute; do
		run -0 opar diff $basis --fail-above 5 before renamed
	done
}

@test "--fail-total catches even growth" {
	stages before a=1000 b=3000
	stages after a=1350 b=4050
	run -0 opar diff --fail-above 25 before after
	contains "$output" 'add --fail-total'
	run -3 opar diff --fail-total 25 before after
	contains "$output" 'samples grew by 35.00%'
	run -0 opar diff --fail-total 150 before after
	run -0 opar diff --fail-total 0 after before
}

@test "one added wait is not noise, and nor is the wall time" {
	opar record -o short.opar --off-cpu -- "$BATS_FILE_TMPDIR/old/out/phases" 20 0 0 ||
		skip "waits cannot be recorded here"
	opar record -o long.opar --off-cpu -- sh -c "$BATS_FILE_TMPDIR/old/out/phases 20 0 0; sleep 1"
	opar diff -f json short.opar long.opar >diff.json
	jq -e '[.totals[] | select(.name == "off-cpu" or .name == "wall time").overall |
		.significant and .after > 0.99e9] == [true, true]' diff.json
	run -3 opar diff --fail-total 10 short.opar long.opar
	contains "$output" 'off-cpu grew'
}

@test "with several runs a side, the noise between runs counts" {
	for n in 10000 14000 18000; do stages wild$n a=9000 b=9000 c=9000 work=$n; done
	for n in 13000 17000 21000; do stages more$n a=9000 b=9000 c=9000 work=$n; done
	for n in 13900 14000 14100; do stages calm$n a=9000 b=9000 c=9000 work=$n; done
	for n in 16900 17100; do stages slow$n a=9000 b=9000 c=9000 work=$n; done
	run -3 opar diff --fail-above 5 wild14000 more17000
	run -0 opar diff --fail-above 5 --fail-total 5 wild* vs more*
	contains "$output" '3 before and 3 after'
	run -3 opar diff --fail-above 5 calm* vs slow*
	opar diff --absolute -f json calm* vs slow* |
		jq -e '.events[0].functions[0] | .name == "work" and (.self.change | round) == 3000'
	run -1 opar diff calm* absent vs slow*
	run -2 opar diff calm* vs
	run -2 opar diff calm*
}

# shellcheck disable=SC2016 # the backticks are Markdown
@test "Markdown has the failures and the changes, with names as code" {
	stages before a=1000 b=1000 'x|`<b>@y=1000'
	stages after a=1000 b=1000 'x|`<b>@y=3000'
	run -3 --separate-stderr opar diff -f markdown --fail-above 10 before after
	contains "$output" '- **Failed:** `` x|`<b>@y grew by 66.67%'
	contains "$output" '| `` x\|`<b>@y `` | grew | 33.33% | 100.00% | **+66.67** |'
	contains "$output" '| `main` | caller |'
	lacks "$output" '`a`'
	echo 'main;Table<int, long>::find(int) 3000' >>after
	contains "$(opar diff -f markdown before after)" '| `Table<…>::find` | grew |'
	contains "$(opar diff before after)" 'Table<int, long>::find(int)'
}

@test "costs that were counted, not sampled, are exact" {
	printf 'events: Ir\nfn=f\n1 10\nfn=g\n1 10\n' >before.out
	printf 'events: Ir\nfn=f\n1 11\nfn=g\n1 10\n' >after.out
	opar diff --absolute -f json before.out after.out >diff.json
	valid_json diff.schema.json diff.json
	jq -e '.events[0] | (.sampled | not) and
		[.functions[] | [.name, .self.low, .self.significant, .total]] ==
		[["f", 1, true, null], ["g", 0, false, null]]' diff.json
}

@test "XML is valid, and says what JSON says" {
	opar diff -f xml "$BEFORE" "$AFTER" >diff.xml
	xmllint --noout --schema "$ROOT/schemas/diff.xsd" diff.xml
	[[ $(xmllint --xpath 'string(//function[1]/self/@after_samples)' diff.xml) == \
		$(opar diff -f json "$BEFORE" "$AFTER" | jq '.events[0].functions[0].self.after_samples') ]]
}

@test "different events and empty selections get plain messages" {
	printf 'events: Ir\nfn=f\n1 10\n' >one.out
	printf 'events: Ir Dr\nfn=f\n1 10 5\n' >two.out
	run -1 opar diff "$BEFORE" one.out
	contains "$output" "different events: cpu-clock:u (nanoseconds) before, and Ir"
	run -0 opar diff one.out two.out
	contains "$output" "only events with samples on both sides"
	run -1 opar diff --thread nobody "$BEFORE" "$AFTER"
	contains "$output" "nothing to compare"
}

@test "hostile names stay text" {
	hostile_profile >hostile.folded
	run -0 opar diff hostile.folded hostile.folded
	contains "$output" '\x1b[2J'
	lacks "$output" $'\033'
	opar diff -f xml hostile.folded hostile.folded | xmllint --noout --schema "$ROOT/schemas/diff.xsd" -
	opar diff -f json hostile.folded hostile.folded | jq -e '.events[0].functions | length == 8'
}

@test "the commands of the manual run" {
	cp "$BEFORE" "$AFTER" .
	cp "$AFTER" profile.opar
	awk '/^```/ { inside = /sh$/; next } inside' "$ROOT"/docs/reference/{annotate,diff,page}.md >manual.sh
	[[ $(grep -c '^opar ' manual.sh) == 11 ]]
	bash -e manual.sh >/dev/null
	xmllint --noout flame.svg inverted.svg changes.svg
}

@test "a lone function that grew is no basis" {
	stages before hot=10000
	stages after hot=13500
	contains "$(opar diff before after)" "No steady majority"
}

@test "one run's wall time is measured as that of several is" {
	wall='.totals[] | select(.name == "wall time") | .overall'
	one=$(opar diff -f json "$BEFORE" "$AFTER" | jq -e "$wall | (.before + .after) / 2")
	mean=$(opar diff -f json "$BEFORE" "$AFTER" vs "$AFTER" "$BEFORE" | jq -e "$wall.before")
	between "$(jq -n "$one / $mean")" 0.999 1.001
}

@test "a function that is in doubt is found and compared by its own name" {
	printf 'main;%s 500\n' 'run()' 'join() or wait()' >sure.folded
	printf 'main;%s 500\n' 'run() or others' 'join() or wait()' >doubted.folded
	opar diff -f json sure.folded doubted.folded >diff.json
	jq -e '.events[0].functions | length == 3 and any(.name == "run() or others") and
		all(.self.before_weight == .self.after_weight)' diff.json
	for option in --function=run '--focus=^run\(\)$' '--ignore=wait'; do
		[[ $(opar export -f folded "$option" doubted.folded) == 'main;run() or others 500' ]]
	done
	[[ -z $(opar export -f folded --function '*ers' doubted.folded) ]]
	opar export -f folded --own=wait doubted.folded | grep -x 'join() or wait() 500'
}
