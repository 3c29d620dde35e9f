#!/usr/bin/env bats
# record --heap: exact amounts where every block is sampled, fair ones elsewhere, and a program that
# does not notice. subject.c has the sizes.
# shellcheck disable=SC2016 # the quoted scripts are for another shell
# shellcheck disable=SC2034,SC2154 # recording.bash reads STARTED, and bats sets stderr
load ../record/recording

FAMILY_LIVE='by_aligned_alloc=5 by_calloc=2 by_malloc=1 by_memalign=4 by_posix_memalign=6 by_realloc=3 by_valloc=7 despite_failure=9 from_nothing=10'
FAMILY_ALLOCATED='before_realloc=8 by_aligned_alloc=10 by_calloc=4 by_malloc=1 by_memalign=8 by_posix_memalign=12 by_realloc=3 by_valloc=14 despite_failure=9 for_another=11 from_nothing=10'

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	compile gcc prog
	g++ -O1 -g -o operators "$BATS_TEST_DIRNAME/operators.cpp"
}

setup() {
	common_setup
	need_profiling
	cp "$BATS_FILE_TMPDIR"/{prog,operators} .
	export OPAR_HEAP_SEED=1
	STARTED=()
}

# Usage: compile COMPILER OUTPUT [FLAG...]
compile() {
	"$1" -O1 -g -pthread -o "$2" "$BATS_TEST_DIRNAME/subject.c" "${@:3}" -lm
}

heap() {
	record --heap=4K "$@"
}

# Usage: amounts EVENT [OPTION...] [ARCHIVE...]. Prints FUNCTION=BYTES for each innermost function,
# apart from an allocator's own `new` that calls its malloc.
amounts() {
	local inputs=()
	[[ $* == *.opar* || $* == *store* ]] || inputs=(a.opar)
	"$OPAR" export --format folded --weight --event "$@" "${inputs[@]}" | awk '
		{ bytes = $NF; sub(/(;operator new[^;]*)? [^ ]*$/, ""); sub(/.*;/, ""); sums[$0] += bytes }
		END { for (name in sums) printf "%s=%.0f\n", name, sums[name] }' | sort
}

# Likewise on one line and in megabytes, for the subject's own blocks.
megabytes() {
	amounts "$@" | awk -F= -v unit="${UNIT:-1000000}" \
		'$2 >= unit && $2 % unit == 0 { printf "%s%s=%d", gap, $1, $2 / unit; gap = " " }'
}

# Usage: amount_of FUNCTION EVENT
amount_of() {
	amounts "$2" | sed -n "s/^$1=//p"
}

has_family() {
	same "$(megabytes heap-live)" "$FAMILY_LIVE"
	same "$(megabytes heap-allocated)" "$FAMILY_ALLOCATED"
}

has_operators() {
	same "$(UNIT=1024000 megabytes heap-live)" 'by_aligned=4 by_array=2 by_new=1 by_nothrow=3'
	same "$(UNIT=1024000 megabytes heap-allocated)" 'by_aligned=12 by_array=6 by_new=3 by_nothrow=9'
}

# Usage: library NAME. Prints its path.
library() {
	gcc -print-file-name="$1" | grep ^/
}

@test "the malloc family and every form of new, with whole stacks" {
	heap -- ./prog family deep fiber
	same "$(megabytes heap-live --focus 'family|free_there')" "$FAMILY_LIVE"
	same "$(megabytes heap-allocated --focus 'family|free_there')" "$FAMILY_ALLOCATED"
	run -0 "$OPAR" export --format folded --event heap-live a.opar
	contains "$output" ';main;family;by_valloc 7000000'
	contains "$output" ';free_there;by_malloc 1000000'
	contains "$output" 'on_fiber;by_calloc 2000000'
	grep -qE '^prog;_start;.*;main(;deep){301};by_malloc 1000000$' <<<"$output"
	same "$(amount_of by_valloc heap-live-blocks)" 1

	run -0 --separate-stderr heap -- ./operators
	same "$output" 'caught after 1 handler'
	has_operators
}

