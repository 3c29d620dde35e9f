load rewriting

record_stripped() {
	build
	split_off tree/usr/lib/debug/any-name
	record
}

@test "debuginfo is found by ID in a folder, and a second run changes nothing" {
	record_stripped
	lacks_dwarf
	chmod 640 a.opar
	opar enrich --debug-dir tree a.opar
	has_dwarf
	[[ $(stat -c %a a.opar) == 640 && ! -e a.opar.old ]]
	cp a.opar before
	run -0 opar enrich --debug-dir tree a.opar
	contains "$output" "nothing to add"
	cmp a.opar before
}

@test "debuginfo is found in tar, .deb and .rpm packages, and in a compressed file" {
	need_command rpmbuild
	record_stripped
	mkdir packages
	tar -C tree -caf packages/debug.tar.zst .
	xz -c tree/usr/lib/debug/any-name >packages/debug.xz
	printf '%s\n' 'Name: debug' 'Version: 1' 'Release: 1' 'Summary: x' 'License: MIT' \
		'%description' '%files' /usr/lib/debug/any-name >debug.spec
	cp -r tree buildroot
	rpmbuild -bb --quiet --buildroot "$PWD/buildroot" --define "_topdir $PWD/rpm" \
		--define "_build_id_links none" --define "_dbpath $PWD/rpm/db" debug.spec
	mv rpm/RPMS/*/*.rpm packages
	mkdir -m 755 tree/DEBIAN
	printf '%s\n' 'Package: debug' 'Version: 1' 'Architecture: all' 'Maintainer: x' \
		'Description: x' >tree/DEBIAN/control
	dpkg-deb -b tree packages/debug.deb
	for place in packages/* packages; do
		opar enrich --debug-dir "$place" -o b.opar a.opar
		holds b.opar tree/usr/lib/debug/any-name
	done
}

@test "a place that is absent, cut or no package is an error, and the archive stays" {
	record_stripped
	cp a.opar before
	tar -C tree -cz . | head -c 1000 >cut.tar.gz
	run -1 opar enrich --debug-dir nowhere a.opar
	contains "$output" "nowhere: cannot open it: No such file"
	run -1 opar enrich --debug-dir cut.tar.gz a.opar
	contains "$output" "cut.tar.gz: the package is damaged"
	run -1 opar enrich --debug-dir src/inlined_loop.c a.opar
	contains "$output" "neither ELF nor a package"
	cmp a.opar before
}

@test "a failed write leaves the archive as it was" {
	record_stripped
	cp a.opar before
	run -1 bash -c 'trap "" XFSZ; ulimit -f 50; exec opar enrich --debug-dir tree a.opar'
	cmp a.opar before
	[[ $(echo a.opar*) == a.opar ]]
}

@test "the debuginfo of another build is not used" {
	record_stripped
	build gcc -O1
	split_off other/any-name
	opar enrich --no-local-files --debug-dir other a.opar
	holds_not a.opar other/any-name
	lacks_dwarf
}

@test "without a build ID, the debug link's CRC finds a file of any name" {
	build gcc -Wl,--build-id=none
	split_off prog.debug
	objcopy --add-gnu-debuglink=prog.debug prog
	mkdir debug
	mv prog.debug debug/any-name
	record
	opar enrich --debug-dir debug a.opar
	has_dwarf
}

@test "with neither build ID nor debug link, only an unstripped copy is taken" {
	mkdir copies
	build gcc -Wl,--build-id=none
	cp prog copies/same
	sed -i 's/33/65/' src/inlined_loop.h
	gcc -O2 -g -static -Wl,--build-id=none -o copies/other src/inlined_loop.c
	strip prog
	record
	opar enrich --debug-dir copies a.opar
	holds_not a.opar copies/other
	has_dwarf
}

@test "better files replace poorer ones, and never the other way" {
	build
	mkdir poor rich
	cp prog rich/one
	strip -o poor/other prog
	record --objects=ids
	rm prog
	opar enrich --no-local-files --debug-dir poor a.opar
	holds a.opar poor/other
	lacks_dwarf
	opar enrich --debug-dir rich a.opar
	holds_not a.opar poor/other
	opar enrich --debug-dir poor a.opar
	holds_not a.opar poor/other
	has_dwarf
}

@test "a local file at a recorded path is taken only if it is verified" {
	build gcc -Wl,--build-id=none
	record --objects=ids
	opar enrich -o b.opar a.opar
	has_dwarf b.opar
	touch -d yesterday prog
	run -0 opar enrich a.opar
	contains "$output" "has another modification time"
	holds_not a.opar prog
}

@test "a slim archive gains lines" {
	build
	objcopy --only-keep-debug prog prog.debug
	strip --strip-debug prog
	record
	opar slim a.opar
	lacks_dwarf
	opar enrich --debug-dir prog.debug a.opar
	has_dwarf
}

@test "sources without a checksum come only from places that are named" {
	build gcc -gdwarf-4
	record
	opar enrich --sources a.opar
	holds_not a.opar src/inlined_loop.c
	tar --transform 's,^,project-1.0/,' -czf sources.tgz src
	opar enrich --source-dir sources.tgz a.opar
	holds a.opar src/inlined_loop.c
	holds a.opar src/inlined_loop.h
}

@test "a source is chosen among its namesakes by its checksum" {
	build clang -gdwarf-5
	record
	mkdir -p moved/{src,other}
	mv src/* moved/other
	echo wrong >moved/src/inlined_loop.h
	opar enrich --source-dir moved a.opar
	holds a.opar moved/other/inlined_loop.h
	holds_not a.opar moved/src/inlined_loop.h
}

@test "debuginfod is used only when asked, for binaries, debuginfo and sources" {
	build
	split_off served/prog.debug
	record --objects=ids
	mv prog served
	serving served bash -ec '
		opar enrich --no-local-files -o unasked.opar a.opar
		opar enrich --no-local-files --debuginfod --sources a.opar'
	holds_not unasked.opar served/prog
	holds a.opar served/prog
	holds a.opar src/inlined_loop.h
	has_dwarf
	run -2 opar enrich --debuginfod a.opar
	contains "$output" DEBUGINFOD_URLS
	lacks "$(readelf -d "$OPAR")" libdebuginfod
}

@test "a compressed archive is not rewritten under its name" {
	record_stripped
	gzip -1 a.opar
	run -2 opar enrich --debug-dir tree a.opar.gz
	opar enrich --debug-dir tree - <a.opar.gz >b.opar
	has_dwarf b.opar
}

@test "a kernel and a module gain lines, inlined calls and code from a vmlinux and a .ko.xz" {
	sources=$ROOT/tests/symbols/layouts
	gcc -O2 -g -fno-pie -mcmodel=kernel -fno-reorder-functions -c "$sources"/{main,churn}.c
	mkdir files
	ld -o files/vmlinux --build-id -e main -Ttext=0xffffffff81000000 --defsym=_stext=main \
		--unresolved-symbols=ignore-all main.o churn.o
	ld -r -o files/module.ko --build-id main.o
	"$ROOT/tests/symbols/kernel_perf_data.py" files/vmlinux discarded files/module.ko main >perf.data
	xz files/module.ko
	opar import -o a.opar perf.data
	between "$(stack_share a.opar unnamed)" 100 100
	opar enrich --debug-dir files a.opar
	between "$(stack_share a.opar unnamed)" 0 0
	between "$(stack_share a.opar 'discarded;mix;scramble' --object '*kernel*')" 10 100
	contains "$(opar report --by line --object module.ko a.opar)" main.c:
	# The module's calls are yet to be relocated, so they must not be said to lead into main.
	opar annotate --assembly a.opar main | grep callq >calls
	lacks "$(<calls)" "<main"
}

@test "a stripped copy of a binary does not hide a whole one in a later place" {
	build
	record --objects=ids
	id=$(build_id prog)
	whole=home/.debug/.build-id/${id:0:2}/${id:2}/elf
	install -D prog "$whole"
	strip prog
	HOME=$PWD/home opar enrich --debug-dir prog a.opar
	holds a.opar "$whole"
}

@test "of two debug files in a merged archive, the one that names the code gets its dwz file" {
	need_command dwz
	LINKING=-pie build
	split_off plain
	cp plain shrunk && cp plain twin
	dwz -m common shrunk twin
	mkdir later && mv common later
	"$BUILD/tests/annotate/sample_offsets" a.opar prog 0
	for debug in plain shrunk; do
		opar enrich --no-local-files --debug-dir $debug -o $debug.opar a.opar
	done
	opar merge -o all.opar plain.opar shrunk.opar
	contains "$(opar report all.opar 2>&1)" "its dwz file is not stored"
	opar enrich --no-local-files --debug-dir later all.opar
	holds all.opar later/common
}
