// Compares what was sampled of an event with what the kernel counted. For quality.c.
#pragma once

#include "analyze/analysis_private.h"
#include "analyze/quality/quality.h"

struct losses {
	double lost, throttled;
	double duration;	// of the stretches in which records were lost
	bool outlast_recording; // some were lost after the last that was kept, for an unknown time
};

/** All that is known of one value of one series. Numbers of a stranger's cannot overflow here. */
struct evidence {
	const struct series *series;
	struct series_sums sums;
	struct losses losses, selected_losses; // the latter by time alone

	// Of its source.
	double duration;
	double parallelism; // the most threads that can have run at once, or 0 if unknown

	// The sums of its audit rows.
	bool is_counted;
	uint32_t has; // what all of them have
	double cpu_time, kernel_time, stolen, doubt, followed, running, count;
};

void evidence_add_audit(struct evidence *evidence, const struct audit *row);

/** The weight that one sample stands for, or 0 if nothing tells. */
double evidence_period(const struct evidence *evidence);

/** The weight of the lost records, as far as they can have been samples like the rest. */
double evidence_lost_weight(const struct evidence *evidence);

/** Judges the series of one event together. */
struct event_audit audit_judge(const struct evidence *all, unsigned count, bool is_damaged);

static inline int64_t whole_number(double number)
{
	return (int64_t)CLAMP(number, -0x1p62, 0x1p62);
}
