#!/usr/bin/env bats
# The demo, `make install` and the Debian package.
load ../support/common

make_() {
	MAKEFLAGS='' make -s -C "$ROOT" -o all BUILD="$BUILD" "$@"
}

@test "the demo reports, and writes XML, JSON and the page" {
	need_profiling
	gcc -O2 -g -o primes "$ROOT/examples/primes.c"
	run -0 "$ROOT/examples/demo" "$OPAR" .
	lacks "$output" "did not work"
	[ "$(grep -c ': 216816 by ' <<<"$output")" = 3 ]
	contains "$output" is_prime
	xmllint --noout primes.xml
	valid_json report.schema.json primes.json
	grep -q count_by_sieve primes.html
}

@test "where the kernel refuses profiling, the demo says why and goes on" {
	need_command strace
	[[ ! $SANITIZE ]] || skip "LeakSanitizer does not run under strace"
	cp /bin/true primes
	run -0 strace -f -o /dev/null -e trace=perf_event_open -e inject=perf_event_open:error=EACCES \
		"$ROOT/examples/demo" "$OPAR" .
	contains "$output" perf_event_paranoid
	contains "$output" is_prime
	valid_json report.schema.json primes.json
}

@test "install puts everything in place, and uninstall removes it" {
	make_ install DESTDIR="$PWD/root" PREFIX=/opt/p
	cd root/opt/p
	[[ $(bin/opar --version) =~ ^opar\ [0-9.]+\ \(archive\ format\ 1\)$ ]]
	contains "$(bin/opreport --version)" "opreport: "
	contains "$(zcat share/man/man1/opar-report.1.gz)" 'opar-report \- Show where the time went'
	contains "$(zcat share/man/man1/opar-record.1.gz)" '\-\-off\-cpu'
	contains "$(zcat share/man/man1/operf.1.gz)" '\-\-session\-dir'
	contains "$(zcat share/man/man1/opar-fleet.1.gz)" 'opar-fleet-load(1)'
	contains "$(zcat share/man/man1/opar-fleet-load.1.gz)" '\-\-bucket'
	[[ $(PATH=$PWD/bin:/usr/bin opar-fleet --version) == "$(bin/opar --version)" ]]
	ls share/opar/schemas/report.schema.json share/doc/opar/{LICENSE,NOTICE,docs/internals/format.md}
	cd "$BATS_TEST_TMPDIR"
	make_ uninstall DESTDIR="$PWD/root" PREFIX=/opt/p
	[ -z "$(find root -not -type d)" ]
}

# Usage: dpkg_here ARGUMENT.... Works on a root of its own, where the libraries are not listed.
dpkg_here() {
	mkdir -p root/var/lib/dpkg
	PATH=$PATH:/usr/sbin:/sbin dpkg --root="$PWD/root" --log=/dev/null --force-not-root \
		--force-depends "$@"
}

@test "the package installs, runs the main job outside the checkout, and is removed" {
	need_patience
	need_profiling
	need_command dpkg-deb
	make_ deb DEB_DIR="$PWD"
	for library in libdw1 libcapstone libpfm; do contains "$(dpkg-deb -f opar_*.deb Depends)" $library; done
	dpkg_here -i opar_*.deb
	gcc -O2 -g -o primes "$ROOT/examples/primes.c"
	root/usr/bin/opar record -d 0.3 -- ./primes || [ $? -gt 128 ]
	rm primes
	contains "$(root/usr/bin/opar report)" is_prime
	dpkg_here -r opar
	[ ! -e root/usr ]

	# It has the same commands as OProfile's package, and does not take them from that.
	mkdir -m 755 oprofile oprofile/DEBIAN
	printf '%s\n' 'Package: oprofile' 'Version: 1' 'Architecture: all' 'Maintainer: x' \
		'Description: x' >oprofile/DEBIAN/control
	dpkg-deb -b oprofile
	dpkg_here -i oprofile.deb
	run -1 dpkg_here -i opar_*.deb
	contains "$output" "opar conflicts with oprofile"
}

@test "NOTICE names every library, and says whether it is linked or loaded on use" {
	[[ ! $SANITIZE ]] || skip "the sanitizers bring libraries of their own"
	linked=$(readelf -d "$OPAR")
	for library in $(strings -d "$OPAR" | sed -n 's/^lib\([a-z]*\)[-0-9.a-z]*[.]so[.][0-9]*$/\1/p'); do
		section='Not linked'
		[[ $linked != *"[lib$library"[-0-9.]* ]] || section='Linked dynamically'
		case $library in
		c | m) library=glibc ;;
		esac
		echo "$section: $library"
		sed -n "/^$section/,/^[A-Z]/p" "$ROOT/NOTICE" | grep -iE "^ +(.* )?(lib)?$library"
	done
	[[ $library ]]
}

@test "completion offers commands, options and their values" {
	# shellcheck source=scripts/completion.bash
	source "$ROOT/scripts/completion.bash"
	offers() {
		COMP_WORDS=(opar "$@") COMP_CWORD=$#
		_opar
		echo "${COMPREPLY[*]}"
	}
	[ "$(offers re)" = "record report" ]
	[ "$(offers help ver)" = verify ]
	[ "$(offers report --calle)" = "--callees --callers" ]
	[ "$(offers export --format j)" = json ]
	[ "$(offers diff -f '')" = "text json xml markdown" ]
	[ "$(offers count --by =)" = "cpu thread" ]
	[ "$(offers record --call-graph = d)" = dwarf ]
	[ "$(offers record -- ls --o)" = "" ]
	[ "$(offers record -o '')" = "" ]
	[ ! -e '?' ]
}

@test "the Tab key completes in a real shell" {
	touch only.opar
	printf '%s\n' "source $ROOT/scripts/completion.bash" \
		$'opar exp\t--form\tfold\t--weig\t--ev\tx onl\t\001echo \005>typed' \
		$'opar report --tree=bot\t\001echo \005>>typed' exit |
		HISTFILE=/dev/null INPUTRC=/dev/null script -qec 'bash --norc -i' /dev/null
	[[ $(<typed) == "opar export --format folded --weight --event x only.opar
opar report --tree=bottom-up" ]]
}
