#!/usr/bin/env bats
# Archives as they arrive: joined, wrapped or damaged. And what rewriting them keeps.
load ../support/common

setup() {
	common_setup
	"$BUILD/tests/support/generate" random 7 200 a.opar
	"$BUILD/tests/support/generate" random 8 300 b.opar
}

stacks() {
	opar export --format folded "$@" 2>/dev/null | sort | grep .
}

samples() {
	opar export --format json "$@" 2>/dev/null | jq -e '[.events[].samples] | add'
}

# Usage: reads_as FILE ARCHIVE...
reads_as() {
	local got wanted
	got=$(stacks "$1") && wanted=$(stacks "${@:2}") && [[ $got && $got == "$wanted" ]]
}

# Usage: block_of ARCHIVE REGEX. The block of the first such member's header.
block_of() {
	tar -tRf "$1" | pattern=$2 awk -F '[ :]' '$0 ~ ENVIRON["pattern"] { print $2; exit }'
}

# Usage: zero FILE BLOCK [COUNT]
zero() {
	dd if=/dev/zero of="$1" bs=512 seek="$2" count="${3-1}" conv=notrunc status=none
}

# Usage: damage_file ARCHIVE. Spoils its first stored file, and leaves all else.
damage_file() {
	printf XXXX | dd of="$1" bs=1 seek=$(($(block_of "$1" files/) * 512 + 512)) conv=notrunc status=none
}

# Usage: pack FOLDER ARCHIVE [MEMBER...]
pack() {
	(cd "$1" && tar -cf "../$2" opar.json "${@:3}" segments files manifest.json.zst)
}

unpack() {
	mkdir -p "$2" && tar -xf "$1" -C "$2"
}

@test "an archive sent to a descriptor's name is added to what its file holds" {
	for name in - /dev/stdout /dev/fd/1; do
		cp a.opar both.opar
		opar merge -o "$name" b.opar >>both.opar
		reads_as both.opar a.opar b.opar
	done
}

@test "a report sent to a descriptor's name keeps what its file holds" {
	opar report a.opar >wanted
	grep -q '^Quality:' wanted
	ln -s /dev/stdout link
	for name in /dev/stdout /dev/fd/1 /proc/self/fd/1 link; do
		{ echo before && opar report -o "$name" a.opar && echo after; } >log
		diff log <(echo before && cat wanted && echo after)
	done
	echo before >log
	opar report -o /dev/fd/7 a.opar 7>>log
	opar report -o /dev/stderr a.opar 2>>log
	diff log <(echo before && cat wanted wanted)
}

@test "an output that cannot be opened says why" {
	mkdir folder
	run -1 opar report -o folder a.opar
	contains "$output" "cannot create folder: Is a directory"
}

@test "a command's output stays out of an archive on standard output, by any name" {
	ln -s /dev/stdout link
	for name in /dev/stdout link; do
		opar record -e cpu-clock -o "$name" -- echo printed >out.opar 2>said
		verified out.opar
		grep -qx printed said
	done
}

@test "archives joined by cat are all read, however each is compressed" {
	for first in cat gzip bzip2 xz zstd; do
		for second in cat gzip zstd; do
			echo "$first $second"
			{ $first <a.opar && $second <b.opar; } >both
			reads_as both a.opar b.opar
			contains "$(opar verify - < <(cat both))" "ok, 500 samples"
		done
	done
}

@test "verify checks each of the joined archives' files" {
	cp a.opar bad.opar
	damage_file bad.opar
	cat a.opar bad.opar >both.opar
	run -1 opar verify both.opar
	contains "$output" "is damaged"
}

@test "an archive that follows a cut one is whole, wherever the cut is" {
	all=$(samples a.opar b.opar)
	size=$(stat -c %s a.opar)
	files=$(($(block_of a.opar files/) * 512))
	for cut in $(seq "$files" 512 $((size - 1))) $((files + 100)) $((files + 515)) $((size - 9)); do
		echo "cut at $cut"
		{ head -c "$cut" a.opar && cat b.opar; } >both.opar
		run -1 opar verify both.opar
		lacks "$output" "archive 2 of"
		same "$(samples both.opar)" "$all"
	done
	{ head -c 1300 a.opar && cat b.opar; } >both.opar
	reads_as both.opar b.opar
	{ head -c 1300 a.opar && gzip <b.opar; } >both.opar
	reads_as both.opar b.opar
	{ gzip <a.opar | head -c 50 && cat b.opar; } >both.opar
	reads_as both.opar b.opar
}

@test "a zeroed header costs no sample, at any position" {
	all=$(samples a.opar)
	for block in $(tar -tRf a.opar | awk -F '[ :]' '!/\*\*/ { print $2 }'); do
		echo "block $block"
		cp a.opar bad.opar
		zero bad.opar "$block"
		run -1 opar verify bad.opar
		contains "$output" "is incomplete"
		same "$(samples bad.opar)" "$all"
	done
}

@test "reading goes on after a long stretch of zeros at the start, which is counted" {
	{ head -c 64K /dev/zero && tail -c +1025 a.opar; } >bad.opar
	reads_as bad.opar a.opar
	contains "$(opar report bad.opar 2>&1)" "65536 bytes in 1 place"
	cat a.opar b.opar >both.opar
	zero both.opar $(($(stat -c %s a.opar) / 512)) 2
	reads_as both.opar a.opar b.opar
}

