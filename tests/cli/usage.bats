#!/usr/bin/env bats
# A newcomer's slips get a message that says what to type.
load common

@test "a file or an option in the place of the command" {
	touch run.opar
	run -2 opar run.opar
	contains "$output" "put \`record --\` or \`report\` before it"
	run -2 opar -o run.opar record
	contains "$output" "options follow the command"
	[[ $(opar help help) == "$(opar --help)" ]]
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
