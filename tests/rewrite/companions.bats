# What the recorder collects beside a binary.
load rewriting

@test "a debug link is followed, and refused with a note if its CRC is wrong" {
	build gcc -Wl,--build-id=none
	split_off .debug/prog.debug
	objcopy --add-gnu-debuglink=.debug/prog.debug prog
	record
	holds a.opar .debug/prog.debug
	has_dwarf
	echo >>.debug/prog.debug
	run -0 record
	contains "$output" "its CRC does not match"
	lacks_dwarf
}

@test "a dwz file is stored, but not another one in its place" {
	need_command dwz
	build
	cp prog twin
	dwz -m common.debug -r prog twin
	record
	holds a.opar common.debug
	objcopy --only-keep-debug twin common.debug
	run -0 record
	contains "$output" "its ID does not match"
	holds_not a.opar common.debug
}

@test ".dwo files of gcc and clang are stored, in DWARF 4 and 5, compressed or not" {
	for flags in "gcc -gdwarf-4 -gz" "gcc -gdwarf-5" "clang -gdwarf-4" "clang -gdwarf-5 -gz"; do
		# shellcheck disable=SC2086 # several words
		$flags -O2 -gsplit-dwarf -c src/inlined_loop.c
		gcc -static -gz -o prog inlined_loop.o
		record
		holds a.opar inlined_loop.dwo
	done
}

@test "a stale .dwo file is refused" {
	gcc -O2 -g -gsplit-dwarf -c src/inlined_loop.c
	gcc -static -o prog inlined_loop.o
	gcc -O0 -g -gsplit-dwarf -Dstate=other -c src/inlined_loop.c
	run -0 record
	contains "$output" "its ID does not match"
	holds_not a.opar inlined_loop.dwo
}

@test "a .dwp file is stored instead of the .dwo files" {
	gcc -O2 -gdwarf-4 -gsplit-dwarf -c src/inlined_loop.c
	gcc -static -o prog inlined_loop.o
	dwp -e prog
	record
	holds a.opar prog.dwp
	holds_not a.opar inlined_loop.dwo
}

@test "a FIFO under a debug link's name does not hold up the recorder" {
	build
	split_off prog.debug
	objcopy --add-gnu-debuglink=prog.debug prog
	rm prog.debug
	mkfifo prog.debug
	record
	lacks_dwarf
}

@test "--sources stores the files that samples fall in, also into a pipe" {
	build
	opar record -o - -e cpu-clock --sources -- ./prog | cat >a.opar
	verified a.opar
	holds a.opar src/inlined_loop.c
	holds a.opar src/inlined_loop.h
}

@test "--sources refuses a file that has changed since the build" {
	build clang -gdwarf-5
	echo "// later" >>src/inlined_loop.h
	run -0 record --sources
	contains "$output" "inlined_loop.h is not stored: its checksum"
	holds a.opar src/inlined_loop.c
	holds_not a.opar src/inlined_loop.h
}
