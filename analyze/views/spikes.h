// Where a long recording needs its stacks by the second, and where by the minute will do.
#pragma once

#include "analyze/tally/tally.h"
#include "analyze/views/time_axis.h"

/**
 * Joins the buckets of @axis into runs of about @length, except for the @nr_apart that differ most
 * from those around them in @activity, which are cells on that axis. Returns each bucket's run.
 */
struct bucket_run *spikes_keep_apart(const struct analysis *analysis, const struct time_axis *axis,
				     const struct tally *activity, int64_t length,
				     uint32_t nr_apart);
