// One event of one side of a comparison, added up by stack and by matched function.
#pragma once

#include "analyze/analysis.h"
#include "analyze/views/diff/interval.h"

enum side {
	BEFORE,
	AFTER,
	NR_SIDES
};

struct amount {
	struct cost cost;
	double squares; // of the samples' weights
};

static inline void amount_add(struct amount *sum, struct amount more)
{
	cost_add(&sum->cost, more.cost);
	sum->squares += more.squares;
}

static inline bool amount_is_zero(struct amount amount)
{
	return !amount.cost.samples && !amount.cost.weight;
}

static inline struct moments moments_of(struct amount amount)
{
	return (struct moments){ amount.cost.weight, amount.squares };
}

struct amounts {
	const struct analysis *analysis;
	const uint32_t *of_routine; // its function
	uint32_t nr_functions;

	struct amount all;
	struct amount *by_stack;
	struct amount *self, *total; // by function
	bool exact;		     // no model of sampling applies
};

/** Of the samples of @source, or of all if that is 0. */
struct amounts amounts_sum(const struct analysis *analysis, uint32_t event, uint32_t source,
			   const uint32_t *of_routine, uint32_t nr_functions);
void amounts_clear(struct amounts *amounts);

/** Goes through the stacks that have a cost. Starts zeroed but for `amounts`. */
struct stack_walk {
	const struct amounts *amounts;
	struct amount amount;
	const uint32_t *functions; // outermost first
	uint32_t depth;		   // at least 1
	uint32_t number;	   // differs for each stack, and is not 0

	GArray *buffer; // private; freed at the end, so a walk must be finished
};

bool stack_walk_next(struct stack_walk *walk);
