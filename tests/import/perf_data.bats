load ../support/common

setup_file() {
	gcc -O2 -g -pthread -o "$BATS_FILE_TMPDIR/prog" "$ROOT/tests/unwind/awkward_stacks.c"
}

setup() {
	common_setup
	export HOME=$BATS_TEST_TMPDIR
	cp "$BATS_FILE_TMPDIR/prog" .
}

WHOLE=';_start;.*;main;realigned'

perf_record() {
	need_profiling
	need_command perf
	perf_with_cache record -q --no-bpf-event -F 999 -m 512K "$@"
}

# Prints "SAMPLES WEIGHT" for each event of a file that has any.
our_totals() {
	opar export --format json "$1" |
		jq -r '.events[] | select(.samples > 0) | "\(.samples) \(.weight)"' | sort
}

perf_totals() {
	perf script -G -F event,period -i "$1" |
		awk '{ n[$2]++; sum[$2] += $1 } END { for (e in n) printf "%d %.0f\n", n[e], sum[e] }' | sort
}

has_totals_of_perf() {
	local ours
	ours=$(our_totals "$1")
	[[ -n $ours && $ours == "$(perf_totals "$1")" ]]
}

@test "files of other machines and versions have the totals that perf gives" {
	need_shared
	local file wanted
	for file in "$SHARED"/foreign/perf/*; do
		wanted=$(jq -r --arg name "perf/${file##*/}" \
			'.[$name].events[] | "\(.samples) \(.weight)"' "$SHARED/foreign/expected.json" | sort)
		same "$(our_totals "$file")" "$wanted"
	done
}

@test "DWARF call graphs are unwound, and the archive needs nothing else" {
	perf_record -e cpu-clock:u --call-graph dwarf ./prog plain
	has_totals_of_perf perf.data
	opar import -o a.opar perf.data
	rm -r prog .debug
	between "$(stack_share a.opar "$WHOLE")" 95 100
}

@test "unwinding rules are read in sandboxes, whose death costs callers but no sample" {
	need_command strace
	[[ ! ${SANITIZE-} ]] || skip "LeakSanitizer does not run under strace"
	perf_record -N -e cpu-clock:u --call-graph dwarf ./prog plain
	run -0 strace -f -o /dev/null -e trace=seccomp -e inject=seccomp:signal=KILL opar import -o a.opar perf.data
	contains "$output" "$PWD/prog, whose unwinding rules cannot be read: the sandbox was killed"
	between "$(stack_share a.opar "$WHOLE")" 0 0
	same "$(our_totals a.opar)" "$(perf_totals perf.data)"
}

@test "stacks pass through more files than have a sandbox at a time" {
	echo 'int INNER(int); int OUTER(int n) { return INNER(n) + 1; }' >link.c
	for i in {1..20}; do
		gcc -O2 -shared -fPIC "-DOUTER=f$i" "-DINNER=f$((i + 1))" -o "lib$i.so" link.c
	done
	cat >chain.c <<-'END'
		#include <time.h>
		int f1(int);
		int f21(int n) { for (volatile int i = 0; i < n; i++); return n; }
		int main(void) { while (clock() < 200000) f1(1000000); }
	END
	gcc -O2 -rdynamic -o chain chain.c -Wl,--no-as-needed "$PWD"/lib*.so
	perf_record -N -e cpu-clock:u --call-graph dwarf ./chain
	between "$(stack_share perf.data ";_start;.*;main;$(seq -f f%g -s ';' 21)")" 80 100
}

@test "compressed files, pipes and folders are read" {
	# Without its ID, libc would count as changed whenever another perf links it into a cache.
	options=(-N --buildid-mmap -e cpu-clock:u --call-graph dwarf)
	perf_record "${options[@]}" -z -o packed.data ./prog plain
	perf_record "${options[@]}" -o - ./prog plain >piped.data
	perf_record "${options[@]}" --threads -o folder.data ./prog plain
	for file in packed.data piped.data folder.data; do
		has_totals_of_perf "$file"
		between "$(stack_share "$file" "$WHOLE")" 95 100
	done
}

@test "each event of a group that is sampled by its leader has perf's totals" {
	perf_record -N -e '{cpu-clock,task-clock,page-faults}:Su' ./prog plain
	has_totals_of_perf perf.data
}

@test "frame-pointer call graphs and the kernel's names are read" {
	need_root
	perf_record -N -e cpu-clock -g dd if=/dev/urandom of=/dev/null bs=64k count=600 status=none
	between "$(stack_share perf.data ';vfs_read;')" 50 100
}

