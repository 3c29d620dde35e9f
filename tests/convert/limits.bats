#!/usr/bin/env bats
# This topic's limits in docs/reference/limits.md, each tried under a cap on memory and time.
load ../support/limits

large() {
	/usr/bin/python3 "$ROOT/tests/convert/large_perf_data.py" "$@"
}

@test "perf.data has 4,096 events and no more" {
	large events 4096 >most.data
	run -0 capped opar import -o most.opar most.data
	large events 4097 >more.data
	refused "more than 4096 events" more.data
}

@test "records that expand too far are refused, also if spread over a folder" {
	large bomb 250 >within.data
	run -0 capped opar import -o within.opar within.data
	large bomb 20000 >bomb.data
	refused "expand more than 1000 times" bomb.data
	mkdir folder
	large events 1 >folder/data
	large bomb 250 part | tee folder/data.{0..200} >/dev/null
	refused "expand more than 1000 times" folder
}

@test "a small file of very many records does not fill the memory" {
	need_patience
	large tiny_records 136 >tiny.data
	run -0 capped opar export -f folded tiny.data
	contains "$output" "[unknown] 1"
}

@test "compressed records are put in order 1 GiB at a time" {
	need_patience
	large late_name 100 >within.data
	run -0 capped opar export -f folded within.data
	contains "$output" "late;[unknown] 100"
	large late_name 1600 >past.data
	MEMORY_KB=1400000 run -0 capped opar export -f folded past.data
	between "$(awk '/^late;/ { print $2 }' <<<"$output")" 500 600
	[[ $(awk '/unknown\] / { all += $NF } END { print all }' <<<"$output") == 1600 ]]
}

# Usage: function_with NAME [RULES [SIZE]]
function_with() {
	printf '.type %s, @function\n%s: .cfi_startproc\n%s\n.skip %s, 0xcc\n.cfi_endproc\n.size %s, .-%s\n' \
		"$1" "$1" "$2" "${3:-16}" "$1" "$1"
}

# Usage: assemble <FUNCTIONS. Makes bin/prog, whose addresses are its offsets.
assemble() {
	[[ $(uname -m) == x86_64 ]] || skip "needs an assembler for x86-64"
	mkdir -p bin
	{
		cat
		for caller in by_rule by_other_rule by_pointer; do
			function_with $caller '.cfi_undefined rip; call *%rax'
		done
	} | gcc -shared -nostdlib -x assembler -o bin/prog -
}

# Usage: unwound OFFSET PLACE... Leaves the stacks in $output.
unwound() {
	(cd bin && large stacks prog "$@") >stacks.data
	run -0 --separate-stderr capped opar export -f folded --debug-dir bin stacks.data
}

# Usage: cfa_expression COUNT OPERATION. The usual CFA, and then so many of one operation.
cfa_expression() {
	local size=$(($1 + 2))
	echo ".cfi_escape 0x0f, $((size & 127 | 128)), $((size >> 7)), 0x77, 8$(printf ", $2%.0s" $(seq "$1"))"
}

@test "a stack without end is cut at 16,384 frames, and marked" {
	function_with endless '.cfi_register rip, rbx; call *%rax' | assemble
	unwound 0 endless
	[[ $output == 'prog;[truncated];endless;'* ]]
	[[ $(tr -cd ';' <<<"$output" | wc -c) == 16384 ]]
}

@test "a DWARF expression has 1,000 steps and 64 values, and no more" {
	local nop=0x96 dup=0x12
	{
		function_with longest "$(cfa_expression 999 $nop)"
		function_with too_long "$(cfa_expression 1000 $nop)"
		function_with deepest "$(cfa_expression 63 $dup)"
		function_with too_deep "$(cfa_expression 64 $dup)"
		function_with looping '.cfi_escape 0x0f, 5, 0x77, 8, 0x2f, 0xfd, 0xff'
	} >functions.s
	assemble <functions.s
	unwound 0 longest too_long deepest too_deep looping
	for function in longest deepest; do
		contains "$output" "prog;by_rule;$function 1"
	done
	for function in too_long too_deep looping; do
		contains "$output" "prog;[unwind failed];$function 1"
	done
}

