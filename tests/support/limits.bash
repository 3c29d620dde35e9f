# What the tests of limits share.
# shellcheck disable=SC2154 # bats sets $output
load ../support/common

# The sanitizers reserve terabytes of addresses.
capped() {
	[[ $SANITIZE ]] || ulimit -v "${MEMORY_KB:-800000}"
	ulimit -t "${CPU_SECONDS:-30}"
	"$@"
}

# Usage: refused MESSAGE [INPUT]
refused() {
	run -1 capped opar report "${2:-tree}"
	contains "$output" "$1"
}

# Usage: bytes COUNT [BYTE]
bytes() {
	head -c "$1" /dev/zero | tr '\0' "${2:-\\0}"
}
