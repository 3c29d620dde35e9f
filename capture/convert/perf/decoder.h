// Feeds a converter with the kernel's perf records, from a ring or from a perf.data alike.
#pragma once

#include <linux/perf_event.h>

#include "capture/convert/converter.h"

#define DECODER_RINGS 1024 // a greater number shares its slot, which only shortens a loss

typedef struct perf_decoder {
	struct decoder base;
	struct converter *converter;
	struct decoder *front; // if set, has the records' turns, and passes them on to the base
	bool big_endian;
	bool loses_mappings; // a PERF_RECORD_LOST may stand for records of mappings and processes
	// If the offset is not 0, this event is sched_waking, which has the thread's ID there.
	uint32_t wake_event, woken_tid_offset;
	uint64_t unknown, malformed; // records skipped

	// Private.
	const struct architecture *architectures[2];
	GArray *attrs;
	struct event_value period;	    // of the sample in its turn, or
	GArray *values;			    // its readings
	GHashTable *attrs_by_id;	    // to the index
	GHashTable *readings;		    // each counter's last value, for PERF_SAMPLE_READ
	uint64_t ring_times[DECODER_RINGS]; // of the last record to arrive from each
	uint64_t lost_since, loss_told_at;  // if the last record to arrive told of a loss
} PerfDecoder;

/** @architecture is as in converter_options. It must last until its records are converted. */
void perf_decoder_init(struct perf_decoder *decoder, struct converter *converter,
		       const char *architecture, bool big_endian);
void perf_decoder_clear(struct perf_decoder *decoder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PerfDecoder, perf_decoder_clear)

/**
 * The samples of @attr are of the converter's @event, which may be NO_EVENT. Several attrs need
 * PERF_SAMPLE_IDENTIFIER, or PERF_SAMPLE_ID in the same place. Order needs PERF_SAMPLE_TIME and
 * sample_id_all. Exactly one attr of a target should ask for mmap2, comm (with comm_exec), task and
 * ksymbol records. A chain of attr.sample_max_stack addresses, or else of 127, counts as cut.
 */
void perf_decoder_add_attr(struct perf_decoder *decoder, const struct perf_event_attr *attr,
			   uint32_t event);

/** Says that records with @id (PERF_EVENT_IOC_ID) are of the attr @index, counting from 0. */
void perf_decoder_add_id(struct perf_decoder *decoder, uint32_t index, uint64_t id);

/** Queues whole records that lie end to end. Unknown and malformed ones are counted and skipped. */
void perf_decoder_add_records(struct perf_decoder *decoder, GBytes *records);

/** Likewise for the @size bytes at @part, which lie in @records. */
void perf_decoder_add_part(struct perf_decoder *decoder, GBytes *records, const void *part,
			   size_t size);
