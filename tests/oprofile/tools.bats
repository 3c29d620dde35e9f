# oparchive, opimport and opgprof on made-up sessions whose counts are known.
load ../support/common
load common

setup() {
	common_setup
	make_program
}

@test "oparchive keeps just what each tag selects" {
	python3 -B "$ROOT/tests/oprofile/model.py" archives 2
}

# Usage: agree ARCHIVE WORD...
agree() {
	local wanted
	wanted=$(rows -l "archive:$1" "${@:2}")
	oparchive -o part "archive:$1" "${@:2}"
	prints "$wanted" rows -l archive:part "${@:2}"
	rm -r part
}

@test "oparchive and opreport agree on a mean count, a value's name and code in no image" {
	need_profiling
	echo '#include <time.h>
		int main(void) { while (clock() < 50000); }' | cc -x c -o spin -
	"$OPAR" record -e cpu-clock -F 999 -o f.opar -- ./spin
	opreport -X archive:f.opar >f.xml
	agree f.opar "count:$(xpath 'string(//eventsetup/@setupcount)' f.xml)"
	run -1 oparchive -o none archive:f.opar count:5
	contains "$output" 'no sample matches'

	printf 'events: Ir Dr\nfn=f\n1 7 3\n' >callgrind.out
	prints '3 f' rows -l archive:callgrind.out event:Dr
	agree callgrind.out event:Dr
	echo 'main;f 4' >in.folded
	agree in.folded 'lib-image:[unknown]'
}

@test "an oparchive has its sessions, lines and arcs once the originals are gone" {
	sample_file "${OWN/current/previous}/$LEAF" "$MTIME" "$COLD:2"
	sample_file "$OWN/$LEAF" "$MTIME" "$HOT:5"
	sample_file "$OWN/{cg}/{root}$PWD/prog/$LEAF" "$MTIME" "$(((MAIN + 4) << 32 | HOT)):4"
	prints "$PWD/prog"$'\n'"$PWD/${OWN/current/previous}/$LEAF" oparchive -l session:previous
	oparchive -o both session:current,previous
	oparchive -o one session:current,previous session-exclude:current
	rm -r prog oprofile_data
	prints '5 prog.c:1 hot' rows -lg archive:both
	contains "$(rows -c archive:both)" $'4 main\n5 hot\n'
	prints '2 cold' rows -l archive:both session:previous
	prints previous ls one/var/lib/oprofile/samples
}

@test "no link in a stranger's archive brings in a local file" {
	sample_file "$OWN/$LEAF" "$MTIME" "$HOT:5"
	"$OPAR" import -o private.opar oprofile_data
	make_oparchive a prog
	ln -sf "$PWD/prog" "a$PWD/prog"
	ln -s "$PWD/private.opar" a/var/lib/oprofile/samples/current/0001.opar
	prints "5 $PWD/prog" rows -l archive:a
	prints "$PWD/a/var/lib/oprofile/${OWN#*/}/$LEAF" oparchive -l archive:a
	rm -r "a$PWD"
	ln -s "$PWD" "a$PWD"
	oparchive -o carried archive:a
	prints "5 $PWD/prog" rows -l archive:carried
	run -0 opgprof archive:a
	contains "$output" "the binary of $PWD/prog is missing"
}

@test "a session gets a local binary only by its real path and its time" {
	ln -s prog alias
	sample_file "$OWN/$LEAF" mtime=1000 "$HOT:5"
	sample_file "$APP/{root}$PWD/alias/$LEAF" "$MTIME" "$HOT:4"
	oparchive -o carried
	prints "5 prog $PWD/prog"$'\n'"4 alias $PWD/alias" rows -l archive:carried
}

@test "one's own samples may lie behind a link" {
	sample_file "$OWN/$LEAF" "$MTIME" "$HOT:5"
	mkdir -p disk/current session
	"$OPAR" import -o disk/current/0001.opar oprofile_data
	ln -s ../disk session/samples
	prints '5 hot' rows -l --session-dir=session
}

