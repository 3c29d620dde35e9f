# shellcheck disable=SC2154 # run and start_target set variables
load ../support/common
load ../events/counting

CURRENT=oprofile_data/samples/current
PREVIOUS=oprofile_data/samples/previous

@test "the three commands give a version and help, and exit 1 on bad usage" {
	for tool in operf ocount ophelp; do
		run -0 $tool --version
		[[ $output =~ ^$tool:\ oprofile\ 1\.5 ]]
		run -0 $tool --help
		run -0 $tool --usage
		run -1 $tool --bogus
	done
	run -0 operf -h
	run -0 ocount -u
	run -1 operf
	run -1 operf -p 1 true
	run -1 ocount -t true
	run -1 ocount -c true
}

@test "operf samples every COUNT events, under the name that it was given" {
	operf -l -V record,misc -e page-faults:10:0:0:1 ./touch_pages 1000
	between "$(samples $CURRENT/0001.opar)" 295 320
	opar export --format json $CURRENT/0001.opar | jq -e '.events[0] | .weight == 10 * .samples'
	operf -e cpu_clk_unhalted:100000 ./touch_pages 5000
	[ "$(opar export --format json $CURRENT/0001.opar | jq -r '.events[0].name')" = cpu_clk_unhalted ]
}

@test "operf records stacks only with --callgraph" {
	operf -e page-faults:10 ./touch_pages 1000
	between "$(stack_share $CURRENT/0001.opar '^touch_pages;touch$')" 90 100
	operf -gtc -e page-faults:100 ./touch_pages 1000
	between "$(stack_share $CURRENT/0001.opar ';work;touch$')" 85 100
}

@test "operf appends, keeps the previous session, and loses nothing to a mistake" {
	operf -e page-faults:100 ./touch_pages 1000
	operf --append -e page-faults:100 ./touch_pages 2000
	operf -e page-faults:100 ./touch_pages 3000
	between "$(samples $PREVIOUS/0002.opar)" 56 64
	before=$(find oprofile_data -type f -exec cksum {} + | sort)
	run -1 operf ./absent
	run -1 operf --append ./absent
	run -1 operf -e nonsense:100000 true
	[ "$(find oprofile_data -type f -exec cksum {} + | sort)" = "$before" ]

	operf -e page-faults:100 ./touch_pages 1000
	between "$(samples $PREVIOUS/0001.opar)" 86 94
	[ "$(find oprofile_data -type f | wc -l)" = 2 ]
}

@test "operf replaces its sessions on an overlay, where files and folders differ in device" {
	mkdir lower memory merged
	local enter='mount -t tmpfs tmpfs memory; mkdir memory/upper memory/work
		mount -t overlay -o lowerdir=lower,upperdir=memory/upper,workdir=memory/work overlay merged
		cd merged'
	unshare -rm sh -ec "$enter" || skip "needs namespaces and overlayfs"
	run -0 unshare -rm sh -ec "$enter
		for _ in 1 2 3; do operf -e page-faults:100 ../touch_pages 1000; done
		ls oprofile_data/samples"
	same "${lines[*]: -2}" "current previous"
}

@test "operf refuses a session that another one is writing" {
	run -0 operf -d busy operf -d busy true
	contains "$output" "another operf"
	contains "$output" "exited with status 1"
}

@test "operf attaches to a process until SIGINT" {
	start_target
	exec operf --pid "$target" --session-dir there 3>&- &
	eventually test -s there/samples/current/0001.opar
	kill -INT $!
	wait $!
	verified there/samples/current/0001.opar
	kill -0 "$target"
}

@test "event specifications are checked" {
	for good in cpu-clock:0x20000 cpu-clock:100000:0x0:0 cpu-clock:100000:0::1:1 \
		CPU_CLK_UNHALTED:100000,page-faults:1 "$(ophelp -d)"; do
		run -0 ophelp --check-events "$good"
	done
	while read -r bad words; do
		run -1 ophelp -e "$bad"
		contains "$output" "$words"
	done <<-END
		cpu-clock NAME:COUNT
		cpu-clock:9999 at least 10000
		cpu-clock:-5 NAME:COUNT
		cpu-clock:100000:3 no unit masks
		cpu-clock:100000:0:2:1 0 or 1
		cpu-clock:100000:0:0:0 excludes both
		cpu-clok:100000 did you mean cpu-clock
		faults:1,faults:1 earlier event
		$(seq -s, -f faults:%g 25) more than 24
	END
	run -0 ophelp -e -i cpu-clock
}

