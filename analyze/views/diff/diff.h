// What changed between two profiles, function by function, and whether chance could explain it.
// Functions are matched as analyze/names/namesakes.h says, so the profiles may be of different
// builds.
#pragma once

#include "analyze/names/namesakes.h"
#include "analyze/views/call_tree.h"
#include "analyze/views/diff/sums.h"

#define DIFF_DEFAULT_CONFIDENCE 95

enum diff_basis {
	BASIS_STEADY, // percentages of the total before, with after scaled by the steady functions
	BASIS_ABSOLUTE, // a run's amounts, in the event's unit
	BASIS_SHARES,	// percentages of each side's total
};

struct diff_options {
	enum diff_basis basis;
	double confidence;	 // the percentage with which all the intervals hold at once
	bool has_runs[NR_SIDES]; // each source of that side is a run of its own
};

/** Values are as the basis says. */
struct change {
	struct cost before_cost, after_cost;
	double before, after;
	double change, low, high; // after less before, and its interval
	bool significant;	  // the interval leaves out 0
};

/** In the order of rows. */
enum diff_verdict {
	DIFF_GREW,
	DIFF_SHRANK,
	DIFF_CALLER, // its total changed, through a function that grew or shrank
	DIFF_UNCHANGED,
};

struct diff_row {
	const struct matched_function *function; // one of diff->match
	GPtrArray *objects;			 // the paths of those that have it, on either side
	struct change self, total;		 // on the event's basis
	struct change plain_self, plain_total;	 // the same, but shares where that is steady
	enum diff_verdict verdict;
	// By how much self or total, whichever is more, grew beyond noise, as a percentage of the
	// event's total before. Cost that only came under a new name is left out.
	double growth;
};

struct diff_event {
	uint32_t before, after; // indexes in the analyses' events
	const char *name, *unit;
	bool has_total; // both sides have stacks. If not, the rows' totals are their self costs.
	bool sampled;	// if not, the costs are exact and the intervals have no width
	struct change overall; // the event's total: always absolute

	enum diff_basis basis; // shares, if it was to be steady and there is no steady majority
	uint32_t nr_steady;
	double steady_ratio; // what the steady functions cost in a run after, over one before
	double share_factor; // turns a share after into one on the steady basis; else 1

	struct diff_row *rows; // by verdict, and then with the greatest change first
	uint32_t nr_rows, nr_changed, nr_callers;
};

/** The whole of a run. */
struct diff_total {
	const char *name, *unit;
	struct change change; // absolute
};

/** Its strings last as long as the analyses. */
struct diff {
	const struct analysis *before, *after;
	struct diff_options options;
	struct function_match *match;
	struct diff_event *events; // those that the two share, in the order of `after`
	uint32_t nr_events;
	uint32_t nr_runs[NR_SIDES];
	// Of each shared event, even if one side has no samples, and then the wall time if known.
	struct diff_total *totals;
	uint32_t nr_totals;
};

/** Fails if no event can be compared. Those that are left out, and other caveats, are notes. */
struct diff *diff_build(const struct analysis *before, const struct analysis *after,
			const struct diff_options *options, GError **error);
void diff_free(struct diff *diff);
typedef struct diff Diff;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_free)

static inline bool diff_row_has_changed(const struct diff_row *row)
{
	return row->verdict == DIFF_GREW || row->verdict == DIFF_SHRANK;
}

static inline bool diff_has_several_runs(const struct diff *diff)
{
	return diff->nr_runs[BEFORE] > 1 || diff->nr_runs[AFTER] > 1;
}

/** The source that is a side's run number @run, or 0 for all. */
static inline uint32_t diff_run_source(const struct diff *diff, enum side side, uint32_t run)
{
	return diff->options.has_runs[side] ? run + 1 : 0;
}

/** Words for programs. */
const char *diff_basis_name(enum diff_basis basis);
const char *diff_verdict_name(enum diff_verdict verdict);

/** A sentence or two for people, with no text from the profiles. The caller frees it. */
char *diff_describe_basis(const struct diff *diff, const struct diff_event *event);

struct node_change {
	struct cost before; // the total of the same path
	bool significant;   // the node's function changed beyond noise, or calls one that did
};

/**
 * @after has @shape, with the functions of diff->match. Returns an array by its nodes, which the
 * caller frees, and sets @gone to the cost before of the paths that it lacks.
 */
struct node_change *diff_call_tree(const struct diff *diff, const struct diff_event *event,
				   const struct call_tree *after, struct call_tree_options shape,
				   struct cost *gone);
