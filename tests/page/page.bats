# Makes pages, and runs the checks of tests/page on them in each browser.
load ../support/common
load ../support/phases

setup() {
	common_setup
	need_command node
	[[ -d $ROOT/viewer/node_modules/puppeteer-core ]] || skip "needs make page-tools"
}

# Usage: check_in BROWSER FILE... The files share one start of the browser.
check_in() {
	local file imports=
	for file in "${@:2}"; do
		imports+="import '$ROOT/tests/page/$file';"
	done
	HOME=$PWD PAGE_BROWSER=$1 node --test-reporter=spec --input-type=module --eval "$imports"
}

make_recorded_pages() {
	build_phases gcc .
	# A few samples in the kernel would bring more functions than the table shows at first.
	EVENT=cpu-clock:u record_phases run.opar . "150 100 50" --sources -e page-faults
	opar export -f json -o report.json run.opar
	opar export -f html -o page.html run.opar
	opar export -f html --top 1 -o top.html run.opar
	EVENT=cpu-clock:u record_phases "a b.opar" . "30 10 10"
	opar export -f html -o bare.html "a b.opar"
	mv src/mix.h away
	opar enrich --source-dir src -o partial.opar "a b.opar"
	mv away src/mix.h
	opar export -f html -o partial.html partial.opar
	strip out/phases
	EVENT=cpu-clock:u record_phases stripped.opar . "30 10 10"
	opar export -f html -o stripped.html stripped.opar
}

# Usage: scripted NAME, with the samples on standard input
scripted() {
	"$BUILD/tests/support/generate" script "$1.opar"
	opar export -f html -o "$1.html" "$1.opar"
}

# parse has 50% at second 1, render 20% at second 10, and 300 small functions the rest at second 20.
make_server() {
	local app=/opt/app library=/usr/lib/libwith-quite-a-long-name.so.1
	local serve="$app:main.c:main;$app:main.c:serve"
	{
		echo "clock count $serve;$app:text.c:parse 500 500 1000"
		echo "clock count $serve;$app:text.c:render;$app:map.h:long$(seq -s _ 500) 100 100 10000"
		echo "clock count $serve;$app:text.c:render;$app:map.h:operator[] 100 100 10000"
		seq -f "clock count $app:main.c:main;$app:main.c:idle;$library:lib.c:small%g 1 1 20000" 300
		echo "off-cpu nanoseconds $serve;$app:main.c:take_lock;$(seq -f '[kernel]::kernel%g' -s ';' 12) 1 1000000000 0"
	} | scripted server
}

# Usage: make_waits NAME SAVES. Each wait takes a millisecond, and ends in the scheduler.
make_waits() {
	local main=/opt/app:a.c:main libc=/usr/lib/libc.so.6
	local sleep="$libc::futex_wait;$libc::schedule"
	{
		echo "clock count $main;$sleep 1 1 0"
		echo "off-cpu nanoseconds $main;/opt/app:a.c:save;$sleep $2 ${2}000000 0"
		echo "off-cpu nanoseconds $main;/opt/app:a.c:load;$sleep 300 300000000 0"
		echo "off-cpu nanoseconds /usr/lib/libnet.so::fetch;/usr/lib/libnet.so::net_wait;$sleep 100 100000000 0"
	} | scripted "$1"
}

make_imported_pages() {
	make_server
	make_waits waits 600
	make_waits fewer_waits 100
	opar export -f html --baseline fewer_waits.opar -o waits_changed.html waits.opar
	for lock in read write; do
		echo "off-cpu nanoseconds $(seq -f app:a.c:own%g -s ';' 10);app:a.c:$lock 1 1000000000 0"
	done | scripted deep_waits
	printf '%s\n' 'clock count app:a.c:main 90 90 0' 'lost - - 10 1000 1' | scripted lossy
	printf 'main;parse;read 4000\nmain;draw 2000\nmain;old 4000\n' >before.folded
	printf 'main;parse;read 4020\nmain;draw 5980\n' >after.folded
	opar export -f html --baseline before.folded -o differential.html after.folded
	printf 'main;%s\n' {a,b,c}' 1000' 'draw 3000' >fast.folded
	printf 'main;%s\n' {a,b,c}' 500' 'draw 4500' >slow.folded
	opar export -f html --baseline fast.folded -o steady.html slow.folded
	printf 'clock count app:%s:helper %s 0\n' a.c '900 900' b.c '100 100' | "$BUILD/tests/support/generate" script a.opar
	printf 'clock count app:%s:helper %s 0\n' a.c '100 100' b.c '900 900' | "$BUILD/tests/support/generate" script b.opar
	opar export -f html --baseline a.opar -o namesakes.html b.opar
	opar export -f html --focus nothing -o empty.html after.folded
	printf 'events: Ir\nfl=a.c\nfn=main\n1 10\ncfn=work\ncalls=7 2\n1 90\nfn=work\n2 90\n' >callgrind.out
	printf 'main\n</td></script><img src=x onerror="window.hacked=1">\n' >a.c
	opar export -f html --source-dir . -o arcs.html callgrind.out
	echo "$(seq -f 'outer%g' -s ';' 30);"{left,right}" 50" | sed 's/50 /50\n/' >deep.folded
	opar export -f html -o deep.html deep.folded
	printf '_start;%s\n' 'main;update(int);std::map<int, long>::operator[](int const&) 60' 'main;update(int) 5' \
		'main;order();std::sort<int*>();before(int) 20' 'main;order();std::sort<int*>() 10' '__setup 5' >templates.folded
	opar export -f html -o templates.html templates.folded
	hostile_profile >hostile.folded
	opar export -f html --names full --title '</title><b>' --baseline hostile.folded -o hostile.html hostile.folded
	"$BUILD/tests/support/generate" random 1 300 random.opar
	opar export -f html --baseline random.opar -o random.html random.opar
	"$BUILD/tests/support/generate" service 3000 200 3 threads.opar
	opar export -f html -o threads.html threads.opar
}

# A day at a sample in 2 s, with a spike of 4 s at 03:12:20 UTC and two hours unrecorded.
make_day() {
	awk 'BEGIN {
		print "span - - 0 36000000000000 0"; print "span - - 0 43200000000000 43200000"
		for (s = 0; s < 86400; s += 2)
			if (s < 36000 || s >= 43200) print "clock count app:a.c:main;app:a.c:calm 1 1", s * 1000
		for (s = 17940; s < 17944; s++) print "clock count app:a.c:main;app:a.c:storm 10 10", s * 1000
	}' | scripted day
}

check_imports_in() {
	need_command "$1"
	make_imported_pages
	make_day
	TZ=Europe/Berlin check_in "$1" imports.js reading.js own.js charged.js day.js
}

check_recording_in() {
	need_command "$1"
	need_profiling
	make_recorded_pages
	check_in "$1" recording.js
}

@test "the page of a lock convoy in Chromium" {
	need_patience
	need_root
	need_command chromium
	gcc -O2 -g -static -pthread -o waiter "$ROOT/tests/waits/waiter.c"
	opar record --wakers -o convoy.opar -- ./waiter convoy
	opar export -f html -o convoy.html convoy.opar
	check_in chromium waits.js
}

@test "the pages of made-up profiles in Chromium" {
	check_imports_in chromium
}

@test "the pages of made-up profiles in Firefox" {
	need_patience
	check_imports_in firefox-esr
}

@test "the page of a recording in Chromium" {
	check_recording_in chromium
}

@test "the page of a recording in Firefox" {
	need_patience
	check_recording_in firefox-esr
}
