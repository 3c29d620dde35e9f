#!/usr/bin/env bats
# The rules of the architecture page.
load ../support/common

# Each folder, and patterns for the others that it may include. All may include base/ and base/os/.
arrows() {
	cat <<-'END'
		base
		base/os

		archive/code
		archive/model
		archive/elf                archive/model
		archive/container          archive/model archive/elf
		archive/store              archive/model archive/container
		archive/symbols            archive/model archive/elf archive/symbols/*
		archive/symbols/dwarf      archive/elf archive/symbols archive/symbols/tables
		archive/symbols/tables     archive/code archive/elf archive/symbols
		archive/locate             archive/model archive/elf archive/container archive/symbols

		capture/shared             archive/model
		capture/target             capture/shared
		capture/kernel
		capture/events             capture/target capture/kernel
		capture/counting           capture/target capture/events capture/samplers/perf
		capture/unwind             capture/shared archive/model archive/elf archive/code capture/unwind/code
		capture/unwind/code        capture/unwind archive/code
		capture/runtimes/jit       capture/shared archive/model capture/unwind
		capture/runtimes/python    capture/shared capture/unwind
		capture/runtimes/go        archive/elf capture/unwind
		capture/runtimes/v8        archive/elf capture/shared capture/unwind
		capture/runtimes/hotspot   capture/shared capture/unwind
		capture/convert            capture/shared archive/model capture/unwind capture/runtimes/* capture/convert/kernel capture/convert/waits
		capture/convert/waits      archive/model archive/elf archive/symbols capture/unwind capture/convert capture/convert/kernel
		capture/convert/kernel     capture/shared archive/elf capture/unwind
		capture/convert/perf       capture/shared capture/convert
		capture/samplers           capture/convert capture/record
		capture/samplers/bpf       capture/shared capture/record capture/kernel capture/target capture/unwind capture/runtimes/python capture/samplers/perf capture/record/supervisor
		capture/samplers/heap      archive/elf capture/kernel capture/target capture/convert capture/record capture/record/* capture/runtimes/python capture/samplers/bpf
		capture/samplers/heap/preload capture/samplers/heap capture/runtimes/python
		capture/samplers/perf      archive/model capture/kernel capture/target capture/events capture/unwind capture/convert* capture/samplers capture/record capture/record/supervisor capture/record/meter
		capture/samplers/timer     capture/kernel capture/target capture/events capture/convert capture/runtimes/python capture/samplers capture/record capture/record/supervisor
		capture/doctor             archive/elf archive/locate capture/kernel capture/target capture/runtimes/* capture/samplers capture/record*
		capture/record             archive/* capture/kernel capture/target capture/events capture/unwind capture/samplers/heap capture/record/*
		capture/record/meter       capture/target capture/samplers capture/record
		capture/record/supervisor  archive/* capture/kernel capture/target capture/convert capture/samplers capture/record capture/record/meter
		capture/record/worker      archive/* capture/kernel capture/target capture/shared capture/convert capture/convert/kernel capture/samplers capture/samplers/heap capture/record capture/record/worker/files
		capture/record/worker/files archive/* capture/kernel capture/target capture/shared capture/record
		capture/remote             archive/container capture/target capture/record capture/record/supervisor

		analyze/rewrite            archive/* analyze
		analyze                    archive/model archive/symbols analyze/events analyze/selection analyze/charging
		analyze/events             archive/model analyze
		analyze/names              archive/model archive/symbols analyze
		analyze/selection          archive/model analyze analyze/events
		analyze/charging           archive/model analyze analyze/events analyze/names
		analyze/tally              analyze
		analyze/quality            archive/model analyze
		analyze/views              archive/model analyze analyze/events analyze/names analyze/selection analyze/charging analyze/tally
		analyze/views/annotate     archive/* analyze analyze/tally analyze/views
		analyze/views/apps         archive/model archive/symbols analyze analyze/tally
		analyze/views/diff         archive/model analyze analyze/events analyze/names analyze/tally analyze/views
		analyze/metrics             archive/* analyze analyze/events analyze/charging analyze/views
		analyze/oprofile           archive/* analyze/views*

		formats/in                 archive/* formats/in/*
		formats/in/common          archive/* formats/in
		formats/in/gmon            archive/* formats/in/common
		formats/in/valgrind        formats/in/common
		formats/in/oprofile        archive/* formats/in formats/in/common capture/convert/kernel
		formats/in/sysprof         formats/in/common capture/convert/kernel
		formats/in/perf            archive/* formats/in/common capture/convert* capture/unwind* capture/shared capture/kernel

		formats/out/encoders
		formats/out                archive/* analyze analyze/events analyze/views* formats/out/*
		formats/out/text           archive/model analyze analyze/events analyze/charging analyze/quality analyze/views* formats/out formats/out/encoders
		formats/out/tables         analyze analyze/metrics analyze/tally analyze/quality analyze/views* formats/out formats/out/encoders
		formats/out/documents      archive/model analyze analyze/quality analyze/views* formats/out formats/out/encoders
		formats/out/viewers        archive/model analyze analyze/events analyze/charging analyze/tally analyze/quality analyze/views* formats/out formats/out/encoders formats/out/documents
		formats/out/oprofile       analyze* formats/out/encoders

		cli                        cli/*
		cli/common                 archive/* capture/* analyze* formats/*
		cli/commands               archive/* capture/* analyze* formats/* cli/common cli/top
		cli/top                    archive/* capture/* analyze* formats/* cli/common cli/commands
		cli/oprofile               archive/* capture/* analyze* formats/* cli/*
	END
}

# Leaves lists for the tests: `sources`, and `symbols`, with lines of SOURCE SYMBOL TYPE.
setup_file() {
	set -o pipefail
	(cd "$ROOT" && find base archive capture analyze formats cli -name '*.[ch]' -not -path '*/wasm/*') >"$BATS_FILE_TMPDIR/sources"
	cd "$BUILD" || return
	sed -n 's/\.c$/.o/p' "$BATS_FILE_TMPDIR/sources" | xargs nm -gAP |
		sed 's/\.o: /.c /' | cut -d ' ' -f 1-3 >"$BATS_FILE_TMPDIR/symbols"
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

@test "the table of arrows has an entry for each folder, and no other" {
	diff <(arrows | awk 'NF { print $1 }' | sort) <(xargs dirname <sources | sort -u)
}

@test "each folder includes only what its arrows allow, and uses each arrow" {
	(cd "$ROOT" && xargs grep -oP '^#\s*include "\K[^"]+/[^"]+') <sources >includes
	arrows | awk '
		function folder(path) { sub(/\/[^\/]*$/, "", path); return path }
		FILENAME == "-" {
			gsub(/\*/, ".*")
			for (i = 2; i <= NF; i++)
				drawn[$1 " " $i]
			from = $1
			gsub(/ +/, "|")
			allowed[from] = "^(base|base/os|schemas|" $0 ")$"
			next
		}
		folder($2) !~ allowed[folder($1)] { print $1, "includes", $2; faults++ }
		{ taken[folder($1) " " folder($2)] }
		END {
			for (arrow in drawn) {
				found = 0
				for (pair in taken)
					found += pair ~ "^" arrow "$"
				if (!found) { print "unused:", arrow; faults++ }
			}
			exit faults || FNR < 100
		}' - FS=: includes
}

@test "no source files call each other in a circle" {
	awk 'NR == FNR { if ($3 != "U") home[$2] = $1; next }
		$3 == "U" && $2 in home { print $1, home[$2] }' symbols symbols >calls
	grep -q '^cli/main.c cli/' calls
	tsort calls >order
}

@test "only cli/ prints or exits" {
	local ways='exit|(__)?v?printf(_chk)?|puts|putchar|perror|stdout|stderr|g_print|g_printerr|error|errx?|warnx?'
	grep -E " ($ways) U$" symbols >users
	run -1 grep -v ^cli/ users
}

@test "no table hashes with a function that lacks a key" {
	grep -q ' hash_string U$' symbols
	# base/hash.h has what takes their place.
	run -1 grep -E ' g_((str|string|bytes|int|int64|double)_hash|string_chunk_insert_const|intern_string|quark_from_string) U$' symbols
}