@test "jemalloc and tcmalloc, preloaded or linked" {
	need_patience
	local name
	for name in libjemalloc.so.2 libtcmalloc_minimal.so.4; do
		library "$name" || skip "needs $name"
		heap -- sh -c 'LD_PRELOAD="$LD_PRELOAD:$0" exec ./prog family' "$(library "$name")"
		has_family
		g++ -O1 -g -o linked "$BATS_TEST_DIRNAME/operators.cpp" -Wl,--no-as-needed "-l:$name"
		run -0 --separate-stderr heap -- ./linked
		same "$output" 'caught after 1 handler'
		has_operators
	done
}

@test "an allocator's own functions are seen, and are not there without it" {
	gcc -O1 -o extensions "$BATS_TEST_DIRNAME/extensions.c" -fPIE -pie -ldl
	run -0 --separate-stderr heap -- ./extensions
	same "$output" 0000
	library libjemalloc.so.2 && library libtcmalloc_minimal.so.4 || skip "needs jemalloc and tcmalloc"
	local with='LD_PRELOAD=$0 exec ./extensions'
	run -0 --separate-stderr heap -- sh -c "$with" libjemalloc.so.2
	same "$output" 1110
	same "$(megabytes heap-live)" 'by_mallocx=1 by_rallocx=2 by_xallocx=3'
	same "$(megabytes heap-allocated)" 'by_malloc=54 by_mallocx=1 by_rallocx=2 by_xallocx=3'
	heap -- sh -c "$with" libtcmalloc_minimal.so.4
	same "$(megabytes heap-live)" 'by_tc_malloc=4 by_tc_new=5'
	same "$(megabytes heap-allocated)" 'by_malloc=9 by_tc_malloc=4 by_tc_new=10'
}

@test "a plug-in that is opened with RTLD_DEEPBIND is seen, whatever comes before glibc" {
	compile gcc plugin.so -shared -fPIC
	gcc -o host "$BATS_TEST_DIRNAME/host.c" -ldl
	heap -- ./host ./plugin.so family
	has_family
	need_patience
	gcc -O2 -xc -shared -fPIC -o wrapper.so - -ldl <<<'#include <dlfcn.h>
		void *malloc(unsigned long size) {
			static void *(*next)(unsigned long);
			return (next = next ?: dlsym((void *)-1, "malloc"))(size); }'
	heap -- sh -c 'LD_PRELOAD=./wrapper.so exec ./prog family'
	has_family
	local first
	for first in ./wrapper.so $(library libjemalloc.so.2); do
		heap -- sh -c 'LD_PRELOAD=$0 exec ./host ./plugin.so family' "$first"
		has_family
	done
}

@test "a program that may open no files can fork" {
	gcc -o confined "$BATS_TEST_DIRNAME/confined.c"
	./confined || skip "needs seccomp"
	heap -- ./confined
	verified a.opar
}

@test "symbols that lie among code are changed, or else the archive says so" {
	gcc -o confined "$BATS_TEST_DIRNAME/confined.c"
	./confined true || skip "needs PR_SET_MDWE"
	gcc -xc -shared -fPIC -Wl,-z,noseparate-code -o among.so - <<<'
		void *__libc_malloc(unsigned long);
		void *malloc(unsigned long size) { return __libc_malloc(size); }'
	local run='LD_PRELOAD=./among.so exec ./prog family'
	heap -- sh -c "$run"
	has_family
	lacks "$("$OPAR" report --event heap-live a.opar 2>&1)" RTLD_DEEPBIND
	heap -- ./confined sh -c "$run"
	has_family
	contains "$("$OPAR" report --event heap-live a.opar 2>&1)" RTLD_DEEPBIND
}

@test "glibc's debugging allocator stays in use" {
	library libc_malloc_debug.so.0 || skip "needs glibc 2.34"
	gcc -xc -o exact - <<<'#include <malloc.h>
		int main(void) { return malloc_usable_size(malloc(1000000)) != 1000000; }'
	heap -- sh -c 'LD_PRELOAD=libc_malloc_debug.so.0 MALLOC_CHECK_=3 exec ./exact'
	same "$(megabytes heap-allocated)" main=1
}

@test "a process in a time namespace has its blocks at the right times" {
	unshare -T true || skip "needs time namespaces"
	local offset
	for offset in 100000 -20; do
		heap -- ./prog unshare_time $offset inherited fork exec ./prog early exit wait \
			fork in_child exit wait enter_time free late
		same "$(megabytes heap-allocated)" 'early=14 in_child=13 inherited=12 late=15'
		contains "$(megabytes heap-live)" 'late=15'
		lacks "$(megabytes heap-live)" inherited
	done
}