@test "deferred call chains are joined to their samples" {
	need_root
	gcc -shared -fPIC -o defer.so "$ROOT/tests/import/defer_chains.c"
	echo '#include <unistd.h>
		void ask(void) { for (int i = 0; i < 1000000; i++) getppid(); }
		void outer(void) { ask(); }
		int main(void) { outer(); }' | gcc -O0 -xc -o calls -
	LD_PRELOAD=$PWD/defer.so perf_record -NB -g -e cpu-clock ./calls ||
		skip "the kernel has no deferred call chains"
	run -0 opar import -o a.opar perf.data
	silent_on "unknown types"
	between "$(stack_share a.opar ';main;outer;')" 85 100
	between "$(stack_share a.opar ';main;outer;[^;]*getppid;.*kernel')" 5 100
}

@test "a chain is marked as cut where the kernel was told to end it" {
	gcc -O0 -pthread -o prog "$ROOT/tests/unwind/awkward_stacks.c"
	perf_record -e cpu-clock/max-stack=20/u -g ./prog deep
	between "$(stack_share perf.data 'truncated')" 80 100
}

@test "a program that has been rebuilt comes from perf's cache or a tarball, or is missing" {
	perf_record -e cpu-clock:u --call-graph dwarf ./prog plain
	gcc -O0 -g -pthread -Drealigned=impostor -o prog "$ROOT/tests/unwind/awkward_stacks.c"
	between "$(stack_share perf.data "$WHOLE")" 95 100
	tar -cf files.tar -C .debug . && rm -r .debug
	opar import -o a.opar --debug-dir files.tar perf.data
	between "$(stack_share a.opar "$WHOLE")" 95 100
	between "$(stack_share perf.data 'impostor|realigned')" 0 0
}

@test "without a build ID a file is taken only while it is the inode that ran, unchanged" {
	perf_record -NB -e cpu-clock:u ./prog deep
	between "$(stack_share perf.data descend)" 90 100
	gcc -O2 -g -pthread -Ddescend=impostor -o other "$ROOT/tests/unwind/awkward_stacks.c"
	cat other >prog
	between "$(stack_share perf.data 'descend|impostor')" 0 0
}

@test "every command says which file it refused, and why" {
	echo 'void spin(void) { for (volatile int i = 0; i < 50000000; i++); }' |
		gcc -xc -shared -fPIC -o libspin.so -
	echo 'void spin(void); int main(void) { spin(); }' | gcc -o calls -xc - -xnone "$PWD/libspin.so"
	perf_record -NB -e cpu-clock:u ./calls
	run -0 opar export --format folded perf.data
	lacks "$output" "no binary for $PWD/"
	sleep 0.05 && chmod u-w libspin.so
	for command in report info "export --format folded" "import -o a.opar" "slim -o b.opar" "diff perf.data"; do
		# shellcheck disable=SC2086 # a command and its options
		contains "$(opar $command perf.data 2>&1 >/dev/null)" \
			"no binary for $PWD/libspin.so: perf noted no build ID, and the file here has changed"
	done
	run -0 opar export --format folded --debug-dir libspin.so perf.data
	contains "$output" ";spin "
	lacks "$output" "no binary for $PWD/"
	cp libspin.so copy && mv -f copy libspin.so
	contains "$(opar export --format folded perf.data 2>&1)" "is not the inode that was mapped"
	rm libspin.so
	contains "$(opar export --format folded perf.data 2>&1)" "libspin.so: it was not found"
}

@test "a program that is replaced while it is recorded lends no names to the one before" {
	gcc -O2 -g -pthread -Ddescend=successor -o next "$ROOT/tests/unwind/awkward_stacks.c"
	perf_record -N -e cpu-clock:u sh -c './prog deep; mv next prog; ./prog deep'
	between "$(stack_share perf.data successor)" 30 70
}

@test "a replacement shows in a folder of records too, away from the recorded path" {
	gcc -O2 -g -pthread -Ddescend=successor -o next "$ROOT/tests/unwind/awkward_stacks.c"
	perf_record --threads -e cpu-clock:u sh -c './prog deep; mv next prog; ./prog deep'
	rm prog
	between "$(stack_share perf.data successor)" 30 70
}

@test "a program that is overwritten or replaced after its last run gets a warning, and no wrong name" {
	need_patience
	gcc -O2 -g -pthread -Ddescend=successor -o next "$ROOT/tests/unwind/awkward_stacks.c"
	mkdir earlier && cp prog earlier
	for change in 'sleep 3; cat next >prog' 'mv next prog'; do
		cp earlier/prog .
		perf_record -N -e cpu-clock:u sh -c "./prog deep; $change"
		run -0 opar import -o a.opar perf.data
		contains "$output" "$PWD/prog changed while perf was recording"
		between "$(stack_share a.opar 'descend|successor')" 0 0
	done
	opar import -o a.opar --debug-dir earlier/prog perf.data
	between "$(stack_share a.opar descend)" 80 100
}

