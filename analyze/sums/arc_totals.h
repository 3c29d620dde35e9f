// Inclusive costs for profiles that have arcs and no stacks.
#pragma once

#include "analyze/sums/analysis.h"

/**
 * Returns, for each routine and event, the cost of the arcs that leave it. As in gprof, arcs within
 * a cycle of functions are left out, because they count the same work again at each turn.
 * The caller frees the array.
 */
struct cost *arc_totals_build(const struct analysis *analysis);

/** Returns, by routine, a number that those in one cycle of arcs share. The caller frees it. */
uint32_t *arc_cycles_find(const struct analysis *analysis);
