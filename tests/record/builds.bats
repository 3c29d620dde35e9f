load recording

FIXED_ID=-Wl,--build-id=0x1234567890abcdef

# Two programs of one size and time, which differ in a name.
build_twins() {
	build alpha alpha "$1"
	build omega omega "$1"
	touch -d @0 alpha omega
}

both_have_half() {
	between "$(stack_share a.opar alpha)" 30 65
	between "$(stack_share a.opar omega)" 30 65
}

@test "builds that look alike stay apart in one recording" {
	for id in -Wl,--build-id=none "$FIXED_ID"; do
		build_twins "$id"
		for change in 'cp -p omega prog' 'cp -p omega next; mv next prog'; do
			cp -p alpha prog
			record -- sh -c "./prog spin 100; until tar -tf a.opar* 2>&1 | grep -q $(sha256sum <alpha | cut -c1-64)
				do sleep 0.3; done; sleep 0.2; $change; ./prog spin 100"
			share alpha 20 65
			share omega 20 65
			rm a.opar*
		done
	done
}

@test "builds that look alike stay apart across inputs, and one build adds up" {
	need_patience
	for id in -Wl,--build-id=none "$FIXED_ID"; do
		build_twins "$id"
		for name in alpha omega; do
			cp -p "$name" prog
			record -- ./prog spin 100
			mv a.opar "$name.opar"
		done
		cp -p alpha prog
		record -- ./prog spin 100
		mv a.opar again.opar
		opar merge -o a.opar alpha.opar omega.opar
		both_have_half
		opar merge -o all.opar a.opar again.opar
		between "$(stack_share all.opar alpha)" 55 75
		[[ $(opar info all.opar | grep -c "$PWD/prog") == 2 ]]
	done
}

@test "a stripped copy of a build has the names of the whole one" {
	record -- ./prog spin 100
	mv a.opar whole.opar
	strip prog
	record -- ./prog spin 100
	between "$(stack_share a.opar ';hot' whole.opar)" 85 100
}

@test "builds are compared in the sandbox" {
	need_command strace
	record -- ./prog spin 50
	mv a.opar whole.opar
	strip prog
	record -- ./prog spin 50
	ASAN_OPTIONS=detect_leaks=0 strace -f -e trace=prctl -o calls "$OPAR" merge -o both.opar a.opar whole.opar
	[[ $(grep -c 'prctl(PR_SET_NO_NEW_PRIVS' calls) == 2 ]]
}

@test "archives joined by cat keep their builds apart" {
	build_twins "$FIXED_ID"
	for name in alpha omega; do
		cp -p "$name" prog
		record -- ./prog spin 100
		cat a.opar >>both
	done
	mv both a.opar
	both_have_half
}

@test "enrich takes no other build for a file that was left out" {
	build_twins -Wl,--build-id=none
	touch -d @1000 alpha omega
	cp -p alpha prog
	record --objects=ids -- ./prog spin 100
	cp -p omega prog
	run opar enrich -o wrong.opar --debug-dir prog a.opar
	contains "$output" "another build"
	cp -p alpha prog
	opar enrich -o right.opar --debug-dir prog a.opar
	between "$(stack_share right.opar alpha)" 80 100
}
