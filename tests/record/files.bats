#!/usr/bin/env bats
# opar record: the file in the archive is the one that ran, or is marked missing.
# shellcheck disable=SC2016 # the quoted scripts are for another shell
load recording

setup_file() {
	cd "$BATS_FILE_TMPDIR" && build prog hot
}

need_namespaces() {
	need_root
	unshare -mp true || skip "needs namespaces"
}

@test "a library that is only ever a caller is archived and named" {
	build plugin.so unused -shared -fPIC
	record -- ./prog load ./plugin.so relay 100
	share 'main;.*relay;hot' 80
	holds_copy plugin.so
}

@test "a library that is loaded and deleted is named" {
	need_root
	build plugin.so in_plugin -shared -fPIC
	start ./prog load ./plugin.so unlink plugin.so touch ready plugin 100000
	eventually test -e ready
	record -p "$PID" -d 200ms
	share 'main;.*work;in_plugin' 85
}

@test "a library is named after the process that first mapped it has gone" {
	build plugin.so in_plugin -shared -fPIC
	record -- sh -c './prog await first load ./plugin.so touch second await go plugin 150 &
		./prog load ./plugin.so touch first await second unlink plugin.so; touch go; wait'
	share 'work;in_plugin' 60
}

@test "each version has its own samples when a program is replaced, with or without build IDs" {
	for id in sha1 none; do
		build prog old_version "-Wl,--build-id=$id"
		build next new_version "-Wl,--build-id=$id"
		record -- sh -c './prog spin 100; mv next prog; ./prog spin 100; rm prog'
		share 'main;.*old_version' 35 60
		share 'main;.*new_version' 35 60
	done
}

@test "a library overwritten in place never lends its names to the one before it" {
	for id in sha1 none; do
		build plugin.so old_version -shared -fPIC "-Wl,--build-id=$id"
		build next.so new_version -shared -fPIC "-Wl,--build-id=$id"
		touch -r plugin.so next.so
		rm -f go ready
		start "$OPAR" record -o a.opar -e cpu-clock:u -- sh -c 'touch ready; ./prog await go
			./prog load ./plugin.so plugin 100; cp -p next.so plugin.so
			./prog load ./plugin.so plugin 100' 2>messages
		eventually test -e ready
		# The worker sees the first version only when it is too late.
		worker=$(worker_of "$PID")
		kill -STOP "$worker"
		touch go
		eventually cmp -s next.so plugin.so
		kill -CONT "$worker"
		wait "$PID"
		share new_version 35 60
		share old_version 0 0
		grep -q "plugin.so is not in the archive" messages
	done
}

@test "a daemon that has changed its root is named" {
	need_root
	mkdir empty
	start ./prog chroot empty touch ready spin 100000
	eventually test -e ready
	record -p "$PID" -d 200ms
	share '_start;.*main;.*hot' 85
}

@test "a container's files are taken, not the host's, although it has exited" {
	need_namespaces
	mkdir app image
	build app/prog decoy
	build image/prog contained
	split_debuginfo image/prog image/prog.debug
	record -- sh -c 'unshare -mpf sh -c "mount --bind image app && exec app/prog spin 100"'
	share 'main;.*contained' 70
	holds_copy image/prog.debug
	run ! holds_copy app/prog
}

@test "a program without a build ID is verified on an overlay file system" {
	need_namespaces
	mkdir lower upper merged
	build lower/prog layered -Wl,--build-id=none
	mount="mount -t overlay none -o lowerdir=lower:upper merged"
	unshare -m sh -c "$mount" || skip "needs overlayfs"
	record -- unshare -m sh -c "$mount && exec merged/prog spin 100"
	share 'main;.*layered' 70
}

@test "a process that has gone before it is looked at has its file and debuginfo" {
	split_debuginfo prog prog.debug
	cp "$BATS_FILE_TMPDIR/prog" waiter
	start "$OPAR" record -o a.opar -e cpu-clock:u -- sh -c \
		'./waiter touch ready await go; ./prog spin 10; touch spun'
	eventually test -e ready
	spin_while_stopped "$PID"
	wait "$PID"
	holds_copy prog
	holds_copy prog.debug
}

@test "processes that live a millisecond have their files" {
	record -F 4000 -- sh -c 'for i in $(seq 60); do ./prog spin 1; done' 2>messages
	share 'main;.*hot' 15
	run ! grep "not in the archive" messages
}

@test "a path with a newline and markup is found when attaching" {
	name=$'a\n<b>&\xff'
	mv prog "$name"
	start "./$name" touch ready spin 100000
	eventually test -e ready
	record -p "$PID" -d 200ms
	share 'main;.*hot' 85
}

@test "a source that was changed after the build is stored only on the user's word" {
	cp "$ROOT/tests/record/subject.c" .
	gcc -O1 -g -static -pthread -o prog subject.c 2>/dev/null
	touch -d '+1 minute' subject.c
	run -0 record --sources -- ./prog spin 50
	contains "$output" "subject.c is not stored: it is newer than"
	run ! holds_copy subject.c
	"$OPAR" enrich --source-dir subject.c a.opar
	holds_copy subject.c
}
