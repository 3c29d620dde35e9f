# opreport on made-up sessions whose counts are known.
load ../support/common
load common

setup() {
	common_setup
	make_program
}

@test "specifications, merges, differentials and Eclipse's view agree with a random session" {
	python3 -B "$ROOT/tests/oprofile/model.py" reports 1
}

@test "images, symbols and addresses have their counts and percentages" {
	sample_file "$OWN/$LEAF" "$MTIME" "$HOT:40" "$((HOT + 1)):10" "$COLD:30"
	sample_file "$APP/{root}/no-vmlinux/$LEAF" kernel=1 16:20
	prints $'100 100.000 prog\n80 80.0000 prog\n20 20.0000 no-vmlinux' opreport -n
	prints $'50 62.5000 hot\n30 37.5000 cold' opreport -lnx
	prints $'50 50 62.5000 62.5000 hot\n30 80 37.5000 100.000 cold' opreport -lnxa
	prints $'30 37.5000 prog.c:2 cold\n50 62.5000 prog.c:1 hot' opreport -lnxg -s symbol
	prints $'30 37.5000 cold\n50 62.5000 hot' opreport -lnxr
	prints '50 62.5000 hot' opreport -lnx -t 40
	prints '30 100.000 cold' opreport -lnx -e hot
	prints "$(printf '%08x 50 100.000 hot\n%08x 40 80.0000\n%08x 10 20.0000' "$HOT" "$HOT" $((HOT + 1)))" opreport -dn -i hot
	prints "$(printf '%08x 50 62.5000 hot\n%08x 40 50.0000\n%08x 10 12.5000' "$HOT" "$HOT" $((HOT + 1)))" opreport -dnx% -t 40
	opreport -lnx -o saved
	prints $'50 62.5000 hot\n30 37.5000 cold' cat saved
	run -0 opreport
	contains "$output" 'Counted CYCLES events (No description) with a unit mask of 0x00 (No unit mask) count 1000'
}

@test "two axes, and a specification that matches nothing, are errors that say what there is" {
	sample_file "$OWN/CYCLES.1000.0.5.5.0" "$MTIME" "$HOT:1"
	sample_file "$OWN/CYCLES.1000.0.5.6.1" "$MTIME" "$HOT:2"
	run -1 opreport -l
	contains "$output" 'only one of these at a time: tid: 5, 6; cpu: 0, 1'
	run -1 opreport tid:7
	contains "$output" "event: CYCLES (count 1000, unit mask 0); tgid: 5; tid: 5, 6; cpu: 0, 1; image: $PWD/prog"
}

@test "a call graph has callers above and callees below, in text and in XML" {
	sample_file "$OWN/$LEAF" "$MTIME" "$HOT:60" "$COLD:40"
	sample_file "$OWN/{cg}/{root}$PWD/prog/$LEAF" "$MTIME" "$(((MAIN + 4) << 32 | HOT)):45" \
		"$(((COLD + 4) << 32 | HOT)):15" "$(((MAIN + 4) << 32 | COLD)):55"
	run -0 rows -c
	[[ $(grep -v '^-' <<<"$output" | xargs) == '15 cold 45 main 60 hot 60 hot [self] 55 main 40 cold 40 cold [self] 15 hot 0 0 main 55 cold 45 hot 0 0 main [self]' ]]
	opreport -Xc >calls.xml
	valid_xml calls.xml
	local hot='/profile/binary/symbol[@idref = //symboldata[@name = "hot"]/@id]'
	prints '15 45 60 60' xpath "concat($hot/callers/symbol[1]/count, ' ', $hot/callers/symbol[2]/count, ' ', $hot/callees/symbol[@self]/count, ' ', $hot/count)" calls.xml
}

@test "a differential marks what only one side has" {
	sample_file "${OWN/current/previous}/$LEAF" "$MTIME" "$HOT:50" "$COLD:50"
	sample_file "$OWN/$LEAF" "$MTIME" "$HOT:150" "$MAIN:50"
	prints $'150 75.0000 +50.0000 hot\n50 --- --- cold\n50 25.0000 +++ main' opreport -ln '{' session:previous '}' '{' '}'
}

@test "a differential pairs a function that one side has in doubt" {
	printf '%s\n' 'run 50' 'run fast 20' 'stop 20' 'stop or others 10' >a.folded
	printf '%s\n' 'run or others 75' 'run fast 20' 'stop or others 5' >b.folded
	prints $'75 75.0000 +50.0000 run or others\n20 20.0000 0 run fast\n20 --- --- stop\n5 5.0000 -50.0000 stop or others' \
		opreport -ln '{' archive:a.folded '}' '{' archive:b.folded '}'
	prints $'50 50.0000 -33.3333 run\n20 20.0000 0 run fast\n20 20.0000 +++ stop\n10 10.0000 +100.0000 stop or others' \
		opreport -ln '{' archive:b.folded '}' '{' archive:a.folded '}'
}

