# The OProfile-compatible XML: always valid, complete, and of the shape that Eclipse needs.
load ../support/common
load ../oprofile/common

SYMBOL_COUNTS='sum(/profile/binary/symbol/count | /profile/binary/module/symbol/count)'

# Usage: suits_eclipse FILE
suits_eclipse() {
	valid_xml "$1"
	[[ $(xpath 'boolean(/profile/binary[1]/count) and boolean(//detailtable)' "$1") == true ]]
	[[ $(xpath 'count(//module[not(count)] | //symbol[not(count) or not(@idref = //symboldetails/@id)])' "$1") == 0 ]]
}

@test "archives with hostile names and many events give valid XML" {
	for seed in 1 2 3 4; do
		"$BUILD/tests/support/generate" random $seed 200 random.opar
		"$OPAR" export --format xml random.opar >$seed-export.xml
		opreport -Xcg archive:random.opar >$seed-calls.xml
		opreport -Xdg -m lib archive:random.opar >$seed-details.xml
	done
	valid_xml ./*.xml
}

@test "stacks with no thread and no object lose no sample" {
	printf 'main;a<b>&"c 5\nmain;\xff\x1b 2\nmain 1\n' >in.folded
	"$OPAR" export --format xml in.folded >out.xml
	suits_eclipse out.xml
	[[ $(xpath "$SYMBOL_COUNTS" out.xml) == 8 && $(xpath 'sum(//detaildata/count)' out.xml) == 8 ]]
	[[ $(xpath 'count(//symboldata[starts-with(@name, "a<b>&")])' out.xml) == 1 ]]
}

@test "only library samples, an odd event name, and no samples at all" {
	make_program
	sample_file "$APP/{root}/lib/gone--so/1st event:u.5.0.all.all.all" 16:3
	run -0 --separate-stderr opreport --session-dir=oprofile_data -Xdg event:_1st_event_u
	# shellcheck disable=SC2154 # set by run
	[[ -z $stderr ]]
	echo "$output" >library.xml
	suits_eclipse library.xml
	contains "$output" "<!-- warning: no binary for /lib/gone- -so"
	[[ $(xpath 'concat(//binary/@name, " ", //binary/count, " ", //module/count)' library.xml) == "$PWD/prog 0 3" ]]

	"$OPAR" export --format xml --process none oprofile_data >export.xml
	opreport -Xd -i none >filtered.xml
	suits_eclipse export.xml
	suits_eclipse filtered.xml
	[[ $(xpath 'sum(//count)' export.xml) == 0 ]]
}

@test "the profiled program is the first binary, though its child is heavier" {
	need_profiling
	cat >spin.c <<-'END'
		#include <stdlib.h>
		#include <time.h>
		__attribute__((noinline)) void spin(long length)
		{
			for (clock_t start = clock(); clock() - start < length;)
				for (volatile int i = 0; i < 100000; i++);
		}
		int main(int argc, char **argv)
		{
			spin(argc > 1 ? 200000 : 50000);
			return argc > 1 ? 0 : system("./child heavy");
		}
	END
	cc -g -o parent spin.c
	cp parent child
	operf --callgraph --events=cpu-clock:1000000 ./parent
	run -0 --separate-stderr opreport --session-dir=oprofile_data -Xdg event:cpu-clock
	[[ -z $stderr ]]
	echo "$output" >eclipse.xml
	suits_eclipse eclipse.xml
	"$OPAR" export --format xml oprofile_data >export.xml
	suits_eclipse export.xml
	local samples
	samples=$(stack_sum oprofile_data .)
	for file in eclipse.xml export.xml; do
		[[ $(xpath 'string(//binary[1]/@name)' $file) == "$PWD/parent" ]]
		same "$(xpath "$SYMBOL_COUNTS" $file)" "$samples"
	done
	[[ $(rows -c image:parent) =~ parent\ main$'\n'[0-9]+\ parent\ spin$'\n' ]]

	need_command gprof
	"$OPAR" export --format gmon -o gmon.out oprofile_data
	run -0 gprof -b -p parent gmon.out
	contains "$output" "Each sample counts as 0.001 seconds"
	# gprof rounds to hundredths of a second.
	samples=$(stack_sum oprofile_data '^parent;.*;spin$')
	between "$(awk '$NF == "spin" { print 1000 * $3 }' <<<"$output")" $((samples - 5)) $((samples + 5))
}
