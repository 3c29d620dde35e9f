// Copies a sample out of a ring without the part of its stack copy that is of no use.
#pragma once

#include "capture/convert/perf/record.h"
#include "capture/unwind/architecture.h"
#include "capture/unwind/stack_tops.h"

struct shrinker {
	const struct stack_tops *tops;
	const struct architecture *architecture; // of the kernel, or NULL
};

/**
 * Copies the PERF_RECORD_SAMPLE @record, of an event with @attr, to @out and returns the new size.
 * Unless @keep_stack, none of the stack copy is kept.
 */
size_t shrink_sample(const struct shrinker *shrinker, const struct perf_event_attr *attr,
		     const struct perf_event_header *record, bool keep_stack, void *out);
