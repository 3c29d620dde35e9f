#!/usr/bin/env bats
# What a recording does to the file that has its name, and what others can do to a recording.
# shellcheck disable=SC2016 # the quoted scripts are for another shell
load recording

record_good() {
	record -- ./prog spin 50
	cp a.opar good
}

# Kills a recorder that was started by the given command, once $1 has been replaced.
kill_after_samples() {
	local before
	before=$(stat -c %i "$1")
	rm -f go
	start "${@:2}" ./prog spin 50 await go
	is_replaced() { [[ $(stat -c %i "$1" 2>/dev/null || echo "$before") != "$before" ]]; }
	eventually is_replaced "$1"
	worker=$(worker_of "$PID")
	kill -KILL "$PID"
	touch go
	wait "$PID" || (($? == 137))
	eventually are_gone "$worker"
}

@test "recordings that fail or have no samples leave the earlier archive in its place" {
	printf '#!/no/such/interpreter\n' >job && chmod +x job
	run -1 record -- ./job
	[[ ! -e a.opar ]]
	record_good
	for _ in 1 2; do
		run -1 record -- ./job
		run -1 prlimit --fsize=1100 "$OPAR" record -o a.opar -- ./prog spin 20
		run -0 record -c 10000000000 -- true
		contains "$output" "a.opar is still the earlier file"
	done
	cmp a.opar good
	[[ $(echo a.opar*) == a.opar ]]
}

@test "samples that were written before the disk filled are kept, and so is the earlier archive" {
	record_good
	for _ in 1 2; do
		run -1 prlimit --fsize=20000 "$OPAR" record -o a.opar -e cpu-clock:u -- ./prog spin 20
	done
	cmp a.opar good || cmp a.opar.old good
	for draft in a.opar.part-*; do
		[[ ! -e $draft ]] || (($(samples "$draft") > 0))
	done
}

@test "killed recorders leave their samples under the name, and the last whole archive" {
	need_patience
	record_good
	for _ in 1 2; do
		kill_after_samples a.opar "$OPAR" record -o a.opar -e cpu-clock:u --
		has_samples
	done
	cmp a.opar.old good
	(($(samples a.opar.old.2) > 0))
}

@test "no command displaces an archive that is being recorded, or is about to be" {
	record_good
	for earlier in true 'rm a.opar'; do
		$earlier
		rm -f ready go
		start "$OPAR" record -o a.opar -e cpu-clock:u -- ./prog touch ready spin 50 await go
		eventually test -e ready
		run -1 record -- touch ran
		contains "$output" "another opar is writing a.opar"
		for command in 'merge good' 'import good' 'slim good' 'enrich good' 'merge a.opar'; do
			# shellcheck disable=SC2086 # a command and its input
			run -1 opar $command -o a.opar
			contains "$output" "another opar is writing a.opar"
		done
		run -1 opar slim a.opar
		run -2 opar report -o a.opar good
		touch go
		wait "$PID"
		verified a.opar
		has_samples
	done
	cmp a.opar.old good
	[[ ! -e ran ]]
}

@test "a rotated archive takes no name that is in use" {
	for ((now = EPOCHSECONDS, second = now - 1; second < now + 100; second++)); do
		TZ=UTC0 printf -v name 'a-%(%Y%m%dT%H%M%SZ)T-0001.opar' $second
		echo other >"$name"
	done
	record --rotate 1h -- ./prog spin 20
	[[ $(cat a-*-0001.opar | sort -u) == other ]]
	(($(samples a-*-0002.opar) > 0))
}

@test "rotated archives without samples push out none that has some" {
	mkfifo idle
	start "$OPAR" record -o a.opar -e cpu-clock:u --rotate 200ms --keep 1 -- \
		sh -c './prog spin 50; read -r _ <idle'
	is_late() { compgen -G 'a-*-00[1-9]?.opar' >/dev/null; }
	eventually is_late
	echo >idle
	wait "$PID"
	(($(samples a-*.opar) > 0))
}

@test "operf runs that are killed or have no samples leave the last whole session" {
	need_patience
	run=oprofile_data/samples/current/0001.opar
	operf -e cpu-clock:1000000:0:0 ./prog spin 50
	cp $run good
	run -0 operf -e cpu-clock:4000000000:0:0 true
	contains "$output" "still the earlier one"
	cmp $run good
	for _ in 1 2; do
		kill_after_samples $run operf -e cpu-clock:1000000:0:0
		(($(samples $run) > 0))
	done
	cmp oprofile_data/samples/previous/0001.opar good
}

@test "packages in a folder of root's are unpacked, and only without privileges" {
	need_root
	need_command strace
	mkdir -m 700 closed
	split_debuginfo prog prog.debug
	tar -czf closed/debug.tar.gz prog.debug
	chmod 600 closed/debug.tar.gz
	mv prog.debug copy
	ASAN_OPTIONS=detect_leaks=0 strace -f -y -o calls -e trace=read,pread64,mmap,setresuid \
		"$OPAR" record -o a.opar -e cpu-clock:u --debug-dir closed -- ./prog spin 50
	holds_copy copy
	awk '/setresuid\(65533/ { dropped[$1] = 1 }
		/debug\.tar\.gz>/ { reads++; if (!dropped[$1]) early++ }
		END { exit early || !reads }' calls
}
