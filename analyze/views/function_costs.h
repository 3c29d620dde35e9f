// What each function has of some stacks of one event: by itself, as own code, and with its callees.
#pragma once

#include "analyze/analysis.h"

struct function_cost {
	uint32_t routine;
	struct cost self, total;
	// Where it is the innermost of the user's own code or, of a wait, the code that asked.
	struct cost own;
	// Its total is not merely its caller's over again, as most of the totals of a deep stack
	// are.
	bool is_landmark;
};

/** How much reason there is to show the function's total, in the event's unit. */
static inline double function_total_merit(const struct function_cost *function)
{
	return (double)function->total.weight / (function->is_landmark ? 1 : 100);
}

struct function_adder;

/** @alike is NULL, or gives for each routine the one that it counts as. It must outlive the adder.
 */
struct function_adder *function_adder_new(const struct analysis *analysis, const uint32_t *alike);
void function_adder_free(struct function_adder *adder);
typedef struct function_adder FunctionAdder;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FunctionAdder, function_adder_free)

void function_adder_add(struct function_adder *adder, uint32_t event, uint32_t stack,
			struct cost cost);

/** Returns a struct function_cost for each function in the stacks so far, and starts afresh. */
GArray *function_adder_take(struct function_adder *adder);
