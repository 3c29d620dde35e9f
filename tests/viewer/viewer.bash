# What the tests of the module share. Under tests/viewer/run, `opar` is the installed package.
load ../support/limits_code

# Usage: both_exit STATUS PROGRAM [ARGUMENT...]
# Both builds end with that status, and give the same output and messages.
both_exit() {
	local side code folders=("${NATIVE:?}" "${PACKAGE:?}")
	echo "${*:2}"
	for side in 0 1; do
		code=0
		XDG_CACHE_HOME=$PWD/cache$side PATH=${folders[side]}:$PATH command "${@:2}" >out$side 2>errors$side ||
			code=$?
		cat errors$side
		same "$code" "$1"
	done
	cmp <(cat out1 errors1) <(cat out0 errors0)
	same "$(wc -c <out1)" "$(wc -c <out0)"
}

# Usage: both_succeed PROGRAM [ARGUMENT...]
both_succeed() {
	both_exit 0 "$@"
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
