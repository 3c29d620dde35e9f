#!/usr/bin/env bats
# The module writes what the native program does, byte for byte.
# shellcheck disable=SC2094 # the archive is only read
load viewer

setup_file() {
	can_profile || return 0
	cd "$BATS_FILE_TMPDIR" || return
	g++ -O2 -g -o server -x c++ - <<-'END'
		#include <map>
		#include <string>
		int main() {
			std::map<std::string, long> counts;
			for (long i = 0; i < 1500000; i++)
				counts[std::to_string(i * 7919 % 5000)]++;
			return counts.empty();
		}
	END
	opar record -o fresh.opar --sources -- sh -c './server; python3 -c "sum(range(3 * 10**6))"'
}

# Usage: exports_agree ARCHIVE
exports_agree() {
	local format formats
	formats=$(formats_of_any_event)
	contains "$formats" html
	for format in $formats; do
		both_succeed opar export --format "$format" "$1"
		[[ -s out1 ]]
	done
	both_exit 1 opar export --format massif "$1"
}

@test "every export of the frozen archives" {
	for archive in "$FROZEN"/*/*.opar; do exports_agree "$archive"; done
}

@test "every export of a fresh recording, and what the other commands say of it" {
	need_profiling
	cp "$BATS_FILE_TMPDIR/fresh.opar" .
	exports_agree fresh.opar
	both_succeed opar annotate --assembly fresh.opar
	grep -q $'mov\\|ldr' out1
	both_succeed opar report --by line fresh.opar
	both_succeed opar diff fresh.opar fresh.opar
	both_succeed opar info --json fresh.opar
	both_succeed opreport -l -g archive:fresh.opar
	both_succeed opannotate -a archive:fresh.opar
}

@test "a comparison's intervals agree to the last digit" {
	for i in {1..50}; do echo "main;f$i $((i * i * 37))"; done >a.folded
	for i in {1..50}; do echo "main;f$i $((i * 911))"; done >b.folded
	both_succeed opar diff --format json a.folded b.folded
	jq -e '.events[0].overall | .low < .change' out1
	both_succeed opar export --format html --baseline a.folded b.folded
}

@test "a worker's Blobs give the same page, read in parts and with progress" {
	need_profiling
	cp "$BATS_FILE_TMPDIR/fresh.opar" .
	in_memory "$BUILD/viewer/opar.wasm" fresh.opar -- opar export -f html fresh.opar >page.html
	"$NATIVE/opar" export -f html fresh.opar | cmp - page.html
	jq -e '.reads != [] and (.reads | max) <= 1048576 and any(.progress[]; .[0] == "naming addresses")' log.json
	gzip fresh.opar
	in_memory "$BUILD/viewer/opar.wasm" fresh.opar.gz -- opar export -f folded fresh.opar.gz >folded
	"$NATIVE/opar" export -f folded fresh.opar.gz | cmp - folded
}

@test "damaged DWARF reads as natively, and a crash in it costs no other object's lines" {
	need_command clang
	need_profiling
	make_crash
	objcopy --remove-section .note.gnu.build-id "$BATS_FILE_TMPDIR/server" prog
	cp prog healthy
	python3 "$ROOT/tests/viewer/damage_dwarf.py" prog 24
	start=$(section_offset .text)
	mapfile -t offsets < <(seq "$start" 7 $((start + 1500)) | xargs printf '%x\n')
	for program in healthy damaged-*; do
		"$BUILD/tests/annotate/sample_offsets" "$program.opar" "$program" "${offsets[@]}"
	done
	"$NATIVE/opar" merge -o all.opar crash.opar damaged-*.opar healthy.opar
	both_succeed opar report --by object,line damaged-*.opar
	contains "$(<errors1)" DWARF

	rows() { awk '/%/ && $2 ~ /^[0-9]/ { print $1, $2, $3 }' | sort; }
	"$NATIVE/opar" report --by line healthy.opar | rows >alone
	grep -q 'stl_tree.h:[0-9]' alone
	opar report --by line --object healthy all.opar | rows | diff - alone
	opar report --no-cache --object prog all.opar 2>errors | grep -w work
	grep 'prog.*the sandbox' errors
}

@test "help and mistakes are worded alike" {
	both_succeed opar --help
	commands=$(sed -n '/^Commands:/,/^$/s/^  \([a-z]*\).*/\1/p' out0)
	contains "$commands" report
	for command in $commands; do
		[[ $command == top || $command == metrics ]] || both_succeed opar "$command" --help
	done
	both_succeed opreport --help
	both_exit 2 opar report --nonsense
	both_exit 2 opar record --sampler nonsense
	both_exit 1 opar report absent.opar
	head -c 3000 "$FROZEN/v1/recording.opar" >cut.opar
	both_exit 1 opar verify cut.opar
}
