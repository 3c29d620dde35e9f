// Inclusive costs: of some code together with all that it calls.
#pragma once

#include "analyze/analysis.h"

/**
 * @site_keys gives each site a key below @nr_keys. Returns, for each key and event, the cost of the
 * selected samples that have it in their stack, however often. The caller frees the array.
 */
struct cost *inclusive_from_stacks(const struct analysis *analysis, const uint32_t *site_keys,
				   uint32_t nr_keys);

/**
 * Returns, for each routine and event, the cost of the arcs that leave it. As in gprof, arcs within
 * a cycle of functions are left out, because they count the same work again at each turn.
 * The caller frees the array.
 */
struct cost *inclusive_from_arcs(const struct analysis *analysis);

/** Returns, by routine, a number that those in one cycle of arcs share. The caller frees it. */
uint32_t *arc_cycles_find(const struct analysis *analysis);
