#!/usr/bin/env bats
# A newcomer's slips get a message that says what to type.
load ../support/common

@test "a file or an option in the place of the command" {
	touch run.opar
	run -2 opar run.opar
	contains "$output" "put \`record --\` or \`report\` before it"
	run -2 opar -o run.opar record
	contains "$output" "options follow the command"
	same "$(opar help help)" "$(opar --help)"
	same "$(opar record -h)" "$(opar help record)"
}

@test "no archive where one is expected" {
	run -1 opar report
	contains "$output" "make one with \`opar record\`"
	run -1 opar annotate is_prime
	contains "$output" "opar annotate profile.opar is_prime"
}

@test "options that would do nothing" {
	cp "$ROOT/examples/primes.opar" profile.opar
	run -0 opar report --debug-dir .
	contains "$output" "\`opar enrich\` adds debuginfo"
	for command in annotate "export --format html"; do
		# shellcheck disable=SC2086 # a command and its options
		run -2 opar $command --source-dir nowhere
		contains "$output" "'nowhere' is not a folder"
	done
	run -1 opar report -o ''
	contains "$output" "is empty"
}

@test "an option that the view, the format or the input cannot use gets a warning" {
	cp "$ROOT/examples/primes.opar" profile.opar
	contains "$(opar report --tree top-down --limit 3 2>&1)" "--limit has no effect"
	contains "$(opar report --call-graph --sort name 2>&1)" "--sort and --reverse have no effect"
	contains "$(opar export -f pprof --inverted -o out 2>&1)" "--inverted has no effect on pprof"
	contains "$(opar export -f folded --top 3 -o out 2>&1)" "--top has no effect on folded"
	contains "$(opar slim --debug-dir . -o slim.opar 2>&1)" "--debug-dir serves only"
	contains "$(opar report --program "$OPAR" 2>&1)" "--program serves only"
	lacks "$(opar enrich --no-local-files --debug-dir . profile.opar 2>&1)" "serves only"
	[[ -z $(opar export -f html --inverted --title x --top 1 --source-dir . -o out 2>&1) ]]
}

@test "enrich refuses a mistyped place of sources before it announces anything" {
	cp "$ROOT/examples/primes.opar" a.opar
	run -1 opar enrich --source-dir nowhere a.opar
	[[ $output == "opar: cannot open nowhere: No such file or directory" ]]
}
