// What changed between two profiles, function by function, and whether chance could explain it.
// Functions are matched as analyze/sums/namesakes.h says, so the profiles may be of different
// builds.
#pragma once

#include "analyze/sums/namesakes.h"
#include "analyze/views/call_tree.h"

#define DIFF_DEFAULT_CONFIDENCE 95

struct diff_options {
	bool absolute;	   // compare amounts in the event's unit, not percentages of its total
	double confidence; // the percentage with which all the intervals hold at once
};

/** Values are percentages, or with `absolute` in the event's unit. */
struct change {
	struct cost before_cost, after_cost;
	double before, after;
	double change, low, high; // after less before, and its interval
	bool significant;	  // the interval leaves out 0
};

struct diff_row {
	const struct matched_function *function; // one of diff->match
	GPtrArray *objects;			 // the paths of those that have it, on either side
	struct change self, total;
};

struct diff_event {
	uint32_t before, after; // indexes in the analyses' events
	const char *name, *unit;
	bool has_total; // both sides have stacks. If not, the rows' totals are their self costs.
	bool sampled;	// if not, the costs are exact and the intervals have no width
	struct change overall; // the event's total: always absolute

	// Those whose self cost grew beyond noise, those where it shrank, those of which only the
	// total changed, and the rest. Within each, the greatest change comes first.
	struct diff_row *rows;
	uint32_t nr_rows, nr_significant;
};

/** Its strings last as long as the analyses. */
struct diff {
	const struct analysis *before, *after;
	struct diff_options options;
	struct function_match *match;
	struct diff_event *events; // those that the two share, in the order of `after`
	uint32_t nr_events;
};

/** Fails if no event can be compared. Those that are left out, and other caveats, are notes. */
struct diff *diff_build(const struct analysis *before, const struct analysis *after,
			const struct diff_options *options, GError **error);
void diff_free(struct diff *diff);
typedef struct diff Diff;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_free)

static inline bool diff_row_is_significant(const struct diff_row *row)
{
	return row->self.significant || row->total.significant;
}

/**
 * By how much a row's self or total cost, whichever is more, grew beyond noise, as a percentage of
 * the event's total before. 0 if neither did.
 */
double diff_row_growth(const struct diff *diff, const struct diff_event *event,
		       const struct diff_row *row);

struct node_change {
	struct cost before; // the total of the same path
	bool significant;   // the node's function changed beyond noise
};

/**
 * @after has @shape, with the functions of diff->match. Returns an array by its nodes, which the
 * caller frees, and sets @gone to the cost before of the paths that it lacks.
 */
struct node_change *diff_call_tree(const struct diff *diff, const struct diff_event *event,
				   const struct call_tree *after, struct call_tree_options shape,
				   struct cost *gone);
