# For the tests that profile tests/support/phases, whose split is known by construction.

# Usage: build_phases COMPILER FOLDER [FLAG...]
# Builds FOLDER/out/phases out of tree, from a copy of the sources in FOLDER/src.
build_phases() {
	mkdir -p "$2/out"
	cp -r "$ROOT/tests/support/phases" "$2/src"
	(cd "$2/out" && "$1" -O2 -g -pthread -D_GNU_SOURCE "${@:3}" -o phases ../src/phases.c)
}

# Usage: [EVENT=NAME] record_phases ARCHIVE FOLDER "PARSE RENDER STORE" [OPTION...]
record_phases() {
	# shellcheck disable=SC2086 # three numbers
	"$OPAR" record -o "$1" -e "${EVENT:-cpu-clock}" -F 4000 "${@:4}" -- "$2/out/phases" $3 2>/dev/null
}

# Writes a folded profile in which names try to become markup and terminal commands.
hostile_profile() {
	printf '%s\n' \
		'main;</script><script>window.hacked=1</script> 40' \
		'main;<!--<script>;<img src=x onerror="window.hacked=1"> 30' \
		'main;]]></title></text><svg onload="window.hacked=1">&lt 20' \
		$'main;\033[2J\033]0:title\a\xff 10' \
		'main;__proto__;constructor 5'
}
