load ../support/common
load ../support/phases

setup_file() {
	need_profiling
	cd "$BATS_FILE_TMPDIR" || return
	# clang gives checksums of the sources, and gcc does not. Both trees move after the recording.
	build_phases clang clang -gdwarf-5
	build_phases gcc gcc
	record_phases stored.opar gcc "120 60 20" --sources
	record_phases clang.opar clang "40 10 0"
	record_phases gcc.opar gcc "40 10 0"
	mv clang moved
	rm -r gcc
}

setup() {
	common_setup
	export XDG_CACHE_HOME=$BATS_FILE_TMPDIR/cache
	HERE=$BATS_FILE_TMPDIR
}

# Usage: line_of FILE TEXT
line_of() {
	grep -n "$2" "$HERE/moved/src/$1" | cut -d: -f1
}

# Usage: state_of FILE ARGUMENT...
state_of() {
	opar annotate -s -f json "${@:2}" 2>/dev/null |
		jq -r --arg name "/$1" '.files[] | select(.path | endswith($name)) | .state'
}

@test "with no function named, the hottest come first, with one line on skid" {
	run -0 --separate-stderr opar annotate "$HERE/stored.opar"
	[[ $(grep ' in phases, ' <<<"$output" | head -3 | cut -d' ' -f1 | xargs) == "parse render store" ]]
	[[ $(grep -c '^Skid:' <<<"$output") == 1 ]]
	contains "$output" "mix.h (from the archive)"
	grep -E '^ +[0-9.]+% .* // the hot line$' <<<"$output"
}

@test "the hottest functions are shown even if they have no names" {
	gcc -O2 -s -o stripped "$ROOT/tests/support/inlined_loop.c"
	opar record -e cpu-clock:u -o stripped.opar -- ./stripped
	run -0 --separate-stderr opar annotate -f json --limit 1 stripped.opar
	contains "$(jq -r '.functions[0].name' <<<"$output")" "[unnamed in stripped@"
	between "$(jq '100 * .functions[0].self[0] / .events[0].samples' <<<"$output")" 30 100
}

@test "inlined cost shows at the header's lines and at the call, from the archive alone" {
	opar annotate -f json "$HERE/stored.opar" parse >parse.json
	valid_json annotation.schema.json parse.json
	# Of the function's samples: the start of a process may cost any number.
	share() {
		jq ".functions[0] | 100 * ([.lines[] | select($1) | .$2[0]] | add) / .with_inlined[0]" parse.json
	}
	between "$(share '.file | endswith("mix.h")' self)" 97 100
	between "$(share '.text | contains("s call")' with_inlined)" 97 100
	between "$(share '.text | contains("s call")' self)" 0 3
}

@test "lines, instructions and the report agree on every function" {
	opar annotate -f json --limit 0 "$HERE/stored.opar" >all.json
	opar annotate -f json "$HERE/stored.opar" mix repeat >more.json
	opar export -f json "$HERE/stored.opar" >report.json
	jq -se '.[2].functions as $rows | [.[0, 1].functions[] | . as $f |
		($rows[] | select(.name == $f.name and .object == $f.object and .file == $f.file)) as $row |
		.self == $row.self and .total_weight == $row.total_weight and
		([.instructions[].self[0]] | add // 0) == .with_inlined[0] and
		(.file == "" or ([.lines[].self[0]] | add) == .with_inlined[0])] |
		length >= 5 and all' all.json more.json report.json
}

@test "a function that is only ever inlined shows its copies, and nothing of their hosts" {
	opar annotate -f json "$HERE/stored.opar" mix >mix.json
	[[ $(jq -c '[.functions[0].instructions[].symbol] | unique' mix.json) == '["parse","store"]' ]]
	[[ $(jq -c '[.functions[0].instructions[].function] | unique' mix.json) == '["mix"]' ]]
}

@test "a call carries its callee's cost" {
	opar annotate -f json "$HERE/stored.opar" repeat >repeat.json
	between "$(jq '.functions[0] | .total[0] as $all | [.instructions[] |
		select(.text | test("^(call|blr)")) | .total[0]] | 100 * add / $all' repeat.json)" 97 100
	jq -e '.functions[0].lines | max_by(.total[0]).text | contains("the indirect call")' repeat.json
}

