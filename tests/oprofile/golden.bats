# Our commands beside what OProfile's own printed for real archives.
load ../support/common
load common

# Usage: replay CASE
replay() {
	unpack_case "$1"
	need_command gprof
	mkdir ours
	local line command wanted name status replayed=0
	while read -r line; do
		command=${line%%#*} wanted=${line##* } name=${command##*golden/} name=${name%% *} status=0
		echo "$command"
		eval "${command//golden\//ours/}" 2>"ours/$name.stderr" || status=$?
		((status == wanted))
		replayed=$((replayed + 1))
		((wanted == 0)) || rm "ours/$name"
	done < <(grep -v '^#' commands.txt)
	((replayed == $(grep -c '# exit' commands.txt)))
	rm ours/gmon.out ours/ophelp.xml # gprof's reading of the one is compared; the other is of this CPU

	python3 "$ROOT/tests/oprofile/compare.py" golden ours
	valid_xml ours/*.xml
	[[ ! -s ours/eclipse-Xd.xml.stderr && ! -s ours/eclipse-Xdg.xml.stderr ]]
}

@test "every command of the plain case" {
	replay c-plain
}

@test "every command of the case with call graphs and threads" {
	replay c-callgraph-threads
	grep -Eq '^1 .* mill +clock_gettime@plt$' ours/merged-l.txt
}

@test "every command of the case with C++, CPUs, two events and kallsyms" {
	replay cxx-cpus-events
}

@test "foreign byte orders, word sizes and versions read alike, before and after opimport" {
	unpack_case c-plain
	tar --zstd -xf "$SHARED/oprofile/foreign-abi.tar.zst"
	opreport -dg archive:./a >native
	for abi in foreign-abi/*; do
		opreport -dg "archive:./$abi" | diff native -
		while read -r file; do
			opimport -f -a "$abi/var/lib/oprofile/abi" -o "$file" "$file"
			[[ $(uname -m) != x86_64 ]] || cmp "$file" "a/${file#"$abi"/}"
		done < <(find "$abi" -name 'CPU_CLK*')
		opreport -dg "archive:./$abi" | diff native -
	done
}

@test "folders, tarballs, oparchives and imports of one session agree" {
	unpack_case cxx-cpus-events
	local report=(opreport -lg -m cpu)
	"${report[@]}" archive:./a >wanted
	tar czf a.tgz a
	"$OPAR" import -o a.opar a.tgz
	oparchive -o carried archive:./a
	"$OPAR" export --format folded a >stacks
	rm -r a
	for place in a.tgz a.opar carried; do
		"${report[@]}" "archive:$place" | diff wanted -
		"$OPAR" export --format folded "$place" | diff stacks -
	done
	grep -q 'chacha_permute 99$' stacks

	run -1 opreport "archive:$SHARED/oprofile/cases/c-plain.tar.zst"
	contains "$output" "several sessions"
}

@test "specifications select, and one that matches nothing says what there is" {
	unpack_case c-callgraph-threads
	[[ $(rows archive:./a tid:20720,20721 -m tid lib-image:'*grind*') == $'241 mill\n241 libgrind.so' ]]
	[[ $(rows archive:./a -m all image:/srv/demo/mill image-exclude:'*.so,*tgid*,/no-*') == '160 mill' ]]
	[[ $(rows archive:./a -m all count:750000 unit-mask:0 tgid:20717 cpu:all libgrind.so) == '241 libgrind.so' ]]
	for word in cpu:0 tid:1 event:OTHER count:5 unit-mask:1 /no/such image:libgrind.so; do
		run -1 opreport archive:./a "$word"
		contains "$output" "event: CPU_CLK_UNHALTED (count 750000, unit mask 0); tgid: 20717; tid: 20717, 20720, 20721; cpu: not separated; image: /srv/demo/mill; lib-image: "
	done
	run -1 opreport -l archive:./a '{' '}' '{' session:old '}'
	contains "$output" "it holds: current"

	oparchive -o part -x archive:./a tid:20720
	[[ $(rows -l archive:part) == '38 stir' ]]
}

@test "opannotate writes copies that keep their line numbers, and mixes source with assembly" {
	unpack_case c-plain
	opannotate -s -d src -b /srv/demo -o out --exclude-file 'mill.*' archive:./a
	[[ $(sed -n 9p out/srv/demo/mix.h) == '   521 40.8948 :	return x ^ (x >> 29);' ]]
	[[ $(ls out/srv/demo) == $'grind.c\nmix.h' ]]
	run -0 opannotate -sa -i sift -d src --objdump-params '-M intel' archive:./a
	contains "$output" 'seed += seed % (i | 1);'
	contains "$output" 'rdi, rdx'
	run -0 opannotate -s archive:./a
	contains "$output" "the source /srv/demo/mix.h could not be found"
}
