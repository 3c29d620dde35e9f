#!/usr/bin/env bats
# Functions that a compiler or linker folded into one.
load ../support/common
load layouts

# Usage: folds FILE [ARGUMENT...]. Prints the sets of functions that share a row, each sorted.
folds() {
	oracle names "$@" | cut -d';' -f1 | grep ' or ' | sort -u |
		while read -r set; do sort <<<"${set// or /$'\n'}" | xargs; done | sort -u | paste -sd ,
}

# Usage: twins COMPILER [FLAG...]
twins() {
	"$1" -O2 -g -ffunction-sections -o prog "${@:2}" "$SOURCES/twins.c"
}

@test "functions that were folded into one are named together, and aliases are not" {
	twins gcc -fno-ipa-icf
	[[ $(folds prog) == "" ]]
	twins gcc
	[[ $(folds prog) == "decode encode" ]]
	for command in "gcc -flto" "clang -fuse-ld=lld -Wl,--icf=all" \
		"gcc -fno-ipa-icf -fuse-ld=gold -Wl,--icf=all"; do
		# shellcheck disable=SC2086 # a compiler and its flags
		twins $command
		[[ $(folds prog) == "decode encode,pack unpack" ]]
	done
	twins gcc -fno-ipa-icf -fuse-ld=gold -Wl,--icf=all -gsplit-dwarf
	[[ $(folds prog binary=prog dwo=prog-twins.dwo) == "decode encode,pack unpack" ]]
	# Without DWARF, nothing tells an alias from a folded function.
	strip --strip-debug prog
	[[ $(folds prog) == "nickname original,pack unpack" ]]
}

@test "so are folded functions with weak or reserved names" {
	reserved=(-D{encode=__encode,decode=_Decode,nickname=__nickname})
	twins gcc "${reserved[@]}"
	[[ $(folds prog) == "_Decode __encode" ]]
	echo '#pragma weak unpack' >weak.h
	twins clang -fuse-ld=lld -Wl,--icf=all -include weak.h "${reserved[@]}"
	[[ $(folds prog) == "_Decode __encode,pack unpack" ]]
}

@test "so is a function without DWARF that was folded into one with it, and so are namesakes" {
	same='static int same(int n) { return n * 7; }'
	echo "$same int width(int n) { return n * 9; } int main(int n, char **v) { return same(n); }" >one.c
	echo "$same int height(int n) { return n * 9; } int other(int n) { return same(n) + 1; }" >two.c
	gcc -g -ffunction-sections -c one.c
	gcc -ffunction-sections -c two.c
	clang -fuse-ld=lld -Wl,--icf=all -o prog one.o two.o
	run oracle names prog
	has_chain "width or height"
	has_chain "same or its namesake in two.c"
}

@test "so is a function of which gcc left a jump to its twin, but not one that calls another" {
	body="{ for (unsigned i = 0; i < n; i++) { $(printf 'if (n * i == %s) n += puts("");' {1..60}) } return n; }"
	echo "int puts(const char *); unsigned pack(unsigned n) $body unsigned unpack(unsigned n) $body
		unsigned wrap(unsigned n) { return pack(n); } int main(void) {}
		unsigned one(void) { return pack(64); } unsigned same_as_one(void) { return pack(64); }" >jumps.c
	for command in gcc "gcc -fcf-protection -fno-omit-frame-pointer" "gcc -flto" \
		"gcc -flto -shared -fPIC -fno-semantic-interposition" aarch64-linux-gnu-gcc; do
		need_command "${command%% *}"
		$command -O2 -g -rdynamic -o prog jumps.c
		[[ $(folds prog) == "pack unpack" ]]
	done
}

@test "the cold part of a folded function stays in its row" {
	body='(int n) { if (n == 5) { rare(n); rare(n * n); } return n * 7; }'
	echo "__attribute__((cold, noipa)) void rare(int n) {}
		static __attribute__((noinline)) int encode$body static __attribute__((noinline)) int decode$body
		int main(int n, char **v) { return encode(n) + decode(n + 1); }" >cold.c
	for flags in -g -g0; do
		gcc -O2 -fno-partial-inlining $flags -o prog cold.c
		oracle answers prog | awk -F'\t' '$1 ~ /code/' | cut -f1,2 | sort -u >rows
		grep -q '^..code.cold' rows
		run ! grep -v 'code or ..code$' rows
	done
}

@test "what was inlined into a folded function is not taken for its twin's" {
	echo 'static int rotate(int n) { return n * n >> 3; } static int revolve(int n) { return n * n >> 3; }
		int left(int n) { return rotate(n) + 1; } int right(int n) { return revolve(n) + 1; }
		int main(void) {}' >inlined.c
	clang -O2 -g -ffunction-sections -fuse-ld=lld -Wl,--icf=all -o prog inlined.c
	run oracle names prog
	has_chain "left or right;rotate or its twin"
}

@test "C++ functions that were folded are named together without DWARF, and constructors are not" {
	echo 'struct Box { Box(); int size; }; Box::Box() : size(3) {}
		int width(int n) { return n * 7; } int height(int n) { return n * 7; }
		int main() {}' >twins.cpp
	g++ -ffunction-sections -fuse-ld=gold -Wl,--icf=all -o prog twins.cpp
	[[ $(folds prog) == "height(int) width(int)" ]]
}

@test "folded functions share a row in every output, and either name finds it" {
	need_profiling
	twins gcc
	opar record -o a.opar -e cpu-clock:u -- ./prog
	opar slim -o slim.opar a.opar
	row="encode or decode"
	for archive in a.opar slim.opar; do
		for format in folded json xml svg callgrind speedscope; do
			contains "$(opar export --format $format -o - $archive)" "$row"
		done
		contains "$(opar report --by line $archive)" "$row"
		contains "$(opar diff a.opar $archive)" "$row"
		contains "$(opreport -l archive:$archive)" "$row"
		for name in encode decode 'dec*' "$row"; do
			run -0 opar export --format folded --function "$name" $archive
			contains "$output" "main;$row "
			lacks "$output" pack
		done
	done
	contains "$(opreport -l -i decode archive:a.opar)" "$row"
	run -0 opar annotate --source-dir / a.opar decode
	contains "$output" "$row"
	contains "$output" "SPIN(encode, 33)"
	lacks "$output" MISMATCH
}
