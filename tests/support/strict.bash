# A shell drops the status of a command in a pipeline, in $(...) or <(...), after ! or before &&,
# and some tools take no input for good input. These functions take the programs' names, and fail
# the test from wherever they are called. `make test-mute` checks the outcome.
# A background job whose $! must be the program's own starts with `exec`.

trap 'exit 1' USR1

# Usage: fail_test REASON. Works in a subshell too.
fail_test() {
	echo "$1" >>"$BATS_OUT"
	kill -USR1 $$
	return 1
}

# Usage: watched PROGRAM [ARGUMENT...]
# A test that expects a failure takes the error output, as `run` does. None expects a crash.
watched() {
	local code=0
	command "$@" || code=$?
	case $code in
	0 | 141) ;; # SIGPIPE: the reader had seen enough
	132 | 133 | 134 | 135 | 136 | 139 | 159) fail_test "crashed with status $code: $*" ;;
	*) [[ ! /dev/fd/2 -ef $BATS_OUT ]] || fail_test "failed with status $code: $*" ;;
	esac
	return $code
}

for program in "$OPAR" opar operf ocount ophelp opreport opannotate oparchive opimport opgprof \
	"$BUILD"/tests/{annotate/sample_offsets,support/generate,symbols/name_offsets}; do
	# A path that cannot be a function's name goes unwatched.
	[[ $program == *[^[:alnum:]_./-]* ]] || eval "$program() { watched $program \"\$@\"; }"
done
unset program

# Otherwise a sanitizer's finding has the status of an ordinary error.
[[ ! ${SANITIZE-} ]] || export ASAN_OPTIONS=abort_on_error=1 UBSAN_OPTIONS=abort_on_error=1

# Before version 1.7, `jq -e` succeeds without input.
jq() {
	if [[ " $* " =~ \ -[a-z]*e[a-z]*\  ]]; then
		local result
		result=$(command jq "$@") || return
		[[ $result ]] || fail_test "no input: jq $*" || return
		printf '%s\n' "$result"
	else
		command jq "$@"
	fi
}

# Usage: compare_something PROGRAM [ARGUMENT...]
compare_something() {
	local word words=() filled=
	for word in "${@:2}"; do
		if [[ $word == - || -p $word ]]; then
			local copy=$BATS_RUN_TMPDIR/compared.$BASHPID.${#words[@]}
			cat "$word" >"$copy"
			word=$copy
		fi
		[[ ! -s $word && $word != /proc/* ]] || filled=yes # sizes there are zero
		words+=("$word")
	done
	[[ $filled ]] || fail_test "both sides are empty: $*" || return
	command "$1" "${words[@]}"
}

diff() {
	compare_something diff "$@"
}

cmp() {
	compare_something cmp "$@"
}
