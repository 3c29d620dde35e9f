// The heaviest functions of each event, for outputs of bounded size.
#pragma once

#include "analyze/sums/analysis.h"

struct top_row {
	const struct event *event;
	const struct routine *routine; // NULL for all that are not among the top
	struct cost self, total;
};

/** Returns, event by event, the @top rows by self cost and then one for the rest. */
GArray *top_functions(const struct analysis *analysis, uint32_t top);
