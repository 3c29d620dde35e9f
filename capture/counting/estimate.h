// From what counters say to what happened, when they had to take turns in the hardware.
#pragma once

#include <stdint.h>

/** What the kernel gives for a counter, in its layout. */
struct counter_value {
	uint64_t raw, enabled, running;
};

/** Starts zeroed. */
struct count_estimate {
	struct counter_value sum;
	double scaled;
	uint64_t enabled_where_counted;
};

/** Adds the counter of one thread or CPU. Each is scaled by itself, as their rates differ. */
void estimate_add(struct count_estimate *estimate, struct counter_value value);

/** NAN if it was wanted and never counted. Counters that never ran get the others' rate. */
double estimate_result(const struct count_estimate *estimate);

/**
 * Joins one thread's counters for two kinds of core. Both are enabled all the time, and each runs
 * only while the thread is on its kind: scaled apart, they would count the same time twice.
 */
struct counter_value counter_value_join(struct counter_value a, struct counter_value b);
