// Goes after the processes that get away from a sampler's events, and gives them new ones.
#pragma once

#include "capture/samplers/perf/sampler.h"
#include "capture/target/escape.h"

struct follower {
	struct lookout lookout;
	unsigned escapes; // the ESCAPE_BITs of all that has happened

	// Nobody is followed unless it is set, which it is while the events are enabled.
	bool has_started;

	// Private.
	struct sampler *sampler;
	struct feedback *feedback;
	int64_t counted; // when the enclosure's members last were
	int64_t cpus_checked;
	GArray *online_cpus; // at that time
};

void follower_init(struct follower *follower, struct sampler *sampler, struct feedback *feedback);
void follower_clear(struct follower *follower);

/** Takes each of the tracker's records. */
void follower_see(struct follower *follower, const struct perf_event_header *record);

/**
 * Call it after each pass that has emptied the rings. Returns the processes, as pid_t, that were
 * given events. Records of their past are missing.
 */
GArray *follower_end_pass(struct follower *follower, int64_t now);

/** Looks at once, in the next pass, for processes that have left the enclosure. */
void follower_hurry(struct follower *follower);

/** Notes how to sample brief tasks, if many were passed over beside @nr_samples. */
void follower_advise(const struct follower *follower, uint64_t nr_samples);

/** The time by which the next pass should come. */
int64_t follower_next_pass(const struct follower *follower);