@test "interleaving names the header and the call" {
	run -0 opar annotate -s -a "$HERE/stored.opar" parse
	contains "$output" "mix.h:$(line_of mix.h 'hot line') (mix, inlined at phases.c:$(line_of phases.c 's call'))  *state ="
	contains "$output" "<parse+0x"
}

@test "without inlines, the cost stays at the call" {
	opar annotate -f json --no-inlines "$HERE/stored.opar" parse >parse.json
	jq -e '.functions[0] | .self == .with_inlined and
		([.lines[], .instructions[] | .file | endswith("phases.c")] | all)' parse.json
}

@test "missing source gets a message, and the assembly instead" {
	run -0 --separate-stderr opar annotate "$HERE/gcc.opar" parse
	# shellcheck disable=SC2154 # set by run
	contains "$stderr" "no source for"
	contains "$stderr" "--source-dir"
	contains "$output" "<parse+0x"
	run -0 --separate-stderr opar annotate -s "$HERE/gcc.opar" parse
	contains "$output" "mix.h (source not found)"
}

@test "a moved tree is found by folder or by prefix" {
	[[ $(state_of mix.h "$HERE/clang.opar" --source-dir "$HERE/moved") == verified ]]
	[[ $(state_of mix.h "$HERE/clang.opar" --source-map "$HERE/clang/=$HERE/moved") == verified ]]
	[[ $(state_of mix.h "$HERE/clang.opar" --source-map "$HERE/cla=$HERE/moved") == missing ]]
	[[ $(state_of phases.c "$HERE/gcc.opar" --source-dir "$HERE/moved/src") == unverified ]]
	run -0 opar annotate "$HERE/gcc.opar" parse --source-map "$HERE/gcc=$HERE/moved"
	grep -E '^ +[0-9.]+% .* // the hot line$' <<<"$output"
}

@test "nothing is read from this machine unasked" {
	build_phases gcc here
	record_phases here.opar here "20 0 0"
	[[ $(state_of mix.h here.opar) == missing ]]
	[[ $(state_of mix.h here.opar --source-dir /) == unverified ]]
	touch here/src/mix.h
	[[ $(state_of mix.h here.opar --source-dir /) == mismatch ]]
}

@test "an edited source is flagged, with a checksum or without" {
	cp -r "$HERE/moved/src" edited
	sed -i 's/33/35/' edited/mix.h
	sed -i '1i // one more line' edited/phases.c
	run -0 --separate-stderr opar annotate "$HERE/clang.opar" parse --source-dir edited
	contains "$output" "edited/mix.h (MISMATCH"
	contains "$stderr" "source mismatch: edited/mix.h"
	grep -q '[0-9]? .*35' <<<"$output"
	[[ $(state_of phases.c "$HERE/gcc.opar" --source-dir edited) == mismatch ]]
	# With the lines of a body moved down, those that have costs are empty.
	sed 's/^{$/{\n\n\n/' "$HERE/moved/src/mix.h" >edited/mix.h
	[[ $(state_of mix.h "$HERE/gcc.opar" --source-dir edited) == mismatch ]]
	echo >edited/mix.h
	[[ $(state_of mix.h "$HERE/gcc.opar" --source-dir edited) == mismatch ]]
	[[ $(state_of mix.h "$HERE/clang.opar" --source-dir edited --source-dir "$HERE/moved") == verified ]]
}

@test "a checkout with a byte-order mark and CRLF reads like the original" {
	mkdir windows
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/' "$HERE/moved/src/mix.h"; } >windows/mix.h
	[[ $(state_of mix.h "$HERE/clang.opar" --source-dir windows) == verified ]]
	run -0 opar annotate "$HERE/clang.opar" mix --source-dir windows
	contains "$output" "// the hot line"
	lacks "$output" '\x0d'
}

@test "an unknown function and an empty selection get plain messages" {
	run -1 opar annotate "$HERE/stored.opar" rendr
	contains "$output" "render"
	run -0 opar annotate "$HERE/stored.opar" --thread nobody
	contains "$output" "No sample matches the selection."
	run -2 opar annotate "$HERE/stored.opar" --source-map nonsense
}

@test "--with adds the samples of other archives" {
	total() { opar annotate -f json "$@" 2>/dev/null | jq '[.functions[].total[0]] | add'; }
	first=$(total "$HERE/stored.opar" parse) second=$(total "$HERE/gcc.opar" parse)
	between "$second" 1 100000
	same "$(total --with "$HERE/gcc.opar" "$HERE/stored.opar" parse)" $((first + second))
}