@test "an archive within a stored file's bytes is not read, even when damage leads into it" {
	unpack a.opar tree
	for padding in 0 500; do # which aligns its headers with ours
		/usr/bin/python3 - "$padding" >part.zst <<-'END'
			import sys
			data = b"x" * int(sys.argv[1]) + open("b.opar", "rb").read() + b"x" * 600
			frame = b"\x28\xb5\x2f\xfd\xa4" + len(data).to_bytes(4, "little")
			block = (len(data) << 3 | 1).to_bytes(3, "little")
			sys.stdout.buffer.write(frame + block + data + b"none")
		END
		mkdir -p tree/files/0 && mv part.zst tree/files/0/000000.zst
		tar -cf outer.opar -C tree --sort=name opar.json files segments manifest.json.zst
		reads_as outer.opar a.opar
		block=$(block_of outer.opar files/0/0)
		zero outer.opar "$block"
		reads_as outer.opar a.opar
		printf XXXX | dd of=outer.opar bs=1 seek=$((block * 512 + 512)) conv=notrunc status=none
		reads_as outer.opar a.opar
	done
}

@test "a damaged copy of a file loses to a good one from another input" {
	cp a.opar broken.opar
	damage_file broken.opar
	unpack a.opar tree
	for part in tree/files/*/*; do
		zstd -dc "$part" | tr '[:lower:]' '[:upper:]' >upper && zstd -qf upper -o "$part"
	done
	pack tree altered.opar
	for bad in broken.opar altered.opar; do
		run -1 opar verify $bad
		opar merge -o one.opar $bad a.opar
		opar merge -o other.opar a.opar $bad
		opar verify one.opar other.opar
	done
	run -0 opar merge -o alone.opar broken.opar
	contains "$output" "is left out"
	run -1 opar verify alone.opar
}

@test "archives in a tarball or zip file open, also unpacked and beside other files" {
	need_command zip
	mkdir -p box/sub __MACOSX/box
	seq 10000 >box/README
	printf '\0\5\26\7' | tee box/sub/._a.opar >__MACOSX/box/._a.opar
	cp b.opar box/sub/a.opar.old
	for form in 'cp a.opar box/sub' 'gzip <a.opar >box/sub/a.gz' 'unpack a.opar box/sub/tree'; do
		eval "$form"
		tar -cf box.tar box && tar -czf box.tgz --format=pax box
		zip -qr box.zip box __MACOSX && zip -qr0 - box | cat >stream.zip
		for bundle in box.tar box.tgz box.zip stream.zip; do
			echo "$form: $bundle"
			reads_as $bundle a.opar
			contains "$(opar verify $bundle)" "ok, 200 samples"
		done
		rm -rf box.zip box/sub/{a.opar,a.gz,tree}
	done
	tar -cf two.tar a.opar b.opar
	reads_as two.tar a.opar b.opar
	contains "$(opar report two.tar 2>&1)" "holds 2 archives"
	run -2 opar slim two.tar
	unpack a.opar tree
	/usr/bin/python3 - <<-'END'
		import pathlib, zipfile
		with zipfile.ZipFile("windows.zip", "w", zipfile.ZIP_DEFLATED) as out:
		    for path in pathlib.Path("tree").rglob("*.*"):
		        out.writestr(str(path).replace("/", "\\"), path.read_bytes())
	END
	reads_as windows.zip a.opar
}

@test "what is not understood is an error, and never an empty profile" {
	need_command zip
	seq 100 >notes
	tar -cf notes.tar notes
	zip -q -P secret locked.zip a.opar
	unpack a.opar tree
	tar -cf strange.opar -C tree opar.json -C .. notes
	cp a.opar bad.opar
	zero bad.opar $(($(block_of a.opar segments/) + 1))
	for file in notes.tar locked.zip strange.opar bad.opar; do
		run -1 opar report $file
		contains "$output" $file
	done
}

@test "rewriting in place keeps whatever it did not understand, and every earlier original" {
	opar slim -o slim.opar a.opar
	unpack slim.opar tree
	mkdir tree/files
	echo mine >tree/notes
	pack tree member.opar notes
	{ cat slim.opar && echo more; } >trailing.opar
	head -c -1024 slim.opar >cut.opar
	mkdir tree/segments/000001
	printf '\170\1\11' >chunk && zstd -q chunk -o tree/segments/000001/000000.zst
	pack tree table.opar
	printf '\12\7\1\2\1\0\120\1\11' >chunk && zstd -qf chunk -o tree/segments/000001/000000.zst
	pack tree column.opar
	cp a.opar damaged.opar
	damage_file damaged.opar
	echo first >x.opar.old
	number=1
	for odd in member trailing cut table column damaged; do
		cp $odd.opar x.opar
		run -0 opar merge -o x.opar x.opar
		contains "$output" "the original is kept as x.opar.old.$((++number))"
		cmp $odd.opar x.opar.old.$number
	done
	[[ $(<x.opar.old) == first ]]
	cat a.opar b.opar >x.opar
	opar merge -o x.opar x.opar
	reads_as x.opar a.opar b.opar
	[[ ! -e x.opar.old.$((number + 1)) ]]
}

@test "importing a file onto itself, however often, keeps it" {
	echo 'main;work 5' | tee in.f >copy
	for _ in 1 2 3; do opar import -o in.f in.f; done
	cmp in.f.old copy
	for _ in 1 2 3; do opar import -o in.f a.opar; done
	cmp in.f.old copy
	[[ $(echo in.f*) == "in.f in.f.old in.f.old.2" ]]
}

@test "anonymizing in place says that the original is still there" {
	cp a.opar original
	run -0 opar slim --anonymize a.opar
	contains "$output" "a.opar.old is not anonymized"
	cmp original a.opar.old
}
