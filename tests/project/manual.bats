#!/usr/bin/env bats
# The manual is kept true: its commands run, and its links lead somewhere.
load ../support/common

SOURCES=(base archive capture analyze formats viewer cli)

# Usage: blocks LANGUAGE PAGE [HEADING]. The code blocks of a page, or of its sections that match.
blocks() {
	awk -v language="$1" -v heading="^## (${3-})" '/^## / { skipped = $0 !~ heading }
		/^```/ { inside = $0 == "```" language; next } inside && !skipped' "$ROOT/$2"
}

# Usage: run_page PAGE [HEADING]. What calls make is left to install.bats.
run_page() {
	blocks sh "$@" | grep -Ev '^(sudo )?make ' >commands
	[ -s commands ]
	bash -eux -o pipefail commands >printed
}

# Usage: walk_through PAGE [HEADING]
# Also checks that the labels and column headings of the output on the page are still printed.
walk_through() {
	run_page "$@"
	blocks text "$@" | grep -oE '^[A-Z][a-z]+: |^ *(Self|Total|Before|samples) [A-Za-z+%, ]*$' |
		tr -s ' ' | sed 's/^ //' >shown
	[ -s shown ]
	while read -r line; do contains "$(tr -s ' ' <printed)" "$line"; done <shown
}

# Usage: build_primes PROGRAM. The guides' example, with a third of its numbers.
build_primes() {
	sed 's/LIMIT 3000000/LIMIT 1000000/' "$ROOT/examples/primes.c" >primes.c
	gcc -O2 -g -o "$1" primes.c
}

pages() {
	(cd "$ROOT" && ls README.md docs/*/*.md)
}

# Usage: build PROGRAM [FLAG...]. Static, because the C library's debuginfo is slow to store.
build() {
	gcc -O2 -g -static -o "$1" "${@:2}" "$ROOT/tests/support/inlined_loop.c"
}

@test "the README's recording and report" {
	need_profiling
	build_primes primes
	mkdir examples && mv primes.c examples
	walk_through README.md Beside # tests/remote/ssh.bats has the route from box to laptop
	contains "$(<printed)" is_prime
}

@test "the guides from box to laptop and on reading a profile" {
	need_profiling
	mkdir box
	(
		cd box
		build_primes primes
		run_page docs/guide/box-to-laptop.md 'On the box'
	)
	mv box/primes.opar .
	rm -r box
	walk_through docs/guide/box-to-laptop.md 'On the laptop|Passing it on'
	grep -q is_prime primes.html
	walk_through docs/guide/reading-a-profile.md
	contains "$(<printed)" "if (number % divisor == 0)"
}

@test "the guide on before and after" {
	need_profiling
	build_primes benchmark
	walk_through docs/guide/before-and-after.md 'Did the change help'
	run -1 cmp -s primes benchmark
	grep -q is_prime change.html
}

@test "the guide on a leak" {
	need_profiling
	cp "$ROOT/examples/sessions.c" .
	walk_through docs/guide/a-leak.md
	grep -E '#  +[0-9.]+%  make_token$' printed
}

@test "the guide on a lock convoy" {
	need_root
	cp "$ROOT/examples/convoy.c" .
	walk_through docs/guide/a-lock-convoy.md
	opar report --findings convoy.opar | grep '^Cause: *save_stats .* on stats_lock'
}

@test "the guide on last night" {
	need_profiling
	build_primes primes
	walk_through docs/guide/last-night.md
	grep -E '% +[0-9]+ +gzip \(' printed
	between "$(stack_share incident.opar '^gzip;')" 10 95
	same "$(opar report --until "$(<trouble)" --by process store | grep -c gzip)" 0
}

@test "the guide on coming from OProfile" {
	need_profiling
	build_primes app
	walk_through docs/guide/from-oprofile.md
	contains "$(opar report carried.opar)" is_prime
}

@test "the commands of the page on counting" {
	need_profiling
	run_page docs/reference/count.md
	contains "$(<printed)" page-faults
}

@test "the commands of the pages on reports and on the format" {
	cp "$ROOT/examples/primes.opar" profile.opar
	run_page docs/reference/report.md
	contains "$(<printed)" is_prime
	run_page docs/internals/format.md
}

@test "the commands of the page on archives" {
	need_profiling
	mkdir tree
	build tree/program
	strip -o program tree/program
	opar record -o a.opar -e cpu-clock -- ./program
	cp a.opar web.opar
	cp a.opar db.opar
	run_page docs/reference/archives.md
	contains "$(opar report b.opar)" churn
	opar verify all.opar
	cmp tree/program "out$PWD/program"
}

@test "the commands of the page on imports" {
	build subject -pg --coverage
	./subject
	gcov --json-format ./*.gcda
	mv ./*.gcov.json.gz subject.gcov.json.gz
	run_page docs/reference/import.md
	contains "$(opar report --call-graph --threshold 0 gmon.opar)" outer
	contains "$(opar report out.opar)" outer
}

@test "the commands of the page on perf.data" {
	need_profiling
	need_command perf
	export HOME=$PWD
	build app
	perf_with_cache record -q --no-bpf-event -e cpu-clock:u ./app
	tar -cjf perf.data.tar.bz2 -C .debug .
	run_page docs/reference/perf-data.md
	between "$(stack_share app.opar 'main;outer' --function outer)" 90 100
}

@test "every page with commands is named by a test that runs them" {
	grep -rhE 'run_page|walk_through|run_manual|```' "$ROOT/tests" --include='*.bats' >runners
	for page in $(pages); do
		grep -q '^```sh' "$ROOT/$page" || continue
		echo "$page"
		grep -qE "[ /{,]$(basename "$page" .md)(\.md|[,}])" runners
	done
}

# Usage: anchors FILE. The names by which links find its headings.
anchors() {
	sed -n 's/^#\+ //p' "$1" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

@test "every link leads to a file and a heading, and the README lists every page" {
	cd "$ROOT"
	for page in $(pages); do
		while IFS='#' read -r file anchor; do
			echo "$page: $file#$anchor"
			target=$(dirname "$page")/${file:-${page##*/}}
			[ -e "$target" ]
			[[ ! $anchor ]] || grep -qxF "$anchor" <(anchors "$target")
		done < <(grep -oP '\]\(\K(?!http)[^)]+' "$page")
		[[ $page == README.md ]] || contains "$(<README.md)" "($page)"
	done
}

