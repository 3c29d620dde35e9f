// Buckets of time whose edges are round numbers, on the wall clock where there is one.
#pragma once

#include "analyze/analysis.h"

struct time_axis {
	int64_t start, size; // in nanoseconds; the start is since analysis->origin
	int64_t count;	     // at least 1
};

/** The buckets of @size that cover @first to @end, which are within LONGEST_TIME. */
struct time_axis time_axis_make(const struct analysis *analysis, bool on_clock, int64_t first,
				int64_t end, int64_t size);

/** Likewise with the shortest round size, from @least on, that needs at most @most buckets. */
struct time_axis time_axis_choose(const struct analysis *analysis, bool on_clock, int64_t first,
				  int64_t end, int64_t least, int64_t most);