@test "rules past 256 MiB give way to frame pointers, compressed or not" {
	need_patience
	for form in .eh_frame .debug_frame '.debug_frame compressed'; do
		read -r section compressed <<<"$form"
		for trial in $((1 << 20)):by_rule $((256 << 20 | 1)):by_pointer; do
			assemble <<<".cfi_sections $section; $(function_with leaf)"
			large pad_section bin/prog "$section" "${trial%:*}" "$compressed"
			unwound 0 leaf
			contains "$output" ";${trial#*:};leaf 1"
		done
	done
}

@test "code past 4 GiB in its file is unwound by frame pointers" {
	need_patience
	for trial in $((1 << 20)):by_rule $((4 << 30)):by_pointer; do
		assemble < <(function_with leaf)
		large move_code bin/prog "${trial%:*}"
		# The whole file is hashed, and mapped to be named, holes and all.
		MEMORY_KB=6000000 CPU_SECONDS=300 unwound "${trial%:*}" leaf
		contains "$output" ";${trial#*:};leaf 1"
	done
}

@test "rules stay right when their cache starts afresh" {
	need_patience
	assemble < <(function_with first '' 200000 && function_with second '.cfi_def_cfa_offset 16' 1000)
	unwound 0 first+200000 second+1000 first+1000
	[[ $output == $'prog;by_other_rule;second 1000\nprog;by_rule;first 201000' ]]
}

# Usage: named OFFSET... Leaves in `out` the stacks of samples at these places in JIT code.
named() {
	large jit_samples "$@" >jit.data
	capped opar export -f folded --debug-dir jit -o out jit.data
}

@test "JIT code past 256 MiB of names is unnamed, also where it replaces named code" {
	mkdir jit
	local long
	long=$(bytes 64K f)
	{
		printf '10000000 10 kept\n10000010 10 replaced\n'
		seq -f "2%04g000 10 $long" 4096
		printf '%s 10 %s\n' 10000010 "$long" 10000020 "$long"
	} >jit/perf-7.map
	named 0 0x10 0x20
	grep -qx 'prog;kept 1' out
	run ! grep -q 'replaced\|ffff' out
	[[ $(awk '{ all += $NF } END { print all }' out) == 3 ]]
}

@test "a long JIT name is cut in a jitdump, and a line of twice that ends a perf map" {
	mkdir jit
	for size in $(((128 << 10) - 13)) $(((128 << 10) - 12)); do
		printf '10000000 10 before\n10000010 10 %s\n10000020 10 after\n' "$(bytes $size f)" >jit/perf-7.map
		named 0 0x10 0x20
		grep -o 'before\|after\|;ffff' out | sort | xargs >>found
	done
	[[ $(<found) == $';ffff after before\nbefore' ]]
	# The map may be named by itself too.
	opar export -f folded --debug-dir jit/perf-7.map jit.data | cmp - out
	run -1 opar export -f folded --debug-dir found jit.data
	contains "$output" "found is not a folder"
	large jitdump 10000000 16 >jit/jit-7.dump
	named 0 0xf0000
	[[ $(<out) == "prog;$(bytes 64K f) 1"$'\nprog;next 1' ]]
}

@test "a JIT function with more than 16 MiB of lines keeps its name, and gets no wrong line" {
	mkdir jit
	large jitdump 3 524287 >jit/jit-7.dump
	large jit_samples 524286 >jit.data
	run -0 capped opar report --by line --debug-dir jit jit.data
	contains "$output" scripts.js:524287
	large jitdump 3 600000 >jit/jit-7.dump
	named 599999 0xf0000
	[[ $(<out) == $'prog;fff 1\nprog;next 1' ]]
	run -0 capped opar report --by line --debug-dir jit jit.data
	lacks "$output" scripts.js:
}
