// Gathers a sample's addresses from its three sources: its leaf, its call chain and its stack copy.
#pragma once

#include "capture/convert/task_event.h"
#include "capture/unwind/unwind.h"

/** Completes @trace, which has the ready frames. @space is the process's map of code files. */
void sample_trace(struct unwinder *unwinder, struct raw_sample *sample, struct range_map *space,
		  const struct generated_finder *generated, struct trace *trace);

/** Adds the user frames of a deferred @chain to the @trace of one of its samples. */
void sample_trace_join(struct cursor chain, struct range_map *space, struct trace *trace);
