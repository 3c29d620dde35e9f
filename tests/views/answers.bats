#!/usr/bin/env bats
# Short names, own code, and the findings that open a report.
load ../support/common

setup() {
	common_setup
	cat >cc.folded <<-'END'
		_start;main;update(int);std::map<int, long>::operator[](int const&);std::less<int>::operator()(int, int) const 60
		_start;main;update(int) 5
		_start;main;order(char*);std::sort<int*>(int*, int*);before(int, int) 20
		_start;main;order(char*);std::sort<char*>(char*, char*) 10
		_start;__libc_setup 5
	END
}

# The report's rows, with single spaces.
rows() {
	opar report "$@" | sed -n '/ Self /,$p' | tail -n +2 | tr -s ' ' | sed 's/^ //'
}

# Usage: on_screen COLUMNS ROWS COMMAND
on_screen() {
	script -qec "stty cols $1 rows $2; NO_COLOR=1 $3" /dev/null </dev/null | tr -d '\r'
}

@test "names are short on a terminal, and full in a pipe and for machines" {
	contains "$(on_screen 100 50 'opar report cc.folded')" 'std::map<…>::operator[]'
	contains "$(on_screen 100 50 'opar report --names full cc.folded')" 'update(int)'
	contains "$(on_screen 100 50 'opar export -f folded cc.folded')" 'update(int)'
	contains "$(opar export -f svg cc.folded)" 'std::map&lt;…&gt;::operator[]'
	contains "$(opar report cc.folded)" 'std::map<int, long>::operator[](int const&)'
	contains "$(opar export -f folded --names short cc.folded)" 'main;order;std::sort<char*> 10'
}

@test "a narrow terminal keeps the function's own name" {
	echo 'some::very::long::scope::of::many::nested::parts::Widget::draw(int) 1' >long.folded
	on_screen 50 50 'opar report long.folded' | grep '100.00%.* some::.*\.\.::draw$'
}

@test "a function is found by its name as shown" {
	samples() { opar export -f json "$@" cc.folded | jq '.events[0].samples'; }
	for option in --function --focus; do
		same "$(samples "$option" 'std::map<…>::operator[]')" 60
		same "$(samples "$option" 'std::map<int, long>::operator[](int const&)')" 60
		same "$(samples "$option" 'std::sort<char*>')" 10
		same "$(samples "$option" 'std::less<…>::operator()')" 60
	done
	same "$(samples --function 'std::sort<...>')" 30
	same "$(samples --ignore 'std::map<…>::operator[]')" 40
	contains "$(rows --callers 'std::map<…>::operator[]' cc.folded)" 'called by update(int)'
}

@test "a comparison matches by full names, whatever each side would shorten them to" {
	printf 'f(int) 500\nf(char) 500\n' >a.folded
	printf 'f(int) 500\n' >b.folded
	contains "$(on_screen 100 50 'opar diff cc.folded cc.folded')" 'std::map<…>::operator[]'
	opar diff -f json --own a.folded cc.folded | jq -e 'any(.events[0].functions[]; .name == "update(int)" and .self.after_samples == 65)'
	opar diff -f json --names short a.folded b.folded | jq -e '[.events[0].functions[] |
		[.name, .self.before_samples, .self.after_samples]] | sort == [["f(char)", 500, 0], ["f(int)", 500, 500]]'
}

@test "--own charges the innermost own frame, and keeps the total" {
	same "$(rows --own --names short cc.folded)" "65.00% 65.00% 65 update
20.00% 20.00% 20 before
10.00% 30.00% 10 order
5.00% 5.00% 5 [no own code]
0.00% 95.00% 0 main"
	contains "$(opar export -f folded --own cc.folded)" 'main;order(char*);before(int, int) 20'
	same "$(rows --own --focus less cc.folded | head -1)" '100.00% 100.00% 60 update(int)'
	same "$(rows --own=order --own=main cc.folded | head -1)" '65.00% 95.00% 65 main'
	contains "$(opar report --own=nothing cc.folded 2>&1)" 'no sample in own code'
}