@test "unit masks are found by name, by number and by default" {
	[[ $(uname -m) == x86_64 ]] || skip "needs libpfm4's x86 tables"
	export LIBPFM_FORCE_PMU=skl
	# strace shows what the kernel was asked for, whether or not it has the counters.
	need_command strace
	while read -r specification config; do
		run strace -e trace=perf_event_open -X raw ocount -e "$specification" true
		contains "$output" "config=$config,"
	done <<-END
		l2_rqsts 0xff24
		l2_rqsts:miss 0x3f24
		l2_rqsts:0x21 0x2124
		l2_rqsts:65 0x4124
		l2_rqsts:100000:0:all_rfo:1:1 0xe224
		uops_issued:stall_cycles 0x180010e
	END
	run -1 ocount -e l2_rqsts:nonsense true
	contains "$output" "no unit mask 'nonsense'"
}

@test "ophelp lists what opens, the default event first" {
	run -0 --separate-stderr ophelp -X
	[ -z "$stderr" ]
	echo "$output" >events.xml
	xmllint --noout --schema "$ROOT/schemas/ophelp.xsd" events.xml
	same "$(xmllint --xpath 'string(//event/@event_name)' events.xml)" "$(ophelp -d | cut -d: -f1)"
	for name in $(xmllint --xpath //event/@event_name events.xml | cut -d'"' -f2); do
		ophelp -e "$name:1000000:0:1:1"
	done
	contains "$(ophelp)" "page-faults: (counter: all)"
	[ "$(ophelp page-faults)" = 2 ]
	[ "$(ophelp -u page-faults)" = 0 ]
	[ -n "$(ophelp -r)" ]
	run -1 ophelp nonsense
}

@test "ophelp lists another CPU's events with their masks" {
	[[ $(uname -m) == x86_64 ]] || skip "needs libpfm4's x86 tables"
	ophelp -X -c i386/skylake >events.xml
	xmllint --noout --schema "$ROOT/schemas/ophelp.xsd" events.xml
	[ "$(ophelp -c i386/skylake l2_rqsts)" = 36 ]
	[ "$(ophelp -c i386/skylake -u l2_rqsts)" = 255 ]
	run -1 ophelp -c vax/780
}

@test "ophelp's XML is valid against OProfile's schema" {
	need_shared
	ophelp -X | xmllint --noout --schema "$SHARED/oprofile/ophelp.xsd" -
	[[ $(uname -m) != x86_64 ]] ||
		ophelp -X -c i386/haswell | xmllint --noout --schema "$SHARED/oprofile/ophelp.xsd" -
}

@test "ocount takes Eclipse's command line, and exits 0 whatever the command does" {
	run -0 ocount --output-file=ocount_data --events=page-faults:40000:0:0:1 \
		sh -c './touch_pages 1000; exit 3'
	contains "$output" "exited with status 3"
	grep -q '^Event counts (actual) for sh:' ocount_data
	grep -Eq '^\spage-faults:0:0:1 +3,[0-9]{3} +100.00$' ocount_data
}

@test "ocount gives brief counts by thread and by interval" {
	start_target
	run -0 --separate-stderr ocount -b -i 100:2 -r "$lesser" -e page-faults
	[[ ${lines[0]} =~ ^timestamp,[0-9]+$ ]]
	[ "${lines[1]}" = page-faults,0,100.00 ]
	between "${#lines[@]}" 2 4
	while_target_works ocount -b -t -p "$target" -e page-faults -f counts
	between "$(grep "^$greater,page-faults," counts | cut -d, -f3)" 2000 2050
}

@test "the examples in the manuals of events and of these commands run" {
	awk '/^```/ { inside = /sh$/; next } inside' "$ROOT"/docs/reference/{events,oprofile-recording}.md >manual.sh
	run -0 sh -e manual.sh
	contains "$output" "Event counts"
}
