// A plan's events, opened on the target, and the rings that they write to.
#pragma once

#include <stdatomic.h>

#include "capture/samplers/perf/attrs.h"
#include "capture/samplers/perf/ring.h"
#include "capture/samplers/sampler.h"
#include "capture/target/enclosure.h"

struct open_event {
	uint64_t id;	// what its records, and those of threads that inherit it, carry
	uint32_t event; // among the attrs
	int fd;		// a locker's ticket; -1 once a late one has ended
	int cpu;
};

struct event_set {
	struct sampler sampler;
	GArray *attrs;		     // of struct event_attr
	GArray *events;		     // of struct open_event, by rising id
	GArray *tracking_rings;	     // of struct ring
	GArray *sample_rings;	     // of struct ring
	uint64_t least_default_ring; // may be set before opening

	struct enclosure *enclosure; // if the events are of that, and not inherited; else NULL
	char *why_not_enclosed;	     // or NULL, if nothing was tried

	// A thread that appeared while attaching may have events of its own and inherited ones.
	atomic_bool may_overlap;

	// Private.
	GArray *all_cpus;
	unsigned nr_ended;
	GArray *late_events; // like events, but opened by event_set_follow(): the worker knows none
	uint64_t nr_lost;    // by those of them that are closed
};

/** The plan and the attrs are set. In an enclosure a command may be sampled before its exec. */
bool event_set_open(struct event_set *set, pid_t command, struct feedback *feedback,
		    GError **error);
void event_set_close(struct event_set *set);

/** For a forked child, which has no copy of the rings: closes its descriptors. IDs remain. */
void event_set_disown(struct sampler *sampler);

void event_set_start(const struct sampler *sampler);
void event_set_stop(const struct event_set *set);

/** Stops or resumes the sampling of switches and wake-ups. */
void event_set_pause_waits(const struct event_set *set, bool is_paused);

void event_set_count(const struct sampler *sampler, struct sampler_counts *counts);

/** All the records that found no room in a ring, or 0 if the kernel does not say. */
uint64_t event_set_count_lost(const struct sampler *sampler);

/** Returns NULL for an unknown @id. */
const struct open_event *event_set_find(const struct event_set *set, uint64_t id);

/** Whether the target is some processes and their descendants. */
bool event_set_has_family(const struct event_set *set);

/** Opens late events, which start at once, on the threads of @pid. False if there were none. */
bool event_set_follow(struct event_set *set, pid_t pid);

bool event_set_is_late(const struct event_set *set, uint64_t id);

/** @id or, for a late event, that of an early one of the same planned event. */
uint64_t event_set_early_id(const struct event_set *set, uint64_t id);

/** Whether every thread attached to, and every descendant of one, has exited or got away. */
bool event_set_target_ended(struct event_set *set);