@test "--own keeps the totals and the quality, in every format" {
	"$BUILD/tests/support/generate" script a.opar <<-'END'
		clock count /srv/app:/srv/a.c:main;/usr/lib/libc.so.6:malloc.c:malloc 7 7 0
		clock count /srv/app:/srv/a.c:main;/srv/app:/home/u/.cargo/registry/x.rs:parse 2 2 1
		clock count /usr/lib/ld.so:rtld.c:load 1 1 2
	END
	same "$(opar export -f folded --own a.opar | sort -k2 | grep -c -e '^main 9$' -e '^\[no own code\] 1$')" 2
	same "$(opar export -f json a.opar | jq -c '.events, .quality')" "$(opar export -f json --own a.opar | jq -c '.events, .quality')"
	contains "$(opar export -f folded --own=x.rs a.opar)" 'parse 2'
	for format in $(formats_of_any_event); do
		opar export -f "$format" --own -o "out.$format" a.opar
		[ -s "out.$format" ]
	done
	[ -s out.pprof ]
}

@test "findings open a terminal's report, and the table leaves them on the screen" {
	seq -f "main;minor%g 1" 30 >>cc.folded
	on_screen 100 24 'opar report cc.folded' >screen
	same "$(head -1 screen)" 'Hottest:  50.0% update, mostly in std::map<…>::operator[]'
	contains "$(cat screen)" 'Path:     50.0% main > update'
	contains "$(cat screen)" 'Next:     opar report cc.folded --callers update'
	between "$(wc -l <screen)" 15 23
	lacks "$(opar report cc.folded)" Hottest
}

@test "waiting time leads with the own function that waits, by total" {
	"$BUILD/tests/support/generate" script a.opar <<-'END'
		off-cpu nanoseconds /srv/app:a.c:main;/srv/app:a.c:fetch;/lib/libc.so:r.c:read;/lib/libc.so:s.c:schedule 1 3000000000 0
		off-cpu nanoseconds /srv/app:a.c:main;/srv/app:a.c:nap;/lib/libc.so:s.c:schedule 1 1000000000 3000
	END
	on_screen 100 40 'opar report a.opar' >screen
	head -1 screen | grep '^Waiting:  75.0% (3.00 s) fetch.* mostly in read'
	grep '100.00% *4.00 s  main' screen
	lacks "$(sed -n '/ Self /,$p' screen)" schedule
	lacks "$(cat screen)" ' 0 ns'
	contains "$(on_screen 100 40 'opar report --sort self a.opar')" schedule
}

@test "in a threaded C++ program, the findings and their next command lead to the line" {
	need_profiling
	need_command g++
	g++ -O1 -g -pthread -o server "$BATS_TEST_DIRNAME/server.cc"
	opar record --sources -o a.opar -- ./server
	line=$(grep -n '// hottest' "$BATS_TEST_DIRNAME/server.cc" | cut -d: -f1)
	opar report --findings --names short a.opar >screen
	head -1 screen | grep "^Hottest: .* count_words, .* at server.cc:$line"
	bash -c "$(sed -n 's/^Next: *//p' screen)" | grep -E '^ *[1-9][0-9]\.[0-9]+%.*// hottest'
	opar export -f json --own a.opar | jq -e '(.functions | map(.self[0]) | add) == .events[0].samples and
		all(.functions[]; .name | test("^(std::|malloc|_start)") | not)'
}

@test "Rust's methods without debuginfo are own if their type or their trait is" {
	printf 'app::main;%s 1\n' '<alloc::vec::Vec<T> as app::Shape>::area' \
		'<&std::path::Path as app::Shape>::area' '<&mut app::Disc as core::ops::Add>::add' \
		'<app::Disc>::new' '<&T as core::fmt::Display>::fmt' '<[u8]>::copy_within' \
		'<u64 as core::cmp::Ord>::cmp' '<alloc::vec::Vec<<u8 as app::Id>::Of> as core::ops::Drop>::drop' \
		'<alloc::vec::Vec<app::Disc>>::push' >rust.folded
	same "$(opar export -f folded --own rust.folded | sed 's/.*:://' | sort | xargs)" \
		'add 1 area 1 area 1 main 5 new 1'
}

