load rewriting

# Leaves only the archive and the tree.
extract_alone() {
	opar extract -o out a.opar
	rm -rf prog src ./*.debug ./*.dw[op] .debug
}

in_gdb() {
	need_command gdb
	gdb -nx -batch -iex "set sysroot $PWD/out" \
		-iex "set debug-file-directory $PWD/out/usr/lib/debug" \
		-iex "set substitute-path $PWD/src $PWD/out$PWD/src" -ex "$1" "out$PWD/prog"
}

@test "gdb finds the debug file, its dwz file and the sources" {
	need_command dwz
	build
	cp prog twin
	dwz -m common.debug -M "$PWD/common.debug" prog twin
	split_off elsewhere/any-name
	record --sources --debug-dir elsewhere
	cp prog original
	extract_alone
	rm -r elsewhere
	cmp original "out$PWD/prog"
	id=$(build_id original)
	cmp original "out/.build-id/${id:0:2}/${id:2}"
	contains "$(in_gdb 'list outer')" "churn(&state);"
}

@test "gdb finds a debug file without a build ID, and split DWARF" {
	gcc -O2 -g -gsplit-dwarf -c src/inlined_loop.c
	gcc -static -Wl,--build-id=none -o prog inlined_loop.o
	split_off .debug/prog.debug
	objcopy --add-gnu-debuglink=.debug/prog.debug prog
	record
	extract_alone
	contains "$(in_gdb 'whatis state')" "volatile unsigned int"
}

@test "perf --symfs names a stripped program" {
	need_command perf
	LINKING=-pie build
	split_off elsewhere/any-name
	record --debug-dir elsewhere
	perf record -N --no-bpf-event -e cpu-clock -o perf.data ./prog
	extract_alone
	lacks "$(HOME=$PWD perf report --stdio)" outer
	contains "$(HOME=$PWD perf report --stdio --symfs out)" outer
}

@test "debuginfod serves the tree" {
	build
	split_off elsewhere/any-name
	record --debug-dir elsewhere
	opar extract -o out a.opar
	id=$(build_id prog)
	cmp "$(serving out debuginfod-find debuginfo "$id")" elsewhere/any-name
	cmp "$(serving out debuginfod-find executable "$id")" prog
}

@test "two versions of one path are both extracted" {
	build
	record
	mv a.opar first.opar
	cp prog first
	build gcc -O1
	record
	run -0 opar extract -o out first.opar a.opar
	contains "$output" "is not free"
	for file in first prog; do
		id=$(build_id "$file")
		cmp "$file" "out/.build-id/${id:0:2}/${id:2}"
	done
}

@test "a folder that is in use is refused" {
	build
	record
	run -1 opar extract -o src a.opar
	contains "$output" "src is not empty"
	run -2 opar extract a.opar
}
