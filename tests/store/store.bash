# What the store's tests share.
# shellcheck disable=SC2034 # the variables are for the files that load this one
load ../record/recording

NEW_YEAR=1577836800 # 2020-01-01T00:00:00Z
RECORD=("$OPAR" record -e cpu-clock:u --store store)

# Usage: generate START PIECES [unfinished]. Each has ten minutes, and 100 samples of /srv/spin.
generate() {
	"$BUILD/tests/store/generate_store" store "$FROZEN/v1/recording.opar" "$1" "$2" 100 "${@:3}"
}

# Usage: pieces [STATE]
pieces() {
	"$OPAR" info --pieces --json store |
		jq --arg state "${1-}" '[.pieces[] | select($state == "" or .state == $state)] | length'
}

# Usage: has_pieces STATE COUNT
has_pieces() {
	(($(pieces "$1") >= $2))
}

store_has_samples() {
	(($(samples store) > ${1-0}))
}

disk_use() {
	du -sB1 "$1" | cut -f1
}

build_mishaps() {
	gcc -shared -fPIC -o mishaps.so "$ROOT/tests/store/mishaps.c" -ldl
}

# Usage: variant NAME. A copy of prog with 100 KB of its own.
variant() {
	cat prog <(head -c 100K /dev/urandom) >"$1"
	chmod +x "$1"
}