@test "a marker is nobody's code, and takes no cost from its caller" {
	printf '%s\n' 'main;[missing frames];std::sort 5' 'main;[missing frames];work 3' \
		'[truncated];std::sort 2' 'main;[unnamed in libz.so.1] 1' >marked.folded
	same "$(opar export -f folded --own marked.folded | sort)" \
		$'[no own code] 2\nmain 6\nmain;work 3'
	"$BUILD/tests/support/generate" script a.opar <<-'END'
		clock count [javascript]:/srv/a.js:run;[javascript]:/srv/a.js:[Symbol.iterator] 1 1 0
		clock count [javascript]:/srv/a.js:run;[javascript]::[WebAssembly] 1 1 0
	END
	same "$(opar export -f folded --own a.opar | sort)" $'run 1\nrun;[Symbol.iterator] 1'
	opar export -f folded -o scripts.folded a.opar
	same "$(opar export -f folded --own scripts.folded | sort)" $'run 1\nrun;[Symbol.iterator] 1'
}

@test "stripped code is own if its file is" {
	need_profiling
	cat >app.c <<-'END'
		#include <stdlib.h>
		int main(void) { for (int i = 0; i < 10000000; i++) strtod("1.5", NULL); }
	END
	gcc -s -o app app.c
	opar record -e cpu-clock:u -o a.opar -- ./app
	between "$(stack_share a.opar '\[unnamed in app[^;]*$' --own)" 90 100
	lacks "$(opar export -f folded --own a.opar)" strtod
}

@test "Go's library is not own, wherever each program's was" {
	"$BUILD/tests/support/generate" script a.opar <<-'END'
		clock count /srv/a:runtime/proc.go:runtime.main;/srv/a:app/a.go:main.a;/srv/a:image/png/writer.go:png.filter 1 1 0
		clock count /srv/a:runtime/proc.go:runtime.main;/srv/a:app/a.go:main.a;/srv/a:path/path.go:path.Clean 1 1 0
		clock count /srv/b:/sdk/src/runtime/proc.go:runtime.main;/srv/b:/b.go:main.b;/srv/b:/sdk/src/fmt/print.go:fmt.Sprint 1 1 0
	END
	same "$(opar export -f folded --own a.opar | sort | xargs)" 'main.a 2 main.b 1'
}

@test "Go's library is not own, even where it is inlined" {
	need_profiling
	need_command go
	cat >main.go <<-'END'
		package main
		import "fmt"
		func main() { for i := 0; i < 3000000; i++ { _ = fmt.Sprint(i) } }
	END
	GOCACHE=$BUILD/go-cache GOTOOLCHAIN=local GOPROXY=off go build -o prog main.go
	opar record -o a.opar -- ./prog
	same "$(opar export -f json --own a.opar | jq -r '.functions[].name' | grep -vF '[no own code]')" main.main
}

@test "a narrow frame of a flame graph keeps the function's own name" {
	printf '%s\n' 'main;other 90' 'main;a_long_namespace::a_longer_class::lower_bound(int) 10' >narrow.folded
	contains "$(opar export -f svg narrow.folded)" '>…lower_bound<'
	printf '%s\n' 'main;BaseSelectorEventLoop._run_once 10' 'main;rest 90' >private.folded
	contains "$(opar export -f svg private.folded)" '>…_run_once<'
}

@test "a line that holds several functions has a row for each" {
	printf 'clock count app:a.cc:%s 0\n' 'first 60 60' 'second 40 40' |
		"$BUILD/tests/support/generate" script a.opar
	run -0 rows --by line a.opar
	[[ ${lines[0]} == 60.00%*first* && ${lines[1]} == 40.00%*second* ]]
}
