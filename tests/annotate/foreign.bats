# Annotating what was not recorded here: other machines' code, and other tools' profiles.
load ../support/common

# Usage: assemble TARGET, with the assembly on standard input
# Makes code.opar, with a sample on the first instruction of the function `entry`.
assemble() {
	clang --target="$1" -nostdlib -static -fuse-ld=lld -Wl,-e,entry -x assembler -o code -
	"$BUILD/tests/annotate/sample_offsets" code.opar code \
		"$(readelf -SW code | sed -n 's/.* \.text *PROGBITS *[0-9a-f]* \([0-9a-f]*\) .*/\1/p')"
}

@test "a path in a profile cannot lead out of the named folder" {
	mkdir sources
	echo "outside" >private.c
	printf 'events: Ir\nfl=../private.c\nfn=f\n1 10\n' >callgrind.out
	run -0 opar annotate callgrind.out --source-dir sources --source-map /=sources
	lacks "$output" outside
	cp private.c sources
	run -0 opar annotate callgrind.out --source-dir sources
	contains "$output" outside
}

@test "escapes in a source do not reach the terminal" {
	printf 'events: Ir\nfl=a.c\nfn=f\033[2J\n1 10\n' >callgrind.out
	printf 'puts("\033]0;title\a \xff");\n' >a.c
	run -0 opar annotate callgrind.out --source-dir .
	contains "$output" 'puts("\x1b]0;title\x07 \xff");'
	lacks "$output" $'\033'
	lacks "$output" "Skid:"
}

@test "x86-64 in both syntaxes, with named targets, stepping over what cannot be decoded" {
	assemble x86_64-linux-gnu <<-'END'
		.type entry, @function; .type helper, @function; .globl entry
		entry:	mov $1, %eax
		again:	call helper
			.byte 0x06
			vpcmpeqb 32(%rdi,%rax), %ymm16, %k1
			kmovd %k1, %eax
			vpternlogd $0xfe, %ymm17, %ymm18, %ymm19
			jne again
			ret
		.size entry, . - entry
		helper:	ret
		.size helper, 1
	END
	run -0 opar annotate -a code.opar
	grep -E '100.00% .* movl +[$]1, %eax' <<<"$output"
	grep -E 'callq .* <helper>' <<<"$output"
	grep -E 'jne .* <entry\+0x5>' <<<"$output"
	contains "$output" "(undecodable) 06"
	lacks "$output" "Skid:"
	# Whether or not capstone knows the vector instructions, each takes exactly its own bytes.
	[[ $(opar annotate -f json code.opar | jq -c '[.functions[0].instructions[].bytes | length / 2]') == "[5,5,1,8,4,7,2,1]" ]]
	opar annotate -a --syntax intel code.opar | grep -E 'mov +eax, 1'
}

@test "i386 on any host" {
	assemble i386-linux-gnu <<-'END'
		.type entry, @function; .globl entry
		entry:	inc %eax
			les (%ebx), %eax
			jmp entry
		.size entry, . - entry
	END
	run -0 opar annotate -a code.opar
	grep -E 'incl +%eax' <<<"$output"
	grep -E 'jmp .* <entry>' <<<"$output"
	lacks "$output" undecodable
}

@test "arm64 on any host" {
	assemble aarch64-linux-gnu <<-'END'
		.type entry, %function; .type helper, %function; .globl entry
		entry:	add x0, x0, #1
		.Lagain: bl helper
			.inst 0xffffffff
			tbz w0, #3, .Lagain
			b.ne entry
		.size entry, . - entry
		helper:	ret
		.size helper, 4
	END
	run -0 opar annotate -a code.opar
	grep -E '100.00% .* add +x0, x0, #1' <<<"$output"
	grep -E 'bl .* <helper>' <<<"$output"
	grep -E 'tbz .* <entry\+0x4>' <<<"$output"
	grep -E 'b.ne .* <entry>' <<<"$output"
	contains "$output" "(undecodable) ffffffff"
}

@test "another machine's code keeps its sampled addresses, and says why it has no text" {
	assemble riscv64-linux-gnu <<<'.option norelax; .type entry, %function; .globl entry; entry: ret; .size entry, 2'
	run -0 opar annotate -a code.opar
	contains "$output" "No assembly: ELF machine 243"
	grep -E '^ +100.00% +100.00% +[0-9a-f]+$' <<<"$output"
}

@test "a profile of arcs has the cost of each call at its line, but not again for recursion" {
	printf '%s\n' 'events: Ir' fl=a.c fn=main '1 10' cfn=work 'calls=7 5' '2 90' \
		fn=work '5 90' cfn=work 'calls=3 5' '6 60' >callgrind.out
	[[ $(opar annotate -f json callgrind.out main work |
		jq -c '[.functions[] | [.total[0], (.lines[] | select(.total[0] > 0) | [.line, .total[0]])]]') == \
		"[[100,[1,10],[2,90]],[90,[5,90]]]" ]]
}

@test "a long function is cut to the lines around its costs" {
	{ echo 'void f(void) {' && seq -f '	step(%g);' 2 199 && echo "}"; } >a.c
	printf 'events: Ir\nfl=a.c\nfn=f\n100 10\n' >callgrind.out
	lines() {
		opar annotate -f json --source-dir . "$@" callgrind.out | jq -c '[.functions[0].lines[].line]'
	}
	[[ $(lines) == "[97,98,99,100,101,102,103]" && $(lines -C 0) == "[100]" ]]
}

@test "C++ that was not edited is no mismatch, and its targets are demangled" {
	cat >a.cc <<-'END'
		template <class T> struct Box {
		Box(T value) : value(value) {}
		T get() { return value; }
		T value;
		};
		int outer(int x) {
		auto twice = [](int y) { return 2 * y; };
		struct Local { static int run() { return 1; } };
		return twice(Box<int>(x).get()) + Local::run();
		}
		int main() { return outer(0); }
	END
	g++ -g -fPIE -pie -o program a.cc
	mapfile -t offsets < <(nm program | awk '/ [tTW] _Z/ { print $1 }')
	"$BUILD/tests/annotate/sample_offsets" code.opar program "${offsets[@]}"
	opar annotate -f json --limit 0 --source-dir . code.opar >all.json
	jq -e '(.functions | length) == 5 and [.files[].state] == ["unverified"]' all.json
	jq -e '[.functions[].instructions[].target_name // empty | startswith("Box<int>::get")] | any' all.json
	sed -i '1i // moved' a.cc
	opar annotate -f json --limit 0 --source-dir . code.opar | jq -e '.files[0].state == "mismatch"'
}

@test "a target keeps the suffix of a clone, and gains no part of its mangled name" {
	assemble x86_64-linux-gnu <<-'END'
		.globl entry
		entry:	call "_ZN4core22drop$LT$alloc..Vec$GT$17h0123456789abcdefE"
			call _RNvCs1234_5crate4main.cold
			call _Z5parsei.part.0
			call _Z6spreadi._omp_fn.0.cold
		"_ZN4core22drop$LT$alloc..Vec$GT$17h0123456789abcdefE": ret
		_RNvCs1234_5crate4main.cold: ret
		_Z5parsei.part.0: ret
		_Z6spreadi._omp_fn.0.cold: ret
	END
	opar annotate -f json code.opar | jq -r '.functions[0].instructions[].target_name' >targets
	diff targets - <<-'END'
		core::drop<alloc::Vec>
		crate::main.cold
		parse(int).part.0
		spread(int) [clone ._omp_fn.0].cold
	END
}
