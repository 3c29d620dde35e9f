# What the consumers' tests share. Each file makes its own archives.
# shellcheck source=tests/support/common.bash
source "$BATS_TEST_DIRNAME/../support/common.bash"
# shellcheck source=tests/support/phases.bash
source "$ROOT/tests/support/phases.bash"

TOOLS=$ROOT/build/consumers
PATH=$PATH:$ROOT/scripts/fleet:$ROOT/tests/consumers:$TOOLS/debian/usr/bin:$TOOLS/debian/usr/sbin
PATH=$PATH:$(echo /usr/lib/go-1.19/pkg/tool/*):$TOOLS/conda/bin:$TOOLS/npm/node_modules/.bin

# Makes profile.opar, a real recording, and hostile.opar, which has awkward names and three events.
make_archives() {
	need_profiling
	cd "$BATS_FILE_TMPDIR" || return
	export XDG_CACHE_HOME=$BATS_FILE_TMPDIR/cache
	build_phases gcc program
	record_phases profile.opar program "$PHASES" --label release=1.0
	"$BUILD/tests/support/generate" random 1 300 hostile.opar
}
PHASES="60 30 10"

setup() {
	common_setup
	cp "$BATS_FILE_TMPDIR"/*.opar .
}

# Adds up lines of NAME, a tab and AMOUNT by name.
add_up() {
	awk -F '\t' '$2 != 0 { sums[$1] += $2 }
		END { for (name in sums) printf "%s\t%.0f\n", name, sums[name] }' | sort
}

# Takes off the source files by which the generated profiles' static namesakes are told apart.
without_places() {
	sed -E 's/ \([^()]*file[0-9][^()]*\)//g'
}

# Usage: CONSUMER | agrees KEY ARCHIVE...
# Checks the consumer's amounts against KEY, such as self, of each function in opar's report.
agrees() {
	add_up >theirs
	opar export -f json --event cpu-clock "${@:2}" |
		jq -r --arg key "$1" '.functions[] | "\(.name)\t\(.[$key][0])"' | add_up >ours
	[[ -s ours ]] && diff ours theirs
}

# Usage: has_recorded PART_OF_STACK [OPTION...] STORE
has_recorded() {
	[[ $(opar export -f folded "${@:2}" 2>&1) == *"$1"* ]]
}

# Usage: run_manual PAGE [HEADING]
# Runs the sh blocks of a page of docs/, or of one of its sections.
run_manual() {
	awk -v heading="## ${2-}" '/^## / { skipped = index($0, heading) != 1 }
		/^```/ { inside = /sh$/; next } inside && !skipped' "$ROOT/docs/$1" >manual.sh
	[[ -s manual.sh ]] && bash -euo pipefail manual.sh
}
