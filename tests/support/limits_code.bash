# Programs for the tests of limits, made of x86-64 assembly on any host.
load ../support/limits

# Usage: assemble [FLAG...] <ASSEMBLY. Makes prog. `func NAME` and `endfunc NAME` enclose a function.
assemble() {
	cat /dev/fd/3 - 3<<-'END' >prog.s
		.macro func name; .type \name, @function; \name:; .endm
		.macro endfunc name; .size \name, . - \name; .endm
	END
	clang --target=x86_64-linux-gnu -nostdlib -static -fuse-ld=lld -Wl,-e,0 "$@" -o prog prog.s
}

# Usage: section_offset SECTION. In prog.
section_offset() {
	echo $((0x$(readelf -SW prog | sed -En "s/.* $1 +PROGBITS +\w+ (\w+).*/\1/p")))
}

# Usage: sample OFFSET... Makes a.opar, with a sample at each offset into the code of prog.
sample() {
	local start offset offsets=()
	start=$(section_offset .text)
	for offset; do
		printf -v "offsets[${#offsets[@]}]" %x $((start + offset))
	done
	rm -f a.opar
	"$BUILD/tests/annotate/sample_offsets" a.opar prog "${offsets[@]}"
}
