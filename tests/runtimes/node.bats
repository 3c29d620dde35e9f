load ../support/common
load linger
load node

CHAIN=';outer;middle;inner(;|$)'

setup() {
	common_setup
	need_profiling
	need_command node
	[[ $(uname -m) == x86_64 && $(node -v) == v2[0-4].* ]] || skip "needs Node.js 20 to 24 on x86-64"
	cp "$BATS_TEST_DIRNAME"/node/*.js .
}

teardown() {
	[[ ! ${PID-} ]] || kill "$PID"
}

serve() {
	node scenes.js serve 3>&- &
	PID=$!
	eventually test -e ready
}

# Usage: part_of WHOLE PART LEAST. Both are patterns for the stacks in a.folded.
part_of() {
	between "$(whole=$1 part=$2 awk '
		{ count = $NF; sub(/ [^ ]*$/, "") }
		$0 ~ ENVIRON["whole"] { all += count; if ($0 ~ ENVIRON["part"]) matched += count }
		END { if (all >= 10) print 100 * matched / all }' a.folded)" "$3" 100 || {
		echo "of $1, for $2" >&2
		return 1
	}
}

# Usage: check_scenes NODE SCRIPT TIER...
check_scenes() {
	local tier
	record_lingering -e cpu-clock:u -- "$@" regexp wasm callback namesakes worker deoptimized
	opar export -f folded --samples a.opar >a.folded
	for tier in "${@:3}"; do
		part_of ";$tier;repeat;job;" ";_start;.*;main;$tier;repeat;job$CHAIN" 60
		opar report --own=work.js --by line --function "$tier" a.opar >lines
		between "$(awk '$4 ~ /work.js:4$/ { print $1 }' lines)" 50 100
		between "$(awk '$4 ~ /work.js:9$/ { print $2 }' lines)" 50 100
		# Maglev gives some calls in a loop the loop's position.
		[[ $tier == maglev ]] || between "$(awk '$4 ~ /work.js:15$/ { print $2 }' lines)" 50 100
	done
	part_of ';regexp;repeat;' ';\[regular expression\]' 60
	part_of ';wasm;repeat;' ';\[WebAssembly\]$' 60
	part_of ';callback;repeat;' ';Builtin_JsonParse[^;]*;.*;revive;job;outer|::Builtin_JsonParse.*;revive;job;outer' 60
	part_of ';surprise;repeat;' ';deoptimized;[^;]*;upper;lower;surprise;' 90
	part_of ';inWorker;repeat;job;' "Worker::Run.*$CHAIN" 60
	run -0 opar report a.opar
	contains "$output" "run (scenes.js:43)"
	contains "$output" "run (scenes.js:44)"
}

check_successors() {
	record_lingering -F 4000 -e cpu-clock:u --objects ids -- \
		"$1" --expose-gc --no-compilation-cache scenes.js successors
	between "$(stack_share a.opar ';(even|odd);.*(_1[0-9][0-9][0-9]|\[unnamed in javascript\])')" 3 100
	between "$(stack_share a.opar ';even;(.*;)?odd_|;odd;(.*;)?even_')" 0 0
}

@test "functions, lines and inlined calls are named in each tier, in a worker and through C++" {
	check_scenes node scenes.js ignition sparkplug turbofan
}

@test "a function that was freed does not lend its name, nor take its successor's" {
	check_successors node
}

@test "the same holds for Node.js 24, with Maglev" {
	need_patience
	need_conda node24 nodejs=24
	check_scenes "$BUILD/node24/bin/node" scenes.js ignition sparkplug maglev turbofan
	check_successors "$BUILD/node24/bin/node"
}

# Neither Debian nor conda-forge has these.
@test "and for the odd releases, where they are installed as node21 and node23" {
	need_patience
	need_command node21
	need_command node23
	check_scenes node21 scenes.js ignition sparkplug turbofan
	check_successors node21
	check_scenes node23 scenes.js ignition sparkplug maglev turbofan
	check_successors node23
}

@test "a running service has its frames with the timer sampler, and without stacks" {
	need_patience
	need_root
	serve
	opar record -o a.opar --objects ids --sampler timer -p "$PID" -d 1s
	between "$(stack_share a.opar ";serve;.*repeat;.*job;.*outer;.*middle;.*inner")" 40 100
	opar record -o b.opar --objects ids --call-graph none -p "$PID" -d 0.5s
	between "$(stack_share b.opar ';inner$')" 30 100
}

@test "a service's waits have its frames" {
	need_root
	serve
	opar record -o a.opar --objects ids --off-cpu -p "$PID" -d 0.5s
	between "$(stack_share a.opar ';serve;.*rest;' --event off-cpu --thread "$PID")" 20 100
}

@test "a V8 that is not known gives native frames and one note" {
	need_patience
	make_unknown_node
	opar record -o a.opar -e cpu-clock:u -- ./node scenes.js ignition
	run -0 opar report a.opar
	same "$(grep -c 'JavaScript frames are not named' <<<"$output")" 1
	lacks "$output" "[javascript]"
	contains "$output" Builtins_InterpreterEntryTrampoline
}