@test "opimport gives every layout the same native bytes, with the same counts" {
	sample_file native cpu_type=41 "$MTIME" "$HOT:3" "$COLD:70000"
	opimport -o wanted native
	mkdir -p "$OWN"
	for layout in lp64 i386 old-lp64 old-i386 old-i386-time32; do
		for order in '<' '>'; do
			sample_file foreign cpu_type=41 layout=$layout "order=$order" "$MTIME" "$HOT:3" "$COLD:70000"
			opimport -o "$OWN/$LEAF" foreign
			cmp wanted "$OWN/$LEAF"
		done
	done
	prints $'70000 cold\n3 hot' rows -l
	prints 19 od -An -j4 -N4 -tu4 wanted
	run -0 opimport -V -o out foreign
	contains "$output" 'version 0x12, big-endian'
}

@test "opimport converts in place, and keeps an original that has more than the result" {
	sample_file "$OWN/$LEAF" layout=old-lp64 "$MTIME" "$HOT:3"
	cp "$OWN/$LEAF" original
	opimport -o "$OWN/$LEAF" "$OWN/$LEAF"
	opimport -o "$OWN/$LEAF" "$OWN/$LEAF"
	cmp original "$OWN/.$LEAF.old"
	prints 19 od -An -j4 -N4 -tu4 "$OWN/$LEAF"
	prints '3 hot' rows -l
}

@test "opimport refuses a cut file and a folder, and leaves the output alone" {
	sample_file whole "$HOT:3"
	head -c 100 whole >part
	echo kept >out
	run -1 opimport -o out part
	contains "$output" 'it is cut'
	run -1 opimport -o out .
	contains "$output" 'not one sample file'
	prints kept cat out
}

# Usage: gprof_samples BINARY GMON
gprof_samples() {
	gprof -b -p "$@" | awk '$3 + 0 > 0 && $1 ~ /^[0-9]/ { print $3 + 0, $NF }'
}

@test "opgprof merges threads and CPUs, and takes one event and one image" {
	need_command gprof
	cp -p prog lib.so
	sample_file "$OWN/CYCLES.1000.0.5.5.0" "$MTIME" "$HOT:10" "$COLD:1"
	sample_file "$OWN/CYCLES.1000.0.5.6.1" "$MTIME" "$HOT:20" "$COLD:2"
	sample_file "$APP/{root}$PWD/lib.so/CYCLES.1000.0.5.5.0" "$MTIME" "$MAIN:7"
	sample_file "$OWN/MISSES.1000.0.5.5.0" "$MTIME" "$COLD:9"
	opgprof event:MISSES
	prints '9 cold' gprof_samples prog gmon.out
	run -0 opgprof
	contains "$output" 'this one is for CYCLES'
	prints $'30 hot\n3 cold' gprof_samples prog gmon.out
	opgprof -t 20 event:CYCLES
	prints '30 hot' gprof_samples prog gmon.out
	opgprof -o lib.out event:CYCLES lib.so
	prints '7 main' gprof_samples lib.so lib.out
}

@test "opgprof never gives a library's samples for the program that was named" {
	need_command gprof
	cp -p prog lib.so
	sample_file "$APP/{root}$PWD/lib.so/$LEAF" "$MTIME" "$MAIN:97"
	for word in "$PWD/prog" image:prog; do
		run -1 opgprof "$word"
		contains "$output" "without its libraries, no sample matches"
		contains "$output" "lib-image: $PWD/lib.so"
	done
	[[ ! -e gmon.out ]]
	sample_file "$OWN/$LEAF" "$MTIME" "$HOT:2" "$COLD:1"
	opgprof -t 50 prog
	prints '2 hot' gprof_samples prog gmon.out
	opgprof image:prog lib-image:lib.so
	prints '97 main' gprof_samples lib.so gmon.out
}

@test "a clock that stands in for cycles says so beside its numbers" {
	need_profiling
	[[ $(ophelp -d) == cpu-clock* ]] || skip "cycles can be counted here"
	echo '#include <time.h>
		int main(void) { while (clock() < 20000); }' | cc -x c -o spin -
	operf -e CPU_CLK_UNHALTED:1000000 ./spin
	contains "$(opreport)" 'Counted CPU_CLK_UNHALTED events (nanoseconds of cpu-clock, not cycles)'
	[[ $(ocount -e CPU_CLK_UNHALTED ./spin) =~ CPU_CLK_UNHALTED\ .*'(nanoseconds of cpu-clock, not cycles)' ]]
}
