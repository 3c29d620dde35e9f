# Each test makes pages, and runs the checks of a file in tests/page on them in Chromium.
load ../support/common
load ../support/phases

setup() {
	common_setup
	need_command node
	need_command chromium
	[[ -d $ROOT/viewer/node_modules/playwright-core ]] || skip "needs make page-tools"
}

@test "the page of a recording" {
	need_profiling
	build_phases gcc .
	# A few samples in the kernel would bring more functions than the table shows at first.
	EVENT=cpu-clock:u record_phases run.opar . "150 100 50" --sources -e page-faults
	opar export -f json -o report.json run.opar
	opar export -f html -o page.html run.opar
	node "$ROOT/tests/page/recording.js"
}

@test "the pages of two profiles, of arcs, of hostile names, of many threads and of nothing" {
	printf 'main;parse;read 4000\nmain;draw 2000\nmain;old 4000\n' >before.folded
	printf 'main;parse;read 4020\nmain;draw 5980\n' >after.folded
	opar export -f html --baseline before.folded -o differential.html after.folded
	printf 'clock count app:%s:helper %s 0\n' a.c '900 900' b.c '100 100' | "$BUILD/tests/support/generate" script a.opar
	printf 'clock count app:%s:helper %s 0\n' a.c '100 100' b.c '900 900' | "$BUILD/tests/support/generate" script b.opar
	opar export -f html --baseline a.opar -o namesakes.html b.opar
	opar export -f html --focus nothing -o empty.html after.folded
	printf 'events: Ir\nfl=a.c\nfn=main\n1 10\ncfn=work\ncalls=7 2\n1 90\nfn=work\n2 90\n' >callgrind.out
	printf 'main\n</td></script><img src=x onerror="window.hacked=1">\n' >a.c
	opar export -f html --source-dir . -o arcs.html callgrind.out
	echo "$(seq -f 'outer%g' -s ';' 30);"{left,right}" 50" | sed 's/50 /50\n/' >deep.folded
	opar export -f html -o deep.html deep.folded
	hostile_profile >hostile.folded
	opar export -f html --title '</title><b>' --baseline hostile.folded -o hostile.html hostile.folded
	"$BUILD/tests/support/generate" random 1 300 random.opar
	opar export -f html --baseline random.opar -o random.html random.opar
	"$BUILD/tests/support/generate" service 3000 200 3 threads.opar
	opar export -f html -o threads.html threads.opar
	node "$ROOT/tests/page/imports.js"
}
