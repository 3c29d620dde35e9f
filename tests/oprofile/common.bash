# What the tests of OProfile's data and commands share.
# shellcheck disable=SC2034 # the variables are for the files that load this one

LEAF=CYCLES.1000.0.all.all.all

# Usage: unpack_case NAME
unpack_case() {
	need_shared
	tar --zstd -xf "$SHARED/oprofile/cases/$1.tar.zst" && cd "$1" || return
}

# Usage: sample_file PATH [NAME=VALUE | KEY:COUNT]...
sample_file() {
	python3 -I -S "$ROOT/tests/oprofile/sample_file.py" "$@"
}

# Usage: valid_xml FILE...
valid_xml() {
	xmllint --noout --schema "$ROOT/schemas/report.xsd" "$@" || return
	[[ ! -d $SHARED ]] || xmllint --noout --schema "$SHARED/oprofile/opreport.xsd" "$@"
}

# Usage: xpath EXPRESSION FILE
xpath() {
	xmllint --xpath "$1" "$2"
}

# Usage: symbol_at NAME ELF
symbol_at() {
	nm "$2" | awk -v name="$1" '$3 == name { print "0x" $1 }'
}

# Prints opreport's rows without headings, percentages or padding.
rows() (
	set -o pipefail
	opreport -n "$@" | sed -E 's/ +[0-9]+\.[0-9]+//g; s/[ \t]+/ /g; s/^ //'
)

# Usage: prints TEXT COMMAND...
# The command succeeds, and its output is TEXT, apart from padding. TEXT may not be empty.
prints() {
	local got
	got=$("${@:2}") || return
	got=$(sed -E 's/[ \t]+/ /g; s/^ //; s/ $//' <<<"$got")
	[[ $1 && $got == "$1" ]] || {
		printf 'wanted: %s\ngot: %s\n' "$1" "$got" >&2
		return 1
	}
}

# Usage: make_oparchive FOLDER BINARY...
# Moves the session there, and copies binaries of this folder, as OProfile's oparchive lays them out.
make_oparchive() {
	mkdir -p "$1/var/lib" "$1$PWD"
	mv oprofile_data "$1/var/lib/oprofile"
	cp -p "${@:2}" "$1$PWD"
}

# Builds ./prog, whose functions' addresses are their file offsets, and names its session's folders.
make_program() {
	printf 'int %s(int x) { return x + %s; }\n' hot 1 cold 2 main 3 >prog.c
	cc -g -pie -fPIE -o prog prog.c "$@"
	APP="oprofile_data/samples/current/{root}$PWD/prog/{dep}"
	OWN="$APP/{root}$PWD/prog"
	MTIME=mtime=$(stat -c %Y prog)
	HOT=$(symbol_at hot prog) COLD=$(symbol_at cold prog) MAIN=$(symbol_at main prog)
}
