#!/usr/bin/env bats
# The static programs, and what `make dist` packs.
# shellcheck disable=SC2016,SC2034 # for the inner shells, and for recording.bash
load ../record/recording

setup() {
	common_setup
	need_profiling
	[[ -x $BUILD/static/opar ]] || skip "needs \`make static\`"
	cp "$BATS_FILE_TMPDIR/prog" .
	STARTED=()
}

# Usage: bare PROGRAM [ARGUMENT...]. Runs it with no environment, where there is only this folder.
bare() {
	mkdir -p proc sys
	cp -n "$BUILD"/static/opar{,-record} .
	watched unshare -m sh -ec 'mount --rbind /proc proc; mount --rbind /sys sys
		exec env -i "$(command -v chroot)" . "$@"' sh "$@"
}

@test "opar-record is small, and says what it is" {
	between "$(stat -c %s "$BUILD/static/opar-record")" 1e6 10e6
	same "$("$BUILD/static/opar-record" --version)" "$(opar --version)"
	options() { grep -oE -- '--[a-z-]+(=[a-z|]+)?' | sort -u; }
	diff <(opar record --help | options) <("$BUILD/static/opar-record" --help | options)
	run -2 "$BUILD/static/opar-record" --nonsense
	contains "$output" "opar-record --help"
}

@test "the static recorder carries the library for --heap, and needs no /tmp for it" {
	need_root
	need_command musl-gcc
	musl-gcc -O1 -pthread -o heap "$ROOT/tests/heap/subject.c"
	local loader
	loader=$(readelf -l heap | sed -n 's/.*interpreter: \(.*\)]/\1/p')
	install -D "$loader" ".$loader"
	bare /opar-record -o a.opar --heap=4K -- /heap late
	contains "$(opar export --format folded --event heap-live a.opar)" ';main;late 15000000'
}

@test "in an empty root, one records and the other gives what the ordinary program does" {
	need_root
	bare /opar-record -o a.opar -- /prog spin 100 2>errors
	same "$(grep -vc '^opar: wrote' errors)" 0
	share 'main;.*hot' 70
	for job in report 'annotate --assembly' 'export --format '{xml,json,pprof,html}; do
		# shellcheck disable=SC2086 # several words
		cmp <(bare /opar $job a.opar) <(opar $job a.opar)
	done
	contains "$(bare /opar annotate --assembly a.opar)" mul
	bare /opar-record -o timer.opar --sampler timer -- /prog spin 200
	between "$(stack_share timer.opar 'main;.*hot')" 70 100
	echo 'main;größe 3' | iconv -f UTF-8 -t UTF-16 >wide.folded
	same "$(bare /opar export --format folded wide.folded)" 'main;größe 3'
	mkdir tmp
	cp a.opar größe.opar
	tar --format=pax -czf bundle.tar.gz größe.opar
	contains "$(bare /opar report bundle.tar.gz)" hot
}

@test "the names of a CPU's events are built in" {
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	export LIBPFM_FORCE_PMU=skl
	# The tables know this event, and that it has no such mask.
	run ! opar record -e INST_RETIRED:NONSENSE -- true
	expected=$output
	run ! opar record -e NO_SUCH_EVENT:NONSENSE -- true
	[[ ${output//NO_SUCH_EVENT/INST_RETIRED} != "$expected" ]]
	for program in opar-record 'opar record'; do
		# shellcheck disable=SC2086 # several words
		run ! "$BUILD"/static/$program -e INST_RETIRED:NONSENSE -- true
		same "$output" "$expected"
	done
}

@test "debuginfod is said to be left out" {
	record -- ./prog spin 20
	verified a.opar
	run -1 "$BUILD/static/opar" enrich --debuginfod=file:///absent a.opar
	contains "$output" "this static build leaves out libdebuginfod"
}

@test "an installed opar finds the recorder that it sends" {
	MAKEFLAGS='' make -s -C "$ROOT" BUILD="$BUILD" install-recorders DESTDIR="$PWD" PREFIX=/p
	install -Dt p/bin "$OPAR"
	p/bin/opar record --via env -o a.opar -- ./prog spin 50
	verified a.opar
}

@test "the release has sums, pages and licences, and links anew with a changed library" {
	need_patience
	MAKEFLAGS='' make -s -C "$ROOT" -o static BUILD="$BUILD" dist DIST="$PWD" DIST_ARM64= DIST_VIEWER=
	sha256sum -c SHA256SUMS
	for tarball in *.tar.gz; do tar -xf "$tarball"; done
	cd opar-*-"$(uname -m)"/
	ls share/man/man1/opar-record.1.gz share/doc/opar/licences/{LGPL-3,lib{c6,glib2.0,dw}-dev.copyright}
	grep '^apt-get source elfutils=' share/doc/opar/licences/SOURCES
	bin/opar record --via env -- ../prog spin 50
	contains "$(bin/opreport --version)" "opreport: "

	cd ../opar-*-relink
	LC_ALL=C sed -i 's/Try .%s --help/Ask `%s --help/' lib/libc.a
	./relink
	run -2 ./opar-record --nonsense
	contains "$output" 'Ask `opar-record --help'
	./opar-record -- ../prog spin 50
	contains "$(./opar annotate --assembly)" hot
}
