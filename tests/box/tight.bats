#!/usr/bin/env bats
# Old kernels, few descriptors or tasks, and boxes that hide things or have nowhere to write.
# shellcheck disable=SC2016 # scripts for inner shells
load ../record/recording

tool() {
	echo "$(dirname "$OPAR")/tests/box/$1"
}

# Its tests wait for it to be ready.
need_crowd() {
	[[ -x $(tool crowd) ]] || fail_test "$(tool crowd) is not built"
}

start_crowd() {
	need_crowd
	start "$(tool crowd)" threads "$1"
	eventually test -e ready
}

make_libraries() {
	echo 'void plugin_work(void) { for (volatile int i = 0; i < 2000000; i++); }' |
		gcc -O1 -shared -fPIC -Wl,--build-id=0x"$(printf '5a%.0s' {1..20})" -xc -o plugin.so -
	perl -0777 -ne 'for $i (0 .. '"$1"' - 1) {
		open F, ">$i.so"; print F s/Z{20}/sprintf "%020d", $i/er }' plugin.so
}

@test "without the system calls that came after Linux 4.18, a debug file is stored" {
	split_debuginfo prog prog.debug
	for cause in ENOSYS EPERM; do
		rm -f a.opar
		"$(tool old_kernel)" $cause "$OPAR" record -o a.opar -e cpu-clock:u -- ./prog spin 50
		holds_copy prog.debug
	done
}

@test "more threads than descriptors are recorded and counted" {
	start_crowd 300
	prlimit --nofile=128 "$OPAR" record -o a.opar -e cpu-clock:u -p "$PID" -d 0.5
	share last_thread 90
	run -0 prlimit --nofile=128 "$OPAR" count -e task-clock --format json -p "$PID" -d 0.3
	jq -e '.counts[0].value > 1e6' <<<"$output"
	eventually bash -c '! pgrep -g 0 -x -r S,R opar-locker'
}

@test "more libraries than descriptors keep their names" {
	make_libraries 200
	run -0 prlimit --nofile=128 "$OPAR" record -o a.opar -e cpu-clock:u -- "$(tool crowd)" libraries 200
	lacks "$output" "not in the archive"
	rm ./*.so
	share 'run_libraries;plugin_work$|main;plugin_work$' 80
}

@test "with few tasks allowed, a recording is whole or ends with the cause" {
	need_root
	enter_open_folder
	# The limit is on all of a user's tasks, so this one has no others.
	local user=$((2000000 + $$)) limit
	for limit in {1..30}; do
		run timeout -s KILL 60 setpriv --reuid=$user --regid=$user --clear-groups \
			prlimit --nproc="$limit" ./opar record -o a.opar -e cpu-clock:u -- ./prog touch ran spin 50
		((status)) || break
		same "$status" 1
		contains "$output" "opar: cannot start"
		[[ ! -e ran && ! -e a.opar ]]
	done
	((limit > 1))
	holds_copy prog
	share 'main;.*hot' 80
	# There is room for one sandbox, and the files take turns.
	user=$((user + 5000000))
	gcc -O1 -g -pthread -DHOT=hot -o linked "$ROOT/tests/record/subject.c"
	record -- sh -c './linked spin 30; ./prog spin 30'
	chmod a+r a.opar
	run -0 setpriv --reuid=$user --regid=$user --clear-groups prlimit --nproc=2 ./opar report a.opar
	lacks "$output" "cannot start"
}

@test "like warnings are summed up" {
	make_libraries 40
	for library in ./*.so; do truncate -s 1M "$library"; done
	run -0 record --max-size 1M -- "$(tool crowd)" libraries 40
	[[ $output =~ [0-9]+\ more\ files\ are\ not\ in\ the\ archive ]]
	same "$(grep -c 'is not in the archive' <<<"$output")" 3
}

@test "under hidepid, threads that were there already have their names" {
	need_namespace -m -p -f --mount-proc
	need_crowd
	unshare -m -p -f --mount-proc sh -ec 'mount -o remount,hidepid=2 /proc
		"$1" threads 1 &
		until [ -e ready ]; do sleep 0.05; done
		"$0" record -o a.opar -e cpu-clock:u -p $! -d 0.3' "$OPAR" "$(tool crowd)"
	contains "$("$OPAR" report --by thread a.opar)" straggler
}

@test "in a time namespace, samples lie within the recording" {
	need_namespace -T -f
	for offset in 100000 -20; do
		rm -f a.opar
		unshare -T -f --monotonic=$offset "$OPAR" record -o a.opar -e cpu-clock:u -- ./prog spin 200
		share hot 80
		# Either half of the samples' time has some of them.
		between "$(stack_share a.opar hot --time 0.1-600)" 50 100
	done
}

@test "with a read-only root, no /tmp and no home, a pipe is recorded to and read" {
	need_namespace -m
	mkdir -p box/{proc,sys,dev}
	unshare -m sh -ec 'for folder in usr bin lib lib64 etc; do
			[ ! -e /$folder ] || { mkdir box/$folder && mount --bind /$folder box/$folder; }
		done
		for folder in proc sys dev; do mount --rbind /$folder box/$folder; done
		cp "$0" box/opar && cp prog box/
		mount --rbind box box && mount -o remount,bind,ro box
		env -u HOME -u TMPDIR -u XDG_CACHE_HOME chroot box sh -c \
			"/opar record -o - -e cpu-clock:u -- /prog spin 100 | /opar report -"' "$OPAR" >report
	contains "$(<report)" hot
}

@test "where kernel addresses are hidden, samples are the kernel's and the report says why" {
	need_root
	local without=(setpriv --inh-caps=-syslog --bounding-set=-syslog)
	[[ $("${without[@]}" grep -m1 ' _stext$' /proc/kallsyms) == 00000000* ]] || skip "addresses are shown to all"
	"${without[@]}" "$OPAR" record -o a.opar -e cpu-clock -- dd if=/dev/urandom of=/dev/null bs=64k count=500
	run -0 "$OPAR" report --by object a.opar
	[[ $(grep -m1 '%.*\[' <<<"$output") == *"[kernel]"* ]]
	contains "$output" CAP_SYSLOG
	verified a.opar
}
