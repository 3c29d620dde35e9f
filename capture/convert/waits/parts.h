// Writes stretches of waiting as samples. archive/model/waiting.h has the names that they carry.
#pragma once

#include "capture/convert/sample_writer.h"

#define EVERY_WAIT_FROM 10000000 // nanoseconds: so long a wait is never stood for by another

struct wait_writer {
	const struct provider *provider;
	const struct output *output;
	struct sample_writer *writer;
	uint32_t series[NR_WAIT_KINDS], wakers; // 0 for one that is not recorded
	const GArray *cpus; // as wait_cpus in converter.h
	uint64_t now;				// of the record being converted
	uint64_t *nr_samples;			// counts those that are written
	struct trace marked;			// scratch
};

struct wait_part {
	enum wait_kind kind;
	uint64_t since, until;
	int64_t weight; // the time that it stands for; 0 for its own length
	bool counts;	// as a sample, since no earlier part of its wait has
	const struct wait_place *place;
	const char *ended_by; // or NULL
};

/** Whether the waits that began on @cpu are recorded. */
bool wait_writer_keeps(const struct wait_writer *writer, int32_t cpu);

void wait_part_write(struct wait_writer *writer, struct live_thread *thread, struct wait_part part);

/** Charges @part, a whole wait of thread @tid, to the code at @trace that ended it. */
void wait_part_charge(struct wait_writer *writer, struct live_thread *waker,
		      const struct trace *trace, int32_t tid, struct wait_part part, int32_t cpu);

/**
 * For a whole short wait from a source that tells every switch but samples only some stacks. The
 * time of those without one goes to the thread's sampled waits of about that length, so its total
 * stays exact. Returns the weight that was written, which is 0 if it is kept for later.
 */
int64_t wait_part_share(struct wait_writer *writer, struct live_thread *thread,
			struct wait_part part, bool is_sampled);

/** Writes what has been kept for later. */
void wait_part_flush(struct wait_writer *writer, struct live_thread *thread);

/** Makes @place a copy of @trace. */
void wait_place_set(struct wait_place *place, const struct trace *trace, const char *lock);
