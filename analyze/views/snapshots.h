// The live heap at moments that are spread over the selected time, and at its peak.
#pragma once

#include "analyze/analysis.h"

#define NR_SNAPSHOTS 100 // at most
#define SNAPSHOT_THRESHOLD_PERCENT 1

/** The root is the allocator, and a node's children are its callers, the largest first. */
struct snapshot_node {
	int64_t bytes;
	uint32_t depth, nr_children;
	uint32_t site;	    // unless it is the root, or stands for several places
	uint32_t nr_places; // that are each below the threshold; else 0
};

struct snapshot {
	int64_t time; // since the start of the selected time
	int64_t bytes;
	bool is_peak;
	GArray *nodes; // in depth-first order; NULL for most
};

/** Returns an array of struct snapshot by time. Fails unless the event heap-live is selected. */
GArray *snapshots_take(const struct analysis *analysis, GError **error);
