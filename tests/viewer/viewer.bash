# What the tests of the module share. Under tests/viewer/run, `opar` is the installed package.
# shellcheck disable=SC2034 # for the files that load this one
load ../support/limits_code

# Usage: agree PROGRAM [ARGUMENT...]. Both builds give the same output, messages and status.
agree() {
	local side statuses=() folders=("$NATIVE" "$PACKAGE")
	for side in 0 1; do
		statuses[side]=0
		XDG_CACHE_HOME=$PWD/cache$side PATH=${folders[side]}:$PATH command "$@" >out$side 2>errors$side ||
			statuses[side]=$?
	done
	echo "$*"
	same "${statuses[1]}" "${statuses[0]}"
	cmp <(cat out1 errors1) <(cat out0 errors0)
	AGREED_STATUS=${statuses[0]}
}

# Usage: both_succeed PROGRAM [ARGUMENT...]
both_succeed() {
	agree "$@"
	same "$AGREED_STATUS" 0
}

export_formats() {
	"$NATIVE/opar" export --help | sed -n '/^Formats:/,$s/^  \([a-z]*\) .*/\1/p'
}

# crash.opar has a function whose DWARF claims twice 2,000 MiB, which ends the sandbox.
make_crash() {
	assemble <<-END
		func work; ret; endfunc work
		.irp name, .first, .second
		.section \name; .ascii "ZLIB"; .byte 0, 0, 0, 0, 125, 0, 0, 0; .zero $((2 << 20))
		.endr
	END
	llvm-objcopy --rename-section .first=.zdebug_info --rename-section .second=.zdebug_line prog
	sample 0
	mv a.opar crash.opar
}

in_memory() {
	node "$ROOT/tests/viewer/in_memory.js" "$@"
}
