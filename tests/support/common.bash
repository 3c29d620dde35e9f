# What every bats file shares. Each test runs in an empty folder of its own, with its own cache.
# shellcheck disable=SC2034 # the variables are for the files that load this one
bats_require_minimum_version 1.5.0

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
SHARED=$ROOT/../shared
BUILD=${BUILD:-$ROOT/build}
OPAR=$BUILD/opar
PATH=$BUILD:$PATH

# A file with a setup of its own calls this first.
common_setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export XDG_CACHE_HOME=$BATS_TEST_TMPDIR/cache DEBUGINFOD_URLS='' LC_ALL=C.UTF-8
}

setup() {
	common_setup
}

need_shared() {
	[[ -d $SHARED ]] || skip "no ../shared folder"
}

need_root() {
	((EUID == 0)) || skip "needs root"
}

need_command() {
	command -v "$1" >/dev/null || skip "needs $1"
}

need_patience() {
	[[ $SLOW ]] || skip "slow; set SLOW=1"
}

need_profiling() {
	((EUID == 0 || $(</proc/sys/kernel/perf_event_paranoid) <= 2)) ||
		skip "the kernel does not allow profiling"
}

# Usage: contains TEXT PART
contains() {
	[[ $1 == *"$2"* ]] || {
		printf 'wanted: %s\nin: %s\n' "$2" "$1" >&2
		return 1
	}
}

# Usage: lacks TEXT PART
lacks() {
	[[ $1 != *"$2"* ]] || {
		printf 'did not want: %s\nin: %s\n' "$2" "$1" >&2
		return 1
	}
}

# Usage: between VALUE LEAST MOST
between() {
	awk -v value="$1" -v least="$2" -v most="$3" \
		'BEGIN { exit !(value != "" && value + 0 >= least && value + 0 <= most) }' || {
		echo "wanted $2 to $3, got '$1'" >&2
		return 1
	}
}

# Usage: stack_share ARCHIVE REGEX [EXPORT OPTION...]
# Prints the percentage of samples whose folded stack matches.
stack_share() {
	"$OPAR" export --format folded "${@:3}" "$1" | pattern=$2 awk '
		{ count = $NF; all += count; sub(/ [^ ]*$/, "") }
		$0 ~ ENVIRON["pattern"] { matched += count }
		END { print all ? 100 * matched / all : 0 }'
}

# Usage: valid_json SCHEMA_NAME FILE
valid_json() {
	/usr/bin/python3 -m jsonschema -i "$2" "$ROOT/schemas/$1"
}
