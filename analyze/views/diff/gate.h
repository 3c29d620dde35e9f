// Whether a comparison fails a job.
#pragma once

#include "analyze/views/diff/diff.h"

/** Percentages. One that is negative is not applied. */
struct gate {
	double function; // by which one may grow, of the event's total before
	double total;	 // by which an event's total, or the wall time, may
};

/** Returns a sentence for each bar that was passed, in an array that owns them. */
GPtrArray *gate_list_failures(const struct gate *gate, const struct diff *diff);
