#!/usr/bin/env bats
# Every layout of debuginfo, checked address by address against llvm-symbolizer.
# SLOW=1 adds the variants that differ least from their neighbours.
load ../support/common

SOURCES=$ROOT/tests/symbols/layouts

oracle() {
	"$ROOT/tests/symbols/oracle.py" "$@"
}

setup() {
	common_setup
	need_command llvm-symbolizer
}

# Usage: build COMPILER [FLAG...]
build() {
	"$1" -O2 -g -o prog "${@:2}" "$SOURCES/main.c" "$SOURCES/churn.c"
}

# Usage: build_for TARGET [FLAG...]. Makes a library, which needs none of the target's files.
build_for() {
	build clang --target="$1" -shared -fPIC -nostdlib -fuse-ld=lld "${@:2}"
}

# Usage: has_chain CHAIN. Looks for a whole line in the output of `oracle names`.
has_chain() {
	contains $'\n'"$output"$'\n' $'\n'"$1"$'\n'
}

split_off_debug_file() {
	cp prog whole
	objcopy --only-keep-debug prog prog.debug
	objcopy --strip-all --add-gnu-debuglink=prog.debug prog
}

@test "DWARF 2 to 5, and its 64-bit form" {
	for flags in -gdwarf-{2,5} -gdwarf64 ${SLOW:+-gdwarf-3 -gdwarf-4}; do
		build gcc "$flags"
		oracle agree prog
	done
	build clang -gdwarf-4
	oracle agree prog
	build gcc -gdwarf-2 -gstrict-dwarf
	run oracle names prog
	has_chain grind
	contains "$(oracle answers prog)" churn.c
}

@test "bfd, gold and lld; static and not position-independent" {
	for flags in -fuse-ld=gold -static ${SLOW:+-no-pie}; do
		build gcc "$flags"
		COUNT=2000 oracle agree prog
	done
	build clang -fuse-ld=lld -fPIE -pie
	oracle agree prog
}

@test "link-time optimization" {
	build gcc -flto
	run oracle names prog
	has_chain "grind;mix;scramble"
	oracle agree prog
	build clang -flto -fuse-ld=lld
	oracle agree prog
}

