#!/usr/bin/env bats
# Go programs: their stacks across the runtime's changes of stack, and their names when stripped.
load ../support/common

GOROUTINE='^[^;]*;runtime.goexit;runtime.main;main.main;main.repeat'
MARKED='^[^;]*;\[(truncated|unwind failed)\]'

# Usage: build OUTPUT [FLAG...]. This file's run with the other sampler waits, and finds it cached.
build() {
	GOCACHE=$BUILD/go-cache GOTOOLCHAIN=local GOPROXY=off GOFLAGS=-buildvcs=false CC=gcc \
		flock "$BUILD/go.lock" env -C "$BATS_TEST_DIRNAME/go" go build -o "$PWD/$1" "${@:2}" .
}

setup_file() {
	command -v go >/dev/null || return 0
	cd "$BATS_FILE_TMPDIR" || return
	CGO_ENABLED=0 build plain -ldflags='-s -w'
	CGO_ENABLED=1 build with_c
}

setup() {
	common_setup
	need_command go
	ln -s "$BATS_FILE_TMPDIR"/{plain,with_c} .
}

# Usage: record PROGRAM JOB...
record() {
	need_profiling
	record_whole_copies --sampler "$SAMPLER" -e cpu-clock:u -F 2000 -- "./$1" "${@:2}"
}

# Usage: nearly_all SOME STACK. Of the samples that match SOME, nearly all match STACK.
nearly_all() {
	opar export --format folded a.opar | some=$1 stack=$2 awk '
		{ count = $NF; sub(/ [^ ]*$/, "") }
		$0 ~ ENVIRON["some"] { all += count }
		$0 ~ ENVIRON["some"] && $0 !~ ENVIRON["stack"] { others += count; print count, $0 }
		END { exit !all || others > 2 + all / 20 }'
}

none() {
	same "$(stack_share a.opar "$1")" 0
}

# Usage: check_stacks PROGRAM
check_stacks() {
	record "$1" compute systemStack vdso deep collect fault signal
	nearly_all 'main.compute' "$GOROUTINE;(main.deep;.*|main.fault;.*)?main.compute"
	nearly_all 'runtime.callers.func1' \
		"$GOROUTINE;main.systemStack;runtime.Callers;runtime.callers;runtime.systemstack;runtime.callers.func1"
	nearly_all 'main.vdso|time.now' "$GOROUTINE;main.vdso"
	nearly_all 'runtime.gcBgMarkWorker.func2' \
		'^[^;]*;runtime.goexit;([^;]*wrap1;)?runtime.gcBgMarkWorker;runtime.systemstack;runtime.gcBgMarkWorker.func2'
	nearly_all 'runtime.gopanic' "$GOROUTINE;main.fault;main.read;runtime.sigpanic;"
	none 'runtime.newproc;runtime.systemstack;runtime.(callers|gcBg)'
	between "$(stack_share a.opar "$MARKED")" 0 3
	same "$(opar export --format folded a.opar | grep -m1 "runtime.goexit;.*main.deep;.*main.leaf" |
		grep -o main.descend | wc -l)" 111

	record "$1" signal signal yield
	nearly_all 'main.signal|runtime.sigtramp' "$GOROUTINE;main.signal|^[^;]*;runtime.(mcall|mstart);"
	between "$(stack_share a.opar "$GOROUTINE;main.signal;syscall.Tgkill;.*;runtime.sigtramp")" 0.3 100
	nearly_all 'runtime.gosched_m' '^[^;]*;runtime.mcall;runtime.gosched_m'
}

# Usage: check_lines PROGRAM
check_lines() {
	local line
	record "$1" compute compute
	run -0 opar report --by line a.opar
	line=$(grep -n 'the hot line' "$BATS_TEST_DIRNAME/go/plain.go" | cut -d: -f1)
	contains "$output" "plain.go:$line"
	between "$(stack_share a.opar "$GOROUTINE;main.compute;main.leaf;main.inlined$")" 10 100
}

# Usage: check_c PROGRAM
check_c() {
	local call='runtime.cgocall;runtime.asmcgocall'
	record "$1" toC toBareC andBack fromThread
	nearly_all ';spin$' "$GOROUTINE;main.toC;main._Cfunc_spin;$call;spin$"
	nearly_all ';spin_without' \
		"($GOROUTINE;main.toBareC;[^;]*;$call|$MARKED;runtime.asmcgocall);spin_without"
	nearly_all 'main.andBack.*main.inGo' \
		"(^[^;]*;runtime.goexit;.*;$call;(.*;)?call_back|$MARKED;.*;runtime.cgocall;.missing frames.);inGo;crosscall2;.*main.inGo"
	nearly_all 'main.inGo' "(main.andBack;.*|thread_main;call_back|$MARKED);inGo;crosscall2;.*main.inGo"
}

# Usage: check_names PROGRAM, which has DWARF
check_names() {
	need_command llvm-symbolizer
	strip -o stripped "$1"
	COUNT=3000 FUNCTIONS='(main|runtime|os|time|syscall|sync)\.' \
		"$ROOT/tests/symbols/oracle.py" agree "$1" binary=stripped
}

@test "a stripped goroutine is followed through the system stack, the vdso, signals and panics" {
	check_stacks plain
}

@test "a stripped program has lines and inlined calls" {
	check_lines plain
}

@test "calls to C and back are whole, or else marked" {
	check_c with_c
}

@test "a growing stack has its goroutine or a mark, and no false caller" {
	record plain grow
	nearly_all runtime.copystack \
		"(^[^;]*;runtime.goexit;.*|$MARKED|$MARKED;.*;.missing frames.);runtime.morestack;runtime.newstack;runtime.copystack"
	none 'runtime.(mstart|newproc).*runtime.morestack'
}

@test "with BPF, a goroutine is whole while its stack grows, and in C without frame pointers" {
	need_root
	[[ $SAMPLER != perf ]] || skip "is for the BPF sampler"
	opar record -o trial.opar --sampler bpf -- true 2>trial.err || skip "needs BPF"
	SAMPLER=bpf record with_c grow toBareC
	nearly_all runtime.copystack '^[^;]*;runtime.goexit;.*;runtime.morestack;runtime.newstack;'
	nearly_all ';spin_without' "$GOROUTINE;main.toBareC;[^;]*;runtime.cgocall;runtime.asmcgocall;spin_"
}

@test "Go's table names an externally linked program as its DWARF does" {
	check_names with_c
}

@test "a position-independent program, whose table is merged into another section" {
	need_patience
	local linker
	for linker in bfd lld; do
		need_command "ld.$linker"
		CGO_ENABLED=1 build pie -buildmode=pie -ldflags="-extldflags=-fuse-ld=$linker"
		check_names pie
		check_stacks stripped
	done
}

# Usage: check_release VERSION
check_release() {
	need_patience
	need_conda "go-$1" --no-deps "go=$1"
	local folder=$BUILD/go-$1
	export GOROOT=$folder/go PATH=$folder/go/bin:$PATH
	contains "$(go version)" "go$1"
	CGO_ENABLED=0 build bare -ldflags='-s -w'
	check_stacks bare
	check_lines bare
	CGO_ENABLED=1 build pie -buildmode=pie
	check_c pie
	check_names pie
	check_stacks stripped
}

@test "Go 1.18" {
	check_release 1.18
}

@test "Go 1.22" {
	check_release 1.22
}

@test "Go 1.26" {
	check_release 1.26
}
