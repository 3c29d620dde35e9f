#!/usr/bin/env bats
# The manual is kept true: its commands run, and its links lead somewhere.
load ../support/common

# Usage: run_page PAGE. What calls make is left to install.bats.
run_page() {
	awk '/^```/ { inside = $0 == "```sh"; next } inside' "$ROOT/$1" | grep -Ev '^(sudo )?make ' >commands
	[ -s commands ]
	bash -eux -o pipefail commands >/dev/null
}

# Usage: build PROGRAM [FLAG...]. Static, because the C library's debuginfo is slow to store.
build() {
	gcc -O2 -g -static -o "$1" "${@:2}" "$ROOT/tests/support/inlined_loop.c"
}

@test "the commands of the README" {
	need_profiling
	build program
	opar record -o before.opar -- ./program
	run_page README.md
	grep -q churn run.html
}

@test "the commands of the pages on reports and on the format" {
	cp "$ROOT/examples/primes.opar" profile.opar
	run_page docs/reference/report.md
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
	perf record -q -e cpu-clock:u ./app
	tar -cjf perf.data.tar.bz2 -C .debug .
	run_page docs/reference/perf-data.md
	between "$(stack_share app.opar 'main;outer' --weight)" 50 100
}

@test "every page with commands is named by a test that runs them" {
	grep -rhE 'run_page|run_manual|```' "$ROOT/tests" --include='*.bats' >runners
	for page in "$ROOT"/docs/*/*.md; do
		name=$(basename "$page" .md)
		grep -q '^```sh' "$page" || continue
		echo "$name"
		grep -qE "[ /{,]$name(\.md|[,}])" runners
	done
}

@test "every link leads to a file, and every page is in the README's table" {
	for page in "$ROOT/README.md" "$ROOT"/docs/*/*.md; do
		grep -oP '\]\(\K[^)#]+' "$page" | grep -v '^http' | while read -r target; do
			ls "${page%/*}/$target" >/dev/null
		done
		[[ $page == */README.md ]] || contains "$(<"$ROOT/README.md")" "(${page#"$ROOT"/})"
	done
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
	for folder in $(cd "$ROOT" && find base archive capture analyze formats cli -type d); do
		contains "$(<"$ROOT/docs/internals/architecture.md")" "\`$folder/\`"
	done
}
