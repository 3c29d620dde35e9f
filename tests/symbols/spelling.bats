#!/usr/bin/env bats
# How the functions of C++, Rust, Go and Fortran are spelt.
load ../support/common
load layouts

@test "C++ names are qualified, and the same inlined or not" {
	box="geometry::Box<unsigned int>"
	hidden="geometry::(anonymous namespace)::Hidden::both_ways(unsigned int)"
	for compiler in g++ clang++; do
		$compiler -O2 -g -o prog "$SOURCES/shapes.cpp"
		oracle agree prog
		run oracle names prog
		has_chain "$box::volume() const;$box::area() const"
		has_chain "$hidden"
		has_chain "geometry::internal(unsigned int);$hidden"
		[[ $(grep -c '^geometry::internal(.*::operator()(unsigned int) const$' <<<"$output") == 2 ]]
	done
	for compiler in g++ clang++; do
		$compiler -O2 -g1 -o prog "$SOURCES/shapes.cpp"
		contains "$(oracle names prog)" "geometry::internal(unsigned int);both_ways"
	done
}

@test "C++ overloads are spelt as c++filt spells them, from DWARF or symbols" {
	for command in g++ "g++ -fdebug-types-section" clang++ ${SLOW:+"g++ -flto"}; do
		$command -g -o prog "$SOURCES/overloads.cpp"
		nm prog | sed -En 's/.* [tTW] (_Z.*|main|plain)$/\1/p' | c++filt | sed 's/^void //' | sort -u >wanted
		oracle names prog | grep -v ^_ | sort | diff wanted -
	done
	strip --strip-debug prog
	oracle names prog | grep -v ^_ | sort | diff wanted -
}

@test "Rust, in both manglings" {
	need_command rustc
	rustc -O -g -C prefer-dynamic -o prog "$SOURCES/shapes.rs"
	oracle agree prog
	run oracle names prog
	grep -Eq '^<?shapes::geometry::Square>?::volume;<?shapes::geometry::Square>?::area(;|$)' <<<"$output"
	rustc -O -C prefer-dynamic -C symbol-mangling-version=v0 -o prog "$SOURCES/shapes.rs"
	run oracle names prog
	has_chain "<shapes::geometry::Square>::volume"
}

@test "Go" {
	need_command go
	GOCACHE=$BUILD/go-cache go build -o prog "$SOURCES/shapes.go"
	oracle agree prog
	COUNT=20000 run oracle names prog
	has_chain "main.cold;main.(*square).area"
	strip -o stripped prog
	COUNT=20000 run oracle names prog binary=stripped
	has_chain main.cold
}

@test "Fortran" {
	need_command gfortran
	gfortran -O2 -g -o prog "$SOURCES/shapes.f90"
	oracle agree prog
	run oracle names prog
	has_chain "geometry::volume;geometry::volume::area"
}

@test "gcc's coroutines and OpenMP regions are named after their functions" {
	cat >a.cc <<-'END'
		#include <coroutine>
		using Pause = std::suspend_always;
		struct Task { struct promise_type {
		Task get_return_object() { return {}; }
		Pause initial_suspend() { return {}; }
		Pause final_suspend() noexcept { return {}; }
		void return_void() {}
		void unhandled_exception() {}
		}; };
		Task step(int) { co_await Pause{}; }
		Task step(long) { co_await Pause{}; }
		void spread(int *to) {
		#pragma omp parallel
		*to = 1;
		}
		int main() {
		#pragma omp parallel
		step(0);
		}
	END
	g++ -std=c++20 -fopenmp -g -o prog a.cc
	run oracle names prog
	has_chain "spread(int*) [clone ._omp_fn.0]"
	has_chain "main._omp_fn.0"
	has_chain "step(step(int)::_Z4stepi.Frame*)"
	has_chain "step(step(long)::_Z4stepl.Frame*)"
}
