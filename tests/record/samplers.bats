#!/usr/bin/env bats
# The choice of a sampler.
load recording

# Usage: sampler_of ARCHIVE
sampler_of() {
	"$OPAR" info --json "$1" | jq -r '.sources[0].sampler'
}

@test "info names the sampler, and an unknown one is refused" {
	record --sampler perf -- ./prog spin 50
	[[ $(sampler_of a.opar) == perf ]]
	"$OPAR" info a.opar | grep -q '^Sampler: *perf$'
	run -2 record --sampler magic -- touch ran
	[[ $output == *"'magic' is not one of auto, "*perf* && ! -e ran ]]
}
