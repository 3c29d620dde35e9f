// The converter's inside, shared by converter.c, which keeps it, and dispatch.c, which feeds it.
#pragma once

#include "capture/convert/converter.h"
#include "capture/convert/deferred.h"
#include "capture/convert/gaps.h"
#include "capture/convert/heap.h"
#include "capture/convert/record_queue.h"
#include "capture/convert/recovery.h"
#include "capture/convert/waits/waits.h"

struct converter {
	struct provider provider;
	const struct architecture *architectures[2]; // of 64- and of 32-bit processes
	struct output output;
	struct converter_counts counts;

	uint32_t *series;		// by event
	uint32_t nr_events, wait_event; // the latter is the first of those of waiting, or NO_EVENT
	struct record_queue queue;
	uint64_t now;	     // the time of the newest record converted
	uint64_t total_lost; // according to losses that are totals

	struct code_files files;
	struct jit_context jit_context;
	struct tasks tasks;
	struct kernel_code *kernel;
	struct unwinder *unwinder;
	struct stack_tops *stack_tops;
	struct sample_writer *writer;
	struct recovery recovery;
	struct deferred deferred;
	struct waits waits;
	struct gaps gaps;
	struct heap *heap;  // or NULL
	struct trace trace; // scratch
};

/** Pins what may be gone by the turn of @event: a mapping's file, a birth, or NULL. */
void *dispatch_arrival(struct converter *converter, const struct task_event *event);

/** Takes over what was @pinned. */
void dispatch_turn(struct converter *converter, struct task_event *event, void *pinned);

/** Completes the converter's trace, for a sample that was taken of @thread at @time. */
void dispatch_trace(struct converter *converter, struct raw_sample *sample,
		    const struct live_thread *thread, uint64_t time);

/** Returns a reference to the mapping's file, or NULL if it has none. */
struct code_file *dispatch_pin(struct converter *converter, const struct mapping *mapping);
void dispatch_mapping(struct converter *converter, const struct mapping *mapping,
		      struct code_file *file);
