#!/usr/bin/env bats
# Recording into stores: sharing, limits, copies, and what goes wrong.
load store

@test "runs add up in a private store that holds each file once" {
	"${RECORD[@]}" --rotate 100ms -- ./prog spin 250
	first=$(samples store)
	run -0 "${RECORD[@]}" -- ./prog spin 100
	contains "$output" "added $(($(samples store) - first)) samples in 1 piece"
	(($(pieces finished) >= 4))
	between "$(stack_share store 'main;.*hot')" 90 100
	zstd -dc "store/files/$(sha256sum <prog | cut -c-64)"/* | cmp - prog
	(($(du -sb store | cut -f1) < $(stat -c %s prog)))
	[ -z "$(find store -perm /077)" ]
	verified store
}

@test "what is not a store, and options that do not go with one, are refused" {
	mkdir store
	touch store/thesis
	run -1 "${RECORD[@]}" -- touch ran
	contains "$output" "neither a store nor empty"
	[[ ! -e ran && $(ls -A store) == thesis ]]
	for options in '-o a.opar' '--keep 3' '--rotate 2d' '--max-age 30' '--via env'; do
		# shellcheck disable=SC2086 # several words
		run -2 "${RECORD[@]}" $options -- true
	done
	run -2 opar record --max-age 1d -- true
}

@test "SIGUSR1 finishes a piece, and recorders share a store that can be read and copied meanwhile" {
	need_command rsync
	start ./prog await go spin 100 touch spun await end
	target=$PID
	start "${RECORD[@]}" --label who=first -p "$target"
	first=$PID
	start "${RECORD[@]}" --label who=second -p "$target"
	eventually has_pieces writing 2
	eventually eval 'has_spans store/pieces/*/*.opar'
	touch go
	eventually test -e spun
	kill -USR1 "$first"
	eventually has_pieces finished 1
	eventually eval 'opar export -f folded --label who=second store | grep -q hot'
	contains "$(opar verify store)" "in 3 pieces, 2 of them unfinished"
	cp -r store copied
	verified copied
	rsync -a store/ synced
	verified synced
	touch end
	wait "$first" "$PID"
	run -0 rsync -ai store/ synced
	contains "$output" .opar
	[[ $output != *'>f'*.zst* && $(grep -c '^>f.*\.opar' <<<"$output") == 2 ]]
	diff <(opar verify store | cut -d: -f2) <(opar verify synced | cut -d: -f2)
}

has_spans() {
	for piece; do
		(($(tar -tf "$piece" 2>/dev/null | wc -l) > 1)) || return
	done
}

@test "SIGUSR1 rotates archives too, and does not end a plain recording" {
	# shellcheck disable=SC2016 # for the inner shell
	script='kill -USR1 $PPID; until [ -e $0 ]; do sleep 0.05; done'
	opar record -e cpu-clock:u -o run.opar --rotate 1h -- sh -c "$script" 'run-*-0002.opar'
	run -0 record -- sh -c "$script" prog
	contains "$output" "SIGUSR1 does nothing"
}

