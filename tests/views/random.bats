load ../support/common

@test "archives with random rows and hostile names give valid annotations, diffs and pictures" {
	for seed in 1 2 3 4; do
		"$BUILD/tests/support/generate" random "$seed" 300 one.opar
		"$BUILD/tests/support/generate" random "$seed" 200 other.opar
		opar annotate -f json --limit 0 one.opar >"annotation$seed.json"
		opar diff --absolute -f xml one.opar other.opar |
			xmllint --noout --schema "$ROOT/schemas/diff.xsd" -
		opar diff -f json one.opar other.opar | jq -e '.events[0].functions | length > 0'
		opar export -f svg --baseline one.opar other.opar | xmllint --noout -
		opar export -f html -o page.html one.opar
		{ opar annotate -s -a one.opar && opar annotate one.opar && opar diff one.opar other.opar; } >text
		run -1 grep -aP '[\x00-\x08\x0b-\x1f\x7f]' text
	done
	valid_json annotation.schema.json annotation1.json
}
