// One event of one side of a comparison, added up by stack and by matched function.
#pragma once

#include "analyze/analysis.h"
#include "analyze/views/diff/interval.h"

enum side {
	BEFORE,
	AFTER,
	NR_SIDES
};

struct sums {
	struct cost cost;
	double squares; // of the samples' weights
};

static inline void sums_add(struct sums *sum, struct sums more)
{
	cost_add(&sum->cost, more.cost);
	sum->squares += more.squares;
}

static inline bool sums_are_zero(struct sums sums)
{
	return !sums.cost.samples && !sums.cost.weight;
}

static inline struct moments moments_of(struct sums sums)
{
	return (struct moments){ sums.cost.weight, sums.squares };
}

struct side_sums {
	const struct analysis *analysis;
	const uint32_t *of_routine; // its function
	uint32_t nr_functions;

	struct sums all;
	struct sums *by_stack;
	struct sums *self, *total; // by function
	bool exact;		   // no model of sampling applies
};

/** Of the samples of @source, or of all if that is 0. */
struct side_sums side_sums_build(const struct analysis *analysis, uint32_t event, uint32_t source,
				 const uint32_t *of_routine, uint32_t nr_functions);
void side_sums_clear(struct side_sums *side);

/** Goes through the stacks that have a cost. Starts zeroed but for `side`. */
struct stack_walk {
	const struct side_sums *side;
	struct sums sums;
	const uint32_t *functions; // outermost first
	uint32_t depth;		   // at least 1
	bool ends_in_state;	   // as those of wall time do, after a function
	uint32_t number;	   // differs for each stack, and is not 0

	GArray *buffer; // private; freed at the end, so a walk must be finished
};

bool stack_walk_next(struct stack_walk *walk);
