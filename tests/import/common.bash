# What the tests of the readers share.

# Usage: build_subject [FLAG...]
build_subject() {
	cp "$ROOT/tests/import/subject.c" .
	gcc -g -O0 -pthread "$@" -o subject subject.c
}

# Usage: total FILE EVENT [OPTION...]
total() {
	opar export --format json "${@:3}" "$1" |
		jq --arg event "$2" '.events[] | select(.name == $event) | .weight'
}

# Usage: cost FILE EVENT FUNCTION
cost() {
	opar export --format json --event "$2" "$1" | jq --arg name "$3" \
		'[.functions[] | select(.name == $name) | .self_weight[0]] | add // 0'
}

# Usage: stacks FILE [OPTION...]
stacks() {
	opar export --format folded --weight "${@:2}" "$1" | LC_ALL=C sort
}

# Usage: refused FILE MESSAGE...
refused() {
	local message part
	if message=$(opar import -o refused.opar "$1" 2>&1); then
		echo "$1 was accepted" >&2
		return 1
	fi
	for part in "${@:2}"; do
		contains "$message" "$part" || return
	done
	[[ ! -e refused.opar ]]
}

# Usage: import_cut FILE BYTES. Leaves cut.opar.
import_cut() {
	local message
	head -c "$2" "$1" >cut.in
	message=$(opar import -o cut.opar cut.in 2>&1) || {
		echo "$message" >&2
		return 1
	}
	contains "$message" "cut short"
}

# Usage: arc FILE CALLER CALLEE. Prints its calls and its inclusive cost in the first event.
arc() {
	opar export --format json "$1" | jq -r --arg caller "$2" --arg callee "$3" '.functions as $all
		| .calls[] | select($all[.caller].name == $caller and $all[.callee].name == $callee)
		| [.calls, .total_weight[0] // empty] | join(" ")'
}
