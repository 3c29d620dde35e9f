load ../support/common
load ../support/phases

setup_file() {
	need_profiling
	cd "$BATS_FILE_TMPDIR" || return
	# Two builds by different compilers. In the second run, render() has twice the work.
	build_phases gcc old
	build_phases clang new
	record_phases before.opar old "200 100 100"
	record_phases after.opar new "200 200 100"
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
	run -0 opar diff "$BEFORE" "$AFTER"
	grep -A1 'Before  *After' <<<"$output" | grep -E '\+1[0-9.]+ \* .* render$'
}

@test "in absolute time, only that function's self cost changed" {
	opar diff --absolute -f json "$BEFORE" "$AFTER" >diff.json
	# The kernel may do work for others in either run.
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
	run -0 opar diff --fail-above 30 "$BEFORE" "$AFTER"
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
	contains "$stderr" "hub grew by 16.67%"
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
	contains "$output" "different events: cpu-clock (nanoseconds) before, and Ir"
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