@test "a preloaded allocator stays in use" {
	need_patience
	library libjemalloc.so.2 || skip "needs jemalloc"
	[[ -z ${SANITIZE-} ]] || skip "the sanitizer has its own malloc"
	LD_PRELOAD=$(library libjemalloc.so.2) heap -- sh -c 'MALLOC_CONF=stats_print:true exec ./prog family 2>stats'
	has_family
	between "$(sed -n 's/^Allocated: \([0-9]*\),.*/\1/p' stats)" 47e6 70e6
}

@test "musl, whose functions call each other" {
	need_command musl-gcc
	compile musl-gcc prog
	heap -- ./prog family
	has_family
}

@test "glibc 2.17" {
	need_patience
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	need_conda glibc-2.17 --no-deps sysroot_linux-64=2.17
	local old=$BUILD/glibc-2.17/x86_64-conda-linux-gnu/sysroot
	compile gcc prog --sysroot="$old" -B"$old/usr/lib64" -L"$old/usr/lib64" -L"$old/lib64" \
		-idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu \
		-Wl,--dynamic-linker="$old/lib64/ld-linux-x86-64.so.2" -Wl,-rpath,"$old/lib64"
	heap -- ./prog system true exec ./prog family
	has_family
	contains "$("$OPAR" info a.opar)" libc-2.17.so
}

@test "a C++ plug-in of a C program" {
	need_patience
	g++ -O1 -g -shared -fPIC -o plugin.so "$BATS_TEST_DIRNAME/operators.cpp"
	gcc -xc -o host - <<<'#include <dlfcn.h>
		int main(void) { return ((int (*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW), "run_operators"))(); }'
	run -0 --separate-stderr heap -- ./host
	same "$output" 'caught after 1 handler'
	has_operators
}

@test "weights are fair for blocks of any size and rhythm, and in brief children" {
	record --heap=64K -- ./prog paced sizes brood
	run -0 "$OPAR" report a.opar
	[[ $output != *'fewer were sampled'* ]] || skip "the machine was too busy to take every sample"
	# Each has 1,000 to 3,000 samples, and these bounds are over four deviations wide.
	local name
	for name in tiny near_period large; do
		between "$(amount_of "$name" heap-allocated)" 184e6 216e6
	done
	between "$(amount_of in_step heap-allocated)" 181e6 212e6
	between "$(amount_of tiny heap-allocated-blocks)" 4.6e6 5.4e6
	between "$(amount_of brood heap-allocated)" 3.6e6 8.4e6
	run -1 grep -E '^(tiny|near_period|large|in_step)=' <(amounts heap-live)
}

@test "a flood is thinned, loses nothing and keeps its weight" {
	need_patience
	record --heap -- ./prog flood late
	run -0 "$OPAR" report a.opar
	contains "$output" 'fewer were sampled'
	same "$("$OPAR" info --json a.opar | jq '.events[0].quality.lost')" 0
	# The last samples of a round can be heavy.
	between "$(amount_of flood heap-allocated)" 200e9 400e9
	run -1 grep ^flood= <(amounts heap-live)
}

@test "a block lives until the last process that has it frees it, execs or exits" {
	heap -- ./prog inherited fork free in_child exit wait
	same "$(megabytes heap-live)" 'in_child=13 inherited=12'
	heap -- ./prog inherited fork in_child exit wait free sleep 1200
	same "$(megabytes heap-live)$(megabytes heap-allocated)" 'in_child=13 inherited=12'
	heap -- ./prog inherited fork await freed touch seen exit free touch freed await seen wait
	same "$(megabytes heap-live)" 'inherited=12'
	heap -- ./prog early exec ./prog late
	same "$(megabytes heap-live)" 'late=15'
	heap -- sh -c './prog early; ./prog family; true'
	same "$(megabytes heap-live)" "$FAMILY_LIVE"
}

@test "a program's heap outlasts the script around it, and a worker's does not outlast its server" {
	heap -- sh -c 'timeout 100 ./prog early; ./prog sleep 1300'
	same "$(megabytes heap-live)" 'early=14'
	# A server with a helper and a worker, which becomes a daemon.
	heap -- sh -c './prog inherited system "./prog late" fork in_child exit wait \
		fork early sleep 1300 touch ended exit; ./prog await ended'
	same "$(megabytes heap-live)" 'early=14 inherited=12'
	heap -- sh -c './prog family; ./prog passing free passing free passing free early'
	same "$(megabytes heap-live)" 'early=14'
	contains "$("$OPAR" report a.opar | tr -s ' \n' ' ')" 'a program that exited earlier held more'
}

