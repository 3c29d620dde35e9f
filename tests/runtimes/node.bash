# Makes ./node, a copy of Node.js that lacks one of its layouts, so that opar does not read its heap.
make_unknown_node() {
	need_command node
	local real offsets offset
	real=$(readlink -f "$(command -v node)")
	offsets=$(LC_ALL=C grep -abo v8dbg_CodeKindBaseline "$real" | cut -d: -f1)
	[[ $offsets ]] || skip "needs a Node.js that has V8 in its program"
	cp "$real" node
	for offset in $offsets; do
		printf V | dd of=node bs=1 seek="$offset" conv=notrunc status=none
	done
}
