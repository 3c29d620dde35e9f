// Gathers a sample's addresses from its three sources: its ip, its call chain and its stack copy.
#pragma once

#include "capture/convert/perf/record.h"
#include "capture/unwind/unwind.h"

/**
 * Fills @trace. @architectures are those of 64- and of 32-bit processes, NULL where stacks cannot
 * be unwound. @space is the process's map of code files.
 */
void sample_trace(struct unwinder *unwinder, const struct sample_record *sample,
		  const struct perf_event_attr *attr,
		  const struct architecture *const architectures[2], struct range_map *space,
		  struct trace *trace);

/** Adds the user frames of a deferred @chain to the @trace of one of its samples. */
void sample_trace_join(struct cursor chain, struct range_map *space, struct trace *trace);
