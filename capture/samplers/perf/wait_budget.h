// Bounds how many stacks the kernel copies at switches and wake-ups, by pausing those events. The
// thinned event then takes their place, until that is too much as well. The records of switches go
// on, so every wait's length is still known.
#pragma once

#include "capture/samplers/perf/event_set.h"

enum wait_pace {
	PACE_ALL,
	PACE_THINNED,
	PACE_NONE
};

/** Starts zeroed. */
struct wait_budget {
	int64_t owed; // nanoseconds that the samples so far must be spread over
	int64_t time; // when that was so
	enum wait_pace pace;
};

void wait_budget_spend(struct wait_budget *budget, const struct event_set *set);

/** Pauses or resumes the events. Returns the time by which to call it again. */
int64_t wait_budget_enforce(struct wait_budget *budget, const struct event_set *set, int64_t now);