# Usage: time_of MEGABYTES ARCHIVE. The middle of the milliseconds at which so much is live, however
# slow the machine was.
time_of() {
	"$OPAR" export --format massif "$2" | awk -F= -v wanted="$1" '/^time=/ { time = $2 }
		/^mem_heap_B/ && int($2 / 1e6) == wanted { times[count++] = time }
		END { print times[int(count / 2)] }'
}

@test "the page draws what is live over time" {
	need_patience
	need_command node
	need_command chromium
	[[ -d $ROOT/viewer/node_modules/puppeteer-core ]] || skip "needs make page-tools"
	heap --rotate 300ms -- ./prog early passing sleep 700 free sleep 700 late sleep 100
	"$OPAR" merge -o all.opar a*.opar
	"$OPAR" export --format html --event heap-live -o heap.html all.opar
	TIMES="$(time_of 30 all.opar) $(time_of 14 all.opar)" HOME=$PWD PAGE_BROWSER=chromium \
		node "$ROOT/tests/page/heap.js"
}

@test "what is live is right at any time, across rotation, merging and a store" {
	local acts=(early passing sleep 700 free sleep 700 late sleep 100)
	heap --rotate 300ms -- ./prog "${acts[@]}"
	local archives=(a*.opar)
	between "${#archives[@]}" 3 30
	same "$(megabytes heap-live "${archives[-1]}")" 'early=14 late=15'
	same "$(megabytes heap-live "${archives[@]}")" 'early=14 late=15'
	same "$(megabytes heap-live "${archives[0]}" "${archives[-1]}")" 'early=14 late=15'
	same "$(megabytes heap-allocated "${archives[@]}")" 'early=14 late=15 passing=16'
	verified "${archives[-1]}"
	"$OPAR" merge -o all.opar "${archives[@]}"

	local both one
	both=$(time_of 30 all.opar)
	one=$(time_of 14 all.opar)
	same "$(megabytes heap-live --time "0-${both}ms" all.opar)" 'early=14 passing=16'
	same "$(megabytes heap-live --time "$((one - 5))ms-${one}ms" all.opar)" 'early=14'

	run -0 "$OPAR" report --by time --bucket 100ms --event heap-live all.opar
	same "$(awk '$6 == "MiB" { print $5 }' <<<"$output" | uniq | tail -n 3 | xargs)" '28.6 13.4 27.7'
	"$OPAR" slim --anonymize -o slim.opar all.opar
	same "$(megabytes heap-live slim.opar)" 'early=14 late=15'

	"$OPAR" record --store store --rotate 1s --heap=4K -e cpu-clock:u -- ./prog "${acts[@]}"
	same "$(megabytes heap-live store)" 'early=14 late=15'
	same "$(megabytes heap-live "$(find store/pieces -name '*.opar' | sort | tail -n 1)")" 'early=14 late=15'
}

@test "in a store, a restart takes the place of the run before it" {
	local into=("$OPAR" record --store store --heap=4K -e cpu-clock:u --) between
	"${into[@]}" ./prog early sleep 100
	between=@$(date +%s.%N)
	"${into[@]}" ./prog late sleep 100
	same "$(megabytes heap-live store)" 'late=15'
	same "$(megabytes heap-live --until "$between" store)" 'early=14'
	same "$(megabytes heap-allocated store)" 'early=14 late=15'
	contains "$("$OPAR" report --by time --bucket 50ms --event heap-live store | tail -n 1)" ' 14.3 MiB'
	"$OPAR" merge -o all.opar store
	same "$(megabytes heap-live all.opar)" 'late=15'
}

@test "diff shows what grew, in bytes" {
	heap -o before.opar -- ./prog early
	record --heap=4K -o after.opar -- ./prog early system './prog early late'
	"$OPAR" diff --format json --event heap-live before.opar after.opar >diff.json
	same "$(jq -r '.events[0].basis.kind' diff.json)" absolute
	same "$(jq '.events[0].functions[] | select(.name == "late") | .self.change' diff.json)" 15000000
	# One large block is measured, and is not one sample's worth of noise.
	run -3 "$OPAR" diff --event heap-live --fail-above 190 before.opar after.opar
	run -0 "$OPAR" diff --event heap-live --fail-above 220 before.opar after.opar
}

