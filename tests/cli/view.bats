#!/usr/bin/env bats
# opar view.
# shellcheck disable=SC2154 # run sets stderr
load ../support/common

setup() {
	common_setup
	unset BROWSER DISPLAY WAYLAND_DISPLAY
	cp "$FROZEN/v1/recording.opar" 'a b.opar'
	mkdir bin
	# shellcheck disable=SC2016 # for the stand-in to expand
	printf '#!/bin/sh\necho "${0##*/} $1" >opening && mv opening opened\n' >bin/xdg-open
	chmod +x bin/xdg-open
	cp bin/{xdg-open,chosen}
	PATH=$PWD/bin:$PATH
}

@test "the page is the export, in a private folder, and the desktop's browser gets it" {
	DISPLAY=:0 run -0 --separate-stderr opar view --title T --inverted 'a b.opar'
	[[ $output == "$XDG_CACHE_HOME"/opar-pages/a_b.opar-*.html && ! $stderr ]]
	opar export -f html --title T --inverted 'a b.opar' | cmp - "$output"
	same "$(stat -c %a "${output%/*}")" 700
	eventually test -e opened
	same "$(<opened)" "xdg-open $output"
}

@test "BROWSER and -o are heeded" {
	BROWSER=chosen run -0 opar view -o page.html - <'a b.opar'
	same "$output" "$PWD/page.html"
	eventually test -e opened
	same "$(<opened)" "chosen $PWD/page.html"
}

@test "without a browser it gives the path, and old pages go" {
	old=$(opar view 'a b.opar' 2>/dev/null) recent=$(opar view 'a b.opar' 2>/dev/null)
	touch -d '25 hours ago' "$old"
	BROWSER='chosen -x' run -0 --separate-stderr opar view 'a b.opar'
	contains "$stderr" "cannot start 'chosen -x'; BROWSER must name one program"
	run -0 --separate-stderr opar view 'a b.opar'
	contains "$stderr" "there is no browser here"
	[[ -s $output && -s $recent && ! -e $old && ! -e opened ]]
}

@test "a bad input opens nothing" {
	BROWSER=chosen run -1 --separate-stderr opar view absent.opar
	contains "$stderr" absent.opar
	[[ ! $output && ! $(ls cache/opar-pages) ]]
	run -2 opar view -o - 'a b.opar'
	contains "$output" "a browser needs a file"
}

@test "it has each option that the page heeds" {
	set -- --no-assembly --top 1 --source-dir . --source-map a=b --baseline 'a b.opar' 'a b.opar'
	run -0 --separate-stderr opar view "$@"
	opar export -f html "$@" | cmp - "$output"
	contains "$(opar export --help | tr -s ' \n' ' ')" "Show what changed since ARCHIVE (svg, html)"
}

@test "a bad input among others is passed over, with -o too" {
	BROWSER=chosen run -1 --separate-stderr opar view -o page.html 'a b.opar' absent.opar
	same "$output" "$PWD/page.html"
	eventually test -e opened
}
