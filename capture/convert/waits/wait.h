// What the converter keeps about one thread's waits.
#pragma once

#include <glib.h>

#include "capture/unwind/trace.h"

enum wait_kind {
	WAIT_BLOCKED,
	WAIT_RUNNABLE,
	NR_WAIT_KINDS
};

/** Where a thread waits. */
struct wait_place {
	struct trace trace; // owns its entries
	const char *lock;   // the name of the futex, or NULL
};

/** The time of short waits whose stacks were not sampled. */
struct unsampled {
	int64_t weight;
	uint64_t since, until; // from the first of them to the last
	int32_t cpu;	       // of the last
};

/** The code that a thread last waited for on a futex. */
struct lock_holder {
	uint64_t futex, until; // the address, and when it was let go
	uint64_t birth_time;   // of its process
	int32_t tid;
	struct wait_place place;
};

struct wait {
	bool is_open;
	bool has_left;	  // the switch itself has been seen, and not only its sample
	bool is_counted;  // a part of it is in this profile already
	bool lacks_stack; // it was not sampled, or records were lost and it may be another wait
	uint32_t period;  // its stack was sampled as one in so many
	enum wait_kind kind;
	int32_t cpu;	       // which the thread left
	uint64_t began, since; // the latter is where the parts that have been written end
	uint64_t read_at;      // when its stack was looked for from outside, or 0
	struct wait_place place;

	// What ended the wait that began at this time.
	uint64_t ended_began;
	char ended_by[32];
	struct lock_holder holder;

	uint64_t throttled; // the part of its cgroup's throttled time that is past or accounted for
	struct unsampled unsampled[NR_WAIT_KINDS];
};

static inline void wait_clear(struct wait *wait)
{
	g_free(wait->place.trace.entries);
	g_free(wait->holder.place.trace.entries);
}
