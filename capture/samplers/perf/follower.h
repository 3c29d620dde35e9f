// Goes after the processes that get away from the set's events, and gives them new ones.
#pragma once

#include "capture/samplers/perf/event_set.h"
#include "capture/target/escape.h"
#include "capture/target/lookout.h"

struct follower {
	struct lookout lookout;
	unsigned escapes; // the ESCAPE_BITs of all that has happened
	int64_t counted;  // when the enclosure's members last were; 0 has it done in the next pass

	// Private.
	struct event_set *set;
	struct feedback *feedback;
	int64_t cpus_checked;
	GArray *online_cpus; // at that time
};

void follower_init(struct follower *follower, struct event_set *set, struct feedback *feedback);
void follower_clear(struct follower *follower);

/** Takes each of the tracker's records. */
void follower_see(struct follower *follower, const struct perf_event_header *record);

/**
 * Call it after each pass that has emptied the rings. Returns the processes, as pid_t, that were
 * given events. Records of their past are missing.
 */
GArray *follower_end_pass(struct follower *follower, int64_t now);

/** Notes how to sample brief tasks, if many were passed over beside @nr_samples. True if so. */
bool follower_advise(const struct follower *follower, uint64_t nr_samples);

/** The time by which the next pass should come. */
int64_t follower_next_pass(const struct follower *follower);