@test "a differential pairs static namesakes by their files" {
	for name in a b; do
		echo "static int work(int x) { return x; } int $name(void) { return work(1); }" >$name.c
	done
	make_program a.c b.c
	local works
	mapfile -t works < <(symbol_at work prog | sort)
	sample_file "${OWN/current/previous}/$LEAF" "$MTIME" "${works[1]}:10"
	sample_file "$OWN/$LEAF" "$MTIME" "${works[0]}:30" "${works[1]}:10"
	prints $'30 75.0000 +++ a.c:1 work\n10 25.0000 -75.0000 b.c:1 work' opreport -lng '{' session:previous '}' '{' '}'
}

@test "only Eclipse's own call merges CPUs and threads" {
	sample_file "$OWN/CYCLES.1000.0.5.5.0" "$MTIME" "$HOT:1"
	sample_file "$OWN/CYCLES.1000.0.5.6.1" "$MTIME" "$HOT:2"
	local shape='concat(count(//thread), " ", count(//class), " ", count(//binary), " ", sum(//symbol/count))'
	opreport --session-dir=oprofile_data -Xdg event:CYCLES >eclipse.xml
	prints '0 0 1 3' xpath "$shape" eclipse.xml
	for words in -Xdg '--session-dir=oprofile_data -X' '--session-dir=oprofile_data -Xldg' '--session-dir=oprofile_data -Xd prog'; do
		# shellcheck disable=SC2086 # the words are the options
		opreport $words >other.xml
		prints '2 2 0 3' xpath "$shape" other.xml
	done
	valid_xml eclipse.xml other.xml
}

@test "Java methods are spelt out in every report" {
	local anon="$APP/{anon:anon}" symbol='Ljava/math/BigInteger;pow(I)Ljava/math/BigInteger;'
	local method='java.math.BigInteger.pow(int)'
	sample_file "$anon/77.0x7f0000000000.0x7f0000000fff/$LEAF" 4:9 36:3
	printf '"%s": .zero 32\n' "$symbol" "$symbol~1" | as -o jit.o
	objcopy --change-section-address .text=0x7f0000000000 jit.o "$anon/77.jo"
	prints "9 77.jo java.math.BigInteger $method"$'\n'"3 77.jo java.math.BigInteger $method~1" rows -l
	prints "9 77.jo $symbol" rows -l -D none -i "$symbol"
	opreport -X >java.xml
	prints "java.math.BigInteger $method" xpath 'string(//symboldata/@name)' java.xml
	prints "prog;$method 12" "$OPAR" export --format folded oprofile_data

	printf 'events: Ir\nfn=%s\n1 7\n' "$symbol" >callgrind.out
	prints "$method 7" "$OPAR" export --format folded callgrind.out
	prints "7 java.math.BigInteger $method" rows -l archive:callgrind.out
}

@test "a binary that was rebuilt between two runs names only its own samples" {
	sample_file "$OWN/CYCLES.1000.0.all.all.0" "$MTIME" "$HOT:5"
	sample_file "$OWN/CYCLES.1000.0.all.all.1" mtime=1000 "$HOT:7"
	prints "7 $PWD/prog"$'\n5 hot' rows -l -m cpu
}

@test "an oparchive's binary of another time is refused, or marked if all times were lost" {
	cp -p prog lib.so
	sample_file "$OWN/$LEAF" "$MTIME" "$HOT:5"
	sample_file "$APP/{root}$PWD/lib.so/$LEAF" "$MTIME" "$COLD:2"
	make_oparchive a prog lib.so
	touch -d @1000 "a$PWD/prog"
	prints "5 prog $PWD/prog"$'\n2 lib.so cold' rows -l archive:a
	prints $'5 prog hot\n2 lib.so cold' rows -l archive:a -p a
	touch -d @1000 "a$PWD/lib.so"
	prints $'5 prog hot [unverified]\n2 lib.so cold [unverified]' rows -l archive:a
	contains "$("$OPAR" report --function hot a)" 'hot [unverified]'
	prints $'5 prog hot\n2 lib.so cold' rows -l archive:a --root=a
}

@test "a negative count is marked in the XML, which cannot hold it" {
	printf 'events: Ir\nfn=fell\n1 -7\nfn=rose\n1 9\n' >callgrind.out
	opreport -X archive:callgrind.out >out.xml
	valid_xml out.xml
	prints 'rose, fell [negative]' xpath 'concat(//symboldata[1]/@name, ", ", //symboldata[2]/@name)' out.xml
}
