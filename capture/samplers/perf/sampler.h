// A plan's events, opened on the target, and the rings that they write to.
#pragma once

#include <stdatomic.h>

#include "capture/record/plan.h"
#include "capture/samplers/perf/ring.h"
#include "capture/target/enclosure.h"

struct open_event {
	uint64_t id;	// what its records, and those of threads that inherit it, carry
	uint32_t event; // in the plan
	int fd;		// -1 once a late one has ended
	int cpu;
};

/** Of an open event and all that inherited it. */
struct event_counts {
	uint64_t value, enabled, running;
	uint64_t lost; // 0 if the kernel does not say
};

struct sampler {
	const struct plan *plan;
	GArray *events;		// of struct open_event, by rising id
	GArray *tracking_rings; // of struct ring
	GArray *sample_rings;	// of struct ring
	GArray *processes;	// of pid_t: those of the target that were there before the tracker

	struct enclosure *enclosure; // if the events are of that, and not inherited; else NULL
	char *why_not_enclosed;	     // or NULL, if nothing was tried

	// A thread that appeared while attaching may have events of its own and inherited ones.
	atomic_bool may_overlap;

	// Private.
	GArray *all_cpus, *sampled_cpus;
	unsigned nr_ended;
	GArray *late_events; // like events, but opened by sampler_follow(): the worker knows none
	uint64_t nr_lost;    // by those of them that are closed
};

/**
 * Tracking starts at once, or at the exec of the held @command if that is not 0. In an enclosure a
 * command may be sampled just before its exec. It forks, so call it before any thread is started.
 */
bool sampler_open(struct sampler *sampler, const struct plan *plan, pid_t command,
		  struct feedback *feedback, GError **error);
void sampler_close(struct sampler *sampler);

/** For a forked child, which has no copy of the rings: closes its descriptors. IDs remain. */
void sampler_disown(struct sampler *sampler);

void sampler_start(const struct sampler *sampler);
void sampler_stop(const struct sampler *sampler);

bool sampler_read(const struct open_event *event, struct event_counts *counts);

/** All the records that found no room in a ring, or 0 if the kernel does not say. */
uint64_t sampler_count_lost(const struct sampler *sampler);

/** Returns NULL for an unknown @id. */
const struct open_event *sampler_find(const struct sampler *sampler, uint64_t id);

/** Whether the target is some processes and their descendants. */
bool sampler_has_family(const struct sampler *sampler);

/** Opens late events, which start at once, on the threads of @pid. False if there were none. */
bool sampler_follow(struct sampler *sampler, pid_t pid);

bool sampler_is_late(const struct sampler *sampler, uint64_t id);

/** @id or, for a late event, that of an early one of the same planned event. */
uint64_t sampler_early_id(const struct sampler *sampler, uint64_t id);

/** Whether every thread attached to, and every descendant of one, has exited or got away. */
bool sampler_target_ended(struct sampler *sampler);
