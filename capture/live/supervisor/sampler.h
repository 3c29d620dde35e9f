// A plan's events, opened on the target, and the rings that they write to.
#pragma once

#include "capture/live/supervisor/ring.h"

struct open_event {
	uint64_t id;	// what its records, and those of threads that inherit it, carry
	uint32_t event; // in the plan
	int fd;
};

struct sampler {
	const struct plan *plan;
	GArray *events;		// of struct open_event, by rising id
	GArray *tracking_rings; // of struct ring
	GArray *sample_rings;	// of struct ring
	GArray *processes;	// of pid_t: those of the target that were there before the tracker

	// A thread that appeared while attaching may have events of its own and inherited ones.
	bool may_overlap;

	// Private.
	GArray *all_cpus, *sampled_cpus;
	unsigned nr_ended;
};

/** Tracking starts at once, or at the exec of the held @command if that is not 0. */
bool sampler_open(struct sampler *sampler, const struct plan *plan, pid_t command,
		  struct feedback *feedback, GError **error);
void sampler_close(struct sampler *sampler);

/** For a forked child, which has no copy of the rings: closes its descriptors. IDs remain. */
void sampler_disown(struct sampler *sampler);

void sampler_start(const struct sampler *sampler);
void sampler_stop(const struct sampler *sampler);

/** All the records that found no room in a ring, or 0 if the kernel does not say. */
uint64_t sampler_count_lost(const struct sampler *sampler);

/** Returns NULL for an unknown @id. */
const struct open_event *sampler_find(const struct sampler *sampler, uint64_t id);

/** Whether every thread attached to, and every descendant of one, has exited. */
bool sampler_target_ended(struct sampler *sampler);
