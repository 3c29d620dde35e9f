# What reports make of a language's frames, and which scripts are stored.
load ../support/common

setup_file() {
	can_profile && command -v node >/dev/null || return 0
	cd "$BATS_FILE_TMPDIR" || return
	mkdir -p node_modules/helper
	echo 'exports.twice = function twice(job) { job(); job(); };' >node_modules/helper/index.js
	cp "$BATS_TEST_DIRNAME/node/work.js" .
	# It changes a script that it has loaded.
	cat >app.js <<-'END'
		const { outer } = require("./work.js"), { twice } = require("helper");
		require("fs").appendFileSync("node_modules/helper/index.js", "// edited");
		(function serve() {
		  for (const start = process.cpuUsage(); process.cpuUsage(start).user < 250000; )
		    twice(() => outer(3000));
		})();
		setTimeout(() => {}, 400);
	END
	opar record --sources -o a.opar -e cpu-clock:u -- node --jitless app.js 2>said
}

setup() {
	common_setup
	need_profiling
}

need_recording() {
	need_command node
	[[ $(uname -m) == x86_64 && $(node -v) == v2[0-4].* ]] || skip "needs Node.js 20 to 24 on x86-64"
	ARCHIVE=$BATS_FILE_TMPDIR/a.opar
}

@test "the interpreter's frames are hidden unless asked for, and totals stay" {
	need_recording
	between "$(stack_share "$ARCHIVE" ';serve;twice;\(anonymous\);outer;middle;inner$')" 40 100
	between "$(stack_share "$ARCHIVE" ';serve;.*Builtins_(Interpreter|.*Handler)')" 0 0
	between "$(stack_share "$ARCHIVE" ';inner;Builtins_[A-Za-z0-9]*Handler$' --show-interpreter)" 30 100
	same "$(stack_sum "$ARCHIVE" .)" "$(stack_sum "$ARCHIVE" . --show-interpreter)"
	same "$(stack_sum "$ARCHIVE" .)" "$(stack_sum "$ARCHIVE" . --own)"
	between "$(stack_share "$ARCHIVE" ';inner$' --object '[javascript]')" 60 100
}

@test "--own leaves out packages and Node's own modules" {
	need_recording
	between "$(stack_share "$ARCHIVE" '^node;\(anonymous\);serve;\(anonymous\);outer;middle;inner$' --own)" 40 100
}

@test "--sources stores the scripts that are as they were loaded" {
	need_recording
	run -0 opar annotate "$ARCHIVE" inner
	contains "$output" 'Math.imul(sum, 31)'
	contains "$(<"$BATS_FILE_TMPDIR/said")" "index.js is not stored: it is not the text"
	run -0 opar annotate --source-dir "$BATS_FILE_TMPDIR" "$ARCHIVE" twice
	contains "$output" MISMATCH
}

@test "slim and anonymous archives keep functions and lines, and lose scripts and folders" {
	need_recording
	need_patience
	opar slim --anonymize -o slim.opar "$ARCHIVE"
	between "$(stack_share slim.opar ';serve;twice;\(anonymous\);outer;middle;inner$')" 40 100
	run -0 opar annotate slim.opar inner
	contains "$output" "work.js (source not found)"
	run -0 opar export -f json slim.opar
	contains "$output" work.js
	lacks "$output" "$BATS_FILE_TMPDIR"
}

@test "Python's lines have their time, its names stay whole, and an edited script is not stored" {
	need_bpf
	[[ -x /usr/bin/python3.11 ]] || skip "needs python3.11"
	printf 'def apply(job):\n    job()\n' >helper.py
	cat >app.py <<-'END'
		import copy, time, helper
		time.sleep(0.05)
		open("helper.py", "a").write("# edited")
		def serve():
		    def count():
		        for i in range(20000): pass
		    end = time.process_time() + 0.3
		    while time.process_time() < end: helper.apply(count), copy.deepcopy([[]] * 99)
		serve()
	END
	run -0 opar record --sources -o a.opar -e cpu-clock:u -- /usr/bin/python3.11 app.py
	contains "$output" "helper.py is not stored: it may have changed"
	between "$(stack_share a.opar ';<module>;serve;apply;serve.<locals>.count(;|$)' --names short)" 40 100
	between "$(stack_share a.opar ';serve;.*_PyEval_EvalFrameDefault')" 0 0
	between "$(stack_share a.opar ';deepcopy')" 1 100
	between "$(stack_share a.opar ';deepcopy' --own)" 0 0
	[[ $output != *"source files are not"* ]] ||
		between "$(sed -nE 's/.* ([0-9]+) of ([0-9]+) source files.*/\2 - \1/p' <<<"$output" | xargs expr)" 2 999
	run -0 opar annotate a.opar 'serve.<locals>.count'
	contains "$output" "for i in range(20000)"
}

@test "doctor says that a running Node.js needs no flags" {
	need_recording
	need_patience
	node -e 'fs.writeFileSync("ready", ""); setTimeout(() => {}, 60000)' 3>&- &
	eventually test -e ready
	run -0 opar doctor -p $!
	kill $!
	contains "$output" "read from its memory"
}

# Usage: wakes_slowly PID. A busy machine only makes the wake-ups fewer.
wakes_slowly() {
	local before after
	before=$(awk '/^voluntary/ { print $2 }' "/proc/$1/status")
	sleep 0.4
	after=$(awk '/^voluntary/ { print $2 }' "/proc/$1/status")
	((after > before && after - before <= 10))
}

@test "the recorder stops hurrying once Node.js has exited" {
	need_recording
	mkfifo stop
	exec "$OPAR" record -o a.opar --objects ids -e cpu-clock:u -- sh -c \
		'node -e "setTimeout(() => { for (let i = 0; i < 1e7; i++); }, 200)"; touch gone; cat stop' 3>&- &
	eventually test -e gone
	local is_slow=
	for _ in 1 2 3 4 5 6; do
		wakes_slowly $! && is_slow=1 && break
	done
	echo >stop
	wait $!
	[[ $is_slow ]]
}
