#!/usr/bin/env bats
# The manual is kept true: its commands run, and its links lead somewhere.
load common

# Usage: run_page PAGE
run_page() {
	awk '/^```/ { inside = $0 == "```sh"; next } inside' "$ROOT/docs/$1" >commands
	[ -s commands ]
	bash -eux -o pipefail commands >/dev/null
}

@test "the commands of the pages on reports and on the format" {
	cp "$ROOT/examples/primes.opar" profile.opar
	run_page report.md
	run_page format.md
}

@test "every link leads to a file, and every page is in the README's table" {
	for page in "$ROOT/README.md" "$ROOT"/docs/*.md; do
		grep -oP '\]\(\K[^)#]+' "$page" | grep -v '^http' | while read -r target; do
			ls "${page%/*}/$target" >/dev/null
		done
		[[ $page == */README.md ]] || contains "$(<"$ROOT/README.md")" "(docs/${page##*/})"
	done
}

@test "every option in the manual is one that some command has" {
	for command in $(opar --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\).*/\1/p'); do
		opar "$command" --help | grep -oP -- '--[a-z-]+' | sed "s/^/$command /"
	done | sort -u >known
	grep -ohP '^opar [a-z]+ [^|#]*' "$ROOT/README.md" "$ROOT"/docs/*.md | sed 's/ -- .*//' |
		awk '{ for (i = 3; i <= NF; i++) if (match($i, /^--[a-z-]+/)) print $2, substr($i, 1, RLENGTH) }' |
		sort -u >used
	between "$(wc -l <used)" 20 1000
	[ -z "$(comm -13 known used | tee /dev/stderr)" ]
}

@test "the architecture page names every folder of the source" {
	for folder in $(cd "$ROOT" && find base archive capture analyze formats cli -type d); do
		contains "$(<"$ROOT/docs/architecture.md")" "\`$folder/\`"
	done
}
