// Samples a target's allocations, beside the sampler that follows its processes and mappings. The
// records do not pass through the supervisor: the worker takes them from memory that it inherits.
#pragma once

#include "capture/convert/converter.h"
#include "capture/record/plan.h"
#include "capture/target/launch.h"

struct heap_sampler;

/** Before any thread is started. Refuses a target whose allocations it could not see. */
struct heap_sampler *heap_sampler_new(const struct record_options *options,
				      struct feedback *feedback, GError **error);

/** It may be NULL. */
void heap_sampler_free(struct heap_sampler *heap);

/** As launch_hold(), with the library preloaded. */
bool heap_sampler_launch(struct heap_sampler *heap, struct launch *launch, bool output_to_stderr,
			 GError **error);

/** For a target that is not a command: puts probes on the @processes, of pid_t. */
bool heap_sampler_attach(struct heap_sampler *heap, const GArray *processes, struct plan *plan,
			 GError **error);

void heap_sampler_stop(struct heap_sampler *heap);

/** Takes the probes out, which may take seconds. In the worker it only gives up its share in them.
 */
void heap_sampler_detach(struct heap_sampler *heap);

// In the worker.

void heap_sampler_start(struct heap_sampler *heap, const struct plan *plan,
			struct converter *converter);

/**
 * Adds the records so far to the converter: at least those up to the last notice. Unless @end is 0,
 * the recording ended then. Caveats go to @source in @profile. Returns how many were lost.
 */
uint64_t heap_sampler_collect(struct heap_sampler *heap, int64_t end, struct profile *profile,
			      uint32_t source);
