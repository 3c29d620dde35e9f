#!/usr/bin/env bats
# opar record: rotation, limits, pressure, and recorders that are killed or cannot write.
# shellcheck disable=SC2016 # the quoted scripts are for another shell
load recording

@test "rotated archives are each complete, and only the last are kept" {
	echo other >a-older.opar
	record --rotate 200ms --keep 3 -- sh -c 'until ls a-*-000[5-9].opar; do ./prog spin 100; done 2>/dev/null
		./prog spin 100'
	archives=(a-2*Z-00*.opar)
	((${#archives[@]} == 3))
	[[ ${archives[0]} != *-0001.opar && -e a-older.opar ]]
	for archive in "${archives[@]}"; do
		verified "$archive"
	done
	holds_copy prog "${archives[0]}"
	holds_copy prog "${archives[1]}"
	between "$(stack_share "${archives[1]}" 'main;.*hot')" 50 100
}

@test "each rotated archive has its own sources" {
	need_patience
	"$OPAR" record -o a.opar -e cpu-clock:u --sources --rotate 0.4 -- ./prog spin 1300
	nr_sampled=0
	for archive in a-*.opar; do
		(($(samples "$archive") > 50)) || continue
		holds_copy "$ROOT/tests/record/subject.c" "$archive"
		nr_sampled=$((nr_sampled + 1))
	done
	between "$nr_sampled" 2 100
}

@test "rotation by size loses no sample" {
	run -0 record --objects=ids --rotate 4K -- sh -c 'until ls a-*-0002.opar; do ./prog spin 100; done >/dev/null 2>&1'
	total=0
	for archive in a-*.opar; do
		((total += $(samples "$archive"))) || true
	done
	((total > 0))
	contains "$output" "wrote $total samples"
}

@test "--max-size leaves out a file that does not fit, and says so" {
	head -c 600K /dev/urandom >ballast
	objcopy --add-section .ballast=ballast prog
	run -0 record --max-size 512K -- ./prog spin 50
	contains "$output" "prog is not in the archive: it does not fit in --max-size"
	(($(stat -c %s a.opar) <= 512 * 1024))
	(($(samples) > 0))
}

@test "--max-size ends a recording that reaches it" {
	build prog hot
	head -c 330K /dev/urandom >ballast # so that few samples are needed
	objcopy --add-section .ballast=ballast prog
	start ./prog touch ready faults 2000000000
	eventually test -e ready
	run -0 timeout 100 "$OPAR" record -o a.opar -e page-faults:u -c 1 --call-graph none \
		--max-size 512K -p "$PID"
	contains "$output" "stopped at the limit of --max-size"
	between "$(stat -c %s a.opar)" 400000 524288
	verified a.opar
}

@test "when the worker falls behind, stack copies are dropped and the stacks marked" {
	start "$OPAR" record -o a.opar -e cpu-clock:u -F 4000 -- \
		./prog touch ready await go descend 30 descend 30 descend 30 touch spun \
		await never 2>messages
	recorder=$PID
	eventually test -e ready
	worker=$(worker_of "$recorder")
	spin_while_stopped "$worker"
	kill -TERM "$recorder"
	wait "$recorder" || (($? == 143))
	verified a.opar
	share 'main;.*descend;hot' 20 80
	share '\[truncated\]' 20 80
	contains "$("$OPAR" info a.opar)" "dropped some stack copies"
}

@test "once the end of a stack is known, what lies above it takes no room in the queue" {
	# With that environment each copy is full, and the queue would hold a seventh of a second.
	start env PADDING="$(printf '%40000s' '')" "$OPAR" record -o a.opar -e cpu-clock:u \
		-F 4000 -- ./prog spin 50 touch ready await go spin 600 touch spun await never
	recorder=$PID
	eventually test -e ready
	eventually has_samples
	worker=$(worker_of "$recorder")
	spin_while_stopped "$worker"
	kill -TERM "$recorder"
	wait "$recorder" || (($? == 143))
	share '_start;.*;main' 97
}

@test "after SIGKILL the archive opens with its samples and binaries" {
	start "$OPAR" record -o a.opar -e cpu-clock:u -- ./prog spin 200 touch spun await go
	eventually test -e spun
	worker=$(worker_of "$PID")
	has_all() { (($(samples 2>/dev/null) >= 150)) && holds_copy prog; }
	eventually has_all
	kill -KILL "$PID"
	touch go
	eventually are_gone "$worker"
	share 'main;.*hot' 85
	run -1 "$OPAR" verify a.opar
}

@test "the death of the worker is reported" {
	start "$OPAR" record -o a.opar -e cpu-clock:u -- ./prog touch ready await go 2>messages
	eventually test -e ready
	kill -KILL "$(worker_of "$PID")"
	touch go
	status=0
	wait "$PID" || status=$?
	((status == 1))
	grep -q "worker died" messages
}

@test "a recorder killed at 100 random moments leaves nothing wrong" {
	need_patience
	before=${EPOCHREALTIME/./}
	record -- ./prog spin 10
	whole_run=$((${EPOCHREALTIME/./} - before))
	has_samples
	RANDOM=1
	nr_cut=0
	for _ in {1..100}; do
		rm -f a.opar
		timeout -s KILL "$((1 + whole_run * RANDOM / 30000))e-6" \
			"$OPAR" record -o a.opar -e cpu-clock:u -- ./prog spin 10 2>/dev/null && continue
		[[ -s a.opar ]] || continue
		((++nr_cut))
		# A kill between two writes can cut even the header short.
		(($(stat -c %s a.opar) >= 1024)) || continue
		"$OPAR" export --format folded a.opar >stacks
		run ! grep -E 'descend|relay|in_thread|in_child' stacks
	done
	((nr_cut > 0))
}

@test "the main thread may be held up just after it has started the others" {
	need_command strace
	strace -o trace -e trace=setpriority -e inject=setpriority:delay_enter=500ms \
		"$OPAR" record -o a.opar -e cpu-clock:u -- ./prog spin 100
	contains "$(<trace)" DELAYED
	share hot 50
}

@test "a write that fails at any stage gives a message and keeps what was written" {
	record -- ./prog spin 20
	# Every member's header, and a place in its data.
	limits=$(tar -tRf a.opar | awk -F '[ :]' '!/\*\*/ { print $2 * 512 + 100, $2 * 512 + 520 }')
	nr_failed=0
	for limit in $limits; do
		rm -f a.opar
		run prlimit "--fsize=$limit" "$OPAR" record -o a.opar -e cpu-clock:u -- ./prog spin 20
		((status == 0)) && "$OPAR" verify a.opar && continue
		((status == 1 && ++nr_failed))
		contains "$output" "a.opar: File too large"
		run -1 "$OPAR" verify a.opar
		((limit < 1024)) || "$OPAR" report a.opar
	done
	((nr_failed >= 6))
}

@test "a full disk gives a message and leaves what was recorded readable" {
	need_root
	unshare -m true || skip "needs namespaces"
	mkdir small
	run -1 unshare -m sh -c 'mount -t tmpfs -o size=64k none small
		"$0" record -o small/a.opar -- ./prog spin 50; status=$?; cp small/a.opar .; exit $status' "$OPAR"
	contains "$output" "No space left"
	contains "$("$OPAR" report a.opar)" Quality:
}

@test "a closed pipe gives a message, and the command runs to its end" {
	run bash -c '"$0" record -o - -- ./prog spin 50 await closed touch finished |
		{ head -c 1024 >a.opar; exec <&-; touch closed; }; exit ${PIPESTATUS[0]}' "$OPAR"
	((status == 1))
	contains "$output" "Broken pipe"
	[[ -e finished ]]
}

@test "with too few descriptors the message names the limit, and no name is wrong" {
	nr_refused=0
	for limit in 8 10 12 14 16 18 20 24; do
		rm -f a.opar
		run prlimit "--nofile=$limit" "$OPAR" record -o a.opar -e cpu-clock:u -- ./prog spin 20 3>&- 4>&-
		((status <= 1))
		if ((status == 1 && ++nr_refused)); then
			[[ $output == *"ulimit -n"* || $output == *"Too many open files"* ]]
		else
			contains "$("$OPAR" report a.opar)" Quality:
		fi
	done
	((nr_refused > 0))
}

@test "samples that the kernel lost just before the end are counted" {
	printf '6.0\n%s\n' "$(uname -r)" | sort -CV || skip "needs Linux 6.0"
	start "$OPAR" record -o a.opar -e cpu-clock:u --sampler perf --buffer-size 128K -- \
		./prog touch ready await go spin 100 touch spun 2>messages
	eventually test -e ready
	spin_while_stopped "$PID"
	wait "$PID"
	grep -q "records were lost" messages
	between "$("$OPAR" export --format json a.opar | jq .quality.lost)" 60 300
}

@test "when the queue is full, samples are dropped and counted" {
	start "$OPAR" record -o a.opar -e page-faults:u -c 1 --call-graph fp -- \
		./prog touch ready await go faults 700000 touch faulted 2>messages
	eventually test -e ready
	worker=$(worker_of "$PID")
	kill -STOP "$worker"
	touch go
	eventually test -e faulted
	kill -CONT "$worker"
	wait "$PID"
	"$OPAR" export --format json a.opar >report.json
	between "$(jq '.events[0].samples + .quality.lost' report.json)" 700000 701000
	between "$(jq .quality.lost report.json)" 1 690000
}
