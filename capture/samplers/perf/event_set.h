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
	int fd;		// a locker's ticket; -1 once it has ended
	int cpu;
	int64_t cgroup_since; // when it was opened, if on a cgroup; else 0
	bool has_wrong_times;
};

/** Of events that were opened together. Both ends belong to it. */
struct id_range {
	uint64_t first, last;
};

struct event_set {
	struct sampler sampler;
	GArray *attrs;		     // of struct event_attr
	GArray *events;		     // of struct open_event, by rising id
	GArray *tracking_rings;	     // of struct ring
	GArray *sample_rings;	     // of struct ring
	const GArray *ring_cpus;     // of int: those of the sample rings
	uint64_t least_default_ring; // may be set before opening

	struct enclosure *enclosure; // if the events are of that, and not inherited; else NULL
	char *why_not_enclosed;	     // or NULL, if nothing was tried

	// A thread that appeared while attaching may have events of its own and inherited ones.
	atomic_bool may_overlap;

	// Private.
	GArray *all_cpus;
	unsigned nr_ended;
	GArray *late_events; // like events, but opened by event_set_follow(): the worker knows none
	bool is_sealed;	     // further events are late
	GMutex lock;	     // for changing either array, and for reading them from another thread
	uint64_t nr_lost;    // by those that are closed
	struct sampler_counts closed; // likewise
};

#define EVENT_SET_LOCKED(set)                                                                      \
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new((GMutex *)&(set)->lock)

/** The plan and the attrs are set. In an enclosure a command may be sampled before its exec. */
bool event_set_open(struct event_set *set, pid_t command, struct feedback *feedback,
		    GError **error);

/** Ends the opening: the worker knows the events so far, and no others. */
void event_set_seal(struct event_set *set);
void event_set_close(struct event_set *set);

/** For a forked child, which has no copy of the rings: closes its descriptors. IDs remain. */
void event_set_disown(struct sampler *sampler);

void event_set_start(const struct sampler *sampler);
void event_set_stop(const struct event_set *set);

/** Stops or resumes the events of @role. */
void event_set_pause(const struct event_set *set, enum wait_role role, bool is_paused);

void event_set_count(const struct sampler *sampler, struct sampler_counts *counts);

/** All the records that found no room in a ring, or 0 if the kernel does not say. */
uint64_t event_set_count_lost(const struct sampler *sampler);

/** Closes @event. Its counts remain, and so does its ID, for the records still in the rings. */
void event_set_retire(struct event_set *set, struct open_event *event);

/** Returns NULL for an unknown @id. */
const struct open_event *event_set_find(const struct event_set *set, uint64_t id);

/** Whether the target is some processes and their descendants. */
static inline bool event_set_has_family(const struct event_set *set)
{
	const struct target_options *target = &set->sampler.plan->options->target;
	return target->command || target->nr_pids || target->comm;
}

/** Opens late events, which start at once, on the threads of @pid. False if there were none. */
bool event_set_follow(struct event_set *set, pid_t pid);

// For a service, of which event_set_open() opens nothing.

bool event_set_add_cgroup(struct event_set *set, int cgroup, struct id_range *ids, GError **error);

/** Before the seal. Sets the sampler's processes. Fails only if all the @roots are refused. */
bool event_set_add_families(struct event_set *set, const GArray *roots, struct feedback *feedback,
			    GError **error);

/** After it, for a process that has no events. False without an error if it has gone. */
bool event_set_add_process(struct event_set *set, pid_t pid, GError **error);

/** Closes the events @ids. Their counts remain. */
void event_set_drop(struct event_set *set, struct id_range ids);

/** Forgets the late events that were closed before the rings were last emptied. */
void event_set_forget_closed(struct event_set *set);

bool event_set_is_late(const struct event_set *set, uint64_t id);

/** @id or, for a late event, that of an early one of the same planned event. */
uint64_t event_set_early_id(const struct event_set *set, uint64_t id);

/** Whether every thread attached to, and every descendant of one, has exited or got away. */
bool event_set_target_ended(struct event_set *set);