# Usage: margin_of EVENT
margin_of() {
	"$OPAR" export --format json --event "$1" a.opar | jq '.events[0].quality.margin'
}

@test "only small blocks leave a share in doubt" {
	record --heap=64K -- ./prog family
	lacks "$("$OPAR" report --event heap-live a.opar)" 'may be off'
	between "$(margin_of heap-live)" 0.1 1
	# About 90 samples, of half a period each.
	record --heap=64K -- ./prog brood
	contains "$("$OPAR" report --event heap-allocated a.opar)" 'may be off'
	between "$(margin_of heap-allocated)" 7 16
}

@test "ms_print and pprof read the exports" {
	heap -- ./prog family
	"$OPAR" export --format massif -o massif.out a.opar
	"$OPAR" export --format pprof -o heap.pb.gz a.opar
	same "$(grep -c heap_tree=peak massif.out)" 1
	same "$(megabytes inuse_space heap.pb.gz a.opar)" "$FAMILY_LIVE"
	same "$("$OPAR" info --json heap.pb.gz | jq -r '[.events[:4][].name] | join(" ")')" \
		'alloc_objects alloc_space inuse_objects inuse_space'
	record -o cpu.opar -- ./prog
	run -1 --separate-stderr "$OPAR" export --format massif cpu.opar
	contains "$stderr" 'opar record --heap'
	need_command ms_print
	run -0 ms_print massif.out
	grep -E '\(7,000,000B\) 0x[0-9A-F]+: by_valloc \(.*subject.c:[0-9]+\)' <<<"$output"
	contains "$output" '(peak)'
}

@test "the program sees no change" {
	./prog introspect >plain 3>&- 4>&-
	# In a subshell, because bats needs descriptor 3 to report a failure.
	(heap -- ./prog introspect late >recorded 3>&- 4>&-)
	diff plain recorded
	same "$(megabytes heap-allocated)" 'by_malloc=1 late=15'
}

@test "the program and its children go on in silence when opar is killed" {
	start "$OPAR" record -o a.opar -e cpu-clock:u --own-cgroup no --heap=4K -- \
		./prog touch ready await killed sizes system 'sh -c "./prog family"' exec ./prog touch ended 2>errors
	eventually test -e ready
	local keeper
	keeper=$(pgrep -P "$PID" -x opar-heap)
	kill -KILL "$PID"
	eventually test ! -e "/proc/$keeper/fd/3"
	touch killed
	eventually test -e ended
	[ ! -s errors ]
}

@test "no program is left with the library's path, which may come to name another's file" {
	gcc -static -xc -o static - <<<'#include <stdio.h>
		#include <stdlib.h>
		int main(void) { puts(getenv("LD_PRELOAD")); }'
	echo "#! $PWD/static" >script
	chmod +x script
	run -0 --separate-stderr heap -- sh -c 'echo "$LD_PRELOAD"; printenv LD_PRELOAD; ./static; ./script
		PATH=/nowhere:. /usr/bin/env static; ./prog system ./static; LD_PRELOAD=libm.so.6 printenv LD_PRELOAD'
	same "$output" $'\n\n\n\n\n\nlibm.so.6'
	run -1 --separate-stderr heap -- ./script
	contains "$stderr" 'static is linked statically'
}

@test "every way to start a program is followed" {
	printf '#!/bin/sh\nexec ./prog "$@"\n' >script
	chmod +x script
	run -0 --separate-stderr heap -- ./prog system "./script early; echo 'a  b' \$0" \
		popen './prog late' spawn 'exec env PATH=/nowhere: prog passing' exec ./prog inherited
	same "$output" 'a  b sh'
	same "$(megabytes heap-allocated)" 'early=14 inherited=12 late=15 passing=16'
}

@test "descendants that could not bear the library run without it" {
	need_patience
	local flag
	for flag in -m32 -fsanitize=address -fsanitize=leak; do
		gcc "$flag" -xc -o odd - <<<'int main(void) { return 7; }' || skip "needs gcc $flag"
		run -0 --separate-stderr heap -- sh -c 'export LSAN_OPTIONS=detect_leaks=0; ./odd 2>&1; echo $?; ./prog late'
		same "$output" 7
		contains "$stderr" 'the heap of odd was not sampled'
		same "$(megabytes heap-live)" 'late=15'
	done
}

