#!/usr/bin/env bats
# This topic's limits in docs/reference/limits.md, each tried under a cap on memory and time.
load ../support/limits

# Usage: summary FILTER ARGUMENT... Exports a page, and asks jq about its summary.
summary() {
	(capped opar export -f html -o page.html "${@:2}")
	sed -n '/<script type="application\/json" id="summary-data">/,/<\/script>/p' page.html |
		sed 's/.*id="summary-data">//; s/<\/script>.*//' | jq "$1"
}

@test "the 30 hottest functions by self and by total are annotated, or as many as asked" {
	for i in {1..50}; do
		echo "caller$i;left$i $((100 + i))"
		echo "caller$i;right$i 100"
	done >a.folded
	[[ $(summary '.listed | length' a.folded) == 60 ]]
	[[ $(summary '.listed | length' --top 40 a.folded) == 80 ]]
}

@test "64 threads have a lane each, and more share the last" {
	"$BUILD/tests/support/generate" service 3000 64 3 64.opar
	[[ $(summary '.lanes | length == 64 and (last | test("other") | not)' 64.opar) == true ]]
	"$BUILD/tests/support/generate" service 3000 65 3 65.opar
	[[ $(summary '.lanes | length == 64 and last == "2 other threads"' 65.opar) == true ]]
}

@test "a lane that no options select is not given those of the whole profile" {
	"$BUILD/tests/support/generate" service 300 2 1 threads.opar
	echo 'main;work 5' >a.folded
	local options='.lane_options[.lanes | index("all threads")]'
	same "$(summary "$options" a.folded)" '[]'
	same "$(summary "$options" a.folded threads.opar)" null
}

@test "steps of time get longer, so that they and their combinations stay within their limits" {
	need_patience
	run -0 capped "$BUILD/tests/views/sample_grid_test" -p /sample-grid/steps-are-bounded \
		-p /sample-grid/cells-are-bounded
	[[ $(grep -c ^ok <<<"$output") == 2 ]]
}

@test "a call tree of more nodes than the limit is refused" {
	need_patience
	tower=$(seq -s ';' 16000)
	for root in {1..251}; do
		echo "root$root;$tower 1"
	done >a.folded
	run -1 capped opar export -f html -o page.html a.folded
	contains "$output" "the call tree has more than 4000000 nodes"
	[[ ! -e page.html ]]
}

@test "the SVG leaves out frames under 0.1 pixel, and under 3 past the 50th row" {
	# A sample is 0.01 pixel wide.
	tower=$(seq -f f%g -s ';' 49)
	printf '%s\n' 'shown 11' 'thin 9' "$tower;last;deep_shown 301" "$tower;last;deep_thin 299" \
		"$tower;last_shown 11" 'rest 117369' >a.folded
	(capped opar export -f svg -o a.svg a.folded)
	[[ $(grep -oE '>\w*(shown|thin) \(' a.svg | tr -d '>( ' | sort | xargs) == "deep_shown last_shown shown" ]]
}
