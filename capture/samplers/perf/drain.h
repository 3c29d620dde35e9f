// Empties the rings into blocks of shared memory, and never waits for anything. When the worker
// falls behind and blocks run short, stack copies are dropped first and then samples.
#pragma once

#include "capture/record/supervisor/pinner.h"
#include "capture/samplers/perf/follower.h"

struct drain;

/** The number of blocks that suits @sampler. */
unsigned drain_nr_blocks(const struct sampler *sampler);

/** Notices go out through @pinner, and the numbers of free blocks come back on @channel. */
struct drain *drain_new(struct sampler *sampler, struct follower *follower,
			struct common_memory *common, struct pinner *pinner, int channel);
void drain_free(struct drain *drain);

/** Takes what is in the rings now, and sends on full blocks. False if some had to be left. */
bool drain_pass(struct drain *drain);

/** Sends on a block that is not yet full too, and tells the worker that time has passed. */
void drain_flush(struct drain *drain);
