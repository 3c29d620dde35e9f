// Writes stretches of waiting as samples. archive/model/waiting.h has the names that they carry.
#pragma once

#include "capture/convert/sample_writer.h"

#define EVERY_WAIT_FROM 10000000 // nanoseconds: so long a wait is never stood for by another

struct wait_writer {
	const struct provider *provider;
	const struct output *output;
	struct sample_writer *writer;
	uint32_t series[NR_WAIT_KINDS], wakers; // 0 for one that is not recorded
	const GArray *cpus;			// as wait_cpus in converter.h
	uint64_t now;				// of the record being converted
	uint64_t *nr_samples;			// counts those that are written
	uint64_t unsampled;  // the time of all the short waits so far that had no stack
	struct trace marked; // scratch
};

struct wait_part {
	enum wait_kind kind;
	uint64_t since, until;
	int64_t weight; // the time that it stands for; 0 for its own length
	bool counts;	// as a sample, since no earlier part of its wait has
	const struct wait_place *place;
	const char *ended_by; // or NULL
	int32_t cpu;
};

void wait_part_write(struct wait_writer *writer, struct live_thread *thread, struct wait_part part);

/** Charges @part, a whole wait of thread @tid, to the code at @trace that ended it on @cpu. */
void wait_part_charge(struct wait_writer *writer, struct live_thread *waker,
		      const struct trace *trace, int32_t tid, struct wait_part part, int32_t cpu);

/**
 * For a whole short wait from a source that tells every switch but samples only some stacks. The
 * time of one without a stack is set aside. One that was sampled as one in a period takes from that
 * what it stands for. No other may: when all stacks are sampled depends on what the program does.
 */
void wait_part_share(struct wait_writer *writer, struct live_thread *thread, struct wait_part part);

/** Writes what is still set aside, without a stack. So the thread's total is exact. */
void wait_part_flush(struct wait_writer *writer, struct live_thread *thread);

/** Says that some waits have no stack, and why. */
void wait_writer_remark(const struct wait_writer *writer);

/** Makes @place a copy of @trace. */
void wait_place_set(struct wait_place *place, const struct trace *trace, const char *lock);
