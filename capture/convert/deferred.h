// Samples whose user frames come later. The kernel can walk a thread's stack
// once, on its way back to user mode, for all the samples since it entered the kernel.
#pragma once

#include "base/cursor.h"
#include "capture/convert/sample_writer.h"

#define LIMIT_DEFERRED_SAMPLES 100000 // of one thread; past it they go without their user frames

struct deferred {
	struct tasks *tasks;
	struct sample_writer *writer;
	GHashTable *by_tid;
	struct trace trace; // scratch
};

void deferred_init(struct deferred *deferred, struct tasks *tasks, struct sample_writer *writer);
void deferred_clear(struct deferred *deferred);

/** Keeps @sample, which has one value, until the chain with the cookie of @trace comes. */
void deferred_hold(struct deferred *deferred, const struct sample *sample,
		   const struct live_thread *thread, const struct trace *trace, uint64_t now);

/** Writes the samples of @tid. Those that do not have @cookie are marked, and get no @chain. */
void deferred_join(struct deferred *deferred, int32_t tid, uint64_t cookie, struct cursor chain,
		   bool is_cut, uint64_t now);

/** Writes the samples of @tid, whose chain will not come. */
void deferred_give_up(struct deferred *deferred, int32_t tid, uint64_t now);
void deferred_give_up_all(struct deferred *deferred, uint64_t now);
