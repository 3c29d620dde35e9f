// The converter's inside, shared by converter.c, which keeps it, and dispatch.c, which feeds it.
#pragma once

#include "capture/convert/converter.h"
#include "capture/convert/gaps.h"
#include "capture/convert/perf/deferred.h"
#include "capture/convert/perf/record.h"
#include "capture/convert/perf/record_queue.h"
#include "capture/convert/recovery.h"
#include "capture/convert/waits.h"

struct converter_event {
	struct perf_event_attr attr;
	enum event_role role;
	uint32_t series;
};

struct converter {
	struct provider provider;
	bool big_endian, loses_mappings;
	const struct architecture *architectures[2]; // of 64- and of 32-bit processes
	struct output output;
	struct converter_counts counts;

	GArray *events;		  // of struct converter_event
	GHashTable *events_by_id; // to the index
	GHashTable *readings;	  // each counter's last value, for PERF_SAMPLE_READ
	struct record_queue queue;
	uint64_t now;			// the time of the newest record converted
	uint64_t ring_times[GAPS_CPUS]; // of the last record to arrive from each of the kernel's
					// rings
	struct {
		uint64_t since, time;
	} told_loss;	     // by the last record to arrive, or zeros
	uint64_t total_lost; // according to the summary with which perf ends a recording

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
	struct trace trace; // scratch
};

static inline struct converter_event *converter_event_at(const struct converter *converter,
							 uint32_t index)
{
	return &g_array_index(converter->events, struct converter_event, index);
}

/** Finds the event of @record, and pins what may be gone by its turn. False: it is not queued. */
bool dispatch_arrival(struct converter *converter, const struct record *record,
		      struct queued_record *queued);

/** Converts a record in its turn, or with @discard only lets go of what was pinned for it. */
void dispatch_turn(struct converter *converter, const struct queued_record *queued, bool discard);

/** Returns a reference to the mapping's file, or NULL if it has none. */
struct code_file *dispatch_pin(struct converter *converter, const struct mapping *mapping);
void dispatch_mapping(struct converter *converter, const struct mapping *mapping,
		      struct code_file *file);
