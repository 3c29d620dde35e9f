# Java and JavaScript are named from the memory of a living process, so a recorder that is slow, as
# a sanitized one is, must not be outrun. With LINGER set, the programs here make the file
# `finished` after their work, and then wait for the end of their input.

# Usage: await_idle_worker SHELL. A worker that is behind runs, or waits for a CPU or the disk.
await_idle_worker() {
	eventually test -e finished || return
	local worker looks=0
	worker=$(pgrep -P "$(pgrep -P "$1" -x opar)" -x opar-worker) || return
	# Samples take up to a tenth of a second to reach it.
	while ((looks < 4)) && [[ -e /proc/$worker ]]; do
		sleep 0.05
		grep -q '^State:.S' "/proc/$worker/status" && looks=$((looks + 1)) || looks=0
	done
}

# Usage: record_lingering OPTION... -- COMMAND...
record_lingering() {
	local shell=$BASHPID
	rm -f finished
	LINGER=1 opar record -o a.opar "$@" < <(
		exec 3>&- 2>&-
		await_idle_worker "$shell"
	)
}
