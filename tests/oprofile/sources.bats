# opannotate: what it shows, and which of this machine's files it reads and writes.
load ../support/common
load common

HOT_LINE='75 75.0000 :int hot(int x) { return x + 1; } /* hot total: 75 75.0000 */'

setup() {
	common_setup
	make_program
	sample_file "$OWN/$LEAF" "$MTIME" "$HOT:75" "$COLD:25"
}

# Usage: shows ARGUMENT...
shows() {
	run -0 opannotate "$@"
	contains "$(tr -s ' ' <<<"$output")" "$HOT_LINE"
}

# Usage: withholds WARNING ARGUMENT...
# The samples are there, the text is not, and it says why.
withholds() {
	run -0 opannotate "${@:2}"
	contains "$output" "$1"
	contains "$output" ' 100.000'
	lacks "$output" 'return x'
}

@test "one's own source has its counts in the margin, in a copy too" {
	shows -s
	contains "$output" "Total samples for file : \"$PWD/prog.c\""
	shows -s --session-dir=oprofile_data
	opannotate -s -o out
	opannotate -s -o out
	prints "$HOT_LINE"$'\n25 25.0000 :int cold(int x) { return x + 2; } /* cold total: 25 25.0000 */\n:int main(int x) { return x + 3; }' head -3 "out$PWD/prog.c"
	for filter in --exclude-file=prog.c --include-file='*.h'; do
		run -0 opannotate -s "$filter"
		contains "$output" 'Output the selected files'
		lacks "$output" 'Total samples'
	done
}

@test "instructions have their counts, and with -s their lines" {
	run -0 opannotate -a -t 50
	contains "$(tr -s ' ' <<<"$output")" "75 75.0000 : $(printf %x "$HOT"):"
	lacks "$output" cold
	lacks "$output" 'return x'
	run -0 opannotate -as
	contains "$output" ':int cold(int x) { return x + 2; }'
}

@test "a source that was edited after the build gets no costs, though no function moved" {
	mkdir old
	cp -p prog.c old
	sed -i 's/+ 1/+ 9/' prog.c
	touch -r prog -d '+1 second' prog.c
	withholds 'Not shown: the file has changed' -s
	withholds 'has changed since it was compiled' -s -d .
	withholds 'has changed since it was compiled' -as -i hot
	opannotate -s -o out
	[[ ! -e out ]]
	shows -s -d old
	cp old/prog.c .
	shows -s --ignore-source-times
}

@test "a copy elsewhere is marked if it is newer, and refused if its functions have moved" {
	mkdir copy
	mv prog.c copy
	touch -r prog -d '+1 minute' copy/prog.c
	shows -s -d copy -b "$PWD"
	contains "$output" 'Unverified: this copy is newer'
	sed -i '1i // one more line' copy/prog.c
	withholds 'Not shown' -s -d copy --ignore-source-times
}

@test "a namesake in a search folder does not displace the file that was compiled" {
	mkdir other
	printf 'another\nprogram\n' >other/prog.c
	shows -s -d other
}

@test "a checksum outweighs the times" {
	need_command clang
	clang -gdwarf-5 -pie -fPIE -o prog prog.c
	sample_file "$OWN/$LEAF" "mtime=$(stat -c %Y prog)" "$(symbol_at hot prog):75" "$(symbol_at cold prog):25"
	touch -r prog -d '+1 minute' prog.c
	shows -s
	sed -i 's/+ 1/+ 9/' prog.c
	touch -d @1000 prog.c
	withholds 'Not shown' -s
}

@test "after operf the source is shown, until an older text is moved into its place" {
	need_profiling
	printf '#include <time.h>\nint main(void) { for (clock_t t = clock(); clock() < t + 50000;) for (volatile int i = 0; i < 99999; i++); }\n' >spin.c
	sed 's/99999/77777/' spin.c >older.c
	cc -g -o spin spin.c
	operf ./spin
	run -0 opannotate -s
	contains "$output" '99999; i++); } /* main total:'
	mv older.c spin.c
	run -0 opannotate -s
	contains "$output" "$PWD/spin.c has changed since it was compiled"
	lacks "$output" 77777
}

@test "an archive's word opens no local file" {
	oparchive -o carried
	"$OPAR" import -o a.opar oprofile_data
	tar cf a.tar oprofile_data
	for place in archive:carried archive:a.opar --session-dir=a.tar --session-dir=a.opar session:./a.opar; do
		withholds 'is not read unasked' -s "$place"
	done
	withholds 'is not read unasked' -as -i hot archive:carried
	opannotate -s -o out archive:carried
	[[ ! -e out ]]
	shows -s -d . archive:carried
}

@test "a session's word opens no local file, unless a binary here names it too" {
	oparchive -o theirs
	mv prog elsewhere
	withholds 'is not read unasked' -s --session-dir=theirs
	mv elsewhere prog
	shows -s --session-dir=theirs

	# The same build ID and time, and debuginfo that names another file.
	echo 'private words' >diary
	local id
	id=$(build_id prog)
	mkdir forged
	{ echo "#line 1 \"$PWD/diary\"" && cat prog.c; } | cc -g -pie -fPIE "-Wl,--build-id=0x$id" -x c -o forged/prog -
	touch -r prog forged/prog
	oparchive -o forgery -p forged
	run -0 opannotate -s --ignore-source-times --session-dir=forgery
	contains "$output" "$PWD/diary is not read unasked"
	lacks "$output" 'private words'
}

@test "neither a link nor .. leads out of the folders that were named" {
	make_oparchive a prog
	ln -s "$PWD/prog.c" "a$PWD/prog.c"
	withholds 'a link leads it out of a' -s archive:a
	withholds 'a link leads it out of a' -s -d a -b / archive:a

	mkdir inner
	printf '#line 1 "/x/../../prog.c"\n' | cat - prog.c | cc -g -pie -fPIE -x c -o "a$PWD/prog" -
	touch -r prog "a$PWD/prog"
	withholds 'could not be found' -s -d inner -b /x archive:a
	cp -p prog.c inner
	opannotate -s -d inner -o out/deep archive:a
	prints out/deep/prog.c find out -type f
}

@test "--output-dir overwrites neither the source nor any other file of the user's" {
	cp prog.c saved
	run -1 opannotate -s -o /
	contains "$output" 'is the source itself'
	cmp saved prog.c
	mkdir -p "out$PWD" linked outside
	cp saved "out$PWD/prog.c"
	run -1 opannotate -s -o out
	contains "$output" 'is not an annotated copy'
	cmp saved "out$PWD/prog.c"
	mkdir -p "linked${PWD%/*}"
	ln -s "$PWD/outside" "linked$PWD"
	run -1 opannotate -s -o linked
	contains "$output" 'out of the --output-dir'
	[[ ! -e outside/prog.c ]]
}
