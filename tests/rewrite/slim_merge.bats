# slim and merge, and the ways in which an archive may arrive.
load rewriting

reports() {
	opar export --format folded "$@"
	opar export --format json "$@" | jq -S '{events, quality, objects, functions}'
	opar report --by line "$@" 2>/dev/null | grep -v '\.opar'
}

# Every member, expanded.
contents() {
	tar -xOf "$1" --wildcards '*.zst' | zstd -dc
	tar -xOf "$1" --exclude '*.zst'
}

@test "slim gives the same reports without the files" {
	build
	record --sources
	reports a.opar >before
	opar slim a.opar
	opar slim a.opar # which leaves the first .old alone
	verified a.opar
	holds a.opar.old prog
	holds_not a.opar prog
	holds_not a.opar src/inlined_loop.c
	rm -rf cache
	reports a.opar | diff before -
	between "$(stat -c %s a.opar)" 1 30000
}

@test "the slim recording of python is at most 300 KB" {
	need_shared
	need_command python3.11
	opar record -o a.opar -- /usr/bin/python3.11 "$SHARED/workloads/interpreter.py" 2
	opar slim -o b.opar a.opar
	between "$(stat -c %s b.opar)" 1 300000
	diff <(opar export --format folded a.opar) <(opar export --format folded b.opar)
}

@test "--anonymize leaves no host, folder or label value" {
	mkdir secret-folder
	mv src secret-folder
	cd secret-folder
	LINKING=-pie build
	opar record -o a.opar --label user=secret-user -- "$PWD/prog"
	opar slim -o plain.opar a.opar
	opar slim --anonymize -o b.opar a.opar
	contents plain.opar | grep -aq secret-folder
	run -1 grep -aE 'secret-|/usr/|bats-run' <(contents b.opar)
	lacks "$(opar report --by host b.opar)" " $(uname -n)"$'\n'
	contains "$(opar report --by host b.opar)" host-1
	diff <(opar export --format folded a.opar) <(opar export --format folded b.opar)
}

@test "merge adds the samples, stores each file once and keeps the labels" {
	build
	for role in web db; do
		record --label role=$role
		mv a.opar $role.opar
	done
	opar merge -o all.opar web.opar db.opar
	verified all.opar
	(($(samples all.opar) == $(samples web.opar) + $(samples db.opar)))
	(($(samples --label role=db all.opar) == $(samples db.opar)))
	between "$(stat -c %s all.opar)" 1 $(($(stat -c %s web.opar) * 3 / 2))
	diff <(opar export --format folded all.opar) <(opar export --format folded web.opar db.opar)
}

@test "merge names an input that it cannot read, and fails" {
	build
	record
	run -1 opar merge -o all.opar a.opar absent.opar
	contains "$output" absent.opar
	run -2 opar merge a.opar a.opar
}

@test "an archive reads the same from a pipe, compressed again, and unpacked" {
	build
	record
	rm prog
	opar export --format folded a.opar >wanted
	grep -q churn wanted
	same() {
		opar export --no-cache --format folded "$1" | diff wanted -
	}
	same - <a.opar
	for compressor in gzip xz zstd; do
		$compressor -1 <a.opar >packed
		same packed
		$compressor -1 <a.opar | same -
	done
	mkdir unpacked
	tar -C unpacked -xf a.opar
	same unpacked
}