@test "every page that the source names exists" {
	cd "$ROOT"
	run -0 grep -rIohE --exclude-dir={node_modules,__pycache__} '\bdocs/[a-z/-]+\.md' "${SOURCES[@]}" schemas scripts tests
	sort -u <<<"$output" | xargs ls
}

@test "only one page has a section of limits" {
	cd "$ROOT"
	[ "$(grep -lE '^#+ Limits' docs/*/*.md)" = docs/reference/limits.md ]
}

@test "every option in the manual is one that some command has" {
	for command in $(opar --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\).*/\1/p'); do
		opar "$command" --help | grep -oP -- '--[a-z-]+' | sed "s/^/$command /"
	done | sort -u >known
	grep -ohP '^opar [a-z]+ [^|#]*' "$ROOT/README.md" "$ROOT"/docs/*/*.md | sed 's/ -- .*//' |
		awk '{ for (i = 3; i <= NF; i++) if (match($i, /^--[a-z-]+/)) print $2, substr($i, 1, RLENGTH) }' |
		sort -u >used
	between "$(wc -l <used)" 20 1000
	[ -z "$(comm -13 known used | tee /dev/stderr)" ]
}

@test "the architecture page names every folder of the source" {
	cd "$ROOT"
	run -0 find "${SOURCES[@]}" -name node_modules -prune -o -type d -print
	missing=()
	for folder in "${lines[@]}"; do
		grep -qF "\`$folder/\`" docs/internals/architecture.md || missing+=("$folder")
	done
	echo "not named: ${missing[*]}"
	((${#missing[@]} == 0))
}
