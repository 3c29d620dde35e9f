# What the tests share that build the programs in layouts/ and ask oracle.py about them.

SOURCES=$ROOT/tests/symbols/layouts

oracle() {
	"$ROOT/tests/symbols/oracle.py" "$@"
}

setup() {
	common_setup
	need_command llvm-symbolizer
}

# Usage: build COMPILER [FLAG...]
build() {
	"$1" -O2 -g -o prog "${@:2}" "$SOURCES/main.c" "$SOURCES/churn.c"
}

# Usage: build_for TARGET [FLAG...]. Makes a library, which needs none of the target's files.
build_for() {
	build clang --target="$1" -shared -fPIC -nostdlib -fuse-ld=lld "${@:2}"
}

# Usage: has_chain CHAIN. Looks for a whole line in the output of `oracle names`.
# shellcheck disable=SC2154 # run sets it
has_chain() {
	contains $'\n'"$output"$'\n' $'\n'"$1"$'\n'
}

split_off_debug_file() {
	cp prog whole
	objcopy --only-keep-debug prog prog.debug
	objcopy --strip-all --add-gnu-debuglink=prog.debug prog
}
