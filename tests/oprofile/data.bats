# Made-up OProfile sessions: the kinds of image that the real ones lack, and bad input.
load ../support/common
load common

setup() {
	common_setup
	make_program
}

@test "every layout of the header is read, and equal keys add up" {
	local cpu=0
	for layout in lp64 i386 old-lp64 old-i386 old-i386-time32; do
		for order in '<' '>'; do
			sample_file "$OWN/CYCLES.1000.0.all.all.$((cpu++))" layout=$layout "order=$order" "$MTIME" "$HOT:3" "$HOT:4" "$COLD:1"
		done
	done
	run -0 rows -l -m cpu
	[[ $output == $'70 hot\n10 cold' ]]
	contains "$(opreport -m cpu)" "CPU: Intel skylake, speed 2000.5 MHz"
}

@test "a cut, foreign or misnamed file is named and skipped" {
	sample_file "$OWN/$LEAF" "$MTIME" "$HOT:5"
	head -c 120 "$OWN/$LEAF" >"$OWN/CUT.1.0.all.all.all"
	echo text >"$OWN/TEXT.1.0.all.all.all"
	printf 'DAE\n\x11\0\0\0' >"$OWN/OLD.1.0.all.all.all"
	mkfifo "$OWN/PIPE.1.0.all.all.all"
	touch "$OWN/EMPTY.1.0.all.all.all" "$OWN/notes"
	run -0 --separate-stderr rows -l
	[[ $output == '5 hot' ]]
	for reason in 'CUT.1.0.all.all.all is skipped: it is cut' 'not an OProfile sample file' 'version 0x11' \
		'PIPE.1.0.all.all.all is skipped' 'it is empty' 'notes is skipped'; do
		# shellcheck disable=SC2154 # set by run
		contains "$stderr" "$reason"
	done
	rm "$OWN/$LEAF"
	run -1 opreport
	contains "$output" "none of its sample files can be read"
}

@test "a cut tarball gives its whole files" {
	sample_file "$OWN/$LEAF" "$MTIME" "$HOT:5"
	tar cf whole.tar "$OWN/$LEAF" prog
	head -c 9000 whole.tar >cut.tar
	run -0 "$OPAR" export --format folded cut.tar
	contains "$output" "cut.tar is cut"
	contains "$output" "prog;hot 5"
}

@test "a changed binary is flagged, and used only on the user's word" {
	sample_file "$OWN/$LEAF" mtime=1000 "$HOT:5"
	run -0 rows -l
	contains "$output" "$PWD/prog has changed"
	lacks "$output" hot
	for word in --root=/ "--image-path=$PWD"; do
		run -0 rows -l "$word"
		contains "$output" "does not match that of its samples"
		contains "$output" "5 hot"
	done
}

@test "a modification time of 0 vouches for no file" {
	touch -d @0 prog
	sample_file "$OWN/$LEAF" mtime=0 "$HOT:5"
	[[ $(rows -l) == "5 $PWD/prog" ]]
}

@test "an oparchive uses its own binaries and debug links, and none of this machine's" {
	objcopy --only-keep-debug prog prog.debug
	objcopy -p --strip-all --add-gnu-debuglink=prog.debug prog
	sample_file "$OWN/$LEAF" "$MTIME" "$HOT:5"
	mkdir -p a/var/lib "a$PWD/.debug"
	mv oprofile_data a/var/lib/oprofile
	[[ $(rows -l archive:a) == "5 $PWD/prog" ]]
	mv prog "a$PWD" && mv prog.debug "a$PWD/.debug"
	[[ $(rows -lg archive:a) == '5 prog.c:1 hot' ]]
}

@test "the kernel is named from the archived kallsyms, never from this machine's" {
	sample_file "$APP/{root}/proc/kallsyms/$LEAF" kernel=1 0x110:7 0x1000:2
	[[ $(rows -l --root=/) == '9 kallsyms /proc/kallsyms' ]]
	mkdir -p root/proc
	printf 'ffffffff8100%s\n' '0000 T _stext' '0100 t made_up' '0200 T _etext' >root/proc/kallsyms
	[[ $(rows -l --root=root) == $'7 kallsyms made_up\n2 kallsyms /proc/kallsyms' ]]
	# As `nm -S` lists it, and out of order.
	printf 'ffffffff8100%s\n' '0200 T _etext' '0000 T _stext' '0100 00000020 t sized' >root/proc/kallsyms
	[[ $(rows -l --root=root) == $'7 kallsyms sized\n2 kallsyms /proc/kallsyms' ]]
	# On arm64 a module's PLT follows its last function.
	printf 'ffff80000100%b\n' '0000 T _stext' '0100 t first\t[disk]' '0200 t last\t[disk]' \
		>root/proc/kallsyms
	[[ $(rows -l --root=root) == $'7 kallsyms first\n2 kallsyms /proc/kallsyms' ]]
}

@test "modules and a vmlinux count from the start of their text" {
	mkdir modules
	cc -g -c -o modules/my-driver.ko prog.c
	echo 'int _stext(void) { return 0; }' | cat - prog.c >kernel.c
	cc -g -nostdlib -static -no-pie -Wl,-e,main,-Ttext=0x1000000 -o vmlinux kernel.c
	sample_file "$APP/{kern}/my_driver/$LEAF" kernel=1 "$(symbol_at cold modules/my-driver.ko):4"
	sample_file "$APP/{root}$PWD/vmlinux/$LEAF" kernel=1 "mtime=$(stat -c %Y vmlinux)" "$(($(symbol_at main vmlinux) - 0x1000000)):6"
	[[ $(rows -l) == $'6 vmlinux main\n4 my_driver /my_driver' ]]
	[[ $(rows -lg -p modules) == $'6 kernel.c:4 vmlinux main\n4 prog.c:2 my_driver cold' ]]
	contains "$(rows -lw)" "$(printf %08x "$(symbol_at main vmlinux)") 6 vmlinux main"
}

