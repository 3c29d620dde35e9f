#!/usr/bin/env bats
# The names of functions in assembly, Rust, Ada, D and OCaml.
load ../support/common

PROGRAMS=$ROOT/tests/symbols/programs

# Usage: names FILE PATTERN. The outermost function at each symbol that matches, in code order.
names() {
	nm -n "$1" | awk -v pattern="$2" '$2 ~ /[tTW]/ && $3 ~ pattern { print $1 }' >addresses
	read -r offset address < <(readelf -lW "$1" | awk '/LOAD.* R E / { print $2, $3 }')
	while read -r at; do printf '%x\n' $((0x$at - address + offset)); done <addresses |
		"$BUILD/tests/symbols/name_offsets" binary="$1" | awk -F'\t' '{ print $(NF - 4) }'
}

@test "labels are part of their function, and functions without a type are not" {
	[[ $(uname -m) == x86_64 ]] || skip "the assembly is x86-64's"
	gcc -shared -nostdlib -o lib.so "$PROGRAMS/labels.s"
	same "$(names lib.so . | uniq -c | xargs)" "2 with_rules 5 without_rules 1 helper 1 by_pointer"
}

@test "Rust's closures in one function are apart, with and without DWARF" {
	need_command rustc
	rustc -g -C prefer-dynamic -o prog "$PROGRAMS/closures.rs" 2>errors || skip "$(<errors)"
	same "$(names prog '^_(ZN8closures|R.*8closures)4main.*(closure|0)' | grep '^closures::main::' |
		LC_ALL=C sort | xargs)" \
		"closures::main::{closure#0} closures::main::{closure#1} closures::main::{closure#1}::{closure#0}"
	strip --strip-debug prog
	same "$(names prog 8closures4main | grep '^closures::main::' | sort -u | wc -l)" 3
}

@test "Ada's names are demangled, and those of C beside them are not" {
	need_command gnatmake
	echo 'package Shapes is procedure Grow (X : in out Integer); procedure Grow (X : in out Float);
		end Shapes;' >shapes.ads
	echo 'package body Shapes is procedure Grow (X : in out Integer) is begin X := X + 1; end;
		procedure Grow (X : in out Float) is begin X := X * 2.0; end; end Shapes;' >shapes.adb
	echo 'with Shapes; procedure Prog is X : Integer := 1; begin Shapes.Grow (X); end;' >prog.adb
	echo 'void plain__grow(void) {}' | gcc -xc -c -o plain.o -
	gnatmake -q -g prog -largs plain.o
	for _ in with without; do
		same "$(names prog '__grow|^_ada_' | LC_ALL=C sort | xargs)" \
			"plain__grow prog shapes.grow shapes.grow#2"
		strip --strip-debug prog
	done
}

@test "D's names are demangled" {
	need_command gdc
	echo 'module shapes; int grow(int x) { return x + 1; }' >shapes.d
	gdc -g -shared -fPIC -fno-druntime -o lib.so shapes.d
	for _ in with without; do
		same "$(names lib.so grow)" "shapes.grow(int)"
		strip --strip-debug lib.so
	done
}

@test "OCaml's names are demangled, and those of C that look like them are not" {
	need_command ocamlopt
	echo 'let grow x = x + 1 let (+!) a b = a * b + 1' >shapes.ml
	echo 'void camlPlain__grow_1(void) {}' | gcc -xc -c -o plain.o -
	ocamlopt -g -o prog shapes.ml plain.o
	same "$(names prog '^caml(Shapes|Plain).*grow_|Shapes.*2b' | sed 's/_[0-9]*$//' | LC_ALL=C sort | xargs)" \
		"Shapes.+! Shapes.grow camlPlain__grow"
}