@test "a function and its lines have one path, though only the compiler mapped its folder" {
	mkdir src objects && cp "$SOURCES"/*.[ch] src && cd objects
	gcc -O2 -g -flto -ffile-prefix-map="$BATS_TEST_TMPDIR"=. -c ../src/{main,churn}.c
	gcc -O2 -g -flto -o prog main.o churn.o
	oracle answers prog | awk -F'\t' '$2 == "grind" { print $3; print $5 }' | sort -u >paths
	[[ $(<paths) == "$BATS_TEST_TMPDIR/src/churn.c" ]]
}

@test "discarded functions lend their names and lines to no other code" {
	for linker in bfd gold lld; do
		build gcc -DLONG_DISCARDED -ffunction-sections -Wl,--gc-sections -fuse-ld=$linker
		run oracle answers prog
		lacks "$output" discarded
		lacks "$(grep ^_start <<<"$output")" churn.c
		contains "$(grep ^main <<<"$output")" main.c
		lacks "$(grep ^main <<<"$output")" churn.c
	done
}

@test "clones and cold parts go under their function, with or without DWARF" {
	build gcc -O3
	contains "$(nm prog)" grind.constprop.0.cold
	for _ in with without; do
		run oracle names prog
		has_chain grind
		lacks "$output" .
		strip --strip-debug prog
	done
}

@test "compressed sections" {
	build gcc
	for method in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$method prog packed
		run ! cmp -s prog packed
		oracle agree prog binary=packed
	done
}

@test "split DWARF in .dwo and .dwp files" {
	for compiler in gcc clang; do
		for flags in -gdwarf-4 "-gdwarf-5" "-gdwarf-5 -ffunction-sections"; do
			case "$compiler $flags" in
			"gcc -gdwarf-5 "* | "clang -gdwarf-"?) [[ $SLOW ]] || continue ;;
			esac
			# shellcheck disable=SC2086 # several flags
			build $compiler $flags
			oracle answers prog >wanted
			rm -f ./*.dwo
			# shellcheck disable=SC2086
			$compiler -O2 -g $flags -gsplit-dwarf -c "$SOURCES"/{main,churn}.c
			$compiler -o prog main.o churn.o
			oracle answers prog binary=prog dwo=churn.dwo dwo=main.dwo | cmp - wanted
			if [[ $flags == -gdwarf-4 ]]; then
				dwp -o prog.dwp ./*.dwo
			elif [[ $compiler == clang ]]; then
				llvm-dwp -o prog.dwp ./*.dwo
			else
				"$ROOT/tests/symbols/pack_dwp.py" prog.dwp ./*.dwo
				contains "$(llvm-dwarfdump prog.dwp)" '("scramble")'
			fi
			oracle answers prog binary=prog dwp=prog.dwp | cmp - wanted
		done
	done
}

@test "threads share the units of a large .dwp, and a mix of plain and compressed sections" {
	for i in {1..6}; do
		printf "enum { a_constant_with_a_name_that_fills_the_string_table_${i}_%s };\n" {1..6000} >"$i.c"
		echo "static int inner$i(int n) { return n * n + $i; } int outer$i(int n) { return inner$i(n) * n; }" >>"$i.c"
	done
	flags=(-O2 -gdwarf-4 -fno-eliminate-unused-debug-types -fPIC)
	gcc "${flags[@]}" -shared -o prog ./?.c
	oracle answers prog >wanted
	grep -q inner6 wanted
	objcopy --compress-debug-sections prog packed
	objcopy --dump-section .debug_str=strings prog
	llvm-objcopy --remove-section .debug_str --add-section .debug_str=strings packed mixed
	oracle answers prog binary=mixed jobs=4 | cmp - wanted
	gcc "${flags[@]}" -gsplit-dwarf -c ./?.c
	gcc -shared -o prog ./?.o
	dwp -o prog.dwp ./*.dwo
	oracle answers prog binary=prog dwp=prog.dwp jobs=4 | cmp - wanted
}

@test "dwz, in GNU's form and in DWARF 5's" {
	need_command dwz
	for form in "" --dwarf-5; do
		build gcc
		cp prog whole
		cp prog twin
		dwz $form -m common prog twin
		oracle agree whole binary=prog dwz=common
	done
}

@test "a dwz or .dwo file is never taken from the local disk, nor from another build" {
	need_command dwz
	need_command strace
	build gcc -O1
	cp prog twin
	dwz -m other prog twin
	build gcc
	cp prog twin
	dwz -m common -M "$PWD/common" prog twin
	run oracle names prog binary=prog dwz=other
	contains "$output" "its ID does not match"
	has_chain grind
	has_chain "grind;[inlined in grind]"
	lacks "$output" scramble

	mv prog shrunk
	build gcc -gsplit-dwarf
	for file in shrunk prog; do
		ASAN_OPTIONS=detect_leaks=0 run strace -f -o calls -e trace=%file \
			"$ROOT/tests/symbols/oracle.py" names $file
		contains "$output" "is not stored"
		has_chain grind
		lacks "$(<calls)" .dwo
		lacks "$(<calls)" .dwp
		lacks "$(<calls)" debuginfod
		lacks "$(<calls)" "$PWD/common"
		lacks "$(<calls)" /usr/lib/debug
	done
}

@test "without its dwz file, no C++ function gets a name that is not its own" {
	need_command dwz
	cat >prog.cpp <<-'END'
		namespace mathematics { struct Rectangle { int w; };
		static int f(Rectangle *r) { return r->w; } static int f(long n) { return n; }
		int g(int n) { return n; } int g(char n) { return n; } }
		int main() { mathematics::Rectangle r = {}; return mathematics::f(&r) + mathematics::f(1); }
	END
	g++ -g -o prog prog.cpp
	oracle names prog >wanted
	grep -qxF 'mathematics::f(mathematics::Rectangle*)' wanted
	cp prog twin
	dwz -m common prog twin
	oracle names prog | diff wanted -
}

@test "a debug file must match by build ID, or else by CRC" {
	for id in sha1 none; do
		build gcc -O1 -Wl,--build-id=$id
		objcopy --only-keep-debug prog other.debug
		build gcc -Wl,--build-id=$id
		split_off_debug_file
		oracle agree whole binary=prog debuginfo=prog.debug debuginfo=other.debug
		run oracle names whole binary=prog debuginfo=other.debug
		contains "$output" "does not match"
		lacks "$output" grind
	done
}

@test "the richest file wins, in any order, and a debug file serves alone" {
	build gcc
	split_off_debug_file
	objcopy --strip-debug prog.debug poor.debug
	oracle agree whole binary=prog debuginfo=prog.debug debuginfo=poor.debug
	oracle agree whole binary=prog debuginfo=poor.debug debuginfo=prog.debug
	oracle agree whole binary=whole binary=prog
	run oracle agree whole debuginfo=prog.debug
	((status == 0))
	contains "$output" "only its debug file"
}

@test "a debug file alone gives no names if the samples belie its layout, and says when in doubt" {
	for i in {1..200}; do
		echo "int f$i(int n) { return $(printf 'n * n + %.0s' $(seq $((i * 7 % 23)))) $i; }"
	done >many.c
	gcc -g -falign-functions=64 -O1 -shared -o many.so many.c
	objcopy --only-keep-debug many.so many.debug
	# Usage: name_starts SHIFT PATTERN. Asks as if the code lay SHIFT bytes further on in the file.
	name_starts() {
		nm -S many.so | awk -v wanted="$2" '$4 ~ wanted { print $1, $2 }' |
			while read -r start size; do printf '%x\n' $((0x$start + 0x$size - 1 + $1)); done |
			"$BUILD/tests/symbols/name_offsets" cache=1 debuginfo=many.debug | cut -f2
	}
	name_starts 0 '^f[0-9]' | cmp - <(nm many.so | grep -o 'f[0-9]*$' | grep -x 'f[0-9]\+')
	run -0 --separate-stderr name_starts 4096 '^f[0-9]'
	[[ ! $output ]]
	# shellcheck disable=SC2154 # run sets it
	contains "$stderr" "do not fit"
	# A page before any function lies another, but for the first ones and the gaps between them.
	for i in {190..200}; do name_starts 0 "^f$i\$"; done 2>/dev/null >few
	grep -qx 'f[0-9]* or another' few
}

@test "MiniDebugInfo" {
	build gcc
	split_off_debug_file
	strip --strip-debug prog.debug
	xz prog.debug
	objcopy --add-section .gnu_debugdata=prog.debug.xz prog
	run oracle names whole binary=prog
	has_chain grind
}

@test "a stripped function does not get its neighbour's name" {
	build gcc -rdynamic
	strip -o stripped prog
	strip --strip-all -K frame_dummy -K churn -o partly prog
	oracle answers prog | cut -f1 >wanted
	for file in stripped partly; do
		oracle answers prog binary=$file | cut -f1 | paste - wanted >both
		grep -q $'^churn\tchurn' both
		grep -q $'^\tgrind' both
		awk -F'\t' '$1 != "" && $1 != $2 { print; exit 1 }' both
	done
}

@test "without section headers, exported functions keep their names" {
	for flags in -Wl,--hash-style={gnu,sysv} ${SLOW:+-fuse-ld=lld}; do
		build gcc -rdynamic "$flags"
		strip -o stripped prog
		llvm-objcopy --strip-sections prog headless
		oracle answers prog binary=headless >got
		grep -q ^churn got
		oracle answers prog binary=stripped | cmp - got
	done
}

@test "static functions of one name are told apart by their files, even without DWARF" {
	echo 'static void same(void) {} void other(void) { same(); }' >one.c
	echo 'static void same(void) {} int main(void) { same(); }' >two.c
	gcc -o prog one.c two.c
	[[ $(oracle answers prog | grep ^same | cut -f5 | sort -u | xargs) == "one.c two.c" ]]
}

# Usage: homes_of NAME. Prints the files that the functions of that name in prog are shown with.
homes_of() {
	oracle answers prog | awk -F'\t' -v name="$1" '$2 == name { print $5 }' | sort -u | paste -sd ,
}

@test "and also if those files have one name, were merged by LTO, or lost their symbols" {
	mkdir a b
	same='static __attribute__((noipa)) int same(int n) { return n * FACTOR; }'
	echo "${same/FACTOR/3} int other(int n) { return same(n); }" >a/util.c
	echo "${same/FACTOR/5} int other(int); int main(int n, char **) { return same(n) + other(n); }" >b/util.c
	gcc -O2 -o prog {a,b}/util.c
	[[ $(homes_of same) == "util.c #1,util.c #2" ]]
	objcopy --strip-symbol=util.c prog
	[[ $(homes_of same) == *,* ]]
	for partition in one 1to1; do
		gcc -O2 -flto -flto-partition=$partition -o prog {a,b}/util.c
		[[ $(homes_of same) == "#1,#2" ]]
	done
	gcc -O2 -g -flto -o prog {a,b}/util.c
	[[ $(homes_of same) == "$PWD/a/util.c,$PWD/b/util.c" ]]
}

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

@test "PLT stubs" {
	for flags in -fuse-ld={bfd,lld} -Wl,-z,ibtplt ${SLOW:+-fuse-ld=gold -no-pie}; do
		build gcc "$flags"
		oracle stubs prog
	done
	for target in i686-linux-gnu aarch64-linux-gnu; do
		build_for $target
		OBJDUMP=llvm-objdump oracle stubs prog
	done
}

@test "32-bit, arm64 and big-endian files" {
	for target in i686-linux-gnu aarch64_be-linux-gnu armv7-linux-gnueabihf \
		${SLOW:+aarch64-linux-gnu powerpc-linux-gnu}; do
		build_for "$target" -gz -Wl,--compress-debug-sections=zlib
		oracle agree prog
	done
}

@test "a kernel's offsets count from _stext, and a module's from its .text" {
	gcc -O2 -g -fno-pie -mcmodel=kernel -fno-reorder-functions -fno-reorder-blocks-and-partition \
		-c "$SOURCES"/{main,churn}.c
	ld -o vmlinux -e main -Ttext=0xffffffff81000000 --defsym=_stext=churn \
		--unresolved-symbols=ignore-all main.o churn.o
	oracle agree vmlinux kind=kernel debuginfo=vmlinux
	ld -r -o module.ko main.o churn.o
	oracle agree vmlinux kind=module binary=module.ko
}

@test "C++ names are qualified, and the same inlined or not" {
	box="geometry::Box<unsigned int>"
	hidden="geometry::(anonymous namespace)::Hidden::both_ways(unsigned int)"
	for compiler in g++ clang++; do
		$compiler -O2 -g -o prog "$SOURCES/shapes.cpp"
		oracle agree prog
		run oracle names prog
		has_chain "$box::volume() const;$box::area() const"
		has_chain "$hidden"
		has_chain "geometry::internal(unsigned int);$hidden"
		[[ $(grep -c '^geometry::internal(.*::operator()(unsigned int) const$' <<<"$output") == 2 ]]
	done
	for compiler in g++ clang++; do
		$compiler -O2 -g1 -o prog "$SOURCES/shapes.cpp"
		contains "$(oracle names prog)" "geometry::internal(unsigned int);both_ways"
	done
}

@test "C++ overloads are spelt as c++filt spells them, from DWARF or symbols" {
	for command in g++ "g++ -fdebug-types-section" clang++ ${SLOW:+"g++ -flto"}; do
		$command -g -o prog "$SOURCES/overloads.cpp"
		nm prog | sed -En 's/.* [tTW] (_Z.*|main|plain)$/\1/p' | c++filt | sed 's/^void //' | sort -u >wanted
		oracle names prog | grep -v ^_ | sort | diff wanted -
	done
	strip --strip-debug prog
	oracle names prog | grep -v ^_ | sort | diff wanted -
}

@test "Rust, in both manglings" {
	need_command rustc
	rustc -O -g -C prefer-dynamic -o prog "$SOURCES/shapes.rs"
	oracle agree prog
	run oracle names prog
	grep -Eq '^<?shapes::geometry::Square>?::volume;<?shapes::geometry::Square>?::area(;|$)' <<<"$output"
	rustc -O -C prefer-dynamic -C symbol-mangling-version=v0 -o prog "$SOURCES/shapes.rs"
	run oracle names prog
	has_chain "<shapes::geometry::Square>::volume"
}

@test "Go" {
	need_command go
	GOCACHE=$BUILD/go-cache go build -o prog "$SOURCES/shapes.go"
	oracle agree prog
	COUNT=20000 run oracle names prog
	has_chain "main.cold;main.(*square).area"
	strip -o stripped prog
	COUNT=20000 run oracle names prog binary=stripped
	has_chain main.cold
}

@test "Fortran" {
	need_command gfortran
	gfortran -O2 -g -o prog "$SOURCES/shapes.f90"
	oracle agree prog
	run oracle names prog
	has_chain "geometry::volume;geometry::volume::area"
}

# Usage: debug_file_of BINARY
debug_file_of() {
	readelf -n "$1" | sed -En 's|.*Build ID: (..)(.*)|/usr/lib/debug/.build-id/\1/\2.debug|p'
}

@test "Debian's libc and python, with any number of sandboxes" {
	for binary in ${SLOW:+/usr/bin/python3.11} "$(gcc -print-file-name=libc.so.6)"; do
		debug=$(debug_file_of "$binary")
		[[ -f $debug ]] || skip "needs the debug file of $binary"
		files=("$debug" "binary=$binary" "debuginfo=$debug")
		COUNT=2000 oracle agree "${files[@]}"
	done
	cmp <(oracle answers "${files[@]}" jobs=1) <(oracle answers "${files[@]}" jobs=5)
}

@test "of a function's aliases, the public one is shown" {
	binary=$(gcc -print-file-name=libc.so.6)
	debug=$(debug_file_of "$binary")
	[[ -f $debug ]] || skip "needs libc6-dbg"
	for files in "" "debuginfo=$debug"; do
		# shellcheck disable=SC2086 # no word, or one
		COUNT=20000 run oracle names "$debug" "binary=$binary" $files
		has_chain malloc
		has_chain free
		lacks "$output" __libc_malloc
		lacks "$output" @GLIBC
		[[ ! $files ]] || lacks "$output" " or "
	done
}

@test "recorded programs are named from the archive alone" {
	need_profiling
	need_command dwz
	for layout in link dwz dwo dwp; do
		mkdir box && cd box
		case $layout in
		link) build gcc -Wl,--build-id=none && split_off_debug_file ;;
		dwz) build gcc && cp prog twin && dwz -m common -M "$PWD/common" prog twin ;;
		dwo) build gcc -gsplit-dwarf ;;
		dwp) build clang -gsplit-dwarf && llvm-dwp -e prog -o prog.dwp && rm ./*.dwo ;;
		esac
		opar record -o ../$layout.opar -e cpu-clock:u -- ./prog
		cd .. && rm -r box
		between "$(stack_share $layout.opar ';main;churn;grind;mix')" 80 100
		contains "$(opar report --by line $layout.opar)" mix.h:
	done
}

@test "gcc's coroutines and OpenMP regions are named after their functions" {
	cat >a.cc <<-'END'
		#include <coroutine>
		using Pause = std::suspend_always;
		struct Task { struct promise_type {
		Task get_return_object() { return {}; }
		Pause initial_suspend() { return {}; }
		Pause final_suspend() noexcept { return {}; }
		void return_void() {}
		void unhandled_exception() {}
		}; };
		Task step(int) { co_await Pause{}; }
		Task step(long) { co_await Pause{}; }
		void spread(int *to) {
		#pragma omp parallel
		*to = 1;
		}
		int main() {
		#pragma omp parallel
		step(0);
		}
	END
	g++ -std=c++20 -fopenmp -g -o prog a.cc
	run oracle names prog
	has_chain "spread(int*) [clone ._omp_fn.0]"
	has_chain "main._omp_fn.0"
	has_chain "step(step(int)::_Z4stepi.Frame*)"
	has_chain "step(step(long)::_Z4stepl.Frame*)"
}

@test "without DWARF, a static function is told apart from a global one of its name" {
	echo 'static void same(void) {} void other(void) { same(); }' >one.c
	cat >two.c <<-'END'
		static void part(void) __asm__("same.cold");
		static void part(void) {}
		void same(void) { part(); }
		int main(void) { same(); }
	END
	gcc -o prog one.c two.c
	[[ $(oracle answers prog | awk -F'\t' '$2 == "same" { print $1 ":" $5 }' | sort -u | xargs) == \
		"same.cold: same: same:one.c" ]]
}
