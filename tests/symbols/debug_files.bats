#!/usr/bin/env bats
# Debuginfo that lies outside the binary: debug files, split DWARF and dwz.
load ../support/common
load layouts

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
