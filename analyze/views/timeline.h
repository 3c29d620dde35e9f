// The selected samples one by one, in a track for each event and thread.
#pragma once

#include "analyze/analysis.h"

struct timeline_point {
	int64_t time;	// since analysis->origin; 0 if the event is not timed
	int64_t amount; // above 0
	uint32_t stack;
	uint32_t track;
};

struct track {
	uint32_t event, source;
	uint32_t thread; // of a renamed thread, its last name
	int64_t amount;
	const struct timeline_point *points; // in order of time
	size_t nr_points;
};

struct timeline {
	GArray *tracks; // of struct track: by event, heaviest first
	GArray *points; // private
};

/**
 * Amounts are samples or, for an event that is @by_weight, in its unit. Says in a note which events
 * have no times. Fails with ERROR_UNSUPPORTED on a negative amount, which no timeline can show.
 */
struct timeline *timeline_build(const struct analysis *analysis, const bool *by_weight,
				GError **error);
void timeline_free(struct timeline *timeline);
typedef struct timeline Timeline;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timeline, timeline_free)

/** Returns what tells @track from the others: thread, host and event. The caller frees it. */
char *track_title(const struct analysis *analysis, const struct track *track, bool with_tid);
