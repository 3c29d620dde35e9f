// What to look at first: the own functions that cost most, with all that they ask of other code.
#pragma once

#include "analyze/sums/analysis.h"

#define MOST_HOT_SPOTS 3

struct hot_spot {
	const struct routine *routine;
	int64_t weight;	     // of the samples whose innermost own function it is
	uint32_t file, line; // where most of that is; 0 if unknown
	int64_t line_weight;
	const struct routine *callee; // the other code that has over half of that line, or NULL
};

struct findings {
	bool has_own_code; // if not, all code outside the kernel stands in for it
	struct hot_spot spots[MOST_HOT_SPOTS];
	unsigned nr_spots;
	GPtrArray
		*path; // of const struct routine, outermost first: the heaviest chain of own calls
	int64_t path_weight;
};

void findings_gather(const struct analysis *analysis, uint32_t event, struct findings *findings);
void findings_clear(struct findings *findings);
typedef struct findings Findings;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Findings, findings_clear)

/** Whether @event is time spent waiting. */
bool event_is_waiting(const struct analysis *analysis, const struct event *event);
