#!/usr/bin/env bats
# What is the package's own, and its host's.
# shellcheck disable=SC2002,SC2011,SC2154 # pipes are tested; names are plain; run sets stderr
load viewer

setup() {
	common_setup
	cp "$FROZEN/v1/recording.opar" a.opar
}

@test "the package has no dependencies and no scripts, and has the licences and a recorder" {
	cd "$PACKAGE/../lib/node_modules/opar"
	same "$(jq -c '[.dependencies, .scripts, (.bin | keys)]' package.json)" '[null,null,["opannotate","opar","opreport"]]'
	contains "$(opar --version)" " $(jq -r .version package.json) "
	grep -q LGPL licences/elfutils.copyright
	grep -q '^apt-get source glib2.0=2' licences/SOURCES
	cmp "libexec/opar/$(uname -m)/opar-record" "$NATIVE/static/opar-record"
}

@test "a job that traps, loops, recurses, hoards or scribbles costs only its own result" {
	run -0 in_memory "$BUILD/wasm/jobs.wasm" a.opar -- jobs
	diff <(echo "$output") - <<-END
		the sandbox crashed
		the sandbox ran past its limit of 3 s
		the sandbox crashed
		the sandbox ran out of memory, of which WebAssembly has at most 4 GiB
		intact
		intact
		kept in
		intact
	END
}

@test "what needs Linux says so, and leaves nothing" {
	for command in "record -- true" "count -- true" events doctor "top -- true" "metrics -o a.prom ."; do
		# shellcheck disable=SC2086 # several words
		run -1 "$PACKAGE/opar" $command
		contains "$output" " needs Linux"
	done
	same "$(ls)" a.opar
}

@test "pipes, process substitution and names that are not ASCII or not UTF-8" {
	for name in 'größe 速.opar' $'latin\xe9.opar'; do
		cp a.opar "$name"
		both_succeed opar export -f json "$name"
	done
	opar export -f pprof -o 'ü.pb.gz' <(cat a.opar)
	cat a.opar | opar export -f pprof - | cmp - 'ü.pb.gz'
	opar export -f folded - <a.opar | cmp - "$FROZEN/v1/recording.folded"
	printf 'taken 9\nleft 5\n' >two.folded
	same "$({ read -r && opar export -f folded -; } <two.folded)" 'left 5'
}

@test "a large output reaches a slow reader whole, and ends quietly when the reader leaves" {
	"$NATIVE/tests/support/generate" service 20000 4 4 large.opar
	opar export -f json large.opar | { sleep 1 && cat; } | cmp - <("$NATIVE/opar" export -f json large.opar)
	run -141 --separate-stderr bash -c 'set -o pipefail; opar export -f json large.opar | head -c 1'
	same "$output$stderr" '{'
}

@test "on a terminal: the same findings, colour and width, and no binary output" {
	for side in "$NATIVE" "$PACKAGE"; do
		TERM=xterm script -qec "stty cols 70 rows 30; $side/opar report a.opar 2>/dev/null" /dev/null </dev/null
		script -qec "$side/opar export -f pprof a.opar" /dev/null </dev/null || echo "status $?"
	done >screens
	contains "$(<screens)" $'\e[1m'
	contains "$(<screens)" "not for a terminal"
	half=$(($(wc -l <screens) / 2))
	cmp <(head -n $half screens) <(tail -n $half screens)
}

@test "a signal ends it as it would the native program, and no draft stays" {
	mkfifo input
	exec 8<>input
	for program in {"$NATIVE","$PACKAGE"}/opar{,,,,}; do
		"$program" export -f json -o out.json - <input &
		# Without a pause, so that the signal comes as the draft is made.
		bash -c 'until compgen -G "out.json.part-*" || ((SECONDS > 40)); do :; done; kill -TERM $0' $!
		code=0
		wait $! || code=$?
		same "$code $(ls | xargs)" "143 a.opar input"
	done
}

@test "local times are those of TZ, and of the host's own zone where there are no zone files" {
	# The recording began at 13:25:16 UTC.
	export TZ=America/St_Johns
	[[ -e /usr/share/zoneinfo/$TZ ]] || skip "needs tzdata"
	for window in '09:55=2' '09:56=0'; do
		words=(opar export -f folded --since "2026-12-25 ${window%=*}" a.opar)
		both_succeed "${words[@]}"
		same "$(wc -l <out1)" "${window#*=}"
		in_memory "$BUILD/viewer/opar.wasm" a.opar -- "${words[@]}" >out2 2>/dev/null
		same "$(wc -l <out2)" "${window#*=}"
	done
}

@test "an archive is read past 4 GiB, in parts" {
	python3 - <<-'END'
		import tarfile
		filler = tarfile.TarInfo("filler")
		filler.size = 2**32 + 2**31
		archive = open("a.opar", "rb").read()
		first = list(tarfile.open("a.opar"))[1].offset
		with open("huge.opar", "wb") as out:
		    out.write(archive[:first] + filler.tobuf(tarfile.USTAR_FORMAT))
		    out.seek(filler.size, 1)
		    out.write(archive[first:])
	END
	both_succeed opar export -f folded huge.opar
	cmp out1 "$FROZEN/v1/recording.folded"
	in_memory "$BUILD/viewer/opar.wasm" huge.opar -- opar export -f folded huge.opar | cmp - out1
	between "$(jq '.reads | add' log.json)" 1 10000000
}

@test "a file that must be in memory whole is refused past 2 GiB, and no draft stays" {
	for size in 3G 4097M; do
		seq -f 'main;f%g 1' 5000 >large.folded
		truncate -s $size large.folded
		run -1 opar export -f json -o out.json large.folded
		contains "$output" "needs more memory than WebAssembly has: 4 GiB in all, and 2 GiB for one file"
		same "$(ls | xargs)" "a.opar large.folded"
	done
}

@test "Windows's paths, and the choice of a browser" {
	same "$(node "$ROOT/tests/viewer/windows.js")" checked
}

@test "a perf.data of this boot gets the names of its JIT map" {
	need_profiling
	need_command perf
	perf record -qN --no-bpf-event -e cpu-clock:u -- node --perf-basic-prof --no-logfile-per-isolate -p '
		function spin(n) { let sum = 0; while (n--) sum += n % 7; return sum; }
		for (let i = 0; i < 40; i++) spin(1e6);
		process.pid' >pid
	"$NATIVE/opar" export -f folded perf.data >native
	"$PACKAGE/opar" export -f folded perf.data >ours
	rm "/tmp/perf-$(<pid).map"
	grep -q spin native
	cmp ours native
}
