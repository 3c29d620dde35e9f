# What the tests of remote recording share.
load ../record/recording

need_recorder() {
	[[ -x $BUILD/static/opar-record ]] || skip "needs \`make static\`"
}

need_box_programs() {
	[[ -e $BUILD/box/done ]] || skip "needs the programs that \`make test\` unpacks into build/box"
}

# Usage: write_script NAME <TEXT
write_script() {
	{ echo '#!/bin/bash' && cat; } >"$1"
	chmod +x "$1"
}

# Usage: recorders_of PID. The recorder of that command, its relay and its worker.
recorders_of() {
	local recorder
	recorder=$(ps -o ppid= -p "$1" | xargs)
	echo "$recorder $(ps -o ppid= -p "$recorder" | xargs) $(pgrep -P "$recorder" -x opar-worker)"
}

# Usage: on_terminal 'PROMPT=KEYS'... -- COMMAND...
on_terminal() {
	"$ROOT/tests/remote/on_terminal" "$@"
}
