#!/usr/bin/env bats
# The recorder, linked without analyze/ and formats/.
load recording

@test "the recorder alone stores sources, also through a pipe" {
	set -o pipefail
	"$BUILD/tests/record/record_alone" -e cpu-clock:u --sources -o - -- ./prog spin 50 | cat >a.opar
	verified a.opar
	holds_copy "$ROOT/tests/record/subject.c"
}