@test "a program that is built while perf records keeps its names" {
	mv prog built
	perf_record -e cpu-clock:u sh -c 'cp built prog; ./prog deep'
	between "$(stack_share perf.data descend)" 80 100
}

@test "the command's name is kept, and no argument is taken for it" {
	perf_record -N -e cpu-clock:u -- true -- secret
	opar import -o a.opar perf.data
	contains "$(opar info a.opar)" true
	perf_record -N -e cpu-clock:u true -- secret
	opar import -o a.opar perf.data
	lacks "$(opar info --json a.opar)" secret
}

@test "a file whose recorder was killed gives its samples and a warning" {
	# shellcheck disable=SC2016 # for the inner shell
	run perf_record -N --buildid-mmap -o perf.data -e cpu-clock:u --call-graph dwarf \
		sh -c './prog plain; kill -KILL $PPID'
	[[ -s perf.data ]] || skip "needs perf and leave to profile"
	run -0 opar import -o a.opar perf.data
	contains "$output" "perf did not finish this file"
	between "$(stack_share a.opar "$WHOLE")" 90 100
}

@test "a cut file gives what is whole, or says what is wrong" {
	perf_record -N -e cpu-clock:u --call-graph dwarf ./prog plain
	head -c "$(($(stat -c %s perf.data) / 2))" perf.data >half.data
	run -0 opar import -o a.opar half.data
	contains "$output" "cut short"
	between "$(our_totals a.opar | cut -d' ' -f1)" 10 "$(our_totals perf.data | cut -d' ' -f1)"
	head -c 60 perf.data >stub.data
	run -1 opar import -o b.opar stub.data
	contains "$output" "header is cut off"
}

@test "a second file that is joined to the first is not passed over in silence" {
	/usr/bin/python3 "$ROOT/tests/import/make_perf_data.py" '<' >one.data
	cat one.data one.data >two.data
	lacks "$(opar report one.data 2>&1)" "joined"
	contains "$(opar report two.data 2>&1)" "another perf.data is joined"
}

@test "unknown records are skipped and counted" {
	perf_record -e cpu-clock:u -o - ./prog deep >piped.data
	cp piped.data more.data
	printf '\x3c\0\0\0\0\0\x08\0\xc8\0\0\0\0\0\x08\0' >>more.data
	run -0 opar import -o a.opar more.data
	contains "$output" "records of unknown types were skipped: 2"
	same "$(our_totals a.opar)" "$(perf_totals piped.data)"
}

@test "files that say the same of themselves are runs of their own in a diff" {
	/usr/bin/python3 "$ROOT/tests/import/make_perf_data.py" '<' | tee a1 a2 b1 >b2
	contains "$(opar diff a1 a2 vs b1 b2)" "2 before and 2 after"
}

@test "a big-endian file reads like its little-endian twin" {
	/usr/bin/python3 "$ROOT/tests/import/make_perf_data.py" '<' >little.data
	/usr/bin/python3 "$ROOT/tests/import/make_perf_data.py" '>' >big.data
	[[ $(our_totals big.data) == "3 600" ]]
	same "$(opar export --format folded big.data)" "$(opar export --format folded little.data)"
	contains "$(opar export --format folded big.data)" "server;"
	contains "$(opar info big.data)" s390x
}

@test "a module's PLT is not taken for its last function" {
	# Usage: stacks_on ARCHITECTURE LINE. That line ends the kernel's list of symbols.
	stacks_on() {
		/usr/bin/python3 "$ROOT/tests/import/make_perf_data.py" '<' "$1" >perf.data
		local module=ffff800001
		[[ $1 != x86_64 ]] || module=ffffffffc1
		printf '%b\n' 'ffff800008000000 T _stext' "${module}000000 t first\t[disk]" \
			"${module}000040 t last\t[disk]" "$2" >kallsyms
		opar import -o a.opar --symbols kallsyms perf.data
		opar export --format folded a.opar | sed 's/\[unnamed[^]]*]*/?/g' | LC_ALL=C sort | xargs
	}
	for next in 'ffff800001002000 d table\t[disk]' 'ffff800001002000 t read\t[other]' ''; do
		same "$(stacks_on aarch64 "$next")" "last;? 2 last;first 1"
	done
	same "$(stacks_on x86_64 '')" "last;first 1 last;last 2"
	same "$(stacks_on aarch64 'ffff8000010000a0 t cleanup_module\t[disk]')" "last;first 1 last;last 2"
}
