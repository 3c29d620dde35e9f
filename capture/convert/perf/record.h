// The layout of the kernel's records (linux/perf_event.h), in either byte order.
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "base/os/compat.h"
#include "capture/shared/provider.h"

struct record {
	uint32_t type;
	uint16_t misc;
	struct cursor body;
};

/** Steps over one record. Returns false, and leaves @in alone, unless a whole one is there. */
bool record_next(struct cursor *in, struct record *record);

/** Who, when and where. What the event does not record is 0 or NUMBER_UNKNOWN. */
struct record_origin {
	uint64_t time, id;
	int32_t pid, tid, cpu;
};

/** The event id of @record, or 0. Any event's @attr will do, since all keep it in one place. */
uint64_t record_event_id(const struct record *record, const struct perf_event_attr *attr);

/** Reads the origin of any record. Returns false if the record is too short. */
bool record_origin(const struct record *record, const struct perf_event_attr *attr,
		   struct record_origin *origin);

/** A PERF_RECORD_SAMPLE. The cursors are empty where the event does not record that part. */
struct sample_record {
	struct record_origin origin;
	bool has_ip;
	unsigned cpu_mode; // PERF_RECORD_MISC_KERNEL and so on
	uint64_t ip, period;
	struct cursor readings; // see sample_next_reading()
	struct cursor chain;	// of 64-bit addresses and PERF_CONTEXT_* marks, innermost first
	struct cursor raw;	// a tracepoint's fields
	uint64_t register_abi;
	struct cursor registers;   // one of 64 bits for each bit of attr.sample_regs_user
	struct cursor stack;	   // the valid part of the copy
	struct cursor stack_field; // all that PERF_SAMPLE_STACK_USER put in the record
};

bool sample_record_decode(const struct record *record, const struct perf_event_attr *attr,
			  struct sample_record *sample);

/** Steps over one counter of PERF_SAMPLE_READ. Returns false after the last. */
bool sample_next_reading(struct cursor *readings, const struct perf_event_attr *attr, uint64_t *id,
			 uint64_t *value);

/**
 * Reads a PERF_RECORD_MMAP or MMAP2, all but its time. The path points into the record. The kind is
 * 0 for a mapping of data or in a guest.
 */
bool mapping_record_decode(const struct record *record, struct mapping *mapping);
