#!/usr/bin/env bats
# This topic's limits in docs/reference/limits.md, each tried under a cap on memory and time.
load ../support/limits_code

setup() {
	common_setup
	assemble -gdwarf-4 <<<'func work; ret; endfunc work'
	sample 0
}

enrich() {
	capped opar enrich --no-local-files -o b.opar "$@" a.opar
}

# Usage: repeated COUNT FILE
repeated() {
	yes "$2" | head -n "$1" | xargs cat
}

@test "a source file is stored up to its limit" {
	mkdir sources
	truncate -s 64M sources/prog.s
	run -0 enrich --source-dir sources
	lacks "$output" "not stored"
	truncate -s +1 sources/prog.s
	run -0 enrich --source-dir sources
	contains "$output" "prog.s is not stored: it is larger than 64 MiB"
	tar -cSf sources.tar sources
	run -0 enrich --source-dir sources.tar
	contains "$output" "1 of 1 source files are not stored"
}

# Usage: with_sections COUNT. Makes many, whose section headers are all zeros.
with_sections() {
	python3 - "$1" <<-'END'
		import struct, sys
		file = bytearray(open("prog", "rb").read())
		table, count = struct.unpack_from("<Q", file, 40)[0], int(sys.argv[1])
		struct.pack_into("<H", file, 60, 0)
		struct.pack_into("<Q", file, table + 32, count)
		with open("many", "wb") as out:
		    out.write(file)
		    out.truncate(table + 64 * count)
	END
}

@test "an ELF file is used up to its limit of sections" {
	with_sections 200000
	run -0 enrich --debug-dir many
	lacks "$output" "not used"
	for count in 200001 1000000000; do
		with_sections $count
		run -0 enrich --debug-dir many
		contains "$output" "many is not used: it has more than 200000 sections"
	done
}

@test "split units past the limit are not looked for" {
	need_patience
	python3 - <<-'END'
		import struct
		open("units", "wb").write(b"".join(struct.pack("<IHBBIQBB", 18, 5, 4, 8, 0, id, 1, 0)
		                                   for id in range(1, 1000100)))
	END
	assemble <<-'END'
		func work; ret; endfunc work
		.section .debug_addr; .quad 0
		.section .debug_abbrev; .byte 1, 0x4a, 0, 0x76, 8, 0, 0, 0
		.section .debug_info; .incbin "units"
	END
	sample 0
	run -0 enrich
	contains "$output" "reaches the limit of 1000000 split units"
	contains "$output" "1000000 of the 1000000 .dwo files"
}

# Usage: sparse_package SIZE [COUNT]. So many members that begin like ELF files and go on with zeros.
sparse_package() {
	mkdir -p members
	for i in $(seq "${2:-1}"); do
		printf '\177ELF' >"members/$i"
		truncate -s "$1" "members/$i"
	done
	tar -cSf package.tar members
}

@test "a package expands to 256 MiB, or to 1,000 times its size" {
	sparse_package 256M
	run -0 enrich --debug-dir package.tar
	sparse_package 257M
	run -1 enrich --debug-dir package.tar
	contains "$output" "package.tar: the package expands to more than 256 MiB"
	truncate -s 1M package.tar
	run -0 enrich --debug-dir package.tar
	sparse_package 1001M
	truncate -s 1M package.tar
	run -1 enrich --debug-dir package.tar
	contains "$output" "the package expands to more than 1000 MiB"
}

@test "a compression bomb is refused, and in a folder it costs a note" {
	mkdir folder
	bytes 64M | zstd -q >piece
	{ zstd -q <prog && repeated 100 piece; } >folder/bomb.zst
	run -1 enrich --debug-dir folder/bomb.zst
	contains "$output" "the package expands to more than 256 MiB"
	run -0 enrich --debug-dir folder
	contains "$output" "bomb.zst: the package expands to more than 256 MiB"
}

@test "a package of nothing but large headers is refused" {
	python3 - <<-'END' | zstd -q >piece
		import sys, tarfile
		member = tarfile.TarInfo("empty")
		member.pax_headers = {"comment": "a" * 900000}
		sys.stdout.buffer.write(member.tobuf() * 20)
	END
	repeated 200 piece >bomb.tar.zst
	run -1 enrich --debug-dir bomb.tar.zst
	contains "$output" "the package expands to more than"
}

@test "a package of more members than the limit is refused" {
	need_patience
	mkdir empty && tar -cf - empty | head -c 512 >header
	repeated 4001 header | zstd -q >piece
	repeated 1000 piece >many.tar.zst
	truncate -s 3M many.tar.zst
	run -1 enrich --debug-dir many.tar.zst
	contains "$output" "the package has more than 4000000 members"
}

@test "one package past 64 GiB is refused, however little it expands" {
	need_patience
	sparse_package 11G 6
	truncate -s 70M package.tar
	CPU_SECONDS=120 run -1 enrich --debug-dir package.tar
	contains "$output" "the package expands to more than 65536 MiB"
}

@test "packages past 64 GiB in all are refused, and their zeros take no room" {
	need_patience
	sparse_package 11G 3
	truncate -s 40M package.tar
	CPU_SECONDS=120 run -1 enrich --debug-dir package.tar --debug-dir package.tar
	contains "$output" "the packages expand to more than 64 GiB in all"
}

@test "a file with runs of zeros comes out of a package as it went in" {
	assemble -g -Wl,--build-id <<<'func work; ret; endfunc work
		.section .padding; .zero 300000; .byte 1; .zero 300000'
	llvm-objcopy --only-keep-debug prog debug
	truncate -s +200K debug
	llvm-strip prog
	sample 0
	tar -czf package.tgz prog debug prog.s
	run -0 enrich --debug-dir package.tgz
	tar -tf b.opar | grep "$(sha256sum <debug | cut -c-64)"
}