@test "a command needs no privileges, no perf events and no folder for temporary files" {
	need_root
	enter_open_folder
	TMPDIR=/nonexistent "${AS_NOBODY[@]}" ./opar record -o a.opar --sampler timer --heap=4K -- ./prog family
	has_family
	# The library's own frames have names and callers too.
	TMPDIR=/nonexistent "${AS_NOBODY[@]}" ./opar record -o b.opar --heap -F 5000 -e cpu-clock:u -- ./prog sizes
	between "$(stack_share b.opar 'main;tiny;(malloc|free)$' --event cpu-clock --object 'memfd:opar-heap*')" 50 100
}

@test "a program that cannot be seen into gets a message" {
	compile gcc static -static
	run -1 --separate-stderr heap -- ./static touch ran
	contains "$stderr" 'static is linked statically'
	gcc -xc -o own - <<<'static char pool[1 << 20]; void *malloc(unsigned long size) { return pool; }
		void free(void *block) {} int main(void) {}'
	run -1 --separate-stderr heap -- ./own
	contains "$stderr" 'has a malloc of its own'
	[ ! -e ran ] && [ ! -e a.opar ]

	run -0 --separate-stderr record --heap=1G -- sh -c './static; ./own; true'
	contains "$stderr" 'the heap of static was not sampled: it is static'
	contains "$stderr" 'the heap of own was not sampled: it has a malloc of its own'
	contains "$stderr" 'no allocation was sampled'
	contains "$("$OPAR" report a.opar | tr -s ' \n' ' ')" 'the heap of static was not sampled'
	run -2 --separate-stderr record --heap --cgroup /nowhere
	contains "$stderr" 'needs a command or -p'
}

@test "a program that is started as another user is not disturbed" {
	need_patience
	need_root
	enter_open_folder
	run -0 --separate-stderr heap -- "${AS_NOBODY[@]}" ./prog family
	lacks "$stderr" ld.so
	contains "$stderr" 'the heap of prog was not sampled'
}

# Usage: probe PROGRAM [ACT...]. It then does the family's acts while opar is attached.
probe() {
	rm -f a.opar go ready
	start "$@" early touch ready await go family
	eventually test -e ready
	local target=$PID
	start_recording --heap=4K -p "$target" 2>errors
	touch go
	wait "$RECORDER"
	contains "$(<errors)" microseconds
	lacks "$(<errors)" 'not sampled'
}

@test "-p follows a running process through uprobes" {
	need_bpf
	probe ./prog
	has_family
	contains "$("$OPAR" export --format folded a.opar)" ';main;family;by_valloc 7000000'
}

@test "-p follows a process whose main thread has exited" {
	need_bpf
	need_patience
	probe ./prog hand_over
	has_family
}

@test "-p tells a fork that it misses from the parent that it sees" {
	need_bpf
	need_patience
	start ./prog await go fork exit wait
	start_recording --heap=4K -p "$PID" 2>errors
	touch go
	wait "$RECORDER"
	contains "$(<errors)" 'the heap of a fork of prog was not sampled'
}

@test "-p sees into a static program, and into jemalloc" {
	need_bpf
	need_patience
	compile gcc static -static
	probe ./static
	has_family
	strip static
	start ./static await never
	run -1 --separate-stderr record --heap -p "$PID"
	contains "$stderr" 'has the symbol malloc'
	library libjemalloc.a || skip "needs jemalloc"
	compile gcc built_in "$(library libjemalloc.a)"
	probe ./built_in
	has_family
	gcc -O1 -o extensions "$BATS_TEST_DIRNAME/extensions.c" -ldl -Wl,--no-as-needed -ljemalloc
	probe ./extensions
	same "$(megabytes heap-live)" 'by_mallocx=1 by_rallocx=2 by_xallocx=3'
}

@test "Python's functions are in the stacks" {
	need_command /usr/bin/python3
	need_patience
	heap -- /usr/bin/python3 -c 'import os
def hoard(depth): return hoard(depth - 1) if depth else bytes(30_000_000)
kept = hoard(500)
os._exit(0)'
	"$OPAR" export --format folded --event heap-live a.opar | grep -E ';<module>(;hoard){501};.* 300000[0-9]{2}$'
}
