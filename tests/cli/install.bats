#!/usr/bin/env bats
# The demo, `make install` and the Debian package.
load common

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
	ls share/opar/schemas/report.schema.json share/doc/opar/{LICENSE,NOTICE,docs/format.md}
	cd "$BATS_TEST_TMPDIR"
	make_ uninstall DESTDIR="$PWD/root" PREFIX=/opt/p
	[ -z "$(find root -not -type d)" ]
}

@test "the package runs the main job outside the checkout" {
	need_profiling
	need_command dpkg-deb
	make_ deb DEB_DIR="$PWD"
	contains "$(dpkg-deb -f opar_*.deb Depends)" libdw1
	dpkg-deb -x opar_*.deb root
	gcc -O2 -g -o primes "$ROOT/examples/primes.c"
	root/usr/bin/opar record -d 0.3 -- ./primes || [ $? -gt 128 ]
	rm primes
	contains "$(root/usr/bin/opar report)" is_prime
}

@test "completion offers commands, options and formats" {
	# shellcheck source=scripts/completion.bash
	source "$ROOT/scripts/completion.bash"
	offers() {
		COMP_WORDS=(opar "$@") COMP_CWORD=$#
		_opar
		echo "${COMPREPLY[*]}"
	}
	[ "$(offers re)" = "record report" ]
	[ "$(offers report --calle)" = "--callees --callers" ]
	[ "$(offers export --format j)" = json ]
}
