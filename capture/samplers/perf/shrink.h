// Copies a sample out of a ring without the part of its stack copy that is of no use.
#pragma once

#include "capture/convert/perf/record.h"
#include "capture/unwind/architecture.h"
#include "capture/unwind/stack_tops.h"

#define SHRUNK_BLOCK_SIZE (256 * KIB)

/** How many blocks the samples of @nr_cpus wait in for the worker. */
static inline unsigned shrunk_nr_blocks(unsigned nr_cpus)
{
	return CLAMP(nr_cpus * 4, 96, 192);
}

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
