// The selected samples over time: a row for each bucket, with what was hottest in it.
#pragma once

#include "analyze/views/ranking.h"
#include "base/row_map.h"

#define LIMIT_PERIODS 100000

struct period_entry {
	const char *label; // its keys' values, joined with commas
	const struct cost *costs;
};

/** Buckets that follow each other, and in which nothing was recorded, are one period. */
struct period {
	int64_t start, duration;	    // since analysis->origin
	int64_t recorded;		    // how much of it was watched and is selected
	struct cost *costs;		    // one for each event
	const struct period_entry *entries; // by self cost, heaviest first
	uint32_t nr_entries;
};

struct periods {
	bool on_clock; // they are aligned to it, and are to be shown by it
	int64_t bucket_size;
	GArray *rows; // of struct period, in order of time

	// Private.
	struct cost *costs;
	GArray *entries;
	struct row_map entry_costs;
	GPtrArray *labels;
};

/**
 * Entries are by the keys of @options, within its threshold and limit. A @bucket_size of 0 gives
 * about a screenful. Fails if an event is not spread over time, or past LIMIT_PERIODS.
 */
struct periods *periods_build(const struct analysis *analysis, int64_t bucket_size,
			      const struct ranking_options *options, GError **error);
void periods_free(struct periods *periods);
typedef struct periods Periods;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Periods, periods_free)
