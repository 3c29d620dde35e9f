load ../support/common
load ../support/phases

setup() {
	common_setup
	printf 'main;parse;read 3000\nmain;parse 1000\nmain;render;read 1000\nmain;render;draw 5000\n' >a.folded
}

# Usage: box FILE TOOLTIP ATTRIBUTE, for the first box whose tooltip starts so
box() {
	xmllint --xpath "string(//*[local-name()='g'][starts-with(*[1], '$2')]/*[2]/@$3)" "$1"
}

@test "widths are shares, the root is at the top, and the heaviest callee comes first" {
	opar export -f svg --title "A & B" a.folded >flame.svg
	[[ $(box flame.svg "all (10,000 samples, 100.00%)" width) == 1180.00 ]]
	[[ $(box flame.svg "parse (4,000 samples, 40.00%)" width) == 472.00 ]]
	[[ $(box flame.svg "draw (" x) == 10.00 && $(box flame.svg "parse (" x) == 718.00 ]]
	(($(box flame.svg "all (" y) < 100 && $(box flame.svg "render (" y) < $(box flame.svg "draw (" y)))
	grep -F ">A &amp; B<" flame.svg
}

@test "threads are merged, under the program, the date and a legend" {
	need_profiling
	build_phases gcc .
	record_phases run.opar . "30 20 10"
	opar export -f svg run.opar >flame.svg
	grep -E '>Flame graph · .*phases · 2[0-9]{3}-[0-9]{2}-[0-9]{2}' flame.svg
	grep -E 'class="legend".*>phases<' flame.svg
	grep -E 'class="legend".*>libc' flame.svg
	[[ $(box flame.svg "main (" width) && ! $(box flame.svg "phases (" width) ]]
}

@test "inverted, a function's samples come together above its callers" {
	opar export -f svg --inverted a.folded >flame.svg
	[[ $(box flame.svg "read (4,000 samples" width) == 472.00 ]]
	(($(box flame.svg "read (" y) < $(box flame.svg "parse (3,000" y)))
}

@test "differential: red grew, blue shrank, grey is noise, and what is gone is said" {
	printf 'main;parse;read 3010\nmain;parse 990\nmain;render;read 1000\nmain;render;draw 2000\nmain;old 3000\n' >old.folded
	opar export -f svg --baseline old.folded a.folded >grew.svg
	[[ $(box grew.svg "draw (5,000 samples, 50.00%; 20.00% before)" fill) == "#fa6e6e" ]]
	[[ $(box grew.svg "parse (" fill) == "#e2e5ea" ]]
	grep -F "30.0% of the baseline was in stacks that are gone" grew.svg
	opar export -f svg --baseline a.folded old.folded >shrank.svg
	[[ $(box shrank.svg "draw (" fill) == "#6e"??"fa" ]]
}

@test "differential: colours follow the work, where shares say otherwise" {
	printf 'main;%s\n' {a,b,c}' 1000' 'little 1000' 'much 1000' >old.folded
	printf 'main;%s\n' {a,b,c}' 1000' 'little 2000' 'much 15000' >new.folded
	opar export -f svg --baseline old.folded new.folded >flame.svg
	[[ $(box flame.svg "a (" fill) == "#e2e5ea" && $(box flame.svg "little (" fill) == "#fa"* ]]
	grep -F "3 functions that held steady" flame.svg
}

@test "hostile names stay text" {
	hostile_profile >hostile.folded
	opar export -f svg --names full --title $'<b>\033' hostile.folded >flame.svg
	[[ $(xmllint --xpath "count(//*[local-name()='script' or local-name()='img' or @onload])" flame.svg) == 0 ]]
	[[ $(box flame.svg "</script><script>window.hacked=1</script> (40" width) ]]
	[[ $(box flame.svg '\x1b[2J' width) ]]
}

@test "an empty selection gives a picture that says so" {
	opar export -f svg --focus nothing a.folded >flame.svg
	xmllint --noout flame.svg
	grep -F "There are no samples." flame.svg
}

@test "a hair-thin tower is cut off, and a wide one is not" {
	tower=$(seq -f 'f%g' -s ';' 200)
	printf 'main;%s 1\nmain 999\n' "$tower" >thin.folded
	printf 'main;%s 100\nmain 900\n' "$tower" >wide.folded
	opar export -f svg thin.folded >thin.svg
	opar export -f svg wide.folded >wide.svg
	[[ $(box thin.svg "f40 (" width) && ! $(box thin.svg "f60 (" width) ]]
	[[ $(box wide.svg "f200 (" width) == 118.00 ]]
}

@test "the page takes the same scope off a name as the picture does" {
	need_command node
	# Each is too long for the picture by its scope alone.
	printf "$(printf 'x%.0s' {1..200})%s\n" '::f' '::a<b::c>::g(d::e)' '.Class._private' '::run.1.cold' \
		'::operator()(int)' '::operator<<(a::b)' '::operator->()' '::{lambda(a::b)#1}::h' '.(*T).M[a.b]' \
		'::(anonymous namespace)::é' '.f.2' '::<impl a::B for c::D>::i' >names
	echo "$(paste -sd ';' names) 1" >names.folded
	opar export -f svg --names full names.folded >names.svg
	xmllint --xpath "//*[local-name()='g']/*[local-name()='text']/text()" names.svg |
		sed '1d; s/&lt;/</g; s/&gt;/>/g' >picture
	same "$(head -2 picture)" $'…f\n…g(d::e)'
	twin=$(sed -n '/^function withoutScope/,/^}/p' "$ROOT/viewer/page/views/flame.js")
	node --eval "$twin"'
		for (const name of process.argv[1].split("\n")) console.log(withoutScope(name));' "$(<names)" >page
	diff picture page
}