@test "--max-age removes earlier runs with their files, and nothing that is not the store's" {
	generate "$NEW_YEAR" 3
	generate $(($(date +%s) - 3600)) 1
	old=$(echo store/files/*)
	touch store/notes store/pieces/20200101/mine.opar store/files/mine
	"${RECORD[@]}" --max-age 2h -- ./prog spin 20
	[ "$(pieces)" = 2 ]
	# shellcheck disable=SC2086 # several words
	ls $old
	"${RECORD[@]}" --max-age 30m -- ./prog spin 20
	[ "$(pieces)" = 2 ]
	for file in $old; do [ ! -e "$file" ]; done
	ls store/notes store/pieces/20200101/mine.opar store/files/mine
	verified store
}

@test "--max-size bounds the store, and the oldest go" {
	generate "$NEW_YEAR" 200
	for i in 1 2 3 4; do
		variant "v$i"
		"${RECORD[@]}" --max-size 1800K -- "./v$i" spin 20
		(($(disk_use store) <= 1800 * 1024))
	done
	run -0 opar export -f folded store
	contains "$output" "v4;"
	contains "$output" "v3;"
	lacks "$output" "v1;"
	verified store
}

@test "a file that cannot fit is left out, and costs no history" {
	generate "$NEW_YEAR" 5
	run -0 "${RECORD[@]}" --max-size 512K -- ./prog spin 20
	contains "$output" "does not fit"
	[ "$(pieces)" = 6 ]
	verified store
}

@test "a --max-size that another recorder puts out of reach costs no history" {
	generate "$NEW_YEAR" 100
	cat prog <(head -c 1M /dev/urandom) >large
	chmod +x large
	start "${RECORD[@]}" -F 99 -- sh -c './large spin 100; exec sleep 1000'
	eventually test -e "store/files/$(sha256sum large | cut -c 1-64)/000000.zst"
	run -0 "${RECORD[@]}" --max-size 512K -- ./prog spin 20
	contains "$output" "cannot be kept within --max-size"
	kill "$PID"
	wait "$PID" || true
	[ "$(pieces)" = 102 ]
}

@test "a full disk drops the oldest samples" {
	unshare -m true || skip "needs namespaces"
	generate "$NEW_YEAR" 150
	mkdir disk
	# shellcheck disable=SC2016 # for the inner shell
	unshare -m sh -ec 'mount -t tmpfs -o size=3M none disk; cp -r store disk; cd disk
		cat /dev/zero >filler 2>/dev/null || true
		"$@" --rotate 100ms -- ../prog spin 400 2>../said; cp -r store ../after' - "${RECORD[@]}"
	rm -r store
	mv after store
	verified store
	kept=$(opar info --pieces --json store | jq '[.pieces[] | select(.start < "2021").number]')
	jq -e '.[0] > 1 and . == [range(.[0]; 151)]' <<<"$kept"
	contains "$(<said)" "added $(opar export -f json --since 2021-01-01 store | jq '.events[0].samples') samples"
	between "$(stack_share store 'main;.*hot' --since 2021-01-01)" 90 100
}

@test "a step of the clock begins a piece, and empties no store" {
	enter_open_folder
	build_mishaps
	generate $(($(date +%s) - 3600)) 1
	LD_PRELOAD=$PWD/mishaps.so start "${RECORD[@]}" --max-age 30d -- ./prog spin 50 touch spun await go spin 200
	eventually test -e spun
	sleep 0.3
	touch leap
	eventually has_pieces finished 2
	touch go
	wait "$PID"
	[ "$(pieces)" = 3 ]
	later=$(opar export -f json --since "$(date -Is -d '+300 days')" store | jq '.events[0].samples')
	between "$later" 100 260
}

@test "a recorder that was held up still puts each sample in the piece of its time" {
	need_patience
	start "${RECORD[@]}" -F 99 --rotate 200ms -- ./prog touch begun await go spin 1500 touch spun await end
	eventually test -e begun
	spin_while_stopped "$(worker_of "$PID")"
	touch end
	wait "$PID"
	for piece in store/pieces/*/*.opar; do
		opar export -f json "$piece" | jq -e '.duration <= 2e8 + 1 and (.events[0].samples // 0) < 25'
	done
	store_has_samples 100
}

@test "the worker has neither the store's folder nor its locks" {
	need_root
	start "${RECORD[@]}" -- ./prog touch begun await end
	eventually test -e begun
	run -0 find "/proc/$(worker_of "$PID")/fd" -lname "$PWD/store*" -printf '%l\n'
	touch end
	wait "$PID"
	contains "$output" .opar
	run -1 grep -vE '\.(opar|uses|zst|part)( \(deleted\))?$' <<<"$output"
}

@test "a killed recorder leaves its samples, and the next goes on" {
	need_patience
	start ./prog await go spin 300 touch spun await end
	start "${RECORD[@]}" -p "$PID"
	eventually eval 'has_spans store/pieces/*/*.opar'
	touch go
	eventually test -e spun
	eventually store_has_samples 150
	kill -KILL "$PID"
	eventually has_pieces unfinished 1
	before=$(samples store)
	"${RECORD[@]}" -- ./prog spin 50
	store_has_samples "$before"
	verified store
}

# STORE_KILLS=100 for the whole trial. Every other kill is just before a removal or a renaming.
@test "kills at random moments, during expiry too, leave a store that verifies" {
	build_mishaps
	RANDOM=1
	for ((round = 0; round < ${STORE_KILLS:-4}; round++)); do
		generate $((NEW_YEAR + round * 86400)) 10
		variant subject
		start ./subject spin 60000
		target=$PID
		options=(--rotate 100ms --max-size 2M --max-age 1d -p "$target")
		if ((round % 2)); then
			start "${RECORD[@]}" "${options[@]}"
			sleep "0.$((RANDOM % 6))$((RANDOM % 10))"
			kill -KILL "$PID"
		else
			KILL_AT=$((RANDOM % 45 + 1)) LD_PRELOAD=$PWD/mishaps.so start "${RECORD[@]}" "${options[@]}"
		fi
		code=0
		wait "$PID" || code=$?
		kill -KILL "$target"
		wait "$target" || true
		# shellcheck disable=SC2034 # for teardown
		STARTED=()
		[ $code = 137 ]
		verified store
	done
	"${RECORD[@]}" --max-age 1s -- ./prog spin 20
	[ -z "$(ls store/drafts)" ]
	[ -z "$(comm -23 <(ls store/files) <(sort -u store/pieces/*/*.uses))" ]
	verified store
}

@test "the commands of the page on stores" {
	awk '/^```/ { inside = $0 == "```sh"; next } inside' "$ROOT/docs/reference/store.md" >commands
	run -0 bash -eu commands
	contains "$output" hot
	verified incident.opar
}