@test "a .jo file names anonymous memory, and only where it has code" {
	local anon="$APP/{anon:anon}"
	sample_file "$anon/77.0x7f0000000000.0x7f0000001fff/$LEAF" 0x1004:9 0x1024:3 0x1040:1
	[[ $(rows -m lib) == '13 anon (tgid:77 range:0x7f0000000000-0x7f0000001fff)' ]]
	printf '"LMain;run()V": .zero 32\nnext: .zero 32\n' | as -o jit.o
	objcopy --change-section-address .text=0x7f0000001000 jit.o "$anon/77.jo"
	[[ $(rows -l) == $'9 77.jo void Main.run()\n3 77.jo next\n1 77.jo 77.jo' ]]
	# A second region of the same code shares its addresses.
	sample_file "$anon/77.0x7f0000001000.0x7f0000001fff/$LEAF" 0x4:2
	[[ $(rows -d | head -2 | cut -d' ' -f2 | xargs) == '11 11' ]]
}

@test "unit masks, processes and applications get their own columns" {
	sample_file "$OWN/CYCLES.1000.1.all.all.all" "$MTIME" "$HOT:5"
	sample_file "$OWN/CYCLES.1000.2.all.all.all" "$MTIME" "$HOT:7"
	[[ $(rows -l) == '5 7 hot' && $(rows -l -m unitmask) == '12 hot' && $(rows -l unit-mask:2) == '7 hot' ]]
	sample_file "oprofile_data/samples/old/{root}/bin/one/{dep}/{root}$PWD/prog/CYCLES.1000.1.10.10.all" "$MTIME" "$HOT:2"
	sample_file "oprofile_data/samples/old/{root}/bin/two/{dep}/{root}$PWD/prog/CYCLES.1000.1.20.20.all" "$MTIME" "$HOT:1"
	[[ $(rows -l session:old) == $'2 0 0 prog one hot\n0 0 1 prog two hot' ]]
	[[ $(rows -l -m all session:old,current) == '15 hot' ]]
	[[ $(rows -l -m all session:./oprofile_data/samples/old) == '3 hot' ]]
	[[ $(rows -l -m all session:old,current session-exclude:old) == '12 hot' ]]
}

@test "gprof reads the arcs, and no bin saturates" {
	need_command gprof
	sample_file "$OWN/$LEAF" "$MTIME" "$HOT:3000000" "$((COLD - 1)):1000000" "$COLD:1000000"
	sample_file "$OWN/{cg}/{root}$PWD/prog/$LEAF" "$MTIME" "$(((MAIN + 4) << 32 | HOT)):42"
	run -0 opgprof
	contains "$output" "each count stands for 1e2 samples"
	"$OPAR" export --format gmon oprofile_data | cmp gmon.out -
	run -0 gprof -b -p prog
	[[ $output =~ 80\.00\ +40000\.00\ +40000\.00\ +42\ .*hot.*20\.00\ .*cold ]]
}

@test "gmon has the word size and byte order of its binary" {
	need_command gprof
	[[ $(uname -m) == x86_64 ]] || skip "needs the i386 assembler"
	printf '.globl _start\n.type _start,@function\n_start: .zero 16\n.size _start,16\n' | as --32 -o small.o
	ld -m elf_i386 -o small small.o
	sample_file "oprofile_data/samples/current/{root}$PWD/small/{dep}/{root}$PWD/small/$LEAF" "mtime=$(stat -c %Y small)" 0x1004:8
	opgprof -o small.out
	[[ $(gprof -b -p small small.out) =~ 8\.00\ +_start ]]
}

@test "contradictory options are refused with status 1" {
	sample_file "$OWN/$LEAF" "$MTIME" "$HOT:5"
	local command
	for command in 'opreport -c -d' 'opreport -Xa' 'opreport -w' 'opreport -l -%' 'opreport -s vma' 'opreport -m none' \
		'opreport -l { } {' 'opreport -X { } { }' 'opreport tid:x' 'opreport event:' 'opreport --bad' \
		opannotate 'opannotate -a -o out' 'opannotate -s -b /x' 'opannotate -s { } { }' oparchive opimport; do
		# shellcheck disable=SC2086 # the words are the command
		run -1 $command
		contains "$output" --help
	done
	run -1 opreport --session-dir=nowhere
	contains "$output" nowhere
}

@test "the commands of the pages on OProfile and Eclipse run" {
	need_profiling
	need_command gprof
	echo '#include <time.h>
		int main(void) {
			for (clock_t start = clock(); clock() - start < 100000;)
				for (volatile int i = 0; i < 1000000; i++);
		}' >app.c
	cc -g -o app app.c
	awk '/^```/ { inside = $0 == "```sh"; next } inside' "$ROOT"/docs/{reference/oprofile,guide/eclipse}.md >commands
	run -0 bash -eux commands
	contains "$output" "/* main total:"
	contains "$output" "Flat profile"
}

@test "sessions of one machine are runs of their own in a diff" {
	sample_file "$OWN/$LEAF" "$MTIME" "$HOT:500"
	for run in a1 a2 b1 b2; do cp -r oprofile_data $run; done
	contains "$(opar diff a1 a2 vs b1 b2)" "2 before and 2 after"
}
