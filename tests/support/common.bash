# What every bats file shares. Each test runs in an empty folder of its own, with its own cache.
# shellcheck disable=SC2034 # the variables are for the files that load this one
bats_require_minimum_version 1.5.0

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
SHARED=$ROOT/../shared
FROZEN=$ROOT/tests/archive/frozen
BUILD=${BUILD:-$ROOT/build}
OPAR=$BUILD/opar
PATH=$BUILD:$PATH
SAMPLER=${SAMPLER:-auto} # see tests/run
# shellcheck source=tests/support/strict.bash
source "$ROOT/tests/support/strict.bash"

# A file with a setup of its own calls this first.
common_setup() {
	[[ ! $NATIVE_ONLY ]] || ! grep -qxF -- "$BATS_TEST_DESCRIPTION" "$NATIVE_ONLY" || skip "is about the native program"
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

# Usage: need_conda FOLDER [OPTION...] PACKAGE... Installs them from conda-forge in $BUILD/FOLDER, once.
need_conda() {
	local folder=$BUILD/$1
	[[ ! -e $folder/.whole ]] || return 0
	need_command micromamba
	# Another test file, or this one under another sampler, may want it at the same time.
	(
		flock 9
		[[ ! -e $folder/.whole ]] || exit 0
		rm -rf "$folder"
		micromamba create -qy -p "$folder" --override-channels -c conda-forge "${@:2}" &&
			touch "$folder/.whole"
	) 9>"$BUILD/conda.lock"
}

# The exports that any recording has. massif needs --heap.
formats_of_any_event() {
	opar export --help | sed -n '/^  massif /d; /^Formats:/,$s/^  \([a-z]\+\)  *.*/\1/p'
}

need_namespace() {
	unshare "$@" true 2>/dev/null || skip "needs unshare $*"
}

need_patience() {
	[[ $SLOW ]] || skip "slow; set SLOW=1"
}

can_profile() {
	((EUID == 0 || $(</proc/sys/kernel/perf_event_paranoid) <= 2))
}

need_profiling() {
	can_profile || skip "the kernel does not allow profiling"
}

# Judged apart from opar, so that a program that does not load fails its tests.
need_bpf() {
	need_root
	local capabilities
	capabilities=$(awk '/^CapEff/ { print $2 }' /proc/self/status)
	((0x$capabilities >> 21 & 1 || (0x$capabilities >> 38 & 3) == 3)) || skip "needs CAP_BPF"
	[[ -r /sys/kernel/btf/vmlinux ]] || skip "needs a kernel with BTF"
	printf '6.4\n%s\n' "$(uname -r)" | sort -CV || skip "needs Linux 6.4"
}

# Usage: perf_with_cache ARGUMENT... Runs perf with its cache in ./.debug. Root's perf would give the
# system's libraries hard links there, and so change them while other tests record them. No link can
# lead into a mount of its own.
perf_with_cache() {
	local apart=()
	# shellcheck disable=SC2016 # for the inner shell
	! unshare -m true 2>/dev/null ||
		apart=(unshare -m sh -c 'mount --bind "$HOME" "$HOME" && cd "$HOME" && exec "$@"' -)
	HOME=$PWD "${apart[@]}" perf "$@"
}

# Usage: record_whole_copies ARGUMENT... Records into a.opar. perf's copies of the stack fill the
# queue if the machine holds the worker up for half a second, so such a recording is made again.
record_whole_copies() {
	local summary
	for _ in 1 2 3; do
		opar record -o a.opar "$@" || return
		summary=$(opar info a.opar) || return
		[[ $summary == *"dropped some stack copies"* ]] || return 0
	done
	echo "the recorder fell behind three times" >&2
	return 1
}

# For setup_file: leaves prog, and its recording a.opar, in the file's folder.
record_inlined_loop() {
	can_profile || return 0
	cd "$BATS_FILE_TMPDIR" || return
	gcc -O2 -g -static -o prog "$ROOT/tests/support/inlined_loop.c"
	opar record -o a.opar -e cpu-clock -- ./prog
}

# Usage: contains TEXT PART. PART may not be empty.
contains() {
	[[ $2 && $1 == *"$2"* ]] || {
		printf 'wanted: %s\nin: %s\n' "$2" "$1" >&2
		return 1
	}
}

# Usage: lacks TEXT PART. TEXT may not be empty.
lacks() {
	[[ $1 && $1 != *"$2"* ]] || {
		printf 'did not want: %s\nin: %s\n' "$2" "$1" >&2
		return 1
	}
}

# Usage: silent_on PART. Like `lacks "$output"`, after `run -0` of a command that may print nothing.
silent_on() {
	# shellcheck disable=SC2154 # run sets it
	[[ ! $output ]] || lacks "$output" "$1"
}

# Usage: same GOT WANTED. WANTED may not be empty.
same() {
	[[ -n $2 && $1 == "$2" ]] || {
		printf 'got:    %s\nwanted: %s\n' "$1" "$2" >&2
		return 1
	}
}

# Usage: between VALUE LEAST MOST
between() {
	awk -v value="$1" -v least="$2" -v most="$3" \
		'BEGIN { exit !(value ~ /^[ \t]*-?[.]?[0-9]/ && value + 0 >= least && value + 0 <= most) }' || {
		echo "wanted $2 to $3, got '$1'" >&2
		return 1
	}
}

# Waits until a command succeeds.
eventually() {
	local deadline=$((SECONDS + ${WAIT_SECONDS:-40}))
	while ((SECONDS < deadline)); do
		"$@" 2>/dev/null && return
		sleep 0.02
	done
	"$@"
}

# Usage: stack_share ARCHIVE REGEX [EXPORT OPTION...]
# Prints the percentage of samples whose folded stack matches, or nothing if there are none.
stack_share() {
	"$OPAR" export --format folded "${@:3}" "$1" | pattern=$2 awk '
		{ count = $NF; all += count; sub(/ [^ ]*$/, "") }
		$0 ~ ENVIRON["pattern"] { matched += count }
		END { if (all) print 100 * matched / all }'
}

# Usage: stack_sum ARCHIVE REGEX [EXPORT OPTION...]
# Prints the sum of the folded stacks that match, or nothing if there are none at all.
stack_sum() {
	"$OPAR" export --format folded "${@:3}" "$1" | pattern=$2 awk '
		{ count = $NF; sub(/ [^ ]*$/, "") }
		$0 ~ ENVIRON["pattern"] { sum += count }
		END { if (NR) printf "%.0f\n", sum }'
}

# Usage: samples [[OPTION...] ARCHIVE]. Those of the first event, by default in a.opar.
samples() {
	"$OPAR" export --format json "${@-a.opar}" | jq '.events[0].samples // 0'
}

# Usage: build_id ELF
build_id() {
	readelf -n "$1" | awk '/Build ID/ { print $3 }' | grep . || fail_test "no build ID: $1"
}

# Usage: verified ARCHIVE
verified() {
	local verdict
	verdict=$("$OPAR" verify "$1") && contains "$verdict" ": ok"
}

# Usage: valid_json SCHEMA_NAME FILE
valid_json() {
	/usr/bin/python3 -m jsonschema -i "$2" "$ROOT/schemas/$1"
}
