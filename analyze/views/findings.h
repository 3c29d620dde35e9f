// What to look at first: the own functions that cost most, with all that they ask of other code.
#pragma once

#include "analyze/charging/wait_callers.h"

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
	GPtrArray *path; // the heaviest chain of own calls: routines, outermost first
	int64_t path_weight;
	int64_t total; // of which the weights are shares
};

void findings_gather(const struct analysis *analysis, uint32_t event, struct findings *findings);

/** Likewise of only a part of the event, whose @costs are by stack. */
void findings_gather_part(const struct analysis *analysis, uint32_t event, const struct cost *costs,
			  struct findings *findings);

/** Of a profile of waits alone, the first event that has any cost, if own code has some; or NULL.
 */
const struct event *findings_own_waits(const struct analysis *analysis);

void findings_clear(struct findings *findings);
typedef struct findings Findings;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Findings, findings_clear)
