#!/usr/bin/env bats
# The rules of docs/internals/architecture.md.
load ../support/common

# Usage: includes_only FOLDER ALLOWED
includes_only() {
	[ -d "$ROOT/$1" ]
	run -1 grep -vE "#include \"(base|$2)" <(grep -rE '^#include "[a-z]+/' "$ROOT/$1" --include='*.[ch]')
}

@test "each folder includes only those below it" {
	includes_only base base
	includes_only archive/objects 'archive/objects|archive/[a-z_]+\.h'
	includes_only archive archive
	includes_only capture/convert 'archive|capture/convert'
	includes_only capture/live 'archive|capture'
	includes_only analyze 'archive|analyze'
	includes_only formats/in 'archive|capture/convert|formats/in|schemas'
	includes_only formats/out 'archive|analyze|formats/out|schemas'
}

@test "only cli/ prints or exits" {
	cd "$BUILD"
	objects=$(cd "$ROOT" && find base archive capture analyze formats -name '*.c' | sed 's/\.c$/.o/')
	# shellcheck disable=SC2086 # a list of files
	nm -uA $objects >"$BATS_TEST_TMPDIR/uses"
	grep -q ' U g_free$' "$BATS_TEST_TMPDIR/uses"
	run -1 grep -E ' U (exit|printf|puts|putchar|perror|stdout|stderr|g_print|g_printerr|error|errx?|warnx?)$' \
		"$BATS_TEST_TMPDIR/uses"
}

@test "no table hashes with a function that lacks a key" {
	cd "$BUILD"
	objects=$(cd "$ROOT" && find base archive capture analyze formats cli -name '*.c' | sed 's/\.c$/.o/')
	# shellcheck disable=SC2086 # a list of files
	nm -uA $objects >"$BATS_TEST_TMPDIR/uses"
	grep -q ' U hash_string$' "$BATS_TEST_TMPDIR/uses"
	# base/hash.h has what takes their place.
	run -1 grep -E ' U g_((str|string|bytes|int|int64|double)_hash|string_chunk_insert_const|intern_string|quark_from_string)$' \
		"$BATS_TEST_TMPDIR/uses"
}
