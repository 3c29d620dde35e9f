// Inclusive costs, in time that follows the number of stack nodes and not the depth of stacks.
#pragma once

#include "analyze/sums/analysis.h"

/**
 * @site_keys gives each site a key below @nr_keys. Returns, for each key and event, the cost of the
 * selected samples that have it in their stack, however often. The caller frees the array.
 */
struct cost *stack_totals_build(const struct analysis *analysis, const uint32_t *site_keys,
				uint32_t nr_keys);
