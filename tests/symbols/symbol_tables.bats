#!/usr/bin/env bats
# Names where there is no DWARF: symbol tables, MiniDebugInfo and the PLT.
load ../support/common
load layouts

@test "clones and cold parts go under their function, with or without DWARF" {
	build gcc -O3
	contains "$(nm prog)" grind.constprop.0.cold
	for _ in with without; do
		run oracle names prog
		has_chain grind
		lacks "$output" .
		strip --strip-debug prog
	done
}

@test "MiniDebugInfo" {
	build gcc
	split_off_debug_file
	strip --strip-debug prog.debug
	xz prog.debug
	objcopy --add-section .gnu_debugdata=prog.debug.xz prog
	run oracle names whole binary=prog
	has_chain grind
}

@test "a stripped function does not get its neighbour's name" {
	build gcc -rdynamic
	strip -o stripped prog
	strip --strip-all -K frame_dummy -K churn -o partly prog
	oracle answers prog | cut -f1 >wanted
	for file in stripped partly; do
		oracle answers prog binary=$file | cut -f1 | paste - wanted >both
		grep -q $'^churn\tchurn' both
		grep -q $'^\tgrind' both
		awk -F'\t' '$1 != "" && $1 != $2 { print; exit 1 }' both
	done
}

@test "without section headers, exported functions keep their names" {
	for flags in -Wl,--hash-style={gnu,sysv} ${SLOW:+-fuse-ld=lld}; do
		build gcc -rdynamic "$flags"
		strip -o stripped prog
		llvm-objcopy --strip-sections prog headless
		oracle answers prog binary=headless >got
		grep -q ^churn got
		oracle answers prog binary=stripped | cmp - got
	done
}

@test "static functions of one name are told apart by their files, even without DWARF" {
	echo 'static void same(void) {} void other(void) { same(); }' >one.c
	echo 'static void same(void) {} int main(void) { same(); }' >two.c
	gcc -o prog one.c two.c
	[[ $(oracle answers prog | grep ^same | cut -f5 | sort -u | xargs) == "one.c two.c" ]]
}

# Usage: homes_of NAME. Prints the files that the functions of that name in prog are shown with.
homes_of() {
	oracle answers prog | awk -F'\t' -v name="$1" '$2 == name { print $5 }' | sort -u | paste -sd ,
}

@test "and also if those files have one name, were merged by LTO, or lost their symbols" {
	mkdir a b
	same='static __attribute__((noipa)) int same(int n) { return n * FACTOR; }'
	echo "${same/FACTOR/3} int other(int n) { return same(n); }" >a/util.c
	echo "${same/FACTOR/5} int other(int); int main(int n, char **) { return same(n) + other(n); }" >b/util.c
	gcc -O2 -o prog {a,b}/util.c
	[[ $(homes_of same) == "util.c #1,util.c #2" ]]
	objcopy --strip-symbol=util.c prog
	[[ $(homes_of same) == *,* ]]
	for partition in one 1to1; do
		gcc -O2 -flto -flto-partition=$partition -o prog {a,b}/util.c
		[[ $(homes_of same) == "#1,#2" ]]
	done
	gcc -O2 -g -flto -o prog {a,b}/util.c
	[[ $(homes_of same) == "$PWD/a/util.c,$PWD/b/util.c" ]]
}

@test "PLT stubs" {
	for flags in -fuse-ld={bfd,lld} -Wl,-z,ibtplt ${SLOW:+-fuse-ld=gold -no-pie}; do
		build gcc "$flags"
		oracle stubs prog
	done
	for target in i686-linux-gnu aarch64-linux-gnu; do
		build_for $target
		OBJDUMP=llvm-objdump oracle stubs prog
	done
}

@test "without DWARF, a static function is told apart from a global one of its name" {
	echo 'static void same(void) {} void other(void) { same(); }' >one.c
	cat >two.c <<-'END'
		static void part(void) __asm__("same.cold");
		static void part(void) {}
		void same(void) { part(); }
		int main(void) { same(); }
	END
	gcc -o prog one.c two.c
	[[ $(oracle answers prog | awk -F'\t' '$2 == "same" { print $1 ":" $5 }' | sort -u | xargs) == \
		"same.cold: same: same:one.c" ]]
}
